//! Learning while a steward answers, on a pool of pairs: the next questions, and a preview of the next run.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::graph::Graph;
use crate::policy::adapt;
use crate::pool::{Answer, Pool, Status};
use crate::questions::questions;
use crate::teaching::{overruled_checks, teach};
use crate::weights::Weights;
use crate::{Kinds, Observations, Pattern, Tunables, bits, chance};

/// Whether more answers would help goes by so many of the latest.
const LATEST: usize = 20;

/// They would not if no more of those than this went against the result, and they changed no more of the links than that.
const FEW_SURPRISES: usize = 2;
const FEW_CHANGES: f64 = 0.01;

pub struct ActiveLearner {
    pool: Pool,
    /// The comparison vectors of the pool's pairs, and the weights that gave its scores.
    seen: Observations,
    weights: Weights,
    threshold: f64,
    /// Whether the left records have one partner each, and whether the right ones do.
    single: [bool; 2],
    places: HashMap<[u32; 2], usize>,
}

/// What a run with all the answers would do to the links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outlook {
    pub gained: usize,
    pub lost: usize,
    /// Whether more answers would gain little.
    pub is_settled: bool,
}

fn ordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

impl ActiveLearner {
    pub fn new(pool: Pool, seen: Observations, weights: Weights, threshold: f64, single: [bool; 2]) -> Self {
        let places = pool.pairs.iter().enumerate().map(|(place, pair)| (ordered(pair.records), place)).collect();
        Self { pool, seen, weights, threshold, single, places }
    }

    /// Each with its score. The weights have taken in the `learned` answers, and are quickly refitted to the `new` ones.
    pub fn questions(
        &self,
        learned: &[Answer],
        new: &[Answer],
        most: usize,
        tunables: &Tunables,
    ) -> Vec<([u32; 2], f64)> {
        let pool = self.rescored(learned, new, tunables);
        let kinds = Kinds::new(&pool, 0..pool.pairs.len(), &self.seen, &self.weights);
        let asked = questions(&pool, &kinds, &[learned, new].concat(), most, &tunables.asking).into_iter();
        asked.map(|pair| (pool.pairs[pair].records, pool.pairs[pair].score)).collect()
    }

    /// It learns as a run does, from the weights and the pattern that the data gave, and at any `threshold` of the user's.
    pub fn outlook(
        &self,
        untaught: &(Weights, Pattern),
        threshold: Option<f64>,
        [learned, new]: [&[Answer]; 2],
        tunables: &Tunables,
    ) -> Outlook {
        let links = |new: &[Answer]| self.links_after(untaught, threshold, &[learned, new].concat(), tunables);
        let now: HashSet<usize> = self.pool.pairs.iter().positions(|pair| pair.status == Status::Linked).collect();
        let next = links(new);
        let is_wrong = |&&(ends, same): &&Answer| {
            ends.map(|end| self.pool.records[end as usize].entity).iter().all_equal() != same
        };
        let is_settled = new.split_last_chunk::<LATEST>().is_some_and(|(earlier, latest)| {
            latest.iter().filter(is_wrong).count() <= FEW_SURPRISES
                && links(earlier).symmetric_difference(&next).count() as f64 <= FEW_CHANGES * now.len() as f64
        });
        Outlook { gained: next.difference(&now).count(), lost: now.difference(&next).count(), is_settled }
    }

    fn placed(&self, answers: &[Answer]) -> impl Iterator<Item = (usize, bool)> {
        answers.iter().filter_map(|&(ends, same)| Some((*self.places.get(&ordered(ends))?, same)))
    }

    /// A rule may link a pair whatever it scores.
    fn is_by_rule(&self, pair: usize, score: f32) -> bool {
        self.pool.pairs[pair].status == Status::Linked && f64::from(score) < bits(self.threshold) - 0.01
    }

    fn links_after(
        &self,
        (untaught, pattern): &(Weights, Pattern),
        threshold: Option<f64>,
        answers: &[Answer],
        tunables: &Tunables,
    ) -> HashSet<usize> {
        let seen = Observations { answers: self.placed(answers).collect(), ..self.seen.clone() };
        let seen = seen.without_checks(overruled_checks(&seen, &tunables.teaching));
        let (weights, policy) = adapt(&seen, untaught.clone(), *pattern, tunables);
        let (before, after) = (self.weights.scores(&seen), weights.scores(&seen));
        let graph = Graph::new(&seen, &after);
        let wins = policy.has_cardinality.then(|| graph.winners(policy.pattern));
        // The rivals that tie for a record all lose, and will tie again.
        let is_tied = |pair: usize| {
            let is_rival = |other: usize| other != pair && after[other] == after[pair];
            policy.pattern.single_ends(&seen.pairs[pair]).any(|end| graph.pairs_of(end).any(is_rival))
        };
        let reaching = graph.reaching(bits(threshold.unwrap_or(policy.threshold)) as f32).iter().copied();
        let by_score = reaching.filter(|&pair| wins.as_ref().is_none_or(|wins| wins[pair] && !is_tied(pair)));
        by_score.chain((0..before.len()).filter(|&pair| self.is_by_rule(pair, before[pair]))).collect()
    }

    fn rescored(&self, learned: &[Answer], new: &[Answer], tunables: &Tunables) -> Pool {
        let (Self { seen, weights, .. }, mut pool) = (self, self.pool.clone());
        pool.refuse_beaten(self.single);
        // A pair that something other than its score has decided says nothing of that.
        let is_telling = |&(pair, _): &(usize, bool)| match pool.pairs[pair].status {
            Status::Linked => pool.entities(pair).iter().all_equal(),
            status => status == Status::Unlinked,
        };
        let learned = self.placed(learned).filter(is_telling).map(|(pair, _)| pair).collect_vec();
        let taught =
            teach(seen, &self.placed(new).filter(is_telling).collect_vec(), weights, &learned, &tunables.teaching);
        let (before, after) = (weights.scores(seen), taught.scores(seen));
        pool.clone_from(&self.pool);
        for (place, pair) in
            pool.pairs.iter_mut().enumerate().filter(|&(place, _)| !self.is_by_rule(place, before[place]))
        {
            pair.score = chance(after[place].into());
            pair.status = match pair.status {
                _ if pair.score < self.threshold => Status::Unlinked,
                Status::Unlinked if !seen.pairs[place].is_ruled_out() => Status::Linked,
                Status::Unlinked => Status::Refused,
                status => status,
            };
        }
        pool.refuse_beaten(self.single);
        pool
    }
}
