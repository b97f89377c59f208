//! Fusion. Rows are first put in batches of whole groups, unless they are so already.

use hil_columns::{Batch, load_all};
use hil_engine::operators::fuse::Fuser;
use hil_engine::relational::Nulls;
use hil_engine::rows::{Rows, take_all};
use hil_fusion::Groups;
use hil_transform::failure::Result;
use hil_transform::types::Type;
use serde::{Deserialize, Serialize};

use super::route::{Owners, Route};
use super::{int_column, ints};
use crate::job::{Remote, Stage};
use crate::task::Task;

/// It is sent rows' numbers and ids, and sends each row the number of the first in its group.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindLeaders(Owners);

impl FindLeaders {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let columns = task.received(0)?;
        let (groups, numbers) = (Groups::of(&columns[1..])?, ints(&columns[0]));
        let rows = take_all(&columns[..1], &groups.iter().flatten().copied().collect())?.remove(0);
        let leaders = groups.iter().flat_map(|rows| rows.iter().map(|_| numbers[rows[0] as usize]));
        Route::Owner(0, self.0.clone()).send(task, 0, &[rows, int_column(leaders)])
    }
}

/// Keeps the report, and the lineage that goes with it.
#[derive(Serialize, Deserialize)]
pub(crate) struct FuseGroups(Fuser);

impl FuseGroups {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (Self(fuse), rows) = (self, task.own.remove(0));
        let whole = fuse.fusion.learns_trust().then(|| rows.whole(task.memory(), ""));
        let batches = rows.batches.iter().filter(|_| !fuse.fusion.learns_trust()).map(|batch| Ok(load_all(batch)?));
        for columns in whole.into_iter().chain(batches) {
            let (report, lineage) = fuse.fuse_part(&columns?, fuse.with_lineage, task.memory())?;
            for (table, batches) in [report, lineage].iter().enumerate() {
                batches.iter().try_for_each(|batch| task.keep(table, &load_all(batch)?))?;
            }
        }
        Ok(())
    }
}

impl Remote {
    /// Trust is learned from all groups at once, and so in one part.
    pub(crate) fn fuse_groups(&self, fuse: &Fuser, rows: &Rows) -> Result<(Vec<Batch>, Vec<Batch>)> {
        let is_whole = fuse.fusion.learns_trust();
        let rows =
            if is_whole || fuse.has_whole_groups(rows)? { rows } else { &self.grouped(rows, &fuse.fusion.ids)? };
        let parts = if is_whole { 1 } else { self.parts(&[rows]) };
        let [done] = self.run([Stage::over(FuseGroups(fuse.clone()), &[rows], parts)])?;
        Ok((done.rows(0, &[]).batches, done.rows(1, &[]).batches))
    }

    /// Groups come in the order of their first rows.
    fn grouped(&self, rows: &Rows, ids: &[usize]) -> Result<Rows> {
        let (place, owners) = self.placing(rows);
        let keys = rows.numbers(0).beside(rows.only(ids.iter().copied()));
        let dispatch = self.dispatch(vec![(&keys, Route::Hash((1..=ids.len()).collect(), Nulls::Differ))]);
        let [.., placed] = self.run([dispatch, Stage::receiving(FindLeaders(owners), self.parts(&[&keys])), place])?;
        let (_, ranked) = self.ranked(rows, &placed.rows(0, &[Type::Int]), &Rows::default(), 0)?;
        Ok(ranked.only(1..=rows.types.len()))
    }
}
