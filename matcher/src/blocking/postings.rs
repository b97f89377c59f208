//! Blocks as entries of an index, so that one record's candidates can be found without the other records.
//!
//! A store keeps these hashes, so they are part of its format.

use arrow::array::{Array, ArrayRef};
use arrow::row::{RowConverter, SortField};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::entries::{Role, mix};
use super::exact::{Part, entries, roles};
use super::{Key, KeyKind};
use crate::measure::wording::terms;
use crate::program::{Program, Side, Test};
use crate::{Result, Tables, text};

/// For `nearest`, a row is in the blocks of so many of its words, and of so many bands of MinHash (Broder, 1997) over
/// its 3-grams, which find it when every word is mistyped.
const WORDS: usize = 32;
const BANDS: u64 = 8;

/// The first bytes of a key of `window`.
pub type Order = [u8; 32];

/// One row in one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posting {
    pub key: usize,
    pub block: u64,
    /// A `window` has two blocks, one in each direction, which are sorted by this.
    pub order: Option<Box<Order>>,
    pub role: Role,
    /// Within its side.
    pub row: u32,
}

pub fn postings(keys: &[Key], tables: &Tables) -> Result<Vec<Posting>> {
    let mut all = Vec::new();
    for (key, Key { parts, kind }) in keys.iter().enumerate() {
        for (side, role, columns) in roles(parts, tables) {
            let first = if side == Side::Right { tables.sizes.right_start() as u32 } else { 0 };
            let batches = tables.map_batches(side, &columns, |start, rows, columns| {
                let start = start - first;
                let posting = |row: u32, hash, order| Posting { key, block: mix(key as u64, hash), order, role, row };
                Ok(match kind {
                    KeyKind::Exact { .. } => {
                        let entries = entries(start, rows, role, &Part::all(columns)?).into_iter();
                        entries.map(|entry| posting(entry.row, entry.hash, None)).collect_vec()
                    }
                    KeyKind::Nearest(_) | KeyKind::NearestRight(_) => {
                        let parts = Part::all(columns)?;
                        let hashes = |row: usize| likeness(parts.iter().flat_map(|part| part.values(row)));
                        let own =
                            |row| hashes(row).into_iter().map(move |hash| posting(start + row as u32, hash, None));
                        (0..rows).flat_map(own).collect()
                    }
                    KeyKind::Window(_) => {
                        let both_ways = |(row, order): (usize, Order)| {
                            [(0, order), (1, order.map(|byte| !byte))]
                                .map(|(way, order)| posting(start + row as u32, way, Some(Box::new(order))))
                        };
                        orders(columns)?.into_iter().flat_map(both_ways).collect()
                    }
                })
            })?;
            all.extend(batches.into_iter().flatten());
        }
    }
    Ok(all)
}

/// Hashes of which texts that are alike share many.
fn likeness<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> Vec<u64> {
    let mut plain = String::new();
    for own in texts.clone() {
        text::normalize(own, &mut plain);
        plain.push(' ');
    }
    let words = plain.split_whitespace().map(|word| xxh3_64(word.as_bytes())).sorted_unstable().dedup().take(WORDS);
    let terms = terms(texts);
    let least = |seed: u64| terms.iter().map(|&term| mix(seed, term.into())).min();
    words.chain((0..BANDS).filter_map(|band| Some(mix(least(2 * band)?, least(2 * band + 1)?)))).collect()
}

/// Of the rows that have every part.
fn orders(parts: &[ArrayRef]) -> Result<Vec<(usize, Order)>> {
    let fields = parts.iter().map(|part| SortField::new(part.data_type().clone())).collect();
    let keys = RowConverter::new(fields)?.convert_columns(parts)?;
    let whole = keys.iter().enumerate().filter(|(row, _)| parts.iter().all(|part| part.is_valid(*row)));
    Ok(whole
        .map(|(row, key)| (row, std::array::from_fn(|place| key.data().get(place).copied().unwrap_or(0))))
        .collect())
}

/// For a link without `block by`: keys that lose no pair, whatever the data. One with no parts has every record in it.
pub fn lossless_keys(program: &Program) -> Vec<Key> {
    fn alternatives(test: &Test) -> Vec<Vec<(usize, usize)>> {
        match test {
            Test::Constant(None | Some(false)) => Vec::new(),
            Test::Equal(a, b) if a.side == Side::Left && b.side == Side::Right => vec![vec![(a.column, b.column)]],
            Test::Equal(a, b) if a.side == Side::Right && b.side == Side::Left => vec![vec![(b.column, a.column)]],
            Test::Any(tests) => tests.iter().flat_map(alternatives).collect(),
            Test::All(tests) => {
                let (certain, open): (Vec<_>, Vec<_>) =
                    tests.iter().map(alternatives).partition(|choices| choices.len() == 1);
                let narrowest = open.into_iter().find(|choices| choices.iter().all(|parts| !parts.is_empty()));
                let shared = certain.concat().concat();
                narrowest
                    .unwrap_or(vec![Vec::new()])
                    .into_iter()
                    .map(|parts| [parts, shared.clone()].concat())
                    .collect()
            }
            _ => vec![Vec::new()],
        }
    }
    let mut keys = program.rules.iter().chain(&program.review).flat_map(alternatives).unique().collect_vec();
    if keys.iter().any(Vec::is_empty) {
        keys = vec![Vec::new()];
    }
    keys.into_iter().map(|parts| Key { parts, kind: KeyKind::Exact { max: Some(usize::MAX) } }).collect()
}
