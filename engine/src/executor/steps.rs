//! The named steps of a run, for its progress, its summary and its errors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hil_lang::Diagnostic;
use hil_transform::NodeId;
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{Pairs, Reported};

use super::{Executor, Value};
use crate::rows::Rows;
use crate::scan::Scan;

/// Is told the names of steps.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(&str) + Send + Sync>);

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub kind: StepKind,
    pub rows: usize,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Source,
    Relation,
    Link { candidates: u64, review: usize },
    Entity { entities: usize },
}

impl Executor {
    /// Their rows are in the order of their ids, and a batch has whole entities.
    fn count_entities(&self, rows: &Rows) -> Result<usize> {
        Ok(self.backend([rows]).scanner().scan::<usize>(&Scan::Runs, &rows.only([0]))?.into_iter().sum())
    }

    /// Says which step the work is on now.
    fn announce(&self) {
        if let Some(name) = self.open.borrow().last() {
            self.memory().enter(name);
            self.environment.activity.iter().for_each(|Progress(tell)| tell(name));
        }
    }

    /// A relation whose rows went straight to the next step, which has the time of both.
    pub(super) fn report_streamed(&self, id: NodeId, name: String, rows: usize) {
        self.environment.progress.iter().for_each(|Progress(tell)| tell(&name));
        self.steps.borrow_mut().push((id, Step { name, kind: StepKind::Relation, rows, elapsed: Duration::ZERO }));
    }

    /// Its errors are reported here, so that the steps which need it stay quiet.
    pub(super) fn step(
        &self,
        id: &NodeId,
        input: &NodeId,
        name: &str,
        reported: Reported,
        hints: &[String],
    ) -> Result<Value> {
        let (started, earlier) = (Instant::now(), self.steps.borrow().len());
        self.open.borrow_mut().push(name.to_owned());
        self.announce();
        let value = self.value(input);
        self.open.borrow_mut().pop();
        self.announce();
        let value = value.map_err(|failure| {
            let errors = failure.at(self.plan()[id].span).0.into_iter();
            self.diagnostics.borrow_mut().extend(errors.map(|error| hints.iter().fold(error, Diagnostic::hint)));
            self.results.borrow_mut().insert(id.clone(), None);
            Failure::default()
        })?;
        let mut steps = self.steps.borrow_mut();
        let (kind, rows) = match (reported, &value) {
            (Reported::Source, Value::Rows(rows)) => (StepKind::Source, rows.len()),
            (Reported::Relation, Value::Rows(rows)) => (StepKind::Relation, rows.len()),
            (Reported::Entity, Value::Rows(rows)) => {
                (StepKind::Entity { entities: self.count_entities(rows)? }, rows.len())
            }
            (Reported::Link, Value::Link(link)) => {
                let (candidates, count) = (link.matched.linked.candidates, |pairs| link.matched.count(pairs));
                (StepKind::Link { candidates, review: count(Pairs::Review) }, count(Pairs::Links))
            }
            (Reported::Review, Value::Rows(rows)) => {
                for (_, step) in steps.iter_mut().filter(|(_, step)| step.name == name) {
                    if let StepKind::Link { review, .. } = &mut step.kind {
                        *review = rows.len();
                    }
                }
                return Ok(value);
            }
            _ => return Ok(value),
        };
        self.environment.progress.iter().for_each(|Progress(tell)| tell(name));
        let waited: Duration = steps[earlier..].iter().map(|(_, step)| step.elapsed).sum();
        steps.push((
            id.clone(),
            Step { name: name.to_owned(), kind, rows, elapsed: started.elapsed().saturating_sub(waited) },
        ));
        Ok(value)
    }
}
