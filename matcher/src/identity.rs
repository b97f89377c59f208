//! Which record each row is, whatever the order of the rows.

use arrow::array::{Array, StringViewArray};
use rayon::prelude::*;

use crate::dictionary::{Dictionary, NULL};

/// Numbers records in the order of their source and then key, as text. Rows that share both are one record.
pub struct Identities {
    records: Vec<u32>,
    sources: Vec<u32>,
}

impl Identities {
    /// Takes the sources and keys of several tables, whose rows are then numbered straight through.
    pub fn new(tables: &[(&StringViewArray, &StringViewArray)]) -> Self {
        let (_, sources) = Dictionary::intern_sorted(&tables.iter().map(|table| table.0).collect::<Vec<_>>());
        let key = |row: u32| {
            let mut row = row as usize;
            for (_, keys) in tables {
                if row < keys.len() {
                    return keys.value(row);
                }
                row -= keys.len();
            }
            ""
        };
        // Most comparisons end at the first eight bytes, which are kept beside the row.
        let mut sorted: Vec<(u32, u64, u32)> =
            (0..).zip(sources.iter().flatten()).map(|(row, &source)| (source, prefix(key(row)), row)).collect();
        let order =
            |a: &(u32, u64, u32), b: &(u32, u64, u32)| (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| key(a.2).cmp(key(b.2)));
        sorted.par_sort_unstable_by(order);
        let mut identities = Self { records: vec![NULL; sorted.len()], sources: Vec::with_capacity(sorted.len()) };
        for rows in sorted.chunk_by(|a, b| order(a, b).is_eq()) {
            for &(_, _, row) in rows {
                identities.records[row as usize] = identities.sources.len() as u32;
            }
            identities.sources.push(rows[0].0);
        }
        identities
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

fn prefix(text: &str) -> u64 {
    let mut bytes = [0; 8];
    let length = text.len().min(8);
    bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
    u64::from_be_bytes(bytes)
}
