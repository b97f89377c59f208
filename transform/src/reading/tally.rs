//! Counting the cells that deserve a warning, so that each column gets one.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use hil_lang::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Remark {
    /// With what it was to be read as.
    Unreadable(String),
    /// With the first year of the hundred.
    TwoDigitYear(i32),
    /// In Pig Latin, with what befell them.
    Lost(&'static str),
}

#[derive(Debug, Default)]
struct Cells {
    /// A cell that several rules read counts once.
    seen: HashSet<u64>,
    first: Option<(Option<i64>, String)>,
}

/// Shared by all the expressions of a run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(Arc<Mutex<BTreeMap<(String, Remark), Cells>>>, Arc<AtomicBool>);

/// Where warnings go is no part of what an expression means.
impl PartialEq for Tally {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Tally {
    /// `row` is a source and a row number in it.
    pub fn note(&self, column: &str, remark: Remark, row: Option<(&str, i64)>, text: &str) {
        if row.is_none() && self.1.load(Relaxed) {
            return;
        }
        let mut columns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cells = columns.entry((column.to_owned(), remark)).or_default();
        cells.seen.insert(foldhash::quality::FixedState::default().hash_one((row, text)));
        let number = row.map(|(_, number)| number);
        let rank = |number: Option<i64>| number.unwrap_or(i64::MAX);
        if cells.first.as_ref().is_none_or(|first| (rank(number), text) < (rank(first.0), first.1.as_str())) {
            cells.first = Some((number, text.to_owned()));
        }
    }

    /// From now on, a cell counts only if its row has a number. In a store, those are the rows that have just come.
    pub fn keep_to_numbered_rows(&self) {
        self.1.store(true, Relaxed);
        self.take();
    }

    /// The warnings so far, which are then forgotten.
    pub fn take(&self) -> Vec<Diagnostic> {
        let warnings = self.warnings();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
        warnings
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        const SHOWN_CHARACTERS: usize = 60;
        let columns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let warning = |((column, remark), cells): (&(String, Remark), &Cells)| {
            let (row, text) = cells.first.clone().unwrap_or_default();
            let text: String = text.chars().take(SHOWN_CHARACTERS).collect();
            let first = row.map_or_else(|| format!("such as '{text}'"), |row| format!("first in row {row}: '{text}'"));
            let count = cells.seen.len();
            let (values, have) = if count == 1 { ("value", "has") } else { ("values", "have") };
            match remark {
                Remark::Unreadable(wanted) => {
                    Diagnostic::warning(format!("{count} {values} in {column} cannot be read as {wanted} ({first})"))
                        .hint(
                            "such values count as null; `with (nulls: […])` on the `load` declares those that mean it",
                        )
                }
                Remark::Lost(fate) => {
                    let different = if count == 1 { "" } else { "different " };
                    Diagnostic::warning(format!("{column}: {count} {different}{values} {fate} ({first})"))
                }
                Remark::TwoDigitYear(from) => Diagnostic::warning(format!(
                    "{count} {values} in {column} {have} a two-digit year ({first})"
                ))
                .hint(format!(
                    "these fall in {from} to {}; `with (years_from: …)` on the `load` moves that",
                    from + 99
                )),
            }
        };
        columns.iter().map(warning).collect()
    }
}
