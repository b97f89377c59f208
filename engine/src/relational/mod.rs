//! Joins and aggregation, on DataFusion; and sorting.

mod condition;
mod parts;
mod plans;
mod scan;
mod stages;

use std::sync::{Arc, OnceLock};

use datafusion_common::DataFusionError;
use datafusion_common_runtime::SpawnedTask;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::{ExecutionPlan, execute_stream_partitioned};
use futures::TryStreamExt;
use hil_columns::threads::STACK_BYTES;
use hil_columns::{BATCH_ROWS, Batch, Memory};
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{Aggregated, Join};
pub use parts::{Nulls, converter, hash_parts, sorted, with_one_zero};
use tokio::runtime::Runtime;

use crate::rows::Rows;

/// One machine: its threads, and the memory that results are kept in.
#[derive(Clone)]
pub struct Engine {
    pub memory: Memory,
    threads: usize,
    /// Many runs neither join nor group, and so never start it.
    session: Arc<OnceLock<Result<DataFusion>>>,
}

struct DataFusion {
    runtime: Option<Runtime>,
    context: Arc<TaskContext>,
}

/// Without waiting, which a caller's own runtime would not allow.
impl Drop for DataFusion {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// An error of ours, on its way through DataFusion.
fn external(failure: Failure) -> DataFusionError {
    DataFusionError::External(Box::new(failure))
}

impl Engine {
    pub fn new(threads: usize, memory: &Memory) -> Self {
        Self { memory: memory.clone(), threads, session: Arc::default() }
    }

    fn start(&self) -> Result<DataFusion> {
        let config = SessionConfig::new().with_target_partitions(self.threads).with_batch_size(BATCH_ROWS);
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(self.threads).thread_stack_size(STACK_BYTES).build();
        let context = Arc::new(TaskContext::default().with_session_config(config));
        Ok(DataFusion { runtime: Some(runtime.map_err(Failure::internal)?), context })
    }

    fn collect(&self, plan: datafusion_common::Result<Arc<dyn ExecutionPlan>>) -> Result<Vec<Batch>> {
        let DataFusion { runtime, context } =
            self.session.get_or_init(|| self.start()).as_ref().map_err(Failure::clone)?;
        let runtime = runtime.as_ref().ok_or_else(|| Failure::internal("DataFusion has stopped"))?;
        let batches = plan.and_then(|plan| runtime.block_on(batches(plan, context, &self.memory)));
        batches.map_err(|error| Failure::unwrapped(&error))
    }

    /// With all of one side in memory.
    pub fn join_whole(&self, join: &Join, sides: [&Rows; 2]) -> Result<Rows> {
        let batches = self.collect(plans::join(join, sides, self.threads))?;
        Ok(Rows { types: join.types(sides.map(|side| &side.types[..])), batches })
    }

    /// With all groups in memory.
    pub fn aggregate_whole(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        let batches = self.collect(plans::grouping(rows, keys, aggregates, self.threads))?;
        Ok(Rows { types: Aggregated::types(&rows.types[..keys], aggregates), batches })
    }
}

/// Those of the first partition, then those of the second, and so on.
async fn batches(
    plan: Arc<dyn ExecutionPlan>,
    context: &Arc<TaskContext>,
    memory: &Memory,
) -> datafusion_common::Result<Vec<Batch>> {
    let drain = |mut stream: SendableRecordBatchStream| {
        let (memory, mut batches) = (memory.clone(), Vec::new());
        SpawnedTask::spawn(async move {
            while let Some(batch) = stream.try_next().await? {
                if batch.num_rows() > 0 {
                    batches.push(memory.keep_all(batch.into_parts().1)?);
                }
            }
            datafusion_common::Result::<_>::Ok(batches)
        })
    };
    let streams = execute_stream_partitioned(plan, context.clone())?;
    let (tasks, mut batches): (Vec<_>, _) = (streams.into_iter().map(drain).collect(), Vec::new());
    for task in tasks {
        batches.extend(task.await.map_err(|cause| external(Failure::internal(cause)))??);
    }
    Ok(batches)
}
