//! Choosing the pairs that are worth scoring.

mod blocks;
mod cover;
mod derived;
mod entries;
mod exact;
mod nearest;
mod signature;
mod window;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Pair, Result, Scorer};
use blocks::Blocks;

/// Without `max`, a block of more records than this stops the run.
pub const MAX_BLOCK: usize = 10_000;

/// Without `block by`, more pairs than this stop the run.
pub const MAX_DERIVED_PAIRS: u64 = 1_000_000_000;

/// Enough pairs to spread the cost of walking a program, and few enough to stay in the cache.
pub(crate) const BATCH_PAIRS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// The left and the right column of each part.
    pub parts: Vec<(usize, usize)>,
    pub kind: KeyKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeyKind {
    Exact { max: Option<usize> },
    Nearest(usize),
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

/// One of `count` disjoint parts of the candidates, chosen by a hash of each block's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: u32,
    pub count: u32,
}

impl Default for Share {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    fn holds(self, hash: u32) -> bool {
        hash % self.count == self.index
    }
}

/// Every candidate pair, once. Rows are numbered straight through both sides.
pub struct Candidates<'a> {
    blocks: Blocks,
    /// From `nearest` and `window`, without the pairs that share a block.
    listed: Vec<(u32, u32)>,
    records: &'a [u32],
    right_start: u32,
    one_table: bool,
    pub(crate) skipped: Vec<Skipped>,
}

impl<'a> Candidates<'a> {
    /// `records` has the record of each row, as [`Identities`](crate::Identities) numbers them, left rows first.
    pub fn new(keys: &[Key], scorer: &Scorer, records: &'a [u32]) -> Result<Self> {
        let columns = scorer.records();
        let mut blocks = Blocks::default();
        let (mut listed, mut skipped) = (Vec::new(), Vec::new());
        if keys.is_empty() {
            derived::add_blocks(scorer, &mut blocks)?;
        }
        for (place, key) in keys.iter().enumerate() {
            match key.kind {
                KeyKind::Exact { max } => {
                    skipped.extend(exact::add_blocks(place, &key.parts, max, columns, records, &mut blocks)?)
                }
                KeyKind::Nearest(k) => listed.extend(nearest::pairs(&key.parts, k, columns, records)?),
                KeyKind::Window(n) => listed.extend(window::pairs(&key.parts, n, columns, records)?),
            }
        }
        blocks.index(columns.total_rows());
        listed.par_iter_mut().for_each(|pair| *pair = (pair.0.min(pair.1), pair.0.max(pair.1)));
        listed.par_sort_unstable();
        listed.dedup();
        listed.retain(|&(a, b)| blocks.first_shared(a, b).is_none());
        let (right_start, one_table) = (columns.right_start() as u32, columns.is_one_table());
        Ok(Self { blocks, listed, records, right_start, one_table, skipped })
    }

    /// Runs `work` in parallel on batches that together hold the candidates of `share`.
    pub(crate) fn map_batches<T: Send>(
        &self,
        share: Share,
        work: impl Fn(Vec<Pair>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let from_blocks = self.blocks.tiles().into_par_iter().map(|tile| {
            let mut pairs = Vec::with_capacity(BATCH_PAIRS);
            self.blocks.for_each_pair(&tile, share, |a, b| pairs.extend(self.pair(a, b)));
            work(pairs)
        });
        let from_lists = self.listed.par_chunks(BATCH_PAIRS).map(|listed| {
            let in_share =
                listed.iter().filter(|&&(a, b)| share.holds(self.records[a as usize] ^ self.records[b as usize]));
            work(in_share.filter_map(|&(a, b)| self.pair(a, b)).collect())
        });
        from_blocks.chain(from_lists).collect()
    }

    pub(crate) fn records(&self) -> &'a [u32] {
        self.records
    }

    /// At least the number of candidates.
    pub(crate) fn upper_count(&self) -> u64 {
        self.blocks.pair_count() + self.listed.len() as u64
    }

    pub(crate) fn holds(&self, a: u32, b: u32) -> bool {
        self.blocks.first_shared(a, b).is_some() || self.listed.binary_search(&(a.min(b), a.max(b))).is_ok()
    }

    /// The candidates whose lower `rank` is `wanted`, as rows numbered straight through.
    pub(crate) fn around(&self, ranks: &[u8], wanted: u8) -> Vec<(u32, u32)> {
        let rank = |row: u32| ranks[row as usize];
        let rows = (0..ranks.len() as u32).into_par_iter().filter(|&row| rank(row) == wanted);
        let shared = rows.flat_map_iter(|a| {
            self.blocks.partners_of(a).filter(move |&b| (wanted, a) < (rank(b), b)).map(move |b| (a.min(b), a.max(b)))
        });
        shared.chain(self.listed.par_iter().copied().filter(|&(a, b)| rank(a).min(rank(b)) == wanted)).collect()
    }

    /// Two rows of one record are no pair. In one table, the smaller record goes on the left.
    pub(crate) fn pair(&self, a: u32, b: u32) -> Option<Pair> {
        let (a_record, b_record) = (self.records[a as usize], self.records[b as usize]);
        let (left, right) = if self.one_table && a_record > b_record { (b, a) } else { (a, b) };
        (a_record != b_record).then(|| Pair::new(left, right - self.right_start))
    }
}

fn refuse_too_many(pairs: u64) -> Result<()> {
    if pairs > MAX_DERIVED_PAIRS { Err(Error::TooManyPairs { pairs }) } else { Ok(()) }
}
