//! Measures between two bags of texts.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use super::{Corpus, TextMeasure};
use crate::measure::dictionary::Dictionary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SetMeasure {
    Jaccard,
    Dice,
    Overlap,
    Cosine,
    CommonNeighbors,
    AdamicAdar,
    TfIdf,
    SoftTfIdf(TextMeasure),
    MongeElkan(TextMeasure),
    MaxSimilarity(TextMeasure),
    AvgSimilarity(TextMeasure),
}

/// What the codes in a [`Term`] stand for.
#[derive(Clone, Copy)]
pub(crate) struct SetContext<'a> {
    pub dictionary: &'a Dictionary,
    /// By code; empty unless the measure needs a corpus.
    pub weights: &'a [f64],
}

impl SetMeasure {
    pub fn needs_corpus(self) -> bool {
        matches!(self, Self::AdamicAdar | Self::TfIdf | Self::SoftTfIdf(_))
    }

    pub(crate) fn is_symmetric(self) -> bool {
        !matches!(self, Self::SoftTfIdf(_) | Self::MongeElkan(_))
    }

    /// Whether this counts, with no upper bound, where the others give a share.
    pub(crate) fn is_count(self) -> bool {
        matches!(self, Self::CommonNeighbors | Self::AdamicAdar)
    }

    pub(crate) fn weight(self, corpus: &Corpus, token: &str) -> f64 {
        match self {
            // A shared neighbour has two holders at least, and ln 1 would divide by zero.
            Self::AdamicAdar => 1.0 / (corpus.holders(token).max(2) as f64).ln(),
            _ => corpus.idf(token),
        }
    }

    /// NaN, for null, if both bags are empty: they say nothing about each other.
    pub(crate) fn between(self, a: &[Term], b: &[Term], context: SetContext) -> f64 {
        if a.is_empty() || b.is_empty() {
            return if a.len() == b.len() && !self.is_count() { f64::NAN } else { 0.0 };
        }
        let shared = || a.iter().merge_join_by(b, |a, b| a.code.cmp(&b.code)).filter_map(EitherOrBoth::both);
        let common = || shared().count() as f64;
        let (a_size, b_size) = (a.len() as f64, b.len() as f64);
        let weight = |term: &Term| f64::from(term.count) * context.weights[term.code as usize];
        let norm = |bag: &[Term]| bag.iter().map(|term| weight(term).powi(2)).sum::<f64>();
        let cosine = |dot: f64| (dot / (norm(a) * norm(b)).sqrt()).min(1.0);
        let alike = |inner: TextMeasure, x: &Term, y: &Term| context.dictionary.measure(inner, x.code, y.code);
        // Of equally close tokens, the first in sort order is the partner.
        let closest = |inner, x: &Term| {
            b.iter().fold((0.0, b[0]), |best, y| {
                Some((alike(inner, x, y), *y)).filter(|new| new.0 > best.0).unwrap_or(best)
            })
        };
        match self {
            Self::Jaccard => {
                let common = common();
                common / (a_size + b_size - common)
            }
            Self::Dice => 2.0 * common() / (a_size + b_size),
            Self::Overlap => common() / a_size.min(b_size),
            Self::Cosine => common() / (a_size * b_size).sqrt(),
            Self::CommonNeighbors => common(),
            Self::AdamicAdar => shared().fold(0.0, |sum, (term, _)| sum + context.weights[term.code as usize]),
            Self::TfIdf => cosine(shared().fold(0.0, |sum, (x, y)| sum + weight(x) * weight(y))),
            // Cohen, Ravikumar and Fienberg (2003).
            Self::SoftTfIdf(inner) => cosine(a.iter().fold(0.0, |sum, x| match closest(inner, x) {
                (similarity, y) if similarity >= 0.9 => sum + weight(x) * weight(&y) * similarity,
                _ => sum,
            })),
            Self::MongeElkan(inner) => {
                let total: f64 = a.iter().map(|x| f64::from(x.count) * closest(inner, x).0).sum();
                total / a.iter().map(|x| f64::from(x.count)).sum::<f64>()
            }
            Self::MaxSimilarity(inner) => a.iter().map(|x| closest(inner, x).0).fold(0.0, f64::max),
            Self::AvgSimilarity(inner) => {
                a.iter().cartesian_product(b).map(|(x, y)| alike(inner, x, y)).sum::<f64>() / (a_size * b_size)
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub code: u32,
    pub count: u32,
}
