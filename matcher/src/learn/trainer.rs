//! Weights that are fitted again and again, to better and better guesses at which pairs match.

use super::likeness::Likeness;
use super::observations::{Knowledge, Observations};
use super::regression::{Example, Regression};
use crate::program::bits;

/// A label counts as one guess for each so many records, within these bounds, so that one cannot sway a small file.
const RECORDS_PER_LABEL: f32 = 100.0;
const LABEL_WEIGHTS: (f32, f32) = (2.0, 10.0);

/// Past this many matches the pull towards the defaults grows with them, since more guesses are no better guesses.
const MANY_MATCHES: f64 = 1000.0;

pub(super) struct Trainer<'a> {
    seen: &'a Observations,
    regression: Regression<'a>,
    ridge: f64,
    /// Whether each pair is a match, where that needs no guess.
    certain: Vec<Option<bool>>,
    /// All levels numbered straight through, and the prior last.
    pub weights: Vec<f64>,
}

impl<'a> Trainer<'a> {
    pub fn new(seen: &'a Observations, likeness: &Likeness, prior: Option<f64>, ridge: f64) -> Self {
        let defaults = likeness.default_weights().chain([-0.6 * (seen.sizes.0.max(2) as f64).log2()]).collect();
        let regression = Regression::new(seen, defaults, prior.map(bits));
        let is_copy = |pair: usize| seen.grades(pair).iter().all(|&grade| grade == 0.0);
        let certain = (0..seen.pairs.len()).map(|pair| seen.pairs[pair].known().or(is_copy(pair).then_some(true)));
        Self { seen, weights: regression.resting(), regression, ridge, certain: certain.collect() }
    }

    pub fn certain(&self, pair: usize) -> Option<bool> {
        self.certain[pair]
    }

    /// A guess, unless more is known.
    pub fn example(&self, pair: usize, guess: Example) -> Example {
        let observed = &self.seen.pairs[pair];
        let Example { same, weight } = self.certain[pair].map_or(guess, |same| Example { same, weight: 1.0 });
        let weight = match observed.knowledge {
            Knowledge::Labelled(_) => {
                (self.seen.records as f32 / RECORDS_PER_LABEL).clamp(LABEL_WEIGHTS.0, LABEL_WEIGHTS.1)
            }
            // At full weight, one match among them would outweigh hundreds.
            Knowledge::Random => observed.weight.min(1.0),
            _ => weight * observed.weight,
        };
        Example { same, weight }
    }

    /// Returns the bits of each pair.
    pub fn train(&mut self, guess: impl Fn(usize) -> Example) -> Vec<f32> {
        let examples: Vec<Example> = (0..self.seen.pairs.len()).map(|pair| self.example(pair, guess(pair))).collect();
        let matches: f64 =
            examples.iter().filter(|example| example.same).map(|example| f64::from(example.weight)).sum();
        self.regression.fit(&examples, self.ridge * (matches / MANY_MATCHES).max(1.0), &mut self.weights);
        self.regression.scores(&self.weights)
    }
}
