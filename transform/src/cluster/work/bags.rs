//! Pig's bags. Each part fills those of one range of the keys.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::route::{KeyOrder, Route};
use crate::cluster::job::Remote;
use crate::cluster::task::Task;
use crate::failure::Result;
use crate::operators::bags::{Bagged, Bagging};
use crate::rows::Rows;
use crate::types::Type;

/// With the types of each input, whose tuples come last.
#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct FillBags(Bagging, Vec<Vec<Type>>);

impl FillBags {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let mut inputs = Vec::new();
        for (table, types) in self.1.iter().enumerate() {
            let rows = task.received_rows(table, types)?;
            inputs.push((rows.only(0..types.len() - 1), rows.only([types.len() - 1])));
        }
        self.0.run(task.runner, &inputs)?.batches.iter().try_for_each(|batch| task.keep_batch(0, batch))
    }
}

impl Remote<'_> {
    pub fn bags(&self, bagging: &Bagging, inputs: &[Bagged]) -> Result<Rows> {
        let heads = Rows::chain(inputs.iter().map(|(heads, _)| heads.clone()));
        let tables = inputs.iter().map(|(heads, tuples)| heads.clone().beside(tuples.clone())).collect_vec();
        let (keys, parts) = (heads.types.len() - 1, self.parts(&tables.iter().collect_vec()));
        let ranges = self.ranges(&heads.only(0..keys), KeyOrder::OfGroups, parts)?;
        let routed = tables.iter().map(|rows| (rows, Route::Range((0..keys).collect(), ranges.clone()))).collect();
        let work = FillBags(bagging.clone(), tables.iter().map(|rows| rows.types.clone()).collect());
        let bags = inputs.iter().map(|(_, tuples)| Type::list(tuples.types[0].clone()));
        Ok(self
            .exchange(routed, work, parts)?
            .rows(0, &[heads.types[keys].clone()].into_iter().chain(bags).collect_vec()))
    }
}
