//! Which record each row is, whatever the order of the rows.

use std::collections::BTreeMap;

use arrow::array::{Array, StringViewArray};
use itertools::Itertools;
use rayon::prelude::*;

/// The sources and keys of a batch of rows.
pub struct Keys {
    /// Runs of rows.
    sources: Vec<(usize, String)>,
    keys: StringViewArray,
}

impl Keys {
    pub fn new(sources: &StringViewArray, keys: StringViewArray) -> Self {
        let runs = sources.iter().dedup_with_count();
        Self { sources: runs.map(|(rows, source)| (rows, source.unwrap_or_default().to_owned())).collect(), keys }
    }
}

/// Numbers records in the order of their source and then key, as text. Rows that share both are one record.
pub struct Identities {
    records: Vec<u32>,
    sources: Vec<u32>,
}

impl Identities {
    /// Rows are numbered straight through the batches.
    pub fn new(batches: &[Keys]) -> Self {
        let names = batches.iter().flat_map(|batch| &batch.sources).map(|(_, name)| (name.as_str(), 0));
        let mut numbers: BTreeMap<&str, u32> = names.collect();
        numbers.values_mut().zip(0..).for_each(|(number, place)| *number = place);
        let ends = batches.iter().scan(0, |end, batch| {
            *end += batch.keys.len();
            Some(*end)
        });
        let starts = [0].into_iter().chain(ends).collect_vec();
        let key = |row: u32| {
            let batch = starts.partition_point(|&start| start <= row as usize) - 1;
            batches[batch].keys.value(row as usize - starts[batch])
        };
        let shared = common_prefix(batches);

        // Most comparisons end within eight bytes of where keys start to differ, so those are kept beside the row.
        let mut sorted: Vec<(u32, u64, u32)> = Vec::with_capacity(starts[batches.len()]);
        for batch in batches {
            let sources =
                batch.sources.iter().flat_map(|(rows, name)| std::iter::repeat_n(numbers[name.as_str()], *rows));
            let rows = sources.zip(batch.keys.bytes_iter()).zip(sorted.len() as u32..);
            sorted.extend(rows.map(|((source, key), row)| (source, first_bytes(&key[shared..]), row)));
        }
        let order =
            |a: &(u32, u64, u32), b: &(u32, u64, u32)| (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| key(a.2).cmp(key(b.2)));
        sorted.par_sort_unstable_by(order);
        let mut identities = Self { records: vec![0; sorted.len()], sources: Vec::with_capacity(sorted.len()) };
        for rows in sorted.chunk_by(|a, b| order(a, b).is_eq()) {
            for &(_, _, row) in rows {
                identities.records[row as usize] = identities.sources.len() as u32;
            }
            identities.sources.push(rows[0].0);
        }
        identities
    }

    /// Where each of `rows` rows is a record of its own.
    pub fn distinct(rows: usize) -> Self {
        Self { records: (0..rows as u32).collect(), sources: vec![0; rows] }
    }

    /// The record of each row.
    pub fn records(&self) -> &[u32] {
        &self.records
    }

    /// A number for the source of each record.
    pub fn sources(&self) -> &[u32] {
        &self.sources
    }
}

/// How many bytes all keys start with.
fn common_prefix(batches: &[Keys]) -> usize {
    let mut keys = batches.iter().flat_map(|batch| batch.keys.bytes_iter());
    let first = keys.next().unwrap_or_default();
    let shorter = |shared: usize, key: &[u8]| first[..shared].iter().zip(key).take_while(|(a, b)| a == b).count();
    keys.try_fold(first.len(), |shared, key| Some(shorter(shared, key)).filter(|&shared| shared > 0)).unwrap_or(0)
}

fn first_bytes(key: &[u8]) -> u64 {
    key.iter().zip((0..64).step_by(8).rev()).fold(0, |bytes, (&byte, shift)| bytes | u64::from(byte) << shift)
}
