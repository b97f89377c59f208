//! What a run gives back.

use std::path::PathBuf;
use std::time::Duration;

use hil_lang::Sources;
use hil_runner::Finished;
use hil_storage::ReadSet;

use crate::{Executor, Message, Table};

/// The tables, warnings and summary of a run that succeeded.
#[derive(Clone, Debug)]
pub struct Outcome {
    dumps: Vec<Table>,
    pub(crate) tables: Vec<Table>,
    stored: Vec<Stored>,
    pub(crate) read: ReadSet,
    steps: Vec<Step>,
    warnings: Vec<Message>,
    rules_with_weights: Option<String>,
    report: Option<String>,
    entity_type: Option<&'static str>,
    threshold: Option<f64>,
    columns: Vec<ColumnUse>,
    executors: Vec<Executor>,
}

/// What a [`Dedup`](crate::Dedup) made of one column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnUse {
    /// As the golden records name it.
    pub name: String,
    /// Whether it counts as evidence.
    pub is_compared: bool,
    /// What it holds, or why it is not compared, in words for people.
    pub description: String,
    /// Of an opt-out, a consent or a death: the values that reach the golden record from any of its records.
    pub survives: Option<String>,
}

impl ColumnUse {
    pub(crate) fn new(column: hil_learn::ColumnUse) -> Self {
        let hil_learn::ColumnUse { name, is_compared, description, survives } = column;
        Self { name, is_compared, description, survives }
    }
}

/// A file that a run wrote, or a folder of Pig's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// The relation, as the rules name it.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// How many rows it has.
    pub rows: usize,
}

/// Something that a run read or computed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// As the rules name it.
    pub name: String,
    /// What it is.
    pub kind: StepKind,
    /// Its rows: for a link, the links, and for an entity, the records.
    pub rows: usize,
    /// Without the steps that it waited for.
    pub elapsed: Duration,
}

/// The kinds of [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepKind {
    /// `load`, or an input.
    Source,
    /// `insert into`.
    Relation,
    /// `create link`.
    #[non_exhaustive]
    Link {
        /// The pairs that were compared.
        candidates: u64,
        /// The pairs left for a person.
        review: usize,
    },
    /// `create entity`.
    #[non_exhaustive]
    Entity {
        /// How many entities the records make.
        entities: usize,
    },
}

impl Outcome {
    pub(crate) fn new(
        finished: Finished,
        sources: &Sources,
        rules_with_weights: Option<String>,
        columns: Vec<ColumnUse>,
    ) -> Self {
        let step = |step: hil_runner::Step| {
            let kind = match step.kind {
                hil_runner::StepKind::Source => StepKind::Source,
                hil_runner::StepKind::Relation => StepKind::Relation,
                hil_runner::StepKind::Link { candidates, review } => StepKind::Link { candidates, review },
                hil_runner::StepKind::Entity { entities } => StepKind::Entity { entities },
            };
            Step { name: step.name, kind, rows: step.rows, elapsed: step.elapsed }
        };
        let table = |output| Table { escaping: finished.escaping, ..Table::new(output) };
        Self {
            rules_with_weights,
            entity_type: None,
            threshold: None,
            columns,
            read: finished.read,
            report: finished.report,
            executors: finished.usage.into_iter().map(Executor::new).collect(),
            dumps: finished.dumps.into_iter().map(table).collect(),
            tables: finished.tables.into_iter().map(table).collect(),
            stored: finished
                .stored
                .into_iter()
                .map(|file| Stored { name: file.name, path: file.path, rows: file.rows })
                .collect(),
            steps: finished.steps.into_iter().map(step).collect(),
            warnings: finished.warnings.iter().map(|warning| Message::new(warning, sources)).collect(),
        }
    }

    pub(crate) fn of_type(self, entity_type: &'static str, threshold: f64) -> Self {
        Self { entity_type: Some(entity_type), threshold: Some(threshold), ..self }
    }

    /// With the warnings of the job that read its sources, and the rules that were written for those.
    pub(crate) fn after(mut self, reading: &Self, rules: String, columns: Vec<ColumnUse>) -> Self {
        self.warnings.retain(|warning| !reading.warnings.iter().any(|known| known.text() == warning.text()));
        self.warnings.splice(..0, reading.warnings.iter().cloned());
        Self { rules_with_weights: Some(rules), columns, ..self }
    }

    /// A relation that a [`Job`](crate::Job) was to collect, or a table of a [`Dedup`](crate::Dedup) or a [`Fuse`](crate::Fuse).
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name() == name)
    }

    /// All that [`Self::table`] can give.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// What the script sends to standard output, in order: each `dump`, bare `select`, and `store` into `-`.
    ///
    /// What Pig Latin prints comes as one column of lines, which [`Table::write`] writes as they are.
    pub fn dumps(&self) -> &[Table] {
        &self.dumps
    }

    /// The files that were written.
    pub fn stored(&self) -> &[Stored] {
        &self.stored
    }

    /// The sources, and then what was computed, in the order that it was.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The text of the rule file with the weights and priors that the run learned, if it left any out. After a
    /// [`Dedup`](crate::Dedup) or a [`Fuse`](crate::Fuse), the rule file that it wrote.
    ///
    /// What an imported file leaves out is not written.
    pub fn rules_with_weights(&self) -> Option<&str> {
        self.rules_with_weights.as_deref()
    }

    /// The report on the run, as one HTML page, if one was made.
    pub fn report(&self) -> Option<&str> {
        self.report.as_deref()
    }

    /// After a [`Dedup`](crate::Dedup), what the records were taken to be about, such as `people`.
    pub fn entity_type(&self) -> Option<&str> {
        self.entity_type
    }

    /// After a [`Dedup`](crate::Dedup), the score from which it linked a pair.
    pub fn threshold(&self) -> Option<f64> {
        self.threshold
    }

    /// After a [`Dedup`](crate::Dedup), the columns that it compared and those that it did not.
    pub fn columns(&self) -> &[ColumnUse] {
        &self.columns
    }

    /// After a run on a [`Cluster`](crate::Cluster), those that took part, in the order of their names.
    pub fn executors(&self) -> &[Executor] {
        &self.executors
    }

    /// What did not stop the run, but may not be what was meant.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }
}
