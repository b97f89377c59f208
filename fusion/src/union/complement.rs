//! Complement union: each maximal set of rows that complement each other becomes one row.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;
use rayon::prelude::*;

use super::{MAX_COMBINATIONS, MAX_RESULTS_PER_ROW, too_many};
use crate::Result;
use crate::coded::{Coded, NULL};
use crate::subsumption::is_small;

type Pairs = Vec<(u32, u32)>;

pub(super) fn complete(table: &Coded) -> Result<Coded> {
    let rows = table.distinct();
    let finder = PairFinder { table, found: AtomicUsize::new(0) };
    let graph = Graph::new(table.len(), finder.among(&rows, &table.most_telling_columns(), false)?);
    let total = AtomicUsize::new(0);
    let parts = rows.par_chunks(1024).map(|rows| {
        let mut results = Coded::empty(table.width());
        for &row in rows {
            // Each set is found from its member with the fewest neighbours, which keeps the search small.
            let rank = |row: u32| (graph.neighbours(row).len(), row);
            let (later, earlier) = graph.neighbours(row).iter().partition(|&&other| rank(other) > rank(row));
            let before = results.len();
            let mut search =
                Search { table, graph: &graph, budget: MAX_RESULTS_PER_ROW + rank(row).0, results: &mut results };
            if !search.extend(&mut vec![row], later, earlier)
                || total.fetch_add(results.len() - before, Relaxed) > MAX_COMBINATIONS
            {
                return Err(too_many([row].into_iter().chain(graph.neighbours(row).iter().copied())));
            }
            results.set_origin(row);
        }
        Ok(results)
    });
    let mut results = Coded::empty(table.width());
    parts.collect::<Result<Vec<_>>>()?.iter().for_each(|part| results.append(part));
    Ok(results)
}

/// Finds the complementing pairs by splitting on one column after another.
///
/// `share` says that the rows in hand are already known to share a value.
struct PairFinder<'a> {
    table: &'a Coded,
    found: AtomicUsize,
}

impl PairFinder<'_> {
    fn among(&self, rows: &[u32], columns: &[usize], share: bool) -> Result<Pairs> {
        // Distinct rows cannot agree on every column, so the columns never run out before the rows do.
        let Some((&column, columns)) = columns.split_first().filter(|_| !is_small(rows, rows)) else {
            return self.directly(rows.iter().copied().tuple_combinations());
        };
        let split = self.table.split(rows, column);
        let values = split.values().filter(|(_, rows)| rows.len() > 1).collect_vec();
        let mut parts: Vec<Pairs> =
            values.into_par_iter().map(|(_, rows)| self.among(rows, columns, true)).collect::<Result<_>>()?;
        let (nulls, across) = rayon::join(
            || self.among(split.nulls(), columns, share),
            || self.across(split.nulls(), split.filled(), columns, share),
        );
        parts.extend([nulls?, across?]);
        Ok(parts.concat())
    }

    fn across(&self, a: &[u32], b: &[u32], columns: &[usize], share: bool) -> Result<Pairs> {
        let every_pair = || a.iter().copied().cartesian_product(b.iter().copied());
        let Some((&column, columns)) = columns.split_first() else {
            // All rows of a side now have one pattern of nulls, and differ only where the other side has none.
            let complement = share && every_pair().next().is_some_and(|(a, b)| self.complement(a, b));
            if complement && a.len() * b.len() > MAX_COMBINATIONS {
                return Err(too_many(a.iter().interleave(b).copied()));
            }
            return if complement { self.directly(every_pair()) } else { Ok(Vec::new()) };
        };
        if is_small(a, b) {
            return self.directly(every_pair());
        }
        let (a, b) = (self.table.split(a, column), self.table.split(b, column));
        let equal = a.shared(&b).into_par_iter().map(|(a, b)| (a, b, true));
        let with_nulls =
            [(a.nulls(), b.nulls(), share), (a.nulls(), b.filled(), share), (a.filled(), b.nulls(), share)];
        let parts = equal.chain(with_nulls).map(|(a, b, share)| self.across(a, b, columns, share));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    fn directly(&self, pairs: impl Iterator<Item = (u32, u32)>) -> Result<Pairs> {
        let pairs = pairs.filter(|&(a, b)| self.complement(a, b)).collect_vec();
        if !pairs.is_empty() && self.found.fetch_add(pairs.len(), Relaxed) + pairs.len() > MAX_COMBINATIONS {
            return Err(too_many(pairs.into_iter().flat_map(<[u32; 2]>::from).unique()));
        }
        Ok(pairs)
    }

    fn complement(&self, a: u32, b: u32) -> bool {
        let (mut share, mut a_fills, mut b_fills) = (false, false, false);
        for (&a, &b) in self.table.row(a).iter().zip(self.table.row(b)) {
            match (a, b) {
                (NULL, NULL) => {}
                (_, NULL) => a_fills = true,
                (NULL, _) => b_fills = true,
                _ if a == b => share = true,
                _ => return false,
            }
        }
        share && a_fills && b_fills
    }
}

struct Graph {
    bounds: Vec<usize>,
    /// Sorted for each row.
    neighbours: Vec<u32>,
}

impl Graph {
    fn new(rows: usize, mut pairs: Pairs) -> Self {
        pairs.extend_from_within(..);
        let half = pairs.len() / 2;
        pairs[half..].iter_mut().for_each(|pair| *pair = (pair.1, pair.0));
        pairs.par_sort_unstable();
        let mut bounds = vec![0; rows + 1];
        pairs.iter().for_each(|&(row, _)| bounds[row as usize + 1] += 1);
        (0..rows).for_each(|row| bounds[row + 1] += bounds[row]);
        Self { bounds, neighbours: pairs.into_iter().map(|(_, neighbour)| neighbour).collect() }
    }

    fn neighbours(&self, row: u32) -> &[u32] {
        &self.neighbours[self.bounds[row as usize]..self.bounds[row as usize + 1]]
    }

    /// The neighbours of `row` that are in the sorted `rows`.
    fn among<'a>(&'a self, row: u32, rows: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
        let neighbours = self.neighbours(row);
        let (few, many) = if neighbours.len() < rows.len() { (neighbours, rows) } else { (rows, neighbours) };
        few.iter().copied().filter(|other| many.binary_search(other).is_ok())
    }
}

/// Bron and Kerbosch (1973), with a pivot.
struct Search<'a> {
    table: &'a Coded,
    graph: &'a Graph,
    budget: usize,
    results: &'a mut Coded,
}

impl Search<'_> {
    /// Reports each maximal set that has `set`, some of `open` and none of `closed`. False if over budget.
    fn extend(&mut self, set: &mut Vec<u32>, mut open: Vec<u32>, mut closed: Vec<u32>) -> bool {
        let graph = self.graph;
        if open.is_empty() {
            if closed.is_empty() {
                self.results.push_coalesced(self.table, set);
                self.budget -= 1;
            }
            return self.budget > 0;
        }
        let pivot =
            open.iter().chain(&closed).copied().max_by_key(|&row| graph.among(row, &open).count()).unwrap_or(open[0]);
        let branches =
            open.iter().copied().filter(|row| graph.neighbours(pivot).binary_search(row).is_err()).collect_vec();
        for row in branches {
            set.push(row);
            if !self.extend(set, graph.among(row, &open).collect(), graph.among(row, &closed).collect()) {
                return false;
            }
            set.pop();
            open.remove(open.partition_point(|&other| other < row));
            closed.insert(closed.partition_point(|&other| other < row), row);
        }
        true
    }
}
