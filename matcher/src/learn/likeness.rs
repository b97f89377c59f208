//! A first, model-free measure of how alike two records are.

use itertools::Itertools;
use rayon::prelude::*;

use super::observations::{Observations, shares};

/// Chance is smoothed as if there were this many more pairs, of which each level but `else` had one in a hundred.
const EXTRA_PAIRS: f64 = 100.0;

/// A level that no pair reaches is worth at most this many bits more than the best that one does.
const OUT_OF_REACH: f64 = 3.0;

/// A pair with few values to compare is less alike: this share of what it misses, up to so many bits, counts against it.
const MISSING_SHARE: f64 = 0.15;
const MOST_MISSED: f64 = 30.0;

const UNLIKE_BELOW: f32 = 0.6;

/// At 1, `n` copies of a comparison would together count as one.
const TEMPERING: f64 = 0.7;

pub(super) struct Likeness {
    /// For each level of each ladder, the bits of surprise in agreeing at least so well.
    surprises: Vec<Vec<f64>>,
    /// How much each ladder counts.
    says: Vec<f64>,
}

impl Likeness {
    pub fn new(seen: &Observations) -> Self {
        let mut chances: Vec<Vec<f64>> = seen.ladders.iter().map(|ladder| vec![0.0; ladder.len()]).collect();
        for (place, pair) in seen.pairs.iter().enumerate() {
            for (counts, &grade) in chances.iter_mut().zip(seen.grades(place)) {
                shares(grade).for_each(|(level, share)| counts[level] += share * f64::from(pair.weight));
            }
        }
        let best_seen = chances
            .iter()
            .map(|counts| counts.iter().position(|&count| count > 0.0).filter(|&level| level + 1 < counts.len()))
            .collect_vec();
        for counts in &mut chances {
            let last = counts.len() - 1;
            counts
                .iter_mut()
                .enumerate()
                .for_each(|(level, count)| *count += if level < last { 1.0 } else { EXTRA_PAIRS });
            let total: f64 = counts.iter().sum();
            counts.iter_mut().for_each(|count| *count /= total);
        }
        let surprises = |chances: &Vec<f64>| {
            let at_least = chances.iter().scan(0.0, |sum, chance| {
                *sum += chance;
                Some(-f64::log2(*sum))
            });
            at_least.collect()
        };
        let mut surprises: Vec<Vec<f64>> = chances.iter().map(surprises).collect();
        // Two sources may never spell a column alike, and then its best levels are out of any pair's reach.
        for (surprises, best) in surprises.iter_mut().zip(best_seen) {
            let reach = best.map_or(f64::INFINITY, |level| surprises[level] + OUT_OF_REACH);
            surprises.iter_mut().for_each(|bits| *bits = bits.min(reach));
        }
        Self { surprises, says: vec![1.0; chances.len()] }
    }

    /// For each ladder, the bits of surprise in a pair's agreement. NaN where a value is missing.
    fn bits(&self, grades: &[f32]) -> impl Iterator<Item = f64> {
        self.surprises.iter().zip(grades).map(|(surprises, &grade)| {
            if grade.is_nan() { f64::NAN } else { shares(grade).map(|(level, share)| share * surprises[level]).sum() }
        })
    }

    /// The share that a pair has of the surprise that its values could have given, from 0 to 1.
    pub fn of(&self, grades: &[f32]) -> f32 {
        let (mut found, mut most, mut missed) = (0.0, 1.0, 0.0);
        for ((bits, surprises), say) in self.bits(grades).zip(&self.surprises).zip(&self.says) {
            if bits.is_nan() {
                missed += say * surprises[0];
            } else {
                (found, most) = (found + say * bits, most + say * surprises[0]);
            }
        }
        (found / (most + MISSING_SHARE * f64::min(missed, MOST_MISSED))) as f32
    }

    pub fn of_all(&self, seen: &Observations) -> Vec<f32> {
        (0..seen.pairs.len()).into_par_iter().with_min_len(4096).map(|pair| self.of(seen.grades(pair))).collect()
    }

    /// Cautious weights for all levels, numbered straight through, for where the data says nothing.
    pub fn default_weights(&self) -> impl Iterator<Item = f64> {
        let ladders = self.surprises.iter().zip(&self.says);
        ladders.flat_map(|(surprises, say)| surprises.iter().map(move |bits| 0.4 * say * (bits - 0.3 * surprises[0])))
    }

    /// Gives less say to comparisons that agree together even among unlike pairs, as a full name and its parts do.
    pub fn tempered(mut self, seen: &Observations) -> Self {
        let width = self.says.len();
        // For each two ladders: the sums of 1, x, y, x², y² and xy.
        let mut sums = vec![[0.0; 6]; width * width];
        let (mut present, alike) = (Vec::new(), self.of_all(seen));
        for (place, pair) in seen.pairs.iter().enumerate() {
            if pair.weight == 0.0 || alike[place] >= UNLIKE_BELOW {
                continue;
            }
            present.clear();
            present.extend(self.bits(seen.grades(place)).enumerate().filter(|(_, bits)| !bits.is_nan()));
            for (&(first, x), &(second, y)) in present.iter().tuple_combinations() {
                let terms = [1.0, x, y, x * x, y * y, x * y];
                sums[first * width + second]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| *sum += f64::from(pair.weight) * term);
            }
        }
        let correlation = |first: usize, second: usize| {
            let [count, x, y, xx, yy, xy] = sums[first.min(second) * width + first.max(second)];
            let found = (count * xy - x * y) / ((count * xx - x * x) * (count * yy - y * y)).sqrt();
            if found.is_finite() { found.clamp(0.0, 1.0) } else { 0.0 }
        };
        let echoes = |ladder: usize| (0..width).map(|other| correlation(ladder, other)).sum::<f64>();
        self.says = (0..width).map(|ladder| (1.0 + echoes(ladder)).powf(-TEMPERING)).collect();
        self
    }
}
