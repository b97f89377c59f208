//! A column as text, which need not be in memory.

use arrow::array::{Array, AsArray, StringViewArray};
use arrow::datatypes::DataType;
use hil_storage::held::{Chunk, Loaded, pick};
use hil_storage::render::as_texts;
use hil_transform::Output;
use rayon::prelude::*;

#[derive(Clone, Default)]
pub(crate) struct Cells {
    pub chunks: Vec<Chunk>,
}

impl Cells {
    /// A column as it would be written; with no rows if it is nested.
    pub fn of(table: &Output, column: usize) -> Self {
        let data_type = table.schema.field(column).data_type();
        let as_text = |chunk: Chunk| match data_type {
            DataType::Utf8View => chunk,
            _ => Chunk::deferred(chunk.rows(), move || Ok(as_texts(&chunk.load()?))),
        };
        let batches = table.batches.iter().filter(|_| !data_type.is_nested());
        Self { chunks: batches.map(|batch| as_text(batch[column].clone())).collect() }
    }

    /// Something small for each cell, such as its hash.
    pub fn map<T: Copy + Send>(&self, of: impl Fn(Option<&str>) -> T + Sync) -> Loaded<Vec<T>> {
        let of_chunk = |chunk: &Chunk| Ok(chunk.load()?.as_string_view().iter().map(&of).collect());
        Ok(self.chunks.par_iter().map(of_chunk).collect::<Loaded<Vec<Vec<T>>>>()?.concat())
    }

    pub fn pick(&self, rows: &[u32]) -> Loaded<StringViewArray> {
        if self.chunks.is_empty() || rows.is_empty() {
            return Ok(StringViewArray::new_null(0));
        }
        Ok(pick(&self.chunks, &[rows.to_vec()])?[0].as_string_view().clone())
    }
}

/// The cell in one of the rows that were picked.
pub(crate) fn cell(picked: &StringViewArray, place: u32) -> Option<&str> {
    let place = place as usize;
    (place < picked.len() && picked.is_valid(place)).then(|| picked.value(place))
}
