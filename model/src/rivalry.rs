//! Fitting written weights to a list whose records each have one match at most, and often none.
//!
//! A record's candidates share its chance of a match. Expectation-maximisation then gives the prior (Saerens, Latinne and
//! Decaestecker, 2002), and the weights that are left out, from how the likely matches differ from their rivals.

use itertools::{Itertools, izip};

use crate::observations::{ByLevel, Observations, WrittenComparison};
use crate::tunables::Rivalry;
use crate::{Role, Weights, bits, chance};

const ROUNDS: usize = 20;

impl Rivalry {
    /// For a comparison beside written ones. Even in a list too short to show it, a conflict must outweigh a likeness.
    pub fn starting_weights(&self, estimates: &[f64], role: Role) -> Vec<f64> {
        let ((least, most), (conflict, agreement)) = (self.open_weights, self.least_effects);
        let mut weights = estimates.iter().map(|weight| weight.clamp(least, most)).collect_vec();
        if let [first, .., last] = &mut weights[..] {
            *first = if role == Role::Distinguishing { *first } else { first.max(agreement) };
            *last = if role == Role::Changing { *last } else { last.min(conflict) };
        }
        weights
    }
}

/// `estimates` are what the roles and chance agreement make of each level.
pub(crate) fn fit(seen: &Observations, estimates: &ByLevel, tunables: &Rivalry) -> Weights {
    let (least, most) = tunables.open_weights;
    let start = |(comparison, estimates): (&WrittenComparison, &Vec<f64>)| {
        let starts = tunables.starting_weights(estimates, comparison.role);
        izip!(&comparison.weights, starts).map(|(written, start)| written.unwrap_or(start)).collect()
    };
    let starts: ByLevel = izip!(&seen.written.comparisons, estimates).map(start).collect();
    let prior = seen.written.prior.unwrap_or(0.5);
    let mut weights = Weights { levels: starts.clone(), prior };
    let candidates = seen.pairs.iter().positions(|pair| pair.may_match() && pair.weight > 0.0);
    let candidates = candidates.sorted_by_key(|&pair| seen.pairs[pair].records.0).collect_vec();
    let groups = candidates.chunk_by(|&a, &b| seen.pairs[a].records.0 == seen.pairs[b].records.0).collect_vec();
    for _ in 0..ROUNDS {
        let scores = weights.scores(seen);
        let chances = groups.iter().flat_map(|group| shares(group, &scores)).collect_vec();
        let (matches, usual) = (chances.iter().sum::<f64>(), tunables.usual_share);
        let share = (matches + usual * tunables.prior_records) / (groups.len() as f64 + tunables.prior_records);
        let shift = tunables.prior_trust * (bits(share) - bits(usual));
        weights.prior = Weights::round_prior(chance(bits(prior) + shift.min(tunables.most_rise)));

        let of_matches = seen.level_counts(izip!(&candidates, &chances).map(|(&pair, &chance)| (pair, chance)));
        let of_rivals = seen.level_counts(izip!(&candidates, &chances).map(|(&pair, &chance)| (pair, 1.0 - chance)));
        for (comparison, weights, starts, m, u) in
            izip!(&seen.written.comparisons, &mut weights.levels, &starts, of_matches, of_rivals)
        {
            let (matches, rivals) = (m.iter().sum::<f64>(), u.iter().sum::<f64>());
            let mut ceiling = f64::INFINITY;
            for (written, weight, start, m, u) in izip!(&comparison.weights, weights, starts, m, u) {
                let seen = (((m + 0.25) / (matches + 1.0)) / ((u + 0.25) / (rivals + 1.0))).log2();
                let trust = matches / (matches + tunables.prior_matches);
                let blend = (trust * seen + (1.0 - trust) * start).clamp(least, most).min(ceiling);
                *weight = written.unwrap_or((blend * 100.0).round() / 100.0);
                ceiling = *weight;
            }
        }
    }
    weights
}

/// The chance of each of one record's candidates, given that one at most is right.
fn shares(group: &[usize], scores: &[f32]) -> impl Iterator<Item = f64> {
    let best = group.iter().map(|&pair| scores[pair]).fold(0.0, f32::max);
    let odds = move |bits: f32| f64::from(bits - best).exp2();
    let total = odds(0.0) + group.iter().map(|&pair| odds(scores[pair])).sum::<f64>();
    group.iter().map(move |&pair| odds(scores[pair]) / total)
}
