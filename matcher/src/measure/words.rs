//! Pairing off the words of two texts, through typing errors, abbreviations, initials and missing spaces.

use std::ops::Range;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{Text, TextMeasure};
use crate::text;

/// Later words of a long text are passed over, and longer words must be equal. That bounds the work on a pair.
const MOST_WORDS: usize = 32;
const LONGEST_WORD: usize = 40;

/// The most words that one can stand for.
const LONGEST_RUN: usize = 5;

/// What a word counts for where the other text has it as an initial, cut short, or cut to a letter or two.
const INITIAL: f32 = 0.8;
const STEM: f32 = 0.75;
const LEAST_LIKENESS: f32 = 0.6;

/// "Aubert" is no slip for "Robert" in a list that has both.
const LEAST_LIKENESS_OF_KNOWN: f32 = 0.8;

/// The distinct words of a text, in order. Digits and letters are parted, so "75mm" is "75 mm".
#[derive(Debug, Default)]
pub(crate) struct Words {
    text: String,
    list: Vec<Word>,
}

#[derive(Debug)]
struct Word {
    hash: u32,
    bytes: Range<u32>,
    /// In figures or Roman. Two numbers are equal or unrelated.
    is_number: bool,
}

impl Words {
    pub fn new(written: &str) -> Self {
        let (mut text, mut list) = (String::with_capacity(written.len()), Vec::<Word>::new());
        text::normalize(written, &mut text);
        let (mut start, mut follows_digits) = (0, false);
        for run in text.as_bytes().chunk_by(|a, b| class(*a) == class(*b)) {
            let (hash, is_digits) = (xxh3_64(run) as u32, run[0].is_ascii_digit());
            let is_ordinal = follows_digits && matches!(run, b"st" | b"nd" | b"rd" | b"th");
            if run[0] != b' ' && !is_ordinal && list.iter().all(|word| word.hash != hash) {
                let is_number = is_digits || run.len() <= 6 && run.iter().all(|byte| b"ivx".contains(byte));
                list.push(Word { hash, bytes: start..start + run.len() as u32, is_number });
            }
            (start, follows_digits) = (start + run.len() as u32, is_digits);
            if list.len() == MOST_WORDS {
                break;
            }
        }
        Self { text, list }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn hashes(&self) -> impl Iterator<Item = u32> {
        self.list.iter().map(|word| word.hash)
    }

    fn word(&self, place: usize) -> &str {
        let Range { start, end } = self.list[place].bytes;
        &self.text[start as usize..end as usize]
    }
}

fn class(byte: u8) -> (bool, bool) {
    (byte == b' ', byte.is_ascii_digit())
}

/// For each word of either text, how well the other text has it, from 0 to 1. `are_known` says whether the words at two
/// places are both in use, and so less likely to be slips for each other.
pub(crate) fn align(a: &Words, b: &Words, are_known: impl Fn(usize, usize) -> bool) -> [[f32; MOST_WORDS]; 2] {
    let (mut in_a, mut in_b) = ([0.0; MOST_WORDS], [0.0; MOST_WORDS]);
    for (x, word) in a.list.iter().enumerate() {
        if let Some(y) = b.list.iter().position(|other| other.hash == word.hash) {
            (in_a[x], in_b[y]) = (1.0, 1.0);
        }
    }
    align_runs(a, &mut in_a, b, &mut in_b);
    align_runs(b, &mut in_b, a, &mut in_a);
    let open = |words: &Words, found: [f32; MOST_WORDS]| {
        (0..words.len()).filter(|&place| found[place] == 0.0 && !words.list[place].is_number).collect_vec()
    };
    let (open_a, open_b) = (open(a, in_a), open(b, in_b));
    let pairs = open_a.iter().cartesian_product(&open_b).map(|(&x, &y)| (likeness(a.word(x), b.word(y)), x, y));
    // Ties go by the words, so that it does not matter which text is the first.
    let order = |&(likeness, x, y): &(f32, usize, usize)| (!likeness.to_bits(), a.list[x].hash ^ b.list[y].hash);
    let least = |x, y| if are_known(x, y) { LEAST_LIKENESS_OF_KNOWN } else { LEAST_LIKENESS };
    for (likeness, x, y) in pairs.filter(|&(likeness, x, y)| likeness >= least(x, y)).sorted_by_key(order) {
        if in_a[x] == 0.0 && in_b[y] == 0.0 {
            (in_a[x], in_b[y]) = (likeness, likeness);
        }
    }
    [in_a, in_b]
}

/// Pairs a word of `short` with the run of `long`'s words that it joins, or whose initials it is.
fn align_runs(short: &Words, in_short: &mut [f32], long: &Words, in_long: &mut [f32]) {
    for (place, found) in in_short.iter_mut().enumerate().take(short.len()) {
        let word = short.word(place);
        for start in 0..long.len() {
            let (mut joined, mut initials) = (Some(word), Some(word).filter(|_| !short.list[place].is_number));
            for end in start..long.len().min(start + LONGEST_RUN) {
                if *found > 0.0 || in_long[end] > 0.0 || joined.or(initials).is_none() {
                    break;
                }
                let part = long.word(end);
                // "1 2" is not "12".
                joined = joined.and_then(|rest| rest.strip_prefix(part)).filter(|_| !short.list[place].is_number);
                initials = initials.zip(part.chars().next()).and_then(|(rest, first)| rest.strip_prefix(first));
                let likeness = match (joined, initials) {
                    (Some(""), _) => 1.0,
                    (_, Some("")) if end > start => INITIAL,
                    _ => continue,
                };
                *found = likeness;
                in_long[start..=end].fill(likeness);
            }
        }
    }
}

/// Of two words that differ.
fn likeness(a: &str, b: &str) -> f32 {
    if a.len().max(b.len()) > LONGEST_WORD {
        return 0.0;
    }
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let (a, b) = (Text::new(a), Text::new(b));
    let (shorter, longer) = (a.outline.length.min(b.outline.length), a.outline.length.max(b.outline.length));
    let by_start = match shared {
        5.. => STEM,
        3.. if shared == shorter => STEM,
        _ if shared == shorter => LEAST_LIKENESS,
        _ => 0.0,
    };
    let most_edits = (longer * 2 / 5) as f64;
    let edits = TextMeasure::DamerauLevenshtein.within(a, b, most_edits);
    if edits <= most_edits { by_start.max(LEAST_LIKENESS).max(1.0 - edits as f32 / longer as f32) } else { by_start }
}

/// The share of the words of `a` that `b` has.
pub(crate) fn coverage(a: &Words, b: &Words) -> f64 {
    f64::from(align(a, b, |_, _| false)[0].iter().sum::<f32>()) / a.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sees_through_spelling_but_not_numbers() {
        for (a, b, expected) in [
            ("Reffye 75mm", "REFFYE 75 MM cannon", 1.0),
            ("Star Light", "starlight", 1.0),
            ("21st Fund", "Fund 21", 1.0),
            ("CTA", "Chicago Transit Authority", 0.8),
            ("Intern", "International", 0.75),
            ("Theatre", "Theater", 6.0 / 7.0),
            ("Fund II", "Fund III", 0.5),
            ("1984", "1985", 0.0),
            ("12", "1 2", 0.0),
            ("Улица Мира", "ул. Мира", 0.8),
        ] {
            let found = coverage(&Words::new(a), &Words::new(b));
            assert!((found - expected).abs() < 1e-6, "{a} in {b}: {found}");
        }
    }
}
