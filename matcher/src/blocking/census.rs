//! What one key makes of the records: its pairs, and its largest blocks.

use std::cmp::Reverse;

use super::entries::Entry;
use super::{Key, exact};
use crate::{Result, Tables};

const LARGEST_KEPT: usize = 5;

/// Blocks over a `max` do not count.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Census {
    /// A pair counts once for each block that it shares.
    pub pairs: u64,
    pub blocks: u64,
    /// The size, pairs and an entry of each, largest first.
    pub(super) largest: Vec<(usize, u64, Entry)>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Block {
    pub value: String,
    pub records: usize,
    pub pairs: u64,
}

impl Census {
    pub(super) fn add(&mut self, entry: Entry, size: usize, pairs: u64) {
        self.pairs += pairs;
        self.blocks += 1;
        // Entries come in the order of their hashes, so a tie never displaces a block.
        if self.largest.get(LARGEST_KEPT - 1).is_none_or(|&(least, ..)| size > least) {
            self.largest.push((size, pairs, entry));
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.largest.sort_by_key(|&(size, _, entry)| (Reverse(size), entry.hash));
        self.largest.truncate(LARGEST_KEPT);
    }

    pub fn sum(parts: Vec<Self>) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.pairs += part.pairs;
            sum.blocks += part.blocks;
            sum.largest.extend(part.largest);
        }
        sum.trim();
        sum
    }

    pub fn largest(&self, key: &Key, tables: &Tables) -> Result<Vec<Block>> {
        let block = |&(records, pairs, entry): &(usize, u64, Entry)| {
            Ok(Block { value: exact::value_of(entry, &key.parts, tables)?, records, pairs })
        };
        self.largest.iter().map(block).collect()
    }
}
