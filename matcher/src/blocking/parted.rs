//! Blocking where no process has all rows: finding blocks, cutting them into pieces, and the candidates of those.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::blocks::Blocks;
pub use super::exact::{Count, find_blocks};
use super::{Candidates, Entry, Role, exact, nearest};
use crate::blocking::Pool;
use crate::{Result, Tables};

/// A row in a block or, numbered otherwise, a block of a row.
pub type Member<T = u32> = (T, Role);

fn can_pair(a: Role, b: Role) -> bool {
    a != b || a == Role::Both
}

/// One for each row and value of an exact key.
pub fn entries(parts: &[(usize, usize)], tables: &Tables) -> Result<Vec<Entry>> {
    Ok(exact::map_entries(parts, tables, |entries| entries)?.concat())
}

/// Each row in `wanted` with its `k` nearest among all rows.
pub fn nearest(
    parts: &[(usize, usize)],
    k: usize,
    tables: &Tables,
    records: &[u32],
    wanted: Range<usize>,
) -> Result<Vec<(u32, u32)>> {
    nearest::pairs(&tables.whole(parts)?, k, tables.sizes, records, wanted)
}

/// Smaller blocks that together have each pair of `block` once. None has more than twice `side` rows.
pub fn pieces(block: &[Member], side: usize) -> Vec<Vec<Member>> {
    if block.len() <= side {
        return vec![block.to_vec()];
    }
    // In this order, a row is on the left of those after it.
    let sorted = block.iter().copied().sorted_by_key(|&(_, role)| role).collect_vec();
    let slices = sorted.chunks(side).collect_vec();
    let taking = |slice: &[Member], role: Role| {
        slice
            .iter()
            .filter(|(_, member_role)| [role, Role::Both].contains(member_role))
            .map(|&(row, _)| (row, role))
            .collect_vec()
    };
    let mut pieces = Vec::new();
    for (place, slice) in slices.iter().enumerate().take_while(|(_, slice)| slice[0].1 != Role::Right) {
        if slice.len() > 1 && slice[slice.len() - 1].1 != Role::Left {
            pieces.push(slice.to_vec());
        }
        let later = slices[place + 1..].iter().filter(|slice| slice[slice.len() - 1].1 != Role::Left);
        pieces.extend(later.map(|other| [taking(slice, Role::Left), taking(other, Role::Right)].concat()));
    }
    pieces
}

impl Candidates {
    /// Those that the program has derived, or that exact keys have made.
    pub fn blocks(&self) -> impl Iterator<Item = impl Iterator<Item = Member>> {
        self.blocks.iter()
    }

    /// The pairs of some pieces, each with the id of its block, that share no block with a lower id.
    ///
    /// `blocks_of_rows` has all blocks of each row of `tables`, in ascending order.
    pub fn of_pieces(
        pieces: &[(u64, Vec<Member>)],
        blocks_of_rows: &[Vec<Member<u64>>],
        tables: &Tables,
        records: Vec<u32>,
    ) -> Self {
        let ids: HashSet<u64> = blocks_of_rows.iter().flatten().map(|&(id, _)| id).collect();
        let numbers: HashMap<u64, u32> = ids.into_iter().sorted_unstable().zip(0..).collect();
        let number = |id: u64| numbers[&id];
        let mut blocks = Blocks::default();
        for (_, members) in pieces {
            blocks.push(&members.iter().map(|&(row, role)| Entry { hash: 0, role, row }).collect_vec());
        }
        let rows = blocks_of_rows.iter().map(|blocks| blocks.iter().map(|&(id, role)| (number(id), role)));
        blocks.index_as_pieces(pieces.iter().map(|&(id, _)| number(id)).collect(), rows);
        let (listed, skipped, census) = Default::default();
        Self { blocks, listed, records, sizes: tables.sizes, skipped, census, highest_sampled: None }
    }
}

/// Blocks that are read a batch at a time, for each question.
pub struct StoredBlocks<'a> {
    pub batches: usize,
    pub read: &'a (dyn Fn(usize) -> Result<Vec<Vec<Member>>> + Sync),
    pub records: &'a [u32],
    pub upper_count: u64,
}

impl StoredBlocks<'_> {
    /// What `find` adds for each block, which it gets with an id.
    fn gather<T: Send>(&self, find: impl Fn((usize, usize), &[Member], &mut Vec<T>) + Sync) -> Result<Vec<T>> {
        let of_batch = |batch: usize| {
            let mut found = Vec::new();
            (self.read)(batch)?.iter().enumerate().for_each(|(place, block)| find((batch, place), block, &mut found));
            Ok(found)
        };
        let found = (0..self.batches).into_par_iter().map(of_batch).collect::<Result<Vec<_>>>()?;
        Ok(found.into_iter().flatten().collect())
    }
}

impl Pool for StoredBlocks<'_> {
    fn records(&self) -> &[u32] {
        self.records
    }

    fn upper_count(&self) -> u64 {
        self.upper_count
    }

    fn around(&self, ranks: &[u8], wanted: u8) -> Result<Vec<(u32, u32)>> {
        let rank = |row: u32| ranks[row as usize];
        let mut pairs = self.gather(|_, block, pairs| {
            for &(a, role) in block.iter().filter(|&&(row, _)| rank(row) == wanted) {
                let partners = block.iter().filter(|&&(b, other)| (wanted, a) < (rank(b), b) && can_pair(role, other));
                pairs.extend(partners.map(|&(b, _)| (a, b)));
            }
        })?;
        super::sort_unordered(&mut pairs);
        Ok(pairs)
    }

    fn without_candidates(&self, mut pairs: Vec<(u32, u32)>) -> Result<Vec<(u32, u32)>> {
        let mut blocks_of: HashMap<u32, Vec<_>> =
            pairs.iter().flat_map(|&(a, b)| [a, b]).map(|row| (row, Vec::new())).collect();
        let memberships = self.gather(|id, block, found| {
            found.extend(
                block.iter().filter(|(row, _)| blocks_of.contains_key(row)).map(|&(row, role)| (row, (id, role))),
            );
        })?;
        memberships.into_iter().for_each(|(row, block)| blocks_of.entry(row).or_default().push(block));
        pairs.retain(|(a, b)| {
            let shared = blocks_of[a].iter().merge_join_by(&blocks_of[b], |a, b| a.0.cmp(&b.0));
            !shared.filter_map(|blocks| blocks.both()).any(|(a, b)| can_pair(a.1, b.1))
        });
        Ok(pairs)
    }
}
