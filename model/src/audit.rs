//! Pairwise precision and recall, from the answers on a stratified random sample of pairs.
//!
//! The share of wrong pairs in each stratum has a beta posterior. The intervals are quantiles of draws from those.

use itertools::Itertools;

use crate::random::Random;

const DRAWS: usize = 20_000;

/// The strata of one kind together start from so many wrong pairs, and each from so many right ones.
const PRIOR_WRONG: f64 = 1.0;
const PRIOR_RIGHT: f64 = 0.5;

/// A stratum gets at least this share of an even division of the sample.
const LEAST_SHARE: f64 = 0.35;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stratum {
    /// Whether its pairs are each within one entity.
    pub is_merged: bool,
    pub pairs: u64,
    pub answered: usize,
    /// Of those, how many go against the result.
    pub wrong: usize,
}

/// At 95%. With nothing to go by there is no estimate, and it runs from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub estimate: Option<f64>,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const UNKNOWN: Self = Self { estimate: None, low: 0.0, high: 1.0 };
}

/// How many of `size` pairs to draw from each stratum, given its pairs and a guess of the share that is wrong.
///
/// It is Neyman's allocation, with a floor in case the guesses are bad.
pub fn allocate(strata: &[(u64, f64)], size: usize) -> Vec<usize> {
    let least = ((LEAST_SHARE * size as f64 / strata.len() as f64) as usize).max(1);
    let mut counts = vec![0; strata.len()];
    for _ in 0..size {
        let need = |&place: &usize| {
            let ((pairs, wrong), count) = (strata[place], counts[place] as f64);
            let spread = pairs as f64 * (wrong * (1.0 - wrong)).sqrt() / (count * (count + 1.0)).sqrt();
            if counts[place] < least { (least - counts[place], 0.0) } else { (0, spread) }
        };
        let open = (0..strata.len()).rev().filter(|&place| (counts[place] as u64) < strata[place].0);
        let neediest = open.max_by(|a, b| need(a).0.cmp(&need(b).0).then(need(a).1.total_cmp(&need(b).1)));
        let Some(place) = neediest else { break };
        counts[place] += 1;
    }
    counts
}

/// The precision and the recall.
pub fn estimate(strata: &[Stratum]) -> [Interval; 2] {
    let (merged, apart): (Vec<Stratum>, Vec<Stratum>) = strata.iter().partition(|stratum| stratum.is_merged);
    let found: f64 = merged.iter().map(|stratum| stratum.pairs as f64).sum();
    let mut random = Random::new(0);
    let (false_merges, misses) = (WrongPairs::of(&merged, &mut random), WrongPairs::of(&apart, &mut random));
    let Some(false_merges) = false_merges else {
        // Where nothing is merged, one missed pair shows that recall is 0.
        let has_only_misses = merged.is_empty() && apart.iter().any(|stratum| stratum.wrong > 0);
        let none = Interval { estimate: Some(0.0), low: 0.0, high: 0.0 };
        return [Interval::UNKNOWN, if has_only_misses { none } else { Interval::UNKNOWN }];
    };
    let precision = interval(&false_merges, &false_merges, |wrong, _| 1.0 - wrong / found);
    let recall = |wrong: f64, missed: f64| if missed > 0.0 { (found - wrong) / (found - wrong + missed) } else { 1.0 };
    [precision, misses.map_or(Interval::UNKNOWN, |misses| interval(&false_merges, &misses, recall))]
}

/// How many pairs of some strata are wrong.
struct WrongPairs {
    estimate: f64,
    /// Of the strata that have answers.
    draws: Vec<f64>,
    /// The pairs of the others, which may all be wrong, or none.
    unknown: f64,
}

impl WrongPairs {
    /// `None` without any answer.
    fn of(strata: &[Stratum], random: &mut Random) -> Option<Self> {
        let (known, unknown): (Vec<Stratum>, Vec<Stratum>) = strata.iter().partition(|stratum| stratum.answered > 0);
        let pairs = |strata: &[Stratum]| strata.iter().map(|stratum| stratum.pairs as f64).sum::<f64>();
        let wrong: f64 =
            known.iter().map(|stratum| stratum.pairs as f64 * stratum.wrong as f64 / stratum.answered as f64).sum();
        let mut draw = |stratum: &Stratum| {
            let rest = stratum.pairs.saturating_sub(stratum.answered as u64) as f64;
            let wrong = stratum.wrong as f64 + PRIOR_WRONG / known.len().max(2) as f64;
            let right = (stratum.answered - stratum.wrong) as f64 + PRIOR_RIGHT;
            // Among few pairs the share varies more than its cause does, as in a beta-binomial distribution.
            let scale = ((rest - 1.0) / (rest + wrong + right)).max(0.01);
            stratum.wrong as f64 + rest * random.beta(scale * wrong, scale * right)
        };
        let draws = (0..DRAWS).map(|_| known.iter().map(&mut draw).sum()).collect();
        let estimate = wrong * pairs(strata) / pairs(&known);
        (!known.is_empty()).then(|| Self { estimate, draws, unknown: pairs(&unknown) })
    }
}

/// Of a measure that falls as either count of wrong pairs rises.
fn interval(first: &WrongPairs, second: &WrongPairs, measure: impl Fn(f64, f64) -> f64) -> Interval {
    let quantile = |share: f64, unknown: f64| {
        let draws = first.draws.iter().zip(&second.draws);
        let values = draws.map(|(a, b)| measure(a + unknown * first.unknown, b + unknown * second.unknown));
        values.sorted_unstable_by(f64::total_cmp).nth((share * DRAWS as f64) as usize).unwrap_or(share)
    };
    let estimate = measure(first.estimate, second.estimate).clamp(0.0, 1.0);
    let (low, high) = (quantile(0.025, 1.0).clamp(0.0, estimate), quantile(0.975, 0.0).clamp(estimate, 1.0));
    Interval { estimate: Some(estimate), low, high }
}
