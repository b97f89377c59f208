//! A store's rules, as they apply to the records that it holds.

use hil_columns::{BATCH_ROWS, Memory, in_waves};
use hil_lang::Diagnostic;
use hil_learn::related::AddressWords;
use hil_runner::Job;
use hil_transform::Packs;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::corrections::Corrections;
use crate::layout::StoredRecord;
use crate::rules::{Fused, Model, OffsetModel, Posting, Prepared, Record, Rules};
use crate::{Error, ErrorKind, RecordId, Result};

pub(crate) struct Compiled {
    pub model: Model,
    pub rules: Rules,
    pub packs: Packs,
    pub address_words: AddressWords,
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
        Ok(Self { rules: Rules::compile(&model, job, packs)?, model, packs, address_words: AddressWords::new(packs) })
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

    /// `source:key`. Either may have a colon in it, so the store's own sources are tried first.
    pub fn parse_record(&self, text: &str) -> Result<RecordId> {
        let names = || self.model.sources().iter().map(|source| source.name.as_str());
        let known = names().filter_map(|name| Some((name, text.strip_prefix(name)?.strip_prefix(':')?)));
        let found = known.max_by_key(|(source, _)| source.len()).or_else(|| text.split_once(':'));
        found.map(|(source, key)| RecordId::new(source, key)).ok_or_else(|| {
            let example = names().next().unwrap_or_default();
            Diagnostic::error(format!(
                "`{text}` does not name a record; write its source and its key, as in `{example}:{text}`"
            ))
            .into()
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
        // A batch is worked on whole, so nothing of it need be spilled.
        let mut postings = self.prepare(records, &Memory::default().until(memory.cancellation()))?.postings()?;
        postings.iter_mut().for_each(|posting| posting.record = records[posting.record as usize].number);
        Ok(postings)
    }

    /// The golden records of whole entities, with their corrections.
    pub fn fuse<'a, T: Send>(
        &self,
        members: impl Iterator<Item = (u64, &'a StoredRecord)>,
        corrections: &Corrections,
        wants_lineage: bool,
        memory: &Memory,
        each: impl Fn(Fused) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        by_entities(members, memory, |records, ids| {
            each(corrections.apply(self.rules.fuse(records, ids, wants_lineage)?, self.rules.golden_schema())?)
        })
    }
}

/// Gives `each` whole entities, with the id of each record, a batch at a time in the order of their ids.
pub(crate) fn by_entities<'a, T: Send>(
    members: impl Iterator<Item = (u64, &'a StoredRecord)>,
    memory: &Memory,
    each: impl Fn(&[Record], &[u64]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let members = members.sorted_by_key(|&(id, _)| id).collect_vec();
    let (mut batches, mut rest) = (Vec::new(), &members[..]);
    // A fusion takes many times the room of its records.
    let rows = if memory.room().is_some() { BATCH_ROWS / 8 } else { BATCH_ROWS };
    while let Some(&(last, _)) = rest.get(rows).or(rest.last()) {
        batches.extend(rest.split_off(..rest.partition_point(|&(id, _)| id <= last)));
    }
    let of_batch = |members: &[(u64, &StoredRecord)]| {
        memory.proceed()?;
        let (ids, records): (Vec<_>, Vec<_>) =
            members.iter().map(|&(id, stored)| (id, Record { number: None, ..record(stored) })).unzip();
        each(&records, &ids)
    };
    in_waves(batches, of_batch).collect()
}
