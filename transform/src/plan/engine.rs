//! The threads and the DataFusion session that run plans.

use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::physical_plan::execute_stream_partitioned;
use datafusion::prelude::SessionConfig;
use futures::TryStreamExt;
use hil_storage::BATCH_ROWS;
use hil_storage::held::{Batch, Memory};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::runtime::Runtime;

use super::Plan;
use crate::failure::{Failure, Result};
use crate::rows::Rows;

/// Room for the deepest script that the limits allow. Only what is used is ever mapped.
const STACK_BYTES: usize = 64 << 20;

/// On whose threads any expression can be evaluated.
pub(crate) fn thread_pool(threads: usize) -> std::result::Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()
}

/// For work on a script before it runs, so that the caller's stack does not matter.
pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    Ok(thread_pool(1).map_err(Failure::internal)?.install(work))
}

/// For work that uses rayon, and may be called from one of DataFusion's threads. Rayon's global pool would ignore the
/// job's limit on threads, and has none at all in a process that has been forked.
pub(crate) fn within_thread_limit<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    thread_local! {
        static STAND_IN: std::result::Result<ThreadPool, ThreadPoolBuildError> = thread_pool(1);
    }
    match rayon::current_thread_index() {
        Some(_) => Ok(work()),
        None => STAND_IN.with(|pool| Ok(pool.as_ref().map_err(Failure::internal)?.install(work))),
    }
}

pub(crate) struct Engine {
    runtime: Runtime,
    state: SessionState,
}

impl Engine {
    /// Runs `work` on a pool of its own, so that the caller's stack and runtime do not matter.
    pub fn run<T: Send>(
        threads: usize,
        memory: &Memory,
        optimise: bool,
        work: impl FnOnce(&Engine) -> T + Send,
    ) -> Result<T> {
        memory.check()?;
        let pool = thread_pool(threads);
        // Without these two, nothing reorders the rows of a scan.
        let config = SessionConfig::new().with_round_robin_repartition(false).with_repartition_file_scans(false);
        let config = config.with_target_partitions(threads).with_batch_size(BATCH_ROWS);
        let mut state = SessionStateBuilder::new().with_config(config);
        if !optimise {
            state = state.with_optimizer_rules(Vec::new());
        }
        let state = state.build();
        pool.map_err(Failure::internal)?.install(|| {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(threads)
                .thread_stack_size(STACK_BYTES)
                .build();
            Ok(work(&Self { runtime: runtime.map_err(Failure::internal)?, state }))
        })
    }

    /// Its rows are kept in `memory`.
    pub fn collect(&self, plan: &Plan, memory: &Memory) -> Result<Rows> {
        Ok(Rows { types: plan.types(), batches: self.runtime.block_on(self.batches(plan, memory))? })
    }

    /// The batches of the first partition, then those of the second, and so on.
    async fn batches(&self, plan: &Plan, memory: &Memory) -> datafusion::error::Result<Vec<Batch>> {
        let plan = self.state.create_physical_plan(&plan.logical).await?;
        let drain = |mut stream: datafusion::execution::SendableRecordBatchStream| {
            let (memory, mut batches) = (memory.clone(), Vec::new());
            SpawnedTask::spawn(async move {
                while let Some(batch) = stream.try_next().await? {
                    if batch.num_rows() > 0 {
                        batches.push(memory.keep_all(batch.into_parts().1)?);
                    }
                }
                datafusion::error::Result::<_>::Ok(batches)
            })
        };
        let tasks: Vec<_> = execute_stream_partitioned(plan, self.state.task_ctx())?.into_iter().map(drain).collect();
        let mut batches = Vec::new();
        for task in tasks {
            batches.extend(task.await.map_err(Failure::internal)??);
        }
        Ok(batches)
    }
}
