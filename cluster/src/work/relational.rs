//! Projections, filters, joins and groupings. The engine runs each part.

use hil_engine::relational::Nulls;
use hil_engine::{Backend, Rows};
use hil_transform::failure::Result;
use hil_transform::plan::{Aggregated, Join, JoinType, Pipeline};
use hil_transform::types::Type;
use serde::{Deserialize, Serialize};

use super::route::Route;
use crate::job::{Remote, Stage, split};
use crate::task::Task;

/// One of the tables that it has, or else was sent.
fn table(task: &mut Task, table: usize, types: &[Type]) -> Result<Rows> {
    task.own.get(table).cloned().map_or_else(|| task.received_rows(table, types), Ok)
}

/// Works out its rows, and keeps them in the same batches.
#[derive(Serialize, Deserialize)]
pub(crate) struct Store;

impl Store {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        task.own.remove(0).batches.iter().try_for_each(|batch| task.keep_batch(0, batch))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RunPipeline(Pipeline);

impl RunPipeline {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        task.shelving.pipeline(&task.own[0], &self.0, &[]).map(|rows| task.keep_shelved(rows))
    }
}

/// With the types of each side.
#[derive(Serialize, Deserialize)]
pub(crate) struct Joining(Join, [Vec<Type>; 2]);

impl Joining {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let Self(join, [left, right]) = self;
        let (left, right) = (table(task, 0, left)?, table(task, 1, right)?);
        task.shelving.join_whole(join, [&left, &right]).map(|rows| task.keep_shelved(rows))
    }
}

/// Sends its groups on if a stage follows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Aggregation {
    types: Vec<Type>,
    keys: usize,
    aggregates: Vec<Aggregated>,
}

impl Aggregation {
    fn route(&self) -> Route {
        Route::Hash((0..self.keys).collect(), Nulls::Agree)
    }

    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let rows = table(task, 0, &self.types)?;
        if task.destinations == 0 {
            return task
                .shelving
                .aggregate_whole(&rows, self.keys, &self.aggregates)
                .map(|rows| task.keep_shelved(rows));
        }
        let groups = task.engine.aggregate_whole(&rows, self.keys, &self.aggregates)?.whole(task.memory(), "")?;
        self.route().send(task, 0, &groups)
    }
}

impl Remote {
    pub(crate) fn store_rows(&self, rows: &Rows) -> Result<Rows> {
        Ok(self.map(Store, &[rows])?.rows(0, &rows.types))
    }

    pub(crate) fn run_pipeline(&self, rows: &Rows, pipeline: &Pipeline, types: &[Type]) -> Result<Rows> {
        Ok(self.map(RunPipeline(pipeline.clone()), &[rows])?.rows(0, types))
    }

    /// With no keys, every part has the whole of the right side.
    pub(crate) fn join_parts(&self, join: &Join, [left, right]: [&Rows; 2]) -> Result<Rows> {
        let (work, types) =
            (Joining(join.clone(), [left.types.clone(), right.types.clone()]), join.types([&left.types, &right.types]));
        if !join.keys.is_empty() {
            let keys = <[Vec<usize>; 2]>::from(join.keys.iter().copied().collect::<(Vec<_>, Vec<_>)>());
            let tables = [left, right].into_iter().zip(keys.map(|keys| Route::Hash(keys, Nulls::Differ))).collect();
            return Ok(self.exchange(tables, work, self.parts(&[left, right]))?.rows(0, &types));
        }
        let parts = if matches!(join.kind, JoinType::Inner | JoinType::Left) { self.parts(&[left]) } else { 1 };
        let parts = split(left, parts).into_iter().map(|run| vec![run, right.clone()]).collect();
        let [done] = self.run([Stage::with(work, parts)])?;
        Ok(done.rows(0, &types))
    }

    /// Where it can, each part sums up its own rows first, so that a common key sends little.
    pub(crate) fn aggregate_parts(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        let (types, senders) = (Aggregated::types(&rows.types[..keys], aggregates), self.parts(&[rows]));
        let whole = Aggregation { types: rows.types.clone(), keys, aggregates: aggregates.to_vec() };
        let (first, last) = match Aggregated::merging(aggregates, keys) {
            Some(aggregates) => {
                (Stage::over(whole, &[rows], senders), Aggregation { types: types.clone(), keys, aggregates })
            }
            None => (self.dispatch(vec![(rows, whole.route())]), whole),
        };
        let [_, done] = self.run([first, Stage::receiving(last, if keys == 0 { 1 } else { senders })])?;
        Ok(done.rows(0, &types))
    }
}
