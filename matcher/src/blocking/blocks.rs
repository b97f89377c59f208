//! The blocks of all keys. A pair belongs to the first block that it shares, and is never stored.

use std::ops::Range;

use rayon::prelude::*;

use super::BATCH_PAIRS;
use super::entries::{Entry, Role};
use crate::measure::dictionary::warm_up;
use crate::{Error, Result};

/// A block's number and a role share 32 bits, and a block has two rows at least.
const MAX_MEMBERSHIPS: usize = 1 << 31;

#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    rows: Vec<u32>,
    /// Each row's blocks in ascending order, between its two `bounds`.
    memberships: Vec<Membership>,
    bounds: Vec<u32>,
    /// Whether any row is in two blocks.
    overlapping: bool,
    /// Where these are pieces of blocks, the one that each is of. Memberships are then in those.
    wholes: Vec<u32>,
}

/// A run of `rows`: the left-only ones, those that take either side, and the right-only ones.
#[derive(Clone, Copy)]
struct Block {
    start: u32,
    size: u32,
    left_only: u32,
    right_only: u32,
}

impl Block {
    fn places(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.size as usize
    }

    /// The places whose rows have partners after them.
    fn firsts(&self) -> Range<u32> {
        0..self.size - self.right_only
    }

    fn partners(&self, first: u32) -> Range<u32> {
        (first + 1).max(self.left_only)..self.size
    }

    fn membership(&self, id: usize, place: u32) -> Membership {
        Membership((id as u32) << 2 | u32::from(place < self.firsts().end) << 1 | u32::from(place >= self.left_only))
    }
}

/// A block's number, then whether the row may be on the left in it, and on the right.
#[derive(Clone, Copy)]
struct Membership(u32);

impl Membership {
    fn new(block: u32, role: Role) -> Self {
        Self(block << 2 | u32::from(role != Role::Right) << 1 | u32::from(role != Role::Left))
    }

    fn block(self) -> u32 {
        self.0 >> 2
    }

    fn pairs_with(self, other: Self) -> bool {
        self.block() == other.block() && (self.0 | other.0) & 3 == 3
    }
}

/// About one batch of pairs: from a place in one block up to a place in the same or a later one.
pub(crate) type Tile = Range<(usize, u32)>;

impl Blocks {
    pub fn push(&mut self, run: &[Entry]) {
        let start = self.rows.len() as u32;
        let [left_only, _, right_only] = [Role::Left, Role::Both, Role::Right].map(|role| {
            let before = self.rows.len();
            self.rows.extend(run.iter().filter(|entry| entry.role == role).map(|entry| entry.row));
            (self.rows.len() - before) as u32
        });
        self.blocks.push(Block { start, size: run.len() as u32, left_only, right_only });
    }

    pub fn shrink_to_fit(&mut self) {
        self.blocks.shrink_to_fit();
        self.rows.shrink_to_fit();
    }

    pub fn append(&mut self, others: Vec<Self>) {
        self.blocks.reserve_exact(others.iter().map(|other| other.blocks.len()).sum());
        self.rows.reserve_exact(others.iter().map(|other| other.rows.len()).sum());
        for other in others {
            let moved = |block: Block| Block { start: block.start.wrapping_add(self.rows.len() as u32), ..block };
            self.blocks.extend(other.blocks.into_iter().map(moved));
            self.rows.extend(other.rows);
        }
    }

    /// Records which blocks each of `rows` rows is in. No block may be added after this.
    pub fn index(&mut self, rows: usize) -> Result<()> {
        if self.rows.len() >= MAX_MEMBERSHIPS {
            return Err(Error::TooManyBlocks);
        }
        let mut bounds = vec![0_u32; rows + 1];
        self.rows.iter().for_each(|&row| bounds[row as usize] += 1);
        self.overlapping = bounds.iter().any(|&count| count > 1);
        (1..=rows).for_each(|row| bounds[row] += bounds[row - 1]);
        let mut memberships = vec![Membership(0); self.rows.len()];
        // Each thread reads all blocks, and writes for one range of rows.
        let span = rows.div_ceil(rayon::current_num_threads()).max(1);
        let (mut rest, mut first) = (memberships.as_mut_slice(), 0);
        let parts = bounds[..rows].chunks_mut(span).filter_map(|ends| {
            let start = std::mem::replace(&mut first, *ends.last()?);
            Some((start, ends, rest.split_off_mut(..(first - start) as usize)?))
        });
        parts.collect::<Vec<_>>().into_par_iter().enumerate().for_each(|(part, (start, ends, memberships))| {
            // Filled from the back, each row's end becomes its start.
            for (id, block) in self.blocks.iter().enumerate().rev() {
                for (place, &row) in (0..).zip(&self.rows[block.places()]) {
                    if let Some(end) = ends.get_mut((row as usize).wrapping_sub(part * span)) {
                        *end -= 1;
                        memberships[(*end - start) as usize] = block.membership(id, place);
                    }
                }
            }
        });
        (self.bounds, self.memberships) = (bounds, memberships);
        Ok(())
    }

    /// In place of [`Self::index`], for pieces of `wholes`. Each row comes with all its blocks, in ascending order.
    pub fn index_as_pieces(&mut self, wholes: Vec<u32>, rows: impl Iterator<Item = impl Iterator<Item = (u32, Role)>>) {
        self.bounds = vec![0];
        for blocks in rows {
            self.memberships.extend(blocks.map(|(block, role)| Membership::new(block, role)));
            self.bounds.push(self.memberships.len() as u32);
        }
        (self.wholes, self.overlapping) = (wholes, true);
    }

    /// Each with its rows and their roles.
    pub fn iter(&self) -> impl Iterator<Item = impl Iterator<Item = (u32, Role)>> {
        self.blocks.iter().map(|block| {
            let role = |place: u32| match place {
                _ if place < block.left_only => Role::Left,
                _ if place < block.firsts().end => Role::Both,
                _ => Role::Right,
            };
            (0..).zip(&self.rows[block.places()]).map(move |(place, &row)| (row, role(place)))
        })
    }

    fn of(&self, row: u32) -> &[Membership] {
        &self.memberships[self.bounds[row as usize] as usize..self.bounds[row as usize + 1] as usize]
    }

    /// A pair counts once for each block that it shares.
    pub fn pair_count(&self) -> u64 {
        self.blocks.iter().flat_map(|block| block.firsts().map(|first| block.partners(first).len() as u64)).sum()
    }

    /// The rows that share a block with `row`, each once.
    pub fn partners_of(&self, row: u32) -> impl Iterator<Item = u32> {
        self.of(row).iter().map(|membership| membership.block()).flat_map(move |id| {
            let others = self.rows[self.blocks[id as usize].places()].iter().copied();
            others.filter(move |&other| other != row && self.first_shared(row, other) == Some(id))
        })
    }

    #[inline]
    pub fn first_shared(&self, a: u32, b: u32) -> Option<u32> {
        let (a, b) = (self.of(a), self.of(b));
        let (mut in_a, mut in_b) = (0, 0);
        while let (Some(&a), Some(&b)) = (a.get(in_a), b.get(in_b)) {
            if a.pairs_with(b) {
                return Some(a.block());
            }
            in_a += usize::from(a.block() <= b.block());
            in_b += usize::from(b.block() <= a.block());
        }
        None
    }

    /// Small blocks share a tile, and a large one is cut into many, so that no block holds up a thread.
    pub fn tiles(&self) -> Vec<Tile> {
        let (mut tiles, mut start, mut pairs) = (Vec::new(), (0, 0), 0);
        for (id, block) in self.blocks.iter().enumerate() {
            for first in block.firsts() {
                if pairs >= BATCH_PAIRS {
                    tiles.push(start..(id, first));
                    (start, pairs) = ((id, first), 0);
                }
                pairs += block.partners(first).len();
            }
        }
        if pairs > 0 {
            tiles.push(start..(self.blocks.len() - 1, u32::MAX));
        }
        tiles
    }

    pub fn for_each_pair(&self, tile: &Tile, mut each: impl FnMut(u32, u32)) {
        if self.overlapping {
            let places =
                self.blocks[tile.start.0].places().start + tile.start.1 as usize..self.blocks[tile.end.0].places().end;
            warm_up(self.rows[places].iter().map(|&row| self.memberships[self.bounds[row as usize] as usize].0));
        }
        for id in tile.start.0..=tile.end.0 {
            let block = &self.blocks[id];
            let (rows, whole) = (&self.rows[block.places()], self.wholes.get(id).map_or(id as u32, |&whole| whole));
            let from = if id == tile.start.0 { tile.start.1 } else { 0 };
            let to = if id == tile.end.0 { tile.end.1 } else { u32::MAX };
            for first in from..to.min(block.firsts().end) {
                let a = rows[first as usize];
                let is_first_block = !self.overlapping || self.of(a)[0].block() == whole;
                for &b in &rows[block.partners(first).start as usize..] {
                    if is_first_block || self.first_shared(a, b) == Some(whole) {
                        each(a, b);
                    }
                }
            }
        }
    }
}
