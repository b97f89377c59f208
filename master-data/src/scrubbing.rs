//! Taking what is left of an erased entity out of the entries of others.

use std::collections::BTreeSet;

use hil_lang::Diagnostic;
use hil_learn::related::{Contact, ContactKind};
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

use crate::layout::{CORRECTION, DECISION, EVENT};
use crate::{Correction, Decision, Event, RecordId, Result, Trigger};

/// What stands where a key or a value was.
pub(crate) const ERASED: &str = "(erased)";

/// The national and the international form of a phone number share so many digits at the end.
const PHONE_DIGITS: usize = 9;

/// A shorter value could be anybody's, and a longer one is not quoted.
const TELLING_BYTES: std::ops::RangeInclusive<usize> = 6..=200;

/// `None` if there are no patterns. Longer ones are tried first.
pub(crate) fn any_of(patterns: impl IntoIterator<Item = String>) -> Result<Option<Regex>> {
    let pattern = patterns.into_iter().unique().sorted_by_key(|pattern| usize::MAX - pattern.len()).join("|");
    let build = || RegexBuilder::new(&pattern).case_insensitive(true).size_limit(usize::MAX).build();
    (!pattern.is_empty()).then(build).transpose().map_err(|cause| Diagnostic::error(cause.to_string()).into())
}

/// Finds the keys of some records in the JSON of an event.
pub(crate) fn keys_in_events(records: &BTreeSet<RecordId>) -> Result<Option<Regex>> {
    any_of(records.iter().map(|record| regex::escape(&format!(r#""key":{}"#, json!(record.key)))))
}

/// Patterns for a value in any spacing and punctuation: a name also with its last word first, and a street also with
/// another last word. There are none for one plain word, such as a town, which is many people's.
pub(crate) fn spellings(text: &str) -> Vec<String> {
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect_vec();
    if words.len() < 2 || !TELLING_BYTES.contains(&text.len()) || !text.contains(char::is_alphabetic) {
        return Vec::new();
    }
    let in_order = |words: &[&str]| words.join(r"\W+");
    let mut patterns = vec![in_order(&words)];
    if words.len() <= 3 && words.iter().all(|word| word.chars().all(char::is_alphabetic)) {
        words.rotate_right(1);
        patterns.push(in_order(&words));
    } else if words.len() >= 3 && words[0].starts_with(|c: char| c.is_ascii_digit()) {
        patterns.push(in_order(&words[..words.len() - 1]));
    }
    patterns.into_iter().map(|pattern| format!(r"\b{pattern}\b")).collect()
}

/// The same of each value in a row, and of each two plain words side by side, as a given and a family name are.
pub(crate) fn spellings_in(row: &Value) -> Vec<String> {
    let cells = match row {
        Value::String(text) => return spellings(text),
        Value::Array(cells) => cells.iter().collect_vec(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    let words = cells.iter().map(|cell| cell.as_str().filter(|text| text.chars().all(char::is_alphabetic)));
    let joined = words.tuple_windows().filter_map(|(a, b)| Some(spellings(&format!("{} {}", a?, b?))));
    joined.chain(cells.iter().map(|cell| spellings_in(cell))).concat()
}

/// A phone number in any grouping, and with any prefix.
pub(crate) fn spelling_of(contact: &Contact) -> String {
    if contact.kind != ContactKind::Phone {
        return regex::escape(&contact.written);
    }
    let number = contact
        .written
        .trim_end_matches(".0")
        .split(['x', 'X', '#'])
        .find(|part| part.contains(|c: char| c.is_ascii_digit()));
    let digits = number.unwrap_or_default().chars().filter(char::is_ascii_digit).tail(PHONE_DIGITS);
    format!(r"[+(]*(?:[0-9][ ()./-]*){{0,6}}{}", { digits }.join("[ ()./-]*"))
}

pub(crate) struct Scrubber {
    pub records: BTreeSet<RecordId>,
    /// The events of the entity, and those of others while they held one of its records. They lose their reasons.
    pub cursors: BTreeSet<u64>,
    /// From [`keys_in_events`].
    pub keys: Option<Regex>,
    /// Finds the values that tell who it was, in a reason.
    pub values: Option<Regex>,
}

impl Scrubber {
    fn scrub_reason(&self, reason: &mut Option<String>) {
        if let Some((values, reason)) = self.values.as_ref().zip(reason.as_mut()) {
            *reason = values.replace_all(reason, ERASED).into_owned();
        }
    }

    pub fn scrub_event(&self, event: &mut Event) {
        let joined =
            event.joined.iter_mut().flat_map(|joined| [&mut joined.record].into_iter().chain(&mut joined.with));
        for record in
            event.records.iter_mut().chain(&mut event.left).chain(joined).filter(|record| self.records.contains(record))
        {
            ERASED.clone_into(&mut record.key);
        }
        // The reasons for erasures stay, as their record.
        event.reason.take_if(|_| {
            self.cursors.contains(&event.cursor) && !matches!(event.trigger, Trigger::Erase | Trigger::Lift)
        });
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
                for correction in &mut corrections {
                    correction.reason.take_if(|_| self.cursors.contains(&correction.cursor));
                    self.scrub_reason(&mut correction.reason);
                }
                serde_json::to_vec(&corrections)?
            }
            _ => return Ok(None),
        }))
    }
}
