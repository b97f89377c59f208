//! An open store, with its threads.

mod changes;
mod commit;
mod questions;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

pub use changes::Missing;
use commit::fill;
use hil_runner::Job;
use hil_storage::store::{Handle, ModelFile, Snapshot};
use hil_storage::{Location, Table};
use hil_transform::{Packs, Script};
pub use questions::{ReviewUpdate, Stamp};
use rayon::ThreadPool;

use crate::answers::Applied;
use crate::compiled::{Compiled, read_model};
use crate::events::{self, Author};
use crate::generation::{advance, after_run};
use crate::layout::{REVISION, STATE, State};
use crate::present::Present;
use crate::rebuild::Rebuilt;
use crate::rules::Conformed;
use crate::succession::Cause;
use crate::view::View;
use crate::{Result, Trigger, decisions, dump};

/// Records to add, or to search for.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    File(&'a Path),
    /// With what messages call it.
    Table(&'a Table, &'a str),
    /// The bytes of a CSV file, and what messages call them.
    Csv(&'a [u8], &'a str),
}

/// Its clones are the same store. The public fields are each clone's own.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    /// Has the functions, the limit on memory, the cancellation and the listener.
    pub job: Job,
    pub author: Author,
    /// Whether changes are only worked out, and not made.
    pub is_dry_run: bool,
    /// A decision is refused if one of its records has been replaced after this cursor.
    pub seen_at: Option<u64>,
}

struct Shared {
    handle: Handle,
    /// The rules of the latest snapshot, with the checksum of its model.
    compiled: Mutex<Option<(u64, Arc<Compiled>)>>,
    /// The idle ones. A small read has one thread to itself: it waits for no other work, and a second would only spin.
    readers: Mutex<Vec<Pool>>,
    writers: Pool,
    packs: Packs,
}

/// Has the stack that deep rules need.
struct Pool(ThreadPool);

impl Pool {
    fn new(job: &Job) -> Result<Self> {
        Ok(Self(job.thread_pool()?))
    }

    fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if rayon::current_thread_index().is_none() {
            return self.0.install(work);
        }
        // While it waits, a thread of the caller's pool would take up other tasks, which may want the lock that it holds.
        std::thread::scope(|scope| scope.spawn(|| self.0.install(work)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn compile(model: &ModelFile, job: &Job, packs: Packs) -> Result<Compiled> {
    Pool::new(job)?.run(|| Compiled::new(read_model(&model.bytes, job, packs)?, job, packs))
}

impl Store {
    fn new(handle: Handle, job: &Job, packs: Packs) -> Result<Self> {
        let shared =
            Shared { handle, compiled: Mutex::default(), readers: Mutex::default(), writers: Pool::new(job)?, packs };
        Ok(Self {
            shared: shared.into(),
            job: job.clone(),
            author: Author::default(),
            is_dry_run: false,
            seen_at: None,
        })
    }

    /// Without what was only for the call that made it.
    fn into_handle(self) -> Self {
        let Job { functions, threads, memory, .. } = self.job;
        Self {
            job: Job { functions, threads, memory: memory.renewed().until(&Default::default()), ..Job::default() },
            ..self
        }
    }

    pub fn create(path: &Path, script: &Script, job: &Job, packs: Packs) -> Result<(Self, Applied)> {
        let store = Self::new(Handle::create(path, REVISION, &job.memory)?, job, packs)?;
        let (compiled, applied) = store.shared.writers.run(|| {
            let Rebuilt { compiled, records, decisions, warnings, sources, earlier_ids, .. } =
                Rebuilt::new(script, job, job.entity.as_deref(), None, packs)?;
            let applied = Applied { added: records.len(), warnings, sources, ..Applied::default() };
            let (nothing, mut cause) = (Snapshot::default(), Cause::new(Trigger::Init, &Author::default()));
            let mut view = View::new(&compiled, &nothing);
            view.put_json(vec![STATE], &State::default())?;
            cause.claims = earlier_ids.map(|ids| after_run(&mut view, ids)).transpose()?.unwrap_or_default();
            let empty = Present { decisions: decisions::imported(decisions, &events::now())?, ..Present::default() };
            let filled = advance(&mut view, empty, &compiled, records, &cause, job)
                .and_then(|(next, _)| fill(&mut *store.shared.handle.writer()?, &view, &compiled, next, job));
            let checksum = filled.map_err(|error| error.within(compiled.rules.sources()))?;
            Result::Ok(((checksum, compiled), applied))
        })?;
        store.remember(compiled);
        Ok((store.into_handle(), applied))
    }

    /// If another process is serving it, this works through that one.
    pub fn open(path: &Path, job: &Job, packs: Packs) -> Result<Self> {
        let store = Self::new(Handle::open(path, REVISION, &job.memory)?, job, packs)?.into_handle();
        store.catch_up().map(|()| store)
    }

    pub fn restore(file: &Path, path: &Path, job: &Job, packs: Packs) -> Result<Self> {
        let store = Self::new(Handle::create(path, REVISION, &job.memory)?, job, packs)?;
        let compiled = store.shared.writers.run(|| {
            job.announce("reading");
            let (model, dump) = dump::read(file, job, packs)?;
            let (compiled, nothing) = (Compiled::new(model, job, packs)?, Snapshot::default());
            let mut view = View::new(&compiled, &nothing);
            let filled = dump
                .restore(&mut view, &job.memory)
                .and_then(|next| fill(&mut *store.shared.handle.writer()?, &view, &compiled, next, job));
            Result::Ok((filled.map_err(|error| error.within(compiled.rules.sources()))?, compiled))
        })?;
        store.remember(compiled);
        let store = store.into_handle();
        store.catch_up().map(|()| store)
    }

    /// Lets other processes that can read its folder open it too, until this one ends.
    pub fn host(&self) -> Result<()> {
        let (job, packs, known) = (self.job.clone(), self.shared.packs, self.snapshot()?.0.model.checksum);
        Ok(self.shared.handle.host(move |model| {
            let errors = (model.checksum != known).then(|| compile(model, &job, packs).err()).flatten();
            let cause = errors.and_then(|errors| errors.diagnostics.into_iter().next());
            cause.map_or(Ok(()), |cause| {
                Err(hil_storage::Error::new(format!("the server cannot run these rules: {}", cause.message)))
            })
        })?)
    }

    fn remember(&self, (checksum, compiled): (u64, Compiled)) {
        *self.shared.compiled.lock().unwrap_or_else(PoisonError::into_inner) = Some((checksum, compiled.into()));
    }

    /// The store as it is now, with its rules.
    fn snapshot(&self) -> Result<(Snapshot, Arc<Compiled>)> {
        self.job.memory.proceed()?;
        let mut known = self.shared.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = self.shared.handle.snapshot()?;
        let compiled = match known.as_ref().filter(|(checksum, _)| *checksum == snapshot.model.checksum) {
            Some((_, compiled)) => compiled.clone(),
            None => known
                .insert((snapshot.model.checksum, compile(&snapshot.model, &self.job, self.shared.packs)?.into()))
                .1
                .clone(),
        };
        Ok((snapshot, compiled))
    }

    /// A limit on memory holds for each call anew.
    pub fn job_of_call(&self) -> Job {
        Job { memory: self.job.memory.renewed(), ..self.job.clone() }
    }

    /// For a few entries, and no rules.
    fn peek<T>(&self, work: impl FnOnce(View) -> Result<T>) -> Result<T> {
        let (snapshot, compiled) = self.snapshot()?;
        work(View::new(&compiled, &snapshot))
    }

    fn read<T: Send>(&self, work: impl FnOnce(View) -> Result<T> + Send) -> Result<T> {
        let idle = || self.shared.readers.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = idle().pop();
        let reader =
            reader.map_or_else(|| Pool::new(&Job { threads: Some(NonZeroUsize::MIN), ..Job::default() }), Ok)?;
        let outcome = self.read_on(&reader, work);
        idle().push(reader);
        outcome
    }

    fn read_all<T: Send>(&self, work: impl FnOnce(View, &Job) -> Result<T> + Send) -> Result<T> {
        let job = self.job_of_call();
        self.read_on(&Pool::new(&job)?, |view| work(view, &job))
    }

    fn read_on<T: Send>(&self, pool: &Pool, work: impl FnOnce(View) -> Result<T> + Send) -> Result<T> {
        let (snapshot, compiled) = self.snapshot()?;
        pool.run(|| work(View::new(&compiled, &snapshot))).map_err(|error| error.within(compiled.rules.sources()))
    }

    fn conform(&self, view: &View, source: usize, rows: Rows, needs_keys: bool) -> Result<Conformed> {
        let source = &view.compiled.rules.sources[source];
        Ok(match rows {
            Rows::Table(table, name) => source.conform(std::slice::from_ref(table), name, needs_keys)?,
            Rows::Csv(bytes, name) => source.conform(&source.read_csv(bytes, name)?, name, needs_keys)?,
            Rows::File(path) => {
                self.job.announce("reading");
                let place = Location::new(Path::new(""), path).to_string();
                source.conform(&source.read(path, &self.job.memory.renewed())?, &place, needs_keys)?
            }
        })
    }
}
