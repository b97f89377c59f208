//! Telling from the likeness of pairs how the matches hang together.

use serde::{Deserialize, Serialize};

use super::cut::Cut;
use super::observations::Observed;
use super::structure::Graph;

/// A pair is a likely match from this likeness, and a rival is close from that one, if it is not far behind.
const LIKELY: f32 = 0.6;
const CLOSE: f32 = 0.5;
const NOT_FAR: f32 = 0.2;

/// The edge of a cluster of this many records may lie beyond the candidates.
const LARGE_CLUSTER: usize = 10;

/// The share of the matches that makes a pattern, and the share of a table that is enough to learn clusters from.
const MANY: f64 = 0.42;
const FAIR_PART: f64 = 0.1;

const MAX_EASE: f64 = 0.28;

/// How the matches in the data hang together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pattern {
    /// Many records have several matches.
    Clusters,
    /// Few have more than one.
    Pairs,
    /// In two tables, many left records have several matches and few right ones do.
    OneToMany,
    ManyToOne,
}

impl Pattern {
    /// The records of a pair that have one best partner.
    pub(super) fn single_ends(self, pair: &Observed) -> impl Iterator<Item = u32> + Clone {
        let (left, right) = pair.records;
        [(self != Self::OneToMany).then_some(left), (self != Self::ManyToOne).then_some(right)].into_iter().flatten()
    }
}

pub(super) enum Shape {
    /// Clusters hold much of the data, which is enough to learn their edges from.
    Plentiful,
    /// Matches must stand out from their rivals, though less so by `ease`.
    Sparse { pattern: Pattern, ease: f32 },
}

impl Shape {
    pub fn new(graph: &Graph, likeness: &[f32]) -> Self {
        let winners = graph.winners(likeness, Pattern::Pairs);
        let sparse = |pattern| Self::Sparse { pattern, ease: 0.0 };
        match graph.seen.sizes {
            (_, None) if is_plentiful(graph, likeness, &winners) => return Self::Plentiful,
            (_, None) => {}
            (left, Some(right)) => {
                let bests =
                    [Pattern::ManyToOne, Pattern::OneToMany].map(|pattern| Bests::new(graph, likeness, pattern));
                let further = bests.each_ref().map(|bests| bests.further_matches(graph, likeness, &winners));
                let most = further[0].max(further[1]);
                match further.map(|share| most > MANY && share > most / 3.0) {
                    [true, true] => return sparse(Pattern::Clusters),
                    [true, false] => return sparse(Pattern::ManyToOne),
                    [false, true] => return sparse(Pattern::OneToMany),
                    [false, false] => {}
                }
                // Where most records have a partner, the best one is right even if it hardly stands out.
                let ease = (1.2 * (overlap(graph, &bests, left.min(right), left.max(right)) - MANY)).min(MAX_EASE);
                if ease > 0.0 {
                    return Self::Sparse { pattern: Pattern::Pairs, ease: ease as f32 };
                }
            }
        }
        let cut = Cut::new(graph, likeness, Pattern::Pairs, 0.0);
        sparse(if cut.grouped > MANY { Pattern::Clusters } else { Pattern::Pairs })
    }
}

/// Whether many likely matches are in clusters, and those make up a fair part of the table.
fn is_plentiful(graph: &Graph, likeness: &[f32], winners: &[usize]) -> bool {
    let seen = graph.seen;
    let likely = winners.iter().copied().filter(|&pair| likeness[pair] >= LIKELY && seen.pairs[pair].weight > 0.0);
    // A line of products has close third records too, but no edge where they end.
    let is_in_cluster = |&pair: &usize| {
        let rivals = graph.rivals(pair, likeness, Pattern::Pairs);
        let close = rivals.partition_point(|rival| rival.score >= CLOSE);
        let has_edge = rivals.windows(2).take(close + 2).any(|two| two[0].score - two[1].score >= NOT_FAR);
        let is_bounded = has_edge || close == rivals.len() || close >= LARGE_CLUSTER;
        close > 0 && rivals[0].score >= likeness[pair] - NOT_FAR && is_bounded
    };
    let clustered = seen.mass(likely.clone().filter(is_in_cluster));
    clustered > MANY * seen.mass(likely) && 2.0 * clustered > FAIR_PART * seen.share * seen.sizes.0 as f64
}

/// The best pair of each record in one of two tables.
struct Bests {
    pattern: Pattern,
    /// In the order of the pairs.
    pairs: Vec<usize>,
}

impl Bests {
    fn new(graph: &Graph, likeness: &[f32], pattern: Pattern) -> Self {
        let mut pairs = graph.winners(likeness, pattern);
        pairs.sort_unstable();
        Self { pattern, pairs }
    }

    /// For each strong winner, how many more records clearly want a partner that is taken.
    fn further_matches(&self, graph: &Graph, likeness: &[f32], winners: &[usize]) -> f64 {
        let close = winners.partition_point(|&pair| likeness[pair] >= CLOSE);
        let Some(&middling) = winners[..close].get(close / 2) else { return 0.0 };
        let is_strong = |pair: &usize| likeness[*pair] >= CLOSE.max(likeness[middling] - NOT_FAR / 2.0);
        let won: foldhash::HashSet<usize> = winners.iter().copied().collect();
        let is_clear = |&pair: &usize| {
            let rivals = graph.rivals(pair, likeness, self.pattern);
            rivals.first().is_none_or(|rival| rival.score < likeness[pair] - NOT_FAR / 2.0)
        };
        let further = self.pairs.iter().copied().filter(is_strong).filter(|pair| !won.contains(pair)).filter(is_clear);
        graph.seen.mass(further) / (graph.seen.mass(winners.iter().copied().filter(is_strong)) + 2.0)
    }
}

/// The share of the smaller table that has a partner, by how many records are their best partner's best.
fn overlap(graph: &Graph, [left, right]: &[Bests; 2], smaller: usize, larger: usize) -> f64 {
    let mutual = left.pairs.iter().copied().filter(|pair| right.pairs.binary_search(pair).is_ok());
    let found = graph.seen.mass(mutual) / (smaller as f64 * graph.seen.share);
    // Evenly spread records would be mutual at this rate. Real ones are less so, since some are close to many.
    let by_chance = 0.72 * larger as f64 / (smaller + larger) as f64;
    (found - by_chance) / (0.95 - by_chance)
}
