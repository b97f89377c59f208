//! Pig's bags. Each part fills those of one range of the keys.

use hil_engine::operators::bags::Bagging;
use hil_engine::rows::Rows;
use hil_transform::failure::Result;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::route::{KeyOrder, Route};
use crate::job::Remote;
use crate::task::Task;

/// With the types of each input, whose tuples come last.
#[derive(Serialize, Deserialize)]
pub(crate) struct FillBags(Bagging, Vec<Vec<Type>>);

impl FillBags {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let inputs: Vec<Rows> =
            self.1.iter().enumerate().map(|(table, types)| task.received_rows(table, types)).try_collect()?;
        self.0.run(&task.engine, &inputs)?.batches.iter().try_for_each(|batch| task.keep_batch(0, batch))
    }
}

impl Remote {
    pub(crate) fn fill_bags(&self, bagging: &Bagging, tables: &[Rows]) -> Result<Rows> {
        let heads = Rows::chain(tables.iter().map(|rows| rows.only(0..rows.types.len() - 1)));
        let (keys, parts) = (heads.types.len() - 1, self.parts(&tables.iter().collect_vec()));
        let ranges = self.ranges(&heads.only(0..keys), KeyOrder::OfGroups, parts)?;
        let routed = tables.iter().map(|rows| (rows, Route::Range((0..keys).collect(), ranges.clone()))).collect();
        let work = FillBags(bagging.clone(), tables.iter().map(|rows| rows.types.clone()).collect());
        let bags = tables.iter().map(|rows| Type::list(rows.types[keys + 1].clone()));
        Ok(self
            .exchange(routed, work, parts)?
            .rows(0, &[heads.types[keys].clone()].into_iter().chain(bags).collect_vec()))
    }
}
