//! Full disjunction: every connected combination of rows that agree on the columns that they share.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Argument, MAX_COMBINATIONS, MAX_RESULTS_PER_ROW, too_many};
use crate::Result;
use crate::coded::{Coded, NULL};

/// Rows by their values in some columns. A row with a null there joins nothing.
pub(super) struct JoinIndex {
    columns: Vec<usize>,
    rows: HashMap<Vec<u32>, Vec<u32>>,
}

impl JoinIndex {
    pub fn new(table: &Coded, rows: impl IntoIterator<Item = u32>, columns: Vec<usize>) -> Self {
        let mut index = Self { columns, rows: HashMap::default() };
        for row in rows {
            if let Some(key) = index.key(table.row(row)) {
                index.rows.entry(key).or_default().push(row);
            }
        }
        index
    }

    fn key(&self, row: &[u32]) -> Option<Vec<u32>> {
        let key = self.columns.iter().map(|&column| row[column]).collect_vec();
        (!key.is_empty() && !key.contains(&NULL)).then_some(key)
    }

    pub fn partners(&self, row: &[u32]) -> &[u32] {
        self.key(row).and_then(|key| self.rows.get(&key)).map_or(&[], Vec::as_slice)
    }

    fn agree(&self, a: &[u32], b: &[u32]) -> bool {
        self.columns.iter().all(|&column| a[column] != NULL && a[column] == b[column])
    }
}

/// Some combinations are not maximal, since each grows only towards later arguments; those are subsumed.
pub(super) fn combine(table: &Coded, arguments: &[Argument]) -> Result<Coded> {
    let distinct = |argument: &Argument| argument.rows.clone().unique_by(|&row| table.row(row)).collect_vec();
    let rows = arguments.iter().map(distinct).collect_vec();
    // The rows of `to`, by the columns that it shares with `from`.
    let index = |from: usize, to: usize| {
        let shared = arguments[from].columns.iter().copied().filter(|column| arguments[to].columns.contains(column));
        JoinIndex::new(table, rows[to].iter().copied().filter(|_| from != to && to > 0), shared.collect())
    };
    let count = arguments.len();
    let indexes = (0..count).map(|from| (0..count).map(|to| index(from, to)).collect_vec()).collect_vec();

    let mut results = Coded::empty(table.width());
    for (first, start) in rows.iter().enumerate().flat_map(|(first, rows)| rows.iter().map(move |&row| (first, row))) {
        let direct: usize = indexes[first].iter().map(|index| index.partners(table.row(start)).len()).sum();
        // Each result is reached through its parts, of which a star of arguments has very many.
        let most_steps = (MAX_RESULTS_PER_ROW + direct) * count * count;
        let mut most_results = MAX_RESULTS_PER_ROW + direct;
        let mut seen: HashSet<Vec<(usize, u32)>> = HashSet::default();
        let mut pending = vec![vec![(first, start)]];
        while let Some(combination) = pending.pop() {
            let mut maximal = true;
            let missing = (first + 1..count).filter(|to| combination.iter().all(|(from, _)| from != to));
            for to in missing {
                let Some(&(from, row)) = combination.iter().find(|(from, _)| !indexes[*from][to].columns.is_empty())
                else {
                    continue;
                };
                let fits = |&&new: &&u32| {
                    combination.iter().all(|&(from, row)| indexes[from][to].agree(table.row(row), table.row(new)))
                };
                for &new in indexes[from][to].partners(table.row(row)).iter().rev().filter(fits) {
                    maximal = false;
                    let grown = combination.iter().copied().chain([(to, new)]).sorted_unstable().collect_vec();
                    if seen.insert(grown.clone()) {
                        pending.push(grown);
                    }
                }
                // If nothing left out could conflict with this argument, every maximal combination includes it.
                let covered =
                    |column: &usize| combination.iter().any(|(from, _)| arguments[*from].columns.contains(column));
                let elsewhere =
                    |column: &usize| (0..count).any(|other| other != to && arguments[other].columns.contains(column));
                if !maximal && arguments[to].columns.iter().all(|column| covered(column) || !elsewhere(column)) {
                    break;
                }
            }
            let members = combination.iter().map(|&(_, row)| row).collect_vec();
            if maximal {
                results.push_coalesced(table, &members);
                most_results -= 1;
            }
            if most_results == 0 || seen.len() > most_steps || results.len() > MAX_COMBINATIONS {
                return Err(too_many(members));
            }
        }
        results.set_origin(start);
    }
    Ok(results)
}
