//! Adding up the weights of a `compare` clause.

use crate::Result;
use crate::dictionary::NULL;
use crate::features::Features;
use crate::program::{Comparison, Model, Operand, bits, chance};
use crate::scorer::{Pair, Scorer, Selection};

/// Which level of a comparison counts for a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Level(u16),
    Otherwise,
    Missing,
}

/// What a model needs from the whole relation.
pub(crate) struct Weighing {
    /// For each comparison that goes by frequency, the bits that each value adds.
    rarities: Vec<Vec<f64>>,
}

impl Weighing {
    pub fn new(model: &Model, features: &Features) -> Self {
        let of = |comparison: &Comparison| match comparison.subject {
            Some((a, b)) if comparison.levels.iter().any(|level| level.by_frequency) => rarities(features, a, b),
            _ => Vec::new(),
        };
        Self { rarities: model.comparisons.iter().map(of).collect() }
    }

    /// The most that each level of the comparison at `place` can add.
    pub fn level_ceilings(&self, place: usize, comparison: &Comparison) -> Vec<f64> {
        let rarest = self.rarities[place].last().copied().unwrap_or(0.0);
        comparison.levels.iter().map(|level| level.weight + if level.by_frequency { rarest } else { 0.0 }).collect()
    }

    /// The most that each comparison can add.
    pub fn ceilings(&self, model: &Model) -> Vec<f64> {
        let ceiling = |(place, comparison): (usize, &Comparison)| {
            self.level_ceilings(place, comparison).into_iter().fold(comparison.otherwise.max(0.0), f64::max)
        };
        model.comparisons.iter().enumerate().map(ceiling).collect()
    }

    /// Each pair's score, or negative infinity once the comparisons that remain cannot lift it to `floor`.
    pub fn scores(&self, model: &Model, scorer: &Scorer, pairs: &[Pair], floor: f64) -> Result<Vec<f64>> {
        let needed = needed_bits(floor);
        let ceilings = self.ceilings(model);
        let mut totals = vec![bits(model.prior); pairs.len()];
        let mut open = Selection::of(pairs);
        for (place, comparison) in model.comparisons.iter().enumerate() {
            let remaining: f64 = ceilings[place + 1..].iter().sum();
            let weights = self.weights(place, comparison, scorer, &open.pairs)?;
            open.settle(weights, |position, weight| {
                totals[position] += weight;
                totals[position] + remaining < needed
            });
        }
        let mut scores = vec![f64::NEG_INFINITY; pairs.len()];
        for position in open.positions {
            scores[position as usize] = chance(totals[position as usize]);
        }
        Ok(scores)
    }

    fn weights(&self, place: usize, comparison: &Comparison, scorer: &Scorer, pairs: &[Pair]) -> Result<Vec<f64>> {
        let outcomes = outcomes(comparison, scorer, pairs)?;
        let weight = |outcome: &Outcome| match *outcome {
            Outcome::Level(level) => comparison.levels[usize::from(level)].weight,
            Outcome::Otherwise => comparison.otherwise,
            Outcome::Missing => 0.0,
        };
        let mut weights: Vec<f64> = outcomes.iter().map(weight).collect();
        let rarities = &self.rarities[place];
        if let Some((a, b)) = comparison.subject.filter(|_| !rarities.is_empty()) {
            for ((weight, outcome), (a, b)) in weights.iter_mut().zip(outcomes).zip(scorer.codes(a, b, pairs)) {
                let by_frequency =
                    matches!(outcome, Outcome::Level(level) if comparison.levels[usize::from(level)].by_frequency);
                if by_frequency && a != NULL && b != NULL {
                    // Where the values differ, the commoner one is the careful choice.
                    *weight += rarities[a as usize].min(rarities[b as usize]);
                }
            }
        }
        Ok(weights)
    }
}

/// A little less than the bits that give `score`, since a score near 1 is rounded.
pub(crate) fn needed_bits(score: f64) -> f64 {
    if score > 0.0 { bits(score.min(1.0 - 1e-9)) - 1e-3 } else { f64::NEG_INFINITY }
}

pub(crate) fn outcomes(comparison: &Comparison, scorer: &Scorer, pairs: &[Pair]) -> Result<Vec<Outcome>> {
    let mut outcomes = vec![Outcome::Missing; pairs.len()];
    let mut open = Selection::of(pairs);
    for (place, level) in (0..).zip(&comparison.levels) {
        let truths = scorer.test(&level.test, &open.pairs)?;
        open.settle(truths, |position, truth| {
            if let Some(holds) = truth {
                outcomes[position] = if holds { Outcome::Level(place) } else { Outcome::Otherwise };
            }
            truth == Some(true)
        });
    }
    if let Some((a, b)) = comparison.subject {
        for (&position, (a, b)) in open.positions.iter().zip(scorer.codes(a, b, &open.pairs)) {
            outcomes[position as usize] = if a == NULL || b == NULL { Outcome::Missing } else { Outcome::Otherwise };
        }
    }
    Ok(outcomes)
}

/// log2(u / f) for each value, where f is its share and u the sum of squared shares; then the largest of them.
fn rarities(features: &Features, a: Operand, b: Operand) -> Vec<f64> {
    let mut counts = vec![0_u64; features.texts(a).dictionary.len()];
    let sides = if features.records.is_one_table() && a.column == b.column { vec![a] } else { vec![a, b] };
    for &code in sides.into_iter().flat_map(|side| &features.texts(side).rows).filter(|&&code| code != NULL) {
        counts[code as usize] += 1;
    }
    let total = counts.iter().sum::<u64>().max(1) as f64;
    let squares = counts.iter().map(|&count| count * count).sum::<u64>().max(1) as f64;
    let rarity = |count: u64| (squares / total / count.max(1) as f64).log2();
    counts.into_iter().map(rarity).chain([rarity(1)]).collect()
}
