//! Moving weights to fit a steward's answers.
//!
//! It is a logistic regression on the answers alone, with a Gaussian prior that is centred on "change nothing". The
//! prior lets the weights move together, so that a few answers shift the whole score before they move one level.
//! Only where the answers plainly turn on one comparison, as on a colour, may that move any distance.

use itertools::{Itertools, izip};

use crate::cholesky::Cholesky;
use crate::observations::{ByLevel, Observations, ObservedPair, shares};
use crate::regression::{Example, Regression};
use crate::tunables::Teaching;
use crate::weights::Weights;
use crate::{bits, chance};

/// How often each answer's chance of being a mistake is worked out again.
const ROUNDS: usize = 3;

/// At most so many comparisons move far, and only such as conflict in about so many of the pairs that are scored wrongly.
const MOST_REDEFINED: usize = 2;
const LEAST_CONTRAST: f64 = 1.5;

/// `weights`, moved by the `answers` on pairs of `seen`. The answers on the `learned` pairs have moved them already,
/// and now only hold them in place.
pub(crate) fn teach(
    seen: &Observations,
    answers: &[(usize, bool)],
    weights: &Weights,
    learned: &[usize],
    tunables: &Teaching,
) -> Weights {
    // What a check refuses says nothing of the score.
    let answers = answers.iter().copied().filter(|&(pair, _)| !seen.pairs[pair].is_ruled_out()).collect_vec();
    if answers.is_empty() {
        return weights.clone();
    }
    let answered = seen.only(answers.iter().map(|&(pair, _)| pair).chain(learned.iter().copied()));
    let lesson = Lesson::new(&answered, &answers, weights, tunables);
    let (mut best, mut redefined) = (lesson.fit(&[]), Vec::new());
    let mut scores = weights.scores(&answered);
    while redefined.len() < MOST_REDEFINED {
        let suspects = lesson.suspects(&scores).into_iter().filter(|suspect| !redefined.contains(suspect));
        let fits = suspects.take(MOST_REDEFINED).map(|next| (next, lesson.fit(&[&redefined[..], &[next]].concat())));
        match fits.max_by(|a, b| a.1.posterior.total_cmp(&b.1.posterior)) {
            Some((next, fit)) if fit.posterior > best.posterior + tunables.redefining_bits => {
                scores.clone_from(&fit.scores);
                best = fit;
                redefined.push(next);
            }
            _ => break,
        }
    }
    best.weights
}

/// Some answered pairs, of which the first have the new `answers`.
struct Lesson<'a> {
    answered: &'a Observations,
    answers: Vec<bool>,
    weights: &'a Weights,
    /// How much each pair counts.
    counts: Vec<f32>,
    tunables: &'a Teaching,
}

struct Fit {
    weights: Weights,
    scores: Vec<f32>,
    /// In bits: the likelihood of the new answers, less the surprise in how far the weights have moved.
    posterior: f64,
}

impl<'a> Lesson<'a> {
    fn new(
        answered: &'a Observations,
        answers: &[(usize, bool)],
        weights: &'a Weights,
        tunables: &'a Teaching,
    ) -> Self {
        // A split of one record from many is many answers, and one judgement.
        let mentions = answered.pairs.iter().flat_map(ObservedPair::ends).counts();
        let count = |pair: &ObservedPair| {
            let [a, b] = pair.ends().map(|end| mentions[&end]);
            (tunables.answers_of_a_record / a.max(b) as f32).min(1.0)
        };
        let (answers, counts) =
            (answers.iter().map(|&(_, same)| same).collect(), answered.pairs.iter().map(count).collect());
        Self { answered, answers, weights, counts, tunables }
    }

    /// The `redefined` comparisons may move far.
    fn fit(&self, redefined: &[usize]) -> Fit {
        let Self { answered, answers, weights, counts, tunables } = self;
        let mut regression = Regression::new(answered, &weights.levels, bits(weights.prior));
        let precision =
            Cholesky::new(covariance(answered, &weights.levels, redefined, tunables), regression.size()).inverse();
        let (before, mut scores) = (regression.scores(), vec![0.0; answers.len()]);
        for _ in 0..ROUNDS {
            let example = |(pair, &count): (usize, &f32)| match answers.get(pair) {
                Some(&same) => Example { chance: same.into(), weight: count * trust(scores[pair], same, tunables) },
                None => Example { chance: chance(before[pair].into()) as f32, weight: count },
            };
            regression.fit_near(&counts.iter().enumerate().map(example).collect_vec(), &precision);
            scores = regression.scores();
        }
        let of_answer = |(&same, &score, &count): (&bool, &f32, &f32)| {
            let agrees = chance(f64::from(if same { score } else { -score }));
            f64::from(count) * (tunables.mistakes + (1.0 - 2.0 * tunables.mistakes) * agrees).log2()
        };
        let likelihood: f64 = izip!(answers, &scores, counts).map(of_answer).sum();
        Fit { weights: regression.rounded(), posterior: likelihood - regression.surprise(&precision), scores }
    }

    /// The comparisons that best tell the answers which the scores get wrong from the others. None if those are few.
    fn suspects(&self, scores: &[f32]) -> Vec<usize> {
        let errors =
            izip!(&self.answers, scores).map(|(&same, &score)| f64::from(same) - chance(score.into())).collect_vec();
        let contrast = |comparison: usize| {
            let last = self.weights.levels[comparison].len() as f64 - 1.0;
            let degrees = (0..errors.len()).map(|pair| f64::from(self.answered.levels_of(pair)[comparison]) / last);
            izip!(degrees, &errors)
                .filter(|(degree, _)| !degree.is_nan())
                .map(|(degree, error)| degree * error)
                .sum::<f64>()
                .abs()
        };
        let contrasts = (0..self.weights.levels.len())
            .map(|comparison| (contrast(comparison), comparison))
            .filter(|contrast| contrast.0 >= LEAST_CONTRAST);
        contrasts.sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, comparison)| comparison).collect()
    }
}

/// The chance that an answer is no mistake, where the model gives its pair so many bits.
fn trust(score: f32, same: bool, tunables: &Teaching) -> f32 {
    let agrees = chance(f64::from(if same { score } else { -score }).max(-tunables.surest_bits));
    let right = agrees * (1.0 - tunables.mistakes);
    (right / (right + (1.0 - agrees) * tunables.mistakes)) as f32
}

/// Of the prior, over all levels and then the prior's bits. Each way for weights to move leaves the bits of the
/// average answered pair as they are, but for those that shift all pairs or redefine a comparison.
fn covariance(answered: &Observations, weights: &ByLevel, redefined: &[usize], tunables: &Teaching) -> Vec<f64> {
    let flat = weights.concat();
    let starts =
        weights.iter().scan(0, |next, levels| Some(std::mem::replace(next, *next + levels.len()))).collect_vec();
    let (size, mut mean) = (flat.len() + 1, vec![0.0; flat.len()]);
    for pair in 0..answered.pairs.len() {
        for (start, &level) in starts.iter().zip(answered.levels_of(pair)) {
            shares(level).for_each(|(level, share)| mean[start + level] += share / answered.pairs.len() as f64);
        }
    }
    let mut covariance = vec![0.0; size * size];
    let mut allow = |levels: std::ops::Range<usize>, is_centred: bool, moves: &dyn Fn(usize) -> f64| {
        let mut direction = levels.map(|level| (level, moves(level))).collect_vec();
        if is_centred {
            direction.push((size - 1, -direction.iter().map(|(level, step)| step * mean[*level]).sum::<f64>()));
        }
        for ((row, a), (column, b)) in direction.iter().cartesian_product(&direction) {
            covariance[row * size + column] += a * b;
        }
    };
    allow(0..flat.len(), true, &|level| tunables.slope_spread * flat[level]);
    for (comparison, (&start, levels)) in starts.iter().zip(weights).enumerate() {
        let (end, steps) = (start + levels.len(), (levels.len() - 1) as f64);
        allow(start..end, true, &|level| tunables.comparison_spread * flat[level]);
        allow(start..end, true, &|_| tunables.missing_spread);
        let step = tunables.step_spread / (2.0 * steps).sqrt();
        for level in start + 1..end {
            allow(start..level, true, &|_| step);
            allow(level..end, true, &|_| step);
            // That a colour matters makes its conflicts cost more, and gives nothing to strangers that share one.
            if redefined.contains(&comparison) {
                allow(level..end, false, &|_| tunables.redefined_spread / steps.sqrt());
            }
        }
    }
    covariance[size * size - 1] += tunables.shift_spread.powi(2);
    covariance
}

/// The checks that the answers overrule, a bit for each: those that refuse more matches than others.
pub(crate) fn overruled_checks(seen: &Observations, tunables: &Teaching) -> u32 {
    let is_overruled = |check: &u32| {
        let failing = seen.answers.iter().filter(|(pair, _)| seen.pairs[*pair].failed_checks() & check != 0);
        let (same, different): (Vec<&(usize, bool)>, Vec<_>) = failing.partition(|(_, same)| *same);
        same.len() >= different.len() + tunables.overruling_lead
    };
    (0..u32::BITS).map(|place| 1 << place).filter(is_overruled).sum()
}
