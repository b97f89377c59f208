//! The part of a plan that a store's records go through, with all that it takes from elsewhere filled in.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array};
use arrow::compute::{concat, sort_to_indices};
use foldhash::HashMap;
use hil_columns::{Batch, Memory, load_all};
use hil_engine::Executor;
use hil_engine::operators::fuse::Fuser;
use hil_engine::operators::pipeline;
use hil_engine::rows::take_all;
use hil_transform::NodeId;
use hil_transform::expr::Expr;
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{Input, Join, JoinType, Operator, Pipeline, Report, RowOperator};
use itertools::Itertools;

use super::join::IndexedJoin;

/// The columns of some rows. There is always one, so they have a length.
pub(super) type Columns = Vec<ArrayRef>;

/// Its nodes go by their places, and each reads only earlier ones.
#[derive(Default)]
pub(super) struct Flow {
    nodes: Vec<(Stage, Vec<usize>)>,
    places: HashMap<NodeId, usize>,
}

/// Each is one of the engine's operators.
enum Stage {
    Source(String),
    /// The entity's relation, with whole entities.
    Entities,
    Union,
    Pipeline(Pipeline),
    Number,
    /// By the column that has the rows' positions. What `order by` adds to that would depend on other records.
    Sort(usize),
    Join(Box<IndexedJoin>),
    /// With the columns that it reads.
    Fuse(Box<Fuser>, Vec<Expr>),
}

/// What a flow starts from, and what it has worked out.
#[derive(Default)]
pub(super) struct Run<'a> {
    pub sources: HashMap<&'a str, Columns>,
    pub entities: Option<Columns>,
    pub wants_lineage: bool,
    /// What the fusion gave: the id of each row, and the lineage.
    pub fused: Option<(ArrayRef, Vec<Batch>)>,
    known: HashMap<usize, Vec<Columns>>,
}

/// `None` if there are no batches.
pub(super) fn concatenated(batches: &[Columns]) -> Result<Option<Columns>> {
    let column = |place: usize| Ok(concat(&batches.iter().map(|columns| columns[place].as_ref()).collect_vec())?);
    batches.first().map(|first| (0..first.len()).map(column).collect()).transpose()
}

impl Flow {
    /// Adds a node that has been [checked](super::incremental::Changing::check), and returns its place.
    pub fn add(&mut self, executor: &Executor, id: &NodeId) -> Result<usize> {
        if let Some(&place) = self.places.get(id) {
            return Ok(place);
        }
        let plan = executor.plan();
        let (node, inputs) = (&plan[id], plan[id].operator.inputs());
        let join = |join: Join, [left, right]: &[NodeId; 2]| {
            let join = IndexedJoin::new(
                join,
                plan[left].types.clone(),
                &executor.rows(right)?,
                executor.environment.engine.clone(),
            );
            join.map(|join| Stage::Join(join.into()))
        };
        let (stage, inputs) = match &node.operator {
            Operator::Step { input, .. } | Operator::Check(input, _) => return self.add(executor, input),
            Operator::Input(Input::Source(name), _) => (Stage::Source(name.clone()), Vec::new()),
            Operator::Entities(_) => (Stage::Entities, Vec::new()),
            Operator::Union(_) => (Stage::Union, inputs),
            Operator::Number(_) => (Stage::Number, inputs),
            Operator::Sort { keys, .. } => (Stage::Sort(keys[keys.len() - 1].0), inputs),
            Operator::Fuse(_) => executor
                .fuser(id, Report::Golden)
                .map(|(fuser, columns)| (Stage::Fuse(fuser.into(), columns), inputs))?,
            Operator::Pairs { link, sides, .. } => (join(similarity_join(executor, link)?, sides)?, vec![&sides[0]]),
            _ => match executor.operator(node)?.into_owned() {
                Operator::Project { exprs, .. } => {
                    (Stage::Pipeline(Pipeline(vec![RowOperator::Project(exprs)])), inputs)
                }
                Operator::Pipeline { pipeline, .. } => (Stage::Pipeline(pipeline), inputs),
                Operator::Join { join: resolved, sides, .. } => (join(resolved, &sides)?, vec![inputs[0]]),
                _ => return Err(Failure::internal(format!("a store cannot run `{id}`"))),
            },
        };
        let inputs = inputs.into_iter().map(|input| self.add(executor, input)).try_collect()?;
        self.nodes.push((stage, inputs));
        self.places.insert(id.clone(), self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    /// No batch is empty. The rows of one record come in the same order, whichever others are there.
    pub fn run(&self, place: usize, run: &mut Run) -> Result<Vec<Columns>> {
        if let Some(known) = run.known.get(&place) {
            return Ok(known.clone());
        }
        let (stage, inputs) = &self.nodes[place];
        let inputs: Vec<Columns> = inputs.iter().map(|&input| self.run(input, run)).flatten_ok().try_collect()?;
        let mut batches = stage.run(inputs, run)?;
        batches.retain(|columns| columns.first().is_some_and(|column| !column.is_empty()));
        run.known.insert(place, batches.clone());
        Ok(batches)
    }
}

/// A join with no equality, which a batch leaves to the matcher. Nothing reads the score or the rule that this lacks.
fn similarity_join(executor: &Executor, link: &NodeId) -> Result<Join> {
    let plan = executor.plan();
    let Operator::Link { link, .. } = executor.operator(&plan[link])?.into_owned() else {
        return Err(Failure::internal("a node is no link"));
    };
    let slots = link.slots.concat();
    let column = |slot| slots.iter().position(|&known| known == slot).unwrap_or_default();
    let condition = link.rules.first().map(|(_, condition)| condition.renumber(column));
    Ok(Join { kind: JoinType::Inner, keys: Vec::new(), condition, outputs: (0..slots.len()).collect() })
}

impl Stage {
    fn run(&self, inputs: Vec<Columns>, run: &mut Run) -> Result<Vec<Columns>> {
        let mut batches = Vec::new();
        match self {
            Self::Source(name) => batches.extend(run.sources.get(name.as_str()).cloned()),
            Self::Entities => batches.extend(run.entities.clone()),
            Self::Union => batches = inputs,
            Self::Pipeline(Pipeline(operators)) => {
                for columns in inputs {
                    let rows = columns[0].len();
                    pipeline::run(operators, columns, rows, &mut |columns| {
                        batches.push(columns);
                        Ok(())
                    })?;
                }
            }
            Self::Number => {
                let mut next = 1;
                for mut columns in inputs {
                    let numbers = next..next + columns[0].len() as i64;
                    next = numbers.end;
                    columns.push(Arc::new(Int64Array::from_iter_values(numbers)));
                    batches.push(columns);
                }
            }
            Self::Sort(position) => {
                if let Some(columns) = concatenated(&inputs)? {
                    batches.push(take_all(&columns, &sort_to_indices(&columns[*position], None, None)?)?);
                }
            }
            Self::Join(join) => batches = inputs.iter().map(|columns| join.run(columns)).flatten_ok().try_collect()?,
            Self::Fuse(fuser, exprs) => {
                let Some(columns) = concatenated(&inputs)? else { return Ok(batches) };
                let (columns, lineage) = (
                    pipeline::project(exprs, &columns, columns[0].len())?,
                    run.wants_lineage.then_some(Report::Lineage),
                );
                let (golden, lineage) = fuser.fuse_part(&columns, lineage, &Memory::default())?;
                batches.extend(golden.first().map(|batch| load_all(batch)).transpose()?);
                run.fused = batches.first().map(|columns| (columns[0].clone(), lineage));
            }
        }
        Ok(batches)
    }
}
