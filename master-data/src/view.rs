//! A store's tree, with any changes that are under way, as records, pairs, ids and decisions.

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_storage::store::{Draft, Tree};
use itertools::Itertools;

use crate::compiled::Compiled;
use crate::layout::{self, ENTITY, Entry, IdState, PAIR, RECORD, STATE, State, StoredRecord, key32, key64};
use crate::rules::Pair;
use crate::{Decision, Error, ErrorKind, RecordId, Result};

pub(crate) struct View<'a> {
    pub compiled: &'a Compiled,
    pub draft: Draft<'a>,
}

impl<'a> View<'a> {
    pub fn new(compiled: &'a Compiled, tree: &'a Tree) -> Self {
        Self { compiled, draft: Draft::new(tree) }
    }

    pub fn put(&mut self, (key, value): Entry) {
        self.draft.put(key, value);
    }

    /// Gives `each` the entries from `start` on whose keys start with `prefix`, while it asks for more.
    pub fn scan(&self, prefix: &[u8], start: &[u8], mut each: impl FnMut(&[u8], &[u8]) -> Result<bool>) -> Result<()> {
        let mut outcome = Ok(true);
        self.draft.scan(prefix, start, |key, value| {
            outcome = each(key, value);
            matches!(outcome, Ok(true))
        })?;
        outcome.map(drop)
    }

    pub fn all<T>(&self, prefix: &[u8], read: impl Fn(&[u8], &[u8]) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.scan(prefix, prefix, |key, value| read(key, value).map(|item| all.push(item)).map(|()| true))?;
        Ok(all)
    }

    pub fn state(&self) -> Result<State> {
        Ok(serde_json::from_slice(&self.draft.get(&[STATE])?.unwrap_or_default())?)
    }

    pub fn record(&self, number: u32) -> Result<StoredRecord> {
        let value = self.draft.get(&key32(RECORD, number))?.ok_or_else(|| Error::damaged("a record is missing"))?;
        StoredRecord::read(number, &value, self.compiled.model.sources().len())
    }

    /// Each once, sorted by source and key.
    pub fn records(&self, numbers: impl IntoIterator<Item = u32>) -> Result<Vec<StoredRecord>> {
        let mut records: Vec<StoredRecord> =
            numbers.into_iter().unique().map(|number| self.record(number)).try_collect()?;
        self.compiled.sort(&mut records);
        Ok(records)
    }

    pub fn find(&self, source: usize, key: &str) -> Result<Option<StoredRecord>> {
        let number = self.draft.get(&layout::number_key(source, key))?;
        number.map(|number| self.record(layout::last32(&number)?)).transpose()
    }

    pub fn find_id(&self, id: &RecordId) -> Result<Option<StoredRecord>> {
        self.compiled.find_source(&id.source).map_or(Ok(None), |source| self.find(source, &id.key))
    }

    /// A record that must be there, and in an entity; with that entity's id.
    pub fn member(&self, id: &RecordId) -> Result<(StoredRecord, u64)> {
        let stored = self.find(self.compiled.source(&id.source)?, &id.key)?.ok_or_else(|| no_record(id))?;
        let left_out = || Diagnostic::error(format!("the rules leave {id} out, so it is in no entity"));
        let entity = stored.entity.ok_or_else(|| Error::new(ErrorKind::NotFound, left_out()))?;
        Ok((stored, entity))
    }

    /// By the numbers of their records.
    pub fn pairs_of(&self, number: u32) -> Result<Vec<Pair>> {
        self.all(&key32(PAIR, number), |key, value| Ok(layout::read_pair(key, value)?.0))
    }

    pub fn fate(&self, id: u64) -> Result<Option<IdState>> {
        self.draft.get(&key64(ENTITY, id))?.map(|value| IdState::read(&value)).transpose()
    }

    pub fn decisions_about(&self, id: &RecordId) -> Result<Vec<Decision>> {
        self.all(&layout::decision_key(&[id]), |_, value| Ok(serde_json::from_slice(value)?))
    }
}

pub(crate) fn no_record(id: &RecordId) -> Error {
    Error::new(ErrorKind::NotFound, Diagnostic::error(format!("the store has no record {id}")))
}

/// The place of each record, by its number.
pub(crate) fn places(records: &[StoredRecord]) -> HashMap<u32, u32> {
    records.iter().map(|stored| stored.number).zip(0..).collect()
}
