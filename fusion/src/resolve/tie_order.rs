//! The order that settles whatever a chain of functions leaves tied.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::cells::Cells;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TieOrder {
    /// Columns, each with whether it descends. Nulls come last both ways.
    pub columns: Vec<(usize, bool)>,
    /// The column of `_key`, which decides last.
    pub key: usize,
}

impl TieOrder {
    pub(super) fn compare(&self, cells: &[Cells], a: u32, b: u32) -> Ordering {
        let by_column = |&(column, descending): &(usize, bool)| match (cells[column].get(a), cells[column].get(b)) {
            (Some(a), Some(b)) if descending => b.cmp(a),
            (Some(a), Some(b)) => a.cmp(b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        };
        let key = |row| cells[self.key].text(row).unwrap_or_default();
        let differing = self.columns.iter().find(|&&(column, _)| !cells[column].are_equal(a, b));
        differing.map_or_else(|| key_order(key(a), key(b)), by_column)
    }
}

/// Keys of digits alone go first and by number, so that row 2 comes before row 10; the rest go by code point.
pub fn key_order(a: &str, b: &str) -> Ordering {
    fn rank(key: &str) -> (usize, &str, &str) {
        let digits = key.trim_start_matches('0');
        if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            (digits.len(), digits, key)
        } else {
            (usize::MAX, key, key)
        }
    }
    rank(a).cmp(&rank(b))
}
