//! A column as text, which need not be in memory.

use arrow::array::{Array, AsArray, StringViewArray};
use arrow::datatypes::DataType;
use hil_columns::{Chunk, Loaded, in_waves, pick};
use hil_runner::Output;
use hil_storage::render::as_texts;
use itertools::Itertools;

#[derive(Clone, Default)]
pub(crate) struct Cells {
    pub chunks: Vec<Chunk>,
}

impl Cells {
    /// A column as it would be written; with no rows if it is nested.
    pub fn of(table: &Output, column: usize) -> Self {
        if table.schema.field(column).data_type().is_nested() { Self::default() } else { Self::as_text(table, column) }
    }

    /// Even a nested one, which is written as JSON.
    pub fn as_text(table: &Output, column: usize) -> Self {
        let data_type = table.schema.field(column).data_type();
        let as_text = |chunk: Chunk| match data_type {
            DataType::Utf8View => chunk,
            _ => Chunk::deferred(chunk.rows(), move || Ok(as_texts(&chunk.load()?))),
        };
        Self { chunks: table.batches.iter().map(|batch| as_text(batch[column].clone())).collect() }
    }

    /// The fields of text in a nested record, with their names. Any other column has none.
    pub fn of_fields(table: &Output, column: usize) -> Vec<(String, Self)> {
        let DataType::Struct(fields) = table.schema.field(column).data_type() else { return Vec::new() };
        let texts = fields.iter().enumerate().filter(|(_, field)| *field.data_type() == DataType::Utf8View);
        let field = |records: Chunk, place: usize| match records.field(place) {
            Some(field) => field,
            None => Chunk::deferred(records.rows(), move || Ok(records.load()?.as_struct().column(place).clone())),
        };
        let cells =
            |place| Self { chunks: table.batches.iter().map(|batch| field(batch[column].clone(), place)).collect() };
        texts.map(|(place, field)| (field.name().clone(), cells(place))).collect()
    }

    pub fn filled(&self) -> Loaded<usize> {
        map_batches(&[self], |texts| texts[0].len() - texts[0].null_count()).sum()
    }

    pub fn pick(&self, rows: &[u32]) -> Loaded<StringViewArray> {
        if self.chunks.is_empty() || rows.is_empty() {
            return Ok(StringViewArray::new_null(0));
        }
        Ok(pick(&self.chunks, &[rows.to_vec()])?[0].as_string_view().clone())
    }
}

/// What `of` makes of each batch of some columns, in order. A column with no rows is left out.
pub(crate) fn map_batches<'a, T: Send + 'a>(
    columns: &[&'a Cells],
    of: impl Fn(&[StringViewArray]) -> T + Sync + 'a,
) -> impl Iterator<Item = Loaded<T>> + 'a {
    let columns = columns.iter().map(|cells| &cells.chunks[..]).filter(|chunks| !chunks.is_empty()).collect_vec();
    let batches = 0..columns.first().map_or(0, |chunks| chunks.len());
    in_waves(batches, move |batch| {
        let texts = columns.iter().map(|chunks| Ok(chunks[batch].load()?.as_string_view().clone()));
        Ok(of(&texts.collect::<Loaded<Vec<_>>>()?))
    })
}

/// Each row's number, with what `of` makes of its place in a batch.
pub(crate) fn map_rows<'a, T: Send + 'a>(
    columns: &[&'a Cells],
    of: impl Fn(&[StringViewArray], u32) -> T + Sync + 'a,
) -> impl Iterator<Item = Loaded<(u32, T)>> + 'a {
    let of_batch = move |texts: &[StringViewArray]| (0..texts[0].len() as u32).map(|row| of(texts, row)).collect_vec();
    map_batches(columns, of_batch).flatten_ok().zip(0..).map(|(value, row)| Ok((row, value?)))
}

/// The cell in one of the rows that were picked, or of a batch.
pub(crate) fn cell(picked: &StringViewArray, place: u32) -> Option<&str> {
    let place = place as usize;
    (place < picked.len() && picked.is_valid(place)).then(|| picked.value(place))
}
