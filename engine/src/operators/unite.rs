//! The union operators.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use hil_columns::{Batch, Chunk, Memory};
use hil_fusion::union::{self, Argument, MAX_COMBINATIONS, MAX_RESULTS_PER_ROW};
use hil_lang::Diagnostic;
use hil_transform::failure::{Failure, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::rows::{Rows, take_all};

/// Takes the outer union of the arguments, which ends in its hidden columns. Those are given back only by an
/// operator whose results are rows of its input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unite {
    pub operator: union::Operator,
    /// The rows and the columns of each argument.
    pub arguments: Vec<(Range<u32>, Vec<usize>)>,
}

impl Unite {
    /// Each argument has so many rows, and its own columns.
    pub(crate) fn new<'a>(
        operator: &union::Operator,
        arguments: impl Iterator<Item = (usize, &'a Vec<usize>)>,
    ) -> Self {
        let arguments = arguments.scan(0, |next, (rows, columns)| {
            Some((std::mem::replace(next, *next + rows as u32)..*next, columns.clone()))
        });
        Self { operator: operator.clone(), arguments: arguments.collect() }
    }

    pub(crate) fn run(&self, rows: &Rows, memory: &Memory) -> Result<Vec<Batch>> {
        if rows.batches.is_empty() {
            return Ok(Vec::new());
        }
        let (columns, _) = self.of_whole(&rows.whole(memory, "to unite its rows")?)?;
        Chunk::batches(&columns).into_iter().map(|batch| Ok(memory.settle(batch)?)).collect()
    }

    pub fn keeps_rows(&self) -> bool {
        self.operator == union::Operator::Minimum
    }

    /// The results, and the input row that each was made for.
    pub fn of_whole(&self, columns: &[ArrayRef]) -> Result<(Vec<ArrayRef>, UInt32Array)> {
        let (content, hidden) = columns.split_at(columns.len() - 3);
        let arguments = self.arguments.iter().cloned().map(|(rows, columns)| Argument { rows, columns }).collect_vec();
        let united = union::unite(&self.operator, content, &arguments).map_err(|error| match error {
            hil_fusion::Error::TooManyCombinations { rows } => {
                let name =
                    |&row: &u32| hidden[..2].iter().map(|part| part.as_string_view().value(row as usize)).join(":");
                Diagnostic::error(format!(
                    "the rows {} and others combine in too many ways",
                    rows.iter().map(name).join(", ")
                ))
                .hint(format!(
                    "the limits are {MAX_RESULTS_PER_ROW} results from one row, and {MAX_COMBINATIONS} in all"
                ))
                .hint("such rows share only common values; filter them out, or use `fuse by` with an id")
                .into()
            }
            other => Failure::from(other),
        })?;
        let kept = take_all(if self.keeps_rows() { hidden } else { &[] }, &united.origins)?;
        Ok(([united.columns, kept].concat(), united.origins))
    }
}
