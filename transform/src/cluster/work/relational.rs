//! Projections, filters, joins and groupings. DataFusion runs each part.

use serde::{Deserialize, Serialize};

use super::route::Route;
use crate::cluster::job::{Remote, Stage, split};
use crate::cluster::task::Task;
use crate::expr::Expr;
use crate::failure::Result;
use crate::plan::{Aggregated, Columns, JoinType, Nulls, Pipeline, Plan};
use crate::rows::Rows;
use crate::types::Type;

fn types(columns: &Columns) -> Vec<Type> {
    columns.iter().map(|(_, ty)| ty.clone()).collect()
}

/// One of the tables that it has, or else was sent.
fn scan(task: &mut Task, table: usize, columns: &Columns) -> Result<Plan> {
    let rows = task.own.get(table).cloned().map_or_else(|| task.received_rows(table, &types(columns)), Ok)?;
    Plan::scan_into(&rows, columns.clone())
}

/// Works out its rows, and keeps them in the same batches.
#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct Store;

impl Store {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        task.own.remove(0).batches.iter().try_for_each(|batch| task.keep_batch(0, batch))
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct RunPipeline(Pipeline);

impl RunPipeline {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        task.keep_plan(&self.0.over(&task.own[0])?)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Joining {
    pub sides: [Columns; 2],
    pub kind: JoinType,
    pub keys: Vec<(usize, usize)>,
    pub conditions: Vec<Expr>,
}

impl Joining {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (left, right) = (scan(task, 0, &self.sides[0])?, scan(task, 1, &self.sides[1])?);
        task.keep_plan(&left.join_whole(right, self.kind, &self.keys, self.conditions.clone())?)
    }
}

/// Sends its groups on if a stage follows.
#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct Aggregation {
    columns: Columns,
    keys: usize,
    aggregates: Vec<Aggregated>,
}

impl Aggregation {
    fn route(&self) -> Route {
        Route::Hash((0..self.keys).collect(), Nulls::Agree)
    }

    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let plan = scan(task, 0, &self.columns)?.aggregate_whole(self.keys, &self.aggregates)?;
        if task.destinations == 0 {
            return task.keep_plan(&plan);
        }
        let groups = task.runner.collect(plan)?.whole(task.memory(), "")?;
        self.route().send(task, 0, &groups)
    }
}

impl Remote<'_> {
    pub fn store(&self, rows: &Rows) -> Result<Rows> {
        Ok(self.map(Store, &[rows])?.rows(0, &rows.types))
    }

    pub fn run_pipeline(&self, rows: &Rows, pipeline: &Pipeline, types: &[Type]) -> Result<Rows> {
        Ok(self.map(RunPipeline(pipeline.clone()), &[rows])?.rows(0, types))
    }

    /// `keys` has the places of each side's. With none, every part has the whole of the right side.
    pub fn join(&self, join: Joining, [left, right]: [&Rows; 2], keys: [Vec<usize>; 2]) -> Result<Rows> {
        let types = types(&join.sides.concat());
        if !join.keys.is_empty() {
            let tables = [left, right].into_iter().zip(keys.map(|keys| Route::Hash(keys, Nulls::Differ))).collect();
            return Ok(self.exchange(tables, join, self.parts(&[left, right]))?.rows(0, &types));
        }
        let parts = if matches!(join.kind, JoinType::Inner | JoinType::Left) { self.parts(&[left]) } else { 1 };
        let parts = split(left, parts).into_iter().map(|run| vec![run, right.clone()]).collect();
        let [done] = self.run([Stage::with(join, parts)])?;
        Ok(done.rows(0, &types))
    }

    /// Where it can, each part sums up its own rows first, so that a common key sends little.
    pub fn aggregate(&self, rows: &Rows, columns: Columns, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        let types: Vec<Type> = rows.types[..keys].iter().chain(aggregates.iter().map(|own| &own.ty)).cloned().collect();
        let (whole, senders) = (Aggregation { columns, keys, aggregates: aggregates.to_vec() }, self.parts(&[rows]));
        let (first, last) = match Aggregated::merging(aggregates, keys) {
            Some(aggregates) => {
                let columns = types.iter().cloned().enumerate().collect();
                (Stage::over(whole, &[rows], senders), Aggregation { columns, keys, aggregates })
            }
            None => (self.dispatch(vec![(rows, whole.route())]), whole),
        };
        let [_, done] = self.run([first, Stage::receiving(last, if keys == 0 { 1 } else { senders })])?;
        Ok(done.rows(0, &types))
    }
}
