//! How the matches hang together, judged by the likeness of the pairs.

use itertools::Itertools;

use crate::Tunables;
use crate::estimate::Estimate;
use crate::graph::{Graph, Pattern};
use crate::observations::{Knowledge, Observations, ObservedPair, weight_at};

/// Two pairs within this likeness of each other are about as good.
const CLOSE: f32 = 0.1;

/// From when one table is so many times the other, mutual partners say less, and from twice that nothing.
pub const LOPSIDED: f64 = 3.0;

impl Pattern {
    /// `graph` is scored by likeness.
    pub(crate) fn of(graph: &Graph, estimate: &Estimate, tunables: &Tunables) -> Self {
        if graph.seen.is_one_table() {
            // Chance agreements form chains, which would pass for clusters.
            let has_clusters = !estimate.is_uninformative(graph.seen, tunables) && has_many_clusters(graph, tunables);
            return if has_clusters { Self::Clusters } else { Self::Pairs };
        }
        let further = further_partners(graph, estimate, tunables);
        let most = further[0].max(further[1]);
        match further.map(|share| most > tunables.further_partners && share > most / 3.0) {
            [true, true] => Self::Clusters,
            [true, false] => Self::ManyToOne,
            [false, true] => Self::OneToMany,
            [false, false] => Self::Pairs,
        }
    }

    /// Whether a record that has a partner can take no other.
    pub(crate) fn has_competition(self, seen: &Observations) -> bool {
        !seen.is_one_table() && self != Self::Clusters
    }

    /// The records of a pair that have one best partner.
    pub(crate) fn single_ends(self, pair: &ObservedPair) -> impl Iterator<Item = usize> + Clone + use<> {
        let [left, right] = pair.ends();
        [(self != Self::OneToMany).then_some(left), (self != Self::ManyToOne).then_some(right)].into_iter().flatten()
    }
}

/// Whether a fair share of the records are in groups of three or more, and not far more of them in pairs.
fn has_many_clusters(graph: &Graph, tunables: &Tunables) -> bool {
    let (seen, cluster_of) = (graph.seen, graph.clusters(tunables.likely, tunables.consensus));
    let sizes = cluster_of.iter().counts();
    // Only a sampled record has all its pairs counted.
    let mut is_sampled = vec![None; seen.records];
    for pair in seen.pairs.iter().filter(|pair| pair.knowledge != Knowledge::Random) {
        for end in pair.ends() {
            is_sampled[end] = Some(is_sampled[end].unwrap_or(true) && pair.weight > 0.0);
        }
    }
    let sampled = cluster_of.iter().zip(is_sampled).filter(|(_, is_sampled)| *is_sampled == Some(true));
    let records_by_size = sampled.counts_by(|(cluster, _)| sizes[cluster].min(3));
    let [in_pairs, in_clusters] = [2, 3].map(|size| records_by_size.get(&size).copied().unwrap_or(0) as f64);
    in_clusters > tunables.clustered_share * seen.share * seen.sizes.0 as f64 && in_clusters > 0.9 * in_pairs
}

/// For each likely pair, how many left records clearly want a partner that is taken; and how many right ones do.
fn further_partners(graph: &Graph, estimate: &Estimate, tunables: &Tunables) -> [f64; 2] {
    let (seen, likeness, wins) = (graph.seen, graph.scores, graph.winners(Pattern::Pairs));
    let likely = graph.reaching(tunables.likely).iter().copied().filter(|&pair| wins[pair]).collect_vec();
    let Some(&middling) = likely.get(likely.len() / 2) else { return [0.0; 2] };
    let strong = graph.reaching(tunables.likely.max(likeness[middling] - CLOSE));
    let won = seen.mass(strong.iter().copied().filter(|&pair| wins[pair]));
    // Equal answers to a few questions make many partners that are alike, and yet prove nothing.
    let is_proven = |pair: usize| {
        let weights =
            estimate.weights.iter().zip(seen.levels_of(pair)).map(|(weights, &level)| weight_at(weights, level));
        weights.sum::<f64>() + f64::from(seen.pairs[pair].rarity) >= seen.identifying_bits()
    };
    [0, 1].map(|side| {
        let is_further = |&pair: &usize| {
            let record = seen.pairs[pair].ends()[side];
            let has_partner =
                graph.pairs_of(record).any(|other| wins[other] && likeness[other] > likeness[pair] - CLOSE);
            graph.is_best_of(record, pair) && !has_partner && is_proven(pair)
        };
        // A few more are counted, so that a handful of pairs makes no pattern.
        seen.mass(strong.iter().copied().filter(is_further)) / (won + 2.0)
    })
}

/// In two tables, the chance that a record of each has no partner. It goes by how many records are their best
/// partner's best.
pub(crate) fn chance_both_are_free(graph: &Graph, tunables: &Tunables) -> f64 {
    let seen = graph.seen;
    let (left, right) = (seen.sizes.0.max(1) as f64, seen.sizes.1.unwrap_or(0).max(1) as f64);
    let (smaller, larger) = (left.min(right), left.max(right));
    let is_mutual = |&pair: &usize| seen.pairs[pair].ends().into_iter().all(|end| graph.is_best_of(end, pair));
    let mutual = seen.mass(graph.ranked.iter().copied().filter(is_mutual));
    let by_chance = tunables.chance_mutuality * larger / (smaller + larger);
    // In a handful of records, all may be mutual by luck.
    let excess = (mutual / (smaller * seen.share + 10.0) - by_chance) / (0.95 - by_chance);
    // In a much longer table, a record seldom has a second candidate, so there only likeness can show a match.
    let alike =
        seen.mass(graph.reaching(tunables.likely).iter().copied().filter(is_mutual)) / (smaller * seen.share + 10.0);
    let lopsidedness = (larger / smaller / LOPSIDED - 1.0).clamp(0.0, 1.0);
    let excess = excess.clamp(0.0, 1.0);
    let overlap = tunables.most_overlap * (excess - lopsidedness * (excess - alike).max(0.0));
    (1.0 - overlap) * (1.0 - overlap * smaller / larger)
}
