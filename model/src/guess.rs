//! The chance that each pair is a match, for the regression to learn from.

use itertools::Itertools;

use crate::estimate::Estimate;
use crate::graph::{Graph, Pattern};
use crate::observations::{Knowledge, Observations, ObservedPair};
use crate::regression::Example;
use crate::structure::chance_both_are_free;
use crate::{Tunables, chance};

/// Two records of a cluster match however little they are alike, and a stray link between two clusters is wrong.
///
/// A mere pair has no third record to vouch for it, so there the `guesses` stand.
pub(crate) fn by_clusters(cluster_of: &[usize], seen: &Observations, guesses: Vec<Example>) -> Vec<Example> {
    let sizes = cluster_of.iter().counts();
    let example = |(pair, guess): (&ObservedPair, Example)| match pair.ends().map(|end| cluster_of[end]) {
        [a, b] if sizes[&a].max(sizes[&b]) <= 2 => guess,
        [a, b] => Example { chance: f32::from(a == b), weight: 1.0 },
    };
    seen.pairs.iter().zip(guesses).map(example).collect()
}

/// The pairs that agree on a key, each with the chance that this gives it.
pub(crate) fn key_matches(estimate: &Estimate, seen: &Observations) -> Vec<(usize, f32)> {
    let pairs = seen.pairs.iter().positions(ObservedPair::may_match);
    pairs.filter_map(|pair| Some((pair, chance(estimate.bits_by_key(seen, pair)?) as f32))).collect()
}

/// Such a pair is a match however little else is alike, unless a better partner has beaten it.
pub(crate) fn by_keys(key_matches: &[(usize, f32)], guesses: &mut [Example], tunables: &Tunables) {
    for &(pair, by_key) in key_matches {
        let by_likeness = guesses[pair].chance;
        if by_likeness > 0.0 {
            let chance = by_likeness.max(by_key);
            guesses[pair] =
                Example { chance, weight: 1.0 + (tunables.key_match_weight - 1.0) * (chance - by_likeness) };
        }
    }
}

/// A match is more alike than its records' other neighbours are. `graph` is scored by likeness.
pub(crate) fn by_background(graph: &Graph, pattern: Pattern, tunables: &Tunables) -> Vec<Example> {
    let (seen, likeness) = (graph.seen, graph.scores);
    let background = |record: usize| {
        let mut rivals =
            graph.pairs_of(record).map(|pair| likeness[pair]).skip_while(|&value| value >= tunables.near_copy);
        f64::from(rivals.nth(tunables.background_rank).unwrap_or(0.0).max(0.0))
    };
    let backgrounds = (0..seen.records).map(background).collect_vec();
    let (contends, offset, loser_weight) = if !pattern.has_competition(seen) {
        (seen.pairs.iter().map(|pair| pair.may_match()).collect(), tunables.one_table_bits, 1.0)
    } else {
        // A score is for two records that have no better partner, so where most have one the losers say little.
        let free = chance_both_are_free(graph, tunables);
        (graph.winners(pattern), tunables.two_table_bits - tunables.overlap_bits * free.log2(), free.powi(2))
    };
    let bits_of = |pair: usize| {
        let ends = pattern.single_ends(&seen.pairs[pair]);
        let background = ends.clone().map(|end| backgrounds[end]).sum::<f64>() / ends.count() as f64;
        tunables.likeness_bits * f64::from(likeness[pair]) - tunables.background_bits * background + offset
    };
    let bits = (0..seen.pairs.len()).map(bits_of).collect_vec();
    let shift = if pattern.has_competition(seen) { 0.0 } else { dirtiness_shift(graph, &bits, tunables) };
    let example = |pair: usize| match contends[pair] {
        true => Example { chance: chance(bits[pair] + shift) as f32, weight: 1.0 },
        false => Example { chance: 0.0, weight: if seen.pairs[pair].may_match() { loser_weight as f32 } else { 1.0 } },
    };
    (0..seen.pairs.len()).map(example).collect()
}

/// The most that each pair's guess may be. Likeness knows nothing of a table's size, but among millions of people
/// many strangers share a given name and a birth date. Across two tables, the competition for partners sees to that.
pub(crate) fn ceilings(estimate: &Estimate, seen: &Observations, tunables: &Tunables) -> Vec<f32> {
    let mut ceilings = vec![1.0; seen.pairs.len()];
    if seen.is_one_table() {
        for (pair, ceiling) in ceilings.iter_mut().enumerate() {
            *ceiling = chance(estimate.surplus_bits(seen, pair) + tunables.underestimated_bits) as f32;
        }
        estimate.evident.iter().for_each(|&pair| ceilings[pair] = 1.0);
    }
    ceilings
}

/// Where even the matches are not much alike, less likeness is needed; and more where they are all but copies.
fn dirtiness_shift(graph: &Graph, bits: &[f64], tunables: &Tunables) -> f64 {
    // Each shift changes the matches, and so the next.
    (0..3).fold(0.0, |shift, _| {
        let (mut sum, mut count) = (tunables.usual_likeness * tunables.usual_matches, tunables.usual_matches);
        for &pair in graph.ranked.iter().filter(|&&pair| bits[pair] + shift > 0.0) {
            let weight = f64::from(graph.seen.pairs[pair].weight);
            (sum, count) = (sum + weight * f64::from(graph.scores[pair]), count + weight);
        }
        tunables.dirtiness_bits * (tunables.usual_likeness - sum / count)
    })
}

/// Puts what is known in place of the guesses, and has each count for the pairs that it stands for.
pub(crate) fn with_knowledge(
    seen: &Observations,
    guesses: Vec<Example>,
    likeness: &[f32],
    tunables: &Tunables,
) -> Vec<Example> {
    let example = |(pair, guess): (usize, Example)| {
        let observed = &seen.pairs[pair];
        match observed.knowledge {
            Knowledge::Candidate => Example { weight: guess.weight * observed.weight, ..guess },
            Knowledge::Refused(_) => Example { chance: 0.0, weight: observed.weight },
            // A large entity has more pairs than are candidates.
            Knowledge::Random if likeness[pair] >= tunables.sure && guess.chance > 0.5 => guess,
            Knowledge::Random if likeness[pair] >= tunables.likely || guess.chance > 0.5 => {
                Example { weight: 0.0, ..guess }
            }
            // At full weight, one match among them would outweigh hundreds.
            Knowledge::Random => Example { chance: 0.0, weight: observed.weight.min(1.0) },
        }
    };
    guesses.into_iter().enumerate().map(example).collect()
}
