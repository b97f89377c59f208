//! Learning while a steward answers: a quick refit on a pool of pairs, for the next questions and a preview.

use foldhash::HashMap;
use itertools::Itertools;

use crate::pool::{Pool, Status};
use crate::questions::{Answer, questions};
use crate::teaching::{Weights, teach};
use crate::{Kinds, Observations, Tunables, chance};

/// Whether more answers would help goes by so many of the latest.
const LATEST: usize = 20;

/// They would not if no more of those than this went against the result, and they changed no more of the links than that.
const FEW_SURPRISES: usize = 2;
const FEW_CHANGES: f64 = 0.01;

pub struct ActiveLearner {
    pool: Pool,
    /// The comparison vectors are of the pool's pairs. Without them the scores stay as they are.
    model: Option<(Weights, Observations)>,
    threshold: f64,
    /// Whether the left records have one partner each, and whether the right ones do.
    single: [bool; 2],
    places: HashMap<[u32; 2], usize>,
}

/// What the answers so far would do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlook {
    /// Each with its score.
    pub questions: Vec<([u32; 2], f64)>,
    /// How many of the new answers go against the result.
    pub corrections: usize,
    /// The pairs, other than those answered, that the new weights link and unlink.
    pub gained: usize,
    pub lost: usize,
    pub is_settled: bool,
}

fn ordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

impl ActiveLearner {
    pub fn new(pool: Pool, model: Option<(Weights, Observations)>, threshold: f64, single: [bool; 2]) -> Self {
        let places = pool.pairs.iter().enumerate().map(|(place, pair)| (ordered(pair.records), place)).collect();
        Self { pool, model, threshold, single, places }
    }

    /// The result and its weights have taken in the `learned` answers, but not the `new` ones, which are in order.
    pub fn outlook(&self, learned: &[Answer], new: &[Answer], most: usize, tunables: &Tunables) -> Outlook {
        let (pool, answers) = (self.rescored(learned, new, tunables), [learned, new].concat());
        let is_wrong =
            |&&(ends, same): &&Answer| ends.iter().map(|&end| pool.records[end as usize].entity).all_equal() != same;
        let answered: foldhash::HashSet<_> = answers.iter().map(|&(ends, _)| ordered(ends)).collect();
        let links_only_in = |one: &Pool, other: &Pool| {
            let pairs = one.pairs.iter().zip(&other.pairs);
            let own = pairs.filter(|(own, other)| own.status == Status::Linked && other.status != Status::Linked);
            own.filter(|(own, _)| !answered.contains(&ordered(own.records))).count()
        };
        let is_settled = new.split_last_chunk::<LATEST>().is_some_and(|(earlier, latest)| {
            let (before, links) = (self.rescored(learned, earlier, tunables), pool.link_count() as f64);
            let changes = links_only_in(&pool, &before) + links_only_in(&before, &pool);
            latest.iter().filter(is_wrong).count() <= FEW_SURPRISES && changes as f64 <= FEW_CHANGES * links
        });
        let kinds = self.model.as_ref().map(|(weights, seen)| Kinds::new(&pool, 0..pool.pairs.len(), seen, weights));
        let asked = questions(&pool, &kinds.unwrap_or_default(), &answers, most, &tunables.asking).into_iter();
        Outlook {
            questions: asked.map(|pair| (pool.pairs[pair].records, pool.pairs[pair].score)).collect(),
            corrections: new.iter().filter(is_wrong).count(),
            gained: links_only_in(&pool, &self.pool),
            lost: links_only_in(&self.pool, &pool),
            is_settled,
        }
    }

    fn rescored(&self, learned: &[Answer], new: &[Answer], tunables: &Tunables) -> Pool {
        let mut pool = self.pool.clone();
        pool.refuse_beaten(self.single);
        let Some((weights, seen)) = &self.model else { return pool };
        // A pair that something other than its score has decided says nothing of that.
        let by_score = |answers: &[Answer]| {
            let placed = answers.iter().filter_map(|&(ends, same)| Some((*self.places.get(&ordered(ends))?, same)));
            let is_telling = |&(pair, _): &(usize, bool)| match pool.pairs[pair].status {
                Status::Linked => pool.entities(pair).iter().all_equal(),
                status => status == Status::Unlinked,
            };
            placed.filter(is_telling).collect_vec()
        };
        let (new, learned) = (by_score(new), by_score(learned).into_iter().map(|(pair, _)| pair).collect_vec());
        if new.is_empty() {
            return pool;
        }
        let (before, after) =
            (weights.scores(seen), teach(seen, &new, weights, &learned, &tunables.teaching).scores(seen));
        pool.clone_from(&self.pool);
        for (place, pair) in pool.pairs.iter_mut().enumerate() {
            let is_by_rule = pair.status == Status::Linked && chance(before[place].into()) < self.threshold;
            if !is_by_rule {
                pair.score = chance(after[place].into());
                pair.status = match pair.status {
                    _ if pair.score < self.threshold => Status::Unlinked,
                    Status::Unlinked if !seen.pairs[place].is_ruled_out() => Status::Linked,
                    Status::Unlinked => Status::Refused,
                    status => status,
                };
            }
        }
        pool.refuse_beaten(self.single);
        pool
    }
}
