//! `decisions` and `labels`: pairs that a person has called the same, or not.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use foldhash::{HashMap, HashSet};
use hil_columns::{Batch, in_waves, load_all};
use hil_transform::failure::Result;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use crate::rows::{Rows, identities};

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

/// For some records, the id of the entity and how many records that has.
pub(super) struct Memberships(HashMap<RecordHash, (i64, usize)>);

impl Memberships {
    pub fn find(entities: &Rows, wanted: impl Iterator<Item = RecordHash>) -> Result<Self> {
        let (wanted, source) = (wanted.collect::<HashSet<_>>(), entities.types.len() - 3);
        // A batch has whole entities, and the rows of a record are together.
        let of_batch = |batch: &Batch| {
            let (ids, identity) = (batch[0].load()?, load_all(&batch[source..][..2])?);
            let ids = ids.as_primitive::<Int64Type>().values().iter().copied();
            let records = ids.zip(identities(&identity).map(hash)).dedup().collect_vec();
            let members = records.chunk_by(|a, b| a.0 == b.0);
            let sized = members.flat_map(|entity| entity.iter().map(|&(id, record)| (record, (id, entity.len()))));
            Result::Ok(sized.filter(|(record, _)| wanted.contains(record)).collect_vec())
        };
        let batches = if wanted.is_empty() { &[] } else { &entities.batches[..] };
        Ok(Self(in_waves(batches, of_batch).flatten_ok().try_collect()?))
    }

    pub fn of(&self, record: RecordHash) -> Option<(i64, usize)> {
        self.0.get(&record).copied()
    }
}

fn pairs(columns: &[ArrayRef]) -> impl Iterator<Item = [Record<'_>; 2]> {
    identities(&columns[..2]).zip(identities(&columns[2..])).map(<[_; 2]>::from)
}

/// Those that have an answer and are about `records`; and the names of the records that do not exist.
pub(crate) fn usable(columns: &[ArrayRef], records: &[Rows]) -> Result<(Vec<KnownPair>, Vec<String>)> {
    let pairs = || pairs(columns);
    let mut row_of: HashMap<RecordHash, Option<u32>> = pairs().flatten().map(|record| (hash(record), None)).collect();
    let mut rows = 0..;
    for records in records.iter().filter(|_| !columns[0].is_empty()) {
        for batch in &records.identity().batches {
            let identity = load_all(batch)?;
            for (record, row) in identities(&identity).zip(&mut rows) {
                row_of.entry(hash(record)).and_modify(|found| *found = found.or(Some(row)));
            }
        }
    }
    let name = |(source, key): Record| format!("{}:{}", source.unwrap_or_default(), key.unwrap_or_default());
    let missing = pairs().flatten().filter(|&record| row_of[&hash(record)].is_none()).unique().map(name).collect();
    let usable = |([a, b], same): ([Record; 2], Option<bool>)| {
        Some(KnownPair { rows: [row_of[&hash(a)]?, row_of[&hash(b)]?], names: [a, b].map(name), same: same? })
    };
    Ok((pairs().zip(columns[4].as_boolean()).filter_map(usable).collect(), missing))
}

/// A source and a key.
pub type Record<'a> = (Option<&'a str>, Option<&'a str>);

/// It stands for a record where there are too many for their names.
pub(super) type RecordHash = u128;

pub(super) fn hash(record: Record) -> RecordHash {
    let bytes = |text: Option<&str>| xxh3_128(text.unwrap_or_default().as_bytes());
    bytes(record.0).rotate_left(1) ^ bytes(record.1)
}
