//! From observed pairs to weights.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::estimate::Estimate;
use crate::graph::{Graph, Pattern};
use crate::observations::{Knowledge, Observations};
use crate::policy::{Policy, adapt};
use crate::regression::Regression;
use crate::teaching::overruled_checks;
use crate::weights::Weights;
use crate::{Tunables, bits, guess, rivalry};

/// The scores from which pairs may be left for review. The lowest is only for when the threshold is unsure, and
/// those over a half only for when records compete for partners.
const REVIEW_SCORES: [f64; 9] = [0.01, 0.1, 0.25, 0.4, 0.9, 0.99, 0.999, 0.9999, 0.99999];

/// There is always room for this many pairs in the review.
const FEW_FOR_REVIEW: f64 = 100.0;

/// With fewer matches that have its values, a comparison's weights are mostly its role's.
const FEW_MATCHES: usize = 10;

/// The threshold is unsure if the pairs within this many bits of even odds are this share of the matches.
const NEAR_EVEN: f32 = 1.5;
const UNSURE_SHARE: f64 = 0.35;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    /// For each comparison, of each level and then `else`.
    pub weights: Vec<Vec<f64>>,
    pub prior: f64,
    pub policy: Policy,
    /// What the data gave, before the answers.
    pub untaught: (Weights, Pattern),
    /// How many answers it was learned from.
    pub answers: usize,
    /// A bit for each check that the answers overrule.
    pub overruled_checks: u32,
    /// About how many matching pairs it was learned from.
    pub matches: usize,
    /// Whether many pairs are about as likely to match as not.
    pub unsure: bool,
    /// Whether agreeing in every comparison would still not pick out one record.
    pub uninformative: bool,
    /// The score from which the pairs that are not linked are few enough to review.
    pub doubtful: f64,
    /// The comparisons that too few matches have values for, so that their weights are mostly their roles'.
    pub defaulted: Vec<usize>,
}

pub fn fit(seen: &Observations, tunables: &Tunables) -> Learned {
    let overruled_checks = overruled_checks(seen, &tunables.teaching);
    let unchecked = (overruled_checks != 0).then(|| seen.without_checks(overruled_checks));
    let seen = unchecked.as_ref().unwrap_or(seen);
    let estimate = Estimate::new(seen, tunables);
    let by_likeness = Graph::new(seen, &estimate.likeness);
    let pattern = Pattern::of(&by_likeness, &estimate, tunables);
    let weights = match seen.written.is_start {
        true => rivalry::fit(seen, &estimate.weights, &tunables.rivalry),
        false => without_answers(&by_likeness, pattern, &estimate, tunables),
    };
    let untaught = (weights, if seen.written.is_ranked { Pattern::ManyToOne } else { pattern });
    let open = (seen.written.is_start && !seen.answers.is_empty()).then(|| seen.all_open());
    let (weights, policy) = adapt(open.as_ref().unwrap_or(seen), untaught.0.clone(), untaught.1, tunables);

    let scores = weights.scores(seen);
    let (graph, has_competition) = (Graph::new(seen, &scores), policy.has_cardinality);
    let wins = has_competition.then(|| graph.winners(policy.pattern));
    let contenders =
        graph.ranked.iter().copied().filter(|&pair| wins.as_ref().is_none_or(|wins| wins[pair])).collect_vec();
    let matches = &contenders[..contenders.partition_point(|&pair| scores[pair] >= 0.0)];
    let near_even = seen.mass(contenders.iter().copied().filter(|&pair| scores[pair].abs() < NEAR_EVEN));
    let unsure = !seen.written.is_start
        && near_even > (UNSURE_SHARE * seen.mass(matches.iter().copied())).max(FEW_MATCHES as f64);
    let is_defaulted = |&place: &usize| {
        !seen.written.is_start
            && matches.iter().filter(|&&pair| !seen.levels_of(pair)[place].is_nan()).nth(FEW_MATCHES - 1).is_none()
    };
    let Weights { levels: weights, prior } = weights;
    Learned {
        defaulted: (0..weights.len()).filter(is_defaulted).collect(),
        weights,
        prior,
        policy,
        untaught,
        answers: seen.answers.len(),
        overruled_checks,
        matches: matches.iter().filter(|&&pair| seen.pairs[pair].weight > 0.0).count(),
        unsure,
        uninformative: !seen.written.is_start && estimate.is_uninformative(seen, tunables),
        doubtful: doubtful(seen, &scores, matches, unsure, has_competition),
    }
}

fn without_answers(by_likeness: &Graph, pattern: Pattern, estimate: &Estimate, tunables: &Tunables) -> Weights {
    let seen = by_likeness.seen;
    let mut regression = Regression::new(seen, &estimate.weights, resting_prior(by_likeness, estimate, tunables));
    let key_matches = guess::key_matches(estimate, seen);
    let ceilings = guess::ceilings(estimate, seen, tunables);
    // One round, from the pairs in some order, of which those that reach `least` are linked.
    let mut train = |linked: &Graph, least: f32| {
        let likeness = in_order_of(linked, by_likeness);
        let mut guesses = guess::by_background(&Graph::new(seen, &likeness), pattern, tunables);
        guesses.iter_mut().zip(&ceilings).for_each(|(guess, &ceiling)| guess.chance = guess.chance.min(ceiling));
        guess::by_keys(&key_matches, &mut guesses, tunables);
        if pattern == Pattern::Clusters {
            guesses = guess::by_clusters(&linked.clusters(least, tunables.consensus), seen, guesses);
            estimate.evident.iter().for_each(|&pair| guesses[pair].chance = 1.0);
        }
        regression.fit(&guess::with_knowledge(seen, guesses, &estimate.likeness, tunables), tunables);
        regression.scores()
    };
    let rounds = if pattern == Pattern::Clusters { tunables.cluster_rounds } else { tunables.pair_rounds };
    let first = train(by_likeness, tunables.likely);
    (1..rounds).fold(first, |scores, _| train(&Graph::new(seen, &scores), 0.0));
    regression.rounded()
}

/// Where the data says nothing, a pair is as likely to match as not when its likeness is just a likely one.
fn resting_prior(graph: &Graph, estimate: &Estimate, tunables: &Tunables) -> f64 {
    let best = &graph.ranked[..graph.ranked.len().div_ceil(50)];
    let possible: f64 = best.iter().map(|&pair| estimate.good_weight_of(graph.seen.levels_of(pair))).sum();
    (-f64::from(tunables.likely) * possible / best.len().max(1) as f64).min(-graph.seen.identifying_bits() / 2.0)
}

/// The likenesses, handed out again in the order of the scores. Training stretches the gaps around its own guesses,
/// so only that order is trusted.
fn in_order_of(by_score: &Graph, by_likeness: &Graph) -> Vec<f32> {
    let (mut likeness, mut rank) = (by_likeness.scores.to_vec(), 0);
    for tied in by_score.ranked.chunk_by(|&a, &b| by_score.scores[a] == by_score.scores[b]) {
        tied.iter().for_each(|&pair| likeness[pair] = by_likeness.scores[by_likeness.ranked[rank + tied.len() / 2]]);
        rank += tied.len();
    }
    likeness
}

fn doubtful(seen: &Observations, scores: &[f32], matches: &[usize], unsure: bool, has_competition: bool) -> f64 {
    let linked = seen.mass(matches.iter().copied());
    let room = (if unsure { linked } else { linked / 2.0 }).max(FEW_FOR_REVIEW * seen.share);
    let fits = |score: &f64| {
        let reaches = |pair: &usize| scores[*pair] >= bits(*score) as f32;
        let candidates = seen.pairs.iter().positions(|pair| pair.knowledge != Knowledge::Random);
        seen.mass(candidates.filter(reaches)) - seen.mass(matches.iter().copied().filter(reaches)) <= room
    };
    let offered = &REVIEW_SCORES[usize::from(!unsure)..if has_competition { REVIEW_SCORES.len() } else { 4 }];
    offered.iter().copied().find(fits).unwrap_or(offered[offered.len() - 1])
}
