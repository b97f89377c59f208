//! Obeying a steward, once the links have made their entities.
//!
//! "Different" cuts an entity where it is weakest, and "same" unites two whole entities.

use std::cmp::Reverse;

use hil_model::{Constraints, UnionFind};
use itertools::Itertools;

use super::cut::Network;
use super::{Decision, Edge};
use crate::pair::strongest_first;
use crate::program::bits;
use crate::{Error, Result};

/// However sure a link is, it holds no more than so many links at even odds.
const STRONGEST_LINK: f64 = 12.0;

/// The capacity of a link at even odds. It leaves room for the link's rank, which breaks ties.
const UNIT: f64 = (1 << 28) as f64;

/// Two nodes, and how strongly they are held together.
type Tie = ([usize; 2], u64);

/// Fails on a "different" between records that a chain of "same" joins.
pub(super) fn check(decisions: &[Decision], records: usize) -> Result<()> {
    let mut groups = UnionFind::new(if decisions.is_empty() { 0 } else { records });
    decisions.iter().filter(|decision| decision.same).for_each(|same| groups.join(same.records.0, same.records.1));
    let is_broken = |&Decision { records: (a, b), same }: &Decision| !same && groups.root(a) == groups.root(b);
    decisions.iter().position(is_broken).map_or(Ok(()), |place| Err(Error::Contradiction(place)))
}

/// Those with one answer, each once and in order.
pub(super) fn pairs(decisions: &[Decision], same: bool) -> Vec<(u32, u32)> {
    let own = decisions.iter().filter(|decision| decision.same == same);
    own.map(|&Decision { records: (a, b), .. }| (a.min(b), a.max(b))).sorted_unstable().dedup().collect()
}

/// Divides each entity that has two records which are `different`, but never between two that are the `same`.
/// Returns the records of those entities.
pub(super) fn separate(
    entities: &mut UnionFind,
    edges: &[Edge],
    same: &[(u32, u32)],
    different: &[(u32, u32)],
) -> Vec<u32> {
    let mut entity = |(a, b): (u32, u32)| Some(entities.root(a)).filter(|&root| root == entities.root(b));
    let broken = different.iter().filter_map(|&pair| Some((entity(pair)?, pair))).into_group_map();
    if broken.is_empty() {
        return Vec::new();
    }
    let mut to_divide = |pair| entity(pair).filter(|root| broken.contains_key(root));
    let joining = same.iter().filter_map(|&pair| Some((to_divide(pair)?, pair))).into_group_map();
    let mut holding = edges.iter().filter_map(|&edge| Some((to_divide(edge.records)?, edge))).into_group_map();
    let divided = broken.iter().flat_map(|(root, different)| {
        divide(
            entities,
            holding.remove(root).unwrap_or_default(),
            joining.get(root).map_or(&[], Vec::as_slice),
            different,
        )
    });
    divided.collect()
}

/// One entity, which `links` and `same` hold together. Returns its records.
fn divide(entities: &mut UnionFind, mut links: Vec<Edge>, same: &[(u32, u32)], different: &[(u32, u32)]) -> Vec<u32> {
    let ends = links.iter().map(|link| link.records).chain(same.iter().copied()).flat_map(|(a, b)| [a, b]);
    let records = ends.sorted_unstable().dedup().collect_vec();
    let place = |record: u32| records.partition_point(|&other| other < record) as u32;
    let mut inseparable = UnionFind::new(records.len());
    same.iter().for_each(|&(a, b)| inseparable.join(place(a), place(b)));
    let mut nodes = |(a, b): (u32, u32)| [a, b].map(|record| inseparable.root(place(record)) as usize);
    let apart = different.iter().map(|&pair| nodes(pair)).collect_vec();

    links.sort_unstable_by(|a, b| strongest_first(a.score, b.score).then(a.records.cmp(&b.records)));
    let equals = links.chunk_by(|a, b| strongest_first(a.score, b.score).is_eq()).collect_vec();
    let ranked = equals
        .iter()
        .zip((0..equals.len()).rev())
        .flat_map(|(group, rank)| group.iter().zip([rank].repeat(group.len())));
    let ties = ranked.map(|(link, rank)| (nodes(link.records), strength(link.score) + rank as u64)).collect_vec();
    let parts = parts(records.len(), &ties, &apart);

    // A part may have lost what held it together, and a later cut may have made an earlier one needless.
    let mut joined = Constraints::new(records.len(), apart.iter().map(|ends| (ends.map(|end| end as u32), false)));
    for ([a, b], _) in ties.iter().sorted_by_key(|([a, b], _)| parts[*a] != parts[*b]) {
        joined.join([*a as u32, *b as u32]);
    }
    records.iter().for_each(|&record| entities.isolate(record));
    for (&record, place) in records.iter().zip(0..) {
        entities.join(record, records[joined.root(inseparable.root(place)) as usize]);
    }
    records
}

fn strength(score: f64) -> u64 {
    let odds = if score > 0.5 { bits(score.min(1.0)) } else { 0.0 };
    ((1.0 + odds).min(STRONGEST_LINK) * UNIT) as u64
}

/// The part of each node, after a cut for each node that shares one with others that it must be `apart` from.
fn parts(nodes: usize, ties: &[Tie], apart: &[[usize; 2]]) -> Vec<usize> {
    let mut parts = vec![0; nodes];
    for next in 1.. {
        let broken = apart.iter().filter(|[a, b]| parts[*a] == parts[*b]).flat_map(|&[a, b]| [(a, b), (b, a)]);
        let opposed = broken.sorted_unstable().dedup().into_group_map().into_iter();
        let Some((source, sinks)) = opposed.min_by_key(|(node, others)| (Reverse(others.len()), *node)) else { break };
        let own = ties.iter().copied().filter(|(ends, _)| ends.iter().all(|&end| parts[end] == parts[source]));
        let [with_source, with_sinks] = Network::new(nodes, own).cut(source, &sinks);
        let moved = if with_source.len() < with_sinks.len() { with_source } else { with_sinks };
        moved.into_iter().for_each(|node| parts[node] = next);
    }
    parts
}
