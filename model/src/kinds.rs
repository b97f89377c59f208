//! Questions on kinds of pair, such as the links whose colours differ.
//!
//! A model can be sure of a whole kind and wrong about it, since it cannot know what a steward means by "the same".
//! No doubt would lead to those pairs, so each large kind is asked about until a few answers agree with the result.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::{Itertools, izip};

use crate::observations::{Observations, weight_at};
use crate::pool::{Answer, Pool, Status};
use crate::tunables::Asking;
use crate::weights::Weights;

/// A pair that is no link is of a kind if it would have at least so many bits without its worst conflict.
const NEARLY_LINKED: f64 = -4.0;

/// The pairs of each kind, by their places in a pool.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    pairs: BTreeMap<Kind, Vec<usize>>,
    /// Among all pairs that were looked at.
    links: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    LinkedDespite(usize),
    ApartFor(usize),
    /// A bit for each check.
    Failing(u32),
}

impl Kinds {
    /// `seen` has the comparison vectors of some pairs of the pool, which are at `places`.
    pub fn new(pool: &Pool, places: impl Iterator<Item = usize>, seen: &Observations, weights: &Weights) -> Self {
        let (mut kinds, scores) = (Self::default(), weights.scores(seen));
        for (pair, place) in places.enumerate() {
            let levels = izip!(&weights.levels, seen.levels_of(pair)).enumerate();
            let conflicts = levels.filter(|(_, (weights, level))| **level > weights.len() as f32 - 1.5);
            let mut add = |kind| kinds.pairs.entry(kind).or_default().push(place);
            if pool.pairs[place].status == Status::Linked {
                conflicts.for_each(|(comparison, _)| add(Kind::LinkedDespite(comparison)));
                kinds.links += 1;
                continue;
            }
            let costs = conflicts.map(|(comparison, (weights, &level))| (comparison, -weight_at(weights, level)));
            let (worst, failed) = (costs.max_by(|a, b| a.1.total_cmp(&b.1)), seen.pairs[pair].failed_checks());
            match worst {
                _ if f64::from(scores[pair]) + worst.map_or(0.0, |(_, cost)| cost) < NEARLY_LINKED => {}
                _ if failed != 0 => add(Kind::Failing(failed)),
                Some((comparison, _)) if pool.pairs[place].status == Status::Unlinked => {
                    add(Kind::ApartFor(comparison))
                }
                _ => {}
            }
        }
        kinds
    }

    /// The pairs that are worth asking about, the worthiest first.
    pub(crate) fn questions(
        &self,
        pool: &Pool,
        answers: &[Answer],
        mut is_open: impl FnMut(usize) -> bool,
        tunables: &Asking,
    ) -> Vec<usize> {
        let ordered = |[a, b]: [u32; 2]| (a.min(b), a.max(b));
        let answers: HashMap<_, bool> = answers.iter().map(|&(ends, same)| (ordered(ends), same)).collect();
        let mut asked = Vec::new();
        for (kind, pairs) in &self.pairs {
            let is_linked = matches!(kind, Kind::LinkedDespite(_));
            let given = pairs.iter().filter_map(|&pair| answers.get(&ordered(pool.pairs[pair].records))).collect_vec();
            let right = given.iter().filter(|&&&same| same == is_linked).count() as f64;
            // Only where its score has decided a pair does an answer tell about that.
            let own =
                pairs.iter().copied().filter(|&pair| pool.entities(pair).iter().all_equal() == is_linked).collect_vec();
            let (share, wrong) = ((own.len() as f64 / self.links.max(1) as f64).min(1.0), given.len() as f64 - right);
            let worth = |earlier: f64| {
                share * (wrong + tunables.kind_error) / (wrong + right + earlier + 1.0) / (1.0 + right + earlier / 2.0)
            };
            let worths =
                (0..).map(|earlier| worth(earlier.into())).take_while(|&value| value >= tunables.least_kind_worth);
            // A slip does least harm between small entities.
            let size = |pair: usize| {
                pool.pairs[pair].records.map(|end| pool.records[end as usize].size).iter().product::<usize>()
            };
            let drawn = own.into_iter().sorted_by_cached_key(|&pair| {
                (if is_linked { 0 } else { size(pair).max(1).ilog(16) }, pool.seed(pair))
            });
            asked.extend(worths.zip(drawn.filter(|&pair| is_open(pair))));
        }
        asked.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, pair)| pair).collect()
    }
}
