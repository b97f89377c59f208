//! What can refuse to join two groups of records.

use foldhash::HashMap;
use hil_model::{LARGE_GROUP, TOLERATED_FAILURES};
use itertools::Itertools;

use super::checker::ComponentChecks;
use super::component::Component;
use super::{Clustering, Linkage};
use crate::Result;

/// A larger side of a join is sampled down to this for its average, and to that for its consensus.
const AVERAGE_SAMPLE: usize = 64;
const CONSENSUS_SAMPLE: usize = 24;

pub(super) struct Guard<'a> {
    pub clustering: Clustering,
    kept_apart: HashMap<u32, Vec<u32>>,
    pub sources: &'a [u32],
}

impl<'a> Guard<'a> {
    pub fn new(clustering: Clustering, different: &[(u32, u32)], sources: &'a [u32]) -> Self {
        let kept_apart = different.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).into_group_map().into_iter().collect();
        Self { clustering, kept_apart, sources }
    }

    /// Whether a component whose edges are of one link holds together, as it does if that links all its pairs well.
    pub fn lets_one_link_hold(&self, component: &Component) -> bool {
        let Component { edges, records } = component;
        let is_strong = |score: f64| match self.clustering.linkage {
            Linkage::Connected => true,
            Linkage::Average(least) => score >= least,
            Linkage::Consensus(least) => least <= 1.0,
        };
        edges.len() == component.pair_count()
            && edges.iter().all(|edge| is_strong(edge.score))
            // Across two tables that share records, one pair can be linked both ways round.
            && edges.iter().all(|edge| edge.records.0 < edge.records.1)
            && (!self.clustering.one_per_source || records.iter().map(|&record| self.sources[record as usize]).all_unique())
    }

    /// Whether a decision, the sources, or a check of the links up to the `link`th keeps `a` and `b` apart.
    pub fn conflict(&self, link: u16, a: &[u32], b: &[u32], checks: &ComponentChecks) -> Result<bool> {
        let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let source = |record: &u32| self.sources[*record as usize];
        if a.iter().filter_map(|record| self.kept_apart.get(record)).flatten().any(|other| b.contains(other))
            || self.clustering.one_per_source && a.iter().any(|x| b.iter().any(|y| source(x) == source(y)))
        {
            return Ok(true);
        }
        if self.clustering.linkage.is_consensus() && b.len() > LARGE_GROUP {
            let [a, b] = [a, b].map(|records| spaced(records, CONSENSUS_SAMPLE));
            return Ok(checks.share_failing(link, &a, &b)? > TOLERATED_FAILURES);
        }
        Ok(!checks.pass_checks(link, a, b)?)
    }

    /// Whether the pairs across `a` and `b` reach the threshold of the linkage.
    pub fn supports(&self, a: &[u32], b: &[u32], checks: &ComponentChecks) -> Result<bool> {
        let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let (least, [a, b]) = match self.clustering.linkage {
            Linkage::Connected => return Ok(true),
            // In record order, so that the result does not depend on how a side grew.
            Linkage::Average(least) => {
                (least, [a, b].map(|records| spaced(&records.iter().copied().sorted().collect_vec(), AVERAGE_SAMPLE)))
            }
            Linkage::Consensus(least) => (least, [a, b].map(|records| spaced(records, CONSENSUS_SAMPLE))),
        };
        let scores = checks.scores(&a, &b)?.into_iter().filter(|score| !score.is_nan());
        let (count, sum) = scores.fold((0.0, 0.0), |(count, sum), score| (count + 1.0, sum + score));
        // The mean of equal scores can round to just under them.
        Ok(count == 0.0 || sum / count >= least - 1e-12)
    }
}

/// At most `most` records, evenly spaced.
fn spaced(records: &[u32], most: usize) -> Vec<u32> {
    records.iter().copied().step_by(records.len().div_ceil(most)).collect()
}
