//! Distinct texts, numbered, so that equality is an integer comparison.

use std::hash::BuildHasher;

use arrow::array::StringViewArray;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::measure::{Text, TextMeasure};

/// The code of a null.
pub(crate) const NULL: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Dictionary {
    buffer: String,
    entries: Vec<Summary>,
}

#[derive(Clone, Copy)]
struct Summary {
    start: usize,
    bytes: u32,
    length: u32,
    classes: u64,
}

/// Makes a dictionary.
#[derive(Default)]
pub(crate) struct Interner {
    dictionary: Dictionary,
    hasher: RandomState,
    /// Half of the hash is kept beside the code, so that growing the table reads no text.
    table: HashTable<(u32, u32)>,
}

impl Interner {
    /// Appends the code of each text.
    pub fn add(&mut self, texts: &StringViewArray, codes: &mut Vec<u32>) {
        let Self { dictionary, hasher, table } = self;
        let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
        let mut code_of = |text: &str| {
            let half = hasher.hash_one(text.as_bytes()) as u32;
            let same = |&(other, code): &(u32, u32)| other == half && dictionary.bytes(code) == text.as_bytes();
            match table.entry(spread(half), same, |&(half, _)| spread(half)) {
                Entry::Occupied(entry) => entry.get().1,
                Entry::Vacant(entry) => entry.insert((half, dictionary.push(text))).get().1,
            }
        };
        codes.extend(texts.iter().map(|text| text.map_or(NULL, &mut code_of)));
    }

    pub fn finish(mut self) -> Dictionary {
        self.dictionary.buffer.shrink_to_fit();
        self.dictionary.entries.shrink_to_fit();
        self.dictionary
    }
}

impl Dictionary {
    /// One dictionary for all `columns`, and each column's codes.
    pub fn intern(columns: &[&StringViewArray]) -> (Self, Vec<Vec<u32>>) {
        let (mut interner, mut codes) = (Interner::default(), vec![Vec::new(); columns.len()]);
        columns.iter().zip(&mut codes).for_each(|(column, codes)| interner.add(column, codes));
        (interner.finish(), codes)
    }

    /// As [`Self::intern`], with codes in sort order, so that a sum over them is the same in any row order.
    pub fn intern_sorted(columns: &[&StringViewArray]) -> (Self, Vec<Vec<u32>>) {
        let (mut dictionary, mut codes) = Self::intern(columns);
        let mut order: Vec<u32> = (0..dictionary.len() as u32).collect();
        order.sort_unstable_by_key(|&code| dictionary.bytes(code));
        let mut new_code = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            new_code[old as usize] = new as u32;
        }
        dictionary.entries = order.iter().map(|&old| dictionary.entries[old as usize]).collect();
        for code in codes.iter_mut().flatten().filter(|code| **code != NULL) {
            *code = new_code[*code as usize];
        }
        (dictionary, codes)
    }

    fn push(&mut self, text: &str) -> u32 {
        let Text { length, classes, .. } = Text::new(text);
        self.entries.push(Summary {
            start: self.buffer.len(),
            bytes: text.len() as u32,
            length: length as u32,
            classes,
        });
        self.buffer.push_str(text);
        self.entries.len() as u32 - 1
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    fn bytes(&self, code: u32) -> &[u8] {
        let Summary { start, bytes, .. } = self.entries[code as usize];
        &self.buffer.as_bytes()[start..start + bytes as usize]
    }

    pub fn text(&self, code: u32) -> Text<'_> {
        let Summary { start, bytes, length, classes } = self.entries[code as usize];
        Text { text: &self.buffer[start..start + bytes as usize], length: length as usize, classes }
    }

    pub fn texts(&self) -> impl Iterator<Item = Text<'_>> {
        (0..self.len() as u32).map(|code| self.text(code))
    }

    pub fn measure(&self, measure: TextMeasure, a: u32, b: u32) -> f64 {
        if a == b { measure.of_equals() } else { measure.between(self.text(a), self.text(b)) }
    }
}
