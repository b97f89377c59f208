//! All that a store keeps of its rules. Its serialised form, with that of [`Field`], is part of the store's format.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{Fields, Schema};
use hil_columns::{BATCH_ROWS, Chunk};
use hil_runner::{Input, Job, Output, Workspace};
use hil_storage::row;
use hil_transform::failure::{Result, in_order};
use hil_transform::plan::Statistic;
use hil_transform::script::Texts;
use hil_transform::types::{Field, arrow_fields};
use hil_transform::{NodeId, Packs, Script};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub(super) rules: Texts,
    pub(super) params: Vec<(String, String)>,
    /// The format has room for more, and this version keeps one.
    pub(super) entities: [String; 1],
    pub(super) sources: Vec<Shape>,
    /// The tables that do not change, word lists included, each with its rows.
    pub(super) references: Vec<(Shape, Vec<Box<RawValue>>)>,
    /// Each is a [`Statistic`], kept as it was written so that a dump does not change.
    pub(super) statistics: BTreeMap<NodeId, Box<RawValue>>,
}

/// A source and its columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub(super) columns: Vec<Field>,
}

impl Shape {
    pub fn fields(&self) -> Fields {
        arrow_fields(&self.columns)
    }

    /// Stored rows, as they are given to a job.
    pub fn input(&self, rows: &[&str]) -> Result<(String, Input)> {
        Ok((self.name.clone(), Input::Table(self.table(rows)?)))
    }

    pub fn table(&self, rows: &[&str]) -> Result<Output> {
        let fields = self.fields();
        let batch =
            |rows: &[&str]| Ok(row::decode(rows.iter().copied(), &fields)?.into_iter().map(Chunk::from).collect());
        let batches = in_order(rows.par_chunks(BATCH_ROWS).map(batch))?;
        Ok(Output { name: self.name.clone(), schema: Arc::new(Schema::new(fields)), batches, options: None })
    }
}

impl Model {
    /// Those whose records the store holds, in the order of their `load` statements.
    pub fn sources(&self) -> &[Shape] {
        &self.sources
    }

    pub fn entity(&self) -> &str {
        &self.entities[0]
    }

    pub fn params(&self) -> &[(String, String)] {
        &self.params
    }

    pub fn is_reference(&self, name: &str) -> bool {
        self.references.iter().any(|(shape, _)| shape.name == name)
    }

    /// The rules as they were given, with their imports.
    pub fn script(&self, packs: Packs) -> Script {
        Script::of_texts(&self.rules, packs)
    }

    /// The tables that do not change.
    pub fn reference_inputs(&self) -> Result<Vec<(String, Input)>> {
        self.references
            .iter()
            .map(|(shape, rows)| shape.input(&rows.iter().map(|row| row.get()).collect_vec()))
            .collect()
    }

    /// With its statistics and tables, and no records. Of the job, only its functions and threads count.
    pub(super) fn workspace(&self, job: &Job) -> Result<Workspace> {
        let mut inputs = self.reference_inputs()?;
        inputs.extend(self.sources.iter().map(|shape| shape.input(&[])).collect::<Result<Vec<_>>>()?);
        let (params, functions) = (self.params.clone(), job.functions.clone());
        let mut workspace = Workspace::new(&Job { params, functions, inputs, threads: job.threads, ..Job::default() });
        let statistics = self
            .statistics
            .iter()
            .map(|(id, text)| Ok((id.clone(), serde_json::from_str(text.get())?)))
            .collect::<serde_json::Result<Vec<(NodeId, Statistic)>>>();
        let statistics = statistics
            .map_err(|cause| hil_storage::store::damaged(format!("its statistics cannot be read ({cause})")))?;
        workspace.executor = workspace.executor_with(statistics);
        workspace.options.stored_entity = Some(self.entity().to_owned());
        Ok(workspace)
    }
}
