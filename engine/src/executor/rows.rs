//! The operators that give rows.

use std::cell::RefCell;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use hil_columns::{Batch, Chunk};
use hil_transform::NodeId;
use hil_transform::expr::{Expr, place_in};
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{Check, Fuse, JoinType, Node, Operator, Report};
use hil_transform::types::Type;
use itertools::Itertools;

use super::{Executor, Value, checks, mismatch};
use crate::operators::bags::Bagging;
use crate::operators::fuse::Fuser;
use crate::operators::unite::Unite;
use crate::operators::{rank, renumber};
use crate::rows::{Rows, computed_parts};

impl Executor {
    fn all_rows<'a>(&self, ids: impl IntoIterator<Item = &'a NodeId>) -> Result<Vec<Rows>> {
        ids.into_iter().map(|id| self.rows(id)).collect()
    }

    pub(super) fn batches(&self, id: &NodeId, node: &Node) -> Result<Vec<Batch>> {
        let inputs = match &node.operator {
            Operator::Entities(_) => return Ok(self.entities(node)?.batches),
            Operator::Pairs { link, pairs, sides } => return Ok(self.pairs(link, *pairs, sides)?.batches),
            Operator::Questions { entities, links, decisions } => {
                return self.questions(entities, links, decisions.as_ref());
            }
            Operator::Fuse(_) => return self.golden(id),
            Operator::Trace(fuse, report) => return self.trace(id, fuse, *report),
            other => self.all_rows(other.inputs())?,
        };
        let backend = self.backend(&inputs);
        let rows = match (&*self.operator(node)?, &inputs[..]) {
            (Operator::Input(input, _), given) => {
                return self.environment.inputs.rows(input, given, &|warning| self.warn(warning));
            }
            (Operator::OneRow, _) => Rows::counting(1, [1]),
            (Operator::Check(_, Check::Assertion { error, .. }), [rows, failing]) => {
                checks::assertion(error, rows, failing).map(|()| rows.clone())?
            }
            (Operator::Check(_, check), [rows]) => checks::run(check, rows, backend).map(|()| rows.clone())?,
            (Operator::Project { exprs, is_stored: false, .. }, [rows]) => rows.views(exprs),
            (Operator::Project { input, exprs, .. }, [rows]) => self.compute(input, rows, exprs, self.is_kept(id))?,
            (Operator::Pipeline { pipeline, .. }, [rows]) => backend.pipeline(rows, pipeline, &node.types)?,
            (Operator::Renumber { .. }, [entities, earlier]) => renumber::run(entities, earlier, self.memory())?,
            (Operator::Number(_), [rows]) => rows.clone().numbered(),
            (Operator::Union(_), _) => Rows::chain(inputs),
            (Operator::Join { join, .. }, [left, right]) => match join.kind {
                JoinType::Inner | JoinType::Left if left.is_empty() => Rows::default(),
                JoinType::Inner | JoinType::Right if right.is_empty() => Rows::default(),
                _ => backend.join(join, [left, right])?,
            },
            (Operator::Aggregate { keys, aggregates, .. }, [rows]) => backend.aggregate(rows, *keys, aggregates)?,
            (Operator::Sort { keys, limit, .. }, [rows]) => backend.sort(rows, keys, *limit)?,
            (Operator::Limit(_, count), [rows]) => {
                rows.first(count.evaluate(&[], 1)?.as_primitive::<Int64Type>().value(0) as usize)
            }
            (Operator::Rank { key, is_dense, .. }, [rows]) => {
                rows.clone().beside(rank(&rows.view(key), *is_dense, self.memory())?)
            }
            (Operator::Fetch { .. }, [rows, numbers]) => {
                self.backend([numbers]).fetch(rows, &numbers.only([0]), 1)?.beside(numbers.only(1..numbers.types.len()))
            }
            (Operator::Bags(bags), inputs) => {
                backend.bags(&Bagging { are_inner: bags.iter().map(|(_, is_inner)| *is_inner).collect() }, inputs)?
            }
            (Operator::Unite { inputs: arguments, operator }, parts) => {
                let unite =
                    Unite::new(operator, parts.iter().map(Rows::len).zip(arguments.iter().map(|(_, columns)| columns)));
                return backend.unite(&unite, &Rows::chain(inputs));
            }
            _ => return mismatch(id),
        };
        Ok(rows.batches)
    }

    /// The values of `exprs` over the `rows` of a node, worked out once. Others can share them if they `are_kept`.
    pub(super) fn compute(&self, input: &NodeId, rows: &Rows, exprs: &[Expr], are_kept: bool) -> Result<Rows> {
        let (known, mut missing) = (self.columns.borrow().get(input).cloned().unwrap_or_default(), Vec::new());
        let find = |part: Expr| match known.iter().find(|(expr, _)| *expr == part) {
            Some((_, chunks)) => Ok(chunks),
            None => Err(place_in(&mut missing, part)),
        };
        let found = exprs.iter().flat_map(computed_parts).map(find).collect_vec();
        let made =
            if missing.is_empty() { Rows::default() } else { self.backend([rows]).store(&rows.views(&missing))? };
        let parts =
            RefCell::new(found.into_iter().map(|found| found.cloned().unwrap_or_else(|place| made.chunks(place))));
        let next = |_: &Expr| parts.borrow_mut().next().ok_or_else(|| Failure::internal("a column was not worked out"));
        let columns: Vec<Vec<Chunk>> = exprs.iter().map(|expr| rows.arrange(expr, &next)).try_collect()?;
        if are_kept {
            let new = missing.iter().enumerate().map(|(place, expr)| (expr.clone(), made.chunks(place)));
            self.columns.borrow_mut().entry(input.clone()).or_default().extend(new);
        }
        Ok(Rows::of_columns(exprs.iter().map(|expr| expr.ty.clone()).collect::<Vec<Type>>(), &columns))
    }

    /// What gives a report of a fusion, and the columns that it reads, over those of the fusion's input.
    pub fn fuser(&self, id: &NodeId, report: Report) -> Result<(Fuser, Vec<Expr>)> {
        let plan = self.plan();
        let Operator::Fuse(fuse) = self.operator(&plan[id])?.into_owned() else { return mismatch(id) };
        let Fuse { columns, mut fusion, labels, taxonomies, .. } = *fuse;
        for (resolution, step, taxonomy) in taxonomies {
            let Value::Taxonomy(taxonomy) = self.value(&taxonomy)? else { return mismatch(&taxonomy) };
            let function = &mut fusion.resolutions[resolution].chain[step];
            *function = function.with_taxonomy(taxonomy);
        }
        fusion.reputation = plan.trust(id).and_then(|trust| self.known_reputation(trust));
        let columns = columns.into_iter().map(Expr::without_order_key).collect();
        Ok((Fuser { fusion, report, with_lineage: None, labels }, columns))
    }

    pub(super) fn fusion_input(&self, id: &NodeId, report: Report) -> Result<(Fuser, Rows)> {
        let rows = self.rows(self.plan()[id].operator.inputs()[0])?;
        self.fuser(id, report).map(|(fuser, columns)| (fuser, rows.views(&columns)))
    }

    /// The last lineage that the plan has of a fusion comes with its golden records, which saves fusing twice.
    fn lineage_of(&self, fuse: &NodeId) -> Option<(NodeId, Report)> {
        self.plan().readers(fuse).rev().find_map(|(id, reader)| match reader {
            Operator::Trace(_, report) if report.is_lineage() => Some((id.clone(), *report)),
            _ => None,
        })
    }

    fn golden(&self, id: &NodeId) -> Result<Vec<Batch>> {
        let ((fuser, columns), lineage) = (self.fuser(id, Report::Golden)?, self.lineage_of(id));
        let fuser = Fuser { with_lineage: lineage.as_ref().map(|(_, report)| *report), ..fuser };
        let input = self.plan()[id].operator.inputs()[0].clone();
        let (golden, batches) = match self.fuse_streamed(&fuser, &input, &columns)? {
            Some(fused) => fused,
            None => {
                let rows = self.rows(&input)?.views(&columns);
                self.backend([&rows]).fuse(&fuser, &rows)?
            }
        };
        if let Some((trace, _)) = lineage {
            let rows = Rows { types: self.plan()[&trace].types.clone(), batches };
            self.results.borrow_mut().insert(trace, Some(Value::Rows(rows)));
        }
        Ok(golden)
    }

    fn trace(&self, id: &NodeId, fuse: &NodeId, report: Report) -> Result<Vec<Batch>> {
        if !self.has_run(fuse) && self.lineage_of(fuse).is_some_and(|(trace, _)| trace == *id) {
            self.value(fuse)?;
            return Ok(self.rows(id)?.batches);
        }
        let (fuser, rows) = self.fusion_input(fuse, report)?;
        Ok(self.backend([&rows]).fuse(&fuser, &rows)?.0)
    }
}
