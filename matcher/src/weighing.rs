//! Adding up the weights of a `compare` clause.

use crate::Result;
use crate::dictionary::NULL;
use crate::features::Features;
use crate::program::{Comparison, Model, Number, Operand, bits, chance};
use crate::scorer::{Pair, Scorer, Selection};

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
        let levels = comparison.levels.iter().enumerate();
        levels
            .map(|(number, level)| comparison.ceiling(number) + if level.by_frequency { rarest } else { 0.0 })
            .collect()
    }

    /// The most that each comparison can add.
    pub fn ceilings(&self, model: &Model) -> Vec<f64> {
        let ceiling = |(place, comparison): (usize, &Comparison)| {
            self.level_ceilings(place, comparison)
                .into_iter()
                .fold(comparison.ceiling(comparison.levels.len()).max(0.0), f64::max)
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
            let grades = grades(comparison, scorer, &open.pairs)?;
            let mut weights: Vec<f64> = grades.iter().map(|&grade| weight(comparison, grade)).collect();
            self.add_rarities(place, comparison, scorer, &open.pairs, &grades, &mut weights);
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

    /// Adds what `by frequency` gives each pair under the comparison at `place`.
    pub fn add_rarities(
        &self,
        place: usize,
        comparison: &Comparison,
        scorer: &Scorer,
        pairs: &[Pair],
        grades: &[f64],
        weights: &mut [f64],
    ) {
        let rarities = &self.rarities[place];
        let Some((a, b)) = comparison.subject.filter(|_| !rarities.is_empty()) else { return };
        for ((weight, grade), (a, b)) in weights.iter_mut().zip(grades).zip(scorer.codes(a, b, pairs)) {
            let level = comparison.levels.get(grade.ceil() as usize).filter(|_| !grade.is_nan());
            if level.is_some_and(|level| level.by_frequency) && a != NULL && b != NULL {
                // Where the values differ, the commoner one is the careful choice.
                *weight += rarities[a as usize].min(rarities[b as usize]);
            }
        }
    }
}

fn weight(comparison: &Comparison, grade: f64) -> f64 {
    let level = grade as usize;
    match grade - level as f64 {
        _ if grade.is_nan() => 0.0,
        0.0 => comparison.weight(level),
        below => (1.0 - below) * comparison.weight(level) + below * comparison.weight(level + 1),
    }
}

/// A little less than the bits that give `score`, since a score near 1 is rounded.
pub(crate) fn needed_bits(score: f64) -> f64 {
    if score > 0.0 { bits(score.min(1.0 - 1e-9)) - 1e-3 } else { f64::NEG_INFINITY }
}

/// Each pair's level, counted from 0 with `else` last. It is a fraction between two levels that go by degree, and NaN
/// where a value is missing.
pub(crate) fn grades(comparison: &Comparison, scorer: &Scorer, pairs: &[Pair]) -> Result<Vec<f64>> {
    let last = comparison.levels.len();
    let mut grades = vec![f64::NAN; pairs.len()];
    let mut open = Selection::of(pairs);
    // The measure of the level before, by position: a run of thresholds on one measure works it out once.
    let (mut measured, mut values) = (None, Vec::new());
    let graded = |level: usize, slope: Option<(&Number, f64, f64)>, values: &[f64], position: usize| match slope {
        Some((_, lower, upper)) => level as f64 - ((values[position] - lower) / (upper - lower)).max(0.0),
        None => level as f64,
    };
    for (number, level) in comparison.levels.iter().enumerate() {
        // An edit measure is quicker with its cutoff each time than once in full.
        let threshold =
            level.threshold().filter(|(measure, _)| comparison.by_degree || !matches!(measure, Number::Texts(..)));
        let truths = match threshold {
            None => scorer.test(&level.test, &open.pairs)?,
            Some((measure, least)) => {
                if measured.replace(measure) != Some(measure) {
                    values.resize(pairs.len(), f64::NAN);
                    for (&position, value) in open.positions.iter().zip(scorer.number(measure, &open.pairs)?) {
                        values[position as usize] = value;
                    }
                }
                let values = open.positions.iter().map(|&position| values[position as usize]);
                values.map(|value| (!value.is_nan()).then_some(value >= least)).collect()
            }
        };
        let slope = comparison.slope(number);
        open.settle(truths, |position, truth| {
            if let Some(holds) = truth {
                grades[position] = if holds { graded(number, slope, &values, position) } else { last as f64 };
            }
            truth == Some(true)
        });
    }
    if let Some((a, b)) = comparison.subject {
        for (&position, (a, b)) in open.positions.iter().zip(scorer.codes(a, b, &open.pairs)) {
            grades[position as usize] = if a == NULL || b == NULL { f64::NAN } else { last as f64 };
        }
    }
    if let slope @ Some(_) = comparison.slope(last) {
        for position in open.positions.into_iter().map(|position| position as usize) {
            if !grades[position].is_nan() {
                grades[position] = graded(last, slope, &values, position);
            }
        }
    }
    Ok(grades)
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
