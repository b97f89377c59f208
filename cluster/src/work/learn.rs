//! Learning a link's weights. One part draws the sample that a single machine would, reading the blocks as it needs them.

use arrow::array::AsArray;
use hil_engine::operators::features::PortableColumns;
use hil_engine::operators::link::Learning;
use hil_engine::rows::Rows;
use hil_matcher::blocking::parted::StoredBlocks;
use hil_matcher::program::Program;
use hil_matcher::value_hash;
use hil_model::Learned;
use hil_transform::failure::Result;
use serde::{Deserialize, Serialize};

use super::blocks::{Blocks, read_blocks};
use super::link::{Sides, ids};
use crate::job::{Remote, Stage};
use crate::task::Task;

/// It has the blocks, the keys of all rows, and then the link's tables.
#[derive(Serialize, Deserialize)]
pub(crate) struct Learn {
    portable: PortableColumns,
    program: Program,
    learning: Learning,
    upper_count: u64,
}

impl Learn {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (members, tables, mut seeds) = (task.own[0].chunks(0), &task.own[2..], Vec::new());
        for keys in task.own[1].chunks(0) {
            seeds.extend(keys.load()?.as_string_view().iter().map(|key| value_hash(key.unwrap_or_default())));
        }
        let (features, [_, records]) = (self.portable.with_rows(tables, task.memory()), ids(tables)?);
        let read = |batch: usize| Ok(read_blocks(&members[batch].load()?).collect());
        let blocks =
            StoredBlocks { batches: members.len(), read: &read, records: &records, upper_count: self.upper_count };
        task.note(&self.learning.run(&self.program, &features.tables(), &blocks, &seeds, || Ok(()))?)
    }
}

impl Remote {
    pub(super) fn learn(
        &self,
        learning: &Learning,
        program: &Program,
        sides: &Sides,
        blocks: &Blocks,
        keys: &Rows,
    ) -> Result<Option<Learned>> {
        let ((portable, tables), upper_count) =
            (sides.portable(&sides.columns.operands(program)), self.upper_count(sides, blocks)?);
        let work = Learn { portable, program: program.clone(), learning: learning.clone(), upper_count };
        let [done] =
            self.run([Stage::with(work, vec![[vec![blocks.members.clone(), keys.clone()], tables].concat()])])?;
        Ok(done.notes()?.pop().flatten())
    }
}
