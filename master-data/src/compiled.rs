//! A store's rules, as they apply to the records that it holds.

use std::collections::BTreeMap;

use hil_columns::{BATCH_ROWS, Memory};
use hil_lang::Diagnostic;
use hil_runner::Job;
use hil_transform::Packs;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::layout::StoredRecord;
use crate::rules::{Fused, Model, OffsetModel, Posting, Prepared, Record, Rules};
use crate::{Error, ErrorKind, RecordId, Result};

pub(crate) struct Compiled {
    pub model: Model,
    pub rules: Rules,
}

fn record(stored: &StoredRecord) -> Record<'_> {
    Record { source: stored.source, key: &stored.key, row: &stored.row, number: stored.line }
}

/// Of any format.
pub(crate) fn read_model(json: &[u8], job: &Job, packs: Packs) -> Result<Model> {
    #[derive(Deserialize)]
    struct Probe {
        entity: Option<IgnoredAny>,
    }
    match serde_json::from_slice::<Probe>(json)?.entity {
        Some(_) => Ok(serde_json::from_slice::<OffsetModel>(json)?.migrate(job, packs)?),
        None => Ok(serde_json::from_slice(json)?),
    }
}

impl Compiled {
    pub fn new(model: Model, job: &Job, packs: Packs) -> Result<Self> {
        Ok(Self { rules: Rules::compile(&model, job, packs)?, model })
    }

    pub fn find_source(&self, name: &str) -> Option<usize> {
        self.model.sources().iter().position(|source| source.name == name)
    }

    pub fn source(&self, name: &str) -> Result<usize> {
        self.find_source(name).ok_or_else(|| {
            let names = self.model.sources().iter().map(|source| &source.name).join("`, `");
            let error = match self.model.is_reference(name) {
                true => Diagnostic::error(format!("`{name}` is only looked into, so the store cannot change it"))
                    .hint("`hil store rebuild` with the rule file reads it again"),
                false => Diagnostic::error(format!("the store has no source `{name}`")),
            };
            Error::new(ErrorKind::NotFound, error.hint(format!("its sources are `{names}`")))
        })
    }

    /// Records are linked and clustered in the order of these.
    pub fn name<'a>(&'a self, stored: &'a StoredRecord) -> (&'a str, &'a str) {
        (&self.model.sources()[stored.source].name, &stored.key)
    }

    pub fn id(&self, stored: &StoredRecord) -> RecordId {
        let (source, key) = self.name(stored);
        RecordId::new(source, key)
    }

    pub fn sort(&self, records: &mut [StoredRecord]) {
        records.par_sort_unstable_by(|a, b| self.name(a).cmp(&self.name(b)));
    }

    /// `records` are sorted.
    pub fn place_of(&self, records: &[StoredRecord], id: &RecordId) -> Option<u32> {
        let found = records.binary_search_by(|stored| self.name(stored).cmp(&(&id.source, &id.key)));
        found.ok().map(|place| place as u32)
    }

    pub fn prepare<'a>(&'a self, records: &'a [StoredRecord], memory: &'a Memory) -> Result<Prepared<'a>> {
        Ok(self.rules.prepare(records.iter().map(record).collect(), memory)?)
    }

    /// By the records' numbers.
    pub fn postings(&self, records: &[StoredRecord], memory: &Memory) -> Result<Vec<Posting>> {
        if records.is_empty() {
            return Ok(Vec::new());
        }
        Ok(numbered(self.prepare(records, memory)?.postings()?, records))
    }

    /// The golden records of whole entities, a batch at a time in the order of their ids.
    pub fn fuse<'a, T: Send>(
        &self,
        members: impl Iterator<Item = (u64, &'a StoredRecord)>,
        wants_lineage: bool,
        memory: &Memory,
        each: impl Fn(Fused) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut entities: BTreeMap<u64, Vec<Record>> = BTreeMap::new();
        members
            .for_each(|(id, stored)| entities.entry(id).or_default().push(Record { number: None, ..record(stored) }));
        let mut batches: Vec<(Vec<Record>, Vec<u64>)> = Vec::new();
        for (id, records) in entities {
            if batches.last().is_none_or(|(last, _)| last.len() + records.len() > BATCH_ROWS) {
                batches.push(Default::default());
            }
            if let Some((last, ids)) = batches.last_mut() {
                last.extend(records);
                ids.resize(last.len(), id);
            }
        }
        let fuse = |(records, ids): &(Vec<Record>, Vec<u64>)| {
            memory.proceed()?;
            each(self.rules.fuse(records, ids, wants_lineage)?)
        };
        batches.par_iter().map(fuse).collect::<Vec<_>>().into_iter().collect()
    }
}

/// From the places of `records` to their numbers.
pub(crate) fn numbered(mut postings: Vec<Posting>, records: &[StoredRecord]) -> Vec<Posting> {
    postings.iter_mut().for_each(|posting| posting.record = records[posting.record as usize].number);
    postings
}
