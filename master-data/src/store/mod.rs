//! An open store, with its locks and threads.

mod changes;
mod questions;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use hil_runner::Job;
use hil_storage::store::{Folder, Generation, Tree};
use hil_storage::{Location, Provisional, Table};
use hil_transform::{Packs, Script};
use rayon::ThreadPool;

use crate::answers::Applied;
use crate::compiled::{Compiled, read_model};
use crate::rebuild::Rebuilt;
use crate::rules::{Conformed, Prepared};
use crate::snapshot::Snapshot;
use crate::view::View;
use crate::{Result, Trigger, decisions, dump, events};

/// Records to add, or to search for.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    File(&'a Path),
    /// With what messages call it.
    Table(&'a Table, &'a str),
}

/// Its clones are the same store.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    /// Has this handle's functions, cancellation and listener.
    pub job: Job,
}

struct Shared {
    /// A writer reads it while it works, and holds readers up only while it commits.
    current: RwLock<Current>,
    /// One writer at a time has it. It comes after `current`, so that the tree is closed before the lock is given up.
    folder: Mutex<Folder>,
    pool: Pool,
    packs: Packs,
}

struct Current {
    compiled: Arc<Compiled>,
    tree: Tree,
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

/// The last chance to stop.
fn confirm(job: &Job) -> Result<()> {
    Ok(Provisional::default().keep(|| job.memory.proceed())?)
}

fn fill(
    folder: &Folder,
    compiled: &Compiled,
    snapshot: &Snapshot,
    prepared: &Prepared,
    job: &Job,
) -> Result<(Tree, Generation)> {
    let (generation, tree) = folder.begin(&serde_json::to_vec(&compiled.model)?)?;
    tree.fill(|sink| snapshot.entries(prepared, &job.memory, sink))?;
    confirm(job).map(|()| (tree, generation))
}

impl Store {
    fn new(folder: Folder, compiled: Compiled, tree: Tree, pool: Pool, job: &Job, packs: Packs) -> Self {
        let Job { functions, threads, .. } = job.clone();
        let current = RwLock::new(Current { compiled: Arc::new(compiled), tree });
        let shared = Arc::new(Shared { current, folder: Mutex::new(folder), pool, packs });
        Self { shared, job: Job { functions, threads, ..Job::default() } }
    }

    pub fn create(path: &Path, script: &Script, job: &Job, packs: Packs) -> Result<(Self, Applied)> {
        let (mut folder, pool) =
            (Folder::create(path).map_err(|error| error.in_file(path.display()))?, Pool::new(job)?);
        let (compiled, (tree, generation), applied) = pool.run(|| {
            let Rebuilt { compiled, records, decisions, warnings, sources, earlier_ids } =
                Rebuilt::new(script, job, job.entity.as_deref(), None, packs)?;
            let applied = Applied { added: records.len(), warnings, sources, ..Applied::default() };
            let empty = earlier_ids.map(Snapshot::after_run).transpose()?.unwrap_or_default();
            let empty = Snapshot { decisions: decisions::imported(decisions, &events::now())?, ..empty };
            let write = |snapshot: &Snapshot, prepared: &Prepared| fill(&folder, &compiled, snapshot, prepared, job);
            let advanced = empty.advance([&compiled; 2], records, Trigger::Init, job, write);
            let (next, _) = advanced.map_err(|error| error.within(compiled.rules.sources()))?;
            Result::Ok((compiled, next, applied))
        })?;
        let tree = folder.switch(generation, tree)?;
        Ok((Self::new(folder, compiled, tree, pool, job, packs), applied))
    }

    pub fn open(path: &Path, job: &Job, packs: Packs) -> Result<Self> {
        let (mut folder, model, tree) = Folder::open(path).map_err(|error| error.in_file(path.display()))?;
        let pool = Pool::new(job)?;
        let compiled = pool.run(|| Compiled::new(read_model(&model, job, packs)?, job, packs))?;
        if !folder.has_current_format() {
            folder.upgrade(&serde_json::to_vec(&compiled.model)?).map_err(|error| error.in_file(path.display()))?;
        }
        let store = Self::new(folder, compiled, tree, pool, job, packs);
        store.catch_up().map(|()| store)
    }

    pub fn restore(file: &Path, path: &Path, job: &Job, packs: Packs) -> Result<Self> {
        let (mut folder, pool) =
            (Folder::create(path).map_err(|error| error.in_file(path.display()))?, Pool::new(job)?);
        let (compiled, (tree, generation)) = pool.run(|| {
            job.announce("reading");
            let (model, snapshot) = dump::read(file, job, packs)?;
            let compiled = Compiled::new(model, job, packs)?;
            job.announce("writing");
            let prepared = compiled.prepare(&snapshot.records, &job.memory);
            let next = prepared.and_then(|prepared| fill(&folder, &compiled, &snapshot, &prepared, job));
            let next = next.map_err(|error| error.within(compiled.rules.sources()))?;
            Result::Ok((compiled, next))
        })?;
        let tree = folder.switch(generation, tree)?;
        let store = Self::new(folder, compiled, tree, pool, job, packs);
        store.catch_up().map(|()| store)
    }

    fn current(&self) -> RwLockReadGuard<'_, Current> {
        self.shared.current.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// No lock may be taken on the pool's threads, which one that waits would keep from the lock's holder.
    fn read<T: Send>(&self, work: impl FnOnce(View) -> Result<T> + Send) -> Result<T> {
        self.job.memory.proceed()?;
        let Current { compiled, tree } = &*self.current();
        self.shared.pool.run(|| work(View::new(compiled, tree))).map_err(|error| error.within(compiled.rules.sources()))
    }

    fn conform(&self, view: &View, source: usize, rows: Rows, needs_keys: bool) -> Result<Conformed> {
        let source = &view.compiled.rules.sources[source];
        Ok(match rows {
            Rows::Table(table, name) => source.conform(std::slice::from_ref(table), name, needs_keys)?,
            Rows::File(path) => {
                self.job.announce("reading");
                let place = Location::new(Path::new(""), path).to_string();
                source.conform(&source.read(path, &self.job.memory)?, &place, needs_keys)?
            }
        })
    }
}
