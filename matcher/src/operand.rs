//! Which column of which record.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side {
    Left,
    Right,
}

/// A column of one of the two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operand {
    pub side: Side,
    pub column: usize,
}

impl Operand {
    pub fn left(column: usize) -> Self {
        Self { side: Side::Left, column }
    }

    pub fn right(column: usize) -> Self {
        Self { side: Side::Right, column }
    }
}
