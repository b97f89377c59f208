//! What a job needs of a cluster. `hil-cluster` provides it, so a build without one compiles none of that crate.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::Schema;
use hil_columns::{Batch, Memory, SharedStorage};
use hil_engine::{Backend, Rows};
use hil_storage::{Format, Split, Table};
use hil_transform::failure::Result;
use hil_transform::reading::Tally;

pub const DEFAULT_PORT: u16 = 50050;

#[derive(Clone, Debug)]
pub struct Address {
    /// Of the scheduler.
    pub url: String,
    /// Where the work folder is made; by default, in the system's temporary folder.
    pub work: Option<PathBuf>,
    pub connect: fn(&Self, &Memory) -> Result<Arc<dyn Cluster>>,
}

pub trait Cluster: Debug + Send + Sync {
    /// Where the columns of a run on it go.
    fn storage(&self) -> Arc<dyn SharedStorage>;
    /// `tally` gets the warnings of the executors.
    fn backend(&self, memory: &Memory, tally: &Tally) -> Rc<dyn Backend>;
    /// A table for each split, read by the executors as far as they can.
    fn read(&self, splits: Vec<Split>, memory: &Memory) -> Result<Vec<Table>>;
    /// The name and bytes of each part file.
    fn encode_parts(&self, schema: &Schema, rows: &Rows, format: Format, memory: &Memory) -> Result<Vec<Batch>>;
    /// Of all jobs so far.
    fn usage(&self) -> Usage;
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
