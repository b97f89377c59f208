//! The weights of Fellegi and Sunter, log2(m / u), and the likeness of pairs under them.
//!
//! `m`, the share of matches on a level, starts from the role. It is corrected only by pairs that the *other*
//! comparisons establish, so that no comparison confirms its own guesses. `u` is the share of all other pairs.

mod evident;

use evident::evident_matches;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::observations::{ByLevel, Observations, WrittenComparison, shares, weight_at};
use crate::redundancy::Redundancy;
use crate::{Role, Tunables};

/// Pairs under this likeness are not worth testing for whether other comparisons establish them.
const UNLIKE: f32 = 0.1;

pub struct Estimate {
    /// For each level of each comparison, `else` last: the share of matches on it, and of other pairs.
    pub m: Vec<Vec<f64>>,
    pub u: Vec<Vec<f64>>,
    /// In bits, with each fact counted once.
    pub weights: Vec<Vec<f64>>,
    /// Of each pair.
    pub likeness: Vec<f32>,
    /// The pairs that are matches by their roles alone, however common their values are in this data.
    pub(crate) evident: Vec<usize>,
    /// For each comparison, the weight that a good match gets.
    good_weights: Vec<f64>,
    /// For each comparison, the most bits that it can give towards picking out one record.
    information: Vec<f64>,
    /// For each comparison that could pick out one record alone, the bits of its first level before any discount.
    key_weights: Vec<Option<f64>>,
}

impl Estimate {
    /// From the roles and the data's coincidences, which is enough to tell the plausible pairs.
    pub fn rough(seen: &Observations, tunables: &Tunables) -> Self {
        Self::with_rounds(seen, tunables, 0)
    }

    pub fn new(seen: &Observations, tunables: &Tunables) -> Self {
        Self::with_rounds(seen, tunables, tunables.estimation_rounds)
    }

    fn with_rounds(seen: &Observations, tunables: &Tunables, rounds: usize) -> Self {
        let by_role: ByLevel =
            seen.written.comparisons.iter().map(|comparison| m_by_role(comparison, tunables)).collect();
        // The first look goes by the roles alone, since most of the data may be one entity.
        let mut redundancy = Redundancy::none(by_role.len());
        let unsampled = seen.unsampled_equal_pairs();
        let overall = u_among(seen, &(0..seen.pairs.len()).collect_vec(), &unsampled, tunables);
        let of = |m, u, redundancy: &Redundancy| Self::of(seen, m, u, &overall, redundancy, tunables);
        let mut estimate = of(by_role.clone(), u_among(seen, &[], &[], tunables), &redundancy);
        let evident = evident_matches(seen, &estimate, tunables);
        let raise_evident = |estimate: &mut Self| {
            evident.iter().for_each(|&pair| estimate.likeness[pair] = estimate.likeness[pair].max(tunables.sure));
        };
        raise_evident(&mut estimate);
        for round in 0..=rounds {
            let is_unsure = |pair: usize| seen.pairs[pair].is_ruled_out() || estimate.likeness[pair] < tunables.sure;
            let others = (0..seen.pairs.len()).filter(|&pair| seen.pairs[pair].weight > 0.0 && is_unsure(pair));
            let others = others.collect_vec();
            let u = u_among(seen, &others, &unsampled, tunables);
            if round < 2 {
                redundancy = Redundancy::among(seen, &others, &log_ratios(&by_role, &u), tunables);
            }
            let corrected = |(place, prior)| estimate.corrected_m(seen, place, prior, &redundancy, tunables);
            let m = if round == 0 { by_role.clone() } else { by_role.par_iter().enumerate().map(corrected).collect() };
            estimate = of(m, u, &redundancy);
            raise_evident(&mut estimate);
        }
        estimate.evident = evident;
        if estimate.is_uninformative(seen, tunables) {
            (0..seen.pairs.len())
                .for_each(|pair| estimate.likeness[pair] *= estimate.sufficiency(seen, pair, tunables));
        }
        estimate
    }

    /// `overall` is as `u`, but with the matches counted in.
    fn of(
        seen: &Observations,
        m: ByLevel,
        u: ByLevel,
        overall: &ByLevel,
        redundancy: &Redundancy,
        tunables: &Tunables,
    ) -> Self {
        let raw = log_ratios(&m, &u);
        let weights = discounted(seen, &raw, redundancy, tunables);
        let good_weights = izip!(&weights, &m).map(|(weights, m)| good_weight(weights, m, tunables)).collect();
        // Taking equal records for matches makes their agreement look rare. Only a role can vouch for that.
        let information =
            seen.written.comparisons.iter().enumerate().map(|(place, comparison)| match comparison.role {
                Role::Identifying | Role::Stable | Role::Changing => raw[place][0].max(weights[place][0]),
                Role::Distinguishing | Role::Shared | Role::Descriptive => {
                    -overall[place][0].log2() / redundancy.copies(place)
                }
            });
        let key_weights = izip!(&seen.written.comparisons, &raw).map(|(comparison, raw)| {
            let is_key = !comparison.by_degree && matches!(comparison.role, Role::Identifying | Role::Changing);
            (is_key && raw[0] >= seen.identifying_bits()).then_some(raw[0])
        });
        let (information, key_weights) = (information.collect(), key_weights.collect());
        let mut estimate =
            Self { m, u, weights, likeness: Vec::new(), evident: Vec::new(), good_weights, information, key_weights };
        let of_pair = |pair| estimate.likeness_of(seen.levels_of(pair), tunables);
        estimate.likeness = (0..seen.pairs.len()).into_par_iter().with_min_len(4096).map(of_pair).collect();
        estimate
    }

    /// The weight of a pair, as a share of what a good match with the same values present would get.
    fn likeness_of(&self, levels: &[f32], tunables: &Tunables) -> f32 {
        let (mut found, mut possible, mut missing) = (0.0, 1.0, 0.0);
        for (&level, weights, &good) in izip!(levels, &self.weights, &self.good_weights) {
            if level.is_nan() {
                missing += good;
            } else {
                let (weight, forgiven) =
                    (weight_at(weights, level), (tunables.conflict_share - 1.0) * weights[weights.len() - 1]);
                (found, possible) = (found + weight + forgiven, possible + good.max(weight) + forgiven);
            }
        }
        (found / (possible + tunables.missing_share * f64::min(missing, tunables.most_missing_bits))) as f32
    }

    /// The bits that a pair has beyond those that pick out one record, if it agrees on a key such as a register
    /// number or a personal e-mail address. Likeness misses these matches where much else has changed, as in a move.
    pub(crate) fn bits_by_key(&self, seen: &Observations, pair: usize) -> Option<f64> {
        let (mut total, mut stable, mut key, mut is_identified) = (0.0, 0.0, None, false);
        let comparisons = izip!(&seen.written.comparisons, &self.weights, &self.key_weights);
        for (&level, (comparison, weights, key_weight)) in izip!(seen.levels_of(pair), comparisons) {
            let weight = weight_at(weights, level);
            if let Some(key_weight) = key_weight.filter(|_| level == 0.0) {
                key = Some(f64::max(key.unwrap_or(0.0), key_weight - weight));
                is_identified |= comparison.role == Role::Identifying;
            }
            match comparison.role {
                Role::Stable => (total, stable) = (total + weight, stable + weight),
                Role::Identifying | Role::Changing => total += weight,
                Role::Distinguishing | Role::Shared | Role::Descriptive => total += weight.min(0.0),
            }
        }
        // A family may share an e-mail address, so that needs the stable attributes on its side.
        let bits = total + key? + f64::from(seen.pairs[pair].rarity.min(0.0)) - seen.identifying_bits();
        (is_identified || stable > 0.0).then_some(bits)
    }

    /// The bits that a pair has beyond those that pick out one record.
    pub(crate) fn surplus_bits(&self, seen: &Observations, pair: usize) -> f64 {
        let weights = izip!(&self.weights, seen.levels_of(pair)).map(|(weights, &level)| weight_at(weights, level));
        weights.sum::<f64>() + f64::from(seen.pairs[pair].rarity) - seen.identifying_bits()
    }

    /// What a good match would get from the values that a pair has.
    pub(crate) fn good_weight_of(&self, levels: &[f32]) -> f64 {
        izip!(levels, &self.good_weights).filter(|(level, _)| !level.is_nan()).map(|(_, good)| good).sum()
    }

    /// From 0 to 1: how far the values of a pair could pick out one record. Rare ones may, where most cannot.
    fn sufficiency(&self, seen: &Observations, pair: usize, tunables: &Tunables) -> f32 {
        let present = izip!(seen.levels_of(pair), &self.information).filter(|(level, _)| !level.is_nan());
        let bits = present.map(|(_, bits)| bits).sum::<f64>() + f64::from(seen.pairs[pair].rarity);
        (bits / least_information(seen, tunables)).clamp(0.0, 1.0).powi(4) as f32
    }

    /// Whether even a pair with every value has too little to pick out one record.
    pub(crate) fn is_uninformative(&self, seen: &Observations, tunables: &Tunables) -> bool {
        self.evident.is_empty() && self.information.iter().sum::<f64>() < least_information(seen, tunables)
    }

    /// The `m` of one comparison, from its `prior` and the pairs that the others establish.
    fn corrected_m(
        &self,
        seen: &Observations,
        place: usize,
        prior: &Vec<f64>,
        redundancy: &Redundancy,
        tunables: &Tunables,
    ) -> Vec<f64> {
        let (independent, needed) = (redundancy.independent_of(place), seen.identifying_bits());
        let mut counts = vec![0.0; prior.len()];
        for (pair, observed) in seen.pairs.iter().enumerate() {
            if !observed.may_match() || self.likeness[pair] < UNLIKE {
                continue;
            }
            let (levels, mut found, mut possible) = (seen.levels_of(pair), 0.0, 0.0);
            for (&level, weights, good, share) in izip!(levels, &self.weights, &self.good_weights, &independent) {
                if !level.is_nan() {
                    (found, possible) = (found + share * weight_at(weights, level), possible + share * good);
                }
            }
            if found > needed && found > f64::from(tunables.likely) * possible {
                shares(levels[place]).for_each(|(level, share)| counts[level] += share * f64::from(observed.weight));
            }
        }
        let strength = tunables.prior_matches + tunables.prior_match_share * counts.iter().sum::<f64>();
        normalized(izip!(counts, prior).map(|(count, prior)| count + strength * prior).collect())
    }
}

fn normalized(mut counts: Vec<f64>) -> Vec<f64> {
    let total: f64 = counts.iter().sum();
    counts.iter_mut().for_each(|count| *count /= total);
    counts
}

fn m_by_role(comparison: &WrittenComparison, tunables: &Tunables) -> Vec<f64> {
    let (role, decay) = (tunables.role(comparison.role), tunables.level_decay);
    let agreeing = (0..comparison.weights.len() - 1).map(|level| match level {
        0 if !comparison.by_degree => role.exact / (1.0 - role.exact) * decay / (1.0 - decay),
        _ => decay.powi(level as i32),
    });
    normalized(agreeing.collect())
        .into_iter()
        .map(|share| share * (1.0 - role.conflict))
        .chain([role.conflict])
        .collect()
}

/// `unsampled` has further non-matches on each first level.
fn u_among(seen: &Observations, non_matches: &[usize], unsampled: &[f64], tunables: &Tunables) -> ByLevel {
    let mut counts = seen.level_counts(non_matches.iter().map(|&pair| (pair, seen.pairs[pair].weight.into())));
    counts.iter_mut().zip(unsampled).for_each(|(counts, unsampled)| counts[0] += unsampled);
    let smoothed = |(comparison, mut counts): (&WrittenComparison, Vec<f64>)| {
        let (coincidence, agreeing) = (tunables.role(comparison.role).coincidence, counts.len() - 1);
        // Only a comparison with a single level can have so coarse a one as a pack size's.
        let coincidence =
            if agreeing > 1 { coincidence.min(tunables.role(Role::Descriptive).coincidence) } else { coincidence };
        counts[..agreeing].iter_mut().for_each(|count| *count += tunables.prior_non_matches * coincidence);
        counts[agreeing] += tunables.prior_non_matches;
        normalized(counts)
    };
    seen.written.comparisons.iter().zip(counts).map(smoothed).collect()
}

/// A level that would weigh more than the one before it is pooled with that.
fn log_ratios(m: &ByLevel, u: &ByLevel) -> ByLevel {
    let of_comparison = |(m, u): (&Vec<f64>, &Vec<f64>)| {
        let mut pools: Vec<(f64, f64, usize)> = Vec::new();
        for (&m, &u) in m.iter().zip(u) {
            let mut pool = (m, u, 1);
            while let Some(before) = pools.pop_if(|before| before.0 / before.1 < pool.0 / pool.1) {
                pool = (pool.0 + before.0, pool.1 + before.1, pool.2 + before.2);
            }
            pools.push(pool);
        }
        pools.into_iter().flat_map(|(m, u, levels)| std::iter::repeat_n((m / u).log2(), levels)).collect()
    };
    m.iter().zip(u).map(of_comparison).collect()
}

/// Counts each fact once, and holds agreement to what its role allows.
fn discounted(seen: &Observations, raw: &ByLevel, redundancy: &Redundancy, tunables: &Tunables) -> ByLevel {
    let scale_agreement = |weights: &mut Vec<f64>, factor: f64| {
        weights.iter_mut().filter(|weight| **weight > 0.0).for_each(|weight| *weight *= factor);
    };
    let (mut weights, needed) = (raw.clone(), seen.identifying_bits());
    let roles = seen.written.comparisons.iter().map(|comparison| comparison.role).collect_vec();
    for (place, (weights, role)) in weights.iter_mut().zip(&roles).enumerate() {
        // Among matches, copies conflict less closely together than they agree among other pairs.
        let copies = redundancy.copies(place);
        weights.iter_mut().for_each(|weight| *weight /= if *weight > 0.0 { copies } else { copies.sqrt() });
        if *role == Role::Identifying && weights[0] > 0.0 {
            scale_agreement(weights, ((needed + tunables.identifying_margin) / weights[0].max(1.0)).max(1.0));
        }
    }
    let mut shared = izip!(&mut weights, &roles).filter(|(_, role)| **role == Role::Shared).collect_vec();
    let total: f64 = shared.iter().map(|(weights, _)| weights[0]).sum();
    if total > tunables.shared_limit * needed {
        shared.iter_mut().for_each(|(weights, _)| scale_agreement(weights, tunables.shared_limit * needed / total));
    }
    // A move changes the street, the number, the postcode and the town at once.
    let total: f64 = shared.iter().map(|(weights, _)| weights[weights.len() - 1]).sum();
    if total < -tunables.shared_conflict_limit {
        let conflicts = shared.iter_mut().flat_map(|(weights, _)| weights.iter_mut()).filter(|weight| **weight < 0.0);
        conflicts.for_each(|weight| *weight *= tunables.shared_conflict_limit / -total);
    }
    weights
}

/// The mean weight of the best matches. Two sources may never spell a value alike, and then the first level is
/// out of their reach.
fn good_weight(weights: &[f64], m: &[f64], tunables: &Tunables) -> f64 {
    let (mut left, mut sum) = (tunables.good_match_share, 0.0);
    for (weight, m) in weights.iter().zip(m) {
        (sum, left) = (sum + weight * m.min(left), left - m.min(left));
    }
    (sum / tunables.good_match_share).max(0.0)
}

fn least_information(seen: &Observations, tunables: &Tunables) -> f64 {
    seen.identifying_bits()
        * if seen.is_one_table() { tunables.one_table_information } else { tunables.two_table_information }
}
