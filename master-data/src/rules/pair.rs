//! Linked records, and which of them `cardinality` keeps.

use hil_matcher::Link;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::compile::Rules;

/// Two records that a rule accepts, before `cardinality` and clustering; or two for review.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub link: usize,
    pub left: u32,
    pub right: u32,
    pub score: Option<f64>,
    pub rule: Option<u32>,
    pub is_accepted: bool,
}

impl Pair {
    pub(super) fn of(place: usize, link: &Link, is_accepted: bool) -> Self {
        let score = Some(link.score).filter(|score| !score.is_nan());
        Self { link: place, left: link.left, right: link.right, score, rule: link.rule, is_accepted }
    }

    pub(super) fn between(&self, left: u32, right: u32) -> Link {
        Link { left, right, score: self.score.unwrap_or(f64::NAN), rule: self.rule }
    }

    /// No two pairs share it.
    pub fn place(&self) -> (usize, u32, u32) {
        (self.link, self.left, self.right)
    }

    /// The end that is not `record`.
    pub fn other(&self, record: u32) -> u32 {
        if self.left == record { self.right } else { self.left }
    }

    #[must_use]
    pub fn renumbered(self, number: impl Fn(u32) -> u32) -> Self {
        Self { left: number(self.left), right: number(self.right), ..self }
    }
}

impl Rules {
    /// The links that `cardinality` keeps, and the pairs for review, each in the order of their records.
    ///
    /// Records must be numbered as for [`Self::prepare`], below `records`.
    pub fn settle(&self, pairs: &[Pair], records: usize) -> (Vec<Pair>, Vec<Pair>) {
        let (mut links, mut review) =
            (Vec::new(), pairs.iter().filter(|pair| !pair.is_accepted).copied().collect_vec());
        for (place, link) in self.links.iter().enumerate() {
            let accepted = pairs.iter().filter(|pair| pair.is_accepted && pair.link == place);
            let Some(limit) = link.operator.plan.limit else {
                links.extend(accepted);
                continue;
            };
            let accepted = accepted.map(|pair| pair.between(pair.left, pair.right)).collect();
            let (kept, tied) = limit.enforce(accepted, records, |link| (link.left, link.right));
            links.extend(kept.iter().map(|link| Pair::of(place, link, true)));
            review.extend(tied.iter().map(|link| Pair::of(place, link, true)));
        }
        for pairs in [&mut links, &mut review] {
            pairs.sort_unstable_by_key(Pair::place);
        }
        (links, review)
    }
}
