//! What each column of a source holds.

pub(crate) mod hints;
mod kind;
mod lexicon;
mod values;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringViewArray};
use arrow::datatypes::DataType;
use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use hil_transform::Output;
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use hints::{Hint, names_a_key};
pub(crate) use kind::Kind;
pub(crate) use lexicon::Lexicon;
pub(crate) use values::{Value, Values};

/// Columns are judged on about this many rows, chosen by a hash of their keys or cells.
const SAMPLE_ROWS: usize = 20_000;

pub(crate) struct Column {
    pub name: String,
    /// As text; none for a nested column.
    pub chunks: Vec<ArrayRef>,
    /// Whether the file gives it as text.
    pub is_text: bool,
    pub values: Values,
    pub kind: Kind,
}

pub(crate) struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub key: Option<usize>,
    /// Of its cells, where it has no key.
    pub checksum: Option<String>,
}

pub(crate) fn texts(chunks: &[ArrayRef]) -> impl Iterator<Item = Option<&str>> {
    chunks.iter().flat_map(|chunk| chunk.as_string_view().iter())
}

/// The chunks of a column, as they would be written; none if it is nested.
pub(crate) fn as_texts(batches: &[RecordBatch], column: usize) -> Vec<ArrayRef> {
    let as_text = |chunk: &ArrayRef| -> ArrayRef {
        if *chunk.data_type() == DataType::Utf8View {
            return chunk.clone();
        }
        let (renderer, mut scratch) = (hil_storage::render::Renderer::new(chunk), String::new());
        let cells = (0..chunk.len()).map(|row| renderer.text(row, &mut scratch).map(str::to_owned));
        std::sync::Arc::new(cells.collect::<StringViewArray>())
    };
    batches
        .iter()
        .map(|batch| batch.column(column))
        .filter(|chunk| !chunk.data_type().is_nested())
        .map(as_text)
        .collect()
}

impl Table {
    /// `place` names the file in messages. Without the column `key`, it looks for one.
    pub fn new(read: &Output, place: &str, key: Option<&str>, lexicon: &Lexicon) -> Result<Self, Diagnostic> {
        let fields = read.schema.fields();
        let names = || fields.iter().map(|field| field.name().as_str());
        if let Some(name) = names().duplicates().next() {
            return Err(Diagnostic::error(format!("{place}: the header has `{name}` twice")).hint("rename one of them"));
        }
        let rows = read.batches.iter().map(RecordBatch::num_rows).sum();
        let chunks = (0..fields.len()).map(|column| as_texts(&read.batches, column)).collect_vec();
        let key = key.and_then(|key| find_columns(key, names()).first().copied());
        let key = key
            .or_else(|| names().zip(&chunks).position(|(name, chunks)| names_a_key(name) && is_unique(chunks, rows)));

        let mut hashes = vec![0; rows];
        for chunks in key.map_or(&chunks[..], |key| &chunks[key..=key]).iter().filter(|_| rows > SAMPLE_ROWS) {
            for (hash, text) in hashes.iter_mut().zip(texts(chunks)) {
                *hash = xxh3_64_with_seed(text.unwrap_or_default().as_bytes(), *hash);
            }
        }
        let highest = (u64::MAX as f64 * SAMPLE_ROWS as f64 / rows as f64) as u64;
        let sample = |chunks| texts(chunks).zip(&hashes).filter(|(_, hash)| **hash <= highest).map(|(text, _)| text);
        let samples: Vec<Vec<Option<&str>>> = chunks.par_iter().map(|chunks| sample(chunks).collect()).collect();
        let column = |(place, chunks): (usize, &Vec<ArrayRef>)| {
            let (name, data_type) = (fields[place].name().clone(), fields[place].data_type());
            let is_name = matches!(Hint::of(&name), Some(Hint::GivenName | Hint::FamilyName | Hint::Name));
            let is_real = |value: &str| has_companion(&samples, place, value);
            let mut values = Values::new(samples[place].iter().copied().flatten(), is_name, is_real);
            let kind = match data_type {
                _ if Some(place) == key => Kind::Key,
                nested if nested.is_nested() => Kind::Nested,
                _ => Kind::of(&name, &values, lexicon),
            };
            if matches!(kind, Kind::Key | Kind::Id | Kind::Origin) {
                values.placeholders.clear();
            }
            Column { name, chunks: chunks.clone(), is_text: *data_type == DataType::Utf8View, values, kind }
        };
        let mut columns: Vec<Column> = chunks.par_iter().enumerate().map(column).collect();
        find_family_name(&mut columns);
        let cells = |column| read.batches.iter().map(|batch| batch.column(column).clone()).collect();
        let checksum = key.is_none().then(|| hil_transform::checksum(&(0..fields.len()).map(cells).collect_vec()));
        Ok(Self { rows, columns, key, checksum })
    }
}

/// Whether a common value goes with one value of another column, as a regular customer's phone does with the name.
/// A placeholder stands beside all sorts.
fn has_companion(samples: &[Vec<Option<&str>>], column: usize, value: &str) -> bool {
    let rows = samples[column].iter().positions(|cell| cell.map(str::trim) == Some(value)).collect_vec();
    let is_companion = |other: &Vec<Option<&str>>| {
        let beside = rows.iter().filter_map(|&row| *other.get(row)?).counts();
        beside.into_iter().filter(|&(_, count)| 2 * count > rows.len()).any(|(companion, count)| {
            let is_placeholder = Values::new([companion].into_iter(), false, |_| true).filled == 0;
            !is_placeholder && 2 * count > other.iter().filter(|&&cell| cell == Some(companion)).count()
        })
    };
    samples.iter().enumerate().any(|(place, other)| place != column && is_companion(other))
}

fn is_unique(chunks: &[ArrayRef], rows: usize) -> bool {
    let mut hashes = texts(chunks).flatten().map(|text| xxh3_64(text.as_bytes())).collect_vec();
    hashes.par_sort_unstable();
    hashes.dedup();
    hashes.len() == rows
}

/// Family names are too many to recognise, but they stand beside the given names.
fn find_family_name(columns: &mut [Column]) {
    let given = columns.iter().position(|column| column.kind == Kind::GivenName);
    let Some(given) = given.filter(|_| columns.iter().all(|column| column.kind != Kind::FamilyName)) else { return };
    let fits = |column: &Column| column.kind == Kind::Word && matches!(Hint::of(&column.name), None | Some(Hint::Name));
    if let Some(place) =
        [given + 1, given.wrapping_sub(1)].into_iter().find(|&place| columns.get(place).is_some_and(fits))
    {
        columns[place].kind = Kind::FamilyName;
    }
}
