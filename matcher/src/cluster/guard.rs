//! What can refuse to join two groups of records.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Clustering, Decision, Evidence};
use crate::{Pair, Result, Scorer};

/// A larger side of a join is sampled down to this for its average.
const AVERAGE_SAMPLE: usize = 64;

/// Checks run on about this many pairs at once, and stop at the first batch with a failure.
const CHECK_BATCH: usize = 4096;

pub(super) enum Verdict {
    Join,
    /// Adding records to either side cannot change this.
    Never,
    NotYet,
}

pub(super) struct Guard<'a> {
    clustering: Clustering,
    /// For each link that has a scorer.
    judges: Vec<Option<Judge<'a>>>,
    kept_apart: HashMap<u32, Vec<u32>>,
    sources: &'a [u32],
}

impl<'a> Guard<'a> {
    pub fn new(clustering: Clustering, evidence: &[Evidence<'a>], decisions: &[Decision], sources: &'a [u32]) -> Self {
        let mut kept_apart: HashMap<u32, Vec<u32>> = HashMap::default();
        for &Decision { records: (a, b), .. } in decisions.iter().filter(|decision| !decision.same) {
            kept_apart.entry(a).or_default().push(b);
            kept_apart.entry(b).or_default().push(a);
        }
        let judges = evidence.iter().map(|evidence| Judge::new(evidence, sources.len())).collect();
        Self { clustering, judges, kept_apart, sources }
    }

    pub fn can_refuse(&self) -> bool {
        self.clustering.one_per_source || !self.kept_apart.is_empty() || self.judges.iter().any(Option::is_some)
    }

    /// Whether a link from the `link`th statement may join `a` and `b`.
    pub fn judge(&self, link: usize, a: &[u32], b: &[u32]) -> Result<Verdict> {
        let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let source = |record: &u32| self.sources[*record as usize];
        if a.iter().filter_map(|record| self.kept_apart.get(record)).flatten().any(|other| b.contains(other))
            || self.clustering.one_per_source && a.iter().any(|x| b.iter().any(|y| source(x) == source(y)))
        {
            return Ok(Verdict::Never);
        }
        for (place, judge) in self.judges[..=link].iter().enumerate() {
            // A link between two lone records has passed its own checks already.
            if let Some(judge) = judge
                && !(place == link && b.len() == 1)
                && !judge.passes_checks(a, b)?
            {
                return Ok(Verdict::Never);
            }
        }
        match self.clustering.average {
            // The mean of equal scores can round to just under them.
            Some(least) if self.mean_score(&sample(a), &sample(b))? < least - 1e-12 => Ok(Verdict::NotYet),
            _ => Ok(Verdict::Join),
        }
    }

    /// Each pair of records counts with the best score that any link gives it, if one can compare them.
    fn mean_score(&self, a: &[u32], b: &[u32]) -> Result<f64> {
        let mut best = vec![f64::NAN; a.len() * b.len()];
        let can_score = |judge: &&Judge| judge.scorer.program.score.is_some() || !judge.scorer.program.rules.is_empty();
        for judge in self.judges.iter().flatten().filter(can_score) {
            let (mut pairs, mut cells) = (Vec::new(), Vec::new());
            for (cell, (&x, &y)) in a.iter().cartesian_product(b).enumerate() {
                judge.push_pairs(x, y, &mut pairs);
                cells.resize(pairs.len(), cell);
            }
            for (cell, score) in cells.into_iter().zip(judge.scores(pairs)?) {
                best[cell] = best[cell].max(score);
            }
        }
        let (count, sum) = best
            .iter()
            .filter(|score| !score.is_nan())
            .fold((0.0, 0.0), |(count, sum), score| (count + 1.0, sum + score));
        Ok(sum / count)
    }
}

/// Evenly spaced in record order, so that the result does not depend on how the side grew.
fn sample(records: &[u32]) -> Vec<u32> {
    records.iter().copied().sorted_unstable().step_by(records.len().div_ceil(AVERAGE_SAMPLE)).collect()
}

/// Runs one link's program on any two records.
struct Judge<'a> {
    scorer: &'a Scorer<'a>,
    left: RowsByRecord,
    /// `None` in deduplication.
    right: Option<RowsByRecord>,
}

impl<'a> Judge<'a> {
    fn new(evidence: &Evidence<'a>, records: usize) -> Option<Self> {
        let scorer = evidence.scorer?;
        let left = RowsByRecord::new(evidence.left_records, records);
        let right = (!scorer.records().is_one_table()).then(|| RowsByRecord::new(evidence.right_records, records));
        Some(Self { scorer, left, right })
    }

    fn push_pairs(&self, x: u32, y: u32, pairs: &mut Vec<Pair>) {
        let mut push = |left: &[u32], right: &[u32]| {
            pairs.extend(left.iter().cartesian_product(right).map(|(&left, &right)| Pair::new(left, right)));
        };
        match &self.right {
            None => push(self.left.of(x.min(y)), self.left.of(x.max(y))),
            Some(right) => {
                push(self.left.of(x), right.of(y));
                push(self.left.of(y), right.of(x));
            }
        }
    }

    fn passes_checks(&self, a: &[u32], b: &[u32]) -> Result<bool> {
        if self.scorer.program.checks.is_empty() {
            return Ok(true);
        }
        let mut pairs = Vec::new();
        for (&x, &y) in a.iter().cartesian_product(b) {
            let before = pairs.len();
            self.push_pairs(x, y, &mut pairs);
            // As in the link itself, two records pass if any pair of their rows does.
            let fails = match pairs.len() - before {
                2.. => !self.scorer.check(pairs.split_off(before))?.contains(&true),
                _ => pairs.len() >= CHECK_BATCH && self.scorer.check(std::mem::take(&mut pairs))?.contains(&false),
            };
            if fails {
                return Ok(false);
            }
        }
        Ok(!self.scorer.check(pairs)?.contains(&false))
    }

    /// A null score counts as 0. A link with no score gives 1 where a rule holds, and else 0.
    fn scores(&self, mut pairs: Vec<Pair>) -> Result<Vec<f64>> {
        if self.scorer.program.score.is_none() {
            return Ok(self.scorer.first_rules(&pairs)?.into_iter().map(|rule| f64::from(rule.is_some())).collect());
        }
        self.scorer.score(&mut pairs)?;
        Ok(pairs.into_iter().map(|pair| if pair.score.is_nan() { 0.0 } else { pair.score }).collect())
    }
}

struct RowsByRecord {
    bounds: Vec<u32>,
    rows: Vec<u32>,
}

impl RowsByRecord {
    fn new(record_of_row: &[u32], records: usize) -> Self {
        let mut bounds = vec![0; records + 1];
        record_of_row.iter().for_each(|&record| bounds[record as usize] += 1);
        (1..=records).for_each(|record| bounds[record] += bounds[record - 1]);
        let mut rows = vec![0; record_of_row.len()];
        for (row, &record) in record_of_row.iter().enumerate().rev() {
            bounds[record as usize] -= 1;
            rows[bounds[record as usize] as usize] = row as u32;
        }
        Self { bounds, rows }
    }

    fn of(&self, record: u32) -> &[u32] {
        &self.rows[self.bounds[record as usize] as usize..self.bounds[record as usize + 1] as usize]
    }
}
