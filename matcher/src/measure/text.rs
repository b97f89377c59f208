//! Measures between two texts.

use serde::{Deserialize, Serialize};

use super::{alignment, edit, jaro};

/// A measure's time goes by the product of the two lengths. So where both texts have more characters than this, they
/// are compared in pieces of about [`PIECE`].
const LONGEST_WHOLE: usize = 4_000;
const PIECE: usize = 250;

/// What lets most unlike pairs be dismissed without reading their texts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outline {
    pub length: usize,
    /// One bit for each class of characters that occurs.
    pub classes: u64,
}

impl Outline {
    /// A lower bound on the characters of this text that `other` has no partner for.
    #[inline]
    pub(super) fn unshared(self, other: Self) -> usize {
        (self.classes & !other.classes).count_ones() as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub(crate) text: &'a str,
    pub(crate) outline: Outline,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        let (length, classes) =
            text.chars().fold((0, 0), |(length, classes), c| (length + 1, classes | 1 << character_class(c)));
        Self { text, outline: Outline { length, classes } }
    }

    #[inline]
    pub(crate) fn length(self) -> usize {
        self.outline.length
    }

    /// The bytes, if each is a character and a machine word has a bit for each.
    #[inline]
    pub(super) fn short_ascii(self) -> Option<&'a [u8]> {
        (self.length() == self.text.len() && self.length() <= 64).then_some(self.text.as_bytes())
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
        self.within(a, b, self.no_cutoff())
    }

    /// The cutoff that every value meets.
    pub(crate) fn no_cutoff(self) -> f64 {
        if self.is_distance() { f64::INFINITY } else { f64::NEG_INFINITY }
    }

    /// The exact value if it is at least as good as `cutoff`, and else some value that is worse than `cutoff`.
    pub fn within(self, a: Text, b: Text, cutoff: f64) -> f64 {
        self.dismissal(a.outline, b.outline, cutoff).unwrap_or_else(|| self.of_texts(a, b, cutoff))
    }

    /// A value that is worse than `cutoff`, if the outlines show that the exact one is.
    #[inline]
    pub(crate) fn dismissal(self, a: Outline, b: Outline, cutoff: f64) -> Option<f64> {
        let fewest_edits = || edit::lower_bound(a, b) as f64;
        match self {
            Self::Levenshtein | Self::DamerauLevenshtein => Some(fewest_edits()).filter(|&edits| edits > cutoff),
            Self::LevenshteinSimilarity => Some(edit::similarity(fewest_edits(), a, b)).filter(|&best| best < cutoff),
            Self::Jaro => jaro::dismissal(a, b, 0, cutoff),
            Self::JaroWinkler => jaro::dismissal(a, b, jaro::LONGEST_PREFIX, cutoff),
            Self::Hamming | Self::AffineGap | Self::SmithWaterman => None,
        }
    }

    /// As [`Self::within`], for texts that their outlines do not dismiss.
    pub(crate) fn of_texts(self, a: Text, b: Text, cutoff: f64) -> f64 {
        match self {
            _ if a.length().min(b.length()) > LONGEST_WHOLE && self != Self::Hamming => self.in_pieces(a.text, b.text),
            Self::Levenshtein => edit::levenshtein(a, b) as f64,
            Self::DamerauLevenshtein => edit::damerau_levenshtein(a, b, cutoff) as f64,
            Self::LevenshteinSimilarity => edit::similarity(edit::levenshtein(a, b) as f64, a.outline, b.outline),
            Self::Hamming => edit::hamming(a, b) as f64,
            Self::Jaro => jaro::similarity(a, b, 0, cutoff),
            Self::JaroWinkler => jaro::similarity(a, b, jaro::common_prefix(a, b), cutoff),
            Self::AffineGap => alignment::affine_gap(a.text, b.text),
            Self::SmithWaterman => alignment::smith_waterman(a.text, b.text),
        }
    }

    /// Cuts both into equally many pieces, and gives the sum of their distances or the mean of their similarities.
    #[cold]
    fn in_pieces(self, a: &str, b: &str) -> f64 {
        let [a, b] = [a, b].map(|text| text.chars().collect::<Vec<_>>());
        let (mut a, mut b, longer) = (&a[..], &b[..], a.len().max(b.len()));
        if self.is_distance() || self == Self::LevenshteinSimilarity {
            // A shared start and end cost nothing, and would put the pieces out of step.
            let start = a.iter().zip(b).take_while(|(x, y)| x == y).count();
            let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(x, y)| x == y).count();
            (a, b) = (&a[start..a.len() - end], &b[start..b.len() - end]);
        }
        let count = if a.len().min(b.len()) > LONGEST_WHOLE { a.len().min(b.len()).div_ceil(PIECE) } else { 1 };
        let measure = if self == Self::LevenshteinSimilarity { Self::Levenshtein } else { self };
        let of_piece = |piece: usize| {
            let [a, b] = [a, b]
                .map(|text| String::from_iter(&text[text.len() * piece / count..text.len() * (piece + 1) / count]));
            measure.between(Text::new(&a), Text::new(&b))
        };
        let sum: f64 = (0..count).map(of_piece).sum();
        match self {
            Self::LevenshteinSimilarity => (1.0 - sum / longer as f64).max(0.0),
            _ if self.is_distance() => sum,
            _ => sum / count as f64,
        }
    }
}
