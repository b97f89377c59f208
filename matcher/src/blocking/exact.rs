//! Blocks of records that share a key's value.

use arrow::array::{Array, ListArray, StringViewArray};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::blocks::Blocks;
use super::entries::{Entry, Hasher, Role, mix, runs, sorted_entries};
use super::{MAX_BLOCK, Skipped};
use crate::program::{Operand, Side};
use crate::{Error, Records, Result};

/// One part of a key on one side: a text, or a list of them, for each row.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    lists: Option<&'a ListArray>,
    texts: &'a StringViewArray,
}

impl<'a> Part<'a> {
    /// The left and the right side of a part.
    pub fn both(records: Records<'a>, (left, right): (usize, usize)) -> Result<[Self; 2]> {
        let side = |operand| match records.lists(operand) {
            Ok((lists, texts)) => Ok(Self { lists: Some(lists), texts }),
            Err(_) => records.texts(operand).map(|texts| Self { lists: None, texts }),
        };
        Ok([side(Operand::left(left))?, side(Operand::right(right))?])
    }

    pub fn values(self, row: usize) -> impl Iterator<Item = &'a str> + Clone {
        let places = match self.lists {
            Some(lists) if lists.is_null(row) => 0..0,
            Some(lists) => lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize,
            None => row..row + 1,
        };
        let present = places.filter(move |&place| self.texts.is_valid(place));
        present.map(move |place| self.texts.value(place)).filter(|text| !text.trim_start().is_empty())
    }
}

pub(super) fn hasher<'a>(sides: [Part<'a>; 2]) -> Hasher<'a> {
    Box::new(move |side, row, hashes| {
        hashes.extend(sides[side as usize].values(row as usize).map(|text| xxh3_64(text.as_bytes())))
    })
}

pub(super) fn add_blocks(
    key: usize,
    columns: &[(usize, usize)],
    max: Option<usize>,
    records: Records,
    record_of_row: &[u32],
    blocks: &mut Blocks,
) -> Result<Option<Skipped>> {
    let parts: Vec<[Part; 2]> = columns.iter().map(|&part| Part::both(records, part)).try_collect()?;
    let hashers: Vec<Hasher> = parts.iter().copied().map(hasher).collect();
    let entries =
        sorted_entries(&hashers.iter().collect_vec(), columns.iter().all(|(left, right)| left == right), records);
    let (mut oversized, limit) = (Vec::new(), max.unwrap_or(MAX_BLOCK));
    for (run, _) in runs(&entries) {
        // A record may have several rows.
        let size = if run.len() > limit {
            run.iter().map(|entry| record_of_row[entry.row as usize]).unique().count()
        } else {
            run.len()
        };
        if size > limit { oversized.push((size, run[0])) } else { blocks.push(run) }
    }
    let Some(&(size, largest)) = oversized.iter().max_by_key(|(size, _)| size) else { return Ok(None) };
    let value = value_of(largest, &parts, records);
    match max {
        Some(_) => Ok(Some(Skipped { key, blocks: oversized.len(), largest_value: value, largest_size: size })),
        None => Err(Error::BlockTooLarge { key, value, size }),
    }
}

/// The value whose hash put a row in a block.
fn value_of(entry: Entry, parts: &[[Part; 2]], records: Records) -> String {
    let (side, start) = if entry.role == Role::Right { (Side::Right, records.right_start()) } else { (Side::Left, 0) };
    let mut choices =
        parts.iter().map(|part| part[side as usize].values(entry.row as usize - start)).multi_cartesian_product();
    let hash = |values: &Vec<&str>| values.iter().fold(0, |hash, text| mix(hash, xxh3_64(text.as_bytes())));
    choices.find(|values| hash(values) == entry.hash).unwrap_or_default().join(", ")
}
