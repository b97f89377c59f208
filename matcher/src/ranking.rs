//! `best`: the candidates of a left record compete, and only the winner can be linked.

use arrow::array::AsArray;
use foldhash::HashMap;
use hil_model::Label;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::pair::{Link, strongest_first};
use crate::program::{Program, Score, Side, Test, bits};
use crate::{Linked, Pair, Result, Tables, account, score_floor};

/// In a look-up, the best candidate must lead a rival that could be right by this much.
pub const LEAST_LEAD: f64 = 0.2;

/// Only so many candidates of a record compete, unless more are to be listed.
const MOST_RIVALS: usize = 50;

/// A chance that is nearer to 1 has lost its odds to rounding.
const SATURATED: f64 = 1.0 - 1e-12;

/// About the most candidates in [`Linked::sample`].
const SAMPLED: usize = 1 << 16;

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

    /// From the links of [`Program::for_ranking`], in their order, to those of `program`.
    ///
    /// `records` has the record of each row, left rows first.
    pub fn rank(&self, program: &Program, tables: &Tables, records: &[u32], scored: Linked) -> Result<Linked> {
        let right_start = tables.sizes.right_start() as u32;
        let ends = |link: &Link| (records[link.left as usize], records[(right_start + link.right) as usize]);
        let decided = |label: &Label| {
            let (left, right) = (label.rows.0.min(label.rows.1), label.rows.0.max(label.rows.1) - right_start);
            let link = Link { left, right, score: 1.0, rule: None };
            (ends(&link), (link, label.same))
        };
        let decided: HashMap<_, _> = self.decisions.iter().map(decided).collect();
        let chosen = decided.values().filter(|(_, same)| *same).map(|(link, _)| *link).sorted_by_key(ends);
        let chosen = chosen.into_group_map_by(|link| ends(link).0);
        let mut links = scored.links;
        links.retain(|link| !decided.contains_key(&ends(link)) && !chosen.contains_key(&ends(link).0));

        let groups = links.chunk_by(|a, b| ends(a).0 == ends(b).0).collect_vec();
        let is_chance = matches!(program.score, Some(Score::Model(_)));
        let (exact_bits, texts) = (saturated_bits(program, tables, &groups)?, self.texts(tables, is_chance, &groups)?);
        let are_rivals = |a: &Link, b: &Link| {
            texts.get(&a.right).zip(texts.get(&b.right)).is_none_or(|(a, b)| !has_words(a, b) && !has_words(b, a))
        };
        let contender = |&link: &Link| {
            let exact = exact_bits.get(&(link.left, link.right)).copied();
            Contender { link, bits: is_chance.then(|| exact.unwrap_or_else(|| bits(link.score.min(SATURATED)))) }
        };
        let compete = |group: &&[Link]| self.compete(program, group.iter().map(contender).collect(), are_rivals);
        let mut ranked: Vec<Ranked> = groups.par_iter().flat_map_iter(compete).collect();
        for links in chosen.values() {
            let lead = f64::from(links.len() == 1);
            let own = links.iter().zip(1..).map(|(&link, rank)| Ranked { link, rank, lead, verdict: Verdict::Matched });
            ranked.extend(own.take(self.count));
        }
        ranked.par_sort_unstable_by_key(|ranked| (ends(&ranked.link).0, ranked.rank));

        let floor = program.review.as_ref().map_or(f64::INFINITY, |review| score_floor([review]));
        let is_doubtful = |ranked: &&Ranked| match ranked.verdict {
            Verdict::Matched => false,
            Verdict::Ambiguous => ranked.link.rule.is_some(),
            Verdict::Unmatched => ranked.link.score >= floor,
        };
        let mut review = ranked.iter().filter(is_doubtful).map(|ranked| ranked.link).collect_vec();
        review.sort_unstable_by_key(ends);
        let winners = ranked.iter().filter(|ranked| ranked.is_linked());
        let sample = ranked.iter().map(|ranked| Link { rule: None, ..ranked.link });
        let step = ranked.len() / SAMPLED + 1;
        let sample = sample.filter(|link| hil_model::mix(ends(link).0.into()).is_multiple_of(step as u64)).collect();
        Ok(Linked { links: winners.map(|ranked| ranked.link).collect(), review, sample, ranked, ..scored })
    }

    /// By right row, for the candidates that could take some of another's chance.
    fn texts(&self, tables: &Tables, is_chance: bool, groups: &[&[Link]]) -> Result<HashMap<u32, String>> {
        let Some(column) = self.rivals_by else { return Ok(HashMap::default()) };
        let matters = |link: &&Link| !is_chance || link.score >= 0.01;
        let contested = groups.iter().filter(|group| group.iter().filter(matters).nth(1).is_some());
        let rows = contested.flat_map(|group| group.iter().filter(matters)).map(|link| link.right);
        let rows = rows.sorted_unstable().dedup().collect_vec();
        if rows.is_empty() {
            return Ok(HashMap::default());
        }
        let texts = tables.arrays(Side::Right, &[column], &rows)?;
        let texts = texts[0].as_string_view_opt().ok_or(crate::Error::ColumnType(column))?;
        Ok(rows.into_iter().zip(texts).filter_map(|(row, text)| Some((row, text?.to_owned()))).collect())
    }
}

fn has_words(text: &str, of: &str) -> bool {
    of.split_whitespace().all(|word| text.split_whitespace().contains(&word))
}

/// The bits of the pairs that their scores cannot tell apart.
fn saturated_bits(program: &Program, tables: &Tables, groups: &[&[Link]]) -> Result<HashMap<(u32, u32), f64>> {
    let Some(Score::Model(model)) = &program.score else { return Ok(HashMap::default()) };
    let contested = groups.iter().filter(|group| group.iter().filter(|link| link.score > 0.999).nth(1).is_some());
    let saturated = contested.flat_map(|group| group.iter()).filter(|link| link.score > SATURATED);
    let pairs = saturated.map(|link| Pair::new(link.left, link.right)).collect_vec();
    let totals = account(program, tables, &pairs)?.into_iter();
    let totals = totals.map(|account| account.iter().fold(bits(model.prior), |sum, weighed| sum + weighed.bits));
    Ok(pairs.iter().map(|pair| (pair.left, pair.right)).zip(totals).collect())
}
