//! Entity resolution with no rules given.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hil_lang::Sources;
use hil_learn::{Corrections, Lookup, Request, Task};
use hil_runner::{Progress, ResultFolder};

use crate::job::add_audit;
use crate::packs::PACKS;
use crate::store::{Applied, RecordId};
use crate::{Cancellation, Cluster, ColumnUse, Error, Outcome, Result, Source, Store, Table, source};

const FOLDER: &str = "hil-out";

/// Learns a rule file from some files, with no labels, and runs it: what `hil dedup`, `hil link` and `hil lookup` do.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let out = folder.path();
/// let outcome = hil::Dedup::files(["rules/customers/crm.csv", "rules/customers/billing.csv"]).folder(out).run()?;
///
/// assert!(outcome.columns().iter().any(|column| column.name == "email" && column.is_compared));
/// assert!(out.join("golden.csv").exists() && out.join("rules.hil").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct Dedup {
    request: Request,
}

/// Finds each row's match in a reference, [in memory](Dedup::in_memory). The outcome has the table `matches`.
///
/// ```
/// use hil::{Source, Table};
/// use serde_json::json;
///
/// let mine = Table::from_records("mine", [json!({"name": "Quill & Sons Bakery"}), json!({"name": "Ostrow Tiles"})])?;
/// let register = Table::from_records("register", [
///     json!({"id": "R1", "name": "Brandt Motors Ltd"}),
///     json!({"id": "R2", "name": "Quill and Sons Bakery Ltd"}),
/// ])?;
/// let outcome = hil::lookup(Source::table(&mine), Source::table(&register)).run()?;
///
/// let mut csv = Vec::new();
/// outcome.table("matches").expect("a look-up has it").write(&mut csv)?;
/// let csv = String::from_utf8(csv)?;
/// assert!(csv.contains("Bakery,matched,R2,") && csv.contains("Tiles,none,"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lookup(rows: Source, reference: Source) -> Dedup {
    Dedup::sources([rows, reference]).with_task(Task::Lookup(Lookup::default()))
}

impl Dedup {
    /// Finds the duplicates within and across `sources`, [in memory](Self::in_memory).
    pub fn sources(sources: impl IntoIterator<Item = Source>) -> Self {
        let request = Request {
            sources: source::given(sources),
            task: Task::Dedup,
            key: None,
            corrections: Corrections::default(),
            answers: Vec::new(),
            options: Vec::new(),
            folder: None,
            extension: "csv".to_owned(),
            golden: None,
            ids_from: None,
            related: false,
            force: false,
            report: false,
            job: hil_runner::Job::default(),
            packs: PACKS,
            render: hil_workbench::report,
        };
        Self { request }
    }

    /// Finds the matches across two sources only, [in memory](Self::in_memory).
    pub fn link_sources(first: Source, second: Source) -> Self {
        Self::sources([first, second]).with_task(Task::Link)
    }

    /// For [`Self::create_store`]: a trusted list, in which rows are to be looked up. Only equal rows are one entity.
    pub fn reference(source: Source) -> Self {
        Self::sources([source]).with_task(Task::Reference)
    }

    fn with_task(mut self, task: Task) -> Self {
        self.request.task = task;
        self
    }

    /// In a [`lookup`], also gives each row's best `count` candidates, as the table `candidates`.
    pub fn top(self, count: usize) -> Self {
        let task = self.request.task;
        self.with_task(task.lookup().map_or(task, |lookup| Task::Lookup(Lookup { top: Some(count), ..lookup })))
    }

    /// In a [`lookup`], picks the threshold at which this share of the matches is expected to be right.
    pub fn precision(self, share: f64) -> Self {
        let task = self.request.task;
        self.with_task(task.lookup().map_or(task, |lookup| Task::Lookup(Lookup { precision: Some(share), ..lookup })))
    }

    /// Finds the duplicates within and across `files`.
    pub fn files(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self::sources(files.into_iter().map(Source::file)).folder(FOLDER)
    }

    /// Finds the matches across two files only.
    pub fn link(first: impl Into<PathBuf>, second: impl Into<PathBuf>) -> Self {
        Self::link_sources(Source::file(first), Source::file(second)).folder(FOLDER)
    }

    /// Finds the duplicates within and across `tables`, [in memory](Self::in_memory). Each is a source of its name.
    ///
    /// ```
    /// use serde_json::json;
    ///
    /// let people = hil::Table::from_records("people", [
    ///     json!({"id": 1, "name": "Ada Quill", "email": "ada@example.org"}),
    ///     json!({"id": 2, "name": "Ben Ostrow", "email": "ben@example.com"}),
    ///     json!({"id": 3, "name": "Ada Quil", "email": "ada@example.org"}),
    /// ])?;
    /// let outcome = hil::Dedup::tables([&people]).run()?;
    /// assert_eq!(outcome.table("golden").map(hil::Table::row_count), Some(2));
    /// # Ok::<(), hil::Error>(())
    /// ```
    pub fn tables<'a>(tables: impl IntoIterator<Item = &'a Table>) -> Self {
        Self::sources(tables.into_iter().map(Source::table))
    }

    /// Finds the matches across two tables only, [in memory](Self::in_memory).
    pub fn link_tables(first: &Table, second: &Table) -> Self {
        Self::link_sources(Source::table(first), Source::table(second))
    }

    /// Writes no folder.
    pub fn in_memory(mut self) -> Self {
        self.request.folder = None;
        self
    }

    /// Makes the report even with no folder, for [`Outcome::report`].
    pub fn collect_report(mut self) -> Self {
        self.request.report = true;
        self
    }

    /// The column that identifies a record. The default is a unique one that is named like an id, or else the row number.
    pub fn key(mut self, column: impl Into<String>) -> Self {
        self.request.key = Some(column.into());
        self
    }

    /// What the records are about, in place of what their columns suggest: `people`, `organisations`, `places`,
    /// `products`, `publications`, or `records` for anything else.
    pub fn entity_type(mut self, name: impl Into<String>) -> Self {
        self.request.corrections.entity_type = Some(name.into());
        self
    }

    /// Leaves a column out of the comparison. It is still in the golden records.
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.request.corrections.ignored.push(column.into());
        self
    }

    /// What a column holds, such as `phone` or `family-name`, in place of what its values suggest.
    pub fn kind(mut self, column: impl Into<String>, kind: impl Into<String>) -> Self {
        self.request.corrections.kinds.push((column.into(), kind.into()));
        self
    }

    /// The chance of a match from which two records are linked: above 0 and below 1. The default is 0.5, until
    /// answers move it.
    pub fn threshold(mut self, threshold: f64) -> Self {
        self.request.corrections.threshold = Some(threshold);
        self
    }

    /// How a golden column is settled, as in [`Fuse::resolve`](crate::Fuse::resolve): `functions` such as
    /// `vote, longest`. The column `*` stands for all the others.
    pub fn resolve(mut self, column: impl Into<String>, functions: impl Into<String>) -> Self {
        self.request.corrections.resolutions.push((column.into(), functions.into()));
        self
    }

    /// Takes golden values from this source wherever it has a valid one. Of several, the first counts most.
    pub fn prefer(mut self, source: impl Into<String>) -> Self {
        self.request.corrections.preferred.push(source.into());
        self
    }

    /// Keeps the entity ids of the run that wrote `folder`, which may be this run's own. No id is given out twice.
    pub fn ids_from(mut self, folder: impl Into<PathBuf>) -> Self {
        self.request.ids_from = Some(folder.into());
        self
    }

    /// Adds the table `related`, of entities that share an address, phone or e-mail or may match, and for people `households`.
    pub fn related(mut self, is_wanted: bool) -> Self {
        self.request.related = is_wanted;
        self
    }

    /// Answers whether two records are the same, as for a row of the table `questions`. The run obeys that, and learns
    /// from it. With a folder, the answer is first added to its `decisions.csv`.
    ///
    /// ```
    /// use hil::store::RecordId;
    /// use serde_json::json;
    ///
    /// let people = hil::Table::from_records("people", [
    ///     json!({"id": 1, "name": "Ada Quill", "email": "ada@example.org"}),
    ///     json!({"id": 2, "name": "Ada Ostrow", "email": "ostrow@example.com"}),
    /// ])?;
    /// let [first, second] = ["1", "2"].map(|key| RecordId::new("people", key));
    /// let outcome = hil::Dedup::tables([&people]).answer(first, second, true).run()?;
    /// assert_eq!(outcome.table("golden").map(hil::Table::row_count), Some(1));
    /// # Ok::<(), hil::Error>(())
    /// ```
    pub fn answer(mut self, left: RecordId, right: RecordId, same: bool) -> Self {
        self.request.answers.push(([left, right], same));
        self
    }

    /// Sets an option of `load` for every source, such as `encoding`. Each `nulls` adds to the list.
    pub fn read_option(mut self, name: &str, value: &str) -> Self {
        self.request.options.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Where the rule file and the tables go. For [`Self::files`] and [`Self::link`], the default is `hil-out`.
    ///
    /// A source that is a table is kept there too, as `NAME.input.parquet`, so that the rule file runs on its own.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.folder = Some(path.into());
        self
    }

    /// The format of the tables, by its extension. The default is `csv`, and `parquet/` makes each a folder of parts.
    pub fn output_format(mut self, extension: impl Into<String>) -> Self {
        self.request.extension = extension.into();
        self
    }

    /// Stores the golden records there too.
    pub fn golden(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.golden = Some(path.into());
        self
    }

    /// Whether a rule file in the folder is replaced even if it has been edited.
    pub fn force(mut self, force: bool) -> Self {
        self.request.force = force;
        self
    }

    /// As [`Job::escape_formulas`](crate::Job::escape_formulas).
    pub fn escape_formulas(mut self, escapes: bool) -> Self {
        self.request.job.escaping = crate::job::escaping(escapes);
        self
    }

    /// As [`Job::threads`](crate::Job::threads).
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.request.job.threads = Some(threads);
        self
    }

    /// As [`Job::memory`](crate::Job::memory).
    pub fn memory(mut self, bytes: u64) -> Self {
        self.request.job.limit_memory(bytes);
        self
    }

    /// As [`Job::cluster`](crate::Job::cluster).
    pub fn cluster(mut self, cluster: Cluster) -> Self {
        self.request.job.cluster_address = Some(cluster.0);
        self
    }

    /// As [`Job::cancellation`](crate::Job::cancellation).
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.request.job.memory = self.request.job.memory.until(cancellation);
        self
    }

    /// As [`Job::on_activity`](crate::Job::on_activity), after the stages of learning.
    pub fn on_activity(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.request.job.activity = Some(Progress(Arc::new(listener)));
        self
    }

    /// Has `listener` told the name of each stage of learning, and then of each step of the rules, as it is done.
    pub fn on_progress(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.request.job.progress = Some(Progress(Arc::new(listener)));
        self
    }

    /// Learns the rules, and makes a store of them and the sources in `folder`. No tables are written.
    ///
    /// # Errors
    /// Those of [`Self::run`] and [`Store::create`].
    pub fn create_store(self, folder: impl AsRef<Path>) -> Result<(Store, Applied)> {
        let (script, job) =
            self.request.into_rules().map_err(|fault| Error::new(&fault.errors, &Sources::default()))?;
        Store::create_with(folder.as_ref(), &script, &job)
    }

    /// Blocks until done. [`Outcome::table`] then has `golden`, `clusters`, `links`, `review`, `lineage`, `questions` and
    /// `values`. A [`lookup`] has `matches` in place of `golden`, `lineage` and `values`.
    ///
    /// # Errors
    /// If a file cannot be read or written, or an input, an edited rule file or a file that no earlier run wrote would be lost. No file has then been changed.
    pub fn run(mut self) -> Result<Outcome> {
        let (folder, failed) = (self.request.folder.clone(), |errors: &[_]| Error::new(errors, &Sources::default()));
        if let Some(folder) = folder.as_deref().filter(|_| !self.request.answers.is_empty()) {
            let answers: Vec<_> = self.request.answers.drain(..).map(|(pair, same)| (pair, Some(same))).collect();
            hil_workbench::answers::decide(folder, &answers).map_err(|error| failed(&error.diagnostics))?;
        }
        let mut done = self.request.run().map_err(|fault| failed(&fault.errors))?;
        add_audit(&mut done.finished, folder.map(|folder| folder.join(ResultFolder::REPORT)).as_deref())?;
        let columns = done.columns.into_iter().map(ColumnUse::new);
        let outcome = Outcome::new(done.finished, &done.sources, Some(done.rules), columns.collect());
        Ok(outcome.of_type(done.entity_type, done.threshold))
    }
}
