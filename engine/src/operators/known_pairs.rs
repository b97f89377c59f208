//! `decisions` and `labels`: pairs that a person has called the same, or not.

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use hil_transform::failure::Result;
use itertools::Itertools;

use crate::rows::{Rows, identities};
use crate::scan::{Scan, Scanner, record_hash};

/// Two records that a person has called the same, or not.
pub struct KnownPair {
    /// The first row of each record, numbered straight through the relations.
    pub rows: [u32; 2],
    pub names: [String; 2],
    pub same: bool,
}

/// Those that have an answer.
pub fn answered(columns: &[ArrayRef]) -> impl Iterator<Item = ([Record<'_>; 2], bool)> {
    pairs(columns).zip(columns[4].as_boolean()).filter_map(|(ends, same)| Some((ends, same?)))
}

fn pairs(columns: &[ArrayRef]) -> impl Iterator<Item = [Record<'_>; 2]> {
    identities(&columns[..2]).zip(identities(&columns[2..])).map(<[_; 2]>::from)
}

/// Those that have an answer and are about `records`; and the names of the records that do not exist.
pub(crate) fn usable(
    columns: &[ArrayRef],
    records: &[Rows],
    scanner: &Scanner,
) -> Result<(Vec<KnownPair>, Vec<String>)> {
    let pairs = || pairs(columns);
    let wanted = pairs().flatten().map(record_hash).unique().collect_vec();
    let (mut row_of, mut start) = (HashMap::default(), 0);
    for records in records.iter().filter(|_| !wanted.is_empty()) {
        for (row, record) in scanner.find::<u32>(&Scan::Records(wanted.clone()), &records.identity())? {
            row_of.entry(wanted[record as usize]).or_insert(start + row);
        }
        start += records.len() as u32;
    }
    let row_of = |record: Record| row_of.get(&record_hash(record)).copied();
    let name = |(source, key): Record| format!("{}:{}", source.unwrap_or_default(), key.unwrap_or_default());
    let missing = pairs().flatten().filter(|&record| row_of(record).is_none()).unique().map(name).collect();
    let usable = |([a, b], same): ([Record; 2], Option<bool>)| {
        Some(KnownPair { rows: [row_of(a)?, row_of(b)?], names: [a, b].map(name), same: same? })
    };
    Ok((pairs().zip(columns[4].as_boolean()).filter_map(usable).collect(), missing))
}

/// A source and a key.
pub type Record<'a> = (Option<&'a str>, Option<&'a str>);
