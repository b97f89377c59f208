//! The blocks of all keys. A pair belongs to the first block that it shares, and is never stored.

use std::ops::Range;

use super::entries::{Entry, Role};
use super::{BATCH_PAIRS, Share};

#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    rows: Vec<u32>,
    /// Each row's blocks in ascending order, between its two `bounds`.
    memberships: Vec<(u32, Role)>,
    bounds: Vec<usize>,
    /// Whether any row is in two blocks.
    overlapping: bool,
}

/// A run of `rows`: the left-only ones, those that take either side, and the right-only ones.
struct Block {
    start: usize,
    size: u32,
    left_only: u32,
    right_only: u32,
    hash: u32,
}

impl Block {
    /// The places whose rows have partners after them.
    fn firsts(&self) -> Range<u32> {
        0..self.size - self.right_only
    }

    fn partners(&self, first: u32) -> Range<u32> {
        (first + 1).max(self.left_only)..self.size
    }
}

/// About one batch of pairs: from a place in one block up to a place in the same or a later one.
pub(super) type Tile = Range<(usize, u32)>;

impl Blocks {
    pub fn push(&mut self, run: &[Entry]) {
        let start = self.rows.len();
        let [left_only, _, right_only] = [Role::Left, Role::Both, Role::Right].map(|role| {
            let before = self.rows.len();
            self.rows.extend(run.iter().filter(|entry| entry.role == role).map(|entry| entry.row));
            (self.rows.len() - before) as u32
        });
        self.blocks.push(Block { start, size: run.len() as u32, left_only, right_only, hash: run[0].hash as u32 });
    }

    /// Records which blocks each of `rows` rows is in. No block may be pushed after this.
    pub fn index(&mut self, rows: usize) {
        self.bounds = vec![0; rows + 1];
        for &row in &self.rows {
            self.bounds[row as usize] += 1;
        }
        self.overlapping = self.bounds.iter().any(|&count| count > 1);
        for row in 1..=rows {
            self.bounds[row] += self.bounds[row - 1];
        }
        self.memberships = vec![(0, Role::Both); self.rows.len()];
        // Filled from the back, each row's end becomes its start.
        for (id, block) in self.blocks.iter().enumerate().rev() {
            for place in 0..block.size {
                let role = match place {
                    _ if place < block.left_only => Role::Left,
                    _ if block.firsts().contains(&place) => Role::Both,
                    _ => Role::Right,
                };
                let bound = &mut self.bounds[self.rows[block.start + place as usize] as usize];
                *bound -= 1;
                self.memberships[*bound] = (id as u32, role);
            }
        }
    }

    fn of(&self, row: u32) -> &[(u32, Role)] {
        &self.memberships[self.bounds[row as usize]..self.bounds[row as usize + 1]]
    }

    /// A pair counts once for each block that it shares.
    pub fn pair_count(&self) -> u64 {
        self.blocks.iter().flat_map(|block| block.firsts().map(|first| block.partners(first).len() as u64)).sum()
    }

    /// The rows that share a block with `row`, each once.
    pub fn partners_of(&self, row: u32) -> impl Iterator<Item = u32> {
        self.of(row).iter().flat_map(move |&(id, _)| {
            let block = &self.blocks[id as usize];
            let others = self.rows[block.start..][..block.size as usize].iter().copied();
            others.filter(move |&other| other != row && self.first_shared(row, other) == Some(id))
        })
    }

    pub fn first_shared(&self, a: u32, b: u32) -> Option<u32> {
        let (a, b) = (self.of(a), self.of(b));
        let (mut in_a, mut in_b) = (0, 0);
        while let (Some(&(a_block, a_role)), Some(&(b_block, b_role))) = (a.get(in_a), b.get(in_b)) {
            if a_block == b_block && a_role.pairs_with(b_role) {
                return Some(a_block);
            }
            in_a += usize::from(a_block <= b_block);
            in_b += usize::from(b_block <= a_block);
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

    pub fn for_each_pair(&self, tile: &Tile, share: Share, mut each: impl FnMut(u32, u32)) {
        for id in (tile.start.0..=tile.end.0).filter(|&id| share.holds(self.blocks[id].hash)) {
            let block = &self.blocks[id];
            let rows = &self.rows[block.start..][..block.size as usize];
            let from = if id == tile.start.0 { tile.start.1 } else { 0 };
            let to = if id == tile.end.0 { tile.end.1 } else { u32::MAX };
            for first in from..to.min(block.firsts().end) {
                let a = rows[first as usize];
                for &b in &rows[block.partners(first).start as usize..] {
                    if !self.overlapping || self.first_shared(a, b) == Some(id as u32) {
                        each(a, b);
                    }
                }
            }
        }
    }
}
