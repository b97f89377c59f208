//! What can refuse to join two groups of records.

use foldhash::HashMap;
use itertools::Itertools;

use super::component::Component;
use super::jury::Hearing;
use super::{Clustering, Decision};
use crate::Result;

/// A larger side of a join is sampled down to this for its average.
const AVERAGE_SAMPLE: usize = 64;

pub(super) enum Verdict {
    Join,
    /// Adding records to either side cannot change this.
    Never,
    NotYet,
}

pub(super) struct Guard<'a> {
    clustering: Clustering,
    kept_apart: HashMap<u32, Vec<u32>>,
    sources: &'a [u32],
}

impl<'a> Guard<'a> {
    pub fn new(clustering: Clustering, decisions: &[Decision], sources: &'a [u32]) -> Self {
        let mut kept_apart: HashMap<u32, Vec<u32>> = HashMap::default();
        for &Decision { records: (a, b), .. } in decisions.iter().filter(|decision| !decision.same) {
            kept_apart.entry(a).or_default().push(b);
            kept_apart.entry(b).or_default().push(a);
        }
        Self { clustering, kept_apart, sources }
    }

    pub fn keeps_any_apart(&self) -> bool {
        self.clustering.one_per_source || !self.kept_apart.is_empty()
    }

    /// Whether a component whose edges are of one link holds together, as it does if that links all its pairs well.
    pub fn lets_one_link_hold(&self, component: &Component) -> bool {
        let Component { edges, records } = component;
        let is_strong = |score: f64| self.clustering.average.is_none_or(|least| score >= least);
        edges.len() == component.pair_count()
            && edges.iter().all(|edge| edge.link.is_some() && is_strong(edge.score))
            // Across two tables that share records, one pair can be linked both ways round.
            && edges.iter().all(|edge| edge.records.0 < edge.records.1)
            && !records.iter().any(|record| self.kept_apart.contains_key(record))
            && (!self.clustering.one_per_source || records.iter().map(|&record| self.sources[record as usize]).all_unique())
    }

    /// Whether a link from the `link`th statement may join `a` and `b`.
    pub fn judge(&self, link: u16, a: &[u32], b: &[u32], hearing: &Hearing) -> Result<Verdict> {
        let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let source = |record: &u32| self.sources[*record as usize];
        if a.iter().filter_map(|record| self.kept_apart.get(record)).flatten().any(|other| b.contains(other))
            || self.clustering.one_per_source && a.iter().any(|x| b.iter().any(|y| source(x) == source(y)))
            || !hearing.pass_checks(link, a, b)?
        {
            return Ok(Verdict::Never);
        }
        let Some(least) = self.clustering.average else { return Ok(Verdict::Join) };
        let scores = hearing.scores(&sample(a), &sample(b))?.into_iter().filter(|score| !score.is_nan());
        let (count, sum) = scores.fold((0.0, 0.0), |(count, sum), score| (count + 1.0, sum + score));
        // The mean of equal scores can round to just under them.
        Ok(if sum / count < least - 1e-12 { Verdict::NotYet } else { Verdict::Join })
    }
}

/// Evenly spaced in record order, so that the result does not depend on how the side grew.
fn sample(records: &[u32]) -> Vec<u32> {
    records.iter().copied().sorted_unstable().step_by(records.len().div_ceil(AVERAGE_SAMPLE)).collect()
}
