//! The steps that DataFusion has no operator for: the matcher's and fusion's, on rows that need not be in memory.
//!
//! What an operator is to do is plain data, so that it can be sent to another process. Each works on any part of
//! its rows that keeps together what belongs together: whole blocks, whole components of links, or whole groups.

pub(crate) mod bags;
pub(crate) mod cluster;
pub(crate) mod features;
pub(crate) mod fuse;
pub(crate) mod link;
mod trace;
pub(crate) mod unite;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use hil_matcher::Keys;
use hil_storage::held::{Batch, Memory};
use rayon::prelude::*;

use crate::failure::Result;
use crate::rows::Rows;

/// About what linking or clustering keeps of every row, whatever the limit: its record, its blocks and its links.
const BYTES_PER_RECORD: usize = 100;

/// The given rows of each column.
pub(crate) fn take_all(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
    columns.par_iter().map(|column| Ok(arrow::compute::take(column, rows, None)?)).collect()
}

/// Of the rows of relations, which end in their hidden columns.
fn keys(tables: &[&Rows], memory: &Memory) -> Result<Vec<Keys>> {
    let rows: usize = tables.iter().map(|rows| rows.len()).sum();
    memory.require(rows * BYTES_PER_RECORD, "to keep track of its records")?;
    let keys = |batch: &Batch| {
        let [sources, keys] = [3, 2].map(|from_end| batch[batch.len() - from_end].load());
        Ok(Keys::new(sources?.as_string_view(), keys?.as_string_view().clone()))
    };
    tables.par_iter().flat_map(|rows| &rows.batches).map(keys).collect()
}
