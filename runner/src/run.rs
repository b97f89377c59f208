//! Running a script: check all of it, compute what it outputs, and only then replace any file.

use std::collections::HashSet;
use std::path::PathBuf;

use hil_engine::rows::same_values;
use hil_engine::{Aim, Progress, Rows};
use hil_lang::Diagnostic;
use hil_pig::Pig;
use hil_storage::{Location, WriteOptions};
use hil_transform::NodeId;
use hil_transform::failure::{Failure, Result, in_order};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::delivery::{Delivery, Destination, deliver};
use crate::job::{Finished, Job};
use crate::prepare::PreparedScript;
use crate::session::Session;
use crate::targets::CompiledTarget;
use crate::workspace::Workspace;

/// A page on a run, to be written with its other outputs.
#[derive(Clone, Debug)]
pub struct Report {
    /// Without one, it is only given back.
    pub path: Option<PathBuf>,
    pub render: Render,
    /// From the work that led up to the run: what it made of each column, and its warnings.
    pub notes: Vec<Note>,
    pub warnings: Vec<Diagnostic>,
}

/// Also takes the name and the rows of each output, and the warnings of the run.
pub type Render = fn(&Session, &Report, Vec<(String, usize)>, &[Diagnostic]) -> Result<String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub source: String,
    pub column: String,
    pub text: String,
}

/// Every mistake that was found, in the order of the script.
type Ran = std::result::Result<Finished, Vec<Diagnostic>>;

impl PreparedScript<'_> {
    pub fn run(&self, job: &Job, report: Option<&Report>) -> Ran {
        job.on_threads(|| Ok(self.run_in(Workspace::new(job), report)))?
    }

    /// Takes up whatever the workspace has worked out already. It must be called on the job's threads.
    pub fn run_in(&self, workspace: Workspace, report: Option<&Report>) -> Ran {
        if !self.errors.is_empty() {
            return Err(self.errors.clone());
        }
        self.run_segments(workspace, report)
            .map_err(|failure| failure.0.into_iter().unique().sorted_by_key(|error| error.span).collect())
    }

    fn run_segments(&self, workspace: Workspace, report: Option<&Report>) -> Result<Finished> {
        let job = workspace.job.clone();
        let mut finished =
            Finished { warnings: self.program.warnings.clone(), escaping: job.escaping, ..Finished::default() };
        if self.is_pig {
            self.session(&workspace).check_ahead()?;
        }
        let (mut next, mut segment) = (Some(workspace), 0);
        while let Some(workspace) = next {
            let earlier = finished.stored.iter().map(|stored| stored.path.display()).join(", ");
            next = self.run_segment(workspace, segment, report, &mut finished).map_err(|mut failure| {
                if let Some(last) = failure.0.last_mut().filter(|_| !earlier.is_empty()) {
                    last.hints.push(format!("what the script had stored by then is kept: {earlier}"));
                }
                failure
            })?;
            segment += 1;
        }
        finished.usage = job.cluster.as_ref().map(|cluster| cluster.usage()).unwrap_or_default();
        finished.warnings = finished.warnings.into_iter().unique().collect();
        Ok(finished)
    }

    /// Returns the workspace for the next one, if there is any.
    fn run_segment(
        &self,
        workspace: Workspace,
        segment: usize,
        report: Option<&Report>,
        finished: &mut Finished,
    ) -> Result<Option<Workspace>> {
        let (job, is_last) = (workspace.job.clone(), segment + 1 >= self.program.segments.len());
        let (session, targets) = self.compile(&workspace, segment, report)?;
        let mut outputs = compute(&session, &targets, finished)?;
        let set_aside = workspace.sources.all().into_iter().filter_map(|source| source.bad_rows.clone());
        for (path, rows) in set_aside.sorted_by(|a, b| a.0.cmp(&b.0)) {
            let options = WriteOptions { escaping: job.escaping, ..WriteOptions::default() };
            outputs.push(Delivery::new(rows, Destination::Store(Location::File(path), options)));
        }
        let text = report.filter(|_| is_last).map(|report| render(&session, report, &outputs, finished)).transpose()?;
        let mut page = report.and_then(|report| report.path.as_deref()).zip(text.as_deref());
        if let Some((_, text)) = page.take_if(|(path, _)| path.as_os_str() == "-") {
            outputs.push(Delivery::of_text("report", text));
        }
        finished.read = workspace.read_set();
        // Writing needs memory too.
        drop(session);
        let next = Some(workspace).filter(|_| !is_last).map(Workspace::cleared);
        deliver(outputs, page, &job, finished)?;
        finished.report = text;

        let command = self.program.segments.get(segment).and_then(|segment| segment.command.as_ref());
        if let Some(printed) = command.map(|command| command.run()).transpose()?.filter(|printed| !printed.is_empty()) {
            deliver([Delivery::of_text("output", &String::from_utf8_lossy(&printed))], None, &job, finished)?;
        }
        Ok(next)
    }

    /// Pig's `CUBE` may have assumed something of the data. If that is wrong, the segment is compiled again.
    fn compile<'s>(
        &'s self,
        workspace: &'s Workspace,
        segment: usize,
        report: Option<&Report>,
    ) -> Result<(Session<'s>, Vec<CompiledTarget>)> {
        workspace.executor.aim.set(if report.is_some() { Aim::LinksAndScores } else { Aim::Links });
        let mut session = self.session(workspace);
        loop {
            let targets = session.check_segment(segment, report.and_then(|report| report.path.as_deref()))?;
            if workspace.job.reloads_plan {
                workspace.reload_plan()?;
            }
            let Some(refuted) = session.with_errors(first_refuted(&session, &targets))? else {
                return Ok((session, targets));
            };
            let refuted = [&session.pig.refuted[..], &[refuted]].concat();
            session = Session::with(workspace, self, Pig { refuted, ..session.fresh_pig() });
        }
    }
}

fn needed(session: &Session, targets: &[CompiledTarget]) -> HashSet<NodeId> {
    session.executor.plan().upstream(targets.iter().map(|target| &target.node)).into_iter().cloned().collect()
}

fn first_refuted(session: &Session, targets: &[CompiledTarget]) -> Result<Option<NodeId>> {
    for assumption in session.pig.assumptions.take() {
        if needed(session, targets).contains(&assumption.input) && !session.executor.rows(&assumption.nulls)?.is_empty()
        {
            return Ok(Some(assumption.nulls));
        }
    }
    Ok(None)
}

/// Adds its steps, warnings and lessons to `finished`.
fn compute(session: &Session, targets: &[CompiledTarget], finished: &mut Finished) -> Result<Vec<Delivery>> {
    let (job, executor, needed) = (&session.workspace.job, session.executor, needed(session, targets));
    // Steps that ran before the script was complete count only if it needs them, and have not been told of.
    executor.steps.borrow_mut().retain(|(id, _)| needed.contains(id));
    for (_, step) in executor.steps.borrow().iter().filter(|_| !session.script.has_pig()) {
        job.announce(&step.name);
        job.progress.iter().for_each(|Progress(tell)| tell(&step.name));
    }
    let rows_in =
        |session: &Session| session.with_errors(targets.iter().map(|target| target.rows(session)).try_collect());
    let rows: Vec<Rows> = rows_in(session)?;
    let deliveries =
        targets.iter().zip(&rows).map(|(target, rows)| target.delivery(rows.clone(), session)).try_collect()?;
    finished.warnings.extend(session.warnings());
    // A column that leaves its reading open matters only if the other reading gives another result.
    for (ambiguity, guess) in session.guesses() {
        let others = session.with_other_guess(&guess, rows_in);
        if !others.map_or(Ok(false), |others: Vec<Rows>| are_equal(&rows, &others))? {
            return Err(session.refuse_guess(&ambiguity));
        }
    }
    finished.steps.extend(session.workspace.sources.steps.take());
    finished.steps.extend(executor.steps.take().into_iter().map(|(_, step)| step));
    finished.lessons.extend(executor.lessons.take());
    Ok(deliveries)
}

fn are_equal(tables: &[Rows], others: &[Rows]) -> std::result::Result<bool, Failure> {
    let columns = tables
        .iter()
        .zip(others)
        .flat_map(|(a, b)| (0..a.types.len()).map(|column| [a.chunks(column), b.chunks(column)]));
    Ok(!in_order(columns.collect_vec().par_iter().map(|[a, b]| same_values(a, b)))?.contains(&false))
}

fn render(session: &Session, report: &Report, outputs: &[Delivery], finished: &Finished) -> Result<String> {
    session.workspace.job.announce("reporting");
    let earlier = finished.stored.iter().map(|stored| (stored.name.clone(), stored.rows));
    let sent = outputs.iter().filter(|delivery| delivery.destination != Destination::Table);
    let rows = earlier.chain(sent.map(|delivery| (delivery.output.name.clone(), delivery.records))).collect();
    // It reports only on what the outputs need.
    let session = session.fresh();
    session.with_errors(
        session.compile_outputs().and_then(|_| (report.render)(&session, report, rows, &finished.warnings)),
    )
}
