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
use std::time::{Duration, Instant};

use actions::Actions;
pub use folder::Folder;
use hil_master_data::{RecordId, Result};
use hil_runner::comparison::PairComparison;
pub(crate) use routes::{is_asset, routes};
use serde_json::Value;
use tables::ReviewTables;
pub use teaching::study;

#[derive(Clone, Debug)]
pub(crate) struct Decision {
    records: [RecordId; 2],
    same: bool,
    at: Option<String>,
}

/// What keeps the records and the decisions.
pub(crate) trait ReviewBackend: Send + Sync {
    /// It changes when the tables do.
    fn version(&self) -> Result<u128>;

    fn tables(&self) -> Result<ReviewTables>;

    /// Earliest first.
    fn decisions(&self) -> Result<Vec<Decision>>;

    /// All or none, and on disk when it returns. `same` is `None` to take decisions back.
    fn decide(&self, tables: &ReviewTables, pairs: &[[RecordId; 2]], same: Option<bool>) -> Result<()>;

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

/// Large tables are made afresh only so often that this takes one part in so many of the time.
const PATIENCE: u32 = 20;
const QUICK: Duration = Duration::from_millis(500);

struct Cached {
    tables: Arc<ReviewTables>,
    version: u128,
    kept_until: Instant,
}

pub(crate) struct Review {
    name: String,
    backend: Box<dyn ReviewBackend>,
    cached: Mutex<Option<Cached>>,
    actions: Mutex<Actions>,
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Review {
    pub fn new(name: String, backend: impl ReviewBackend + 'static) -> Self {
        Self { name, backend: Box::new(backend), cached: Mutex::default(), actions: Mutex::default() }
    }

    /// Gives the number of the action.
    fn decide(&self, pairs: &[[RecordId; 2]], same: bool) -> Result<u64> {
        let (tables, mut actions) = (self.tables()?, locked(&self.actions));
        let earlier = self.backend.decisions()?;
        self.backend.decide(&tables, pairs, Some(same))?;
        Ok(actions.record(pairs, &earlier))
    }

    /// Takes back decisions, if they are still the ones that the steward has in mind.
    fn undo(&self, pairs: &[[RecordId; 2]], same: bool, action: Option<u64>) -> Result<()> {
        let (tables, mut actions) = (self.tables()?, locked(&self.actions));
        let own = actions.still_standing(pairs, same, action, &self.backend.decisions()?)?;
        self.backend.decide(&tables, &own, None)?;
        actions.forget(&own);
        let entity = |record: &RecordId| tables.clusters.rows.get(record).map(|&row| tables.clusters.entities[row]);
        // Tables that have the pair in one entity would not offer it again.
        if pairs.iter().any(|[a, b]| entity(a) == entity(b)) {
            locked(&self.cached).iter_mut().for_each(|known| known.kept_until = Instant::now());
        }
        Ok(())
    }

    fn tables(&self) -> Result<Arc<ReviewTables>> {
        let mut cached = locked(&self.cached);
        let (version, started) = (self.backend.version()?, Instant::now());
        // A store changes with each answer, and a folder only with a run.
        let is_fresh = |known: &&Cached| {
            known.version == version || started < known.kept_until && self.backend.as_folder().is_none()
        };
        if let Some(known) = cached.as_ref().filter(is_fresh) {
            return Ok(known.tables.clone());
        }
        cached.take();
        let tables = Arc::new(self.backend.tables()?);
        let kept_until = started + PATIENCE * started.elapsed().saturating_sub(QUICK);
        *cached = Some(Cached { tables: tables.clone(), version, kept_until });
        Ok(tables)
    }
}
