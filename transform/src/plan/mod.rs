//! DataFusion logical plans whose columns are numbered slots.

mod engine;
mod node;
mod udf;

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::{Column, JoinType, NullHandling, UnnestOptions};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr as PlanExpr, Extension, LogicalPlan, LogicalPlanBuilder};
use hil_storage::BATCH_ROWS;

use crate::expr::Expr;
use crate::failure::Result;
use crate::operators::Operator;
use crate::relation::{Rows, batch_len};
use crate::types::Type;
pub(crate) use engine::Engine;
pub(crate) use udf::to_plan_expr;

/// Scans, filters, projections and operators keep the order of rows. After anything else, sort.
#[derive(Clone)]
pub(crate) struct Plan {
    logical: LogicalPlan,
    /// The slot and type of each column.
    columns: Vec<(usize, Type)>,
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

/// Batches of at most [`BATCH_ROWS`] rows.
fn batches(schema: &SchemaRef, columns: &[arrow::array::ArrayRef]) -> Result<Vec<RecordBatch>> {
    let rows = batch_len(columns);
    let whole = RecordBatch::try_new_with_options(
        schema.clone(),
        columns.to_vec(),
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?;
    Ok((0..rows).step_by(BATCH_ROWS).map(|start| whole.slice(start, BATCH_ROWS.min(rows - start))).collect())
}

impl Plan {
    /// The columns of `rows` in the slots from `first_slot`, as one run of rows for each thread.
    pub fn scan(rows: &Rows, first_slot: usize) -> Result<Self> {
        let columns: Vec<_> = (first_slot..).zip(rows.types.iter().cloned()).collect();
        let schema = schema(&columns);
        let all = rows.batches.iter().map(|columns| batches(&schema, columns)).collect::<Result<Vec<_>>>()?.concat();
        let mut partitions: Vec<_> =
            all.chunks(all.len().div_ceil(rayon::current_num_threads()).max(1)).map(<[_]>::to_vec).collect();
        if partitions.is_empty() {
            partitions.push(Vec::new());
        }
        let table = provider_as_source(Arc::new(MemTable::try_new(schema, partitions)?));
        Ok(Self { logical: LogicalPlanBuilder::scan(format!("t{first_slot}"), table, None)?.build()?, columns })
    }

    /// Runs `operator` on the whole of each input. Its columns, of `types`, take the slots from 0.
    pub fn operator(operator: Operator, inputs: Vec<Plan>, types: impl IntoIterator<Item = Type>) -> Result<Self> {
        let columns: Vec<_> = types.into_iter().enumerate().collect();
        let node = node::OperatorNode::new(operator, inputs, schema(&columns))?;
        Ok(Self { logical: LogicalPlan::Extension(Extension { node: Arc::new(node) }), columns })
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
        Ok(Self { logical: LogicalPlanBuilder::from(self.logical).filter(to_plan_expr(&condition))?.build()?, ..self })
    }

    /// Only `exprs`, in the slots from 0.
    pub fn project(self, exprs: &[Expr]) -> Result<Self> {
        self.project_into(exprs.iter().cloned().enumerate().collect())
    }

    pub fn project_into(self, outputs: Vec<(usize, Expr)>) -> Result<Self> {
        let exprs = outputs.iter().map(|(slot, expr)| to_plan_expr(expr).alias(slot_name(*slot)));
        let logical = LogicalPlanBuilder::from(self.logical).project(exprs)?.build()?;
        Ok(Self { logical, columns: outputs.into_iter().map(|(slot, expr)| (slot, expr.ty)).collect() })
    }

    /// These columns and `more`.
    pub fn extend(self, more: Vec<(usize, Expr)>) -> Result<Self> {
        let outputs = self.slots().zip(self.column_exprs()).chain(more).collect();
        self.project_into(outputs)
    }

    /// `keys` are the slots of a left and a right column that must be equal.
    pub fn join(self, right: Plan, kind: JoinType, keys: &[(usize, usize)], conditions: Vec<Expr>) -> Result<Self> {
        let equalities = keys.iter().map(|&(left, right)| slot_column(left).eq(slot_column(right)));
        let on = equalities.chain([to_plan_expr(&Expr::conjunction(conditions).unwrap_or(Expr::bool(true)))]);
        let logical = LogicalPlanBuilder::from(self.logical).join_on(right.logical, kind, on)?.build()?;
        Ok(Self { logical, columns: [self.columns, right.columns].concat() })
    }

    /// One row for each element of the lists in `slots`, which run side by side. An empty list gives none.
    pub fn unnest(mut self, slots: &[usize]) -> Result<Self> {
        let names = slots.iter().map(|&slot| Column::new_unqualified(slot_name(slot))).collect();
        let options = UnnestOptions::new().with_null_handling(NullHandling::Drop);
        for (_, ty) in self.columns.iter_mut().filter(|(slot, _)| slots.contains(slot)) {
            *ty = ty.element().cloned().unwrap_or(Type::Null);
        }
        Ok(Self {
            logical: LogicalPlanBuilder::from(self.logical).unnest_columns_with_options(names, options)?.build()?,
            ..self
        })
    }

    /// One row for each distinct value of the first `keys` columns: those, and then `aggregates`.
    pub fn aggregate(self, keys: usize, aggregates: Vec<(PlanExpr, Type)>) -> Result<Self> {
        let slots = self.next_slot()..;
        let (exprs, added): (Vec<_>, Vec<_>) =
            slots.zip(aggregates).map(|(slot, (expr, ty))| (expr.alias(slot_name(slot)), (slot, ty))).unzip();
        let groups = self.slots().take(keys).map(slot_column).collect::<Vec<_>>();
        let logical = LogicalPlanBuilder::from(self.logical).aggregate(groups, exprs)?.build()?;
        let plan = Self { logical, columns: self.columns.into_iter().take(keys).chain(added).collect() };
        let exprs = plan.column_exprs();
        plan.project(&exprs)
    }

    /// By slots, each with whether it descends. Nulls come last both ways.
    pub fn sort(self, keys: impl IntoIterator<Item = (usize, bool)>) -> Result<Self> {
        let keys =
            keys.into_iter().map(|(slot, descending)| slot_column(slot).sort(!descending, false)).collect::<Vec<_>>();
        Ok(Self { logical: LogicalPlanBuilder::from(self.logical).sort(keys)?.build()?, ..self })
    }

    pub fn limit(self, rows: usize) -> Result<Self> {
        Ok(Self { logical: LogicalPlanBuilder::from(self.logical).limit(0, Some(rows))?.build()?, ..self })
    }
}
