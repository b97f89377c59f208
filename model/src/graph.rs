//! The observed pairs as a graph of records, under some score.

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::observations::{Knowledge, Observations};

/// Typing errors add up in a group of more records than this, so under consensus this share of its pairs with another
/// group may fail a check. The matcher's clustering goes by the same two.
pub const LARGE_GROUP: usize = 12;
pub const TOLERATED_FAILURES: f64 = 0.25;

pub(crate) struct Graph<'a> {
    pub seen: &'a Observations,
    pub scores: &'a [f32],
    /// The pairs that may match, best first.
    pub ranked: Vec<usize>,
    /// Those of each record, best first.
    neighbours: Vec<SmallVec<[u32; 4]>>,
}

impl<'a> Graph<'a> {
    pub fn new(seen: &'a Observations, scores: &'a [f32]) -> Self {
        let mut ranked = (0..scores.len()).filter(|&pair| seen.pairs[pair].may_match()).collect_vec();
        ranked.par_sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        Self { seen, scores, neighbours: pairs_by_record(seen, ranked.iter().copied()), ranked }
    }

    /// Best first.
    pub fn pairs_of(&self, record: usize) -> impl Iterator<Item = usize> {
        self.neighbours[record].iter().map(|&pair| pair as usize)
    }

    pub fn is_best_of(&self, record: usize, pair: usize) -> bool {
        self.pairs_of(record).next() == Some(pair)
    }

    /// Those that score at least `least`, best first.
    pub fn reaching(&self, least: f32) -> &[usize] {
        &self.ranked[..self.ranked.partition_point(|&pair| self.scores[pair] >= least)]
    }

    /// Whether each pair is left when the records that may have one partner each keep one, from the top down.
    pub fn winners(&self, pattern: Pattern) -> Vec<bool> {
        let (mut taken, mut wins) = (vec![false; self.seen.records], vec![false; self.scores.len()]);
        for &pair in &self.ranked {
            let ends = pattern.single_ends(&self.seen.pairs[pair]);
            if ends.clone().all(|end| !taken[end]) {
                ends.for_each(|end| taken[end] = true);
                wins[pair] = true;
            }
        }
        wins
    }

    /// The cluster of each record. Two groups join over a pair that reaches `least`, if the share `consensus` of the
    /// pairs across them do, and no check objects.
    pub fn clusters(&self, least: f32, consensus: f64) -> Vec<usize> {
        let pairs = &self.seen.pairs;
        let candidates = pairs.iter().positions(|pair| pair.knowledge != Knowledge::Random);
        let pairs_of = pairs_by_record(self.seen, candidates);
        let mut cluster_of = (0..self.seen.records).collect_vec();
        let mut members: Vec<SmallVec<[usize; 2]>> = cluster_of.iter().map(|&record| smallvec![record]).collect();
        // Clusters only grow, so their joint size tells whether they are still the same two.
        let mut tried = HashSet::default();
        for &link in self.reaching(least).iter().chain(self.reaching(least)) {
            let [a, b] = pairs[link].ends().map(|record| cluster_of[record]);
            let (small, large) = if (members[a].len(), a) <= (members[b].len(), b) { (a, b) } else { (b, a) };
            let sizes = (members[small].len(), members[large].len());
            if a == b || !tried.insert((small, large, sizes.0 + sizes.1)) {
                continue;
            }
            let (mut outward, mut across, mut ruled_out, mut matching) = (0, 0, 0, 0);
            for pair in members[small].iter().flat_map(|&record| &pairs_of[record]).map(|&pair| pair as usize) {
                let ends = pairs[pair].ends().map(|record| cluster_of[record]);
                outward += usize::from(ends[0] != ends[1]);
                if ends.contains(&large) {
                    across += 1;
                    ruled_out += usize::from(pairs[pair].is_ruled_out());
                    matching += usize::from(pairs[pair].may_match() && self.scores[pair] >= least);
                }
            }
            let tolerated = if sizes.1 > LARGE_GROUP { TOLERATED_FAILURES * f64::from(across) } else { 0.0 };
            // In a large cluster, most pairs are no candidates merely for lack of room.
            if ruled_out as f64 <= tolerated && matching as f64 >= consensus * outward.min(sizes.0 * sizes.1) as f64 {
                let moved = std::mem::take(&mut members[small]);
                moved.iter().for_each(|&record| cluster_of[record] = large);
                members[large].extend(moved);
            }
        }
        cluster_of
    }
}

fn pairs_by_record(seen: &Observations, pairs: impl Iterator<Item = usize>) -> Vec<SmallVec<[u32; 4]>> {
    let mut pairs_of = vec![SmallVec::new(); seen.records];
    pairs.for_each(|pair| seen.pairs[pair].ends().into_iter().for_each(|end| pairs_of[end].push(pair as u32)));
    pairs_of
}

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
