//! Each record's closest neighbours by the cosine of TF-IDF vectors over words and their 3-grams.

use std::cmp::Reverse;
use std::ops::Range;

use arrow::array::ArrayRef;
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::exact::Part;
use crate::measure::dictionary::warm_up;
use crate::measure::wording::{Vocabulary, Weighted, terms};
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
    let documents = (0..records.len()).into_par_iter().map(|row| {
        let (side, row) = if row < split || sizes.is_one_table() { (0, row) } else { (1, row - split) };
        terms(parts[side].iter().flat_map(|part| part.values(row)))
    });
    let (vectors, term_count) = unit_vectors(documents.collect());
    let search = |queries: Range<usize>, targets: Range<usize>| {
        let queries = queries.start.max(wanted.start)..queries.end.min(wanted.end);
        if queries.is_empty() {
            return Vec::new();
        }
        let index = Index::new(&vectors, term_count, targets, records);
        let scratch = || index.scratch();
        let found = queries
            .into_par_iter()
            .with_min_len(256)
            .map_init(scratch, |scratch, row| index.search(row as u32, k, scratch));
        found.flatten_iter().collect::<Vec<_>>()
    };
    let mut pairs = search(0..split, split..records.len());
    pairs.extend(search(split..records.len(), if sizes.is_one_table() { 0..records.len() } else { 0..split }));
    Ok(pairs)
}

/// Terms are numbered from the rarest, by a rule that row order cannot change.
fn unit_vectors(documents: Vec<Vec<u32>>) -> (Vec<Vec<Weighted>>, usize) {
    let mut vocabulary = Vocabulary::default();
    documents.iter().for_each(|terms| vocabulary.add(terms));
    let ranked = vocabulary.holders().map(|(term, holders)| (holders, term)).sorted_unstable().zip(0..);
    let numbers: HashMap<u32, u32> = ranked.map(|((_, term), number)| (term, number)).collect();
    let vector = |terms: Vec<u32>| {
        let numbered = vocabulary.vector(&terms).into_iter().map(|(term, weight)| (numbers[&term], weight));
        numbered.sorted_unstable_by_key(|&(term, _)| term).collect()
    };
    (documents.into_par_iter().map(vector).collect(), numbers.len())
}

/// The rows that can be found. Each is known by its rank in the order of their records, which settles ties.
struct Index<'a> {
    vectors: &'a [Vec<Weighted>],
    records: &'a [u32],
    rows: Vec<u32>,
    /// For each term, the ranks that have it, with their weights.
    postings: Vec<Vec<Weighted>>,
}

/// A zero for each rank and for each term, and left so after each search.
struct Scratch {
    sums: Vec<f32>,
    weights: Vec<f32>,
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
    fn new(vectors: &'a [Vec<Weighted>], terms: usize, rows: Range<usize>, records: &'a [u32]) -> Self {
        let rows = rows.map(|row| row as u32).sorted_by_key(|&row| records[row as usize]).collect_vec();
        let mut postings = vec![Vec::new(); terms];
        for (rank, &row) in (0..).zip(&rows) {
            for &(term, weight) in &vectors[row as usize] {
                postings[term as usize].push((rank, weight));
            }
        }
        Self { vectors, records, rows, postings }
    }

    fn scratch(&self) -> Scratch {
        Scratch { sums: vec![0.0; self.rows.len()], weights: vec![0.0; self.postings.len()] }
    }

    fn search(&self, row: u32, k: usize, Scratch { sums, weights }: &mut Scratch) -> Vec<(u32, u32)> {
        let (vector, record) = (&self.vectors[row as usize], self.records[row as usize]);
        let rank_after = |is_before: fn(&u32, &u32) -> bool| {
            self.rows.partition_point(|&other| is_before(&self.records[other as usize], &record)) as u32
        };
        let own = rank_after(u32::lt)..rank_after(u32::le);
        let mut budget = if self.vectors.len() <= EXACT_UP_TO { usize::MAX } else { POSTINGS_READ };
        let (mut touched, mut count, mut read_all) = (vec![0; budget.min(self.rows.len()) + 1], 0, true);
        for &(term, weight) in vector {
            let mut postings = self.postings[term as usize].as_slice();
            if postings.len() > budget {
                read_all = false;
                if count > k {
                    break;
                }
                // Even the rarest terms are common: take the holders nearest in key order.
                let middle = postings.partition_point(|&(rank, _)| rank < own.start);
                postings = &postings[middle.saturating_sub(budget / 2).min(postings.len() - budget)..][..budget];
            }
            budget -= postings.len();
            for &(rank, other_weight) in postings {
                touched[count] = rank;
                count += usize::from(sums[rank as usize] == 0.0);
                sums[rank as usize] += weight * other_weight;
            }
        }
        let scored = touched[..count].iter().map(|&rank| Find::new(rank, std::mem::take(&mut sums[rank as usize])));
        let mut found = scored.collect_vec();
        found.retain(|find| !own.contains(&(find.rank() as u32)));
        if !read_all {
            keep_best(&mut found, k.saturating_mul(FINDS_PER_NEIGHBOUR));
            let other = |find: &Find| &self.vectors[self.rows[find.rank()] as usize];
            warm_up(found.iter().flat_map(|find| other(find).iter().step_by(8)).map(|&(term, _)| term));
            vector.iter().for_each(|&(term, weight)| weights[term as usize] = weight);
            for find in &mut found {
                let cosine = other(find).iter().fold(0.0, |sum, &(term, weight)| sum + weights[term as usize] * weight);
                *find = Find::new(find.rank() as u32, cosine);
            }
            vector.iter().for_each(|&(term, _)| weights[term as usize] = 0.0);
        }
        keep_best(&mut found, k);
        found.into_iter().map(|find| (row, self.rows[find.rank()])).collect()
    }
}

fn keep_best(found: &mut Vec<Find>, count: usize) {
    if found.len() > count {
        found.select_nth_unstable_by_key(count, |&find| Reverse(find));
        found.truncate(count);
    }
}
