//! The union operators of Bleiholder and Naumann (2008), over the outer union of their arguments.

mod complement;
mod disjunction;
mod merge;

use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::cells::Cells;
use crate::coded::Coded;
use crate::subsumption::survivors;

/// One row may feed this many results, beyond one for each row that it combines with directly.
pub const MAX_RESULTS_PER_ROW: usize = 10_000;

/// The most pairs of rows that may combine, and the most results.
pub const MAX_COMBINATIONS: usize = 50_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Minimum,
    Complement,
    FullDisjunction,
    Merge { on: Vec<usize>, prioritized: bool },
}

/// Where one argument lies in the outer union.
#[derive(Clone, Debug)]
pub struct Argument {
    pub rows: Range<u32>,
    pub columns: Vec<usize>,
}

pub struct United {
    pub columns: Vec<ArrayRef>,
    /// The input row that each result was made for, and that it is in a minimum union. They never descend.
    pub origins: UInt32Array,
}

pub fn unite(operator: &Operator, columns: &[ArrayRef], arguments: &[Argument]) -> Result<United> {
    let cells: Vec<Cells> = columns.par_iter().map(Cells::new).collect::<Result<_>>()?;
    let rows: Vec<u32> = arguments.iter().flat_map(|argument| argument.rows.clone()).collect();
    let table = Coded::new(&cells.iter().collect::<Vec<_>>(), &rows);
    let (table, kept): (Coded, fn(&Coded) -> Vec<u32>) = match operator {
        Operator::Minimum => (table, survivors),
        Operator::Complement => (complement::complete(&table)?, survivors),
        Operator::FullDisjunction => (disjunction::combine(&table, arguments)?, survivors),
        Operator::Merge { on, prioritized } => (merge::fold(&table, arguments, on, *prioritized)?, Coded::distinct),
    };
    let kept = kept(&table);
    let columns = columns.par_iter().enumerate().map(|(place, column)| {
        let holders: UInt32Array = kept.iter().map(|&row| table.code(row, place).checked_sub(1)).collect();
        Ok(take(column, &holders, None)?)
    });
    let origin = |&row: &u32| table.origins.get(row as usize).copied().unwrap_or(row);
    Ok(United { columns: columns.collect::<Result<_>>()?, origins: kept.iter().map(origin).collect() })
}

/// Names a few of the rows at fault.
fn too_many(rows: impl IntoIterator<Item = u32>) -> crate::Error {
    crate::Error::TooManyCombinations { rows: rows.into_iter().take(5).collect() }
}
