//! An [`Operator`] as a node of logical and physical plans.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNode, UserDefinedLogicalNodeCore};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use futures::{TryStreamExt, stream};

use super::Plan;
use super::engine::{Threads, collect_in_order};
use crate::failure::Failure;
use crate::operators::Operator;
use crate::relation::Rows;
use crate::types::Type;

#[derive(Debug)]
struct Work {
    operator: Operator,
    input_types: Vec<Vec<Type>>,
}

#[derive(Debug)]
pub(super) struct OperatorNode {
    work: Arc<Work>,
    inputs: Vec<LogicalPlan>,
    schema: DFSchemaRef,
}

impl OperatorNode {
    pub fn new(operator: Operator, inputs: Vec<Plan>, schema: SchemaRef) -> Result<Self> {
        let work = Arc::new(Work { operator, input_types: inputs.iter().map(Plan::types).collect() });
        Ok(Self {
            work,
            inputs: inputs.into_iter().map(|input| input.logical).collect(),
            schema: Arc::new(DFSchema::try_from(schema)?),
        })
    }

    fn identity(&self) -> (usize, &[LogicalPlan]) {
        (Arc::as_ptr(&self.work).addr(), &self.inputs)
    }
}

impl PartialEq for OperatorNode {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for OperatorNode {}

impl PartialOrd for OperatorNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.identity().partial_cmp(&other.identity())
    }
}

impl Hash for OperatorNode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl UserDefinedLogicalNodeCore for OperatorNode {
    fn name(&self) -> &str {
        self.work.operator.name()
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.work.operator.name())
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { work: self.work.clone(), inputs, schema: self.schema.clone() })
    }
}

pub(super) struct OperatorPlanner;

#[async_trait]
impl ExtensionPlanner for OperatorPlanner {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        _: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        Ok(node.as_any().downcast_ref::<OperatorNode>().map(|node| {
            let columns = EquivalenceProperties::new(node.schema.inner().clone());
            let properties = PlanProperties::new(
                columns,
                Partitioning::UnknownPartitioning(1),
                EmissionType::Final,
                Boundedness::Bounded,
            );
            Arc::new(OperatorExec {
                work: node.work.clone(),
                inputs: inputs.to_vec(),
                properties: Arc::new(properties),
            }) as _
        }))
    }
}

#[derive(Debug)]
struct OperatorExec {
    work: Arc<Work>,
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
}

impl DisplayAs for OperatorExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.work.operator.name())
    }
}

impl ExecutionPlan for OperatorExec {
    fn name(&self) -> &str {
        self.work.operator.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { work: self.work.clone(), inputs, properties: self.properties.clone() }))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (work, plans, schema) = (self.work.clone(), self.inputs.clone(), self.schema());
        let batches = async move {
            let mut inputs = Vec::new();
            for (plan, types) in plans.into_iter().zip(&work.input_types) {
                inputs.push(Rows { types: types.clone(), batches: collect_in_order(plan, context.clone()).await? });
            }
            let threads = context
                .session_config()
                .get_extension::<Threads>()
                .ok_or_else(|| Failure::internal("there is no thread pool"))?;
            // A tokio worker must never wait for rayon.
            let columns = tokio::task::spawn_blocking(move || threads.0.install(|| work.operator.run(inputs)));
            let columns = columns.await.map_err(Failure::internal)??;
            Ok::<_, DataFusionError>(stream::iter(super::batches(&schema, &columns)?.into_iter().map(Ok)))
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(batches).try_flatten())))
    }
}
