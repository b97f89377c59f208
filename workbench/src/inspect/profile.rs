//! What the columns of a source hold.

use std::cmp::Reverse;

use arrow::array::{ArrayRef, AsArray};
use hil_runner::Dataset;
use hil_storage::render::as_texts;
use hil_transform::failure::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::records;

/// A longer source is sampled evenly.
const MOST_ROWS: usize = 10_000;

const COMMONEST_KEPT: usize = 3;

#[derive(Clone, Debug)]
pub struct SourceProfile {
    pub name: String,
    pub rows: usize,
    /// The counts of the columns are among so many rows.
    pub sampled: usize,
    pub columns: Vec<ColumnProfile>,
}

#[derive(Clone, Debug)]
pub struct ColumnProfile {
    pub name: String,
    pub filled: usize,
    pub distinct: usize,
    pub commonest: Vec<(String, usize)>,
}

impl SourceProfile {
    pub(super) fn of(source: &Dataset) -> Result<Self> {
        let (rows, sampled) = (source.rows.len(), source.rows.len().min(MOST_ROWS));
        let sample = (0..sampled).map(|place| (place * rows / sampled) as u32).collect_vec();
        let column = |(column, values): (usize, ArrayRef)| {
            let texts = as_texts(&values);
            let counts = hil_matcher::text::counts(texts.as_string_view().iter().flatten());
            let commonest = counts.iter().k_smallest_by_key(COMMONEST_KEPT, |&(text, count)| (Reverse(*count), *text));
            ColumnProfile {
                name: source.fields[column].name.clone(),
                filled: counts.values().sum(),
                distinct: counts.len(),
                commonest: commonest.map(|(text, count)| ((*text).to_owned(), *count)).collect(),
            }
        };
        let values = records::values(source, &source.content(), &sample)?;
        Ok(Self {
            name: source.name.clone(),
            rows,
            sampled,
            columns: source.content().into_par_iter().zip(values).map(column).collect(),
        })
    }
}
