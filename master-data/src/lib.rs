//! Master data that changes: incremental resolution, stable ids, history and decisions.
//!
//! A small change is worked out in place, by [`change`]. Whatever touches much of a store reads its [`present`], and
//! writes the next [`generation`] from that. Both hand their new entities to [`succession`] for ids and events.
//!
//! Internal to `hil`, which makes some of these types public.

mod answers;
mod candidates;
mod change;
mod compiled;
mod correcting;
mod corrections;
mod decisions;
mod dump;
mod edits;
mod erasure;
mod error;
mod events;
mod export;
mod generation;
mod layout;
mod lookup;
mod present;
mod queries;
mod rebuild;
mod related;
mod rules;
mod scrubbing;
mod store;
mod succession;
mod verify;
mod view;

pub use answers::{
    Applied, Correction, Decision, Entity, Match, Member, Origin, Reason, Receipt, Related, SourceInfo, Status, Weight,
};
pub use decisions::{check_decision, no_decision};
pub use error::{Error, ErrorKind, Result, kind_of};
pub use events::{Author, Event, EventKind, Joined, Trigger};
pub use hil_transform::RecordId;
pub use lookup::Candidate;
pub use store::{Missing, ReviewUpdate, Rows, Stamp, Store};
