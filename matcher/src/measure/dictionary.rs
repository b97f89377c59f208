//! Distinct texts, numbered, so that equality is an integer comparison.

use arrow::array::{Array, StringViewArray};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::measure::{Outline, Text, TextMeasure};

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

/// Makes a dictionary. It knows a text by 96 bits of its hash, so a lookup reads one line of memory and no text.
/// Among a billion texts, two collide with a chance of one in a hundred billion.
#[derive(Default)]
pub(crate) struct Interner {
    dictionary: Dictionary,
    /// Open addressing. A slot has the hash above the code, or is 0.
    slots: Vec<u128>,
}

impl Interner {
    /// Appends the code of each text.
    pub fn add(&mut self, texts: &StringViewArray, codes: &mut Vec<u32>) {
        const RUN: usize = 256;
        let mut hashes = Vec::with_capacity(RUN);
        codes.reserve(texts.len());
        for start in (0..texts.len()).step_by(RUN) {
            let rows = start..texts.len().min(start + RUN);
            self.make_room(rows.len());
            let hash = |row| if texts.is_valid(row) { (xxh3_128(texts.value(row).as_bytes()) | 1) << 32 } else { 0 };
            hashes.clear();
            hashes.extend(rows.clone().map(hash));
            warm_up(hashes.iter().map(|&hash| self.slots[self.home(hash)] as u32));
            for (row, &hash) in rows.zip(&hashes) {
                codes.push(if hash == 0 { NULL } else { self.code(hash, || texts.value(row)) });
            }
        }
    }

    fn home(&self, hash: u128) -> usize {
        (((hash >> 64) * self.slots.len() as u128) >> 64) as usize
    }

    /// The slot that has `hash`, or else the free one for it.
    fn place(&self, hash: u128) -> usize {
        let mut place = self.home(hash);
        while self.slots[place] != 0 && (self.slots[place] ^ hash) >> 32 != 0 {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }

    fn code<'a>(&mut self, hash: u128, text: impl FnOnce() -> &'a str) -> u32 {
        let place = self.place(hash);
        if self.slots[place] == 0 {
            self.slots[place] = hash | u128::from(self.dictionary.push(text()));
        }
        self.slots[place] as u32
    }

    fn make_room(&mut self, more: usize) {
        let wanted = ((self.dictionary.len() + more) * 10 / 7 + 1).next_power_of_two();
        if wanted > self.slots.len() {
            for slot in std::mem::replace(&mut self.slots, vec![0; wanted]).into_iter().filter(|&slot| slot != 0) {
                let place = self.place(slot);
                self.slots[place] = slot;
            }
        }
    }

    pub fn finish(self) -> Dictionary {
        self.dictionary
    }
}

/// Cache misses dominate scoring, so each hot loop is preceded by this branch-free pass that prefetches its values.
#[inline]
pub(crate) fn warm_up(values: impl Iterator<Item = u32>) {
    std::hint::black_box(values.fold(0, u32::wrapping_add));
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
        order.par_sort_unstable_by_key(|&code| dictionary.bytes(code));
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
        let Outline { length, classes } = Text::new(text).outline;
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

    #[inline]
    pub fn outline(&self, code: u32) -> Outline {
        let Summary { length, classes, .. } = self.entries[code as usize];
        Outline { length: length as usize, classes }
    }

    /// Brings the outlines of some texts into the cache. Null codes are passed over.
    pub fn warm_outlines(&self, codes: &[(u32, u32)]) {
        let length = |code: u32| self.entries.get(code as usize).map_or(0, |summary| summary.length);
        warm_up(codes.iter().map(|&(a, b)| length(a) ^ length(b)));
    }

    pub fn warm_texts(&self, codes: impl Iterator<Item = (u32, u32)>) {
        let first = |code: u32| self.buffer.as_bytes().get(self.entries[code as usize].start).copied().unwrap_or(0);
        warm_up(codes.map(|(a, b)| u32::from(first(a) ^ first(b))));
    }

    #[inline]
    pub fn text(&self, code: u32) -> Text<'_> {
        let Summary { start, bytes, .. } = self.entries[code as usize];
        Text { text: &self.buffer[start..start + bytes as usize], outline: self.outline(code) }
    }

    pub fn texts(&self) -> impl Iterator<Item = Text<'_>> {
        (0..self.len() as u32).map(|code| self.text(code))
    }

    pub fn measure(&self, measure: TextMeasure, a: u32, b: u32) -> f64 {
        if a == b { measure.of_equals() } else { measure.between(self.text(a), self.text(b)) }
    }
}
