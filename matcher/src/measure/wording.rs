//! Texts as TF-IDF vectors over their words and the 3-grams of those, which forgive typing errors and word order.

use std::sync::{Arc, OnceLock};

use arrow::array::StringViewArray;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Corpus;
use crate::dictionary::{Dictionary, NULL};
use crate::text;

/// A term's number and its weight in a unit vector.
pub(crate) type Weighted = (u32, f32);

/// How many texts hold each term. A term is known by 32 bits of its hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vocabulary {
    documents: u64,
    holders: HashMap<u32, u32>,
}

impl Vocabulary {
    /// Each text that is not null is one document.
    pub fn of(texts: &StringViewArray) -> Self {
        let mut counted = Self::default();
        texts.iter().flatten().for_each(|text| counted.add(&terms([text])));
        counted
    }

    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.documents += other.documents;
        other.holders.into_iter().for_each(|(term, holders)| *self.holders.entry(term).or_default() += holders);
        self
    }

    pub(crate) fn add(&mut self, terms: &[u32]) {
        self.documents += 1;
        terms.chunk_by(u32::eq).for_each(|run| *self.holders.entry(run[0]).or_default() += 1);
    }

    pub(crate) fn holders(&self) -> impl Iterator<Item = (u32, u32)> {
        self.holders.iter().map(|(&term, &holders)| (term, holders))
    }

    /// In the order of the terms.
    pub(crate) fn vector(&self, terms: &[u32]) -> Vec<Weighted> {
        let idf = |term| Corpus::smooth_idf(self.documents, self.holders.get(term).map_or(0, |&count| count.into()));
        let mut vector: Vec<Weighted> = Vec::with_capacity(terms.len());
        vector.extend(terms.chunk_by(u32::eq).map(|run| (run[0], idf(&run[0]) as f32 * run.len() as f32)));
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }
}

/// The words and padded 3-grams of `texts`, sorted, with repeats.
pub(crate) fn terms<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<u32> {
    let (mut terms, mut clean, mut padded) =
        (Vec::with_capacity(64), String::with_capacity(64), String::with_capacity(32));
    for text in texts {
        clean.clear();
        text::normalize(text, &mut clean);
        for word in clean.split(' ').filter(|word| !word.is_empty()) {
            terms.push(xxh3_64_with_seed(word.as_bytes(), 0) as u32);
            padded.clear();
            padded.extend([" ", word, " "]);
            text::ngrams(&padded, 3, |gram| terms.push(xxh3_64_with_seed(gram.as_bytes(), 1) as u32));
        }
    }
    terms.sort_unstable();
    terms
}

/// Of two vectors in the order of their terms.
pub(crate) fn dot(a: &[Weighted], b: &[Weighted]) -> f32 {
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
    by_code: Vec<OnceLock<Box<[Weighted]>>>,
}

impl Vectors {
    pub fn new(vocabulary: Arc<Vocabulary>, dictionary: Arc<Dictionary>) -> Self {
        Self { by_code: vec![OnceLock::new(); dictionary.len()], vocabulary, dictionary }
    }

    fn get(&self, code: u32) -> &[Weighted] {
        let vector = || self.vocabulary.vector(&terms([self.dictionary.text(code).text])).into();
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
