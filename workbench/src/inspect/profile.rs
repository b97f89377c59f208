//! What the columns of a source hold.

use std::cmp::Reverse;

use arrow::array::AsArray;
use hil_runner::Dataset;
use hil_storage::render::as_texts;
use hil_transform::failure::{Result, in_order};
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
        let column = |column: usize| {
            let texts = as_texts(&records::values(source, column, &sample)?);
            let counts = texts.as_string_view().iter().flatten().counts();
            let commonest = counts.iter().k_smallest_by_key(COMMONEST_KEPT, |&(text, count)| (Reverse(*count), *text));
            Ok(ColumnProfile {
                name: source.fields[column].name.clone(),
                filled: counts.values().sum(),
                distinct: counts.len(),
                commonest: commonest.map(|(text, count)| ((*text).to_owned(), *count)).collect(),
            })
        };
        Ok(Self {
            name: source.name.clone(),
            rows,
            sampled,
            columns: in_order(source.content().into_par_iter().map(column))?,
        })
    }
}
