//! How scores become entities, and what answers change about that.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::observations::Observations;
use crate::teaching::teach;
use crate::weights::Weights;
use crate::{Pattern, Tunables, bits, chance};

/// With fewer answers, a threshold has moved less than half of the way from even odds.
const FEW_ANSWERS: f64 = 10.0;

/// In one table, records get one partner each if the "different" answers on further links are so many times the
/// "same" ones, and so many more.
const SINGLE_PARTNER: (usize, usize) = (3, 6);

/// The shifts of the threshold, in bits, and the factors of the consensus that are tried on clusters.
const SHIFTS: [f32; 5] = [0.0, -1.5, 1.5, -3.0, 3.0];
const CONSENSUS_FACTORS: [f64; 2] = [0.5, 1.0 / 0.6];

/// Each stratum of changes has groups with up to so many times the pairs of the one before it.
const STRATUM_FACTOR: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub pattern: Pattern,
    /// Whether a record that has a partner can take no other, on the sides that the pattern says.
    pub has_cardinality: bool,
    /// The score from which a pair is linked.
    pub threshold: f64,
    /// The share of their pairs that must match for two groups to join. Without one, a link is enough.
    pub consensus: Option<f64>,
}

impl Policy {
    pub(crate) fn new(seen: &Observations, pattern: Pattern, tunables: &Tunables) -> Self {
        let consensus = match pattern {
            Pattern::Clusters => Some(tunables.consensus),
            _ => seen.is_one_table().then_some(0.5),
        };
        Self { pattern, has_cardinality: pattern.has_competition(seen), threshold: 0.5, consensus }
    }
}

/// The weights and the policy that fit the answers of `seen`, from those that were learned without them.
pub(crate) fn adapt(seen: &Observations, weights: Weights, pattern: Pattern, tunables: &Tunables) -> (Weights, Policy) {
    if seen.answers.is_empty() {
        return (weights, Policy::new(seen, pattern, tunables));
    }
    let scores = weights.scores(seen);
    let before = Graph::new(seen, &scores);
    let mut policy = with_cardinality(&before, pattern, tunables);

    // A score is for two records that have no better partner, so the answers on others say nothing of it.
    let wins = policy.has_cardinality.then(|| before.winners(policy.pattern));
    let answers = seen.answers.iter().copied().filter(|&(pair, _)| wins.as_ref().is_none_or(|wins| wins[pair]));
    let answers = answers.collect_vec();
    let taught = teach(seen, &answers, &weights, &[], &tunables.teaching);
    let scores = taught.scores(seen);
    let after = Graph::new(seen, &scores);
    if policy.pattern != Pattern::Clusters {
        let trust = answers.len() as f64 / (answers.len() as f64 + FEW_ANSWERS);
        let threshold = 0.5 + trust * (best_f1(&after, policy.pattern) / 2.0 - 0.5);
        policy.threshold = ((threshold * 100.0).round() / 100.0).max(0.05);
        return (taught, policy);
    }
    match better_clustering(&before, &after, tunables) {
        // Where the clustering chose what to ask, the answers misjudge the share of matches. So the prior is set too.
        Some((least, consensus)) if seen.written.prior.is_none() => {
            let prior = Weights::round_prior(chance(bits(taught.prior) - f64::from(least)));
            (Weights { prior, ..taught }, Policy { consensus: Some(consensus), ..policy })
        }
        Some(_) => (taught, policy),
        None => (weights, policy),
    }
}

/// The policy of `pattern`, unless the answers on pairs that lose to a better partner show otherwise.
fn with_cardinality(graph: &Graph, pattern: Pattern, tunables: &Tunables) -> Policy {
    let (seen, wins) = (graph.seen, graph.winners(Pattern::Pairs));
    let has_partner = |record: usize| graph.pairs_of(record).any(|pair| wins[pair] && graph.scores[pair] >= 0.0);
    let tally = |is_wanted: &dyn Fn([bool; 2]) -> bool| {
        let has_lost = |pair: usize| seen.pairs[pair].may_match() && graph.scores[pair] >= 0.0 && !wins[pair];
        let own = seen
            .answers
            .iter()
            .filter(|&&(pair, _)| has_lost(pair) && is_wanted(seen.pairs[pair].ends().map(has_partner)));
        own.fold((0, 0), |(same, different), &(_, is_same)| {
            (same + usize::from(is_same), different + usize::from(!is_same))
        })
    };
    if seen.is_one_table() {
        let (same, different) = tally(&|_| true);
        let has_cardinality = pattern == Pattern::Pairs && different >= SINGLE_PARTNER.0 * same + SINGLE_PARTNER.1;
        return Policy { has_cardinality, ..Policy::new(seen, pattern, tunables) };
    }
    let takes_several = [0, 1].map(|side| {
        let ((same, different), lead) =
            (tally(&|taken| taken[side] && !taken[1 - side]), tunables.teaching.overruling_lead);
        let by_data = pattern == Pattern::Clusters || pattern == [Pattern::OneToMany, Pattern::ManyToOne][side];
        same >= different + lead || by_data && different < same + lead
    });
    let pattern = match takes_several {
        [true, true] => Pattern::Clusters,
        [true, false] => Pattern::OneToMany,
        [false, true] => Pattern::ManyToOne,
        [false, false] => Pattern::Pairs,
    };
    Policy::new(seen, pattern, tunables)
}

/// The highest F1 that the scores lead one to expect. Half of it is the threshold that gives it (Lipton and others, 2014).
fn best_f1(graph: &Graph, pattern: Pattern) -> f64 {
    let wins = graph.winners(pattern);
    let contender = |&pair: &usize| (chance(graph.scores[pair].into()), f64::from(graph.seen.pairs[pair].weight));
    let contenders = graph.ranked.iter().filter(|&&pair| wins[pair]).map(contender).collect_vec();
    let matches: f64 = contenders.iter().map(|(chance, weight)| chance * weight).sum();
    let f1s = contenders.iter().scan((0.0, 0.0), |(right, linked), (chance, weight)| {
        (*right, *linked) = (*right + chance * weight, *linked + weight);
        Some(2.0 * *right / (*linked + matches))
    });
    // With next to no matches, F1 would be bought with links that are nearly all wrong.
    if matches < FEW_ANSWERS { 1.0 } else { f1s.fold(0.0, f64::max) }
}

/// The bits from which to link the pairs of `after`, and the consensus, if that is expected to do better.
///
/// Any change deals out large clusters afresh, so one that the answers do not call for does harm.
fn better_clustering(before: &Graph, after: &Graph, tunables: &Tunables) -> Option<(f32, f64)> {
    let (seen, usual) = (before.seen, tunables.consensus);
    let as_many = after.scores[*after.ranked.get(before.reaching(0.0).len()).or(after.ranked.last())?];
    let shifted = SHIFTS.map(|shift| (as_many + shift, usual));
    let others = CONSENSUS_FACTORS.map(|factor| (as_many, (usual * factor * 100.0).round() / 100.0));
    let (options, known) = ([&shifted[..], &others, &[(0.0, usual)]].concat(), before.clusters(0.0, usual));
    let gain = |&(least, consensus): &(f32, f64)| {
        let changed = after.clusters(least, consensus);
        net_gain(seen, [&known, &changed], true, tunables) + net_gain(seen, [&changed, &known], false, tunables)
    };
    let gains: Vec<f64> = options.par_iter().map(gain).collect();
    let best = gains.iter().position_min_by(|a, b| b.total_cmp(a))?;
    (gains[best] > 0.0).then(|| options[best])
}

/// Of the pairs that are together in one clustering and apart in the other, how many more a change puts right than
/// wrong. It `splits` them, or else merges them.
///
/// The answers are where the result was weak, and those on small groups say little of large ones. So the pairs are
/// in strata by the sizes of their groups, and a stratum without answers counts against the change.
fn net_gain(seen: &Observations, [together, apart]: [&[usize]; 2], splits: bool, tunables: &Tunables) -> f64 {
    let sizes = (0..together.len()).counts_by(|record| (together[record], apart[record]));
    let stratum = |pairs: usize| pairs.ilog(STRATUM_FACTOR);
    let mut strata = BTreeMap::<u32, (usize, f64, f64)>::new();
    for groups in sizes.iter().map(|(&(cluster, _), &size)| (cluster, size)).into_group_map().into_values() {
        let counts = groups.into_iter().counts();
        for ((&a, &first), (&b, &second)) in counts.iter().cartesian_product(&counts).filter(|(a, b)| a.0 <= b.0) {
            let twos = if a == b { first * (first - 1) / 2 } else { first * second };
            strata.entry(stratum(a * b)).or_default().0 += twos * a * b;
        }
    }
    for &(pair, same) in &seen.answers {
        let [a, b] = seen.pairs[pair].ends().map(|record| (together[record], apart[record]));
        if a.0 == b.0 && a.1 != b.1 {
            let (_, right, wrong) = strata.entry(stratum(sizes[&a] * sizes[&b])).or_default();
            *if same != splits { right } else { wrong } += 1.0;
        }
    }
    let (for_it, against) = tunables.teaching.change_prior;
    let gain = |(pairs, right, wrong): (usize, f64, f64)| {
        pairs as f64 * (right + for_it - wrong - against) / (right + for_it + wrong + against)
    };
    strata.into_values().map(gain).sum()
}
