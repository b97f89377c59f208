//! How matches hang together: in clusters, or as each other's best partner.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::observations::{Knowledge, Observations};
use super::pattern::Pattern;

/// Two clusters join over a pair that is more likely a match than not, if their mean chance is at least this.
const JOIN: f32 = 0.3;

/// The candidates of each record, as places among the observed pairs.
pub(super) struct Graph<'a> {
    pub seen: &'a Observations,
    pairs_of: Vec<SmallVec<[u32; 4]>>,
}

/// Another record that one end of a pair could match.
pub(super) struct Rival {
    pub record: u32,
    pub score: f32,
}

impl<'a> Graph<'a> {
    pub fn new(seen: &'a Observations) -> Self {
        let mut pairs_of = vec![SmallVec::new(); seen.records];
        for (place, pair) in (0..).zip(&seen.pairs).filter(|(_, pair)| pair.knowledge != Knowledge::Random) {
            pairs_of[pair.records.0 as usize].push(place);
            pairs_of[pair.records.1 as usize].push(place);
        }
        Self { seen, pairs_of }
    }

    fn may_match(&self, pair: usize) -> bool {
        self.seen.pairs[pair].known() != Some(false)
    }

    /// The pairs that may match and score at least `least`.
    pub fn possible(&self, scores: &[f32], least: f32) -> impl Iterator<Item = usize> {
        (0..scores.len()).filter(move |&pair| scores[pair] >= least && self.may_match(pair))
    }

    /// Whether a record that has a partner can take no other.
    pub fn has_competition(&self, pattern: Pattern) -> bool {
        !self.seen.is_one_table() && pattern != Pattern::Clusters
    }

    /// Those of [`Self::possible`], best first.
    pub fn ranked(&self, scores: &[f32], least: f32) -> Vec<usize> {
        let mut ranked = self.possible(scores, least).collect_vec();
        ranked.par_sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        ranked
    }

    /// The cluster of each record.
    pub fn clusters(&self, chances: &[f32]) -> Vec<u32> {
        let mut cluster_of: Vec<u32> = (0..self.seen.records as u32).collect();
        let mut members: Vec<SmallVec<[u32; 4]>> = cluster_of.iter().map(|&record| smallvec![record]).collect();
        // Clusters only grow, so their sizes tell whether a refusal is still about the same two.
        let mut refused = HashMap::default();
        for pair in self.ranked(chances, 0.5) {
            let (a, b) = self.seen.pairs[pair].records;
            let [a, b] = [a, b].map(|record| cluster_of[record as usize] as usize);
            let (small, large) = if (members[a].len(), a) <= (members[b].len(), b) { (a, b) } else { (b, a) };
            let sizes = (members[small].len(), members[large].len());
            if a == b || refused.insert((small, large), sizes) == Some(sizes) {
                continue;
            }
            let (mut sum, mut outward) = (0.0, 0);
            for &record in &members[small] {
                for &place in &self.pairs_of[record as usize] {
                    let pair = &self.seen.pairs[place as usize];
                    let other = cluster_of[(pair.records.0 ^ pair.records.1 ^ record) as usize] as usize;
                    outward += usize::from(other != small);
                    sum += if other == large && pair.known() != Some(false) { chances[place as usize] } else { 0.0 };
                }
            }
            // In a large cluster, most pairs are no candidates merely for lack of room.
            if sum >= JOIN * outward.min(sizes.0 * sizes.1) as f32 {
                let moved = std::mem::take(&mut members[small]);
                moved.iter().for_each(|&record| cluster_of[record as usize] = large as u32);
                members[large].extend(moved);
            }
        }
        cluster_of
    }

    /// Best first.
    pub fn rivals(&self, pair: usize, scores: &[f32], pattern: Pattern) -> Vec<Rival> {
        let of_end = |end: u32| {
            let others = self.pairs_of[end as usize].iter().map(|&other| other as usize);
            others.filter(move |&other| other != pair && self.may_match(other)).map(move |other| {
                let (a, b) = self.seen.pairs[other].records;
                Rival { record: a ^ b ^ end, score: scores[other] }
            })
        };
        let rivals = pattern.single_ends(&self.seen.pairs[pair]).flat_map(of_end);
        rivals.sorted_by(|a, b| b.score.total_cmp(&a.score)).unique_by(|rival| rival.record).collect()
    }

    /// The pairs that are left when each record that has one best partner keeps one, taken from the top down.
    pub fn winners(&self, scores: &[f32], pattern: Pattern) -> Vec<usize> {
        let mut taken = vec![false; self.seen.records];
        let mut winners = self.ranked(scores, f32::MIN);
        winners.retain(|&pair| {
            let ends = pattern.single_ends(&self.seen.pairs[pair]);
            let wins = ends.clone().all(|end| !taken[end as usize]);
            ends.for_each(|end| taken[end as usize] |= wins);
            wins
        });
        winners
    }

    /// The pairs that a low enough threshold would link, best first.
    pub fn contenders(&self, scores: &[f32], pattern: Pattern) -> Vec<usize> {
        if self.has_competition(pattern) { self.winners(scores, pattern) } else { self.ranked(scores, f32::MIN) }
    }
}
