//! Fusing the rows of a pipeline as they come, so that they are never all in memory. Unnesting can make very many.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::ArrayRef;
use arrow::compute::concat;
use hil_columns::{Batch, Chunk};
use hil_transform::NodeId;
use hil_transform::expr::Expr;
use hil_transform::failure::Result;
use hil_transform::plan::{Operator, Pipeline, Reported, RowOperator};
use itertools::Itertools;

use super::Executor;
use crate::operators::fuse::{Fuser, batches_have_own_ids};
use crate::operators::pipeline;
use crate::rows::Rows;

/// A pipeline, and the projections and steps between it and the one node that reads it.
struct Stream {
    input: NodeId,
    pipeline: Pipeline,
    /// Each with its name.
    steps: Vec<(NodeId, String)>,
}

impl Executor {
    /// `None` unless nothing can fail or warn on the way, since a message would then name the wrong step.
    fn stream(&self, end: &NodeId) -> Result<Option<Stream>> {
        let (plan, mut id, mut last, mut steps) = (self.plan(), end.clone(), Vec::new(), Vec::new());
        while plan[&id].readers.len() == 1 && !self.has_run(&id) {
            if !matches!(
                plan[&id].operator,
                Operator::Step { .. } | Operator::Project { .. } | Operator::Pipeline { .. }
            ) {
                break;
            }
            id = match self.operator(&plan[&id])?.into_owned() {
                Operator::Step { input, name, reported: Reported::Relation, .. } => {
                    steps.insert(0, (id, name));
                    input
                }
                Operator::Project { input, exprs, .. } => {
                    last.insert(0, RowOperator::Project(exprs));
                    input
                }
                Operator::Pipeline { input, pipeline } => {
                    let pipeline = Pipeline([pipeline.0, last].concat());
                    return Ok((!pipeline.can_object()).then_some(Stream { input, pipeline, steps }));
                }
                _ => break,
            };
        }
        Ok(None)
    }

    /// The result of `fuser` on `columns` of the node `input`, if that can be streamed. Spilled rows need not be.
    pub(super) fn fuse_streamed(
        &self,
        fuser: &Fuser,
        input: &NodeId,
        columns: &[Expr],
    ) -> Result<Option<(Vec<Batch>, Vec<Batch>)>> {
        let memory = self.memory();
        if self.environment.cluster.is_some() || memory.room().is_some() || fuser.fusion.learns_trust() {
            return Ok(None);
        }
        let Some(Stream { input: start, pipeline, steps }) = self.stream(input)? else { return Ok(None) };
        let id = columns[fuser.fusion.ids[0]].as_column().and_then(|column| pipeline.source_of(column));
        // Asking for rows that are not kept would work them out twice, if they turn out not to suit.
        let Some(id) = id.filter(|_| self.is_kept(&start)) else { return Ok(None) };
        let rows = self.rows(&start)?;
        if !batches_have_own_ids(&rows, id)? {
            return Ok(None);
        }
        let (types, count) = (self.plan()[input].types.clone(), AtomicUsize::new(0));
        let fused = fuser.run_on(&rows.batches, memory, |batch| {
            let mut pieces: Vec<Vec<ArrayRef>> = Vec::new();
            pipeline::run_batch(&pipeline, batch, &mut |columns| {
                pieces.push(columns);
                Ok(())
            })?;
            if pieces.is_empty() {
                return Ok(None);
            }
            let whole = |column: usize| concat(&pieces.iter().map(|piece| piece[column].as_ref()).collect_vec());
            let batch = (0..types.len()).map(whole).map_ok(Chunk::from).try_collect()?;
            let rows = Rows { types: types.clone(), batches: vec![batch] };
            count.fetch_add(rows.len(), Relaxed);
            Ok(rows.views(columns).batches.pop())
        })?;
        steps.into_iter().for_each(|(id, name)| self.report_streamed(id, name, count.load(Relaxed)));
        Ok(Some(fused))
    }
}
