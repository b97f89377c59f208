//! Each format that is written reads back, is refused if it is cut off, and causes no panic if it is damaged.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, ListBuilder, RecordBatch, StringViewArray,
    StringViewBuilder, StructArray, TimestampMicrosecondArray,
};
use hil_columns::{Chunk, Memory, load_all};
use hil_storage::render::as_texts;
use hil_storage::{Location, ReadOptions, Staging, WriteOptions, read_all};
use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Whether a column comes back with its own type, or else only as its text.
type KeepsType = fn(&str) -> bool;

const FORMATS: [(&str, KeepsType); 15] = [
    ("t.csv", |_| false),
    ("t.tsv", |_| false),
    ("t.csv.gz", |_| false),
    ("t.csv.bz2", |_| false),
    ("t.xlsx", |_| false),
    ("t.json", |column| !["born", "seen"].contains(&column)),
    ("t.jsonl.zst", |column| !["born", "seen"].contains(&column)),
    ("t.xml", |column| ["tags", "home"].contains(&column)),
    ("t.bson", |_| true),
    ("t.db", |_| true),
    ("t.avro", |_| true),
    ("t.orc", |_| true),
    ("t.rc", |_| true),
    ("t.parquet", |_| true),
    ("t.parquet.gz", |_| true),
];

const ROWS: usize = 5;

/// The first row has every value, so that each column shows its type.
fn cells<S: Strategy + Clone>(value: S) -> impl Strategy<Value = Vec<Option<S::Value>>> {
    (value.clone(), vec(of(value), ROWS - 1)).prop_map(|(first, rest)| [Some(first)].into_iter().chain(rest).collect())
}

fn tables() -> impl Strategy<Value = RecordBatch> {
    // XML trims its texts.
    let text = "[a=é0<&'\"🙂]([ ,;|\t\"\r\n\\\\_x0]{0,7}[>\\]1])?";
    let numbers = (cells(any::<i64>()), cells(-1e6..1e6_f64), cells(any::<bool>()));
    let times = (cells(-700_000..2_900_000), cells(-1_i64 << 45..1 << 47));
    (cells(text), numbers, times, cells(vec(text, 2..4))).prop_map(
        |(texts, (ids, shares, truths), (days, millis), lists)| {
            let mut tags = ListBuilder::new(StringViewBuilder::new());
            tags.extend(lists.into_iter().map(|list| list.map(|list| list.into_iter().map(Some))));
            let (texts, rows) = (Arc::new(StringViewArray::from(texts)), (0..ROWS).map(|row| format!("0{row}")));
            let rows: ArrayRef = Arc::new(StringViewArray::from_iter_values(rows));
            let home =
                RecordBatch::try_from_iter_with_nullable([("row", rows.clone(), true), ("city", texts.clone(), true)]);
            let columns: [(&str, ArrayRef); 9] = [
                ("row", rows),
                ("text", texts),
                ("id", Arc::new(Int64Array::from(ids))),
                ("share", Arc::new(Float64Array::from(shares))),
                ("known", Arc::new(BooleanArray::from(truths))),
                ("born", Arc::new(Date32Array::from(days))),
                (
                    "seen",
                    Arc::new(millis.iter().map(|milli| Some((*milli)? * 1000)).collect::<TimestampMicrosecondArray>()),
                ),
                ("tags", Arc::new(tags.finish())),
                ("home", Arc::new(StructArray::from(home.unwrap()))),
            ];
            RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true))).unwrap()
        },
    )
}

fn store(path: &Path, table: &RecordBatch) {
    let (mut staging, batches) = (Staging::default(), Chunk::batches(table.columns()));
    staging.stage(&Location::File(path.to_owned()), "t", &table.schema(), &batches, &WriteOptions::default()).unwrap();
    staging.commit().unwrap();
}

fn load(path: &Path) -> hil_storage::Result<Vec<ArrayRef>> {
    let table = read_all(&[Location::File(path.to_owned())], &ReadOptions::default(), &Memory::strained())?.remove(0);
    Ok(table.batches.first().map_or_else(Vec::new, |batch| load_all(batch).unwrap()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_reads_back(table in tables()) {
        let folder = tempfile::tempdir().unwrap();
        for (name, has_type) in FORMATS {
            store(&folder.path().join(name), &table);
            let found = load(&folder.path().join(name)).unwrap();
            prop_assert_eq!(found.len(), table.num_columns());
            for ((field, written), found) in table.schema().fields().iter().zip(table.columns()).zip(found) {
                // BSON has only times, so a date comes back as its midnight.
                let is_widened = name == "t.bson" && field.name() == "born";
                let written = if is_widened { &arrow::compute::cast(written, found.data_type()).unwrap() } else { written };
                let expected = if has_type(field.name()) { written.clone() } else { as_texts(written) };
                prop_assert_eq!(&found, &expected, "{} in {}", field.name(), name);
            }
        }
    }

    #[test]
    fn a_file_that_is_cut_off_is_refused(table in tables(), lost in 2..60_usize) {
        let folder = tempfile::tempdir().unwrap();
        // Plain delimited text cannot tell, and SQLite pads its pages.
        for (name, _) in FORMATS.iter().filter(|(name, _)| !["t.csv", "t.tsv", "t.db"].contains(name)) {
            let path = folder.path().join(name);
            store(&path, &table);
            let bytes = std::fs::read(&path).unwrap();
            std::fs::write(&path, &bytes[..bytes.len() - lost]).unwrap();
            prop_assert!(load(&path).is_err(), "{}", name);
        }
    }

    #[test]
    fn damage_is_an_error_that_names_the_file(table in tables(), changes in vec(any::<(prop::sample::Index, u8)>(), 8)) {
        let folder = tempfile::tempdir().unwrap();
        for (name, _) in FORMATS {
            let path = folder.path().join(name);
            store(&path, &table);
            let sound = std::fs::read(&path).unwrap();
            for (place, byte) in &changes {
                let mut bytes = sound.clone();
                bytes[place.index(sound.len())] = *byte;
                std::fs::write(&path, bytes).unwrap();
                prop_assert!(load(&path).err().is_none_or(|error| error.to_string().contains(name)));
            }
        }
    }
}
