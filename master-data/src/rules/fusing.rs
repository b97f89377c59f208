//! The golden records of some entities.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use hil_columns::Batch;
use hil_engine::rows::take_all;
use hil_transform::failure::Result;
use itertools::Itertools;

use super::compile::Rules;
use super::flow::{Run, concatenated};
use super::prepared::Record;

#[derive(Default)]
pub struct Fused {
    /// Of each golden record, ascending.
    pub ids: Vec<u64>,
    /// Empty if there are none.
    pub golden: Vec<ArrayRef>,
    /// The columns that every relation has after its own.
    pub hidden: Vec<ArrayRef>,
    /// The id, then `column, value, function, source, key`.
    pub lineage: Vec<Batch>,
}

impl Rules {
    /// The golden records of whole entities. `ids` has the entity of each record.
    pub fn fuse(&self, records: &[Record], ids: &[u64], wants_lineage: bool) -> super::Result<Fused> {
        Ok(self.fused(records, ids, wants_lineage)?)
    }

    /// The rows that the entity's relation has for them, if any.
    pub fn entity_rows(&self, records: &[Record], ids: &[u64]) -> super::Result<Option<Vec<ArrayRef>>> {
        Ok(self.members_in(&mut self.start(records)?, records, ids)?)
    }

    fn members_in(&self, run: &mut Run, records: &[Record], ids: &[u64]) -> Result<Option<Vec<ArrayRef>>> {
        let batches = self.flow.run(self.members, run)?;
        let Some(columns) = concatenated(&batches)? else { return Ok(None) };
        let ids = self.owners(records, 0, &batches).into_iter().map(|record| ids[record as usize] as i64);
        let (ids, order): (Vec<i64>, Vec<u32>) = ids.zip(0..).sorted_unstable().unzip();
        let ids: ArrayRef = Arc::new(Int64Array::from(ids));
        Ok(Some([vec![ids], take_all(&columns, &order.into())?].concat()))
    }

    fn fused(&self, records: &[Record], ids: &[u64], wants_lineage: bool) -> Result<Fused> {
        let mut run = self.start(records)?;
        (run.entities, run.wants_lineage) = (self.members_in(&mut run, records, ids)?, wants_lineage);
        let Some((mut golden, (ids, lineage))) = self.flow.run(self.golden, &mut run)?.pop().zip(run.fused) else {
            return Ok(Fused::default());
        };
        let hidden = golden.split_off(self.golden_schema().fields().len());
        Ok(Fused {
            ids: ids.as_primitive::<Int64Type>().values().iter().map(|&id| id as u64).collect(),
            golden,
            hidden,
            lineage,
        })
    }
}
