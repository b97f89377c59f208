//! A column as text, which need not be in memory.

use arrow::array::{Array, AsArray, StringViewArray};
use arrow::datatypes::DataType;
use hil_columns::{Chunk, Loaded, in_waves};
use hil_engine::scan::Scan;
use hil_engine::{Rows, Scanner};
use hil_runner::Output;
use hil_storage::render::as_texts;
use hil_transform::types::Type;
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
        let (ty, chunks) = (Type::of_imported(data_type), table.batches.iter().map(|batch| batch[column].clone()));
        if ty.data_type() != *data_type {
            let as_text = |chunk: Chunk| Chunk::deferred(chunk.rows(), move || Ok(as_texts(&chunk.load()?)));
            return Self { chunks: chunks.map(as_text).collect() };
        }
        // Unlike a closure, a view can be worked out by a cluster's executors.
        let rows = Rows::of_columns(vec![ty], &[chunks.collect()]);
        Self { chunks: rows.view(&rows.expr(0).into_text()) }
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

    pub fn rows(&self) -> usize {
        self.chunks.iter().map(Chunk::rows).sum()
    }

    pub fn pick(&self, rows: &[u32], scanner: &Scanner) -> Loaded<StringViewArray> {
        Ok(pick_all(&[self], rows, scanner)?.remove(0))
    }

    /// Its texts with their counts, a batch at a time. `None` for a batch that has over `most`.
    pub fn counts(&self, most: usize, scanner: &Scanner) -> Loaded<Vec<Option<Counts>>> {
        Ok(scanner.scan(&Scan::Counts { most }, &table(&[self]))?)
    }
}

type Counts = Vec<(String, usize)>;

/// Of those that have rows.
pub(crate) fn table(columns: &[&Cells]) -> Rows {
    let columns = columns.iter().map(|cells| cells.chunks.clone()).filter(|chunks| !chunks.is_empty()).collect_vec();
    Rows::of_columns(vec![Type::text(); columns.len()], &columns)
}

/// How many values each column has.
pub(crate) fn filled(columns: &[&Cells], scanner: &Scanner) -> Loaded<Vec<usize>> {
    let batches: Vec<Vec<usize>> = scanner.scan(&Scan::Filled, &table(columns))?;
    let mut sums = (0..).map(|column| batches.iter().map(|counts| counts[column]).sum());
    Ok(columns.iter().map(|cells| if cells.chunks.is_empty() { 0 } else { sums.next().unwrap_or(0) }).collect())
}

pub(crate) fn pick_all(columns: &[&Cells], rows: &[u32], scanner: &Scanner) -> Loaded<Vec<StringViewArray>> {
    let mut picked = scanner.pick(&table(columns), rows)?.into_iter();
    let own = |cells: &&Cells| {
        let texts = if cells.chunks.is_empty() { None } else { picked.next() };
        texts.map_or(StringViewArray::new_null(0), |texts| texts.as_string_view().clone())
    };
    Ok(columns.iter().map(own).collect())
}

/// About so many rows, chosen by a hash of their cells, each with that hash.
pub(crate) fn sample(
    columns: &[&Cells],
    about: usize,
    skips_nulls: bool,
    scanner: &Scanner,
) -> Loaded<Vec<(u32, u64)>> {
    let table = table(columns);
    let highest = (u64::MAX as f64 * about as f64 / table.len() as f64) as u64;
    Ok(scanner.find(&Scan::Sample { highest, skips_nulls }, &table)?)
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
