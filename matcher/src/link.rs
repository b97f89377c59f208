//! Candidates in, links out.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::blocking::{Candidates, Census, Key, Skipped};
use crate::limits::{BATCH_PAIRS, MAX_LINKS};
use crate::pair::{Link, strongest_first};
use crate::program::{Program, score_floor};
use crate::{Error, Limit, Pair, Ranked, Ranking, Result, Scorer, Tables};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkPlan {
    pub program: Program,
    /// With no keys, blocks are derived from the program.
    pub keys: Vec<Key>,
    pub limit: Option<Limit>,
    pub ranking: Option<Ranking>,
}

/// Links and pairs for review are in the order of their left and then right record.
#[derive(Debug, Default)]
pub struct Linked {
    pub links: Vec<Link>,
    pub review: Vec<Link>,
    pub candidates: u64,
    pub skipped: Vec<Skipped>,
    /// By key.
    pub census: Vec<Census>,
    /// Some candidates with their scores and no rule, in no order, if those were [sampled](Candidates::sampled).
    pub sample: Vec<Link>,
    /// Under a [`Ranking`], the best candidates of each left record, in the order of those records and then by rank.
    pub ranked: Vec<Ranked>,
}

/// Links the candidates, one partition of their rows at a time.
pub fn link(program: &Program, tables: &Tables, candidates: Candidates, limit: Option<Limit>) -> Result<Linked> {
    let mut linked = link_unordered(program, tables, &candidates)?;
    let (records, skipped, census) = candidates.finish();
    let right_start = tables.sizes.right_start();
    let ends = |link: &Link| (records[link.left as usize], records[right_start + link.right as usize]);
    linked.put_in_order(ends);
    if let Some(limit) = limit {
        let (kept, tied) = limit.enforce(linked.links, records.len(), ends);
        linked.links = kept;
        linked.review.extend(tied);
        linked.put_in_order(ends);
    }
    Ok(Linked { skipped, census, ..linked })
}

/// Every pair of rows that is linked or doubted, in no order.
pub fn link_unordered(program: &Program, tables: &Tables, candidates: &Candidates) -> Result<Linked> {
    let (found, mut batches, mut scored) = (AtomicUsize::new(0), Vec::new(), Vec::new());
    candidates.for_each_partition(tables, |rows, tiles| {
        let partition = tables.partition(program, rows)?;
        let link_tile = |tile| {
            let mut pairs = candidates.pairs(tile);
            let (count, sampled) = (pairs.len() as u64, candidates.sample(&pairs));
            pairs.iter_mut().for_each(|pair| *pair = partition.own(*pair));
            partition.scorer.score_contenders(&mut pairs)?;
            pairs.retain(|pair| pair.score != f64::NEG_INFINITY);
            let (mut links, mut review) = decide(&partition.scorer, &pairs)?;
            if found.fetch_add(links.len() + review.len(), Relaxed) > MAX_LINKS {
                return Err(Error::TooManyLinks);
            }
            for link in links.iter_mut().chain(&mut review) {
                (link.left, link.right) = partition.outer(link.left, link.right);
            }
            Ok(((links.into_boxed_slice(), review.into_boxed_slice(), count), sampled))
        };
        let mut sample = Vec::new();
        for (batch, sampled) in tiles.par_iter().with_max_len(1).map(link_tile).collect::<Result<Vec<_>>>()? {
            batches.push(batch);
            sample.extend(sampled.into_iter().map(|pair| partition.own(pair)));
        }
        sample
            .par_chunks_mut(BATCH_PAIRS)
            .try_for_each(|pairs| partition.scorer.score_above(pairs, f64::NEG_INFINITY))?;
        scored.extend(sample.iter().map(|pair| {
            let (left, right) = partition.outer(pair.left, pair.right);
            Link { left, right, score: pair.score, rule: None }
        }));
        Ok(())
    })?;
    let mut linked = Linked { sample: scored, ..Linked::default() };
    linked.links.reserve_exact(batches.iter().map(|(links, ..)| links.len()).sum());
    for (links, review, count) in batches {
        linked.links.extend(links);
        linked.review.extend(review);
        linked.candidates += count;
    }
    Ok(linked)
}

impl Linked {
    /// Leaves each two records once. `ends` gives the records of a pair of rows.
    pub fn put_in_order(&mut self, ends: impl Fn(&Link) -> (u32, u32) + Sync) {
        put_in_order(&mut self.links, &ends);
        // A record of several rows can be linked by one pair of rows and doubted by another.
        self.review.retain(|doubt| self.links.binary_search_by_key(&ends(doubt), &ends).is_err());
        put_in_order(&mut self.review, &ends);
    }
}

/// The links among scored pairs, and the pairs for review.
fn decide(scorer: &Scorer, pairs: &[Pair]) -> Result<(Vec<Link>, Vec<Link>)> {
    let as_link = |pair: &Pair, rule| Link { left: pair.left, right: pair.right, score: pair.score, rule };
    let rules = scorer.first_rules(pairs)?;
    let matched: Vec<Pair> =
        pairs.iter().zip(&rules).filter(|(_, rule)| rule.is_some()).map(|(pair, _)| *pair).collect();
    let mut passes = scorer.pass_checks(&matched)?.into_iter();
    let (mut links, mut unlinked, mut their_rules) = (Vec::new(), Vec::new(), Vec::new());
    for (pair, rule) in pairs.iter().zip(rules) {
        if rule.is_some() && passes.next() == Some(true) {
            links.push(as_link(pair, rule));
        } else if scorer.program.review.is_some() {
            unlinked.push(*pair);
            their_rules.push(rule);
        }
    }
    let doubts = unlinked.iter().zip(their_rules).zip(scorer.need_review(&unlinked)?);
    Ok((links, doubts.filter(|(_, doubtful)| *doubtful).map(|((pair, rule), _)| as_link(pair, rule)).collect()))
}

/// Sorts by record, and keeps the best link where several pairs of rows join the same two records.
fn put_in_order(links: &mut Vec<Link>, ends: impl Fn(&Link) -> (u32, u32) + Sync) {
    let mut keyed: Vec<((u32, u32), Link)> = links.par_iter().map(|link| (ends(link), *link)).collect();
    keyed.par_sort_unstable_by(|(a_ends, a), (b_ends, b)| {
        let best_first =
            || strongest_first(a.score, b.score).then((a.rule, a.left, a.right).cmp(&(b.rule, b.left, b.right)));
        a_ends.cmp(b_ends).then_with(best_first)
    });
    keyed.dedup_by_key(|(ends, _)| *ends);
    links.clear();
    links.extend(keyed.into_iter().map(|(_, link)| link));
}

/// The score from which a rule that goes by the score holds, if there is such a rule.
pub fn link_threshold(program: &Program) -> Option<f64> {
    program.rules.iter().map(|rule| score_floor([rule])).filter(|floor| floor.is_finite()).reduce(f64::min)
}

impl Candidates {
    /// What linking would say of the blocks, with no pair scored.
    pub fn unscored(self) -> Linked {
        let candidates = self.upper_count();
        let (_, skipped, census) = self.finish();
        Linked { candidates, skipped, census, ..Linked::default() }
    }
}
