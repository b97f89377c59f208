//! What goes into one run, and what comes out.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use hil_columns::{Batch, Memory};
use hil_engine::{Backend, Engine, Progress, Scanner, Step};
use hil_lang::Diagnostic;
use hil_storage::{Escaping, Location, ReadOptions, ReadSet, Table, WriteOptions};
use hil_transform::Function;
use hil_transform::failure::Result;
use hil_transform::reading::Tally;
use hil_transform::script::Lesson;

use crate::cluster::{Address, Cluster, Usage};
use crate::file_cache::FileCache;

#[derive(Clone, Debug)]
pub enum Input {
    Path(PathBuf),
    Batches(SchemaRef, Vec<RecordBatch>),
    /// What an earlier job gave back.
    Table(Output),
}

/// What a caller adds to a script for one run.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub params: Vec<(String, String)>,
    /// Of a Pig script's parameters, which `params` outrank.
    pub param_files: Vec<PathBuf>,
    pub functions: Vec<Function>,
    pub inputs: Vec<(String, Input)>,
    /// Relations to store, in place of their `store` statements.
    pub outputs: Vec<(String, PathBuf)>,
    /// What earlier jobs have read for this one. No output may replace it, or be more readable than it is.
    pub protected: ReadSet,
    /// Of the delimited text whose options do not say.
    pub escaping: Escaping,
    /// Relations to give back.
    pub tables: Vec<String>,
    /// Whether those of [`RESULTS`](hil_transform::RESULTS) that the rules have are given back too.
    pub results: bool,
    /// The one that the results or a store are of.
    pub entity: Option<String>,
    pub threads: Option<NonZeroUsize>,
    /// For an editor: a source that is not a plain file is not read, and what depends on it is not checked.
    pub only_files: bool,
    pub memory: Memory,
    /// For jobs between which no file changes.
    pub files: Option<FileCache>,
    /// Where to run, and then the connection that [`Self::connect`] makes.
    pub cluster_address: Option<Address>,
    pub cluster: Option<Arc<dyn Cluster>>,
    /// Is told of each step that is done.
    pub progress: Option<Progress>,
    /// Is told of each step that work turns to, and each file that it writes.
    pub activity: Option<Progress>,
    /// For tests: the plan goes through its serialised form.
    pub reloads_plan: bool,
}

impl Job {
    /// One for each core by default, as far as the memory has room for their buffers.
    pub fn thread_count(&self) -> usize {
        let wanted = self.threads.or_else(|| std::thread::available_parallelism().ok());
        wanted.map_or(1, NonZeroUsize::get).min(self.memory.threads())
    }

    pub fn limit_memory(&mut self, bytes: u64) {
        self.memory = Memory::limited(bytes).until(self.memory.cancellation());
    }

    /// Its threads, for work outside a run.
    pub fn thread_pool(&self) -> std::result::Result<rayon::ThreadPool, Diagnostic> {
        self.memory.check().map_err(|error| hil_transform::from_storage(&error.into(), Diagnostic::error))?;
        hil_columns::threads::pool(self.thread_count()).map_err(|cause| Diagnostic::error(cause.to_string()))
    }

    /// Runs `work` on threads of its own, so that the caller's stack and runtime do not matter.
    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.thread_pool()?.install(work)
    }

    /// Reaches the cluster, if it has the address of one.
    pub fn connect(&mut self) -> std::result::Result<(), Vec<Diagnostic>> {
        let Some(address) = self.cluster_address.as_ref().filter(|_| self.cluster.is_none()) else { return Ok(()) };
        self.announce("connecting");
        self.attach((address.connect)(address, &self.memory).map_err(|failure| failure.0)?);
        Ok(())
    }

    pub fn attach(&mut self, cluster: Arc<dyn Cluster>) {
        self.memory = std::mem::take(&mut self.memory).on(cluster.storage());
        self.cluster = Some(cluster);
    }

    pub fn engine(&self) -> Engine {
        Engine::new(self.thread_count(), &self.memory)
    }

    /// `tally` gets the warnings of the cluster's executors.
    pub(crate) fn remote(&self, tally: &Tally) -> Option<Rc<dyn Backend>> {
        Some(self.cluster.as_ref()?.backend(&self.memory, tally))
    }

    /// The cluster if there is one, and else this machine.
    pub fn backend(&self, tally: &Tally) -> Rc<dyn Backend> {
        self.remote(tally).unwrap_or_else(|| Rc::new(self.engine()))
    }

    pub fn scanner(&self) -> Scanner {
        self.remote(&Tally::default()).map(|remote| remote.scanner()).unwrap_or_default()
    }

    /// As [`hil_storage::read_all`], by a cluster's executors as far as they can.
    pub(crate) fn read(&self, locations: &[Location], options: &ReadOptions) -> Result<Vec<Table>> {
        let Some(cluster) = &self.cluster else { return Ok(hil_storage::read_all(locations, options, &self.memory)?) };
        cluster.read(hil_storage::splits(locations, options)?, &self.memory)
    }

    pub fn announce(&self, step: &str) {
        self.memory.enter(step);
        if let Some(Progress(tell)) = &self.activity {
            tell(step);
        }
    }

    pub(crate) fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.iter().rfind(|(given, _)| given == name).map(|(_, input)| input)
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub schema: SchemaRef,
    pub batches: Vec<Batch>,
    /// How a `store` into `-` wants it written; `None` for a `dump`.
    pub options: Option<WriteOptions>,
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub name: String,
    pub path: PathBuf,
    pub rows: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Finished {
    /// What goes to standard output, in order.
    pub dumps: Vec<Output>,
    pub tables: Vec<Output>,
    pub stored: Vec<Stored>,
    pub read: ReadSet,
    /// For the dumps.
    pub escaping: Escaping,
    pub steps: Vec<Step>,
    pub warnings: Vec<Diagnostic>,
    pub lessons: Vec<Lesson>,
    pub report: Option<String>,
    /// Of all jobs so far on its connection to a cluster.
    pub usage: Usage,
}
