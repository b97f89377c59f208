//! A table whose values are numbers, so that whole rows compare quickly.

use itertools::Itertools;
use rayon::prelude::*;

use crate::cells::Cells;

pub(crate) const NULL: u32 = 0;

#[derive(Clone)]
pub(crate) struct Coded {
    width: usize,
    rows: usize,
    codes: Vec<u32>,
    /// In a table of results, the input row that each was made for.
    pub origins: Vec<u32>,
}

impl Coded {
    pub fn empty(width: usize) -> Self {
        Self { width, rows: 0, codes: Vec::new(), origins: Vec::new() }
    }

    /// The codes are those of [`Cells::codes`].
    pub fn new(columns: &[&Cells], rows: &[u32]) -> Self {
        const WORTH_THREADS: usize = 10_000;
        let columns: Vec<Vec<u32>> = if rows.len() >= WORTH_THREADS {
            columns.par_iter().map(|cells| cells.codes(rows)).collect()
        } else {
            columns.iter().map(|cells| cells.codes(rows)).collect()
        };
        let codes = (0..rows.len()).flat_map(|row| columns.iter().map(move |column| column[row])).collect();
        Self { width: columns.len(), rows: rows.len(), codes, origins: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn row(&self, row: u32) -> &[u32] {
        &self.codes[row as usize * self.width..][..self.width]
    }

    pub fn code(&self, row: u32, column: usize) -> u32 {
        self.codes[row as usize * self.width + column]
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = u32>) {
        self.codes.extend(row);
        self.rows += 1;
    }

    /// Adds a row with the first value that `rows` of `source` have in each column.
    pub fn push_coalesced(&mut self, source: &Coded, rows: &[u32]) {
        let first = |column| rows.iter().map(|&row| source.code(row, column)).find(|&code| code != NULL);
        self.push((0..source.width).map(|column| first(column).unwrap_or(NULL)));
    }

    /// Of the rows that were added since the last call.
    pub fn set_origin(&mut self, origin: u32) {
        self.origins.resize(self.rows, origin);
    }

    pub fn append(&mut self, other: &Coded) {
        self.origins.extend(&other.origins);
        self.codes.extend(&other.codes);
        self.rows += other.rows;
    }

    /// The first of each set of equal rows, in order.
    pub fn distinct(&self) -> Vec<u32> {
        let hash =
            |row: u32| std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), self.row(row));
        let mut hashed = (0..self.rows as u32).map(|row| (hash(row), row)).collect_vec();
        hashed.par_sort_unstable();
        let mut first = vec![false; self.rows];
        for run in hashed.chunk_by(|a, b| a.0 == b.0) {
            for (place, &(_, row)) in run.iter().enumerate() {
                first[row as usize] = !run[..place].iter().any(|&(_, earlier)| self.row(earlier) == self.row(row));
            }
        }
        (0..self.rows as u32).filter(|&row| first[row as usize]).collect()
    }

    /// The columns, starting with those on which two rows are least likely to be compatible.
    pub fn most_telling_columns(&self) -> Vec<usize> {
        const SAMPLE: usize = 2048;
        let sample = (0..self.rows as u32).step_by(self.rows.div_ceil(SAMPLE).max(1)).collect_vec();
        let compatible_pairs = |&column: &usize| -> usize {
            let counts = sample.iter().map(|&row| self.code(row, column)).sorted_unstable().dedup_with_count();
            counts
                .map(|(count, code)| if code == NULL { count * (2 * sample.len() - count) } else { count * count })
                .sum()
        };
        (0..self.width).sorted_by_cached_key(compatible_pairs).collect()
    }

    pub fn split(&self, rows: &[u32], column: usize) -> Split {
        let mut keyed = rows.iter().map(|&row| u64::from(self.code(row, column)) << 32 | u64::from(row)).collect_vec();
        keyed.par_sort_unstable();
        let (codes, rows): (Vec<u32>, _) = keyed.into_iter().map(|keyed| ((keyed >> 32) as u32, keyed as u32)).unzip();
        Split { nulls: codes.partition_point(|&code| code == NULL), codes, rows }
    }
}

/// Rows sorted by one column.
pub(crate) struct Split {
    codes: Vec<u32>,
    rows: Vec<u32>,
    nulls: usize,
}

impl Split {
    pub fn nulls(&self) -> &[u32] {
        &self.rows[..self.nulls]
    }

    pub fn filled(&self) -> &[u32] {
        &self.rows[self.nulls..]
    }

    /// Each value with the rows that have it.
    pub fn values(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let mut start = self.nulls;
        self.codes[start..].chunk_by(u32::eq).map(move |run| {
            start += run.len();
            (run[0], &self.rows[start - run.len()..start])
        })
    }

    /// For each value that both have, the rows of each.
    pub fn shared<'a>(&'a self, other: &'a Split) -> Vec<(&'a [u32], &'a [u32])> {
        let joined = self.values().merge_join_by(other.values(), |a, b| a.0.cmp(&b.0));
        joined.filter_map(|values| values.both()).map(|(a, b)| (a.1, b.1)).collect()
    }
}
