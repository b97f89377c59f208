//! Adding up the weights of a `compare` clause, for as long as a pair can still reach the score that it needs.

use itertools::Itertools;

use crate::Result;
use crate::encoded::Encoded;
use crate::measure::dictionary::NULL;
use crate::pair::{Pair, swapped};
use crate::program::{Comparison, Level, Model, Number, Test, bits, chance};
use crate::scorer::Scorer;
use crate::scorer::levels::degrees;

/// What is worked out once about a model's comparisons.
pub(crate) struct Weighing {
    scales: Vec<Scale>,
    /// Those that can rule out most go first.
    order: Vec<usize>,
}

struct Scale {
    /// If it goes by frequency, the bits that each value adds.
    rarities: Vec<f64>,
    /// Whether a pair has to be tried both ways round.
    two_way: bool,
    /// Where its subject's values are equal, before frequency; differ; or are missing.
    if_equal: Bound,
    if_unequal: Bound,
    if_missing: Bound,
    /// Whether equal values are on the first level, and that goes by frequency.
    equals_by_frequency: bool,
}

/// The most that a comparison can add to a pair.
#[derive(Clone, Copy)]
struct Bound {
    bits: f64,
    is_exact: bool,
}

impl Bound {
    fn at_most(bits: f64) -> Self {
        Self { bits, is_exact: false }
    }
}

impl Scale {
    fn new(comparison: &Comparison, encoded: &Encoded) -> Self {
        let counted = comparison.subject.zip(comparison.frequencies.as_ref());
        let rarities = counted.map_or(Vec::new(), |(subject, frequencies)| match comparison.counts {
            Some(counts) => frequencies.rarities_by_columns(encoded, subject.into(), counts.into()),
            None => frequencies.rarities(&encoded.texts(subject.0).dictionary),
        });
        let is_exact = |level: &Level| comparison.subject.is_some_and(|(a, b)| level.test == Test::Equal(a, b));
        let needs_subject = |level: &Level| match &level.test {
            Test::Compare(_, measure, _) => {
                matches!(**measure, Number::Texts(_, a, b) | Number::Wording(_, a, b) if comparison.subject == Some((a, b)))
            }
            _ => is_exact(level),
        };
        let most = |can_hold: &dyn Fn(&Level) -> bool| {
            let levels = comparison.levels.iter().zip(level_ceilings(comparison));
            levels.filter(|(level, _)| can_hold(level)).map(|(_, most)| most).fold(f64::NEG_INFINITY, f64::max)
        };
        let (otherwise, exact) =
            (comparison.ceiling(comparison.levels.len()), comparison.levels.first().filter(|level| is_exact(level)));
        let two_way = encoded.for_fallback.sizes.is_one_table() && !comparison.is_symmetric();
        let anything = Bound::at_most(ceiling(comparison));
        // Turned round, a pair is compared on other values, unless both sides of the subject are one column.
        if comparison.subject.is_none_or(|(a, b)| two_way && a.column != b.column) {
            return Self {
                rarities,
                two_way,
                if_equal: anything,
                if_unequal: anything,
                if_missing: anything,
                equals_by_frequency: false,
            };
        }
        Self {
            two_way,
            if_equal: exact.map_or(anything, |level| Bound { bits: level.weight, is_exact: true }),
            if_unequal: Bound::at_most(most(&|level| !is_exact(level)).max(otherwise)),
            if_missing: Bound {
                bits: most(&|level| !needs_subject(level)).max(0.0),
                is_exact: comparison.levels.iter().all(needs_subject),
            },
            equals_by_frequency: !rarities.is_empty() && exact.is_some_and(|level| level.by_frequency),
            rarities,
        }
    }

    /// The most that each pair can get, as far as comparing two codes can tell.
    fn bounds(&self, comparison: &Comparison, scorer: &Scorer, pairs: &[Pair]) -> Vec<Bound> {
        let Some((a, b)) = comparison.subject else { return vec![self.if_missing; pairs.len()] };
        // Gathered in a loop of their own, the codes' cache misses overlap.
        let codes: Vec<(u32, u32)> = scorer.codes(a, b, pairs).collect();
        let bound = |(a, b): (u32, u32)| match a == b {
            _ if a == NULL || b == NULL => self.if_missing,
            true if self.equals_by_frequency => {
                let bits = self.if_equal.bits + self.rarities[a as usize];
                Bound { bits: bits.max(comparison.floor(self.if_equal.bits)), is_exact: true }
            }
            true => self.if_equal,
            false => self.if_unequal,
        };
        codes.into_iter().map(bound).collect()
    }
}

/// The most that each level can add.
pub(crate) fn level_ceilings(comparison: &Comparison) -> Vec<f64> {
    let rarest = comparison.frequencies.as_ref().map_or(0.0, |frequencies| frequencies.rarest());
    let levels = comparison.levels.iter().enumerate();
    levels.map(|(number, level)| comparison.ceiling(number) + if level.by_frequency { rarest } else { 0.0 }).collect()
}

/// The most that a comparison can add.
pub(crate) fn ceiling(comparison: &Comparison) -> f64 {
    level_ceilings(comparison).into_iter().fold(comparison.ceiling(comparison.levels.len()).max(0.0), f64::max)
}

impl Weighing {
    pub fn new(model: &Model, encoded: &Encoded) -> Self {
        let scales: Vec<Scale> = model.comparisons.iter().map(|comparison| Scale::new(comparison, encoded)).collect();
        let stake = |place: usize| scales[place].if_unequal.bits - model.comparisons[place].otherwise;
        Self { order: (0..scales.len()).sorted_by(|&a, &b| stake(b).total_cmp(&stake(a))).collect(), scales }
    }

    /// Each pair's score, or negative infinity once the comparisons that remain cannot lift it to `floor`.
    pub fn scores(&self, model: &Model, scorer: &Scorer, pairs: &[Pair], floor: f64) -> Result<Vec<f64>> {
        let (needed, prior) = (needed_bits(floor), bits(model.prior));
        let bounds = |(scale, comparison): (&Scale, _)| scale.bounds(comparison, scorer, pairs);
        // Each bound gives way to the real weight. Turned round, only some comparisons weigh otherwise.
        let mut weights: Vec<Vec<Bound>> = self.scales.iter().zip(&model.comparisons).map(bounds).collect();
        let mut turned = vec![Vec::new(); weights.len()];
        let mut best = vec![prior; pairs.len()];
        weights.iter().for_each(|bounds| best.iter_mut().zip(bounds).for_each(|(best, bound)| *best += bound.bits));
        let mut open = (0..pairs.len()).filter(|&position| best[position] >= needed).collect_vec();
        for &place in &self.order {
            let (comparison, weights, turned) = (&model.comparisons[place], &mut weights[place], &mut turned[place]);
            let pending = open.iter().copied().filter(|&position| !weights[position].is_exact).collect_vec();
            let pairs = pending.iter().map(|&position| pairs[position]).collect_vec();
            if self.scales[place].two_way {
                turned.clone_from(weights);
                let backwards = self.weights(place, comparison, scorer, &swapped(&pairs))?;
                pending.iter().zip(backwards).for_each(|(&position, weight)| turned[position].bits = weight);
            }
            for (position, weight) in pending.into_iter().zip(self.weights(place, comparison, scorer, &pairs)?) {
                let better = turned.get(position).map_or(weight, |backwards| weight.max(backwards.bits));
                best[position] += better - std::mem::replace(&mut weights[position].bits, weight);
            }
            open.retain(|&position| best[position] >= needed);
        }

        // The sums run in the order of the model, whatever the order of the work.
        let mut scores = vec![f64::NEG_INFINITY; pairs.len()];
        for position in open {
            let add = |(forwards, backwards): (f64, f64), (weights, turned): (&Vec<Bound>, &Vec<Bound>)| {
                (forwards + weights[position].bits, backwards + turned.get(position).unwrap_or(&weights[position]).bits)
            };
            let (forwards, backwards) = weights.iter().zip(&turned).fold((prior, prior), add);
            scores[position] = chance(forwards.max(backwards));
        }
        Ok(scores)
    }

    pub fn weights(&self, place: usize, comparison: &Comparison, scorer: &Scorer, pairs: &[Pair]) -> Result<Vec<f64>> {
        let degrees = degrees(comparison, scorer, pairs)?;
        let mut weights: Vec<f64> = degrees.iter().map(|&degree| weight(comparison, degree)).collect();
        self.add_rarities(place, comparison, scorer, pairs, &degrees, &mut weights);
        if comparison.floors_frequency {
            let floors = degrees.iter().map(|&degree| comparison.floor(weight(comparison, degree)));
            weights.iter_mut().zip(floors).for_each(|(weight, floor)| *weight = weight.max(floor));
        }
        Ok(weights)
    }

    /// Whether the comparison at `place` has to be tried both ways round.
    pub fn is_two_way(&self, place: usize) -> bool {
        self.scales[place].two_way
    }

    /// Adds what `by frequency` gives each pair under the comparison at `place`.
    pub fn add_rarities(
        &self,
        place: usize,
        comparison: &Comparison,
        scorer: &Scorer,
        pairs: &[Pair],
        degrees: &[f64],
        weights: &mut [f64],
    ) {
        let rarities = &self.scales[place].rarities;
        let Some((a, b)) = comparison.subject.filter(|_| !rarities.is_empty()) else { return };
        let codes = [a, b].map(|operand| &scorer.encoded.texts(operand).rows);
        for ((weight, &degree), pair) in
            weights.iter_mut().zip(degrees).zip(pairs).filter(|((_, degree), _)| !degree.is_nan())
        {
            let level = comparison.levels.get(degree as usize + usize::from(degree > f64::from(degree as u32)));
            if !level.is_some_and(|level| level.by_frequency) {
                continue;
            }
            let (a, b) = (codes[0][pair.row(a) as usize], codes[1][pair.row(b) as usize]);
            if a != NULL && b != NULL {
                // Where the values differ, the commoner one is the careful choice.
                *weight += rarities[a as usize].min(rarities[b as usize]);
            }
        }
    }
}

fn weight(comparison: &Comparison, degree: f64) -> f64 {
    let level = degree as usize;
    match degree - level as f64 {
        _ if degree.is_nan() => 0.0,
        0.0 => comparison.weight(level),
        below => (1.0 - below) * comparison.weight(level) + below * comparison.weight(level + 1),
    }
}

/// A little less than the bits that give `score`, since a score near 1 is rounded.
pub(crate) fn needed_bits(score: f64) -> f64 {
    if score > 0.0 { bits(score.min(1.0 - 1e-9)) - 1e-3 } else { f64::NEG_INFINITY }
}
