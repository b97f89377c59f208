//! Choosing the pairs that are worth scoring.

mod blocks;
mod census;
mod cover;
mod derived;
mod documents;
mod entries;
mod exact;
mod nearest;
pub mod parted;
mod postings;
mod signature;
mod window;

use std::ops::Range;

use blocks::Blocks;
pub use census::{Block, Census};
pub use entries::{Entry, Role};
pub use exact::values as key_values;
use itertools::Itertools;
pub use postings::{Order, Posting, lossless_keys, postings};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::limits::BATCH_PAIRS;
use crate::program::Program;
use crate::row_set::RowSet;
use crate::{Error, Pair, Result, Sizes, Tables};

/// Without `max`, a block of more records than this stops the run.
pub const MAX_BLOCK: usize = 10_000;

/// Without `block by`, more pairs than this stop the run.
pub const MAX_DERIVED_PAIRS: u64 = 1_000_000_000;

/// About the most pairs that are scored in full, for a sample.
const SAMPLED_PAIRS: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// The left and the right column of each part.
    pub parts: Vec<(usize, usize)>,
    pub kind: KeyKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeyKind {
    Exact {
        max: Option<usize>,
    },
    Nearest(usize),
    /// Only the right records that are nearest to each left one.
    NearestRight(usize),
    Window(usize),
}

/// The blocks of one key that were over its `max`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub key: usize,
    pub blocks: usize,
    pub largest_value: String,
    pub largest_size: usize,
}

/// About one batch of candidates.
pub(crate) enum Tile {
    OfBlocks(blocks::Tile),
    Listed(Range<usize>),
}

/// Every candidate pair, once. Rows are numbered straight through both sides.
pub struct Candidates {
    blocks: Blocks,
    /// From `nearest` and `window`, without the pairs that share a block.
    listed: Vec<(u32, u32)>,
    records: Vec<u32>,
    sizes: Sizes,
    skipped: Vec<Skipped>,
    /// By key.
    census: Vec<Census>,
    /// The highest hash of a pair whose score is kept.
    highest_sampled: Option<u64>,
}

impl Candidates {
    /// `records` has the record of each row, as [`Identities`](crate::Identities) numbers them, left rows first.
    pub fn new(keys: &[Key], program: &Program, tables: &Tables, records: &[u32]) -> Result<Self> {
        let mut blocks = Blocks::default();
        if keys.is_empty() {
            derived::add_blocks(
                &tables.partition(program, RowSet::all(tables.sizes.total_rows()))?.scorer,
                &mut blocks,
            )?;
        }
        Self::of(blocks, Vec::new(), keys, tables, records)
    }

    /// Some pairs, and those of `keys`, if there are any.
    pub fn given(pairs: &[Pair], keys: &[Key], tables: &Tables, records: &[u32]) -> Result<Self> {
        Self::of(
            Blocks::default(),
            pairs.iter().map(|pair| tables.rows_of(pair).into()).collect(),
            keys,
            tables,
            records,
        )
    }

    fn of(
        mut blocks: Blocks,
        mut listed: Vec<(u32, u32)>,
        keys: &[Key],
        tables: &Tables,
        records: &[u32],
    ) -> Result<Self> {
        let (sizes, mut skipped, mut census) = (tables.sizes, Vec::new(), vec![Census::default(); keys.len()]);
        let mut found = Vec::new();
        // A search needs much room for a while, so it runs before blocks take theirs.
        let searches_first =
            keys.iter().enumerate().sorted_by_key(|(_, key)| matches!(key.kind, KeyKind::Exact { .. }));
        for (place, key) in searches_first {
            let mut pairs = match key.kind {
                KeyKind::Exact { max } => {
                    let (own, over) = exact::add_blocks(place, &key.parts, max, tables, records, &mut found)?;
                    census[place] = own;
                    skipped.extend(over);
                    continue;
                }
                KeyKind::Nearest(k) => nearest::pairs(&tables.whole(&key.parts)?, k, sizes, records, 0..records.len())?,
                KeyKind::NearestRight(k) => {
                    nearest::pairs(&tables.whole(&key.parts)?, k, sizes, records, 0..sizes.left)?
                }
                KeyKind::Window(n) => window::pairs(&key.parts, n, tables, records)?,
            };
            sort_unordered(&mut pairs);
            census[place].pairs = pairs.len() as u64;
            listed.extend(pairs);
        }
        blocks.append(found);
        blocks.index(sizes.total_rows())?;
        sort_unordered(&mut listed);
        let listed = listed.into_par_iter().filter(|&(a, b)| blocks.first_shared(a, b).is_none()).collect();
        Ok(Self { blocks, listed, records: records.to_vec(), sizes, skipped, census, highest_sampled: None })
    }

    /// Linking them then keeps the scores of some, linked or not.
    #[must_use]
    pub fn sampled(self, is_sampled: bool) -> Self {
        let all = self.upper_count();
        if is_sampled { self.sampled_among(all) } else { self }
    }

    /// The same, where these are a part of `all` candidates.
    #[must_use]
    pub fn sampled_among(self, all: u64) -> Self {
        Self { highest_sampled: Some(u64::MAX / (all / SAMPLED_PAIRS + 1)), ..self }
    }

    /// By a hash of their records, so that it does not matter which of them are scored together.
    pub(crate) fn sample(&self, pairs: &[Pair]) -> Vec<Pair> {
        let Some(highest) = self.highest_sampled else { return Vec::new() };
        let record = |row: u32| u64::from(self.records[row as usize]);
        let hash = |pair: &Pair| entries::mix(record(pair.left), record(pair.right + self.sizes.right_start() as u32));
        pairs.iter().copied().filter(|pair| hash(pair) <= highest).collect()
    }

    pub fn include(&self, pair: &Pair) -> bool {
        self.holds(pair.left, pair.right + self.sizes.right_start() as u32)
    }

    /// Gives `work` runs of tiles that together hold every candidate, each run with the rows that it needs.
    pub(crate) fn for_each_partition(
        &self,
        tables: &Tables,
        mut work: impl FnMut(RowSet, &[Tile]) -> Result<()>,
    ) -> Result<()> {
        let listed = (0..self.listed.len()).step_by(BATCH_PAIRS);
        let listed = listed.map(|start| Tile::Listed(start..self.listed.len().min(start + BATCH_PAIRS)));
        let tiles: Vec<Tile> = self.blocks.tiles().into_iter().map(Tile::OfBlocks).chain(listed).collect();
        if self.records.len() <= tables.partition_rows {
            return work(RowSet::all(self.records.len()), &tiles);
        }
        let (mut rows, mut start, mut end) = (tables.no_rows(), 0, 0);
        for wave in tiles.chunks(32 * rayon::current_num_threads()) {
            for pairs in wave.par_iter().map(|tile| self.pairs(tile)).collect::<Vec<_>>() {
                pairs.iter().flat_map(|pair| tables.rows_of(pair)).for_each(|row| rows.insert(row));
                end += 1;
                if rows.len() >= tables.partition_rows || end == tiles.len() {
                    work(std::mem::replace(&mut rows, tables.no_rows()), &tiles[start..end])?;
                    start = end;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn pairs(&self, tile: &Tile) -> Vec<Pair> {
        let mut rows = Vec::with_capacity(BATCH_PAIRS);
        match tile {
            Tile::OfBlocks(tile) => self.blocks.for_each_pair(tile, |a, b| rows.push((a, b))),
            Tile::Listed(places) => rows.extend(&self.listed[places.clone()]),
        }
        rows.into_iter().filter_map(|rows| pair(rows, &self.records, self.sizes)).collect()
    }

    /// Frees the blocks, and gives the record of each row and what is known of the keys.
    pub(crate) fn finish(self) -> (Vec<u32>, Vec<Skipped>, Vec<Census>) {
        (self.records, self.skipped, self.census)
    }

    pub fn records(&self) -> &[u32] {
        &self.records
    }

    /// At least the number of candidates.
    pub fn upper_count(&self) -> u64 {
        self.blocks.pair_count() + self.listed.len() as u64
    }

    fn holds(&self, a: u32, b: u32) -> bool {
        self.blocks.first_shared(a, b).is_some() || self.listed.binary_search(&(a.min(b), a.max(b))).is_ok()
    }
}

impl Pool for Candidates {
    fn records(&self) -> &[u32] {
        &self.records
    }

    fn upper_count(&self) -> u64 {
        self.upper_count()
    }

    fn around(&self, ranks: &[u8], wanted: u8) -> Result<Vec<(u32, u32)>> {
        let rank = |row: u32| ranks[row as usize];
        let rows = (0..ranks.len() as u32).into_par_iter().filter(|&row| rank(row) == wanted);
        let shared = rows.flat_map_iter(|a| {
            self.blocks.partners_of(a).filter(move |&b| (wanted, a) < (rank(b), b)).map(move |b| (a.min(b), a.max(b)))
        });
        Ok(shared.chain(self.listed.par_iter().copied().filter(|&(a, b)| rank(a).min(rank(b)) == wanted)).collect())
    }

    fn without_candidates(&self, pairs: Vec<(u32, u32)>) -> Result<Vec<(u32, u32)>> {
        Ok(pairs.into_iter().filter(|&(a, b)| !self.holds(a, b)).collect())
    }
}

/// Of rows that are numbered straight through. Two rows of one record are no pair. In one table, the smaller record
/// goes on the left.
#[inline]
pub(crate) fn pair((a, b): (u32, u32), records: &[u32], sizes: Sizes) -> Option<Pair> {
    let (a_record, b_record) = (records[a as usize], records[b as usize]);
    let (left, right) = if sizes.is_one_table() && a_record > b_record { (b, a) } else { (a, b) };
    (a_record != b_record).then(|| Pair::new(left, right - sizes.right_start() as u32))
}

/// Leaves each pair once, with its smaller row first.
pub fn sort_unordered(pairs: &mut Vec<(u32, u32)>) {
    pairs.par_iter_mut().for_each(|pair| *pair = (pair.0.min(pair.1), pair.0.max(pair.1)));
    pairs.par_sort_unstable();
    pairs.dedup();
}

fn refuse_too_many(pairs: u64) -> Result<()> {
    if pairs > MAX_DERIVED_PAIRS { Err(Error::TooManyPairs { pairs }) } else { Ok(()) }
}

/// The candidates that a sample is drawn from.
pub trait Pool: Sync {
    /// The record of each row.
    fn records(&self) -> &[u32];

    /// At least their number.
    fn upper_count(&self) -> u64;

    /// Those whose lower rank is `wanted`, each once, in any order.
    fn around(&self, ranks: &[u8], wanted: u8) -> Result<Vec<(u32, u32)>>;

    fn without_candidates(&self, pairs: Vec<(u32, u32)>) -> Result<Vec<(u32, u32)>>;
}
