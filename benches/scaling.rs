//! How minimum union, complement union and `fuse by` grow from 100,000 rows to 1,000,000.
//!
//! Each entity has one to five copies. A fifth of the cells in ten columns are null; two of those columns hold ten
//! values, and the ranges of the others grow with the rows. Run with `cargo bench --bench scaling`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Instant;

use hil::arrow::array::{ArrayRef, RecordBatch, StringViewArray};

const REPEATS: usize = 3;

const JOBS: [(&str, &str); 5] = [
    ("minimum union", "select * from minimum_union(with_id)"),
    ("complement union", "select * from complement_union(with_id)"),
    (
        "fuse by",
        "select id, resolve(c0, vote), resolve(c2, longest), resolve(c3, concat), * fuse from with_id fuse by (id)",
    ),
    ("minimum union, no id", "select * from minimum_union(without_id)"),
    ("complement union, no id", "select * from complement_union(without_id)"),
];

fn random(seed: impl std::hash::Hash, below: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(seed) % below
}

/// The columns `id` and `c0` to `c9`, in no useful order.
fn table(rows: usize) -> Result<RecordBatch, Box<dyn std::error::Error>> {
    let copies = (0_u64..).flat_map(|entity| (0..=random(entity, 5)).map(move |copy| (entity, copy)));
    let mut copies: Vec<_> = copies.take(rows).collect();
    copies.sort_by_cached_key(|&copy| random(copy, u64::MAX));
    let ids: ArrayRef =
        Arc::new(StringViewArray::from_iter_values(copies.iter().map(|(entity, _)| entity.to_string())));
    let columns = (0..10_u8).map(|column| {
        let range = if column < 2 { 10 } else { rows as u64 };
        let cell = |&(entity, copy)| {
            (random((entity, copy, column), 5) > 0).then(|| format!("v{}", random((entity, column), range)))
        };
        (format!("c{column}"), Arc::new(copies.iter().map(cell).collect::<StringViewArray>()) as ArrayRef)
    });
    Ok(RecordBatch::try_from_iter([("id".to_owned(), ids)].into_iter().chain(columns))?)
}

/// The best time, and the rows of the result.
fn measure(rules: &str, table: &RecordBatch) -> Result<(f64, usize), Box<dyn std::error::Error>> {
    let (name, first_column) = if rules.contains("without_id") { ("without_id", 1) } else { ("with_id", 0) };
    let input = table.project(&Vec::from_iter(first_column..table.num_columns()))?;
    let script = hil::Script::parse(rules)?;
    let (mut best, mut rows) = (f64::INFINITY, 0);
    for _ in 0..REPEATS {
        let started = Instant::now();
        rows = script.job().input_batches(name, input.schema(), [input.clone()]).run()?.dumps()[0].row_count();
        best = best.min(started.elapsed().as_secs_f64());
    }
    Ok((best, rows))
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (small, large) = (table(100_000)?, table(1_000_000)?);
    println!("| Job | 100,000 rows | 1,000,000 rows | Ratio | Result rows |\n|---|---|---|---|---|");
    for (name, rules) in JOBS {
        let ((small, few), (large, many)) = (measure(rules, &small)?, measure(rules, &large)?);
        println!("| {name} | {small:.3} s | {large:.3} s | {:.1} | {few} and {many} |", large / small);
    }
    Ok(())
}
