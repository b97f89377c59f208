//! Removing the rows that say nothing that another does not.
//!
//! Rows are split by one column after another. A row with a value there can only be subsumed by rows with that
//! value, so the sets shrink quickly, and only small ones are compared pair by pair.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::coded::{Coded, NULL};

/// Comparing directly is quicker than splitting, up to this many pairs for each row.
pub(crate) const DIRECT_PAIRS_PER_ROW: usize = 4;

pub(crate) fn is_small(a: &[u32], b: &[u32]) -> bool {
    a.len() * b.len() <= DIRECT_PAIRS_PER_ROW * (a.len() + b.len())
}

/// The rows that are neither subsumed nor a repeat of an earlier one, in order.
pub(crate) fn survivors(table: &Coded) -> Vec<u32> {
    let rows = table.distinct();
    let columns = if is_small(&rows, &rows) { Vec::new() } else { table.most_telling_columns() };
    let search = Search { table, subsumed: (0..table.len()).map(|_| AtomicBool::new(false)).collect() };
    search.mark(&rows, &rows, &columns);
    rows.into_iter().filter(|&row| !search.subsumed[row as usize].load(Relaxed)).collect()
}

struct Search<'a> {
    table: &'a Coded,
    subsumed: Vec<AtomicBool>,
}

impl Search<'_> {
    /// Marks the `suspects` that one of `others` subsumes.
    fn mark(&self, suspects: &[u32], others: &[u32], columns: &[usize]) {
        let Some((&column, columns)) = columns.split_first().filter(|_| !is_small(suspects, others)) else {
            for &suspect in suspects {
                if others.iter().any(|&other| other != suspect && self.subsumes(other, suspect)) {
                    self.subsumed[suspect as usize].store(true, Relaxed);
                }
            }
            return;
        };
        let suspects = self.table.split(suspects, column);
        if !suspects.filled().is_empty() {
            let others = self.table.split(others, column);
            suspects
                .shared(&others)
                .into_par_iter()
                .for_each(|(suspects, others)| self.mark(suspects, others, columns));
        }
        self.mark(suspects.nulls(), others, columns);
    }

    fn subsumes(&self, fuller: u32, emptier: u32) -> bool {
        self.table.row(emptier).iter().zip(self.table.row(fuller)).all(|(&code, &other)| code == NULL || code == other)
    }
}
