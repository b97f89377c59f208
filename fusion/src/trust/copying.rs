//! Telling which sources copy each other, from the mistakes that they share.

use foldhash::HashMap;
use itertools::Itertools;

use super::item::Item;
use super::{Accuracies, FIXED_ONE, WRONG_VALUES, fixed};

/// The chance that two sources depend on each other, before their claims are seen.
const PRIOR_DEPENDENCE: f64 = 0.1;

/// The share of its values that a copier copies.
const COPIED_SHARE: f64 = 0.6;

/// Pairs grow with the square of the claims, so an item with more than this is left out of the evidence.
const MAX_CLAIMS: usize = 500;

pub(super) struct Copying {
    /// The chance of dependence, for the pairs of sources where it is worth counting.
    pub dependence: HashMap<(usize, usize), f64>,
}

#[derive(Default)]
struct Agreement {
    both_right: i64,
    both_wrong: i64,
    differ: u64,
}

impl Copying {
    pub fn detect(items: &[Item], accuracies: &Accuracies) -> Self {
        let mut agreements: HashMap<(usize, usize), Agreement> = HashMap::default();
        for item in items {
            let claims = item
                .values
                .iter()
                .enumerate()
                .flat_map(|(place, value)| value.sources.iter().map(move |&source| (source, place)));
            let claims = claims.sorted_unstable().collect_vec();
            if claims.len() > MAX_CLAIMS {
                continue;
            }
            for (&(a, a_value), &(b, b_value)) in claims.iter().tuple_combinations().filter(|(a, b)| a.0 != b.0) {
                let agreement = agreements.entry((a, b)).or_default();
                if a_value == b_value {
                    agreement.both_right += fixed(item.values[a_value].chance);
                    agreement.both_wrong += fixed(1.0 - item.values[a_value].chance);
                } else {
                    agreement.differ += 1;
                }
            }
        }
        let chance = |((a, b), agreement): ((usize, usize), Agreement)| {
            let (a_right, b_right) = (accuracies.overall[a], accuracies.overall[b]);
            // How much likelier an agreement is if one copies, given the chance of it otherwise.
            let evidence = |copied: f64, otherwise: f64| (COPIED_SHARE * copied / otherwise + 1.0 - COPIED_SHARE).ln();
            let right = a_right.midpoint(b_right);
            let log_odds = (PRIOR_DEPENDENCE / (1.0 - PRIOR_DEPENDENCE)).ln()
                + agreement.both_right as f64 / FIXED_ONE * evidence(right, a_right * b_right)
                + agreement.both_wrong as f64 / FIXED_ONE
                    * evidence(1.0 - right, (1.0 - a_right) * (1.0 - b_right) / WRONG_VALUES)
                + agreement.differ as f64 * (1.0 - COPIED_SHARE).ln();
            ((a, b), 1.0 / (1.0 + (-log_odds).exp()))
        };
        Self { dependence: agreements.into_iter().map(chance).filter(|&(_, chance)| chance > 0.01).collect() }
    }

    /// The part of a vote that `source` keeps among `all` who claim its value: those that copy each other share one.
    pub fn share(&self, source: usize, all: &[usize]) -> f64 {
        let dependences = all
            .iter()
            .take(MAX_CLAIMS)
            .filter_map(|&other| self.dependence.get(&(source.min(other), source.max(other))));
        1.0 / (1.0 + COPIED_SHARE * dependences.sum::<f64>())
    }
}
