//! A store's tree, with any changes that are under way, as records, pairs, ids and decisions.

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_storage::store::{Draft, Snapshot};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::compiled::Compiled;
use crate::layout::{
    self, DECISION, ENTITY, EVENT, Entry, HISTORY, IdState, PAIR, RECORD, STATE, State, StoredRecord, key32, key64,
};
use crate::rules::Pair;
use crate::{Decision, Error, ErrorKind, Event, RecordId, Result, Trigger};

pub(crate) struct View<'a> {
    pub compiled: &'a Compiled,
    pub draft: Draft<'a>,
}

impl<'a> View<'a> {
    pub fn new(compiled: &'a Compiled, snapshot: &'a Snapshot) -> Self {
        Self { compiled, draft: Draft::new(snapshot) }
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
        self.for_each(prefix, |key, value| read(key, value).map(|item| all.push(item)))?;
        Ok(all)
    }

    /// Gives `each` the entries whose keys start with `prefix`.
    pub fn for_each(&self, prefix: &[u8], mut each: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.scan(prefix, prefix, |key, value| each(key, value).map(|()| true))
    }

    pub fn json<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        Ok(self.draft.get(key)?.map(|value| serde_json::from_slice(&value)).transpose()?)
    }

    pub fn put_json(&mut self, key: Vec<u8>, value: &impl Serialize) -> Result<()> {
        self.draft.put(key, serde_json::to_vec(value)?);
        Ok(())
    }

    pub fn state(&self) -> Result<State> {
        self.json(&[STATE])?.ok_or_else(|| Error::damaged("its state is missing"))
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

    /// The id that `id` is or redirects to. An id that `is_live` redirects no further, whatever the tree says.
    pub fn redirected(&self, mut id: u64, is_live: impl Fn(u64) -> bool) -> Result<u64> {
        while !is_live(id)
            && let Some(IdState::Merged(into)) = self.fate(id)?
        {
            if into >= id {
                return Err(Error::damaged("its ids redirect in a circle"));
            }
            id = into;
        }
        Ok(id)
    }

    /// The id that `asked` is or redirects to, and its records.
    pub fn members(&self, asked: u64) -> Result<(u64, Vec<StoredRecord>)> {
        let id = self.redirected(asked, |_| false)?;
        let message = match self.fate(id)? {
            Some(IdState::Live(numbers)) => return Ok((id, self.records(numbers)?)),
            None => format!("the store has no entity {id}"),
            _ if self.own_events(id)?.iter().any(|event| event.trigger == Trigger::Erase) => {
                format!("the entity {asked} has been erased")
            }
            _ if id == asked => format!("the entity {id} has no records any more"),
            _ => format!("the entity {asked} was merged into {id}, which has no records any more"),
        };
        Err(Error::new(ErrorKind::NotFound, Diagnostic::error(message)))
    }

    pub fn own_events(&self, id: u64) -> Result<Vec<Event>> {
        let cursors = self.all(&key64(HISTORY, id), |key, _| layout::last64(key))?;
        cursors.into_iter().map(|cursor| self.json(&key64(EVENT, cursor))).flatten_ok().collect()
    }

    /// With that of the entities that were merged into it.
    pub fn history(&self, id: u64) -> Result<Vec<Event>> {
        let (mut history, mut pending) = (Vec::new(), vec![id]);
        while let Some(id) = pending.pop() {
            let own = self.own_events(id)?;
            for &younger in own.iter().flat_map(|event| &event.from).unique().filter(|&&from| from > id) {
                pending.extend((self.fate(younger)? == Some(IdState::Merged(id))).then_some(younger));
            }
            history.extend(own);
        }
        history.sort_by_key(|event| event.cursor);
        Ok(history)
    }

    pub fn put_event(&mut self, event: &Event) -> Result<()> {
        self.put((layout::history_key(event.entity_id, event.cursor), Vec::new()));
        self.put_json(key64(EVENT, event.cursor), event)
    }

    pub fn decisions(&self) -> Result<Vec<Decision>> {
        let both_ways: Vec<Decision> = self.all(&[DECISION], |_, value| Ok(serde_json::from_slice(value)?))?;
        Ok(both_ways.into_iter().sorted_by(|a, b| (&a.left, &a.right).cmp(&(&b.left, &b.right))).dedup().collect())
    }

    /// In the order of their records.
    pub fn decisions_about_any(&self, records: &[StoredRecord]) -> Result<Vec<Decision>> {
        let all = records.iter().map(|stored| self.decisions_about(&self.compiled.id(stored)));
        let all: Vec<Decision> = all.flatten_ok().try_collect()?;
        Ok(all.into_iter().sorted_by(|a, b| (&a.left, &a.right).cmp(&(&b.left, &b.right))).dedup().collect())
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
