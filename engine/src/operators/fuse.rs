//! Fusing groups, a batch of them at a time.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StringViewArray};
use arrow::compute::{max, min};
use arrow::datatypes::Int64Type;
use hil_columns::{Batch, Chunk, Memory};
use hil_fusion::resolve::{Column, Fused, Fusion, Trace, fuse};
use hil_fusion::{Groups, Reputation};
use hil_transform::failure::{Result, in_order};
use hil_transform::plan::{Label, Report};
use hil_transform::types::Type;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::trace::Traced;
use crate::loading::Loader;
use crate::rows::{Rows, in_whole_groups, take_all};

const TO_TRUST: &str = "to learn which sources to trust";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fuser {
    pub fusion: Fusion,
    pub report: Report,
    /// The lineage that is wanted with the golden records, which saves fusing twice.
    pub with_lineage: Option<Report>,
    /// For each resolution; `None` for one that only serves another.
    pub labels: Vec<Option<Label>>,
}

impl Fuser {
    /// The report, and the lineage if that is wanted too. `rows` may be views, which are worked out as they are fused.
    pub fn run(&self, rows: &Rows, memory: &Memory) -> Result<(Vec<Batch>, Vec<Batch>)> {
        if self.fusion.learns_trust() && !rows.batches.is_empty() {
            return self.fuse_part(&rows.whole(memory, TO_TRUST)?, self.with_lineage, memory);
        }
        let rows = if self.has_whole_groups(rows)? { rows } else { &self.grouped(rows, memory)? };
        self.run_on(&rows.batches, memory, |batch| Ok(Some(batch.clone())))
    }

    /// The same of what `prepare` makes of each batch, which must be whole groups.
    pub(crate) fn run_on(
        &self,
        batches: &[Batch],
        memory: &Memory,
        prepare: impl Fn(&Batch) -> Result<Option<Batch>> + Sync,
    ) -> Result<(Vec<Batch>, Vec<Batch>)> {
        let fuse = |batch: &Batch| match prepare(batch)? {
            Some(batch) => self.fuse_part(&self.load(&batch)?, self.with_lineage, memory),
            None => Ok(Default::default()),
        };
        let (reports, lineages): (Vec<_>, Vec<_>) =
            in_order(batches.par_iter().with_max_len(1).map(fuse))?.into_iter().unzip();
        Ok((reports.concat(), lineages.concat()))
    }

    /// What only chooses among a group's rows is worked out only where they disagree, which most do not.
    fn load(&self, batch: &[Chunk]) -> Result<Vec<ArrayRef>> {
        let (loader, always_read) = (Loader::new(batch)?, self.fusion.always_read());
        let (choosing, others): (Vec<_>, Vec<_>) =
            (0..batch.len()).partition(|column| loader.can_skip_rows(*column) && !always_read.contains(column));
        let known = loader.load(&others)?;
        if choosing.is_empty() {
            return Ok(known);
        }
        let column = |column: usize| match others.binary_search(&column) {
            Ok(place) => Column::Known(loader.input_of(column).unwrap_or(loader.inputs().len() + place)),
            Err(_) => Column::Pending(loader.inputs_read_by(column)),
        };
        let columns = (0..batch.len()).map(column).collect_vec();
        let needed = self.fusion.contested_rows(&columns, &[loader.inputs(), &known].concat())?;
        let chosen = loader.load_where(&choosing, &needed)?;
        let all = others.into_iter().zip(known).merge_by(choosing.into_iter().zip(chosen), |a, b| a.0 < b.0);
        Ok(all.map(|(_, values)| values).collect())
    }

    /// Whether it is plain that no id is in two batches, as it is for entities.
    pub fn has_whole_groups(&self, rows: &Rows) -> Result<bool> {
        batches_have_own_ids(rows, self.fusion.ids[0])
    }

    fn grouped(&self, rows: &Rows, memory: &Memory) -> Result<Rows> {
        let ids = rows.views(&self.fusion.ids.iter().map(|&id| rows.expr(id)).collect_vec());
        let groups = Groups::of(&ids.whole(memory, "to group its rows")?)?;
        let order = in_whole_groups(groups.iter().map(|rows| rows.iter().copied()));
        drop(groups);
        // An expression may use rayon, so it must be worked out before it is gathered.
        Ok(rows.stored(memory)?.gather(&order, memory))
    }

    pub fn reputation(&self, rows: &Rows, memory: &Memory) -> Result<Reputation> {
        Ok(fuse(&self.fusion, &rows.whole(memory, TO_TRUST)?, Trace::Nothing)?.reputation)
    }

    /// Of whole groups.
    pub fn fuse_part(
        &self,
        columns: &[ArrayRef],
        with_lineage: Option<Report>,
        memory: &Memory,
    ) -> Result<(Vec<Batch>, Vec<Batch>)> {
        let trace = match with_lineage.unwrap_or(self.report) {
            Report::Lineage => Trace::Lineage,
            Report::MergedLineage => Trace::MergedLineage,
            Report::Conflicts => Trace::Conflicts,
            Report::Golden | Report::Accuracy => Trace::Nothing,
        };
        let mut fused = fuse(&self.fusion, columns, trace)?;
        let identity = [self.fusion.source, self.fusion.tie_order.key];
        let leading: Vec<ArrayRef> =
            self.fusion.ids.iter().chain(&identity).map(|&column| columns[column].clone()).collect();
        let golden = [take_all(&leading, &fused.first_rows)?, fused.values.clone()].concat();
        let mut traced = Vec::new();
        if trace != Trace::Nothing {
            let batches = Traced::new(self, std::mem::take(&mut fused.witnesses), &golden, columns)?.batches();
            traced = batches.map(|batch| memory.settle(batch)).try_collect()?;
        }
        let columns = match self.report {
            Report::Golden => golden,
            Report::Accuracy => self.accuracies(&fused),
            Report::Lineage | Report::MergedLineage | Report::Conflicts => return Ok((traced, Vec::new())),
        };
        Ok((if columns[0].is_empty() { Vec::new() } else { vec![memory.keep_all(columns)?] }, traced))
    }

    fn accuracies(&self, fused: &Fused) -> Vec<ArrayRef> {
        let rows = || fused.accuracies.iter().filter_map(|row| Some((self.labels[row.resolution].as_ref()?, row)));
        vec![
            Arc::new(StringViewArray::from_iter_values(rows().map(|(label, _)| &label.column))),
            Arc::new(StringViewArray::from_iter_values(rows().map(|(_, row)| &row.source))),
            Arc::new(Float64Array::from_iter_values(rows().map(|(_, row)| (row.accuracy * 1e4).round() / 1e4))),
            Arc::new(Int64Array::from_iter_values(rows().map(|(_, row)| row.claims as i64))),
        ]
    }
}

/// Whether it is plain that no value of the column `id` is in two batches.
pub(crate) fn batches_have_own_ids(rows: &Rows, id: usize) -> Result<bool> {
    if rows.types[id] != Type::Int {
        return Ok(rows.batches.len() <= 1);
    }
    let range = |ids: ArrayRef| min(ids.as_primitive::<Int64Type>()).zip(max(ids.as_primitive::<Int64Type>()));
    let ranges = rows.batches.par_iter().map(|batch| Ok(range(batch[id].load()?))).collect::<Result<Vec<_>>>()?;
    Ok(ranges.into_iter().flatten().tuple_windows().all(|((_, last), (first, _))| last < first))
}
