//! Blocks of records that share a key's value.

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StringViewArray};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::blocks::Blocks;
use super::census::Census;
use super::entries::{Entry, Role, merge_roles, mix, runs};
use super::{MAX_BLOCK, Skipped};
use crate::buckets::{Bucketed, drop_most_unique, map_buckets};
use crate::program::Side;
use crate::{Error, Pair, Result, Tables};

/// One part of a key on one side: a text, or a list of them, for each row.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    lists: Option<&'a ListArray>,
    texts: &'a StringViewArray,
}

impl<'a> Part<'a> {
    pub fn all(columns: &'a [ArrayRef]) -> Result<Vec<Self>> {
        let part = |(place, column): (usize, &'a ArrayRef)| {
            let lists = column.as_list_opt();
            let texts = lists.map_or(column, ListArray::values).as_string_view_opt();
            Ok(Self { lists, texts: texts.ok_or(Error::ColumnType(place))? })
        };
        columns.iter().enumerate().map(part).collect()
    }

    pub fn values(self, row: usize) -> impl Iterator<Item = &'a str> + Clone {
        let places = match self.lists {
            Some(lists) if lists.is_null(row) => 0..0,
            Some(lists) => lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize,
            None => row..row + 1,
        };
        let present = places.filter(move |&place| self.texts.is_valid(place));
        present.map(move |place| self.texts.value(place)).filter(|text| is_filled(text))
    }
}

#[inline]
fn is_filled(text: &str) -> bool {
    text.as_bytes().first().is_some_and(|first| first.is_ascii_graphic() || !text.trim_start().is_empty())
}

/// The entries of one batch of rows: one for each choice of a value from every part.
pub(super) fn entries(start: u32, rows: usize, role: Role, parts: &[Part]) -> Vec<Entry> {
    let mut entries = (start..start + rows as u32).map(|row| Entry { hash: 0, role, row }).collect_vec();
    for part in parts {
        let text =
            |place: usize| part.texts.is_valid(place).then(|| part.texts.value(place)).filter(|text| is_filled(text));
        if part.lists.is_none() {
            entries.retain_mut(|entry| {
                text((entry.row - start) as usize)
                    .map(|text| entry.hash = mix(entry.hash, xxh3_64(text.as_bytes())))
                    .is_some()
            });
            continue;
        }
        for entry in std::mem::take(&mut entries) {
            let values = part.values((entry.row - start) as usize);
            entries.extend(values.map(|text| Entry { hash: mix(entry.hash, xxh3_64(text.as_bytes())), ..entry }));
        }
    }
    entries
}

/// The columns of a key on each side, or on the one side that stands for both.
pub(super) fn roles(parts: &[(usize, usize)], tables: &Tables) -> Vec<(Side, Role, Vec<usize>)> {
    let (lefts, rights): (Vec<_>, Vec<_>) = parts.iter().copied().unzip();
    if tables.sizes.is_one_table() && lefts == rights {
        return vec![(Side::Left, Role::Both, lefts)];
    }
    vec![(Side::Left, Role::Left, lefts), (Side::Right, Role::Right, rights)]
}

/// What `keep` makes of the entries of each batch.
pub(super) fn map_entries<T: Send>(
    columns: &[(usize, usize)],
    tables: &Tables,
    keep: impl Fn(Vec<Entry>) -> T + Sync,
) -> Result<Vec<T>> {
    let mut batches = Vec::new();
    for (side, role, columns) in roles(columns, tables) {
        let of_batch = |start, rows, columns: &[ArrayRef]| Ok(keep(entries(start, rows, role, &Part::all(columns)?)));
        batches.extend(tables.map_batches(side, &columns, of_batch)?);
    }
    Ok(batches)
}

/// What one key has made of some of its values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Count {
    census: Census,
    /// The blocks over the limit, and the size and an entry of the largest.
    oversized: usize,
    largest: Option<(usize, Entry)>,
}

impl Count {
    pub fn sum(parts: Vec<Self>) -> Self {
        Self {
            oversized: parts.iter().map(|part| part.oversized).sum(),
            largest: parts.iter().filter_map(|part| part.largest).max(),
            census: Census::sum(parts.into_iter().map(|part| part.census).collect()),
        }
    }

    /// Of all values of the `key`th key. Fails if a block is too large and may not be skipped.
    pub fn judge(
        self,
        key: usize,
        columns: &[(usize, usize)],
        max: Option<usize>,
        tables: &Tables,
    ) -> Result<(Census, Option<Skipped>)> {
        let Some((size, largest)) = self.largest else { return Ok((self.census, None)) };
        let value = value_of(largest, columns, tables)?;
        if max.is_none() {
            return Err(Error::BlockTooLarge { key, value, size });
        }
        Ok((self.census, Some(Skipped { key, blocks: self.oversized, largest_value: value, largest_size: size })))
    }
}

/// Gives `found` each block among all the entries of some values.
pub fn find_blocks(
    mut entries: Vec<Entry>,
    max: Option<usize>,
    record_of: impl Fn(u32) -> u32,
    mut found: impl FnMut(&[Entry]),
) -> Count {
    drop_most_unique(&mut entries, |entry| entry.hash);
    entries.sort_unstable_by_key(|entry| entry.hash);
    entries.chunk_by_mut(|a, b| a.hash == b.hash).for_each(|run| run.sort_unstable_by_key(|entry| entry.row));
    merge_roles(&mut entries);
    let (limit, mut count) = (max.unwrap_or(MAX_BLOCK), Count::default());
    for (run, pairs) in runs(&entries) {
        // A record may have several rows.
        let records = || run.iter().map(|entry| record_of(entry.row)).unique().count();
        let size = if run.len() > limit { records() } else { run.len() };
        if size > limit {
            (count.oversized, count.largest) = (count.oversized + 1, count.largest.max(Some((size, run[0]))));
        } else {
            found(run);
            count.census.add(run[0], size, pairs);
        }
    }
    count
}

pub(super) fn add_blocks(
    key: usize,
    columns: &[(usize, usize)],
    max: Option<usize>,
    tables: &Tables,
    record_of_row: &[u32],
    blocks: &mut Vec<Blocks>,
) -> Result<(Census, Option<Skipped>)> {
    let batches = map_entries(columns, tables, |entries| Bucketed::new(&entries, |entry| entry.hash))?;
    let buckets = map_buckets(&batches, |entries| {
        let mut found = Blocks::default();
        let count = find_blocks(entries, max, |row| record_of_row[row as usize], |run| found.push(run));
        found.shrink_to_fit();
        (found, count)
    });
    drop(batches);
    let (found, counts): (Vec<_>, Vec<_>) = buckets.into_iter().unzip();
    blocks.extend(found);
    Count::sum(counts).judge(key, columns, max, tables)
}

/// Gives `read` each choice of a value from every part of a key, for a row that is numbered within its side.
fn with_choices<T>(
    parts: &[(usize, usize)],
    side: Side,
    row: u32,
    tables: &Tables,
    read: impl FnOnce(&mut dyn Iterator<Item = Vec<&str>>) -> T,
) -> Result<T> {
    let columns = parts.iter().map(|&(left, right)| if side == Side::Left { left } else { right }).collect_vec();
    let columns = tables.arrays(side, &columns, &[row])?;
    Ok(read(&mut Part::all(&columns)?.into_iter().map(|part| part.values(0)).multi_cartesian_product()))
}

/// The values of an exact key for the left and the right row of a pair.
pub fn values(parts: &[(usize, usize)], tables: &Tables, pair: &Pair) -> Result<[Vec<String>; 2]> {
    let of = |side, row| {
        with_choices(parts, side, row, tables, |choices| choices.map(|values| values.join(", ")).unique().collect())
    };
    Ok([of(Side::Left, pair.left)?, of(Side::Right, pair.right)?])
}

/// The value whose hash put a row in a block.
pub(super) fn value_of(entry: Entry, parts: &[(usize, usize)], tables: &Tables) -> Result<String> {
    let (side, start) =
        if entry.role == Role::Right { (Side::Right, tables.sizes.right_start()) } else { (Side::Left, 0) };
    let hash = |values: &Vec<&str>| values.iter().fold(0, |hash, text| mix(hash, xxh3_64(text.as_bytes())));
    with_choices(parts, side, entry.row - start as u32, tables, |choices| {
        Iterator::find(&mut &mut *choices, |values| hash(values) == entry.hash).unwrap_or_default().join(", ")
    })
}
