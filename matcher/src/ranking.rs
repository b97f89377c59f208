//! `best`: the candidates of a left record compete, and only the winner can be linked.

use hil_model::Label;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::pair::{Link, strongest_first};
use crate::program::{Program, Test, score_floor};

/// In a look-up, the best candidate must lead a rival that could be right by this much.
pub const LEAST_LEAD: f64 = 0.2;

/// Only so many candidates of a record compete, unless more are to be listed.
const MOST_RIVALS: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranking {
    /// How many candidates of each left record are listed.
    pub count: usize,
    /// The least lead of a winner that is linked.
    pub lead: f64,
    /// A text column of the right side. Two candidates are no rivals if one has all of the other's words in it.
    pub rivals_by: Option<usize>,
    /// A pair that is decided does not compete: it wins, or is left out.
    pub decisions: Vec<Label>,
}

/// What became of a left record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Matched,
    /// Its best candidate and a rival would each be linked without the other.
    Ambiguous,
    Unmatched,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Ambiguous => "ambiguous",
            Self::Unmatched => "none",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ranked {
    /// With its score among its rivals.
    pub link: Link,
    /// From 1.
    pub rank: u32,
    /// Over the next rival, or over 0.
    pub lead: f64,
    pub verdict: Verdict,
}

impl Ranked {
    pub fn is_linked(&self) -> bool {
        self.rank == 1 && self.verdict == Verdict::Matched
    }
}

/// A candidate, as it scores on its own.
#[derive(Clone, Copy, Debug)]
pub struct Contender {
    pub link: Link,
    /// The logarithm of its odds, if its score is a chance.
    pub bits: Option<f64>,
}

impl Program {
    /// With a last rule that always holds, so that it links every candidate that passes the checks.
    #[must_use]
    pub fn for_ranking(&self) -> Self {
        let rules = self.rules.iter().cloned().chain([Test::Constant(Some(true))]).collect();
        Self { rules, review: None, ..self.clone() }
    }

    /// A pair that meets a rule with no threshold on the score goes before those that only meet later rules.
    fn precedence(&self, link: &Link) -> u32 {
        let is_outright = |&rule: &u32| self.rules.get(rule as usize).is_some_and(|rule| !rule.uses_score());
        link.rule.filter(is_outright).unwrap_or(u32::MAX)
    }
}

impl Ranking {
    /// The best of one record's candidates. Equals stay in their order.
    pub fn compete(
        &self,
        program: &Program,
        mut all: Vec<Contender>,
        are_rivals: impl Fn(&Link, &Link) -> bool,
    ) -> Vec<Ranked> {
        let strength = |contender: &Contender| contender.bits.unwrap_or(contender.link.score);
        let precedence = |contender: &Contender| program.precedence(&contender.link);
        all.sort_by(|a, b| precedence(a).cmp(&precedence(b)).then(strongest_first(strength(a), strength(b))));
        all.truncate(MOST_RIVALS.max(self.count + 1));
        // A candidate must share its chance with all that are better, and with the rivals that are worse.
        let opposes = |own: usize, other: usize| {
            other < own
                || other > own
                    && precedence(&all[own]) == precedence(&all[other])
                    && are_rivals(&all[own].link, &all[other].link)
        };
        let score = |own: usize| {
            let Some(own_bits) = all[own].bits else { return all[own].link.score };
            let others = (0..all.len()).filter(|&other| opposes(own, other)).filter_map(|other| all[other].bits);
            1.0 / others.chain([0.0, own_bits]).map(|bits| (bits - own_bits).exp2()).sum::<f64>()
        };
        // No candidate gets more than one that is ranked above it, or than the winner has left over.
        let mut scores = (0..all.len().min(self.count)).map(score).collect_vec();
        for own in (1..scores.len()).filter(|&own| all[own].bits.is_some()) {
            scores[own] = scores[own].min(scores[own - 1]).min(1.0 - scores[0]);
        }
        let score = |own: usize| scores.get(own).copied().unwrap_or_else(|| score(own).min(scores[scores.len() - 1]));
        let next_rival = |own: usize| (own + 1..all.len()).find(|&other| are_rivals(&all[own].link, &all[other].link));
        let lead = |own: usize| score(own) - next_rival(own).map_or(0.0, score).max(0.0);
        let rule = |own: usize| program.rules.get(all.get(own)?.link.rule? as usize);
        let verdict = match rule(0) {
            None => Verdict::Unmatched,
            Some(own) => {
                let is_contested = next_rival(0).filter(|&rival| opposes(0, rival)).and_then(rule).is_some();
                let is_beaten = is_contested && !(lead(0) > 0.0 && lead(0) >= self.lead);
                match (is_beaten || score(0) < score_floor([own]), is_contested) {
                    (false, _) => Verdict::Matched,
                    (true, true) => Verdict::Ambiguous,
                    (true, false) => Verdict::Unmatched,
                }
            }
        };
        let ranked = |own: usize| {
            let link = Link { score: score(own), rule: rule(own).and(all[own].link.rule), ..all[own].link };
            Ranked { link, rank: own as u32 + 1, lead: lead(own), verdict }
        };
        (0..all.len().min(self.count)).map(ranked).collect()
    }
}
