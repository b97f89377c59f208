//! The per-record columns of some rows of a link, all in memory.

use arrow::array::ArrayRef;
use foldhash::HashMap;

use crate::operand::{Operand, Side};
use crate::{Column, Error, Result};

/// The rows of one table to deduplicate, or of two to link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub left: usize,
    pub right: Option<usize>,
}

impl Sizes {
    pub fn is_one_table(self) -> bool {
        self.right.is_none()
    }

    pub fn rows(self, side: Side) -> usize {
        self.right.filter(|_| side == Side::Right).unwrap_or(self.left)
    }

    /// Where the right side starts when the rows of both sides are numbered straight through.
    pub fn right_start(self) -> usize {
        self.right.map_or(0, |_| self.left)
    }

    pub fn total_rows(self) -> usize {
        self.left + self.right.unwrap_or(0)
    }

    pub fn possible_pairs(self) -> u64 {
        let left = self.left as u64;
        self.right.map_or(left * left.saturating_sub(1) / 2, |right| left * right as u64)
    }

    /// One name for a column that both sides of a deduplication read.
    pub(crate) fn stored(self, operand: Operand) -> Operand {
        if self.is_one_table() { Operand::left(operand.column) } else { operand }
    }
}

pub struct Records {
    pub(crate) sizes: Sizes,
    pub(crate) columns: HashMap<Operand, Column>,
}

impl Records {
    pub fn of(left: &[ArrayRef], right: Option<&[ArrayRef]>) -> Self {
        let rows = |columns: &[ArrayRef]| columns.first().map_or(0, |column| column.len());
        let lefts = (0..).map(Operand::left).zip(left);
        let columns = lefts.chain((0..).map(Operand::right).zip(right.unwrap_or_default()));
        Self {
            sizes: Sizes { left: rows(left), right: right.map(rows) },
            columns: columns.map(|(operand, values)| (operand, values.clone().into())).collect(),
        }
    }

    pub fn column(&self, operand: Operand) -> Result<&Column> {
        self.columns.get(&self.sizes.stored(operand)).ok_or(Error::ColumnType(operand.column))
    }
}
