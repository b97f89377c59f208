//! Filters, projections and unnesting, on one batch at a time.

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use arrow::compute::{FilterBuilder, take};
use arrow::datatypes::DataType;
use hil_columns::{BATCH_ROWS, Batch, Memory, batch_len};
use hil_transform::arrays;
use hil_transform::expr::{Expr, evaluate_all};
use hil_transform::failure::{Result, in_order};
use hil_transform::plan::{Pipeline, RowOperator};
use itertools::Itertools;
use rayon::prelude::*;

use crate::rows::Rows;

/// Up to this size, what one batch is unnested to stays one batch, and so keeps its entities whole.
const MOST_UNNESTED: usize = 8 * BATCH_ROWS;

/// Keeps the results in `memory`, in the order of their rows.
pub fn run_all(pipeline: &Pipeline, rows: &Rows, memory: &Memory) -> Result<Vec<Batch>> {
    let of_batch = |batch: &Batch| {
        let mut results = Vec::new();
        run_batch(pipeline, batch, &mut |columns| {
            results.push(memory.keep_all(columns)?);
            Ok(())
        })?;
        Result::Ok(results)
    };
    Ok(in_order(rows.batches.par_iter().with_max_len(1).map(of_batch))?.concat())
}

/// As [`run`]. Only the columns that it reads are loaded.
pub(crate) fn run_batch(
    pipeline: &Pipeline,
    batch: &Batch,
    emit: &mut dyn FnMut(Vec<ArrayRef>) -> Result<()>,
) -> Result<()> {
    let read = match pipeline.0.first() {
        Some(RowOperator::Project(exprs)) => exprs.iter().flat_map(Expr::slots).unique().collect_vec(),
        _ => (0..batch.len()).collect(),
    };
    let mut columns = vec![new_empty_array(&DataType::Null); batch.len()];
    for column in read {
        columns[column] = batch[column].load()?;
    }
    run(&pipeline.0, columns, batch_len(batch), emit)
}

/// Gives `emit` the results of so many `rows`, in batches that are not empty.
pub fn run(
    operators: &[RowOperator],
    columns: Vec<ArrayRef>,
    rows: usize,
    emit: &mut dyn FnMut(Vec<ArrayRef>) -> Result<()>,
) -> Result<()> {
    match operators {
        _ if rows == 0 => Ok(()),
        [] => emit(columns),
        [RowOperator::Project(exprs), rest @ ..] => run(rest, project(exprs, &columns, rows)?, rows, emit),
        [RowOperator::Filter(condition), rest @ ..] => {
            let kept = FilterBuilder::new(condition.evaluate(&columns, rows)?.as_boolean()).optimize().build();
            run(rest, columns.iter().map(|column| kept.filter(column)).try_collect()?, kept.count(), emit)
        }
        [RowOperator::Unnest(places), rest @ ..] => {
            let lists: Vec<_> = places.iter().map(|&place| arrays::compact(&columns[place])).try_collect()?;
            let parents = arrays::parents(&lists[0]);
            let has_one_each = parents.len() == rows && parents.values().is_sorted_by(|a, b| a < b);
            (0..parents.len()).step_by(MOST_UNNESTED).try_for_each(|start| {
                let rows = MOST_UNNESTED.min(parents.len() - start);
                let column = |(place, column): (usize, &ArrayRef)| match places.iter().position(|&list| list == place) {
                    Some(list) => Ok(lists[list].values().slice(start, rows)),
                    None if has_one_each => Ok(column.slice(start, rows)),
                    None => take(column, &parents.slice(start, rows), None),
                };
                run(rest, columns.iter().enumerate().map(column).try_collect()?, rows, emit)
            })
        }
    }
}

pub fn project(exprs: &[Expr], columns: &[ArrayRef], rows: usize) -> Result<Vec<ArrayRef>> {
    evaluate_all(&exprs.iter().collect_vec(), columns, rows)
}
