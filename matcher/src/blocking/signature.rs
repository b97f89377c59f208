//! Hashes that two values are sure to share if they are alike enough.

use foldhash::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::cover::{Condition, Likeness};
use super::entries::{Hasher, mix};
use crate::encoded::Encoded;
use crate::measure::dictionary::{Dictionary, NULL};
use crate::measure::{NumericMeasure, SetMeasure, TextMeasure};
use crate::program::{Operand, Side};

/// Keeps a bound that is a whole number from being rounded the wrong way.
const SLACK: f64 = 1e-6;

/// A scheme that needs more hashes than this for the average value is not offered.
const MAX_MEAN_HASHES: f64 = 128.0;

/// The ways to block on a condition. Which is cheapest depends on the data.
pub(super) fn schemes<'a>(condition: Condition, encoded: &'a Encoded) -> Vec<Hasher<'a>> {
    let operand =
        move |side| Operand { side, column: if side == Side::Left { condition.left } else { condition.right } };
    let sides = [Side::Left, Side::Right].map(operand);
    match condition.kind {
        Likeness::Equal => {
            vec![of_codes(encoded, sides, |dictionary, code, hashes| {
                hashes.push(xxh3_64(dictionary.text(code).text.as_bytes()))
            })]
        }
        Likeness::Texts(measure, limit) => text_schemes(measure, limit, encoded, sides),
        Likeness::Sets(measure, limit) => set_schemes(measure, limit, encoded, sides),
        Likeness::Numbers(measure, limit) => {
            let values = sides.map(|side| encoded.numbers(side));
            vec![Box::new(move |side, row, hashes| cells(measure, limit, values[side as usize][row as usize], hashes))]
        }
    }
}

fn of_codes<'a>(
    encoded: &'a Encoded,
    sides: [Operand; 2],
    hash: impl Fn(&Dictionary, u32, &mut Vec<u64>) + Sync + 'a,
) -> Hasher<'a> {
    let sides = sides.map(|side| encoded.texts(side));
    Box::new(move |side, row, hashes| {
        let column = sides[side as usize];
        if column.rows[row as usize] != NULL {
            hash(&column.dictionary, column.rows[row as usize], hashes);
        }
    })
}

fn text_schemes<'a>(measure: TextMeasure, limit: f64, encoded: &'a Encoded, sides: [Operand; 2]) -> Vec<Hasher<'a>> {
    let dictionary = &encoded.texts(sides[0]).dictionary;
    let lengths = || dictionary.texts().map(|text| text.length());
    let mut schemes = Vec::new();
    // The most edits that a text of this length can be from a match, and the most of its own characters they lose.
    let edits = move |length: usize| {
        let (edits, lost) = match measure {
            TextMeasure::LevenshteinSimilarity => {
                ((1.0 - limit) / limit * length as f64, (1.0 - limit) * length as f64)
            }
            TextMeasure::AffineGap => (2.0 * limit, 2.0 * limit),
            _ => (limit, limit),
        };
        ((edits + SLACK) as usize, ((lost + SLACK) as usize).min(length))
    };
    match measure {
        TextMeasure::SmithWaterman => {}
        TextMeasure::Jaro | TextMeasure::JaroWinkler => {
            let prefixes: &[usize] = if measure == TextMeasure::Jaro { &[0] } else { &[0, 1, 2] };
            // Texts that share their first two characters may share four, and get the whole bonus.
            let bonus = |prefix: usize| if prefix == 2 { 0.4 } else { 0.1 * prefix as f64 };
            // Jaro's measure is at most (matches / length + 2) / 3.
            let share = move |prefix| 3.0 * (limit - bonus(prefix)) / (1.0 - bonus(prefix)) - 2.0;
            let offered = |&order: &usize| {
                affordable(lengths().map(|length| subset_count(length, part_of(length, share(0)), order)))
            };
            for order in (1..=3).filter(offered) {
                let grams = Grams::new(dictionary, 1);
                schemes.push(of_codes(encoded, sides, move |dictionary, code, hashes| {
                    let text = dictionary.text(code);
                    let elements = grams.rarest_first(text.text);
                    for &prefix in prefixes.iter().filter(|&&prefix| prefix <= text.length()) {
                        let seed = text.text.chars().take(prefix).fold(prefix as u64, |seed, c| mix(seed, c.into()));
                        prefix_subsets(&elements, part_of(text.length(), share(prefix)).max(1), order, seed, hashes);
                    }
                }));
            }
        }
        _ => {
            if affordable(lengths().map(|length| (0..=edits(length).1).map(|lost| choose(length, lost)).sum())) {
                schemes.push(of_codes(encoded, sides, move |dictionary, code, hashes| {
                    let text = dictionary.text(code);
                    deletions(&text.text.chars().collect_vec(), edits(text.length()).1, 0, hashes);
                }));
            }
            for (width, order) in [(3, 1), (2, 2)] {
                // A transposition spoils one more gram than any other edit.
                let spoiled = width + usize::from(measure == TextMeasure::DamerauLevenshtein);
                let kept =
                    move |length: usize| (length + width - 1).saturating_sub(edits(length).0.saturating_mul(spoiled));
                if affordable(lengths().map(|length| subset_count(length + width - 1, kept(length), order))) {
                    let grams = Grams::new(dictionary, width);
                    schemes.push(of_codes(encoded, sides, move |dictionary, code, hashes| {
                        let text = dictionary.text(code);
                        prefix_subsets(&grams.rarest_first(text.text), kept(text.length()), order, 0, hashes);
                    }));
                }
            }
        }
    }
    schemes
}

fn set_schemes<'a>(measure: SetMeasure, limit: f64, encoded: &'a Encoded, sides: [Operand; 2]) -> Vec<Hasher<'a>> {
    let share = match measure {
        SetMeasure::Jaccard => limit,
        SetMeasure::Dice => limit / (2.0 - limit),
        SetMeasure::Cosine => limit * limit,
        SetMeasure::Overlap | SetMeasure::CommonNeighbors | SetMeasure::AdamicAdar | SetMeasure::TfIdf => 0.0,
        _ => return Vec::new(),
    };
    let least = if measure == SetMeasure::CommonNeighbors { part_of(1, limit).max(1) } else { 1 };
    let overlap = move |size: usize| part_of(size, share).max(least);
    let columns = sides.map(|side| encoded.bags(side));
    let mut holders = vec![0_u32; columns[0].dictionary.len()];
    for term in columns.iter().flat_map(|column| column.rows.terms()) {
        holders[term.code as usize] += 1;
    }
    let sizes = || {
        let rows = |side: Operand| 0..encoded.for_fallback.sizes.rows(side.side) as u32;
        sides
            .into_iter()
            .flat_map(move |side| rows(side).filter_map(move |row| encoded.bags(side).rows.get(row)))
            .map(<[_]>::len)
    };
    let offered =
        |&order: &usize| order == 1 || affordable(sizes().map(|size| subset_count(size, overlap(size), order)));
    let scheme = |order| -> Hasher<'a> {
        let holders = holders.clone();
        Box::new(move |side, row, hashes| {
            let terms = columns[side as usize].rows.get(row).unwrap_or_default().iter();
            let elements = terms.map(|term| u64::from(holders[term.code as usize]) << 32 | u64::from(term.code));
            let elements = elements.sorted_unstable().collect_vec();
            prefix_subsets(&elements, overlap(elements.len()), order, 0, hashes);
        })
    };
    (1..=2).filter(offered).map(scheme).collect()
}

/// Two numbers within a cell's width of each other share a cell or lie in neighbouring ones.
fn cells(measure: NumericMeasure, limit: f64, value: f64, hashes: &mut Vec<u64>) {
    let (position, width) = match measure {
        NumericMeasure::Distance => (value, limit),
        NumericMeasure::Similarity => (value.abs().ln(), -limit.ln() + SLACK),
    };
    if width <= 0.0 && !value.is_nan() {
        hashes.push((value + 0.0).to_bits());
    } else if !value.is_nan() {
        // Far out, where division is too coarse to tell neighbours, everything shares the last cell.
        let cell = (position / (width * 1.001)).floor().clamp(-1e12, 1e12) as i64;
        hashes.extend([cell as u64, (cell + 1) as u64]);
    }
}

/// Every text that deleting up to `budget` characters leaves. Texts within that many edits share one (FastSS).
fn deletions(text: &[char], budget: usize, mut hash: u64, hashes: &mut Vec<u64>) {
    for (place, &character) in text.iter().enumerate() {
        if budget > 0 {
            deletions(&text[place + 1..], budget - 1, hash, hashes);
        }
        hash = mix(hash, character.into());
    }
    hashes.push(hash);
}

/// The prefix filter of Chaudhuri, Ganti and Kaushik (2006), for subsets of up to `order` elements.
///
/// Two sets in one order that share `overlap` elements share `size` of their first `len - overlap + size`. A pair
/// meets at the size that the larger of its two overlaps allows, so a set offers every size from its own upwards.
fn prefix_subsets(elements: &[u64], overlap: usize, order: usize, seed: u64, hashes: &mut Vec<u64>) {
    fn subsets(elements: &[u64], size: usize, hash: u64, hashes: &mut Vec<u64>) {
        if size == 0 {
            return hashes.push(hash);
        }
        for (place, &element) in elements.iter().enumerate() {
            subsets(&elements[place + 1..], size - 1, mix(hash, element), hashes);
        }
    }
    if overlap <= elements.len() {
        for size in overlap.min(order)..=order {
            subsets(&elements[..elements.len() + size - overlap.max(size)], size, seed, hashes);
        }
    }
}

fn subset_count(elements: usize, overlap: usize, order: usize) -> f64 {
    (overlap.min(order)..=order).map(|size| choose((elements + size).saturating_sub(overlap.max(size)), size)).sum()
}

fn choose(n: usize, k: usize) -> f64 {
    (0..k).map(|taken| n.saturating_sub(taken) as f64 / (taken + 1) as f64).product()
}

fn affordable(counts: impl Iterator<Item = f64>) -> bool {
    let (values, total) = counts.fold((0.0, 0.0), |(values, total), count| (values + 1.0, total + count));
    total <= MAX_MEAN_HASHES * values
}

/// The fewest of `size` things that make up `share` of them.
fn part_of(size: usize, share: f64) -> usize {
    (size as f64 * share - SLACK).ceil() as usize
}

/// Padded character grams, with repeats numbered so that a bag of them is a set.
struct Grams {
    width: usize,
    holders: HashMap<u64, u32>,
}

impl Grams {
    fn new(dictionary: &Dictionary, width: usize) -> Self {
        let mut grams = Self { width, holders: HashMap::default() };
        for text in dictionary.texts() {
            for gram in grams.of(text.text) {
                *grams.holders.entry(gram).or_default() += 1;
            }
        }
        grams
    }

    fn of(&self, text: &str) -> Vec<u64> {
        let padding = || std::iter::repeat_n(u64::MAX, self.width - 1);
        let padded = padding().chain(text.chars().map(u64::from)).chain(padding()).collect_vec();
        let grams =
            padded.windows(self.width).map(|gram| gram.iter().copied().fold(0, mix)).sorted_unstable().collect_vec();
        grams.chunk_by(u64::eq).flat_map(|run| (0..run.len() as u64).map(|repeat| mix(run[0], repeat))).collect()
    }

    fn rarest_first(&self, text: &str) -> Vec<u64> {
        let mut grams = self.of(text);
        grams.sort_by_cached_key(|gram| (self.holders[gram], *gram));
        grams
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, Float64Array, ListBuilder, StringViewArray, StringViewBuilder};
    use proptest::prelude::*;

    use super::*;
    use crate::program::{Number, Program, Score};
    use crate::{NoFallback, Pair, Records, Scorer};

    /// Every scheme, not only the cheapest, must give a shared hash to every pair that meets the limit.
    fn assert_no_pair_is_lost(column: ArrayRef, formula: Number, kind: Likeness, meets: impl Fn(f64) -> bool) {
        let rows = column.len() as u32;
        let (columns, program) = ([column], Program { score: Some(Score::Formula(formula)), ..Program::default() });
        let scorer = Scorer::new(&program, Records::of(&columns, None), &NoFallback).unwrap();
        let mut pairs = (0..rows).tuple_combinations().map(|(a, b)| Pair::new(a, b)).collect_vec();
        scorer.score(&mut pairs).unwrap();
        for scheme in schemes(Condition { left: 0, right: 0, kind }, &scorer.encoded) {
            let hashes = |row| {
                let mut hashes = Vec::new();
                scheme(Side::Left, row, &mut hashes);
                hashes
            };
            for pair in pairs.iter().filter(|pair| meets(pair.score)) {
                let left = hashes(pair.left);
                assert!(hashes(pair.right).iter().any(|hash| left.contains(hash)), "{kind:?} loses {pair:?}");
            }
        }
    }

    const A: Operand = Operand { side: Side::Left, column: 0 };
    const B: Operand = Operand { side: Side::Right, column: 0 };

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_schemes_lose_no_pair(texts in prop::collection::vec("(abcab)?[abcé]{1,7}", 25), edits in 1..4, percent in 50..=100) {
            use TextMeasure::*;
            let column: ArrayRef = Arc::new(StringViewArray::from_iter_values(texts));
            for measure in [Levenshtein, DamerauLevenshtein, Hamming, AffineGap, LevenshteinSimilarity, Jaro, JaroWinkler] {
                let limit = if measure.is_distance() { f64::from(edits) } else { f64::from(percent) / 100.0 };
                let meets = |value| if measure.is_distance() { value <= limit } else { value >= limit };
                assert_no_pair_is_lost(column.clone(), Number::Texts(measure, A, B), Likeness::Texts(measure, limit), meets);
            }
        }

        #[test]
        fn set_schemes_lose_no_pair(sets in prop::collection::vec(prop::collection::vec("[a-h]", 0..7), 25), tenths in 1..=10) {
            use SetMeasure::*;
            let mut lists = ListBuilder::new(StringViewBuilder::new());
            lists.extend(sets.into_iter().map(|set| Some(set.into_iter().map(Some))));
            let column: ArrayRef = Arc::new(lists.finish());
            for measure in [Jaccard, Dice, Cosine, Overlap, CommonNeighbors] {
                let limit = f64::from(tenths) / if measure == CommonNeighbors { 3.0 } else { 10.0 };
                let formula = Number::Sets(measure, None, A, B);
                assert_no_pair_is_lost(column.clone(), formula, Likeness::Sets(measure, limit), |value| value >= limit);
            }
        }

        #[test]
        fn cells_lose_no_pair(tenths in prop::collection::vec(-40..40, 25), limit in 0..=10) {
            let column: ArrayRef = Arc::new(Float64Array::from_iter_values(tenths.into_iter().map(|n| f64::from(n) / 10.0)));
            let formula = |measure| Number::Numbers(measure, Box::new(Number::Value(A)), Box::new(Number::Value(B)));
            let (measure, most) = (NumericMeasure::Distance, f64::from(limit) / 10.0);
            assert_no_pair_is_lost(column.clone(), formula(measure), Likeness::Numbers(measure, most), |value| value <= most);
            let (measure, least) = (NumericMeasure::Similarity, most.max(0.1));
            assert_no_pair_is_lost(column, formula(measure), Likeness::Numbers(measure, least), |value| value >= least);
        }
    }
}
