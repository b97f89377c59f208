//! What whole columns say about their texts.

use std::ops::Add;

use arrow::array::AsArray;
use hil_columns::{Chunk, Loaded};
use hil_matcher::measure::{Corpus, Vocabulary, WordIndex, WordSets};
use hil_transform::failure::Result;
use hil_transform::plan::Ambiguity;
use hil_transform::reading::profile::{Evidence, Kind, KindCounts, Verdict};
use hil_transform::types::Type;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use crate::backend::Backend;
use crate::rows::Rows;
use crate::scan::Scan;

fn sum<T: Default + Add<Output = T> + DeserializeOwned + Send>(
    scan: &Scan,
    rows: &Rows,
    backend: &dyn Backend,
) -> Result<T> {
    Ok(backend.scanner().scan(scan, rows)?.into_iter().fold(T::default(), T::add))
}

fn table(texts: &[Chunk]) -> Rows {
    Rows::of_columns(vec![Type::text()], &[texts.to_vec()])
}

/// Day first, or month first.
pub fn day_order(texts: &[Chunk], backend: &dyn Backend) -> Result<Verdict> {
    sum(&Scan::DayOrder { path: Vec::new() }, &table(texts), backend).map(Evidence::verdict)
}

/// A decimal point, or a comma, where points may group digits.
pub fn decimal_mark(texts: &[Chunk], backend: &dyn Backend) -> Result<Verdict> {
    sum(&Scan::DecimalMark { path: Vec::new(), points_may_group: true }, &table(texts), backend).map(Evidence::verdict)
}

pub(crate) fn convention(source: &Rows, ambiguity: &Ambiguity, backend: &dyn Backend) -> Result<Verdict> {
    let (path, points_may_group) = (ambiguity.path[1..].to_vec(), ambiguity.points_may_group);
    let scan =
        if ambiguity.is_about_dates { Scan::DayOrder { path } } else { Scan::DecimalMark { path, points_may_group } };
    sum(&scan, &source.only([ambiguity.path[0]]), backend).map(Evidence::verdict)
}

pub(crate) fn kind(texts: &Rows, most_will_do: bool, backend: &dyn Backend) -> Result<Option<Kind>> {
    const FIRST_ROWS: usize = 64;
    if !most_will_do && sum::<KindCounts>(&Scan::Kinds, &texts.first(FIRST_ROWS), backend)?.has_text() {
        return Ok(Some(Kind::Text));
    }
    sum(&Scan::Kinds, texts, backend).map(|counts: KindCounts| counts.kind(most_will_do))
}

/// The number, from 1, of the first row in which a column is null.
pub fn first_null(rows: &Rows, column: usize, backend: &dyn Backend) -> Result<Option<usize>> {
    let places: Vec<Option<usize>> = backend.scanner().scan(&Scan::Nulls, &rows.only([column]))?;
    Ok(places.into_iter().zip(rows.starts()).find_map(|(place, start)| Some(start + place? + 1)))
}

pub(crate) fn corpus(documents: &[Chunk]) -> Loaded<Corpus> {
    let mut corpus = Corpus::default();
    documents.iter().try_for_each(|chunk| chunk.load().map(|documents| corpus.add(documents.as_list())))?;
    Ok(corpus)
}

pub(crate) fn vocabulary(texts: &[Chunk], backend: &dyn Backend) -> Result<Vocabulary> {
    let parts: Vec<Vocabulary> = backend.scanner().scan(&Scan::Terms, &table(texts))?;
    Ok(parts.into_par_iter().reduce(Vocabulary::default, Vocabulary::merge))
}

pub(crate) fn word_index(texts: &[Chunk]) -> Loaded<WordIndex> {
    let parts = texts.par_iter().map(|chunk| chunk.load().map(|texts| WordSets::of(texts.as_string_view())));
    Ok(WordIndex::new(&parts.collect::<Loaded<Vec<_>>>()?))
}
