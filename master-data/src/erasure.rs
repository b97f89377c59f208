//! Erasing an entity: its records go as in a deletion, and then the store is copied without any trace of them.

use std::collections::BTreeSet;

use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_learn::related::ContactKind;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::answers::Applied;
use crate::change::Change;
use crate::edits::Edits;
use crate::events::{Author, now};
use crate::layout::{self, CORRECTION, DECISION, EVENT, IdState, STATE, StoredRecord};
use crate::rules::Model;
use crate::succession::Cause;
use crate::view::View;
use crate::{Correction, Decision, Error, ErrorKind, Event, EventKind, Receipt, RecordId, Result, Trigger};

/// What stands where a key or a value was.
const ERASED: &str = "(erased)";

/// A shorter key could be any number, and is looked for only where a record is named.
const SHORTEST_TELLING_KEY: usize = 6;

/// What is kept under the digest of an erased key.
#[derive(Serialize, Deserialize)]
struct Tombstone {
    entity_id: u64,
    at: String,
}

/// Takes what is left of an entity out of other entries.
pub(crate) struct Scrubber {
    /// Its own, and those that were merged into it.
    ids: BTreeSet<u64>,
    records: BTreeSet<RecordId>,
    /// Finds its keys in the JSON of an event.
    keys: Option<Regex>,
    /// Finds the values that tell who it was, in a reason.
    values: Option<Regex>,
    /// The cursor of the last event before the erasure.
    cursor: u64,
}

pub(crate) struct Erasure {
    pub receipt: Receipt,
    pub applied: Applied,
    pub scrubber: Scrubber,
    /// If rows of its tables are gone.
    pub model: Option<Model>,
}

/// `None` if there are none. Longer ones are tried first.
fn any_of(texts: impl IntoIterator<Item = String>) -> Result<Option<Regex>> {
    let pattern = texts
        .into_iter()
        .sorted_by_key(|text| usize::MAX - text.len())
        .dedup()
        .map(|text| regex::escape(&text))
        .join("|");
    let build = || RegexBuilder::new(&pattern).case_insensitive(true).size_limit(usize::MAX).build();
    (!pattern.is_empty()).then(build).transpose().map_err(|cause| Diagnostic::error(cause.to_string()).into())
}

/// Those that have several words, as a name and a street have. One word, such as a town, is many people's.
fn phrases(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) if (6..=200).contains(&text.len()) && text.trim().contains(' ') => {
            found.push(text.trim().to_owned())
        }
        Value::Array(values) => values.iter().for_each(|value| phrases(value, found)),
        Value::Object(fields) => fields.values().for_each(|value| phrases(value, found)),
        _ => {}
    }
}

impl View<'_> {
    /// The entity may have lost all its records already.
    pub fn erase(&mut self, asked: u64, author: &Author, memory: &Memory) -> Result<Erasure> {
        let entity_id = self.redirected(asked, |_| false)?;
        let history = self.history(entity_id)?;
        let is_deleted = self.fate(entity_id)? == Some(IdState::Removed)
            && history.last().is_some_and(|last| last.trigger != Trigger::Erase);
        let members = if is_deleted { Vec::new() } else { self.members(asked)?.1 };
        let records: BTreeSet<RecordId> =
            members.iter().map(|stored| self.compiled.id(stored)).chain(self.deleted_from(&history)?).collect();
        let decisions: Vec<Decision> =
            records.iter().map(|record| self.decisions_about(record)).flatten_ok().try_collect()?;
        let decisions =
            decisions.into_iter().unique_by(|decision| (decision.left.clone(), decision.right.clone())).collect_vec();
        let corrections = self.corrections([entity_id].into_iter())?.0.remove(&entity_id).unwrap_or_default();
        let (contacts, cursor, at) =
            (self.contact_schema()?.contacts(self.compiled, &members)?, self.state()?.cursor, now());

        let mut change = Change::new(self, memory)?;
        decisions.iter().try_for_each(|decision| change.forget(decision))?;
        let edits = Edits::removing(members);
        let mut events = change.edit(&edits, &Cause::new(Trigger::Erase, author))?;
        if is_deleted {
            let mut state = self.state()?;
            state.cursor += 1;
            events.push(Event {
                cursor: state.cursor,
                at: at.clone(),
                ..Event::new(entity_id, EventKind::Removed, Trigger::Erase, author)
            });
            events.last().into_iter().try_for_each(|event| self.put_event(event))?;
            self.put_json(vec![STATE], &state)?;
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
        let cells = any_of(own.iter().map(|value| json!(value).to_string()).chain(named))?;
        let mut model = self.compiled.model.clone();
        let reference_rows = cells.map_or(0, |cells| model.remove_reference_rows(|row| cells.is_match(row)));
        let mut applied = edits.counts;
        if any_of(own.clone())?.is_some_and(|own| own.is_match(&json!(model).to_string())) {
            let warning = Diagnostic::warning(
                "the rules, or a table that they look into, still have one of its keys, phones or e-mails",
            );
            applied.warnings.push(warning.hint("take it out of those files, and rebuild the store with them"));
        }

        let values = [
            own,
            contacts.into_iter().map(|(_, contact)| contact.written).collect(),
            telling(&edits.old, &corrections)?,
        ]
        .concat();
        let scrubber = Scrubber {
            ids: history.iter().map(|event| event.entity_id).collect(),
            keys: any_of(records.iter().map(|record| format!(r#""key":{}"#, json!(record.key))))?,
            values: any_of(values)?,
            records: records.clone(),
            cursor,
        };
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
        deleted.map(|record| Ok(self.find_id(record)?.is_none().then(|| record.clone()))).flatten_ok().collect()
    }

    /// Lets erased keys in again.
    pub fn lift(&mut self, records: &[RecordId]) -> Result<()> {
        for record in records.iter().unique() {
            if !self.is_erased(record)? {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    Diagnostic::error(format!("{record} has not been erased")),
                ));
            }
            self.draft.remove(layout::erasure_key(record));
        }
        Ok(())
    }
}

/// The phrases in some records, and each two short values side by side, as a given and a family name are.
fn telling(records: &[StoredRecord], corrections: &[Correction]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for stored in records {
        let cells: Vec<Value> = serde_json::from_str(&stored.row.text()?)?;
        let words = cells.iter().map(|cell| cell.as_str().filter(|text| text.chars().all(char::is_alphabetic)));
        let joined = words.tuple_windows().filter_map(|(a, b)| Some(json!(format!("{} {}", a?, b?))));
        joined.chain(cells.iter().cloned()).for_each(|value| phrases(&value, &mut found));
    }
    corrections.iter().for_each(|correction| phrases(&json!(correction.value), &mut found));
    Ok(found)
}

impl Scrubber {
    fn scrub_reason(&self, reason: &mut Option<String>) {
        if let Some((values, reason)) = self.values.as_ref().zip(reason.as_mut()) {
            *reason = values.replace_all(reason, ERASED).into_owned();
        }
    }

    fn scrub_event(&self, event: &mut Event) {
        let joined =
            event.joined.iter_mut().flat_map(|joined| [&mut joined.record].into_iter().chain(&mut joined.with));
        let mut is_about_it = self.ids.contains(&event.entity_id);
        for record in
            event.records.iter_mut().chain(&mut event.left).chain(joined).filter(|record| self.records.contains(record))
        {
            (record.key, is_about_it) = (ERASED.to_owned(), true);
        }
        // The reasons for erasures stay, as their record.
        event.reason.take_if(|_| is_about_it && event.cursor <= self.cursor && event.trigger != Trigger::Erase);
        self.scrub_reason(&mut event.reason);
    }

    /// The value of an entry, if it has to change.
    pub fn scrubbed(&self, key: &[u8], value: &[u8]) -> Result<Option<Vec<u8>>> {
        let is_suspect = || {
            let text = String::from_utf8_lossy(value);
            text.contains(r#""reason":"#) || self.keys.as_ref().is_some_and(|keys| keys.is_match(&text))
        };
        Ok(Some(match key.first() {
            Some(&EVENT) if is_suspect() => {
                let mut event: Event = serde_json::from_slice(value)?;
                self.scrub_event(&mut event);
                serde_json::to_vec(&event)?
            }
            Some(&DECISION) if is_suspect() => {
                let mut decision: Decision = serde_json::from_slice(value)?;
                self.scrub_reason(&mut decision.reason);
                serde_json::to_vec(&decision)?
            }
            Some(&CORRECTION) if is_suspect() => {
                let mut corrections: Vec<Correction> = serde_json::from_slice(value)?;
                corrections.iter_mut().for_each(|correction| self.scrub_reason(&mut correction.reason));
                serde_json::to_vec(&corrections)?
            }
            _ => return Ok(None),
        }))
    }
}
