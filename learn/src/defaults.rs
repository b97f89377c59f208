//! Weights by kind of column, for files that are too small to learn from.

use hil_matcher::learn::{Learned, Pattern};
use hil_matcher::program::{bits, chance};
use itertools::Itertools;

use crate::features::{Feature, Role};
use crate::levels::Comparison;
use crate::plan::Plan;
use crate::profile::Kind;

/// The bits for the best level and for `else`. What people change, such as an address, says little against.
fn extremes(feature: &Feature) -> (f64, f64) {
    match (feature.kind, feature.role) {
        (Kind::Street, Role::Numbers) => (0.5, -0.5),
        (_, Role::Numbers) => (1.0, -5.0),
        _ if feature.is_derived => (1.0, -1.5),
        (Kind::GivenName | Kind::FamilyName, _) => (3.5, -4.0),
        (Kind::FullName | Kind::Text, _) => (6.0, -6.0),
        (Kind::Organisation, _) => (8.0, -8.0),
        (Kind::BirthDate, _) => (8.0, -5.0),
        (Kind::Email, _) => (8.0, -1.5),
        (Kind::Phone, _) => (5.0, -1.5),
        (Kind::Code, _) if feature.length >= 6.0 => (7.0, -4.0),
        (Kind::Street | Kind::LongText, _) => (3.0, -1.5),
        (Kind::Word | Kind::Code | Kind::Date, _) => (2.5, -2.0),
        _ => (1.0, -1.0),
    }
}

pub(crate) fn weights(plan: &Plan) -> Learned {
    let ladder = |comparison: &Comparison| {
        let (best, worst) = comparison.feature.map_or((1.0, -1.0), |feature| extremes(&plan.features.list[feature]));
        let step = (best - worst) / comparison.levels.len() as f64;
        (0..=comparison.levels.len()).map(|level| (10.0 * (best - step * level as f64)).round() / 10.0 + 0.0).collect()
    };
    let weights: Vec<Vec<f64>> = plan.comparisons.iter().map(ladder).collect_vec();
    // However little the columns say, two records that agree in all of them match.
    let prior = bits(0.05).max(2.0 - weights.iter().map(|levels| levels[0]).sum::<f64>());
    Learned {
        defaulted: (0..weights.len()).collect(),
        weights,
        prior: (chance(prior) * 100.0).round() / 100.0,
        pattern: Pattern::Pairs,
        matches: 0,
        unsure: false,
        doubtful: 0.05,
    }
}
