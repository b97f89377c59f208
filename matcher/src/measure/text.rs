//! Measures between two texts.

use serde::{Deserialize, Serialize};

use super::{alignment, edit, jaro};

/// A text with the summaries that let most unlike pairs be dismissed without reading it.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub(crate) text: &'a str,
    pub(crate) length: usize,
    /// One bit for each class of characters that occurs.
    pub(crate) classes: u64,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        let (length, classes) =
            text.chars().fold((0, 0), |(length, classes), c| (length + 1, classes | 1 << character_class(c)));
        Self { text, length, classes }
    }

    /// The bytes, if each is a character and a machine word has a bit for each.
    pub(super) fn short_ascii(self) -> Option<&'a [u8]> {
        (self.length == self.text.len() && self.length <= 64).then_some(self.text.as_bytes())
    }

    /// A lower bound on the characters of this text that `other` has no partner for.
    pub(super) fn unshared(self, other: Text) -> usize {
        (self.classes & !other.classes).count_ones() as usize
    }
}

/// Digits get classes that lower-case letters do not use.
fn character_class(character: char) -> u32 {
    if character.is_ascii_digit() { u32::from(character) % 16 } else { u32::from(character) % 64 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextMeasure {
    Levenshtein,
    DamerauLevenshtein,
    Hamming,
    AffineGap,
    LevenshteinSimilarity,
    Jaro,
    JaroWinkler,
    SmithWaterman,
}

impl TextMeasure {
    /// Whether a smaller value means more alike.
    pub fn is_distance(self) -> bool {
        matches!(self, Self::Levenshtein | Self::DamerauLevenshtein | Self::Hamming | Self::AffineGap)
    }

    /// The value for two equal texts.
    pub(crate) fn of_equals(self) -> f64 {
        if self.is_distance() { 0.0 } else { 1.0 }
    }

    pub fn between(self, a: Text, b: Text) -> f64 {
        self.within(a, b, if self.is_distance() { f64::INFINITY } else { f64::NEG_INFINITY })
    }

    /// The exact value if it is at least as good as `cutoff`, and else some value that is worse than `cutoff`.
    pub fn within(self, a: Text, b: Text, cutoff: f64) -> f64 {
        let fewest_edits = || edit::lower_bound(a, b) as f64;
        let similarity = |edits: f64| 1.0 - edits / a.length.max(b.length).max(1) as f64;
        match self {
            Self::Levenshtein | Self::DamerauLevenshtein if fewest_edits() > cutoff => fewest_edits(),
            Self::Levenshtein => edit::levenshtein(a, b) as f64,
            Self::DamerauLevenshtein => edit::damerau_levenshtein(a, b, cutoff) as f64,
            Self::LevenshteinSimilarity if similarity(fewest_edits()) < cutoff => similarity(fewest_edits()),
            Self::LevenshteinSimilarity => similarity(edit::levenshtein(a, b) as f64),
            Self::Hamming => edit::hamming(a, b) as f64,
            Self::Jaro => jaro::similarity(a, b, 0, cutoff),
            Self::JaroWinkler => jaro::similarity(a, b, jaro::common_prefix(a, b), cutoff),
            Self::AffineGap => alignment::affine_gap(a.text, b.text),
            Self::SmithWaterman => alignment::smith_waterman(a.text, b.text),
        }
    }
}
