//! Pairs of rows, before and after they are scored.

use std::cmp::Ordering;

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

use crate::operand::{Operand, Side};
use crate::{Error, Records, Result};

/// Two rows, each numbered within its own side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub left: u32,
    pub right: u32,
    /// NaN stands for null.
    pub score: f64,
}

impl Pair {
    pub fn new(left: u32, right: u32) -> Self {
        Self { left, right, score: 1.0 }
    }

    #[must_use]
    pub fn swapped(self) -> Self {
        Self { left: self.right, right: self.left, ..self }
    }

    #[inline]
    pub(crate) fn row(self, operand: Operand) -> u32 {
        if operand.side == Side::Left { self.left } else { self.right }
    }
}

pub(crate) fn swapped(pairs: &[Pair]) -> Vec<Pair> {
    pairs.iter().map(|pair| pair.swapped()).collect()
}

/// Evaluates what a pair program cannot express.
pub trait Fallback: Sync {
    /// The columns that [`Self::evaluate`] reads.
    fn operands(&self, id: usize) -> Vec<Operand>;

    /// One `Boolean` for each pair if `id` is that of a test, and else one `Float64`.
    fn evaluate(&self, id: usize, records: &Records, pairs: &[Pair]) -> Result<ArrayRef>;

    /// Is asked before each batch of pairs, and fails if the work is to stop.
    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

/// For programs that express everything themselves.
pub struct NoFallback;

impl Fallback for NoFallback {
    fn operands(&self, _: usize) -> Vec<Operand> {
        Vec::new()
    }

    fn evaluate(&self, id: usize, _: &Records, _: &[Pair]) -> Result<ArrayRef> {
        Err(Error::Fallback(format!("there is no fallback {id}").into()))
    }
}

/// Two rows, each numbered within its own side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub left: u32,
    pub right: u32,
    /// NaN stands for null.
    pub score: f64,
    /// The first rule that held.
    pub rule: Option<u32>,
}

/// Higher scores first, and null last.
pub(crate) fn strongest_first(a: f64, b: f64) -> Ordering {
    b.partial_cmp(&a).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}
