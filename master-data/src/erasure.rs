//! Erasing an entity: its records go as in a deletion, and then the store is copied without any trace of them.

use std::collections::{BTreeMap, BTreeSet};

use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_learn::related::ContactKind;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::answers::Applied;
use crate::change::Change;
use crate::edits::Edits;
use crate::events::{Author, now};
use crate::layout::{self, EVENT, IdState, STATE};
use crate::rules::Model;
use crate::scrubbing::{ERASED, Scrubber, any_of, keys_in_events, spelling_of, spellings, spellings_in};
use crate::succession::Cause;
use crate::view::View;
use crate::{Decision, Error, ErrorKind, Event, EventKind, Receipt, RecordId, Result, Trigger};

/// A shorter key could be any number, and is looked for only where a record is named.
const SHORTEST_TELLING_KEY: usize = 6;

/// What is kept under the digest of an erased key.
#[derive(Serialize, Deserialize)]
struct Tombstone {
    entity_id: u64,
    at: String,
}

pub(crate) struct Erasure {
    pub receipt: Receipt,
    pub applied: Applied,
    pub scrubber: Scrubber,
    /// If rows of its tables are gone.
    pub model: Option<Model>,
}

impl View<'_> {
    /// The entity may have lost all its records already.
    pub fn erase(&mut self, asked: u64, author: &Author, memory: &Memory) -> Result<Erasure> {
        let entity_id = self.redirected(asked, |_| false)?;
        let history = self.history(entity_id)?;
        let is_deleted = self.fate(entity_id)? == Some(IdState::Removed)
            && history.iter().all(|event| event.trigger != Trigger::Erase);
        let members = if is_deleted { Vec::new() } else { self.members(asked)?.1 };
        let records: BTreeSet<RecordId> =
            members.iter().map(|stored| self.compiled.id(stored)).chain(self.deleted_from(&history)?).collect();
        let decisions: Vec<Decision> =
            records.iter().map(|record| self.decisions_about(record)).flatten_ok().try_collect()?;
        let decisions =
            decisions.into_iter().unique_by(|decision| (decision.left.clone(), decision.right.clone())).collect_vec();
        let corrections = self.corrections([entity_id].into_iter())?.0.remove(&entity_id).unwrap_or_default();
        let (contacts, at) = (self.contact_schema()?.contacts(self.compiled, &members)?, now());
        let golden = if is_deleted { None } else { self.entity(entity_id, memory).ok().map(|entity| entity.golden) };
        let mut cursors = self.events_about(&records)?;
        cursors.extend(history.iter().map(|event| event.cursor));

        let mut change = Change::new(self, memory)?;
        decisions.iter().try_for_each(|decision| change.forget(decision))?;
        let edits = Edits::removing(members);
        let mut events = change.edit(&edits, &Cause::new(Trigger::Erase, author))?;
        if is_deleted {
            events.push(self.add_event(Event::new(entity_id, EventKind::Removed, Trigger::Erase, author))?);
        }
        records.iter().try_for_each(|record| {
            self.put_json(layout::erasure_key(record), &Tombstone { entity_id, at: at.clone() })
        })?;

        // These are nobody else's, so a row of another table that has one is about this entity.
        let mut own = records
            .iter()
            .map(|record| record.key.clone())
            .filter(|key| key.len() >= SHORTEST_TELLING_KEY)
            .collect_vec();
        for (_, contact) in contacts.iter().filter(|(_, contact)| contact.kind != ContactKind::Address) {
            own.extend(self.holders(contact, 0)?.is_empty().then(|| contact.written.clone()));
        }
        let named = records.iter().map(|record| format!("{},{}", json!(record.source), json!(record.key)));
        let cells =
            any_of(own.iter().map(|value| json!(value).to_string()).chain(named).map(|text| regex::escape(&text)))?;
        let mut model = self.compiled.model.clone();
        let reference_rows = cells.map_or(0, |cells| model.remove_reference_rows(|row| cells.is_match(row)));
        let mut applied = edits.counts;
        let rows: Vec<_> =
            edits.old.iter().map(|stored| Result::Ok(serde_json::from_str(&stored.row.text()?)?)).try_collect()?;
        let own = own.iter().map(|value| regex::escape(value)).collect_vec();
        let named = records.iter().map(|record| format!(r"\b{}\b", regex::escape(&record.to_string())));
        let values = chain!(
            own.iter().cloned(),
            named,
            contacts.iter().map(|(_, contact)| spelling_of(contact)),
            rows.iter().chain(&golden).flat_map(spellings_in),
            corrections.iter().filter_map(|correction| correction.value.as_deref()).flat_map(spellings),
        );
        let scrubber =
            Scrubber { keys: keys_in_events(&records)?, values: any_of(values)?, records: records.clone(), cursors };
        applied.warnings.extend(self.leftovers(&scrubber, &model, reference_rows)?);
        events.iter_mut().for_each(|event| scrubber.scrub_event(event));
        applied.events = events;
        let (Author { by, reason }, records) = (author.clone(), records.into_iter().collect());
        let (corrections, decisions) = (corrections.len(), decisions.len());
        let receipt =
            Receipt { entity_id, at, by, reason, records, corrections, decisions, reference_rows, dry_run: false };
        Ok(Erasure { receipt, applied, scrubber, model: (reference_rows > 0).then_some(model) })
    }

    /// The records that were deleted from an entity with this history, and have not come back.
    fn deleted_from(&self, history: &[Event]) -> Result<Vec<RecordId>> {
        let deleting = history.iter().filter(|event| {
            event.trigger == Trigger::Delete || event.trigger == Trigger::Upsert && event.into.is_empty()
        });
        let deleted = deleting.flat_map(|event| {
            event.left.iter().filter(|record| event.records.contains(record) && record.key != ERASED)
        });
        let deleted: BTreeSet<RecordId> = deleted
            .map(|record| Ok(self.find_id(record)?.is_none().then(|| record.clone())))
            .flatten_ok()
            .collect::<Result<_>>()?;
        // A key may have been somebody else's since.
        let is_own = |id: u64| history.iter().any(|event| event.entity_id == id);
        Ok(self.last_entities(&deleted)?.into_iter().filter(|&(_, id)| is_own(id)).map(|(record, _)| record).collect())
    }

    /// Gives `each` the events that may name one of `records`, and those that have a reason.
    fn scan_events(&self, records: &BTreeSet<RecordId>, mut each: impl FnMut(Event)) -> Result<()> {
        let Some(keys) = keys_in_events(records)? else { return Ok(()) };
        self.for_each(&[EVENT], |_, value| {
            let text = String::from_utf8_lossy(value);
            if text.contains(r#""reason":"#) || keys.is_match(&text) {
                each(serde_json::from_slice(value)?);
            }
            Ok(())
        })
    }

    /// The entity that each record joined last, if it has ever been in one.
    pub fn last_entities(&self, records: &BTreeSet<RecordId>) -> Result<BTreeMap<RecordId, u64>> {
        let mut last = BTreeMap::new();
        self.scan_events(records, |event| {
            let joined = event.joined.into_iter().map(|joined| joined.record).filter(|record| records.contains(record));
            last.extend(joined.map(|record| (record, event.entity_id)));
        })?;
        Ok(last)
    }

    /// The cursors of those that name one of `records`, or have a reason and came while their entity held one.
    fn events_about(&self, records: &BTreeSet<RecordId>) -> Result<BTreeSet<u64>> {
        let (mut held, mut cursors) = (BTreeMap::<u64, BTreeSet<RecordId>>::new(), BTreeSet::new());
        self.scan_events(records, |event| {
            let own = held.entry(event.entity_id).or_default();
            own.extend(
                event.joined.iter().map(|joined| &joined.record).filter(|record| records.contains(record)).cloned(),
            );
            if !own.is_empty() || event.records.iter().any(|record| records.contains(record)) {
                cursors.insert(event.cursor);
            }
            own.retain(|record| !event.left.contains(record));
        })?;
        Ok(cursors)
    }

    /// Warnings of what may be about the entity, and is not the store's to remove.
    fn leftovers(&self, scrubber: &Scrubber, model: &Model, removed_rows: usize) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        if scrubber.values.as_ref().is_some_and(|values| values.is_match(&json!(model).to_string())) {
            let warning =
                Diagnostic::warning("the rules, or a table that they look into, still have one of its values");
            warnings.push(
                warning
                    .hint("if that is about this entity, take it out of those files, and rebuild the store with them"),
            );
        } else if removed_rows > 0 {
            let warning =
                Diagnostic::warning("rows about it are gone from the store's copy of a table that the rules look into");
            warnings.push(
                warning.hint("take them out of that file too, since a rebuild with the rule file reads it again"),
            );
        }
        for (id, corrections) in self.all_corrections()?.0 {
            for correction in corrections.iter().filter(|correction| scrubber.cursors.contains(&correction.cursor)) {
                let warning =
                    format!("the entity {id} held an erased record when its `{}` was corrected", correction.column);
                warnings.push(
                    Diagnostic::warning(warning)
                        .hint("if that value is the erased entity's, `unset` it and `rebuild` the store"),
                );
            }
        }
        Ok(warnings)
    }

    fn add_event(&mut self, event: Event) -> Result<Event> {
        let mut state = self.state()?;
        state.cursor += 1;
        let event = Event { cursor: state.cursor, at: now(), ..event };
        self.put_event(&event)?;
        self.put_json(vec![STATE], &state).map(|()| event)
    }

    /// Lets erased keys in again. Each of their entities gets an event, which does not name them.
    pub fn lift(&mut self, records: &[RecordId], author: &Author) -> Result<Vec<Event>> {
        let mut ids = BTreeSet::new();
        for record in records.iter().unique() {
            let key = layout::erasure_key(record);
            let unknown =
                || Error::new(ErrorKind::NotFound, Diagnostic::error(format!("{record} has not been erased")));
            ids.insert(self.json::<Tombstone>(&key)?.ok_or_else(unknown)?.entity_id);
            self.draft.remove(key);
        }
        ids.into_iter().map(|id| self.add_event(Event::new(id, EventKind::Removed, Trigger::Lift, author))).collect()
    }
}
