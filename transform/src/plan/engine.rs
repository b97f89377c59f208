//! The threads and the DataFusion session that run plans.

use std::sync::Arc;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, collect_partitioned};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use hil_storage::BATCH_ROWS;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::Runtime;

use super::Plan;
use super::node::OperatorPlanner;
use crate::failure::{Failure, Result};
use crate::relation::Rows;

/// Room for the deepest script that the limits allow. Only what is used is ever mapped.
const STACK_BYTES: usize = 64 << 20;

/// The pool that operators run their parallel work on.
pub(super) struct Threads(pub ThreadPool);

pub(crate) struct Engine {
    runtime: Runtime,
    state: SessionState,
}

impl Engine {
    /// Runs `work` on a thread of its own, so that the caller's stack and runtime do not matter.
    pub fn run<T: Send>(threads: usize, optimise: bool, work: impl FnOnce(&Engine) -> T + Send) -> Result<T> {
        // `work` waits for operators, so they cannot share its pool. Only one of the two is ever busy.
        let pool =
            || ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().map_err(Failure::internal);
        // Without these two, nothing reorders the rows of a scan.
        let config = SessionConfig::new().with_round_robin_repartition(false).with_repartition_file_scans(false);
        let config = config
            .with_target_partitions(threads)
            .with_batch_size(BATCH_ROWS)
            .with_extension(Arc::new(Threads(pool()?)));
        let mut state = SessionStateBuilder::new().with_config(config).with_query_planner(Arc::new(Planner));
        if !optimise {
            state = state.with_optimizer_rules(Vec::new());
        }
        let state = state.build();
        pool()?.install(|| {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(threads)
                .thread_stack_size(STACK_BYTES)
                .build();
            Ok(work(&Self { runtime: runtime.map_err(Failure::internal)?, state }))
        })
    }

    pub fn collect(&self, plan: Plan) -> Result<Rows> {
        let batches = self.runtime.block_on(async {
            collect_in_order(self.state.create_physical_plan(&plan.logical).await?, self.state.task_ctx()).await
        });
        Ok(Rows { types: plan.types(), batches: batches? })
    }
}

/// The batches of the first partition, then those of the second, and so on.
pub(super) async fn collect_in_order(
    plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
) -> datafusion::error::Result<Vec<Vec<ArrayRef>>> {
    let batches = collect_partitioned(plan, context).await?.into_iter().flatten();
    Ok(batches.filter(|batch| batch.num_rows() > 0).map(|batch| batch.into_parts().1).collect())
}

#[derive(Debug)]
struct Planner;

#[async_trait]
impl QueryPlanner for Planner {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(OperatorPlanner)])
            .create_physical_plan(plan, session)
            .await
    }
}
