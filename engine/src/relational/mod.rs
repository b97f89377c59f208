//! Joins and aggregation, on DataFusion; and sorting.

mod parts;
mod scan;
mod stages;
mod udf;

use std::sync::{Arc, OnceLock};

use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{self, Column};
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::functions_aggregate::expr_fn::{array_agg, count, first_value, max, min, sum};
use datafusion::logical_expr::{Expr as PlanExpr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::execute_stream_partitioned;
use datafusion::prelude::SessionConfig;
use futures::TryStreamExt;
use hil_columns::threads::STACK_BYTES;
use hil_columns::{BATCH_ROWS, Batch, Memory};
use hil_transform::expr::Expr;
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{Aggregated, Aggregator, Join, JoinType};
pub use parts::{Nulls, converter, hash_parts, sorted, with_one_zero};
use tokio::runtime::Runtime;

use crate::rows::Rows;

/// One machine: its threads, and the memory that results are kept in.
#[derive(Clone)]
pub struct Engine {
    pub memory: Memory,
    threads: usize,
    optimises: bool,
    /// Many runs neither join nor group, and so never start it.
    session: Arc<OnceLock<Result<DataFusion>>>,
}

struct DataFusion {
    runtime: Option<Runtime>,
    state: SessionState,
}

/// Without waiting, which a caller's own runtime would not allow.
impl Drop for DataFusion {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn column_name(column: usize) -> String {
    format!("c{column}")
}

fn column(column: usize) -> PlanExpr {
    PlanExpr::Column(Column::new_unqualified(column_name(column)))
}

/// An error of ours, on its way through DataFusion.
fn external(failure: Failure) -> DataFusionError {
    DataFusionError::External(Box::new(failure))
}

fn aggregate_expr(aggregated: &Aggregated) -> PlanExpr {
    let values = column(aggregated.column);
    match &aggregated.aggregator {
        Aggregator::Count => count(values),
        Aggregator::Min => min(values),
        Aggregator::Max => max(values),
        Aggregator::Sum => sum(values),
        Aggregator::List => array_agg(values),
        Aggregator::FirstBy(order) => first_value(values, vec![column(*order).sort(true, false)]),
        Aggregator::Registered(function) => stages::in_stages(function, values),
    }
}

impl Engine {
    /// Only tests keep DataFusion from optimising.
    pub fn new(threads: usize, memory: &Memory, optimises: bool) -> Self {
        Self { memory: memory.clone(), threads, optimises, session: Arc::default() }
    }

    fn start(&self) -> Result<DataFusion> {
        // Without these two, nothing reorders the rows of a scan.
        let config = SessionConfig::new().with_round_robin_repartition(false).with_repartition_file_scans(false);
        let mut state = SessionStateBuilder::new()
            .with_config(config.with_target_partitions(self.threads).with_batch_size(BATCH_ROWS));
        if !self.optimises {
            state = state.with_optimizer_rules(Vec::new());
        }
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(self.threads).thread_stack_size(STACK_BYTES).build();
        Ok(DataFusion { runtime: Some(runtime.map_err(Failure::internal)?), state: state.build() })
    }

    fn collect(&self, plan: common::Result<LogicalPlanBuilder>) -> Result<Vec<Batch>> {
        let DataFusion { runtime, state } =
            self.session.get_or_init(|| self.start()).as_ref().map_err(Failure::clone)?;
        let runtime = runtime.as_ref().ok_or_else(|| Failure::internal("DataFusion has stopped"))?;
        let batches = plan
            .and_then(LogicalPlanBuilder::build)
            .and_then(|plan| runtime.block_on(batches(state, &plan, &self.memory)));
        batches.map_err(|error| Failure::unwrapped(&error))
    }

    /// With all of one side in memory.
    pub fn join_whole(&self, join: &Join, [left, right]: [&Rows; 2]) -> Result<Rows> {
        let equalities = join.keys.iter().map(|&(a, b)| column(a).eq(column(left.types.len() + b)));
        let on = equalities
            .chain([udf::to_plan_expr(join.condition.as_ref().unwrap_or(&Expr::bool(true)))])
            .collect::<Vec<_>>();
        let kind = match join.kind {
            JoinType::Inner => common::JoinType::Inner,
            JoinType::Left => common::JoinType::Left,
            JoinType::Right => common::JoinType::Right,
            JoinType::Full => common::JoinType::Full,
        };
        let plan = || {
            let joined = scan::scan(left, 0)?.join_on(scan::scan(right, left.types.len())?.build()?, kind, on)?;
            joined.project(join.outputs.iter().copied().map(column))
        };
        Ok(Rows { types: join.types([&left.types, &right.types]), batches: self.collect(plan())? })
    }

    /// With all groups in memory.
    pub fn aggregate_whole(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        let results = aggregates
            .iter()
            .zip(rows.types.len()..)
            .map(|(result, name)| aggregate_expr(result).alias(column_name(name)));
        let plan = scan::scan(rows, 0).and_then(|plan| plan.aggregate((0..keys).map(column), results));
        Ok(Rows { types: Aggregated::types(&rows.types[..keys], aggregates), batches: self.collect(plan)? })
    }
}

/// Those of the first partition, then those of the second, and so on.
async fn batches(state: &SessionState, plan: &LogicalPlan, memory: &Memory) -> common::Result<Vec<Batch>> {
    let drain = |mut stream: SendableRecordBatchStream| {
        let (memory, mut batches) = (memory.clone(), Vec::new());
        SpawnedTask::spawn(async move {
            while let Some(batch) = stream.try_next().await? {
                if batch.num_rows() > 0 {
                    batches.push(memory.keep_all(batch.into_parts().1)?);
                }
            }
            common::Result::<_>::Ok(batches)
        })
    };
    let streams = execute_stream_partitioned(state.create_physical_plan(plan).await?, state.task_ctx())?;
    let (tasks, mut batches): (Vec<_>, _) = (streams.into_iter().map(drain).collect(), Vec::new());
    for task in tasks {
        batches.extend(task.await.map_err(|cause| external(Failure::internal(cause)))??);
    }
    Ok(batches)
}
