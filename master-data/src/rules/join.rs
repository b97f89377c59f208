//! Joining a few rows with a table that does not change.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::row::{OwnedRow, RowConverter, SortField};
use foldhash::HashMap;
use hil_columns::load_all;
use hil_engine::rows::take_all;
use hil_engine::{Engine, Rows};
use hil_transform::failure::Result;
use hil_transform::plan::Join;
use hil_transform::types::Type;
use itertools::Itertools;

/// The engine joins. An index first narrows the table to the rows that can match, so its size does not matter.
pub(super) struct IndexedJoin {
    join: Join,
    engine: Engine,
    types: [Vec<Type>; 2],
    table: Vec<ArrayRef>,
    converter: RowConverter,
    rows_by_key: HashMap<OwnedRow, Vec<u32>>,
}

impl IndexedJoin {
    pub fn new(join: Join, left: Vec<Type>, right: &Rows, engine: Engine) -> Result<Self> {
        let table = right.whole(&engine.memory, "to join it")?;
        let keys = join.keys.iter().map(|&(_, key)| table[key].clone()).collect_vec();
        let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let mut rows_by_key: HashMap<OwnedRow, Vec<u32>> = HashMap::default();
        for (key, row) in converter.convert_columns(&keys)?.iter().zip(0..) {
            rows_by_key.entry(key.owned()).or_default().push(row);
        }
        Ok(Self { join, engine, types: [left, right.types.clone()], table, converter, rows_by_key })
    }

    fn narrowed(&self, left: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        if self.join.keys.is_empty() {
            return Ok(self.table.clone());
        }
        let keys =
            self.converter.convert_columns(&self.join.keys.iter().map(|&(key, _)| left[key].clone()).collect_vec())?;
        let rows = keys.iter().unique().filter_map(|key| self.rows_by_key.get(&key.owned())).flatten();
        take_all(&self.table, &UInt32Array::from_iter_values(rows.copied()))
    }

    /// In no order.
    pub fn run(&self, left: &[ArrayRef]) -> Result<Vec<Vec<ArrayRef>>> {
        let sides = [
            Rows::of_arrays(self.types[0].clone(), left),
            Rows::of_arrays(self.types[1].clone(), &self.narrowed(left)?),
        ];
        self.engine.join_whole(&self.join, sides.each_ref())?.batches.iter().map(|batch| Ok(load_all(batch)?)).collect()
    }
}
