//! An external merge sort, for the entries of a new tree.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use hil_columns::{Memory, Spilled};
use rayon::prelude::*;

use super::page;
use crate::Result;

/// Entries are sorted so many bytes at a time, unless the memory has room for fewer.
const RUN_BYTES: usize = 128 << 20;
const LEAST_RUN_BYTES: usize = 4 << 10;

/// A run is read back in blocks of this size.
const BLOCK_BYTES: usize = 128 << 10;

/// Takes entries in any order. Those with equal keys must be equal, and count as one.
pub struct Sorter {
    memory: Memory,
    /// The keys and values since the last run.
    bytes: Vec<u8>,
    slots: Vec<Slot>,
    runs: Vec<Vec<Block>>,
}

struct Slot {
    /// The start of the key, which settles most comparisons.
    prefix: u64,
    start: usize,
    key_length: u32,
    value_length: u32,
}

impl Slot {
    fn key<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start..][..self.key_length as usize]
    }

    fn value<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start + self.key_length as usize..][..self.value_length as usize]
    }
}

enum Block {
    Held(Vec<u8>),
    Spilled(Spilled),
}

impl Sorter {
    pub fn new(memory: &Memory) -> Self {
        Self { memory: memory.clone(), bytes: Vec::new(), slots: Vec::new(), runs: Vec::new() }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let prefix = u64::from_be_bytes(std::array::from_fn(|place| key.get(place).copied().unwrap_or(0)));
        let (key_length, value_length) = (key.len() as u32, value.len() as u32);
        self.slots.push(Slot { prefix, start: self.bytes.len(), key_length, value_length });
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(value);
        let most = self.memory.room().map_or(RUN_BYTES, |room| (room / 4).clamp(LEAST_RUN_BYTES, RUN_BYTES));
        if self.bytes.len() + size_of_val(&self.slots[..]) > most { self.end_run() } else { Ok(()) }
    }

    fn end_run(&mut self) -> Result<()> {
        self.memory.proceed()?;
        let (bytes, mut run, mut block) = (&self.bytes, Vec::new(), Vec::new());
        self.slots.par_sort_unstable_by(|a, b| a.prefix.cmp(&b.prefix).then_with(|| a.key(bytes).cmp(b.key(bytes))));
        for (place, slot) in self.slots.iter().enumerate() {
            page::push(&mut block, slot.key(bytes), slot.value(bytes));
            if block.len() >= BLOCK_BYTES || place + 1 == self.slots.len() {
                run.push(self.memory.spill(&block)?.map_or_else(|| Block::Held(block.clone()), Block::Spilled));
                block.clear();
            }
        }
        self.runs.push(run);
        self.bytes.clear();
        self.slots.clear();
        Ok(())
    }

    pub fn sorted(mut self) -> Result<Sorted> {
        self.end_run()?;
        let mut runs = BinaryHeap::new();
        for blocks in self.runs {
            let mut run = Run { blocks: blocks.into_iter(), block: Vec::new(), key: 0..0, value: 0..0 };
            runs.extend(run.advance()?.then_some(run));
        }
        Ok(Sorted { runs, last_key: None })
    }
}

/// A sorted run, at one of its entries.
struct Run {
    blocks: std::vec::IntoIter<Block>,
    block: Vec<u8>,
    key: Range<usize>,
    value: Range<usize>,
}

impl Run {
    fn key(&self) -> &[u8] {
        &self.block[self.key.clone()]
    }

    /// Whether there was another entry.
    fn advance(&mut self) -> Result<bool> {
        if self.value.end == self.block.len() {
            self.value = 0..0;
            self.block = match self.blocks.next() {
                Some(Block::Held(bytes)) => bytes,
                Some(Block::Spilled(spilled)) => spilled.read()?,
                None => Vec::new(),
            };
        }
        let Some((key, value)) = page::entries(&self.block[self.value.end..]).next().transpose()? else {
            return Ok(false);
        };
        let place = |part: &[u8]| {
            let start = part.as_ptr().addr() - self.block.as_ptr().addr();
            start..start + part.len()
        };
        (self.key, self.value) = (place(key), place(value));
        Ok(true)
    }
}

/// The least key is the greatest in a heap.
impl Ord for Run {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(self.key())
    }
}

impl PartialOrd for Run {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Run {}

pub struct Sorted {
    runs: BinaryHeap<Run>,
    last_key: Option<Vec<u8>>,
}

impl Sorted {
    pub fn next_entry(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        while let Some(mut least) = self.runs.peek_mut().filter(|least| self.last_key.as_deref() == Some(least.key())) {
            if !least.advance()? {
                PeekMut::pop(least);
            }
        }
        let Some(least) = self.runs.peek() else { return Ok(None) };
        least.key().clone_into(self.last_key.get_or_insert_default());
        Ok(Some((least.key(), &least.block[least.value.clone()])))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_key_comes_once_and_in_order(keys in prop::collection::vec(prop::collection::vec(0..2_u8, 0..12), 0..2000)) {
            for memory in [Memory::default(), Memory::strained()] {
                let (mut sorter, mut found) = (Sorter::new(&memory), Vec::new());
                keys.iter().for_each(|key| sorter.push(key, key).unwrap());
                let mut sorted = sorter.sorted().unwrap();
                while let Some((key, value)) = sorted.next_entry().unwrap() {
                    prop_assert_eq!(key, value);
                    found.push(key.to_vec());
                }
                prop_assert_eq!(found, Vec::from_iter(BTreeSet::from_iter(keys.clone())));
            }
        }
    }
}
