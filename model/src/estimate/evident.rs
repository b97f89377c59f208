//! Matches that the roles alone establish. The data cannot, where one entity is so large that its values look common.

use itertools::{Itertools, izip};

use super::Estimate;
use crate::observations::{Observations, weight_at};
use crate::{Role, Tunables};

/// `by_roles` has seen no data.
pub(crate) fn evident_matches(seen: &Observations, by_roles: &Estimate, tunables: &Tunables) -> Vec<usize> {
    let pairs = || 0..seen.pairs.len();
    let reaches = |pair: usize, least: f64, counts_degrees: bool| {
        agreement(seen, by_roles, pair, counts_degrees).is_some_and(|bits| bits >= least)
    };
    let is_alike =
        |&pair: &usize| by_roles.likeness[pair] >= tunables.likely && reaches(pair, tunables.dominant_bits, true);
    let alike = pairs().filter(is_alike).collect_vec();
    // Names and numbers do not agree by chance in so many pairs.
    if seen.sizes.0 >= tunables.dominant_records
        && seen.mass(alike.iter().copied()) > tunables.dominant_share * seen.mass(pairs())
    {
        return alike;
    }
    let least = tunables.evident_bits.max(2.0 * seen.identifying_bits());
    pairs().filter(|&pair| reaches(pair, least, false)).collect()
}

/// The bits of the attributes that belong to one entity alone. `None` if one that lasts is in conflict.
fn agreement(seen: &Observations, estimate: &Estimate, pair: usize, counts_degrees: bool) -> Option<f64> {
    let mut total = 0.0;
    for (&level, comparison, weights) in izip!(seen.levels_of(pair), &seen.written.comparisons, &estimate.weights) {
        match (comparison.role, weight_at(weights, level)) {
            (Role::Identifying | Role::Distinguishing | Role::Stable, ..0.0) => return None,
            (Role::Identifying | Role::Stable | Role::Changing, weight) if counts_degrees || !comparison.by_degree => {
                total += weight
            }
            _ => {}
        }
    }
    (!seen.pairs[pair].is_ruled_out()).then_some(total)
}
