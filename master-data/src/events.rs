//! What happened to an entity. The serialised form is part of the store's format.

use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use hil_lang::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::RecordId;

/// What one change did to one entity. It names records and columns, and never holds their values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the change feed, from 1.
    pub cursor: u64,
    /// When, in RFC 3339 and UTC.
    pub at: String,
    /// Whose it is.
    pub entity_id: u64,
    /// What became of that entity.
    pub kind: EventKind,
    /// What was asked of the store.
    pub trigger: Trigger,
    /// The records that were added, replaced, deleted or decided on, and so led to this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub records: Vec<RecordId>,
    /// The records that came into the entity.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joined: Vec<Joined>,
    /// The records that are no longer in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<RecordId>,
    /// The entities that `joined` came from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<u64>,
    /// The entities that `left` went to. After a merge, the id redirects to the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub into: Vec<u64>,
    /// The columns of the golden record that have another value now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// Who asked for the change, if they said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Why, if they said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Event {
    /// With no cursor or time yet, and nothing in its lists.
    pub(crate) fn new(entity_id: u64, kind: EventKind, trigger: Trigger, author: &Author) -> Self {
        let (Author { by, reason }, (at, records, joined, left, from, into, columns)) =
            (author.clone(), Default::default());
        Self { cursor: 0, at, entity_id, kind, trigger, records, joined, left, from, into, columns, by, reason }
    }
}

/// Who makes a change, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Author {
    pub by: Option<String>,
    pub reason: Option<String>,
}

impl Author {
    /// Each event of a change repeats them, so they are short. A blank one is none.
    pub(crate) fn checked(&self) -> Result<Self, Diagnostic> {
        let checked = |text: &Option<String>, what: &str, most: usize| match text.as_deref().map(str::trim) {
            Some(text) if text.chars().count() > most => {
                Err(Diagnostic::error(format!("{what} may have {most} characters at most")))
            }
            text => Ok(text.filter(|text| !text.is_empty()).map(str::to_owned)),
        };
        Ok(Self { by: checked(&self.by, "a name", 200)?, reason: checked(&self.reason, "a reason", 2000)? })
    }
}

/// The kinds of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The id is new, or is back since the decision that merged it was undone.
    Made,
    /// A record came, was replaced, deleted or decided on, or a golden value changed.
    Changed,
    /// The entity became part of an older one, and its id redirects there.
    Merged,
    /// Some of its records went to other entities. It kept the larger part.
    Split,
    /// It has no records left.
    Removed,
}

/// What a store was asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// To load its first records.
    Init,
    /// To add or replace records.
    Upsert,
    /// To remove records.
    Delete,
    /// To hold two records to be the same.
    Same,
    /// To hold two records to be different.
    Different,
    /// To take a decision back.
    Undo,
    /// To resolve everything again.
    Rebuild,
    /// To override golden values.
    Set,
    /// To take that back.
    Unset,
    /// To remove an entity and every trace of its values.
    Erase,
    /// To let upserts take an erased key again.
    Lift,
}

/// A record that came into an entity, and what holds it there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Joined {
    /// Its source and key.
    #[serde(flatten)]
    pub record: RecordId,
    /// The member that it is most strongly tied to. `None` if it is alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with: Option<RecordId>,
    /// The rule that links the two. `None` if a decision does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The score of that link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

pub(crate) fn now() -> String {
    DateTime::<Utc>::from(SystemTime::now()).to_rfc3339_opts(SecondsFormat::Millis, true)
}
