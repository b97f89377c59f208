//! Texts as TF-IDF vectors over their words and the 3-grams of those, which forgive typing errors and word order.

use std::sync::{Arc, OnceLock};

use arrow::array::StringViewArray;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Corpus;
use crate::measure::dictionary::{Dictionary, NULL};
use crate::text;

/// A term's number and its weight in a unit vector.
type Weighted = (u32, f32);

/// How many texts hold each term. A term is known by 32 bits of its hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vocabulary {
    documents: u64,
    holders: HashMap<u32, u32>,
}

impl Vocabulary {
    /// Each text that is not null is one document.
    pub fn of(texts: &StringViewArray) -> Self {
        // With each count goes the last document that it was for.
        let (mut counts, mut documents, mut spelling) = (HashMap::<u32, (u32, u32)>::default(), 0, Spelling::default());
        for text in texts.iter().flatten() {
            documents += 1;
            spelling.for_each_term(text, |term| {
                let (count, last) = counts.entry(term).or_default();
                *count += u32::from(std::mem::replace(last, documents) != documents);
            });
        }
        Self {
            documents: documents.into(),
            holders: counts.into_iter().map(|(term, (count, _))| (term, count)).collect(),
        }
    }

    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.documents += other.documents;
        other.holders.into_iter().for_each(|(term, holders)| *self.holders.entry(term).or_default() += holders);
        self
    }

    fn idf(&self, holders: u32) -> f32 {
        Corpus::smooth_idf(self.documents, holders.into()) as f32
    }

    /// In the order of the terms. `known` has the IDF for the first counts of holders.
    fn vector(&self, terms: &[u32], known: &[f32]) -> Vec<Weighted> {
        let idf = |term| {
            let holders = self.holders.get(term).copied().unwrap_or(0);
            known.get(holders as usize).copied().unwrap_or_else(|| self.idf(holders))
        };
        let mut vector: Vec<Weighted> = Vec::with_capacity(terms.len());
        vector.extend(terms.chunk_by(u32::eq).map(|run| (run[0], idf(&run[0]) * run.len() as f32)));
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }
}

/// Room to spell a text out in.
#[derive(Default)]
pub(crate) struct Spelling(String);

impl Spelling {
    /// Its words, and their 3-grams with a space before and after.
    pub fn for_each_term(&mut self, text: &str, mut each: impl FnMut(u32)) {
        let padded = &mut self.0;
        padded.clear();
        padded.push(' ');
        text::normalize(text, padded);
        padded.push(' ');
        let spaces = padded.bytes().enumerate().filter(|&(_, byte)| byte == b' ').map(|(place, _)| place);
        for (before, after) in spaces.tuple_windows().filter(|(before, after)| before + 1 < *after) {
            each(xxh3_64_with_seed(&padded.as_bytes()[before + 1..after], 0) as u32);
            text::ngrams(&padded[before..=after], 3, |gram| each(xxh3_64_with_seed(gram.as_bytes(), 1) as u32));
        }
    }
}

/// The terms of `texts`, sorted, with repeats.
pub(crate) fn terms<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<u32> {
    let (mut terms, mut spelling) = (Vec::with_capacity(64), Spelling(String::with_capacity(64)));
    texts.into_iter().for_each(|text| spelling.for_each_term(text, |term| terms.push(term)));
    terms.sort_unstable();
    terms
}

/// Of two vectors in the order of their terms.
fn dot(a: &[Weighted], b: &[Weighted]) -> f32 {
    const SLOT_BITS: u32 = 10;
    if a.len() >= usize::from(u8::MAX) {
        return dot_by_merging(a, b);
    }
    // Terms are hashes, so their first bits nearly always lead straight to them. A merge waits on each step.
    let (mut first, slot) = ([u8::MAX; 1 << SLOT_BITS], |term: u32| (term >> (32 - SLOT_BITS)) as usize);
    a.iter().enumerate().rev().for_each(|(place, &(term, _))| first[slot(term)] = place as u8);
    let product = |&(term, weight): &Weighted| {
        let found = a.get(usize::from(first[slot(term)])..)?.iter().find(|&&(own, _)| own >= term)?;
        (found.0 == term).then_some(found.1 * weight)
    };
    b.iter().filter_map(product).fold(0.0, |sum, product| sum + product)
}

fn dot_by_merging(a: &[Weighted], b: &[Weighted]) -> f32 {
    let (mut in_a, mut in_b, mut sum) = (0, 0, 0.0);
    while let (Some(&(x, x_weight)), Some(&(y, y_weight))) = (a.get(in_a), b.get(in_b)) {
        sum += if x == y { x_weight * y_weight } else { 0.0 };
        in_a += usize::from(x <= y);
        in_b += usize::from(y <= x);
    }
    sum
}

/// The vectors of a dictionary's texts. Each is worked out when it is first compared with another.
pub(crate) struct Vectors {
    vocabulary: Arc<Vocabulary>,
    dictionary: Arc<Dictionary>,
    /// By the count of holders, since logarithms would take most of the time.
    idf: Vec<f32>,
    by_code: Vec<OnceLock<Box<[Weighted]>>>,
}

impl Vectors {
    pub fn new(vocabulary: Arc<Vocabulary>, dictionary: Arc<Dictionary>) -> Self {
        let idf = (0..dictionary.len().min(1 << 15) as u32).map(|holders| vocabulary.idf(holders)).collect();
        Self { by_code: vec![OnceLock::new(); dictionary.len()], idf, vocabulary, dictionary }
    }

    fn get(&self, code: u32) -> &[Weighted] {
        let vector = || self.vocabulary.vector(&terms([self.dictionary.text(code).text]), &self.idf).into();
        self.by_code[code as usize].get_or_init(vector)
    }

    /// To five decimals, so that the same words in another order give exactly 1. NaN, for null, if neither has a term.
    pub fn cosine(&self, a: u32, b: u32) -> f64 {
        if a == NULL || b == NULL {
            return f64::NAN;
        }
        if a == b && self.dictionary.text(a).text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return 1.0;
        }
        match (self.get(a), self.get(b)) {
            ([], []) => f64::NAN,
            (a, b) => ((f64::from(dot(a, b)) * 1e5).round() / 1e5).min(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn vector() -> impl Strategy<Value = Vec<Weighted>> {
        let term = (0..40_u32, 0..4_u32).prop_map(|(high, low)| high * (u32::MAX / 40) + low);
        prop::collection::btree_map(term, 0.1..1_f32, 0..100).prop_map(Vec::from_iter)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_dot_product_is_that_of_a_merge(a in vector(), b in vector()) {
            prop_assert_eq!(dot(&a, &b).to_bits(), dot_by_merging(&a, &b).to_bits());
        }
    }
}
