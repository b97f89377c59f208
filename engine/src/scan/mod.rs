//! Passes over whole columns that find little in each batch, and so can be made where the batches are.

mod holders;
mod members;
mod scanner;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::Int64Type;
use hil_columns::{Batch, Chunk, batch_len, encode_all, load_all};
use hil_matcher::measure::Vocabulary;
use hil_transform::failure::{Result, in_order};
use hil_transform::reading::profile::{Evidence, KindCounts};
use hil_transform::{arrays, wire};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::holders::KeyIndex;
pub use self::holders::{KeyPart, KeyValues};
use self::members::Wanted;
pub use self::members::{EntitySizes, RecordHash, record_hash};
pub use self::scanner::Scanner;
use crate::rows::{Rows, take_all};

/// Each says what it finds in a batch: in its first column, unless it names others.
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
    /// For each column, how many values it has.
    Filled,
    /// Each text with its count, unless there are over `most`.
    Counts { most: usize },
    /// The places whose texts, in all columns, hash to `highest` at most; with those hashes.
    Sample { highest: u64, skips_nulls: bool },
    /// For each key, the places that hold one of its values, and which.
    Holders { parts: Vec<KeyPart>, keys: Vec<KeyValues> },
    /// Of sources and keys: the places that have one of these records, and which.
    Records(Vec<RecordHash>),
    /// Of entity ids, sources and keys: which of these records are there, each with its entity's id and size.
    Memberships(Vec<RecordHash>),
    /// Of the same, [`EntitySizes`].
    EntitySizes,
    /// The other columns, where the first, which counts the rows, has one of these ascending numbers.
    Rows(Vec<u32>),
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
        let first = |batch: &Batch| batch[0].load();
        match self {
            Self::Nulls => each(rows, |batch| {
                let nulls = first(batch)?.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
                Ok(nulls.and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)))
            }),
            Self::Rounded => each(rows, |batch| batch.iter().map(Rounded::among).collect::<Result<Vec<_>>>()),
            Self::DayOrder { path } => {
                each(rows, |batch| Ok(Evidence::of_day_order(texts_at(first(batch)?, path)?.as_string_view())))
            }
            Self::DecimalMark { path, points_may_group } => each(rows, |batch| {
                Ok(Evidence::of_decimal_mark(texts_at(first(batch)?, path)?.as_string_view(), *points_may_group))
            }),
            Self::Kinds => each(rows, |batch| Ok(KindCounts::of(first(batch)?.as_string_view()))),
            Self::Terms => each(rows, |batch| Ok(Vocabulary::of(first(batch)?.as_string_view()))),
            Self::Runs => {
                each(rows, |batch| Ok(first(batch)?.as_primitive::<Int64Type>().values().chunk_by(i64::eq).count()))
            }
            Self::Filled => each(rows, |batch| {
                batch.iter().map(|chunk| Ok(chunk.rows() - chunk.load()?.null_count())).collect::<Result<Vec<_>>>()
            }),
            Self::Counts { most } => each(rows, |batch| {
                let texts = first(batch)?;
                let counts = hil_matcher::text::counts(texts.as_string_view().iter().flatten());
                Ok((counts.len() <= *most)
                    .then(|| counts.into_iter().map(|(text, n)| (text.to_owned(), n)).collect_vec()))
            }),
            &Self::Sample { highest, skips_nulls } => each(rows, |batch| sample(batch, highest, skips_nulls)),
            Self::Holders { parts, keys } => {
                let keys: Vec<_> = keys.par_iter().map(KeyIndex::new).collect();
                each(rows, |batch| Ok(holders::holders(parts, &keys, &load_all(batch)?)))
            }
            Self::Records(records) => {
                let wanted = Wanted::new(records);
                each(rows, |batch| Ok(wanted.rows(&load_all(batch)?)))
            }
            Self::Memberships(records) => {
                let wanted = Wanted::new(records);
                each(rows, |batch| Ok(wanted.memberships(&load_all(batch)?)))
            }
            Self::EntitySizes => each(rows, |batch| Ok(EntitySizes::of(&load_all(batch)?))),
            Self::Rows(wanted) => in_order(rows.batches.par_iter().map(|batch| numbered(batch, wanted))),
        }
    }
}

fn each<T: Serialize>(rows: &Rows, find: impl Fn(&Batch) -> Result<T> + Sync) -> Result<Vec<Vec<u8>>> {
    in_order(rows.batches.par_iter().map(|batch| wire::encode(&find(batch)?)))
}

fn sample(batch: &Batch, highest: u64, skips_nulls: bool) -> Result<Vec<(u32, u64)>> {
    let mut hashes = vec![Some(0); batch_len(batch)];
    for chunk in batch {
        for (hash, text) in hashes.iter_mut().zip(chunk.load()?.as_string_view()) {
            let text = if skips_nulls { text } else { text.or(Some("")) };
            *hash = text.zip(*hash).map(|(text, hash)| xxh3_64_with_seed(text.as_bytes(), hash));
        }
    }
    Ok((0..).zip(hashes).filter_map(|(place, hash)| Some((place, hash.filter(|&hash| hash <= highest)?))).collect())
}

/// Of a batch that has some.
fn numbered(batch: &Batch, wanted: &[u32]) -> Result<Vec<u8>> {
    let start = batch[0].load()?.as_primitive::<Int64Type>().value(0) as u32;
    let places = wanted[wanted.partition_point(|&row| row < start)..].iter().map(|row| row - start);
    let places: UInt32Array = places.take_while(|&place| (place as usize) < batch_len(batch)).collect();
    Ok(encode_all(&take_all(&load_all(&batch[1..])?, &places)?)?)
}

/// The texts that a path of fields leads to, through any lists on the way.
fn texts_at(values: ArrayRef, path: &[usize]) -> Result<ArrayRef> {
    match (values.as_struct_opt(), path) {
        (Some(records), [field, rest @ ..]) => texts_at(records.column(*field).clone(), rest),
        _ if values.as_list_opt::<i32>().is_some() => texts_at(arrays::compact(&values)?.values().clone(), path),
        _ => Ok(values),
    }
}
