//! DataFusion logical plans whose columns are numbered slots.

mod aggregate;
mod engine;
mod parts;
mod pipeline;
mod scan;
mod stages;
mod udf;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::{self, Column, NullHandling, UnnestOptions};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr as PlanExpr, LogicalPlan, LogicalPlanBuilder};
use serde::{Deserialize, Serialize};

use crate::expr::{Expr, Op};
use crate::failure::Result;
use crate::live::flow::{Flow, Stage};
use crate::rows::Rows;
use crate::types::Type;
pub(crate) use aggregate::{Aggregated, Aggregator};
pub(crate) use engine::thread_pool;
pub(crate) use engine::{Engine, on_large_stack, within_thread_limit};
pub(crate) use parts::{Nulls, converter, hash_parts, sorted, with_one_zero};
pub(crate) use pipeline::Pipeline;
use pipeline::Step;
use udf::to_plan_expr;

/// The slot and type of each.
pub(crate) type Columns = Vec<(usize, Type)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum JoinType {
    Inner,
    Left,
    Right,
    Full,
}

/// Scans, filters and projections keep the order of rows. After anything else, sort.
#[derive(Clone)]
pub(crate) struct Plan {
    logical: LogicalPlan,
    columns: Columns,
    /// Unless it joins or groups: the rows that it scans, and what it does with them.
    pipeline: Option<(Arc<Rows>, Pipeline)>,
    /// While it only projects a scan: those rows, and each column over theirs. It can then share their chunks.
    projection: Option<(Arc<Rows>, Vec<Expr>)>,
    /// In a pass for a store, while it takes that's records one at a time.
    pub flow: Option<Arc<Flow>>,
}

fn slot_name(slot: usize) -> String {
    format!("c{slot}")
}

fn slot_column(slot: usize) -> PlanExpr {
    PlanExpr::Column(Column::new_unqualified(slot_name(slot)))
}

fn schema(columns: &[(usize, Type)]) -> SchemaRef {
    Arc::new(Schema::new(
        columns.iter().map(|(slot, ty)| Field::new(slot_name(*slot), ty.data_type(), true)).collect::<Vec<_>>(),
    ))
}

impl Plan {
    fn new(logical: LogicalPlanBuilder, columns: Vec<(usize, Type)>) -> Result<Self> {
        Ok(Self { logical: logical.build()?, columns, pipeline: None, projection: None, flow: None })
    }

    /// The columns of `rows` in the slots from `first_slot`.
    pub fn scan(rows: &Rows, first_slot: usize) -> Result<Self> {
        Self::scan_into(rows, (first_slot..).zip(rows.types.iter().cloned()).collect())
    }

    pub fn scan_into(rows: &Rows, columns: Vec<(usize, Type)>) -> Result<Self> {
        let first_slot = columns.first().map_or(0, |(slot, _)| *slot);
        let table =
            provider_as_source(Arc::new(scan::Scan { schema: schema(&columns), batches: rows.batches.clone() }));
        let (exprs, rows) = ((0..columns.len()).map(|column| rows.expr(column)).collect(), Arc::new(rows.clone()));
        Ok(Self {
            pipeline: Some((rows.clone(), Pipeline::new(columns.clone()))),
            projection: Some((rows, exprs)),
            ..Self::new(LogicalPlanBuilder::scan(format!("t{first_slot}"), table, None)?, columns)?
        })
    }

    fn pipeline_with(&self, step: Step) -> Option<(Arc<Rows>, Pipeline)> {
        self.pipeline.as_ref().map(|(rows, pipeline)| (rows.clone(), pipeline.then(step)))
    }

    pub fn as_pipeline(&self) -> Option<(&Rows, &Pipeline)> {
        self.pipeline.as_ref().map(|(rows, pipeline)| (&**rows, pipeline))
    }

    #[must_use]
    pub fn following(self, flow: Option<Arc<Flow>>) -> Self {
        Self { flow, ..self }
    }

    fn place_of(&self, slot: usize) -> usize {
        self.slots().position(|own| own == slot).unwrap_or(usize::MAX)
    }

    /// Its flow with one more stage. `stage` gets a function from slots to places.
    fn flow_after(&self, stage: impl FnOnce(&dyn Fn(usize) -> usize) -> Stage) -> Option<Arc<Flow>> {
        self.flow.as_ref().map(|flow| flow.then(stage(&|slot| self.place_of(slot))))
    }

    pub fn as_projection(&self) -> Option<(&Rows, &[Expr])> {
        self.projection.as_ref().map(|(rows, exprs)| (&**rows, &exprs[..]))
    }

    pub fn types(&self) -> Vec<Type> {
        self.columns.iter().map(|(_, ty)| ty.clone()).collect()
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|(slot, _)| *slot)
    }

    pub fn has(&self, slot: usize) -> bool {
        self.slots().any(|own| own == slot)
    }

    /// Whether every column that `expr` reads is here.
    pub fn covers(&self, expr: &Expr) -> bool {
        expr.slots().into_iter().all(|slot| self.has(slot))
    }

    pub fn column_exprs(&self) -> Vec<Expr> {
        self.columns.iter().map(|(slot, ty)| Expr::column(*slot, ty.clone())).collect()
    }

    fn next_slot(&self) -> usize {
        self.slots().max().map_or(0, |last| last + 1)
    }

    pub fn filter(self, conditions: Vec<Expr>) -> Result<Self> {
        let Some(condition) = Expr::conjunction(conditions) else { return Ok(self) };
        let flow = self.flow_after(|place| Stage::Filter(condition.renumber(place)));
        let logical = LogicalPlanBuilder::from(self.logical.clone()).filter(to_plan_expr(&condition))?;
        Ok(Self { pipeline: self.pipeline_with(Step::Filter(condition)), flow, ..Self::new(logical, self.columns)? })
    }

    /// Only `exprs`, in the slots from 0.
    pub fn project(self, exprs: &[Expr]) -> Result<Self> {
        self.project_into(exprs.iter().cloned().enumerate().collect())
    }

    pub fn project_into(self, outputs: Vec<(usize, Expr)>) -> Result<Self> {
        let exprs = outputs.iter().map(|(slot, expr)| to_plan_expr(expr).alias(slot_name(*slot)));
        let flow =
            self.flow_after(|place| Stage::Project(outputs.iter().map(|(_, expr)| expr.renumber(place)).collect()));
        let pipeline = self.pipeline_with(Step::Project(outputs.clone()));
        // Putting one projection into another must not repeat any work.
        let are_plain = outputs.iter().all(|(_, expr)| matches!(expr.op, Op::Column(_)));
        let projection =
            self.projection.filter(|(_, inner)| are_plain || inner.iter().all(Expr::is_path)).map(|(rows, inner)| {
                let mut column = |node: &Expr| {
                    let place = self.columns.iter().position(|(slot, _)| node.op == Op::Column(*slot))?;
                    Some(Expr { ty: node.ty.clone(), ..inner[place].clone() })
                };
                (rows, outputs.iter().map(|(_, expr)| expr.replace(&mut column)).collect())
            });
        let logical = LogicalPlanBuilder::from(self.logical).project(exprs)?;
        Ok(Self {
            pipeline,
            projection,
            flow,
            ..Self::new(logical, outputs.into_iter().map(|(slot, expr)| (slot, expr.ty)).collect())?
        })
    }

    /// These columns and `more`.
    pub fn extend(self, more: Vec<(usize, Expr)>) -> Result<Self> {
        let outputs = self.slots().zip(self.column_exprs()).chain(more).collect();
        self.project_into(outputs)
    }

    pub fn join_whole(
        self,
        right: Plan,
        kind: JoinType,
        keys: &[(usize, usize)],
        conditions: Vec<Expr>,
    ) -> Result<Self> {
        let equalities = keys.iter().map(|&(left, right)| slot_column(left).eq(slot_column(right)));
        let on = equalities.chain([to_plan_expr(&Expr::conjunction(conditions).unwrap_or(Expr::bool(true)))]);
        let kind = match kind {
            JoinType::Inner => common::JoinType::Inner,
            JoinType::Left => common::JoinType::Left,
            JoinType::Right => common::JoinType::Right,
            JoinType::Full => common::JoinType::Full,
        };
        let logical = LogicalPlanBuilder::from(self.logical).join_on(right.logical, kind, on)?;
        Self::new(logical, [self.columns, right.columns].concat())
    }

    /// One row for each element of the lists in `slots`, which run side by side. An empty list gives none.
    pub fn unnest(mut self, slots: &[usize]) -> Result<Self> {
        let names = slots.iter().map(|&slot| Column::new_unqualified(slot_name(slot))).collect();
        let flow = self.flow_after(|place| Stage::Unnest(slots.iter().copied().map(place).collect()));
        let pipeline = self.pipeline_with(Step::Unnest(slots.to_vec()));
        let options = UnnestOptions::new().with_null_handling(NullHandling::Drop);
        for (_, ty) in self.columns.iter_mut().filter(|(slot, _)| slots.contains(slot)) {
            *ty = ty.element().cloned().unwrap_or(Type::Null);
        }
        let logical = LogicalPlanBuilder::from(self.logical).unnest_columns_with_options(names, options)?;
        Ok(Self { pipeline, flow, ..Self::new(logical, self.columns)? })
    }

    pub fn aggregate_whole(self, keys: usize, aggregates: &[Aggregated]) -> Result<Self> {
        let slots = self.next_slot()..;
        let (exprs, added): (Vec<_>, Vec<_>) = slots
            .zip(aggregates)
            .map(|(slot, own)| (own.expr().alias(slot_name(slot)), (slot, own.ty.clone())))
            .unzip();
        let groups = self.slots().take(keys).map(slot_column).collect::<Vec<_>>();
        let logical = LogicalPlanBuilder::from(self.logical).aggregate(groups, exprs)?;
        let plan = Self::new(logical, self.columns.into_iter().take(keys).chain(added).collect())?;
        let exprs = plan.column_exprs();
        plan.project(&exprs)
    }
}
