//! An index: for each key, the set of its entries in the order of their records.

use std::sync::Arc;

use arrow::array::{Array, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use hil_columns::Memory;
use hil_fusion::resolve::key_order;
use hil_transform::arrays;
use hil_transform::expr::{Expr, Op, SideTable};
use hil_transform::failure::Result;
use hil_transform::types::Type;
use rayon::prelude::*;

use crate::rows::Rows;

/// From the columns of [`Operator::Index`](hil_transform::plan::Operator::Index).
pub(crate) fn build(rows: &Rows, memory: &Memory) -> Result<Arc<SideTable>> {
    let (columns, entries) = (rows.whole(memory, "to make an index")?, Type::list(rows.types[1].clone()));
    let [keys, sources, record_keys] = [0, 3, 4].map(|place| columns[place].as_string_view());
    let ranks = columns[2].as_primitive::<Int64Type>();
    let mut rows: Vec<usize> = (0..keys.len()).filter(|&row| keys.is_valid(row)).collect();
    let place = |row: usize| (keys.value(row), ranks.value(row), sources.value(row));
    rows.par_sort_by(|&a, &b| {
        place(a).cmp(&place(b)).then_with(|| key_order(record_keys.value(a), record_keys.value(b)))
    });
    let runs = || rows.chunk_by(|&a, &b| keys.value(a) == keys.value(b));
    let values = take(&columns[1], &UInt32Array::from_iter_values(rows.iter().map(|&row| row as u32)), None)?;
    let lists = arrays::build(runs().map(<[_]>::len), values, None)?;
    let distinct = Expr::new(Op::Distinct, [Expr::column(0, entries.clone())], entries);
    let sets = distinct.evaluate(std::slice::from_ref(&lists), lists.len())?;
    Ok(SideTable::new(runs().map(|run| Some(keys.value(run[0]))).collect(), sets))
}
