//! Each stage is one custom Ballista node. It shuffles serialised batches, so one shuffle can carry several tables.
//!
//! A hash repartition between two stages is the shuffle. Plans are sent as physical ones, which Ballista's planners leave
//! alone, and all that is large goes by path.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, AsArray, LargeBinaryArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};
use datafusion::common::hash_utils::create_hashes;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::col;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::repartition::{REPARTITION_RANDOM_STATE, RepartitionExec};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use hil_cluster::{Packet, StageName, Worker};
use hil_columns::Cancellation;
use hil_transform::failure::Failure;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use crate::{VERSION, check_version, failure_text};

static PACKETS: LazyLock<SchemaRef> = LazyLock::new(|| {
    let numbers = ["part", "token", "table", "sender"].map(|name| Field::new(name, DataType::UInt32, false));
    Arc::new(Schema::new([&numbers[..], &[Field::new("rows", DataType::LargeBinary, false)]].concat()))
});

/// Its form must never change, so that any version can tell that it is not its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    version: String,
    stage: StageName,
    destinations: usize,
}

/// The executor that a stage is on.
#[derive(Debug)]
pub(crate) struct Post {
    worker: Worker,
    /// When a task last started or ended.
    active: Mutex<Instant>,
}

impl Post {
    pub fn new(worker: Worker) -> Self {
        Self { worker, active: Mutex::new(Instant::now()) }
    }

    pub fn idle(&self) -> Duration {
        self.active.lock().unwrap_or_else(PoisonError::into_inner).elapsed()
    }

    fn attend<T>(&self, task: impl FnOnce(&Worker) -> T) -> T {
        let stir = || *self.active.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        stir();
        let outcome = task(&self.worker);
        stir();
        outcome
    }
}

#[derive(Debug)]
pub(crate) struct StageExec {
    /// `None` only asks the scheduler for its version.
    pub order: Option<Order>,
    /// Where it can run.
    post: Option<Arc<Post>>,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl StageExec {
    pub fn new(order: Option<Order>, post: Option<Arc<Post>>, input: Arc<dyn ExecutionPlan>) -> Self {
        let partitions = Partitioning::UnknownPartitioning(input.properties().output_partitioning().partition_count());
        let equivalences = EquivalenceProperties::new(PACKETS.clone());
        let properties =
            Arc::new(PlanProperties::new(equivalences, partitions, EmissionType::Final, Boundedness::Bounded));
        Self { order, post, input, properties }
    }
}

/// A partition with the number of each part. Ballista can slice this kind of leaf, and no kind of our own.
pub(crate) fn seeds(parts: usize) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = Arc::new(PACKETS.project(&[0])?);
    let seed = |part: usize| {
        Ok(vec![RecordBatch::try_new(schema.clone(), vec![Arc::new(UInt32Array::from(vec![part as u32]))])?])
    };
    Ok(MemorySourceConfig::try_new_exec(&(0..parts).map(seed).collect::<Result<Vec<_>>>()?, schema.clone(), None)?)
}

pub(crate) fn plan(stages: &[(StageName, usize)]) -> Result<Arc<dyn ExecutionPlan>> {
    let mut plan = seeds(stages[0].1)?;
    for (place, (stage, _)) in stages.iter().enumerate() {
        let destinations = stages.get(place + 1).map_or(0, |(_, parts)| *parts);
        let order = Order { version: VERSION.to_owned(), stage: stage.clone(), destinations };
        plan = Arc::new(StageExec::new(Some(order), None, plan));
        if destinations > 0 {
            plan = Arc::new(RepartitionExec::try_new(
                plan,
                Partitioning::Hash(vec![col("token", &PACKETS)?], destinations),
            )?);
        }
    }
    Ok(plan)
}

/// For each partition, a number that hashes to it, so that no two parts fall to one task. Only balance depends on it.
fn tokens(partitions: usize) -> Result<Vec<u32>> {
    const TRIES_FOR_EACH: usize = 32;
    let (mut tokens, mut hashes) = (vec![0; partitions], vec![0; TRIES_FOR_EACH * partitions]);
    let tried: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..hashes.len() as u32));
    create_hashes(&[tried], REPARTITION_RANDOM_STATE.random_state(), &mut hashes)?;
    hashes.into_iter().zip(0..).for_each(|(hash, token)| tokens[(hash % partitions as u64) as usize] = token);
    Ok(tokens)
}

fn numbers(batch: &RecordBatch, column: usize) -> &[u32] {
    batch.column(column).as_primitive::<UInt32Type>().values()
}

fn packets(batch: RecordBatch) -> Vec<Packet> {
    let Some(rows) = batch.columns().get(4).map(AsArray::as_binary::<i64>) else { return Vec::new() };
    let packets = izip!(numbers(&batch, 0), numbers(&batch, 2), numbers(&batch, 3), rows.iter().flatten());
    packets
        .map(|(&destination, &table, &sender, rows)| Packet { destination, table, sender, rows: rows.to_vec() })
        .collect()
}

fn batch(packet: Packet, tokens: &[u32]) -> Result<RecordBatch> {
    let Packet { destination, table, sender, rows } = packet;
    let numbers = [destination, tokens[destination as usize], table, sender];
    let mut columns = numbers.map(|number| Arc::new(UInt32Array::from(vec![number])) as ArrayRef).to_vec();
    columns.push(Arc::new(LargeBinaryArray::from_iter_values([rows])));
    Ok(RecordBatch::try_new(PACKETS.clone(), columns)?)
}

/// Ballista cancels a task by dropping it.
struct StopOnDrop(Cancellation);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn run(
    order: &Order,
    worker: &Worker,
    input: Vec<RecordBatch>,
    stop: &Cancellation,
) -> std::result::Result<Vec<Packet>, Failure> {
    check_version(&format!("the executor {}", worker.name), VERSION, &order.version)?;
    let parts = input.iter().flat_map(|batch| numbers(batch, 0)).copied().sorted().dedup().collect_vec();
    let mut inboxes = input.into_iter().flat_map(packets).into_group_map_by(|packet| packet.destination);
    let run = |part: u32| worker.run(&order.stage, part as usize, inboxes.remove(&part).unwrap_or_default(), stop);
    parts.into_iter().map(run).flatten_ok().collect()
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.order.as_ref().map_or("version", |order| &order.stage.file))
    }
}

impl ExecutionPlan for StageExec {
    fn name(&self) -> &str {
        "HilStageExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(self.order.clone(), self.post.clone(), children.remove(0))))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some((order, post)) = self.order.clone().zip(self.post.clone()) else {
            return Err(DataFusionError::Execution("a stage runs only on an executor".to_owned()));
        };
        let input = self.input.execute(partition, context)?;
        let sent = async move {
            let (input, tokens) = (input.try_collect().await?, tokens(order.destinations)?);
            let guard = StopOnDrop(Cancellation::new());
            let stop = guard.0.clone();
            let sent =
                tokio::task::spawn_blocking(move || post.attend(|worker| run(&order, worker, input, &stop))).await;
            let sent = sent.map_err(Failure::internal).flatten();
            let sent = sent.map_err(|failure| DataFusionError::Execution(failure_text(&failure)))?;
            Result::<_>::Ok(stream::iter(sent).map(move |packet| batch(packet, &tokens)))
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(PACKETS.clone(), stream::once(sent).try_flatten())))
    }
}
