//! What whole columns say about their texts.

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use hil_columns::{Chunk, Loaded};
use hil_matcher::measure::{Corpus, Vocabulary, WordIndex, WordSets};
use hil_transform::arrays;
use hil_transform::failure::Result;
use hil_transform::plan::Ambiguity;
use hil_transform::reading::profile::{Evidence, Kind, KindCounts, Verdict};
use itertools::Itertools;
use rayon::prelude::*;

use crate::rows::Rows;

fn sum<T: Default + Send + std::ops::Add<Output = T>>(
    texts: &[Chunk],
    of: impl Fn(&StringViewArray) -> T + Sync,
) -> Loaded<T> {
    texts.par_iter().map(|chunk| Ok(of(chunk.load()?.as_string_view()))).try_reduce(T::default, |a, b| Ok(a + b))
}

/// Day first, or month first.
pub fn day_order(texts: &[Chunk]) -> Loaded<Verdict> {
    sum(texts, Evidence::of_day_order).map(Evidence::verdict)
}

/// As [`Evidence::of_decimal_mark`].
pub fn decimal_mark(texts: &[Chunk], points_may_group: bool) -> Loaded<Verdict> {
    sum(texts, |texts| Evidence::of_decimal_mark(texts, points_may_group)).map(Evidence::verdict)
}

pub(crate) fn convention(source: &Rows, ambiguity: &Ambiguity) -> Loaded<Verdict> {
    let texts = |chunk: Chunk| {
        let path = ambiguity.path[1..].to_vec();
        Chunk::deferred(chunk.rows(), move || Ok(texts_at(chunk.load()?, &path)?))
    };
    let cells = source.chunks(ambiguity.path[0]).into_iter().map(texts).collect_vec();
    if ambiguity.is_about_dates { day_order(&cells) } else { decimal_mark(&cells, ambiguity.points_may_group) }
}

/// The texts that a path of fields leads to, through any lists on the way.
fn texts_at(values: ArrayRef, path: &[usize]) -> Result<ArrayRef> {
    match (values.as_struct_opt(), path) {
        (Some(records), [field, rest @ ..]) => texts_at(records.column(*field).clone(), rest),
        _ if values.as_list_opt::<i32>().is_some() => texts_at(arrays::compact(&values)?.values().clone(), path),
        _ => Ok(values),
    }
}

pub(crate) fn kind(texts: &[Chunk], most_will_do: bool) -> Loaded<Option<Kind>> {
    const FIRST_ROWS: usize = 64;
    if let Some(first) = texts.first().filter(|_| !most_will_do) {
        let first = first.load()?;
        if KindCounts::of(&first.as_string_view().slice(0, first.len().min(FIRST_ROWS))).has_text() {
            return Ok(Some(Kind::Text));
        }
    }
    sum(texts, KindCounts::of).map(|counts| counts.kind(most_will_do))
}

pub(crate) fn corpus(documents: &[Chunk]) -> Loaded<Corpus> {
    let mut corpus = Corpus::default();
    documents.iter().try_for_each(|chunk| chunk.load().map(|documents| corpus.add(documents.as_list())))?;
    Ok(corpus)
}

pub(crate) fn vocabulary(texts: &[Chunk]) -> Loaded<Vocabulary> {
    let parts = texts.par_iter().map(|chunk| chunk.load().map(|texts| Vocabulary::of(texts.as_string_view())));
    parts.try_reduce(Vocabulary::default, |a, b| Ok(a.merge(b)))
}

pub(crate) fn word_index(texts: &[Chunk]) -> Loaded<WordIndex> {
    let parts = texts.par_iter().map(|chunk| chunk.load().map(|texts| WordSets::of(texts.as_string_view())));
    Ok(WordIndex::new(&parts.collect::<Loaded<Vec<_>>>()?))
}
