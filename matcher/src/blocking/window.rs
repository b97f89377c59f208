//! The sorted neighbourhood of Hernández and Stolfo (1995).
//!
//! Keys may be long, so rows are sorted by the start of theirs. Whole keys are read only where those tie.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use arrow::row::{RowConverter, Rows, SortField};
use itertools::Itertools;
use rayon::prelude::*;

use crate::program::Side;
use crate::{Result, Tables};

/// The first bytes of a key, and its row.
type Entry = ([u32; 5], u32);

/// Each row with the next `n` in the order of the key, both tables sorted together.
pub(super) fn pairs(parts: &[(usize, usize)], n: usize, tables: &Tables, records: &[u32]) -> Result<Vec<(u32, u32)>> {
    let mut entries = map_batches(parts, tables, entries)?.into_iter().concat();
    entries.par_sort_unstable();
    let (mut ties, mut tied_rows) = (Vec::new(), 0);
    for run in entries.chunk_by_mut(|a, b| a.0 == b.0).filter(|run| run.len() > 1) {
        tied_rows += run.len();
        ties.push(run);
        if tied_rows >= tables.partition_rows {
            break_ties(std::mem::take(&mut ties), parts, tables, records)?;
            tied_rows = 0;
        }
    }
    break_ties(ties, parts, tables, records)?;

    let is_left = |row: u32| (row as usize) < tables.sizes.right_start();
    let following = entries
        .iter()
        .enumerate()
        .flat_map(|(place, &(_, a))| entries[place + 1..].iter().take(n).map(move |&(_, b)| (a, b)));
    Ok(following.filter(|&(a, b)| tables.sizes.is_one_table() || is_left(a) != is_left(b)).collect())
}

/// Gives `work` the first row of each batch of each table, and the parts of its keys.
fn map_batches<T: Send>(
    parts: &[(usize, usize)],
    tables: &Tables,
    work: impl Fn(u32, &[ArrayRef]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (lefts, rights): (Vec<_>, Vec<_>) = parts.iter().copied().unzip();
    let sides = [(Side::Left, lefts), (Side::Right, rights)].into_iter();
    let of_side =
        |(side, columns): (Side, Vec<usize>)| tables.map_batches(side, &columns, |start, _, parts| work(start, parts));
    sides.take(if tables.sizes.is_one_table() { 1 } else { 2 }).map(of_side).flatten_ok().collect()
}

/// As bytes that sort as the keys do.
fn encode(parts: &[ArrayRef]) -> Result<Rows> {
    let fields = parts.iter().map(|part| SortField::new(part.data_type().clone())).collect();
    Ok(RowConverter::new(fields)?.convert_columns(parts)?)
}

/// Of the rows that have every part.
fn entries(start: u32, parts: &[ArrayRef]) -> Result<Vec<Entry>> {
    let (keys, nulls) = (encode(parts)?, parts.iter().filter_map(|part| part.logical_nulls()).collect_vec());
    let entry = |row: usize| {
        let (key, mut first) = (keys.row(row).data(), [[0; 4]; 5]);
        first.as_flattened_mut().iter_mut().zip(key).for_each(|(first, &byte)| *first = byte);
        (first.map(u32::from_be_bytes), start + row as u32)
    };
    Ok((0..keys.num_rows()).filter(|&row| nulls.iter().all(|nulls| nulls.is_valid(row))).map(entry).collect())
}

/// Sorts each run by its whole keys, and then by record.
fn break_ties(runs: Vec<&mut [Entry]>, parts: &[(usize, usize)], tables: &Tables, records: &[u32]) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    let mut wanted = tables.no_rows();
    runs.iter().flat_map(|run| run.iter()).for_each(|&(_, row)| wanted.insert(row));
    let wanted = wanted.numbered();
    let batches = map_batches(parts, tables, |start, parts| {
        let [first, end] =
            [start, start + parts[0].len() as u32].map(|row| wanted.rows.partition_point(|&other| other < row));
        let rows = UInt32Array::from_iter_values(wanted.rows[first..end].iter().map(|row| row - start));
        encode(&parts.iter().map(|part| take(part, &rows, None)).collect::<std::result::Result<Vec<_>, _>>()?)
    })?;
    let keys = batches.iter().flat_map(|keys| keys.iter().map(|key| key.data())).collect_vec();
    runs.into_par_iter().for_each(|run| {
        run.sort_unstable_by_key(|&(_, row)| (keys[wanted.number(row) as usize], records[row as usize], row));
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::StringViewArray;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::NoFallback;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn neighbours_are_those_of_a_plain_sort_however_late_the_keys_differ(
            keys in prop::collection::vec(prop::option::weighted(0.9, "(x{14}|x{30})?[ab]{1,4}"), 0..60),
            partition_rows in 1..80_usize,
        ) {
            let table: Vec<ArrayRef> = vec![Arc::new(StringViewArray::from(keys.clone()))];
            let tables = Tables::new(&table, None, &NoFallback).in_partitions_of(partition_rows);
            let records = (0..keys.len() as u32).rev().collect_vec();
            let present = (0..keys.len() as u32).filter(|&row| keys[row as usize].is_some());
            let sorted = present.sorted_by_key(|&row| (&keys[row as usize], records[row as usize]));
            prop_assert_eq!(pairs(&[(0, 0)], 1, &tables, &records).unwrap(), sorted.tuple_windows().collect_vec());
        }
    }
}
