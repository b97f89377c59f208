//! The review page, and what stands behind it: a store, or an output folder.
//!
//! The page is plain JavaScript modules in `page/`, which the binary includes with no build step.

mod actions;
mod auditing;
mod folder;
mod queue;
mod routes;
mod search;
mod store;
mod tables;
mod teaching;
mod views;

use std::sync::{Arc, Mutex, PoisonError};

use actions::Actions;
pub use folder::Folder;
use hil_master_data::{Author, RecordId, Result};
use hil_runner::comparison::PairComparison;
pub(crate) use routes::{is_asset, routes};
use serde_json::Value;
pub(crate) use store::StoreReview;
use tables::ReviewTables;

#[derive(Clone, Debug)]
pub(crate) struct Decision {
    records: [RecordId; 2],
    same: bool,
    at: Option<String>,
    author: Author,
}

/// What comes with a steward's answer. Only a store takes note of it.
#[derive(Default)]
pub(crate) struct Signature {
    author: Author,
    /// The store's cursor when the records were shown.
    seen_at: Option<u64>,
}

/// What keeps the records and the decisions.
pub(crate) trait ReviewBackend: Send + Sync {
    /// As they are now.
    fn tables(&self) -> Result<Arc<ReviewTables>>;

    /// The id that this one is, or has been merged into.
    fn redirected(&self, id: &str) -> Result<String> {
        Ok(id.to_owned())
    }

    /// Earliest first.
    fn decisions(&self) -> Result<Vec<Decision>>;

    /// All or none, and on disk when it returns. `same` is `None` to take decisions back.
    fn decide(&self, pairs: &[[RecordId; 2]], same: Option<bool>, signature: Signature) -> Result<()>;

    /// As the page shows it, but for its links and decisions; with its members.
    fn entity(&self, tables: &ReviewTables, record: &RecordId) -> Result<(Value, Vec<RecordId>)>;

    /// Empty where the rules cannot say.
    fn compare(&self, pair: [&RecordId; 2]) -> Result<PairComparison>;

    /// `kind`, and the counts that it knows better than the tables.
    fn summary(&self, tables: &ReviewTables) -> Result<Value>;

    fn as_folder(&self) -> Option<&Folder> {
        None
    }
}

pub(crate) struct Review {
    name: String,
    backend: Box<dyn ReviewBackend>,
    actions: Mutex<Actions>,
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Review {
    pub fn new(name: String, backend: impl ReviewBackend + 'static) -> Self {
        Self { name, backend: Box::new(backend), actions: Mutex::default() }
    }

    /// Gives the number of the action.
    fn decide(&self, pairs: &[[RecordId; 2]], same: bool, signature: Signature) -> Result<u64> {
        let mut actions = locked(&self.actions);
        let earlier = self.backend.decisions()?;
        self.backend.decide(pairs, Some(same), signature)?;
        Ok(actions.record(pairs, &earlier))
    }

    /// Takes back decisions, if they are still the ones that the steward has in mind.
    fn undo(&self, pairs: &[[RecordId; 2]], same: bool, action: Option<u64>, signature: Signature) -> Result<()> {
        let mut actions = locked(&self.actions);
        let own = actions.still_standing(pairs, same, action, &self.backend.decisions()?)?;
        self.backend.decide(&own, None, signature)?;
        actions.forget(&own);
        Ok(())
    }

    fn tables(&self) -> Result<Arc<ReviewTables>> {
        self.backend.tables()
    }
}
