//! What the model sees of the data: some pairs, each with its level under every comparison.

use serde::{Deserialize, Serialize};

use crate::Role;

/// What a `compare` has written, and so what is left to learn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub comparisons: Vec<WrittenComparison>,
    pub prior: Option<f64>,
    /// Whether the data may move the prior, and answers all that is written.
    pub is_start: bool,
    /// Whether only the best candidate of a left record can be linked.
    pub is_ranked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenComparison {
    pub role: Role,
    /// Whether its levels are steps of one similarity.
    pub by_degree: bool,
    /// Of each level and then `else`.
    pub weights: Vec<Option<f64>>,
}

impl Written {
    pub fn is_complete(&self) -> bool {
        !self.is_start
            && self.prior.is_some()
            && self.comparisons.iter().flat_map(|comparison| &comparison.weights).all(Option::is_some)
    }
}

/// A steward's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// Numbered straight through both sides.
    pub rows: (u32, u32),
    pub same: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knowledge {
    Candidate,
    /// It stands for the many pairs that are not candidates.
    Random,
    /// A candidate that fails some checks, with a bit for each of the first 32.
    Refused(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct ObservedPair {
    /// Numbered from 0 within the sample. In two tables, the left one is first.
    pub records: (u32, u32),
    pub knowledge: Knowledge,
    /// How many pairs of the sampled population it stands for. At 0 it only shows what surrounds the others.
    pub weight: f32,
    /// The bits that `by frequency` adds.
    pub rarity: f32,
}

impl ObservedPair {
    pub(crate) fn may_match(&self) -> bool {
        self.knowledge == Knowledge::Candidate
    }

    pub(crate) fn is_ruled_out(&self) -> bool {
        matches!(self.knowledge, Knowledge::Refused(_))
    }

    pub(crate) fn failed_checks(&self) -> u32 {
        if let Knowledge::Refused(checks) = self.knowledge { checks } else { 0 }
    }

    pub(crate) fn ends(&self) -> [usize; 2] {
        [self.records.0 as usize, self.records.1 as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Observations {
    pub written: Written,
    pub pairs: Vec<ObservedPair>,
    /// For each pair, under each comparison: its level from 0, a fraction between two levels that go by degree, or
    /// NaN where a value is missing.
    pub levels: Vec<f32>,
    /// The places of the pairs that have a label, and whether each is a match.
    pub answers: Vec<(usize, bool)>,
    /// How many records the pairs are numbered over.
    pub records: usize,
    /// The records of the whole relation, and of the second if there are two.
    pub sizes: (usize, Option<usize>),
    /// The share of all pairs that the weights add up to.
    pub share: f64,
    /// For each comparison whose values were counted, how many of all pairs are equal, and so on its first level.
    pub equal_pairs: Vec<Option<f64>>,
}

/// A number for each level of each comparison, `else` last.
pub(crate) type ByLevel = Vec<Vec<f64>>;

/// However few the records, a match needs the evidence that would pick out one of this many.
const FEWEST_RECORDS: usize = 32;

impl Observations {
    pub fn empty(written: Written, sizes: (usize, Option<usize>), share: f64) -> Self {
        let (pairs, levels, answers) = Default::default();
        Self {
            equal_pairs: vec![None; written.comparisons.len()],
            written,
            pairs,
            levels,
            answers,
            records: 0,
            sizes,
            share,
        }
    }

    /// The comparison vector of a pair.
    #[inline]
    pub fn levels_of(&self, pair: usize) -> &[f32] {
        let width = self.written.comparisons.len();
        &self.levels[pair * width..][..width]
    }

    /// Some of its pairs, with no answers.
    pub(crate) fn only(&self, pairs: impl Iterator<Item = usize>) -> Self {
        let mut some = Self { records: self.records, ..Self::empty(self.written.clone(), self.sizes, self.share) };
        for pair in pairs {
            some.pairs.push(self.pairs[pair]);
            some.levels.extend(self.levels_of(pair));
        }
        some
    }

    /// As if the link did not have these checks.
    pub(crate) fn without_checks(&self, checks: u32) -> Self {
        let mut seen = self.clone();
        for pair in seen.pairs.iter_mut().filter(|pair| pair.is_ruled_out()) {
            let failed = pair.failed_checks() & !checks;
            pair.knowledge = if failed == 0 { Knowledge::Candidate } else { Knowledge::Refused(failed) };
        }
        seen
    }

    /// As if no weight were written.
    pub(crate) fn all_open(&self) -> Self {
        let mut seen = self.clone();
        seen.written.comparisons.iter_mut().for_each(|comparison| comparison.weights.fill(None));
        seen.written.prior = None;
        seen
    }

    pub(crate) fn is_one_table(&self) -> bool {
        self.sizes.1.is_none()
    }

    /// The bits that pick out one record of the larger table.
    pub(crate) fn identifying_bits(&self) -> f64 {
        (self.sizes.0.max(self.sizes.1.unwrap_or(0)).max(FEWEST_RECORDS) as f64).log2()
    }

    /// How many pairs these stand for.
    pub(crate) fn mass(&self, pairs: impl IntoIterator<Item = usize>) -> f64 {
        pairs.into_iter().map(|pair| f64::from(self.pairs[pair].weight)).sum()
    }

    /// How many pairs are on each level, where each pair comes with what it counts for.
    pub(crate) fn level_counts(&self, pairs: impl Iterator<Item = (usize, f64)>) -> ByLevel {
        let mut counts: ByLevel =
            self.written.comparisons.iter().map(|comparison| vec![0.0; comparison.weights.len()]).collect();
        for (pair, weight) in pairs {
            for (counts, &level) in counts.iter_mut().zip(self.levels_of(pair)) {
                shares(level).for_each(|(level, share)| counts[level] += share * weight);
            }
        }
        counts
    }

    /// For each comparison, the equal pairs that the sample should stand for and does not, if that is most of them.
    /// Equal birth dates are so rare that the random pairs may have none, and they would then look like proof of a match.
    pub(crate) fn unsampled_equal_pairs(&self) -> Vec<f64> {
        let sampled = self.level_counts(self.pairs.iter().map(|pair| f64::from(pair.weight)).enumerate());
        let unsampled = |(equal, sampled): (&Option<f64>, Vec<f64>)| {
            let unsampled = equal.map_or(0.0, |equal| equal * self.share - sampled[0]);
            if unsampled > sampled[0] { unsampled } else { 0.0 }
        };
        self.equal_pairs.iter().zip(sampled).map(unsampled).collect()
    }
}

/// The one or two whole levels that a level lies between, each with its share. None for a missing value.
#[inline]
pub(crate) fn shares(level: f32) -> impl Iterator<Item = (usize, f64)> {
    let whole = level as usize;
    let below = f64::from(level - whole as f32);
    [(whole, 1.0 - below), (whole + 1, below)].into_iter().filter(|&(_, share)| share > 0.0)
}

/// 0 for a missing value.
#[inline]
pub(crate) fn weight_at(weights: &[f64], level: f32) -> f64 {
    shares(level).map(|(level, share)| share * weights[level]).sum()
}
