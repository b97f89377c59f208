//! All that a store keeps of its rules. Its serialised form, with that of [`Field`], is part of the store's format.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{Fields, Schema};
use hil_columns::{BATCH_ROWS, Memory};
use hil_runner::{Input, Job, Output, Workspace};
use hil_transform::failure::{Result, in_order};
use hil_transform::plan::Statistic;
use hil_transform::script::Texts;
use hil_transform::types::{Field, arrow_fields};
use hil_transform::{NodeId, Packs, Script};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::row::Row;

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
    pub fn input(&self, rows: &[&Row], memory: &Memory) -> Result<(String, Input)> {
        Ok((self.name.clone(), Input::Table(self.table(rows, memory)?)))
    }

    pub fn table(&self, rows: &[&Row], memory: &Memory) -> Result<Output> {
        let fields = self.fields();
        let batch = |rows: &[&Row]| {
            Row::decode(rows.iter().copied(), &fields)?
                .into_iter()
                .map(|values| Ok(memory.keep_if_limited(values)?))
                .collect()
        };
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
        let input = |(shape, rows): &(Shape, Vec<Box<RawValue>>)| {
            let rows = rows.iter().map(|row| Row::from(row.get())).collect_vec();
            shape.input(&rows.iter().collect_vec(), &Memory::default())
        };
        self.references.iter().map(input).collect()
    }

    /// Removes each row of those tables whose text `is_erased`, and counts them.
    pub fn remove_reference_rows(&mut self, is_erased: impl Fn(&str) -> bool) -> usize {
        self.references.iter_mut().map(|(_, rows)| rows.extract_if(.., |row| is_erased(row.get())).count()).sum()
    }

    /// With its statistics and tables, and no records but the `given` inputs. Of the job, only its functions and limits count.
    pub(super) fn workspace(&self, job: &Job, given: Vec<(String, Input)>) -> Result<Workspace> {
        let mut inputs = self.reference_inputs()?;
        inputs
            .extend(self.sources.iter().map(|shape| shape.input(&[], &Memory::default())).collect::<Result<Vec<_>>>()?);
        inputs.extend(given);
        let (params, functions) = (self.params.clone(), job.functions.clone());
        let mut workspace = Workspace::new(&Job {
            params,
            functions,
            inputs,
            threads: job.threads,
            memory: job.memory.clone(),
            ..Job::default()
        });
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
