//! Finding records, and counting the records of entities. A batch has whole entities, and a record's rows are together.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::rows::identities;

const SAMPLE_ENTITIES: usize = 6;

/// It stands for a record where there are too many for their names.
pub type RecordHash = u128;

/// Of a source and a key.
pub fn record_hash((source, key): (Option<&str>, Option<&str>)) -> RecordHash {
    let bytes = |text: Option<&str>| xxh3_128(text.unwrap_or_default().as_bytes());
    bytes(source).rotate_left(1) ^ bytes(key)
}

/// Records that are looked for, by their places in a list.
pub(super) struct Wanted(HashMap<RecordHash, u32>);

impl Wanted {
    pub fn new(records: &[RecordHash]) -> Self {
        Self(records.iter().copied().zip(0..).collect())
    }

    pub fn rows(&self, identity: &[ArrayRef]) -> Vec<(u32, u32)> {
        let rows = (0..).zip(identities(identity));
        rows.filter_map(|(row, record)| Some((row, *self.0.get(&record_hash(record))?))).collect()
    }

    pub fn memberships(&self, columns: &[ArrayRef]) -> Vec<(u32, i64, usize)> {
        let ids = columns[0].as_primitive::<Int64Type>().values().iter().copied();
        let records = ids.zip(identities(&columns[1..]).map(record_hash)).dedup().collect_vec();
        let entities = records.chunk_by(|a, b| a.0 == b.0);
        let members = entities.flat_map(|entity| entity.iter().map(|(id, record)| (record, *id, entity.len())));
        members.filter_map(|(record, id, size)| Some((*self.0.get(record)?, id, size))).collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct EntitySizes {
    /// How many entities have each number of records, and the id of the first.
    pub by_size: BTreeMap<usize, (usize, i64)>,
    /// Some of those with several records, chosen by their ids.
    pub sample: Vec<i64>,
}

fn sample(ids: impl Iterator<Item = i64>) -> Vec<i64> {
    ids.k_smallest_by_key(SAMPLE_ENTITIES, |id| xxh3_64(&id.to_le_bytes())).collect()
}

impl EntitySizes {
    pub(super) fn of(columns: &[ArrayRef]) -> Self {
        let records = columns[0].as_primitive::<Int64Type>().values().iter().zip(identities(&columns[1..])).dedup();
        let mut by_size = BTreeMap::new();
        let entities = records.map(|(&id, _)| id).dedup_with_count();
        let counted = entities.inspect(|&(size, id)| by_size.entry(size).or_insert((0, id)).0 += 1);
        Self { sample: sample(counted.filter(|&(size, _)| size > 1).map(|(_, id)| id)), by_size }
    }

    /// With those of a later batch.
    pub fn merge(mut self, later: Self) -> Self {
        for (size, (count, first)) in later.by_size {
            self.by_size.entry(size).or_insert((0, first)).0 += count;
        }
        Self { sample: sample(self.sample.into_iter().chain(later.sample)), ..self }
    }
}
