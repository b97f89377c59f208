//! Walking a plan: a node runs when another first needs it, and its result is kept if anything may need it again.

mod checks;
mod links;
mod rows;
mod statistics;
mod steps;
mod streaming;

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use hil_columns::{Chunk, Memory};
use hil_fusion::Taxonomy;
use hil_lang::Diagnostic;
use hil_transform::NodeId;
use hil_transform::expr::{Expr, Resolving, SideTable};
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{Ambiguity, Input, Node, Operator, Plan, Statistic};
use hil_transform::script::Lesson;
pub use links::LinkResult;
use links::Records;
pub use steps::{Progress, Step, StepKind};

use crate::backend::Backend;
use crate::operators::link::Aim;
use crate::relational::Engine;
use crate::rows::Rows;
use crate::scan::Scanner;

/// Supplies the rows of [`Operator::Input`].
pub trait Inputs {
    /// `given` has the rows of the nodes that it reads, and `warn` takes its warnings.
    fn rows(&self, input: &Input, given: &[Rows], warn: &dyn Fn(Diagnostic)) -> Result<Vec<hil_columns::Batch>>;
}

/// What a plan runs with.
#[derive(Clone)]
pub struct Environment {
    pub engine: Engine,
    pub cluster: Option<Rc<dyn Backend>>,
    pub inputs: Rc<dyn Inputs>,
    /// Is told of each step that is done.
    pub progress: Option<Progress>,
    /// Is told of each step that work turns to.
    pub activity: Option<Progress>,
}

type ComputedColumn = (Expr, Vec<Chunk>);

/// What a node gives.
#[derive(Clone)]
enum Value {
    Rows(Rows),
    Records(Rc<Records>),
    Link(Rc<LinkResult>),
    Table(Arc<SideTable>),
    Taxonomy(Arc<Taxonomy>),
    Statistic(Statistic),
}

pub struct Executor {
    /// It may grow between runs.
    plan: Rc<RefCell<Plan>>,
    pub environment: Environment,
    /// What is wanted of the links that have not run yet.
    pub aim: Cell<Aim>,
    /// `None` for a step that failed, and has reported why.
    results: RefCell<HashMap<NodeId, Option<Value>>>,
    /// The columns that kept results have worked out over each node, so that no other reader of it does so again.
    columns: RefCell<HashMap<NodeId, Vec<ComputedColumn>>>,
    /// Counts as expressions look them up. Each is made once, so that equal expressions are quick to tell.
    count_tables: RefCell<HashMap<NodeId, Arc<SideTable>>>,
    /// The names of the steps that are under way.
    open: RefCell<Vec<String>>,
    /// Those that are done, in order.
    pub steps: RefCell<Vec<(NodeId, Step)>>,
    pub lessons: RefCell<Vec<Lesson>>,
    /// What the data leaves open, and so has had its first reading.
    pub guesses: RefCell<BTreeMap<Arc<Ambiguity>, NodeId>>,
    pub diagnostics: RefCell<Vec<Diagnostic>>,
}

fn mismatch<T>(id: &NodeId) -> Result<T> {
    Err(Failure::internal(format!("`{id}` gives another kind of value")))
}

impl Executor {
    /// The nodes of `statistics` are not run, and have those values.
    pub fn new(
        plan: Rc<RefCell<Plan>>,
        environment: Environment,
        statistics: impl IntoIterator<Item = (NodeId, Statistic)>,
    ) -> Self {
        let results = statistics.into_iter().map(|(id, value)| (id, Some(Value::Statistic(value))));
        let (aim, columns, count_tables, open, steps, lessons, guesses, diagnostics) = Default::default();
        Self {
            plan,
            environment,
            aim,
            results: RefCell::new(results.collect()),
            columns,
            count_tables,
            open,
            steps,
            lessons,
            guesses,
            diagnostics,
        }
    }

    pub fn plan(&self) -> Ref<'_, Plan> {
        self.plan.borrow()
    }

    pub fn memory(&self) -> &Memory {
        &self.environment.engine.memory
    }

    /// The cluster, if there is one and `tables` have any rows for it.
    fn backend<'a>(&self, tables: impl IntoIterator<Item = &'a Rows>) -> &dyn Backend {
        match &self.environment.cluster {
            Some(cluster) if tables.into_iter().any(|rows| !rows.is_empty()) => &**cluster,
            _ => &self.environment.engine,
        }
    }

    fn any_backend(&self) -> &dyn Backend {
        self.environment.cluster.as_deref().unwrap_or(&self.environment.engine)
    }

    pub fn scanner(&self) -> Scanner {
        self.any_backend().scanner()
    }

    fn warn(&self, warning: Diagnostic) {
        self.diagnostics.borrow_mut().push(warning);
    }

    /// Has a node give these rows, and not run.
    pub fn set_rows(&self, id: &NodeId, batches: Vec<hil_columns::Batch>) {
        let rows = Rows { types: self.plan()[id].types.clone(), batches };
        self.results.borrow_mut().insert(id.clone(), Some(Value::Rows(rows)));
    }

    pub fn has_run(&self, id: &NodeId) -> bool {
        self.results.borrow().contains_key(id)
    }

    pub fn rows(&self, id: &NodeId) -> Result<Rows> {
        match self.value(id)? {
            Value::Rows(rows) => Ok(rows),
            Value::Table(table) => {
                Ok(Rows::of_arrays(self.plan()[id].types.clone(), std::slice::from_ref(table.values())))
            }
            _ => mismatch(id),
        }
    }

    /// With the values of the nodes that it names.
    pub fn resolve(&self, mut expr: Expr) -> Result<Expr> {
        self.resolving(|resolving| expr.resolve(resolving)).map(|_| expr)
    }

    /// The same for every expression of a node.
    pub fn operator<'a>(&self, node: &'a Node) -> Result<Cow<'a, Operator>> {
        if node.facts.is_empty() {
            return Ok(Cow::Borrowed(&node.operator));
        }
        self.resolved(node.operator.clone()).map(Cow::Owned)
    }

    pub fn resolved(&self, operator: Operator) -> Result<Operator> {
        self.resolving(|resolving| operator.resolve(resolving))
    }

    fn resolving<T>(&self, resolve: impl FnOnce(&mut Resolving) -> Result<T>) -> Result<T> {
        let mut resolving = Resolving { fact: &|id| self.fact(id), warnings: Vec::new() };
        resolve(&mut resolving).inspect(|_| self.diagnostics.borrow_mut().extend(resolving.warnings))
    }

    /// Whether the rows of a node outlast their first reader.
    fn is_kept(&self, id: &NodeId) -> bool {
        let (plan, is_step) = (self.plan(), |operator: &Operator| matches!(operator, Operator::Step { .. }));
        plan[id].readers.len() != 1
            || is_step(&plan[id].operator)
            || plan.readers(id).any(|(_, reader)| is_step(reader))
    }

    fn value(&self, id: &NodeId) -> Result<Value> {
        if let Some(known) = self.results.borrow().get(id) {
            return known.clone().ok_or_else(Failure::default);
        }
        self.memory().proceed()?;
        let plan = self.plan();
        let value = match &plan[id].operator {
            Operator::Step { input, name, reported, hints } => self.step(id, input, name, *reported, hints),
            _ => self.run(id, &plan[id]).map_err(|failure| failure.at(plan[id].span)),
        }?;
        if self.is_kept(id) || !matches!(value, Value::Rows(_)) {
            self.results.borrow_mut().insert(id.clone(), Some(value.clone()));
        }
        Ok(value)
    }

    fn run(&self, id: &NodeId, node: &Node) -> Result<Value> {
        Ok(match &node.operator {
            Operator::Records { sides, is_join } => Value::Records(self.records(sides, *is_join)?),
            Operator::Link { .. } => Value::Link(self.link_result(node)?),
            Operator::SideTable(input) => Value::Table(self.side_table(input)?),
            Operator::Index(input) => Value::Table(self.index(input)?),
            Operator::Taxonomy(input) => Value::Taxonomy(self.taxonomy(input)?),
            operator if operator.is_statistic() => Value::Statistic(self.statistic_of(node)?),
            _ => Value::Rows(Rows { types: node.types.clone(), batches: self.batches(id, node)? }),
        })
    }
}
