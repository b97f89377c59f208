//! The weights of a link.

use itertools::izip;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bits;
use crate::observations::{Observations, ObservedPair, weight_at};

/// The weights of a `compare`, for each level and then `else`; and its prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub levels: Vec<Vec<f64>>,
    pub prior: f64,
}

impl Weights {
    /// The bits of each pair.
    pub(crate) fn scores(&self, seen: &Observations) -> Vec<f32> {
        let prior = bits(self.prior);
        let of_pair = |(pair, observed): (usize, &ObservedPair)| {
            let weights = izip!(&self.levels, seen.levels_of(pair)).map(|(weights, &level)| weight_at(weights, level));
            (prior + weights.sum::<f64>()) as f32 + observed.rarity
        };
        seen.pairs.par_iter().enumerate().with_min_len(4096).map(of_pair).collect()
    }

    /// To three digits.
    pub(crate) fn round_prior(prior: f64) -> f64 {
        let prior = prior.clamp(1e-30, 0.999);
        format!("{prior:.2e}").parse().unwrap_or(prior)
    }
}
