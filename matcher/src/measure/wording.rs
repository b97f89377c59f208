//! Texts as TF-IDF vectors over their words and the 3-grams of those, which forgive typing errors and word order.

use arrow::array::StringViewArray;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Corpus;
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
    pub fn of(chunks: &[&StringViewArray]) -> Self {
        let of_chunk = |chunk: &&StringViewArray| {
            let mut counted = Self::default();
            chunk.iter().flatten().for_each(|text| counted.add(&terms([text])));
            counted
        };
        chunks.par_iter().map(of_chunk).reduce(Self::default, |mut all, some| {
            all.documents += some.documents;
            some.holders.into_iter().for_each(|(term, holders)| *all.holders.entry(term).or_default() += holders);
            all
        })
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
        let mut vector: Vec<Weighted> =
            terms.chunk_by(u32::eq).map(|run| (run[0], idf(&run[0]) as f32 * run.len() as f32)).collect();
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }
}

/// The words and padded 3-grams of `texts`, sorted, with repeats.
pub(crate) fn terms<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<u32> {
    let (mut terms, mut clean, mut padded) = (Vec::new(), String::new(), String::new());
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

/// To five decimals, so that the same words in another order give exactly 1. NaN, for null, if neither has a term.
pub(crate) fn cosine(a: &[Weighted], b: &[Weighted]) -> f64 {
    if a.is_empty() && b.is_empty() { f64::NAN } else { ((f64::from(dot(a, b)) * 1e5).round() / 1e5).min(1.0) }
}
