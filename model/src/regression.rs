//! Logistic regression on the levels, by Newton's method.
//!
//! A better level never weighs less, the best never counts against a match, and `else` never for one.

use std::f64::consts::LN_2;

use rayon::prelude::*;

use crate::cholesky::Cholesky;
use crate::observations::{ByLevel, Observations, shares};
use crate::{Tunables, Weights, bits, chance};

const MAX_STEPS: usize = 25;

/// A step that moves no weight by this many bits is the last.
const SETTLED: f64 = 0.05;

/// How much more a pair of levels out of order costs than the ridge does.
const DISORDER: f64 = 1e4;

/// The share of the ridge that pulls on the prior, whose default is only a rough one.
const PRIOR_RIDGE: f64 = 0.05;

/// Sums run over chunks of this many pairs, and then over the chunks in order, whatever the threads.
const CHUNK: usize = 8192;

/// The chance that a pair is a match, and how much it counts.
#[derive(Clone, Copy)]
pub(crate) struct Example {
    pub chance: f32,
    pub weight: f32,
}

/// Weights are in bits, with all levels numbered straight through and the prior's bits last.
pub(crate) struct Regression<'a> {
    seen: &'a Observations,
    /// Of each chunk of pairs.
    terms: Vec<Terms>,
    /// Where each weight rests when the data says nothing.
    resting: Vec<f64>,
    weights: Vec<f64>,
    fixed: Vec<bool>,
    orders: Vec<Order>,
}

/// Between its two `bounds`, the weights that each pair takes, with its share of each.
struct Terms {
    terms: Vec<(u32, f32)>,
    bounds: Vec<usize>,
}

impl Terms {
    /// The last of `starts` is the place of the prior.
    fn new(seen: &Observations, starts: &[usize], pairs: std::ops::Range<usize>) -> Self {
        let (mut terms, mut bounds) = (Vec::with_capacity(pairs.len() * starts.len()), vec![0]);
        for pair in pairs {
            for (start, &level) in starts.iter().zip(seen.levels_of(pair)) {
                shares(level).for_each(|(level, share)| terms.push(((start + level) as u32, share as f32)));
            }
            terms.extend(starts.last().map(|&prior| (prior as u32, 1.0)));
            bounds.push(terms.len());
        }
        Self { terms, bounds }
    }
}

/// One level weighs no less than another. `None` is a missing value, which weighs nothing.
#[derive(Clone, Copy, PartialEq)]
struct Order {
    higher: Option<usize>,
    lower: Option<usize>,
}

impl Order {
    fn excess(self, weight: impl Fn(usize) -> f64) -> f64 {
        self.lower.map_or(0.0, &weight) - self.higher.map_or(0.0, &weight)
    }
}

/// The loss with its gradient and the lower triangle of its Hessian.
struct Curve {
    loss: f64,
    gradient: Vec<f64>,
    hessian: Vec<f64>,
}

impl<'a> Regression<'a> {
    /// What is not written rests at `estimates`, and at the bits of `prior`.
    pub fn new(seen: &'a Observations, estimates: &ByLevel, prior: f64) -> Self {
        let mut resting: Vec<f64> = estimates.iter().flatten().copied().chain([prior]).collect();
        let levels = seen.written.comparisons.iter().flat_map(|comparison| comparison.weights.iter().copied());
        let written: Vec<_> = levels.chain([seen.written.prior.map(bits)]).collect();
        resting.iter_mut().zip(&written).for_each(|(resting, written)| *resting = written.unwrap_or(*resting));
        let fixed: Vec<_> = written.iter().map(Option::is_some).collect();
        let ends = estimates.iter().scan(0, |end, levels| {
            *end += levels.len();
            Some(*end)
        });
        let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let orders = starts.windows(2).flat_map(|ends| {
            let levels = (ends[0]..ends[1]).map(Some);
            [None].into_iter().chain(levels.clone()).zip(levels.chain([None])).map(|places| match places {
                (None, first) => Order { higher: first, lower: None },
                (last, None) => Order { higher: None, lower: last },
                (higher, lower) => Order { higher, lower },
            })
        });
        // Written weights may be in any order.
        let orders = orders.filter(|order| order.higher.into_iter().chain(order.lower).all(|level| !fixed[level]));
        let terms = |first: usize| Terms::new(seen, &starts, first..seen.pairs.len().min(first + CHUNK));
        let terms = (0..seen.pairs.len()).into_par_iter().step_by(CHUNK).map(terms).collect();
        Self { seen, orders: orders.collect(), terms, weights: resting.clone(), resting, fixed }
    }

    /// The number of levels, and one for the prior.
    pub fn size(&self) -> usize {
        self.weights.len()
    }

    fn terms(&self, pair: usize) -> impl Iterator<Item = (usize, f64)> {
        let (Terms { terms, bounds }, pair) = (&self.terms[pair / CHUNK], pair % CHUNK);
        terms[bounds[pair]..bounds[pair + 1]].iter().map(|&(level, share)| (level as usize, share.into()))
    }

    fn sum(&self, pair: usize, weights: &[f64]) -> f64 {
        self.terms(pair).fold(self.seen.pairs[pair].rarity.into(), |sum, (level, share)| sum + share * weights[level])
    }

    /// The bits of each pair.
    pub fn scores(&self) -> Vec<f32> {
        (0..self.seen.pairs.len())
            .into_par_iter()
            .with_min_len(CHUNK)
            .map(|pair| self.sum(pair, &self.weights) as f32)
            .collect()
    }

    pub fn fit(&mut self, examples: &[Example], tunables: &Tunables) {
        let matches: f64 = examples.iter().map(|example| f64::from(example.chance * example.weight)).sum();
        let (ridge, size) = (tunables.ridge * (matches / tunables.many_matches).max(1.0), self.weights.len());
        let mut precision = vec![0.0; size * size];
        precision.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal = ridge);
        precision[size * size - 1] *= PRIOR_RIDGE;
        self.weights = self.improved(examples, &precision, ridge);
    }

    /// Under a Gaussian prior around the resting weights, with this precision matrix.
    pub fn fit_near(&mut self, examples: &[Example], precision: &[f64]) {
        // The loss is in bits.
        self.weights = self.improved(examples, &precision.iter().map(|value| value / LN_2).collect::<Vec<_>>(), 1.0);
    }

    /// How unlikely the weights are under that prior, in bits.
    pub fn surprise(&self, precision: &[f64]) -> f64 {
        self.curve(&[], precision, &self.weights).loss / LN_2
    }

    /// The weights and the prior as rules have them: as written, or else to two decimals and three digits.
    pub fn rounded(&self) -> Weights {
        let (written, mut learned) = (&self.seen.written, self.weights.iter());
        // Adding zero turns -0 into 0.
        let level =
            |(written, learned): (&Option<f64>, &f64)| written.unwrap_or((learned * 100.0).round() / 100.0 + 0.0);
        let levels = written
            .comparisons
            .iter()
            .map(|comparison| comparison.weights.iter().zip(&mut learned).map(level).collect());
        let levels = levels.collect();
        let prior = chance(learned.next().copied().unwrap_or(0.0));
        Weights { levels, prior: written.prior.unwrap_or(Weights::round_prior(prior)) }
    }

    /// `ridge` is about the size of the diagonal of `precision`, which pulls towards the resting weights.
    fn improved(&self, examples: &[Example], precision: &[f64], ridge: f64) -> Vec<f64> {
        let mut weights = self.weights.clone();
        let mut curve = self.curve(examples, precision, &weights);
        for _ in 0..MAX_STEPS {
            let mut step = self.newton_step(&curve, ridge, &weights);
            loop {
                let longest = step.iter().fold(0.0, |longest: f64, part| longest.max(part.abs()));
                let moved: Vec<f64> = weights.iter().zip(&step).map(|(weight, step)| weight + step).collect();
                if longest < SETTLED {
                    return self.in_order(moved);
                }
                let next = self.curve(examples, precision, &moved);
                if next.loss + self.disorder(ridge, &moved) <= curve.loss + self.disorder(ridge, &weights) {
                    (curve, weights) = (next, moved);
                    break;
                }
                step.iter_mut().for_each(|part| *part *= 0.3);
            }
        }
        self.in_order(weights)
    }

    fn disorder(&self, ridge: f64, weights: &[f64]) -> f64 {
        let excess = self.orders.iter().map(|order| order.excess(|level| weights[level]).max(0.0).powi(2));
        DISORDER * ridge * excess.sum::<f64>() / 2.0
    }

    fn in_order(&self, mut weights: Vec<f64>) -> Vec<f64> {
        for order in &self.orders {
            match *order {
                Order { higher: Some(higher), lower: Some(lower) } => {
                    weights[lower] = weights[lower].min(weights[higher])
                }
                Order { higher: Some(higher), .. } => weights[higher] = weights[higher].max(0.0),
                Order { lower: Some(lower), .. } => weights[lower] = weights[lower].min(0.0),
                _ => {}
            }
        }
        weights
    }

    fn curve(&self, examples: &[Example], precision: &[f64], weights: &[f64]) -> Curve {
        let size = weights.len();
        let empty = || Curve { loss: 0.0, gradient: vec![0.0; size], hessian: vec![0.0; size * size] };
        let of_chunk = |(chunk, examples): (usize, &[Example])| {
            let mut curve = empty();
            for (pair, example) in (chunk * CHUNK..).zip(examples).filter(|(_, example)| example.weight > 0.0) {
                let (bits, target, weight) =
                    (self.sum(pair, weights), f64::from(example.chance), f64::from(example.weight));
                // Most pairs are far on their right side, and move nothing.
                if bits.abs() > 16.0 && (target - f64::from(bits > 0.0)).abs() < 1e-4 {
                    continue;
                }
                let found = chance(bits);
                curve.loss += weight * (bits.max(0.0) + (1.0 + (-bits.abs()).exp2()).log2() - target * bits);
                let (error, bend) = (weight * (found - target), weight * found * (1.0 - found) * LN_2);
                for (place, (row, share)) in self.terms(pair).enumerate() {
                    curve.gradient[row] += error * share;
                    for (column, other) in self.terms(pair).take(place + 1).take_while(|_| bend > 1e-4) {
                        curve.hessian[row * size + column] += bend * share * other;
                    }
                }
            }
            curve
        };
        let mut all = empty();
        for some in examples.par_chunks(CHUNK).enumerate().map(of_chunk).collect::<Vec<_>>() {
            all.loss += some.loss;
            all.gradient.iter_mut().zip(some.gradient).for_each(|(sum, part)| *sum += part);
            all.hessian.iter_mut().zip(some.hessian).for_each(|(sum, part)| *sum += part);
        }
        let away: Vec<f64> = weights.iter().zip(&self.resting).map(|(weight, resting)| weight - resting).collect();
        for (level, row) in precision.chunks(size).enumerate() {
            let pull: f64 = row.iter().zip(&away).map(|(precision, away)| precision * away).sum();
            all.loss += pull * away[level] / 2.0;
            all.gradient[level] += pull;
        }
        all.hessian.iter_mut().zip(precision).for_each(|(sum, part)| *sum += part);
        all
    }

    /// Levels that the step would leave out of order are tied, and the step is worked out again.
    fn newton_step(&self, curve: &Curve, ridge: f64, weights: &[f64]) -> Vec<f64> {
        let size = weights.len();
        let (mut step, mut tied) = (vec![0.0; size], None);
        for _ in 0..MAX_STEPS {
            let after = |level: usize| weights[level] + step[level];
            let out_of_order: Vec<Order> =
                self.orders.iter().copied().filter(|order| order.excess(after) > 0.0).collect();
            if tied.as_ref() == Some(&out_of_order) {
                break;
            }
            let (mut matrix, mut pull) =
                (curve.hessian.clone(), curve.gradient.iter().map(|slope| -slope).collect::<Vec<_>>());
            for order in &out_of_order {
                let (stiffness, excess) = (DISORDER * ridge, order.excess(|level| weights[level]));
                for (level, sign) in [(order.higher, 1.0), (order.lower, -1.0)] {
                    let Some(level) = level else { continue };
                    matrix[level * (size + 1)] += stiffness;
                    pull[level] += sign * stiffness * excess;
                }
                if let Some((higher, lower)) = order.higher.zip(order.lower) {
                    matrix[lower * size + higher] -= stiffness;
                }
            }
            for level in (0..size).filter(|&level| self.fixed[level]) {
                (0..size).for_each(|other| matrix[level.max(other) * size + level.min(other)] = 0.0);
                (matrix[level * size + level], pull[level]) = (1.0, 0.0);
            }
            (step, tied) = (Cholesky::new(matrix, size).solve(pull), Some(out_of_order));
        }
        step
    }
}
