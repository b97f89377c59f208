//! The union operators.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use hil_fusion::union::{self, Argument, MAX_COMBINATIONS, MAX_RESULTS_PER_ROW};
use hil_lang::Diagnostic;
use hil_storage::held::{Batch, Chunk};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::take_all;
use crate::failure::{Failure, Result};
use crate::rows::Rows;
use crate::runner::Runner;

/// Takes the outer union of the arguments, which ends in its hidden columns. Those are given back only by an
/// operator whose results are rows of its input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unite {
    pub operator: union::Operator,
    /// The rows and the columns of each argument; none if that does not matter.
    pub arguments: Vec<(Range<u32>, Vec<usize>)>,
}

impl Unite {
    pub fn run(&self, rows: &Rows, runner: &Runner) -> Result<Vec<Batch>> {
        if rows.batches.is_empty() {
            return Ok(Vec::new());
        } else if let Some(remote) = runner.remote_for(&[rows]) {
            return remote.unite(self, rows);
        }
        let (columns, _) = self.of_whole(&rows.whole(runner.memory(), "to unite its rows")?)?;
        Chunk::batches(&columns).into_iter().map(|batch| Ok(runner.memory().settle(batch)?)).collect()
    }

    pub fn keeps_rows(&self) -> bool {
        self.operator == union::Operator::Minimum
    }

    /// The results, and the input row that each was made for.
    pub fn of_whole(&self, columns: &[ArrayRef]) -> Result<(Vec<ArrayRef>, UInt32Array)> {
        let (content, hidden) = columns.split_at(columns.len() - 3);
        let mut arguments =
            self.arguments.iter().cloned().map(|(rows, columns)| Argument { rows, columns }).collect_vec();
        if arguments.is_empty() {
            arguments.push(Argument { rows: 0..hidden[0].len() as u32, columns: Vec::new() });
        }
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
