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

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::Schema;
use hil_columns::{Batch, Memory, SharedStorage};
use hil_engine::{Backend, Rows};
use hil_runner::cluster::Usage;
use hil_storage::{Format, Split, Table, WorkFolder};
use hil_transform::failure::Result;
use hil_transform::reading::Tally;
use job::Remote;
use serde::{Deserialize, Serialize};
use shared_columns::SharedColumns;
pub use task::{Packet, StageName, Worker};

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

impl Cluster {
    fn new(scheduler: Box<dyn Scheduler>, work: Option<PathBuf>, sizing: Sizing) -> Result<Self> {
        let shared = SharedColumns::new(WorkFolder::create(&work.unwrap_or_else(std::env::temp_dir))?);
        Ok(Self(Arc::new(Connection { scheduler, shared, sizing, usage: Mutex::default() })))
    }

    /// Fails unless an executor answers, is of this version and can see the work folder.
    pub fn connect(scheduler: Box<dyn Scheduler>, work: Option<PathBuf>, memory: &Memory) -> Result<Self> {
        const SIZING: Sizing = Sizing {
            batch_rows: hil_columns::BATCH_ROWS,
            part_rows: 1 << 16,
            part_bytes: 64 << 20,
            part_pairs: 2_000_000,
            piece_rows: 512,
        };
        let cluster = Self::new(scheduler, work, SIZING)?;
        Remote::new(&cluster, memory, &Tally::default()).store_rows(&Rows::counting(0, [1]))?;
        Ok(cluster)
    }

    pub(crate) fn shared(&self) -> &SharedColumns {
        &self.0.shared
    }
}

impl hil_runner::cluster::Cluster for Cluster {
    fn storage(&self) -> Arc<dyn SharedStorage> {
        Arc::new(self.shared().clone())
    }

    fn backend(&self, memory: &Memory, tally: &Tally) -> Rc<dyn Backend> {
        Rc::new(Remote::new(self, memory, tally))
    }

    fn read(&self, splits: Vec<Split>, memory: &Memory) -> Result<Vec<Table>> {
        Remote::new(self, memory, &Tally::default()).read(splits)
    }

    fn encode_parts(&self, schema: &Schema, rows: &Rows, format: Format, memory: &Memory) -> Result<Vec<Batch>> {
        Remote::new(self, memory, &Tally::default()).encode_parts(schema, rows, format)
    }

    fn usage(&self) -> Usage {
        self.0.usage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Cluster({})", self.shared().folder().path().display())
    }
}
