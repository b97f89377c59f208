//! Each record's closest neighbours by the cosine of TF-IDF vectors over words and their 3-grams.

use std::ops::Range;

use arrow::array::ArrayRef;
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::exact::Part;
use crate::measure::wording::{Vocabulary, Weighted, dot, terms};
use crate::{Result, Sizes};

/// Up to this many records, the search is exact.
const EXACT_UP_TO: usize = 5_000;

/// Past that, a search reads this many postings, rarest terms first, and then scores its best finds in full.
const POSTINGS_READ: usize = 3_000;
const FINDS_PER_NEIGHBOUR: usize = 4;

pub(super) fn pairs(tables: &[Vec<ArrayRef>], k: usize, sizes: Sizes, records: &[u32]) -> Result<Vec<(u32, u32)>> {
    let parts: Vec<Vec<Part>> = tables.iter().map(|columns| Part::all(columns)).try_collect()?;
    let split = sizes.right_start();
    let documents = (0..records.len()).into_par_iter().map(|row| {
        let (side, row) = if row < split || sizes.is_one_table() { (0, row) } else { (1, row - split) };
        terms(parts[side].iter().flat_map(|part| part.values(row)))
    });
    let (vectors, term_count) = unit_vectors(documents.collect());
    let search = |queries: Range<usize>, targets: Range<usize>| {
        let index = Index::new(&vectors, term_count, targets, records);
        let scratch = || vec![0.0; vectors.len()];
        let found =
            queries.into_par_iter().with_min_len(256).map_init(scratch, |sums, row| index.search(row as u32, k, sums));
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

struct Index<'a> {
    vectors: &'a [Vec<Weighted>],
    /// For each term, its rows with their weights, in the order of their records.
    postings: Vec<Vec<Weighted>>,
    records: &'a [u32],
}

impl<'a> Index<'a> {
    fn new(vectors: &'a [Vec<Weighted>], terms: usize, rows: Range<usize>, records: &'a [u32]) -> Self {
        let mut postings = vec![Vec::new(); terms];
        for row in rows.sorted_by_key(|&row| records[row]) {
            for &(term, weight) in &vectors[row] {
                postings[term as usize].push((row as u32, weight));
            }
        }
        Self { vectors, postings, records }
    }

    /// `sums` has a zero for every row, and is left so.
    fn search(&self, row: u32, k: usize, sums: &mut [f32]) -> Vec<(u32, u32)> {
        let (vector, record) = (&self.vectors[row as usize], self.records[row as usize]);
        let mut budget = if self.vectors.len() <= EXACT_UP_TO { usize::MAX } else { POSTINGS_READ };
        let (mut touched, mut read_all) = (Vec::new(), true);
        for &(term, weight) in vector {
            let mut postings = self.postings[term as usize].as_slice();
            if postings.len() > budget {
                read_all = false;
                if touched.len() > k {
                    break;
                }
                // Even the rarest terms are common: take the holders nearest in key order.
                let middle = postings.partition_point(|&(other, _)| self.records[other as usize] < record);
                postings = &postings[middle.saturating_sub(budget / 2).min(postings.len() - budget)..][..budget];
            }
            budget -= postings.len();
            for &(other, other_weight) in postings {
                if sums[other as usize] == 0.0 {
                    touched.push(other);
                }
                sums[other as usize] += weight * other_weight;
            }
        }
        let scored = touched.into_iter().map(|other| (other, std::mem::take(&mut sums[other as usize])));
        let mut found: Vec<Weighted> = scored.filter(|&(other, _)| self.records[other as usize] != record).collect();
        if !read_all {
            self.keep_best(&mut found, k.saturating_mul(FINDS_PER_NEIGHBOUR));
            found.iter_mut().for_each(|(other, score)| *score = dot(vector, &self.vectors[*other as usize]));
        }
        self.keep_best(&mut found, k);
        found.into_iter().map(|(other, _)| (row, other)).collect()
    }

    fn keep_best(&self, found: &mut Vec<Weighted>, count: usize) {
        if found.len() > count {
            let record = |row: u32| self.records[row as usize];
            found.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then_with(|| record(a.0).cmp(&record(b.0))));
            found.truncate(count);
        }
    }
}
