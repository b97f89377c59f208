//! Runs the engine's operators on other processes.
//!
//! Relations lie in a work folder, and the driver has only their outlines. A step is a few jobs. A job is a chain of
//! stages with a shuffle after each, and a stage is one piece of [`work`] on each of its parts.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod backend;
mod in_process;
mod job;
mod rows_ref;
mod shared_columns;
mod task;
mod work;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hil_columns::{Memory, SharedStorage};
use hil_storage::WorkFolder;
use hil_transform::failure::Result;
pub use job::Remote;
use serde::{Deserialize, Serialize};
use shared_columns::SharedColumns;
pub use task::{Packet, StageName, Worker};

pub const DEFAULT_PORT: u16 = 50050;

#[derive(Clone, Debug)]
pub struct Address {
    /// Of the scheduler.
    pub url: String,
    /// Reaches it. The caller gives this, so that only the caller depends on Ballista.
    pub connect: fn(&str) -> Result<Box<dyn Scheduler>>,
    /// Where the work folder is made; by default, in the system's temporary folder.
    pub work: Option<PathBuf>,
}

/// A connection, with its work folder. That goes with the last clone, and the last column in it.
#[derive(Clone)]
pub struct Cluster(Arc<Connection>);

struct Connection {
    scheduler: Box<dyn Scheduler>,
    shared: SharedColumns,
    sizing: Sizing,
    usage: Mutex<Usage>,
}

/// Runs the parts of each stage, and takes what they send to the parts of the next.
pub trait Scheduler: Send + Sync {
    /// Each stage comes with the number of its parts. It gives up once `memory` is cancelled.
    fn run(&self, stages: &[(StageName, usize)], memory: &Memory) -> Result<()>;
}

/// How finely work is cut. No result depends on it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sizing {
    batch_rows: usize,
    /// About the most that one part has.
    part_rows: usize,
    part_bytes: usize,
    part_pairs: u64,
    /// A block of more rows is cut into pieces.
    piece_rows: usize,
}

/// By the names of executors.
pub type Usage = BTreeMap<String, ExecutorUsage>;

#[derive(Clone, Debug, Default)]
pub struct ExecutorUsage {
    pub tasks: u64,
    pub pairs: u64,
    pub busy: Duration,
    pub shuffled_bytes: u64,
    pub written_bytes: u64,
}

impl Cluster {
    fn new(scheduler: Box<dyn Scheduler>, work: Option<PathBuf>, sizing: Sizing) -> Result<Self> {
        let shared = SharedColumns::new(WorkFolder::create(&work.unwrap_or_else(std::env::temp_dir))?);
        Ok(Self(Arc::new(Connection { scheduler, shared, sizing, usage: Mutex::default() })))
    }

    /// Fails unless an executor answers, is of this version and can see the work folder.
    pub fn connect(address: &Address, memory: &Memory) -> Result<Self> {
        const SIZING: Sizing = Sizing {
            batch_rows: hil_columns::BATCH_ROWS,
            part_rows: 1 << 16,
            part_bytes: 64 << 20,
            part_pairs: 2_000_000,
            piece_rows: 512,
        };
        let cluster = Self::new((address.connect)(&address.url)?, address.work.clone(), SIZING)?;
        Remote::new(&cluster, memory, &hil_transform::reading::Tally::default())
            .store_rows(&hil_engine::rows::Rows::counting(0, [1]))?;
        Ok(cluster)
    }

    /// Where the columns of a run on it go.
    pub fn storage(&self) -> Arc<dyn SharedStorage> {
        Arc::new(self.shared().clone())
    }

    pub(crate) fn shared(&self) -> &SharedColumns {
        &self.0.shared
    }

    pub fn usage(&self) -> Usage {
        self.0.usage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Cluster({})", self.shared().folder().path().display())
    }
}
