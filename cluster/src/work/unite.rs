//! The union operators. Rows that differ in a column which is never null do not combine, so such columns part them.

use arrow::array::Array;
use hil_columns::Batch;
use hil_engine::operators::unite::Unite;
use hil_engine::relational::Nulls;
use hil_engine::rows::{Rows, take_all};
use hil_fusion::union::Operator;
use hil_transform::expr::Direction;
use hil_transform::failure::Result;
use hil_transform::relation::Hidden;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::ints;
use super::route::Route;
use crate::job::Remote;
use crate::task::Task;

/// Notes whether each column has a null.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindNulls;

impl FindNulls {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let has_null = task.own(0)?.iter().map(|column| column.logical_null_count() > 0).collect_vec();
        task.note(&has_null)
    }
}

/// Its rows end in their numbers, and its results in that of the row that each was made for.
#[derive(Serialize, Deserialize)]
pub(crate) struct UniteRows(Unite);

impl UniteRows {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (mut unite, mut columns) = (self.0.clone(), task.received(0)?);
        let numbers = columns.split_off(columns.len() - 1);
        let own = |row: u32| ints(&numbers[0]).partition_point(|&number| number < row.into()) as u32;
        unite.arguments.iter_mut().for_each(|(rows, _)| *rows = own(rows.start)..own(rows.end));
        let (results, origins) = unite.of_whole(&columns)?;
        task.keep(0, &[results, take_all(&numbers, &origins)?].concat())
    }
}

impl Remote {
    pub(crate) fn unite_parts(&self, unite: &Unite, rows: &Rows) -> Result<Vec<Batch>> {
        let content = rows.types.len() - Hidden::ALL.len();
        let keys = match &unite.operator {
            Operator::Merge { on, .. } => on.clone(),
            _ if content == 0 => Vec::new(),
            _ => {
                let nulls = self.map(FindNulls, &[&rows.only(0..content)])?.notes::<Vec<bool>>()?;
                (0..content).filter(|&column| nulls.iter().all(|part| !part[column])).collect()
            }
        };
        let (numbered, parts) =
            (rows.clone().beside(rows.numbers(0)), if keys.is_empty() { 1 } else { self.parts(&[rows]) });
        let width = if unite.keeps_rows() { rows.types.len() } else { content };
        let done =
            self.exchange(vec![(&numbered, Route::Hash(keys, Nulls::Agree))], UniteRows(unite.clone()), parts)?;
        let mut united = done.rows(0, &[&rows.types[..width], &[Type::Int]].concat());
        if parts > 1 {
            united = self.sort_ranges(&united, &[(width, Direction::default())], None)?;
        }
        Ok(united.only(0..width).batches)
    }
}
