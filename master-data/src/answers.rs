//! What a store tells of its contents. The serialised forms are those of the command line and of HTTP.

use hil_lang::{Diagnostic, Sources};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, RecordId};

/// One real thing, with all that the store knows of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entity {
    /// Its id. If it was asked for by one that has been merged into it, this is the id that survived.
    pub entity_id: u64,
    /// The golden record as an object, or null if the rules give it none.
    pub golden: Value,
    /// Its records, by source and key.
    pub members: Vec<Member>,
    /// Where each golden value came from.
    pub lineage: Vec<Origin>,
    /// The decisions about its records.
    pub decisions: Vec<Decision>,
    /// The golden values that stewards have overridden.
    pub corrections: Vec<Correction>,
    /// For a person, the id that those at one address share.
    pub household_id: Option<u64>,
    /// The entities that share an address, phone or e-mail with it, or may match it.
    pub related: Vec<Related>,
    /// Its events and those of the entities that were merged into it, oldest first.
    pub history: Vec<Event>,
}

/// A record of an entity.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Member {
    /// Its source and key.
    #[serde(flatten)]
    pub id: RecordId,
    /// An object of its values, as they were given.
    pub record: Value,
}

/// A record that holds a golden value, or contributed to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// Of the golden record.
    pub column: String,
    /// As text.
    pub value: String,
    /// The resolution function that chose it, or `correction`.
    pub function: String,
    /// Its source and key, which are empty for a correction.
    #[serde(flatten)]
    pub record: RecordId,
    /// Who made the correction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Why it was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A steward's value for one column of a golden record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Correction {
    /// The id that its entity had when it was made.
    pub entity_id: u64,
    /// Of the golden record.
    pub column: String,
    /// As text. `None` leaves the column empty.
    pub value: Option<String>,
    /// That of its event. Of two corrections of one column, the later counts.
    pub cursor: u64,
    /// When it was made, in RFC 3339 and UTC.
    pub at: String,
    /// Who made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Another entity, and one thing that relates it to this one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Related {
    /// The other's.
    pub entity_id: u64,
    /// `address`, `phone`, `email` or `possible_match`.
    pub reason: String,
    /// What they share, as this entity has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Of a possible match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

/// What an erasure has removed. The store keeps none of it but the id, the time, the name and the reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Whose it was.
    pub entity_id: u64,
    /// When, in RFC 3339 and UTC.
    pub at: String,
    /// Who asked for it.
    pub by: Option<String>,
    /// Why.
    pub reason: Option<String>,
    /// Its records, and those that were deleted from it before. Each is skipped if it comes again.
    pub records: Vec<RecordId>,
    /// How many corrections it had.
    pub corrections: usize,
    /// How many decisions were about its records.
    pub decisions: usize,
    /// How many rows of the tables that the store only looks into were about it.
    pub reference_rows: usize,
    /// Whether this only shows what an erasure would remove.
    pub dry_run: bool,
}

/// A steward's word on two records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The smaller by source, and then key.
    pub left: RecordId,
    /// The other one.
    pub right: RecordId,
    /// Whether they are one thing.
    pub same: bool,
    /// When it was made, in RFC 3339 and UTC.
    pub at: String,
    /// Who made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// An entity that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// Its id.
    pub entity_id: u64,
    /// The best score among `reasons`.
    pub score: Option<f64>,
    /// As [`Entity::golden`].
    pub golden: Value,
    /// One for each of its records that a rule accepts, best first.
    pub reasons: Vec<Reason>,
}

/// Why a record matches what was searched for.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// Its source and key.
    #[serde(flatten)]
    pub record: RecordId,
    /// The link that accepts the pair.
    pub link: String,
    /// The first of that link's rules that held.
    pub rule: String,
    /// `None` if the link's `score` is null for the pair.
    pub score: Option<f64>,
    /// What each comparison adds to the score, if the link has a `compare`.
    pub weights: Vec<Weight>,
}

/// What one comparison makes of a pair.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Weight {
    /// As the rules name it.
    pub comparison: String,
    /// The level that held, as the rules write it. `None` if a value is missing.
    pub level: Option<String>,
    /// For the match if positive, and against it if negative.
    pub bits: f64,
}

/// A store at a glance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The name of the entity in the rules.
    pub entity: String,
    /// In the order of the rules.
    pub sources: Vec<SourceInfo>,
    /// How many records it holds.
    pub records: u64,
    /// How many entities they make.
    pub entities: u64,
    /// That of its latest event, or 0.
    pub cursor: u64,
}

/// A source whose records a store holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SourceInfo {
    /// As the rules' `load` names it.
    pub name: String,
    /// The column that identifies a record.
    pub key: String,
    /// All that a record may have.
    pub columns: Vec<String>,
}

/// What a change has done.
#[derive(Debug, Default)]
pub struct Applied {
    pub added: usize,
    pub replaced: usize,
    pub unchanged: usize,
    pub deleted: usize,
    /// Those with the key of a record that was erased.
    pub skipped: usize,
    pub events: Vec<Event>,
    pub warnings: Vec<Diagnostic>,
    /// The texts that the warnings point into.
    pub sources: Option<Sources>,
}
