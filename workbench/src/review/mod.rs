//! The review page, and what stands behind it: a store, or an output folder.

mod folder;
mod ledger;
mod routes;
mod store;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use folder::Folder;
use hil_master_data::{RecordId, Result};
use ledger::Ledger;
pub(crate) use routes::{is_asset, routes};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Decision {
    left: RecordId,
    right: RecordId,
    same: bool,
    at: Option<String>,
}

/// What keeps the records and the decisions.
pub(crate) trait Keeper: Send + Sync {
    /// It changes when the tables do.
    fn version(&self) -> Result<u128>;

    fn ledger(&self) -> Result<Ledger>;

    /// Earliest first.
    fn decisions(&self) -> Result<Vec<Decision>>;

    /// All or none, and on disk when it returns. `same` is `None` to take decisions back.
    fn decide(&self, ledger: &Ledger, pairs: &[[RecordId; 2]], same: Option<bool>) -> Result<()>;

    /// As the page shows it, but for its links and decisions; with its members.
    fn entity(&self, ledger: &Ledger, record: &RecordId) -> Result<(Value, Vec<RecordId>)>;

    /// `kind`, `rerun`, and the counts that it knows better than the ledger.
    fn summary(&self, ledger: &Ledger) -> Result<Value>;
}

/// A large ledger is made afresh only so often that this takes one part in so many of the time.
const PATIENCE: u32 = 20;
const QUICK: Duration = Duration::from_millis(500);

struct Cached {
    ledger: Arc<Ledger>,
    version: u128,
    kept_until: Instant,
}

pub(crate) struct Desk {
    name: String,
    keeper: Box<dyn Keeper>,
    cached: Mutex<Option<Cached>>,
}

impl Desk {
    pub fn new(name: String, keeper: impl Keeper + 'static) -> Self {
        Self { name, keeper: Box::new(keeper), cached: Mutex::default() }
    }

    fn decide(&self, pairs: &[[RecordId; 2]], same: Option<bool>) -> Result<()> {
        let ledger = self.ledger()?;
        self.keeper.decide(&ledger, pairs, same)?;
        let entity = |record: &RecordId| ledger.clusters.rows.get(record).map(|&row| ledger.clusters.entities[row]);
        // A ledger that has the pair in one entity would not offer it again.
        if same.is_none() && pairs.iter().any(|[a, b]| entity(a) == entity(b)) {
            let mut cached = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
            cached.iter_mut().for_each(|known| known.kept_until = Instant::now());
        }
        Ok(())
    }

    fn ledger(&self) -> Result<Arc<Ledger>> {
        let mut cached = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
        let (version, started) = (self.keeper.version()?, Instant::now());
        if let Some(known) = cached.as_ref().filter(|known| known.version == version || started < known.kept_until) {
            return Ok(known.ledger.clone());
        }
        cached.take();
        let ledger = Arc::new(self.keeper.ledger()?);
        let kept_until = started + PATIENCE * started.elapsed().saturating_sub(QUICK);
        *cached = Some(Cached { ledger: ledger.clone(), version, kept_until });
        Ok(ledger)
    }
}
