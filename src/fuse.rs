//! Fusion with no rules given.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use hil_learn::{Fusing, with_flags};
use hil_runner::{Input, Progress};

use crate::{Cancellation, Cluster, ColumnUse, Error, Function, Job, Outcome, Result, Script, Source, source};

/// Fuses the rows that share an id into one: what `hil fuse` does.
///
/// ```
/// use hil::{Fuse, Source, Table};
/// use serde_json::{Value, json};
///
/// let films = Table::from_records("films", [json!({"id": 1, "title": "Alien"}), json!({"id": 1, "title": "Alien 3"})])?;
/// let outcome = Fuse::sources([Source::table(&films)]).by("id").resolve("title", "longest").run()?;
///
/// let golden: Vec<Value> = outcome.table("golden").expect("there is no output").records()?;
/// assert_eq!(golden, [json!({"id": 1, "title": "Alien 3"})]);
/// # Ok::<(), hil::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct Fuse {
    fusing: Fusing,
    output: Option<PathBuf>,
    report: bool,
    job: hil_runner::Job,
}

impl Fuse {
    /// Their columns unite by name.
    pub fn sources(sources: impl IntoIterator<Item = Source>) -> Self {
        let fusing = Fusing { sources: source::given(sources), ..Fusing::default() };
        Self { fusing, output: None, report: false, job: hil_runner::Job::default() }
    }

    /// The column that says which real thing a row is about. Call it once for each column of the id.
    pub fn by(mut self, column: impl Into<String>) -> Self {
        self.fusing.by.push(column.into());
        self
    }

    /// The column that says who claims each row.
    pub fn source_column(mut self, column: impl Into<String>) -> Self {
        self.fusing.source_column = Some(column.into());
        self
    }

    /// Settles a column by `functions`, such as `vote, longest`. The column `*` stands for the rest, which else coalesce.
    pub fn resolve(mut self, column: impl Into<String>, functions: impl Into<String>) -> Self {
        self.fusing.resolutions.push((column.into(), functions.into()));
        self
    }

    /// As [`Dedup::read_option`](crate::Dedup::read_option).
    pub fn read_option(mut self, name: &str, value: &str) -> Self {
        self.fusing.options.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Stores the golden records there. Without it, [`Outcome::table`] has `golden` and `lineage`.
    pub fn output(mut self, path: impl Into<PathBuf>) -> Self {
        self.output = Some(path.into());
        self
    }

    /// As [`Job::collect_report`].
    pub fn collect_report(mut self) -> Self {
        self.report = true;
        self
    }

    /// As [`Job::function`].
    pub fn function(mut self, function: Function) -> Self {
        self.job.functions.push(function);
        self
    }

    /// As [`Job::escape_formulas`].
    pub fn escape_formulas(mut self, escapes: bool) -> Self {
        self.job.escaping = crate::job::escaping(escapes);
        self
    }

    /// As [`Job::threads`].
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.job.threads = Some(threads);
        self
    }

    /// As [`Job::memory`].
    pub fn memory(mut self, bytes: u64) -> Self {
        self.job.limit_memory(bytes);
        self
    }

    /// As [`Job::cluster`].
    pub fn cluster(mut self, cluster: Cluster) -> Self {
        self.job.cluster_address = Some(cluster.0);
        self
    }

    /// As [`Job::cancellation`].
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.job.memory = self.job.memory.until(cancellation);
        self
    }

    /// As [`Job::on_activity`].
    pub fn on_activity(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.job.activity = Some(Progress(Arc::new(listener)));
        self
    }

    /// Blocks until done. [`Outcome::rules_with_weights`] has the rules that it wrote.
    ///
    /// # Errors
    /// If a source cannot be read, lacks a column that is named, or would be replaced by the output.
    pub fn run(self) -> Result<Outcome> {
        let Self { fusing, output, report, job } = self;
        let inputs = fusing.sources.iter().map(|source| (source.name.clone(), source.input())).collect();
        let tables = fusing.sources.iter().map(|source| source.name.clone()).collect();
        let inner = hil_runner::Job { inputs, tables, ..job.clone() };
        let read = Job { script: &Script::parse(&fusing.loads())?, inner, report: None }.run_and_reword(with_flags)?;

        let tables: Vec<_> = read.tables.iter().map(|table| table.output.clone()).collect();
        let (rules, opt_outs) = fusing.rules(&tables).map_err(Error::plain)?;
        let inputs = tables.into_iter().map(|table| (table.name.clone(), Input::Table(table))).collect();
        let job = Job {
            script: &Script::parse(&rules)?,
            inner: hil_runner::Job { inputs, protected: read.read.clone(), ..job },
            report: None,
        };
        let job = if report { job.collect_report() } else { job };
        let job = match output {
            Some(path) => job.output_path(fusing.relation(), path),
            None => job.collect_results(),
        };
        Ok(job.run_and_reword(with_flags)?.after(
            &read,
            fusing.without_passwords(&rules),
            opt_outs.into_iter().map(ColumnUse::new).collect(),
        ))
    }
}
