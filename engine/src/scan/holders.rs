//! Finding the rows that hold given values of many two-part keys, in one pass.

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const FILTER_BITS: u32 = 16;

/// A column of text, or so many of its first letters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyPart {
    pub column: usize,
    pub letters: Option<usize>,
}

impl KeyPart {
    /// 0 stands for null.
    pub fn hashes(&self, texts: &StringViewArray) -> Vec<u32> {
        let end = |text: &str| self.letters.and_then(|letters| Some(text.char_indices().nth(letters)?.0));
        let hash = |text: &str| xxh3_64(&text.as_bytes()[..end(text).unwrap_or(text.len())]) as u32 | 1;
        texts.iter().map(|text| text.map_or(0, hash)).collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeyValues {
    /// Places among the parts.
    pub parts: (usize, usize),
    /// The hashes of those. No value is there twice.
    pub values: Vec<(u32, u32)>,
}

pub(super) struct KeyIndex {
    parts: (usize, usize),
    places: HashMap<(u32, u32), u32>,
    /// Few rows hold a wanted value. These bits pass over the rest more quickly than the map.
    filter: Box<[u64; 1 << (FILTER_BITS - 6)]>,
}

fn filter_bit((a, b): (u32, u32)) -> (usize, u64) {
    let bit = (a ^ b.rotate_left(11)) >> (32 - FILTER_BITS);
    (bit as usize / 64, 1 << (bit % 64))
}

impl KeyIndex {
    pub fn new(key: &KeyValues) -> Self {
        let mut filter = Box::new([0; _]);
        key.values.iter().copied().map(filter_bit).for_each(|(word, bit)| filter[word] |= bit);
        Self { parts: key.parts, places: key.values.iter().copied().zip(0..).collect(), filter }
    }

    fn holders(&self, hashes: &[Vec<u32>]) -> Vec<(u32, u32)> {
        let values = hashes[self.parts.0].iter().copied().zip(hashes[self.parts.1].iter().copied());
        let likely = values.zip(0..).filter(|&(value, _)| {
            let (word, bit) = filter_bit(value);
            self.filter[word] & bit != 0
        });
        likely.filter_map(|(value, row)| Some((row, *self.places.get(&value)?))).collect()
    }
}

pub(super) fn holders(parts: &[KeyPart], keys: &[KeyIndex], columns: &[ArrayRef]) -> Vec<Vec<(u32, u32)>> {
    let hashes = parts.iter().map(|part| part.hashes(columns[part.column].as_string_view())).collect_vec();
    keys.iter().map(|key| key.holders(&hashes)).collect()
}
