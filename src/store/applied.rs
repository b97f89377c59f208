//! What a change to a store gives back.

use super::Event;
use crate::{Error, Message, Result};

/// What a change has done.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Applied {
    /// The records whose keys were new.
    pub added: usize,
    /// The records that have other values now.
    pub replaced: usize,
    /// The records that were given as they already were.
    pub unchanged: usize,
    /// The records that are gone.
    pub deleted: usize,
    /// The records that were not taken, since they have been erased.
    pub skipped: usize,
    /// One for each entity that it touched. Those of a new store are only in [`Store::changes`](super::Store::changes).
    pub events: Vec<Event>,
    /// What did not stop it, but may not be what was meant.
    pub warnings: Vec<Message>,
}

impl Applied {
    pub(super) fn new(applied: hil_master_data::Applied) -> Self {
        let hil_master_data::Applied { added, replaced, unchanged, deleted, skipped, events, warnings, sources } =
            applied;
        let sources = sources.unwrap_or_default();
        let warnings = warnings.iter().map(|warning| Message::new(warning, &sources)).collect();
        Self { added, replaced, unchanged, deleted, skipped, events, warnings }
    }

    pub(super) fn of(applied: hil_master_data::Result<hil_master_data::Applied>) -> Result<Self> {
        applied.map(Self::new).map_err(Error::of_store)
    }
}
