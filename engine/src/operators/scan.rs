//! Passes over whole columns that find little in each batch, and so can be made where the batches are.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use hil_columns::Chunk;
use hil_matcher::measure::Vocabulary;
use hil_transform::failure::{Result, in_order};
use hil_transform::reading::profile::{Evidence, KindCounts};
use hil_transform::{arrays, wire};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::rows::Rows;

/// Each but `Rounded` is of the first column, and says what it finds in a batch.
#[derive(Clone, Serialize, Deserialize)]
pub enum Scan {
    /// The place of the first, if any.
    Nulls,
    /// For each column of text, [`Rounded`] if it has any.
    Rounded,
    /// The [`Evidence`] of the texts that a path of fields leads to.
    DayOrder { path: Vec<usize> },
    /// Likewise.
    DecimalMark { path: Vec<usize>, points_may_group: bool },
    /// [`KindCounts`].
    Kinds,
    /// A [`Vocabulary`].
    Terms,
    /// The number of runs of equal integers.
    Runs,
}

/// Long numbers that a spreadsheet has saved as it showed them, such as `7.1E+16`.
#[derive(Serialize, Deserialize)]
pub struct Rounded {
    pub count: usize,
    pub first: String,
    /// Of the first, in its batch.
    pub place: usize,
}

impl Rounded {
    fn among(chunk: &Chunk) -> Result<Option<Self>> {
        let is_rounded = |text: &str| matches!(text.as_bytes(), [b'1'..=b'9', digits @ .., b'E', b'+', b'1' | b'2', b'0'..=b'9'] if digits.iter().all(|byte| b"0123456789.,".contains(byte)));
        if !chunk.may_contain("E+")? {
            return Ok(None);
        }
        let texts = chunk.load()?;
        let mut places = texts.as_string_view().iter().positions(|text| text.is_some_and(is_rounded));
        Ok(places.next().map(|place| Self {
            count: 1 + places.count(),
            first: texts.as_string_view().value(place).to_owned(),
            place,
        }))
    }
}

impl Scan {
    /// What it finds in each batch, encoded.
    pub fn of_all(&self, rows: &Rows) -> Result<Vec<Vec<u8>>> {
        in_order(rows.batches.par_iter().map(|batch| self.of(batch)))
    }

    fn of(&self, batch: &[Chunk]) -> Result<Vec<u8>> {
        let first = || batch[0].load();
        match self {
            Self::Nulls => {
                let nulls = first()?.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
                wire::encode(&nulls.and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)))
            }
            Self::Rounded => wire::encode(&batch.iter().map(Rounded::among).collect::<Result<Vec<_>>>()?),
            Self::DayOrder { path } => {
                wire::encode(&Evidence::of_day_order(texts_at(first()?, path)?.as_string_view()))
            }
            Self::DecimalMark { path, points_may_group } => {
                wire::encode(&Evidence::of_decimal_mark(texts_at(first()?, path)?.as_string_view(), *points_may_group))
            }
            Self::Kinds => wire::encode(&KindCounts::of(first()?.as_string_view())),
            Self::Terms => wire::encode(&Vocabulary::of(first()?.as_string_view())),
            Self::Runs => wire::encode(&first()?.as_primitive::<Int64Type>().values().chunk_by(i64::eq).count()),
        }
    }
}

/// The texts that a path of fields leads to, through any lists on the way.
fn texts_at(values: ArrayRef, path: &[usize]) -> Result<ArrayRef> {
    match (values.as_struct_opt(), path) {
        (Some(records), [field, rest @ ..]) => texts_at(records.column(*field).clone(), rest),
        _ if values.as_list_opt::<i32>().is_some() => texts_at(arrays::compact(&values)?.values().clone(), path),
        _ => Ok(values),
    }
}
