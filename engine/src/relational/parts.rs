//! Joins, grouping and sorting, which need all their rows, without holding them all.
//!
//! DataFusion's own spilling gives up on wide rows long before a limit is reached. So under one, rows are parted by a
//! hash of their keys, and it joins or groups one part at a time.
//!
//! A sort orders only the keys, and gathers the other columns.

use arrow::array::ArrayRef;
use arrow::row::{Row, RowConverter, SortField};
use hil_columns::{BATCH_ROWS, Batch, Order, load_all};
use hil_transform::expr::Direction;
use hil_transform::failure::{Result, in_order};
use hil_transform::plan::{Aggregated, Join};
use hil_transform::types::Type;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Engine;
use crate::rows::{Rows, in_batches};

/// How many times its rows a part takes while DataFusion works on it.
const GROWTH: usize = 2;
const MAX_PARTS: usize = 1024;

/// In a join a null key meets no other, so those rows, which may be most, can be spread over all parts.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nulls {
    Agree,
    Differ,
}

/// To DataFusion's joins and groups, though not in their bytes, the keys -0.0 and 0.0 are one.
pub fn with_one_zero(keys: &[ArrayRef]) -> Vec<ArrayRef> {
    keys.iter().map(datafusion_common::utils::normalize_float_zero).collect()
}

/// The part of each row. Rows that agree on `keys` are in one.
pub fn hash_parts(keys: &[ArrayRef], count: usize, nulls: Nulls) -> Result<Vec<u16>> {
    let keys = &with_one_zero(keys);
    let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
    let is_free = |row| nulls == Nulls::Differ && keys.iter().any(|key| key.is_null(row));
    let hash = |(row, key): (usize, Row)| if is_free(row) { row as u64 } else { xxh3_64(key.data()) };
    Ok(converter.convert_columns(keys)?.iter().enumerate().map(|key| (hash(key) % count as u64) as u16).collect())
}

/// From keys to bytes that sort as they do.
pub fn converter(types: &[Type], directions: &[Direction]) -> Result<RowConverter> {
    let field = |(ty, &direction): (&Type, &Direction)| SortField::new_with_options(ty.data_type(), direction.into());
    Ok(RowConverter::new(types.iter().zip(directions).map(field).collect())?)
}

/// The rows in the order of `keys`. Ties keep theirs.
pub fn sorted(keys: &Rows, directions: &[Direction], limit: Option<usize>) -> Result<Vec<u32>> {
    let converter = converter(&keys.types, directions)?;
    let encoded = in_order(keys.batches.par_iter().map(|batch| Ok(converter.convert_columns(&load_all(batch)?)?)))?;
    let mut sorted = Vec::with_capacity(keys.len());
    sorted.extend(encoded.iter().flatten().zip(0_u32..).map(|(key, row)| (start(key.data()), key.data(), row)));
    if let Some(limit) = limit.filter(|&limit| limit < sorted.len()) {
        sorted.select_nth_unstable(limit);
        sorted.truncate(limit);
    }
    sorted.par_sort_unstable();
    Ok(sorted.iter().map(|&(.., row)| row).collect())
}

/// The first bytes of a key, which settle most comparisons with no visit to the rest.
type Start = [u64; 3];

fn start(key: &[u8]) -> Start {
    let mut bytes = [[0; 8]; 3];
    bytes.as_flattened_mut().iter_mut().zip(key).for_each(|(byte, key_byte)| *byte = *key_byte);
    bytes.map(u64::from_be_bytes)
}

impl Engine {
    /// Each input, with its keys, in as many parts as it takes for one to fit. Rows that agree on their keys are in one.
    fn parts(&self, inputs: &[(&Rows, Vec<usize>)], nulls: Nulls) -> Result<Vec<Vec<Rows>>> {
        let Some(room) = self.memory.room().filter(|_| !inputs[0].1.is_empty()) else {
            return Ok(inputs.iter().map(|(rows, _)| vec![(*rows).clone()]).collect());
        };
        // An expression may use rayon, so it must be worked out before it is gathered.
        let stored: Vec<Rows> = inputs.iter().map(|(rows, _)| rows.stored(&self.memory)).try_collect()?;
        let bytes = stored.iter().map(|rows| Ok(rows.len() * rows.bytes_per_row()?)).sum::<Result<usize>>()?;
        let count = (GROWTH * bytes).div_ceil(room).min(stored.iter().map(Rows::len).sum()).clamp(1, MAX_PARTS);
        let parts = |(rows, (_, keys)): (Rows, &(_, Vec<usize>))| {
            if count == 1 {
                return Ok(vec![rows]);
            }
            let (keys, mut parts) = (rows.only(keys.iter().copied()), vec![Vec::new(); count]);
            let of_batch = |batch: &Batch| hash_parts(&load_all(batch)?, count, nulls);
            for (part, row) in in_order(keys.batches.par_iter().map(of_batch))?.into_iter().flatten().zip(0..) {
                parts[usize::from(part)].push(row);
            }
            let order: Order = parts.iter().flat_map(|rows| rows.chunks(BATCH_ROWS).map(<[u32]>::to_vec)).collect();
            let mut batches = rows.gather(&order, &self.memory).batches.into_iter();
            let mut next = |length: usize| batches.by_ref().take(length.div_ceil(BATCH_ROWS)).collect();
            Ok(parts.iter().map(|part| Rows { types: rows.types.clone(), batches: next(part.len()) }).collect())
        };
        stored.into_iter().zip(inputs).map(parts).collect()
    }

    pub(crate) fn join_in_parts(&self, join: &Join, [left, right]: [&Rows; 2]) -> Result<Rows> {
        let (left_keys, right_keys) = join.keys.iter().copied().unzip();
        let mut sides = self.parts(&[(left, left_keys), (right, right_keys)], Nulls::Differ)?;
        let parts = sides.remove(0).into_iter().zip(sides.remove(0));
        parts.map(|(left, right)| self.join_whole(join, [&left, &right])).process_results(|parts| Rows::chain(parts))
    }

    pub(crate) fn aggregate_in_parts(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        let parts = self.parts(&[(rows, (0..keys).collect())], Nulls::Agree)?.remove(0).into_iter();
        parts.map(|part| self.aggregate_whole(&part, keys, aggregates)).process_results(|parts| Rows::chain(parts))
    }

    /// Only the keys are held.
    pub(crate) fn sort_by_keys(&self, rows: &Rows, keys: &[(usize, Direction)], limit: Option<usize>) -> Result<Rows> {
        let (values, directions) =
            (rows.only(keys.iter().map(|key| key.0)), keys.iter().map(|key| key.1).collect_vec());
        let bytes = values.len() * (values.bytes_per_row()? + size_of::<(Start, &[u8], u32)>());
        self.memory.require(bytes, "to sort its rows")?;
        Ok(rows.gather(&in_batches(sorted(&values, &directions, limit)?), &self.memory))
    }
}
