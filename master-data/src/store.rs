//! An open store: its locks and threads, and what can be asked of it.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use hil_lang::Diagnostic;
use hil_storage::store::{Folder, Generation, Tree};
use hil_storage::{Location, Provisional, Staging, Table};
use hil_transform::live::{Conformed, Prepared};
use hil_transform::{Job, Output, Packs, Script, Stored};
use itertools::Itertools;
use rayon::ThreadPool;

use crate::change::{Applied, Change, Edits};
use crate::compiled::Compiled;
use crate::rebuild::Surveyed;
use crate::snapshot::Snapshot;
use crate::succession::Era;
use crate::view::{View, places};
use crate::{Decision, Entity, Error, Event, Match, RecordId, Result, Status, Trigger};
use crate::{decisions, dump, events, export, verify};

/// A change of more records than this rewrites the store, as does one of a tenth of them unless they are few.
const MOST_IN_PLACE: usize = 10_000;
const FEW: usize = 1_000;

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
        let pool = hil_transform::thread_pool(job.thread_count());
        Ok(Self(pool.map_err(|cause| Diagnostic::error(format!("cannot start threads: {cause}")))?))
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

    pub fn create(
        path: &Path,
        script: &Script,
        job: &Job,
        entity: Option<&str>,
        packs: Packs,
    ) -> Result<(Self, Applied)> {
        let (mut folder, pool) =
            (Folder::create(path).map_err(|error| error.in_file(path.display()))?, Pool::new(job)?);
        let (compiled, (tree, generation), applied) = pool.run(|| {
            let Surveyed { compiled, records, decisions, warnings, sources } =
                Surveyed::new(script, job, entity, None, packs)?;
            let applied = Applied { added: records.len(), warnings, sources, ..Applied::default() };
            let empty = Snapshot { decisions: decisions::imported(decisions, &events::now())?, ..Snapshot::default() };
            let write = |snapshot: &Snapshot, prepared: &Prepared| fill(&folder, &compiled, snapshot, prepared, job);
            let advanced = empty.advance([&compiled; 2], records, Trigger::Init, job, write);
            let (next, _) = advanced.map_err(|error| error.within(compiled.rules.sources()))?;
            Result::Ok((compiled, next, applied))
        })?;
        let tree = folder.switch(generation, tree)?;
        Ok((Self::new(folder, compiled, tree, pool, job, packs), applied))
    }

    pub fn open(path: &Path, job: &Job, packs: Packs) -> Result<Self> {
        let (folder, model, tree) = Folder::open(path).map_err(|error| error.in_file(path.display()))?;
        let pool = Pool::new(job)?;
        let compiled = pool.run(|| Compiled::new(serde_json::from_slice(&model)?, job, packs))?;
        Ok(Self::new(folder, compiled, tree, pool, job, packs))
    }

    pub fn restore(file: &Path, path: &Path, job: &Job, packs: Packs) -> Result<Self> {
        let (mut folder, pool) =
            (Folder::create(path).map_err(|error| error.in_file(path.display()))?, Pool::new(job)?);
        let (compiled, (tree, generation)) = pool.run(|| {
            job.announce("reading");
            let (model, snapshot) = dump::read(file, &job.memory)?;
            let compiled = Compiled::new(model, job, packs)?;
            job.announce("writing");
            let prepared = compiled.prepare(&snapshot.records, &job.memory);
            let next = prepared.and_then(|prepared| fill(&folder, &compiled, &snapshot, &prepared, job));
            let next = next.map_err(|error| error.within(compiled.rules.sources()))?;
            Result::Ok((compiled, next))
        })?;
        let tree = folder.switch(generation, tree)?;
        Ok(Self::new(folder, compiled, tree, pool, job, packs))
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

    /// `work` makes its changes in the view, or else fills the next generation.
    fn write(
        &self,
        work: impl FnOnce(&mut View, &Folder) -> Result<(Applied, Option<Next>)> + Send,
    ) -> Result<Applied> {
        let mut folder = self.shared.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let (borrowed, earlier) = (&*folder, self.current().compiled.clone());
        let outcome = self.read(|mut view| work(&mut view, borrowed).map(|done| (done, view.draft.into_changes())));
        let warnings = earlier.rules.take_warnings();
        let ((mut applied, next), changes) = outcome?;
        applied.warnings.extend(warnings);
        if applied.sources.is_none() && !applied.warnings.is_empty() {
            applied.sources = Some(earlier.rules.sources().clone());
        }
        let exclusive = || self.shared.current.write().unwrap_or_else(PoisonError::into_inner);
        match next {
            Some(Next { filled: (tree, generation), compiled }) => {
                let next =
                    Current { tree: folder.switch(generation, tree)?, compiled: compiled.map_or(earlier, Arc::new) };
                drop(std::mem::replace(&mut *exclusive(), next));
                // The change has been made, and what cannot go now goes at the next opening.
                let _ = folder.tidy();
            }
            None if changes.is_empty() => {}
            None => confirm(&self.job).and_then(|()| Ok(exclusive().tree.apply(&changes)?))?,
        }
        Ok(applied)
    }

    fn conform(&self, view: &View, source: usize, rows: Rows, needs_keys: bool) -> Result<Conformed> {
        let rules = &view.compiled.rules;
        Ok(match rows {
            Rows::Table(table, name) => rules.conform(source, std::slice::from_ref(table), name, needs_keys)?,
            Rows::File(path) => {
                self.job.announce("reading");
                let place = Location::new(Path::new(""), path).to_string();
                rules.conform(source, &rules.read(source, path, &self.job.memory)?, &place, needs_keys)?
            }
        })
    }

    pub fn upsert(&self, source: &str, rows: Rows) -> Result<Applied> {
        self.write(|view, folder| {
            let source = view.compiled.source(source)?;
            let (rows, warnings) = self.conform(view, source, rows, true)?;
            let edits = Edits::new(view, source, rows.into_iter().map(|(key, row)| (key, Some(row))).collect())?;
            let (mut applied, next) = self.edit(view, folder, edits, Trigger::Upsert)?;
            applied.warnings.splice(..0, warnings);
            Ok((applied, next))
        })
    }

    pub fn delete(&self, source: &str, keys: Vec<String>) -> Result<Applied> {
        self.write(|view, folder| {
            let rows = keys.into_iter().unique().map(|key| (key, None)).collect();
            let edits = Edits::new(view, view.compiled.source(source)?, rows)?;
            self.edit(view, folder, edits, Trigger::Delete)
        })
    }

    fn edit(
        &self,
        view: &mut View,
        folder: &Folder,
        edits: Edits,
        trigger: Trigger,
    ) -> Result<(Applied, Option<Next>)> {
        let (job, compiled, counts) = (&self.job, view.compiled, edits.counts());
        if edits.len() == 0 {
            return Ok((counts, None));
        }
        let state = view.state()?;
        if (state.records, state.cursor) == (0, 0) {
            // Statistics of no records at all would only mislead.
            let survey =
                |empty: &Snapshot| Surveyed::afresh(compiled, &edits.new, &empty.decisions, job, self.shared.packs);
            return self.renew(view, folder, trigger, survey);
        } else if edits.len() <= (state.records as usize / 10).clamp(FEW, MOST_IN_PLACE) {
            job.announce("resolving");
            return Ok((Applied { events: Change::new(view, &job.memory)?.edit(&edits, trigger)?, ..counts }, None));
        }
        job.announce("reading");
        let (snapshot, replaced) = (Snapshot::read(view, &job.memory)?, places(&edits.old));
        let kept = snapshot.records.iter().filter(|held| !replaced.contains_key(&held.number));
        let records = kept.cloned().chain(edits.new).collect();
        let write = |snapshot: &Snapshot, prepared: &Prepared| fill(folder, compiled, snapshot, prepared, job);
        let (filled, events) = snapshot.advance([compiled; 2], records, trigger, job, write)?;
        Ok((Applied { events, ..counts }, Some(Next { filled, compiled: None })))
    }

    /// `same` is `None` to take a decision back.
    pub fn decide(&self, records: [&RecordId; 2], same: Option<bool>) -> Result<Applied> {
        self.decide_all(&[records], same)
    }

    /// All of them or none.
    pub fn decide_all(&self, pairs: &[[&RecordId; 2]], same: Option<bool>) -> Result<Applied> {
        self.write(|view, _| {
            let decide = |&records| Change::new(view, &self.job.memory)?.decide(records, same);
            let events = pairs.iter().map(decide).flatten_ok().try_collect()?;
            Ok((Applied { events, ..Applied::default() }, None))
        })
    }

    /// Without a script, by the store's own rules. The handle's job has the script's params and inputs.
    pub fn rebuild(&self, script: Option<&Script>, entity: Option<&str>) -> Result<Applied> {
        let (job, packs) = (&self.job, self.shared.packs);
        self.write(|view, folder| {
            self.renew(view, folder, Trigger::Rebuild, |snapshot| match script {
                Some(script) => Surveyed::anew(view.compiled, snapshot, script, entity, job, packs),
                None => Surveyed::afresh(view.compiled, &snapshot.records, &snapshot.decisions, job, packs),
            })
        })
    }

    /// Fills the next generation, with the statistics and the records that `survey` gives.
    fn renew(
        &self,
        view: &View,
        folder: &Folder,
        trigger: Trigger,
        survey: impl FnOnce(&Snapshot) -> Result<Surveyed>,
    ) -> Result<(Applied, Option<Next>)> {
        let (job, earlier) = (&self.job, view.compiled);
        job.announce("reading");
        let snapshot = Snapshot::read(view, &job.memory)?;
        let Surveyed { compiled, records, warnings, sources, .. } = survey(&snapshot)?;
        let counts = Era { compiled: &compiled, records: &records }
            .counts_since(Era { compiled: earlier, records: &snapshot.records });
        let write = |snapshot: &Snapshot, prepared: &Prepared| fill(folder, &compiled, snapshot, prepared, job);
        let advanced = snapshot.advance([earlier, &compiled], records, trigger, job, write);
        let (filled, events) = advanced.map_err(|error| error.within(compiled.rules.sources()))?;
        Ok((Applied { events, warnings, sources, ..counts }, Some(Next { filled, compiled: Some(compiled) })))
    }

    pub fn status(&self) -> Result<Status> {
        self.read(|view| view.status())
    }

    pub fn get(&self, id: u64) -> Result<Entity> {
        self.read(|view| view.entity(id, &self.job.memory))
    }

    pub fn entity_of(&self, record: &RecordId) -> Result<Entity> {
        self.read(|view| view.entity(view.member(record)?.1, &self.job.memory))
    }

    pub fn search(&self, source: &str, record: &Table) -> Result<(Vec<Match>, Vec<Diagnostic>)> {
        self.read(|view| {
            let source = view.compiled.source(source)?;
            match &self.conform(&view, source, Rows::Table(record, "the search"), false)?.0[..] {
                [(_, row)] => view.search(source, row, &self.job.memory),
                _ => Err(Diagnostic::error("a search is for one record, with at least one column").into()),
            }
        })
    }

    pub fn decisions(&self) -> Result<Vec<Decision>> {
        self.read(|view| view.decisions())
    }

    pub fn changes(&self, after: u64, limit: usize) -> Result<Vec<Event>> {
        self.read(|view| view.changes(after, limit))
    }

    pub fn tables(&self) -> Result<Vec<Output>> {
        self.read(|view| {
            self.job.announce("reading");
            let snapshot = Snapshot::of_present(&view, &self.job.memory)?;
            self.job.announce("fusing");
            export::tables(view.compiled, &snapshot, &self.job.memory)
        })
    }

    /// The files, and warnings.
    pub fn export(&self, folder: &Path, extension: &str) -> Result<(Vec<Stored>, Vec<Diagnostic>)> {
        let tables = self.tables()?;
        self.shared.pool.run(|| export::write(&tables, folder, extension, &self.job))
    }

    pub fn dump(&self, file: &Path) -> Result<()> {
        self.shared.folder.lock().unwrap_or_else(PoisonError::into_inner).refuse_own(file).map_err(Error::of_file)?;
        self.dump_with(|write| {
            let mut staging = Staging::default();
            staging.stage_with(file, write).and_then(|()| staging.commit()).map_err(Error::of_file)
        })
    }

    pub fn dump_to(&self, mut out: impl Write + Send) -> Result<()> {
        self.dump_with(|write| write(&mut out).map_err(|cause| Error::of_file(cause.into())))
    }

    fn dump_with(
        &self,
        deliver: impl FnOnce(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> + Send,
    ) -> Result<()> {
        self.read(|view| {
            self.job.announce("reading");
            let snapshot = Snapshot::read(&view, &self.job.memory)?;
            self.job.announce("writing");
            deliver(&|out| dump::write(&mut io::BufWriter::new(out), &view.compiled.model, &snapshot, &self.job.memory))
        })
    }

    pub fn verify(&self) -> Result<Status> {
        self.read(|view| verify::verify(&view, &self.job).and_then(|()| view.status()))
    }
}

/// A generation that is complete, but not yet the current one.
struct Next {
    filled: (Tree, Generation),
    /// If the rules are new.
    compiled: Option<Compiled>,
}
