//! The one implementation of each operator that DataFusion does not run.
//!
//! What an operator is to do is plain data, so that it can be sent to another process. Each works on any part of
//! its rows that keeps together what belongs together: whole blocks, whole components of links, or whole groups.

pub mod bags;
pub mod entities;
pub mod features;
pub mod fuse;
pub(crate) mod index;
pub mod known_pairs;
pub mod link;
pub mod pipeline;
pub mod questions;
pub mod renumber;
mod trace;
pub mod unite;

use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use hil_columns::{Batch, Chunk, Memory};
use hil_matcher::{Identities, Keys};
use hil_transform::failure::Result;
use hil_transform::types::Type;
use rayon::prelude::*;

use crate::rows::Rows;

/// About what linking or clustering keeps of every row, whatever the limit: its record, its blocks and its links.
const BYTES_PER_RECORD: usize = 100;

/// Of the rows of relations, straight through.
pub(crate) fn number_records(tables: &[Rows], memory: &Memory) -> Result<Identities> {
    let identities = Rows::chain(tables.iter().map(Rows::identity));
    memory.require(identities.len() * BYTES_PER_RECORD, "to keep track of its records")?;
    let keys =
        |batch: &Batch| Ok(Keys::new(batch[0].load()?.as_string_view(), batch[1].load()?.as_string_view().clone()));
    Ok(Identities::new(&identities.batches.par_iter().map(keys).collect::<Result<Vec<_>>>()?))
}

/// Of rows that are in the order of `keys`.
pub(crate) fn rank(keys: &[Chunk], is_dense: bool, memory: &Memory) -> Result<Rows> {
    let (mut last, mut rank, mut number, mut chunks) = (Vec::new(), 0, 0, Vec::new());
    for chunk in keys {
        let of_row = |key: &[u8]| {
            number += 1;
            if key != last {
                (last, rank) = (key.to_vec(), if is_dense { rank + 1 } else { number });
            }
            rank
        };
        let ranks = Int64Array::from_iter_values(chunk.load()?.as_binary::<i32>().iter().flatten().map(of_row));
        chunks.push(memory.keep(Arc::new(ranks))?);
    }
    Ok(Rows::of_columns(vec![Type::Int], &[chunks]))
}
