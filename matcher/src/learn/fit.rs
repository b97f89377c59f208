//! From observed pairs to weights.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cut::Cut;
use super::likeness::Likeness;
use super::observations::{Knowledge, Observations};
use super::pattern::{Pattern, Shape};
use super::regression::Example;
use super::structure::Graph;
use super::trainer::Trainer;
use crate::program::{bits, chance};

const CLUSTER_ROUNDS: usize = 6;
const CUT_ROUNDS: usize = 3;

/// Clusters are first guessed from the pairs of this likeness.
const FIRST_GUESS: f32 = 0.6;

/// With fewer records, rivals show nothing, and the pairs from a fixed likeness are taken for matches.
pub const FEW_RECORDS: usize = 40;
const FIXED_LIKENESS: f32 = 0.5;

/// This share of the matches, on either side of the cut, is left out of training, so that the weights may move it.
const DOUBTFUL_SHARE: f32 = 0.15;

/// Where fewer of the matches than this are in threes or fours, a third record is taken for a lookalike.
const SOME_GROUPS: f64 = 0.075;

/// Where most matches are mere pairs, a record with more partners than this is in a series.
const SERIES_PARTNERS: usize = 3;
const ALL_BUT_COPIES: f32 = 0.8;

/// The scores from which pairs may be left for review. The lowest is only for when the threshold is unsure.
const REVIEW_SCORES: [f64; 9] = [0.01, 0.1, 0.25, 0.4, 0.9, 0.99, 0.999, 0.9999, 0.99999];

/// With fewer matches that have its values, a comparison's weights are mostly defaults.
const FEW_MATCHES: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    /// For each comparison, of each level and then `else`.
    pub weights: Vec<Vec<f64>>,
    pub prior: f64,
    pub pattern: Pattern,
    /// About how many matching pairs it was learned from.
    pub matches: usize,
    /// Whether many pairs lie close to the threshold.
    pub unsure: bool,
    /// The score from which the pairs that are not linked are few enough to review.
    pub doubtful: f64,
    /// The comparisons that too few matches have values for, so that their weights are mostly defaults.
    pub defaulted: Vec<usize>,
}

pub(super) fn fit(seen: &Observations, prior: Option<f64>) -> Learned {
    let likeness = Likeness::new(seen).tempered(seen);
    let alike = likeness.of_all(seen);
    let graph = Graph::new(seen);
    let (trainer, pattern, mut scores, threshold) = match Shape::new(&graph, &alike) {
        Shape::Plentiful => {
            let mut trainer = Trainer::new(seen, &likeness, prior, 0.35);
            let scores = train_on_clusters(&mut trainer, &graph, &alike);
            (trainer, Pattern::Clusters, scores, 0.0)
        }
        Shape::Sparse { pattern, ease } => {
            let mut trainer = Trainer::new(seen, &likeness, prior, 1.0);
            let (scores, threshold) = train_on_cuts(&mut trainer, &graph, &alike, pattern, ease);
            (trainer, pattern, scores, if prior.is_some() { 0.0 } else { threshold })
        }
    };
    scores.iter_mut().for_each(|score| *score -= threshold);
    let contenders = graph.contenders(&scores, pattern);
    let matches = &contenders[..contenders.partition_point(|&pair| scores[pair] >= 0.0)];
    let close = seen.mass(contenders.iter().copied().filter(|&pair| scores[pair].abs() < 1.5));
    let is_defaulted = |&ladder: &usize| {
        matches.iter().filter(|&&pair| !seen.grades(pair)[ladder].is_nan()).nth(FEW_MATCHES - 1).is_none()
    };

    let mut weights = seen.starts().windows(2).map(|ends| trainer.weights[ends[0]..ends[1]].to_vec()).collect_vec();
    let found = seen.mass(matches.iter().copied());
    let unsure = close > (0.25 * found).max(FEW_MATCHES as f64);
    let prior = prior.unwrap_or_else(|| {
        let learned = trainer.weights[trainer.weights.len() - 1] - f64::from(threshold);
        let rate = bits((found + 0.5) / (seen.population() + 1.0));
        let prior = chance(learned - move_into_weights(seen, &mut weights, learned - rate)).clamp(1e-15, 0.999);
        format!("{prior:.2e}").parse().unwrap_or(prior)
    });
    for (weights, ladder) in weights.iter_mut().zip(&seen.ladders) {
        for (weight, written) in weights.iter_mut().zip(&ladder.written) {
            // Adding zero turns -0 into 0.
            *weight = written.unwrap_or((*weight * 100.0).round() / 100.0 + 0.0);
        }
    }
    Learned {
        weights,
        prior,
        pattern,
        matches: matches.iter().filter(|&&pair| seen.pairs[pair].weight > 0.0).count(),
        unsure,
        doubtful: doubtful(&graph, &scores, matches, pattern, unsure),
        defaulted: (0..seen.ladders.len()).filter(is_defaulted).collect(),
    }
}

fn doubtful(graph: &Graph, scores: &[f32], matches: &[usize], pattern: Pattern, unsure: bool) -> f64 {
    let linked = graph.seen.mass(matches.iter().copied());
    let room = (if unsure { linked } else { linked / 2.0 }).max(100.0 * graph.seen.share);
    let fits = |score: &f64| {
        let least = bits(*score) as f32;
        let linked = graph.seen.mass(matches.iter().copied().filter(|&pair| scores[pair] >= least));
        graph.seen.mass(graph.possible(scores, least)) - linked <= room
    };
    // Only where records compete for partners do strong pairs stay unlinked.
    let highest = if graph.has_competition(pattern) { 0.99999 } else { 0.4 };
    REVIEW_SCORES.into_iter().skip(usize::from(!unsure)).find(fits).unwrap_or(highest).min(highest)
}

/// Two records of a cluster match however little they are alike, and a stray link between two clusters is wrong.
fn train_on_clusters(trainer: &mut Trainer, graph: &Graph, alike: &[f32]) -> Vec<f32> {
    let mut scores = alike.iter().map(|alike| 40.0 * (alike - FIRST_GUESS)).collect_vec();
    for _ in 0..CLUSTER_ROUNDS {
        let chance =
            |(pair, &score): (usize, &f32)| trainer.certain(pair).map_or(chance(score.into()) as f32, f32::from);
        let clusters = graph.clusters(&scores.iter().enumerate().map(chance).collect_vec());
        scores = trainer.train(|pair| {
            let (a, b) = graph.seen.pairs[pair].records;
            Example { same: clusters[a as usize] == clusters[b as usize], weight: 1.0 }
        });
    }
    scores
}

/// Returns the scores, and the one from which a pair is a match.
fn train_on_cuts(trainer: &mut Trainer, graph: &Graph, first: &[f32], pattern: Pattern, ease: f32) -> (Vec<f32>, f32) {
    let seen = graph.seen;
    let scale = graph.ranked(first, f32::MIN).into_iter().map(|pair| first[pair]).collect_vec();
    let guess = |scores: &[f32]| {
        // Training stretches the gaps around its own guesses, so only the order of its scores is trusted.
        let (mut alike, mut rank) = (vec![0.0; scores.len()], 0);
        for tied in graph.ranked(scores, f32::MIN).chunk_by(|&a, &b| scores[a] == scores[b]) {
            tied.iter().for_each(|&pair| alike[pair] = scale[rank + tied.len() / 2]);
            rank += tied.len();
        }
        let is_small = seen.sizes.0 + seen.sizes.1.unwrap_or(0) < FEW_RECORDS;
        let cut = if is_small {
            Cut::at(graph, &alike, pattern, FIXED_LIKENESS)
        } else {
            Cut::new(graph, &alike, pattern, ease)
        };
        (guesses(graph, &alike, &cut, pattern), cut)
    };
    let mut scores = first.to_vec();
    for _ in 0..CUT_ROUNDS {
        let (mut guesses, cut) = guess(&scores);
        let doubtful = (cut.kept as f32 * DOUBTFUL_SHARE) as usize;
        cut.winners[cut.kept - doubtful..].iter().take(2 * doubtful).for_each(|&pair| guesses[pair].weight = 0.0);
        scores = trainer.train(|pair| guesses[pair]);
    }
    let threshold = threshold(trainer, graph, &scores, &guess(&scores).0, pattern);
    (scores, threshold)
}

/// The winners that the cut keeps are matches. So are other pairs above it, where a record may have several.
fn guesses(graph: &Graph, alike: &[f32], cut: &Cut, pattern: Pattern) -> Vec<Example> {
    let seen = graph.seen;
    let mut guesses = vec![Example { same: false, weight: 1.0 }; alike.len()];
    cut.winners[..cut.kept].iter().for_each(|&pair| guesses[pair].same = true);
    if graph.has_competition(pattern) {
        return guesses;
    }
    let above = graph.ranked(alike, cut.threshold(alike));
    let ends = |pair: usize| <[u32; 2]>::from(seen.pairs[pair].records);
    let partners = above.iter().flat_map(|&pair| ends(pair)).counts();
    let has_groups = pattern == Pattern::Clusters || cut.in_small_groups > SOME_GROUPS;
    for &pair in &above {
        let most = ends(pair).iter().map(|end| partners[end]).fold(1, usize::max);
        let is_series = pattern == Pattern::Pairs && most > SERIES_PARTNERS;
        // A series, such as a journal's editorials, is no entity, unless its records are all but copies. Either way
        // it counts by its records, and not by its far more numerous pairs.
        guesses[pair] = if is_series {
            Example {
                same: alike[pair] >= ALL_BUT_COPIES && !seen.has_conflict(pair),
                weight: (SERIES_PARTNERS + 1) as f32 / most as f32,
            }
        } else {
            Example { same: has_groups || guesses[pair].same, weight: 1.0 }
        };
    }
    guesses
}

/// The score nearest 0 that best parts the guessed matches from the rest. A wrong link costs more than a missed one.
fn threshold(trainer: &Trainer, graph: &Graph, scores: &[f32], guesses: &[Example], pattern: Pattern) -> f32 {
    let labelled = (0..scores.len()).filter(|&pair| matches!(graph.seen.pairs[pair].knowledge, Knowledge::Labelled(_)));
    let pairs = graph.contenders(scores, pattern).into_iter().chain(labelled);
    let pairs = pairs.sorted_by(|&a, &b| scores[b].total_cmp(&scores[a]).then(a.cmp(&b))).dedup().collect_vec();
    let (mut sum, mut best, mut taken, mut counted) = (0.0, 0.0, 0, 0);
    for tied in pairs.chunk_by(|&a, &b| scores[a] == scores[b]) {
        for example in tied.iter().map(|&pair| trainer.example(pair, guesses[pair])) {
            sum += f64::from(example.weight) * if example.same { 0.4 } else { -0.6 };
        }
        counted += tied.len();
        if sum > best {
            (best, taken) = (sum, counted);
        }
    }
    let lowest = pairs[..taken].last().map_or(f32::INFINITY, |&pair| scores[pair]);
    let next = pairs.get(taken).map_or(f32::NEG_INFINITY, |&pair| scores[pair]);
    // Clear of both, since the weights will be rounded.
    let room = ((lowest - next) / 2.0).min(1.0);
    (lowest - room).min(0.0).max(next + room)
}

/// A comparison that is never missing can trade bits with the prior, and no score changes. Gives it up to `excess`,
/// so that the prior is the share of pairs that match, while agreeing still counts for and `else` against.
fn move_into_weights(seen: &Observations, weights: &mut [Vec<f64>], excess: f64) -> f64 {
    let is_free =
        |&ladder: &usize| seen.ladders[ladder].written.iter().all(Option::is_none) && seen.is_never_missing(ladder);
    let room = |levels: &[f64]| if excess > 0.0 { -levels[levels.len() - 1] } else { levels[0] };
    let free = (0..weights.len()).filter(is_free).collect_vec();
    let total: f64 = free.iter().map(|&ladder| room(&weights[ladder])).sum();
    let share = (excess / total.max(1e-9)).clamp(-0.8, 0.8);
    for ladder in free {
        let moved = share * room(&weights[ladder]);
        weights[ladder].iter_mut().for_each(|weight| *weight += moved);
    }
    share * total
}
