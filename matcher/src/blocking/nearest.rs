//! Each record's closest neighbours by the cosine of TF-IDF vectors over words and their 3-grams.

use std::cmp::Reverse;
use std::ops::Range;

use arrow::array::ArrayRef;
use itertools::Itertools;
use rayon::prelude::*;

use super::documents::{Documents, Postings};
use super::exact::Part;
use crate::measure::dictionary::warm_up;
use crate::{Result, Sizes};

/// Up to this many records, the search is exact.
const EXACT_UP_TO: usize = 5_000;

/// Past that, a search reads this many postings, rarest terms first, and then scores its best finds in full.
const POSTINGS_READ: usize = 3_000;
const FINDS_PER_NEIGHBOUR: usize = 4;

/// The neighbours of the rows in `wanted`.
pub(super) fn pairs(
    tables: &[Vec<ArrayRef>],
    k: usize,
    sizes: Sizes,
    records: &[u32],
    wanted: Range<usize>,
) -> Result<Vec<(u32, u32)>> {
    let parts: Vec<Vec<Part>> = tables.iter().map(|columns| Part::all(columns)).try_collect()?;
    let split = sizes.right_start();
    let documents = Documents::new(records.len(), |row| {
        let (side, row) = if row < split || sizes.is_one_table() { (0, row) } else { (1, row - split) };
        parts[side].iter().flat_map(move |part| part.values(row))
    });
    let search = |queries: Range<usize>, targets: Range<usize>| {
        let queries = queries.start.max(wanted.start)..queries.end.min(wanted.end);
        if queries.is_empty() {
            return Vec::new();
        }
        let index = Index::new(&documents, targets, records);
        // Scratch space is as large as the index, so a thread makes it only a few times.
        let (scratch, run) = (|| index.scratch(), queries.len().div_ceil(8 * rayon::current_num_threads()));
        let found = queries
            .into_par_iter()
            .with_min_len(run.max(256))
            .map_init(scratch, |scratch, row| index.search(row as u32, k, scratch));
        found.flatten_iter().collect::<Vec<_>>()
    };
    let mut pairs = search(0..split, split..records.len());
    pairs.extend(search(split..records.len(), if sizes.is_one_table() { 0..records.len() } else { 0..split }));
    Ok(pairs)
}

/// The rows that can be found. Each is known by its rank in the order of their records, which settles ties.
struct Index<'a> {
    documents: &'a Documents,
    records: &'a [u32],
    rows: Vec<u32>,
    postings: Postings,
}

struct Scratch {
    /// For each rank, a sum that is 0 between searches, and its scale. One cache line serves both.
    sums: Vec<(f32, f32)>,
    /// For each term, 0 between searches.
    weights: Vec<f32>,
    touched: Vec<u32>,
}

/// A rank with its score, in one number that is larger for a better one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Find(u64);

impl Find {
    /// The bits of scores, which are never negative, are in their order.
    fn new(rank: u32, score: f32) -> Self {
        Self(u64::from(score.to_bits()) << 32 | u64::from(!rank))
    }

    fn rank(self) -> usize {
        !(self.0 as u32) as usize
    }
}

impl<'a> Index<'a> {
    fn new(documents: &'a Documents, rows: Range<usize>, records: &'a [u32]) -> Self {
        let rows = rows.map(|row| row as u32).sorted_by_key(|&row| records[row as usize]).collect_vec();
        Self { documents, records, postings: Postings::new(documents, &rows), rows }
    }

    fn scratch(&self) -> Scratch {
        Scratch {
            sums: self.rows.iter().map(|&row| (0.0, self.documents.scales[row as usize])).collect(),
            weights: vec![0.0; self.documents.idf.len()],
            touched: vec![0; self.rows.len().min(EXACT_UP_TO.max(POSTINGS_READ)) + 1],
        }
    }

    fn search(&self, row: u32, k: usize, Scratch { sums, weights, touched }: &mut Scratch) -> Vec<(u32, u32)> {
        let record = self.records[row as usize];
        let rank_after = |is_before: fn(&u32, &u32) -> bool| {
            self.rows.partition_point(|&other| is_before(&self.records[other as usize], &record)) as u32
        };
        let own = rank_after(u32::lt)..rank_after(u32::le);
        // What each use of a term by another row adds to the cosine, but for the scales of the two rows.
        let weighted = |run: &[u32]| (run[0], self.documents.idf[run[0] as usize].powi(2) * run.len() as f32);
        let vector = || self.documents.terms(row).chunk_by(u32::eq).map(weighted);
        let mut budget = if self.records.len() <= EXACT_UP_TO { usize::MAX } else { POSTINGS_READ };
        let (mut count, mut read_all) = (0, true);
        for (term, weight) in vector() {
            let mut postings = self.postings.of(term);
            if postings.len() > budget {
                read_all = false;
                if count > k {
                    break;
                }
                // Even the rarest terms are common: take the holders nearest in key order.
                let middle = postings.partition_point(|&rank| rank < own.start);
                postings = &postings[middle.saturating_sub(budget / 2).min(postings.len() - budget)..][..budget];
            }
            budget -= postings.len();
            for &rank in postings {
                let sum = &mut sums[rank as usize].0;
                touched[count] = rank;
                count += usize::from(*sum == 0.0);
                *sum += weight;
            }
        }
        let scored = touched[..count].iter().map(|&rank| {
            let (sum, scale) = &mut sums[rank as usize];
            Find::new(rank, std::mem::take(sum) * *scale)
        });
        let wanted = if read_all { k } else { k.saturating_mul(FINDS_PER_NEIGHBOUR) };
        let mut found = best(scored, wanted, |find| !own.contains(&(find.rank() as u32)));
        if !read_all {
            let others = found.iter().map(|find| self.documents.terms(self.rows[find.rank()])).collect_vec();
            warm_up(others.iter().flat_map(|terms| terms.iter().step_by(16)).copied());
            vector().for_each(|(term, weight)| weights[term as usize] = weight);
            for (find, terms) in found.iter_mut().zip(others) {
                *find = Find::new(find.rank() as u32, sum_at(weights, terms) * sums[find.rank()].1);
            }
            vector().for_each(|(term, _)| weights[term as usize] = 0.0);
            keep_best(&mut found, k);
        }
        found.into_iter().map(|find| (row, self.rows[find.rank()])).collect()
    }
}

/// In four lanes, so that an addition need not wait for the one before.
fn sum_at(weights: &[f32], terms: &[u32]) -> f32 {
    let ((runs, rest), mut lanes) = (terms.as_chunks::<4>(), [0.0; 4]);
    for run in runs {
        lanes = std::array::from_fn(|lane| lanes[lane] + weights[run[lane] as usize]);
    }
    lanes.into_iter().chain(rest.iter().map(|&term| weights[term as usize])).sum()
}

/// The best `count` that are allowed, in no order. Most finds fall short of those kept so far, and cost one comparison.
fn best(finds: impl Iterator<Item = Find>, count: usize, is_allowed: impl Fn(Find) -> bool) -> Vec<Find> {
    let (mut kept, mut least) = (Vec::new(), Find(0));
    for find in finds {
        if find > least && is_allowed(find) {
            kept.push(find);
            if kept.len() > count.saturating_mul(3) {
                keep_best(&mut kept, count);
                least = kept.iter().copied().min().unwrap_or(least);
            }
        }
    }
    keep_best(&mut kept, count);
    kept
}

fn keep_best(found: &mut Vec<Find>, count: usize) {
    if found.len() > count {
        found.select_nth_unstable_by_key(count, |&find| Reverse(find));
        found.truncate(count);
    }
}
