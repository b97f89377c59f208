//! One run of a script.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use hil_lang::Diagnostic;
use hil_runner::{Finished, Input, PreparedScript, Progress, Report};
use hil_storage::Escaping;

use crate::{Cancellation, Cluster, Error, Function, Outcome, Result, Script, Table};

/// What one run adds to a [`Script`]. Paths given here start at the working directory.
#[derive(Clone, Debug)]
#[must_use = "a job does nothing until it is run"]
pub struct Job<'a> {
    pub(crate) script: &'a Script,
    pub(crate) inner: hil_runner::Job,
    pub(crate) report: Option<Report>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(script: &'a Script) -> Self {
        Self { script, inner: hil_runner::Job::default(), report: None }
    }

    /// Sets a `param`. The text is a value, and is never read as rules.
    ///
    /// In a Pig script it sets a parameter, which becomes part of the script's text, as it does in Pig.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.inner.params.push((name.into(), value.into()));
        self
    }

    /// Reads a Pig script's parameters from a file of `name = value` lines. [`Self::param`] outranks them.
    pub fn param_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.inner.param_files.push(path.into());
        self
    }

    /// Registers a function for the rules and for Pig Latin. It hides a built-in one of its name.
    ///
    /// ```
    /// use hil::{Function, Script, Value, ValueType};
    ///
    /// let twice = Function::scalar("twice", [ValueType::Int], ValueType::Int, |arguments| match arguments {
    ///     [Value::Int(number)] => Ok(Value::Int(number.checked_mul(2).ok_or("it is too large")?)),
    ///     _ => Ok(Value::Null),
    /// });
    /// let outcome = Script::parse("select twice(21) as answer")?.job().function(twice).run()?;
    /// assert!(outcome.dumps()[0].to_string().contains("42"));
    /// # Ok::<(), hil::Error>(())
    /// ```
    pub fn function(mut self, function: Function) -> Self {
        self.inner.functions.push(function);
        self
    }

    /// Replaces the path of `load name`, keeping its key and options, or binds a name that the rules leave undefined.
    ///
    /// `-` is standard input.
    pub fn input_path(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.inner.inputs.push((name.into(), Input::Path(path.into())));
        self
    }

    /// As [`Self::input_path`], with rows from memory. Blank text and NaN count as null.
    pub fn input_batches(
        mut self,
        name: impl Into<String>,
        schema: SchemaRef,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Self {
        self.inner.inputs.push((name.into(), Input::Batches(schema, batches.into_iter().collect())));
        self
    }

    /// As [`Self::input_path`], with a table such as an earlier job gave back. Nothing is copied.
    pub fn input_table(mut self, name: impl Into<String>, table: &Table) -> Self {
        self.inner.inputs.push((name.into(), Input::Table(table.output.clone())));
        self
    }

    /// Stores a relation at `path`, in place of any `store name`.
    ///
    /// With `-`, it joins [`Outcome::dumps`].
    pub fn output_path(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.inner.outputs.push((name.into(), path.into()));
        self
    }

    /// Writes a report on the run to `path`, together with the other outputs: one HTML page that needs no other file.
    pub fn report(self, path: impl Into<PathBuf>) -> Self {
        self.with_report(Some(path.into()))
    }

    /// Asks for that report back, from [`Outcome::report`].
    pub fn collect_report(self) -> Self {
        if self.report.is_some() { self } else { self.with_report(None) }
    }

    fn with_report(mut self, path: Option<PathBuf>) -> Self {
        let (notes, warnings) =
            self.script.saved.clone().map(|saved| (saved.notes, saved.warnings)).unwrap_or_default();
        self.report = Some(Report { path, render: hil_workbench::report, notes, warnings });
        self
    }

    /// Asks for `golden`, `clusters`, `links`, `review`, `lineage` and `questions` back, from [`Outcome::table`], as far as the rules have them.
    ///
    /// They are of the [entity](Self::entity) that `Golden` fuses, or else of the first; with no entity, of the one fusion.
    /// Unless there are several entities, a relation that the rules compute under one of those names, in any case, is that table.
    pub fn collect_results(mut self) -> Self {
        self.inner.results = true;
        self
    }

    /// Asks for a relation back, from [`Outcome::table`].
    pub fn collect(mut self, name: impl Into<String>) -> Self {
        self.inner.tables.push(name.into());
        self
    }

    /// Whether delimited text has `'` before the cells that a spreadsheet would run, where its own options do not say.
    /// By default it is put there in writing, and taken off in reading.
    pub fn escape_formulas(mut self, escapes: bool) -> Self {
        self.inner.escaping = escaping(escapes);
        self
    }

    /// Limits the threads that work at once. The default is one for each core; the result is the same either way.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.inner.threads = Some(threads);
        self
    }

    /// Keeps the run within about so many bytes, by working in parts and spilling to the system's temporary folder.
    ///
    /// The result is the same either way. Work that cannot be done in parts is refused if it is plain that it would not
    /// fit. The caller's own batches do not count.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.inner.limit_memory(bytes);
        self
    }

    /// Has a cluster do the work. The result is the same either way. A [`Store`](crate::Store) ignores it.
    ///
    /// A script that calls a registered [`Function`] is then refused, since that exists only in this process.
    pub fn cluster(mut self, cluster: Cluster) -> Self {
        self.inner.cluster_address = Some(cluster.0);
        self
    }

    /// Ends the run with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) soon after `cancellation` is used.
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.inner.memory = self.inner.memory.until(cancellation);
        self
    }

    /// Where the rules have several entities, the one that a [`Store`](crate::Store) keeps, or that [`Self::collect_results`] is about.
    pub fn entity(mut self, name: impl Into<String>) -> Self {
        self.inner.entity = Some(name.into());
        self
    }

    /// Has `listener` told the name of each step that the work turns or returns to, and then `writing NAME` for each file.
    pub fn on_activity(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.inner.activity = Some(Progress(Arc::new(listener)));
        self
    }

    /// Has `listener` told the name of each step as it is done.
    pub fn on_progress(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.inner.progress = Some(Progress(Arc::new(listener)));
        self
    }

    /// Checks the whole script, computes what it outputs, and then replaces the files that it stores. Blocks until done.
    ///
    /// # Errors
    /// If the rules, the data or a service are at fault. No file has then been changed, but by the earlier segments of a Pig script.
    pub fn run(self) -> Result<Outcome> {
        self.run_and_reword(|diagnostic| diagnostic)
    }

    /// `reword` is given each error and warning.
    pub(crate) fn run_and_reword(mut self, reword: fn(Diagnostic) -> Diagnostic) -> Result<Outcome> {
        let script = PreparedScript::new(&self.script.inner, &self.inner);
        match self.inner.connect().and_then(|()| script.run(&self.inner, self.report.as_ref())) {
            Ok(mut finished) => {
                add_audit(&mut finished, self.report.as_ref().and_then(|report| report.path.as_deref()))?;
                finished.warnings = finished.warnings.into_iter().map(reword).collect();
                let rules = script.with_lessons(&finished.lessons);
                Ok(Outcome::new(finished, script.sources(), rules, Vec::new()))
            }
            Err(errors) => Err(Error::new(&errors.into_iter().map(reword).collect::<Vec<_>>(), script.sources())),
        }
    }
}

/// Has the report that was written to `path` open with the audit of its folder, if there is one.
pub(crate) fn add_audit(finished: &mut Finished, path: Option<&Path>) -> Result<()> {
    let updated = path.filter(|path| path.is_file()).map(|path| hil_workbench::audit::update_report(path, None));
    let updated = updated.transpose().map_err(|error| Error::new(&error.diagnostics, &Default::default()))?;
    finished.report = updated.flatten().or(finished.report.take());
    Ok(())
}

pub(crate) fn escaping(escapes: bool) -> Escaping {
    if escapes { Escaping::default() } else { Escaping::None }
}

impl Script {
    /// Starts describing one run.
    pub fn job(&self) -> Job<'_> {
        Job::new(self)
    }
}
