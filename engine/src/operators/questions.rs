//! `questions`: the pairs whose answers would do most for an entity.

use arrow::array::ArrayRef;
use foldhash::{HashMap, HashSet};
use hil_columns::{Batch, Memory};
use hil_matcher::sample::observe_pairs;
use hil_matcher::{Link, Pair, link_threshold};
use hil_model::{Answer, Asking, Kinds, Pool, PoolPair, PoolRecord, Status, mix, questions};
use hil_transform::failure::Result;
use hil_transform::plan::{self, Pairs};
use indexmap::IndexSet;
use itertools::Itertools;

use super::known_pairs;
use super::link::{Matched, gather};
use crate::rows::{Rows, identities};
use crate::scan::{RecordHash, Scan, Scanner, record_hash};

const MOST_QUESTIONS: usize = 200;

/// The questions are chosen among so many of the weakest links, and of each other kind of pair.
const MOST_LINKS: usize = 50_000;
const MOST_OTHERS: usize = 5_000;

/// A pair of rows, with the chance that it is a match.
#[derive(Clone, Copy)]
pub struct Scored {
    pub link: Link,
    pub chance: f64,
    pub status: Status,
}

impl Scored {
    /// A link without a score has only its rules to go by, and so has a pair that a rule links whatever it scores.
    pub fn new(link: Link, status: Status, is_doubtful: bool, threshold: Option<f64>) -> Self {
        let chance = match status {
            _ if threshold.is_some_and(|least| status == Status::Unlinked || link.score >= least) => link.score,
            Status::Linked | Status::Refused => 0.99,
            Status::Unlinked if is_doubtful => 0.5,
            Status::Unlinked => 0.01,
        };
        Self { link, chance: if chance.is_nan() { 0.0 } else { chance.clamp(0.0, 1.0) }, status }
    }
}

/// The weakest links and some others, the pairs for review, and the best of a sample of the other candidates.
pub fn worth_asking(matched: &Matched) -> Result<Vec<Scored>> {
    let threshold = link_threshold(&matched.program);
    let rows = |link: &Link| (link.left, link.right);
    let shuffled = |link: &Link| mix(u64::from(link.left) << 32 | u64::from(link.right));
    let by_score = |a: &Link, b: &Link| a.score.total_cmp(&b.score).then_with(|| shuffled(a).cmp(&shuffled(b)));
    let mut sample: HashMap<_, Link> = matched.linked.sample.iter().map(|link| (rows(link), *link)).collect();
    let mut sampled_links = Vec::new();
    let weakest = matched.each(Pairs::Links).process_results(|links| {
        let links = links.inspect(|link| sampled_links.extend(sample.remove(&rows(link)).map(|_| *link)));
        links.k_smallest_relaxed_by(MOST_LINKS, by_score)
    })?;
    let review = matched.each(Pairs::Review).process_results(|pairs| {
        let pairs = pairs.inspect(|link| _ = sample.remove(&rows(link)));
        pairs.k_smallest_relaxed_by_key(MOST_OTHERS, shuffled)
    })?;
    let links = weakest.chain(sampled_links.into_iter().k_smallest_relaxed_by_key(MOST_OTHERS, shuffled));
    let mut scored = links.map(|link| Scored::new(link, Status::Linked, false, threshold)).collect_vec();
    let best = sample.into_values().filter(|link| threshold.is_none() || !link.score.is_nan());
    let others = review.map(|link| (link, true));
    for (link, is_doubtful) in others.chain(best.k_largest_relaxed_by(MOST_OTHERS, by_score).map(|link| (link, false)))
    {
        let is_refused = link.rule.is_some() || threshold.is_some_and(|least| link.score >= least);
        let status = if is_refused { Status::Refused } else { Status::Unlinked };
        scored.push(Scored::new(link, status, is_doubtful, threshold));
    }
    Ok(scored)
}

pub(crate) struct AskedLink<'a> {
    pub link: &'a plan::Link,
    pub matched: &'a Matched,
    /// Its one or two tables.
    pub sides: &'a [Rows],
}

impl AskedLink<'_> {
    /// The sources and keys of the left and the right side.
    fn identities(&self) -> [Rows; 2] {
        [0, self.sides.len() - 1].map(|side| self.sides[side].identity())
    }
}

/// `members` are the records of the entities.
pub(crate) fn choose(
    members: &Rows,
    links: &[AskedLink],
    decisions: Option<&[ArrayRef]>,
    scanner: &Scanner,
) -> Result<Vec<Batch>> {
    let (mut records, mut scored) = (IndexSet::<RecordHash, foldhash::fast::RandomState>::default(), Vec::new());
    let mut number = |record: RecordHash| records.insert_full(record).0 as u32;
    for (place, link) in links.iter().enumerate() {
        let (pairs, [left, right]) = (worth_asking(link.matched)?, link.identities());
        let lefts = scanner.pick(&left, &pairs.iter().map(|pair| pair.link.left).collect_vec())?;
        let rights = scanner.pick(&right, &pairs.iter().map(|pair| pair.link.right).collect_vec())?;
        let ends = identities(&lefts).zip(identities(&rights)).map(|(a, b)| [a, b].map(record_hash).map(&mut number));
        scored.extend(pairs.into_iter().zip(ends).map(|(pair, ends)| (place, pair, ends)));
    }
    let scored = scored.into_iter().unique_by(|&(.., [a, b])| (a.min(b), a.max(b))).collect_vec();
    let answers = decisions.into_iter().flat_map(known_pairs::answered);
    let answers = answers.map(|(ends, same)| (ends.map(record_hash).map(&mut number), same)).collect_vec();

    let known = memberships(members, records.iter().copied().collect(), scanner)?;
    let record = |(&record, (entity, size)): (&RecordHash, (i64, usize))| PoolRecord {
        entity: entity as u64,
        size,
        seed: record as u64,
    };
    let pair = |&(_, scored, records): &(usize, Scored, [u32; 2])| PoolPair {
        records,
        score: scored.chance,
        status: scored.status,
    };
    let mut pool =
        Pool { records: records.iter().zip(known).map(record).collect(), pairs: scored.iter().map(pair).collect() };
    let mut kinds = Kinds::default();
    if let ([only], false) = (links, scored.is_empty()) {
        pool.refuse_beaten(only.link.single_sides());
        kinds = kinds_of(only.matched, &pool, &scored.iter().map(|entry| entry.1.link).collect_vec(), &answers)?;
    }
    let asked = questions(&pool, &kinds, &answers, MOST_QUESTIONS, &Asking::default());
    let asked = asked.into_iter().map(|pair| (scored[pair].0, scored[pair].1.link)).collect_vec();

    let mut batches = Vec::new();
    for run in asked.chunk_by(|a, b| a.0 == b.0) {
        let asked = &links[run[0].0];
        let picked = |identity: Rows, row: fn(&Link) -> u32| {
            let columns = scanner.pick(&identity, &run.iter().map(|(_, pair)| row(pair)).collect_vec())?;
            Result::Ok(Rows::of_arrays(identity.types, &columns))
        };
        let [left, right] = asked.identities();
        let sides = [picked(left, |pair| pair.left)?, picked(right, |pair| pair.right)?];
        let pairs = run.iter().zip(0..).map(|(&(_, pair), row)| Link { left: row, right: row, ..pair }).collect_vec();
        let rows = gather(&pairs, sides.each_ref(), &Memory::default())?;
        batches.extend(rows.only(0..5).beside(rows.views(&[asked.link.rule_name(&rows.expr(5))])).batches);
    }
    Ok(batches)
}

/// Among a sample of the pool, whose pairs are `links`, and the pairs that have been answered.
fn kinds_of(matched: &Matched, pool: &Pool, links: &[Link], answers: &[Answer]) -> Result<Kinds> {
    let answered: HashSet<[u32; 2]> = answers.iter().flat_map(|&([a, b], _)| [[a, b], [b, a]]).collect();
    let order = |&pair: &usize| (!answered.contains(&pool.pairs[pair].records), pool.seed(pair));
    let places = (0..links.len()).k_smallest_relaxed_by_key(MOST_OTHERS, order).collect_vec();
    let pairs = places.iter().map(|&place| Pair::new(links[place].left, links[place].right)).collect_vec();
    let observed = observe_pairs(&matched.program, &matched.columns.tables(), &pairs)?;
    Ok(observed.map(|(weights, seen)| Kinds::new(pool, places.into_iter(), &seen, &weights)).unwrap_or_default())
}

/// The id and the size of each record's entity. Both are 0 for a record that a decision names, and is gone.
fn memberships(members: &Rows, records: Vec<RecordHash>, scanner: &Scanner) -> Result<Vec<(i64, usize)>> {
    let mut known = vec![(0, 0); records.len()];
    if !records.is_empty() {
        let members = members.only([0]).beside(members.identity());
        let found: Vec<Vec<(u32, i64, usize)>> = scanner.scan(&Scan::Memberships(records), &members)?;
        found.into_iter().flatten().for_each(|(record, id, size)| known[record as usize] = (id, size));
    }
    Ok(known)
}
