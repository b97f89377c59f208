//! Counting the cells that deserve a warning, so that each column gets one.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use hil_lang::Diagnostic;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remark {
    /// With what it was to be read as.
    Unreadable(String),
    /// With the first year of the hundred.
    TwoDigitYear(i32),
    /// In Pig Latin, with what befell them.
    Lost(Cow<'static, str>),
    /// Of the amounts of one sum or other statistic. It is about no one row, and always counts.
    MixedCurrencies,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Cells {
    /// A cell that several rules read counts once.
    seen: HashSet<u64>,
    first: Option<(Option<i64>, String)>,
}

impl Cells {
    fn offer_first(&mut self, number: Option<i64>, text: &str) {
        let rank = |number: Option<i64>| number.unwrap_or(i64::MAX);
        if self.first.as_ref().is_none_or(|first| (rank(number), text) < (rank(first.0), first.1.as_str())) {
            self.first = Some((number, text.to_owned()));
        }
    }
}

/// What a tally has counted, on its way from an executor.
#[derive(Default, Serialize, Deserialize)]
pub struct Counted(BTreeMap<(String, Remark), Cells>);

thread_local! {
    static AMBIENT: RefCell<Option<Tally>> = const { RefCell::new(None) };
}

/// Shared by all the expressions of a run.
#[derive(Clone, Debug, Default)]
pub struct Tally(Arc<Mutex<BTreeMap<(String, Remark), Cells>>>, Arc<AtomicBool>);

/// Where warnings go is no part of what an expression means.
impl PartialEq for Tally {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Tally {
    /// `row` is a source and a row number in it.
    pub fn note(&self, column: &str, remark: Remark, row: Option<(&str, i64)>, text: &str) {
        if row.is_none() && remark != Remark::MixedCurrencies && self.1.load(Relaxed) {
            return;
        }
        let mut columns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cells = columns.entry((column.to_owned(), remark)).or_default();
        let mut hasher = Xxh3Default::new();
        (row, text).hash(&mut hasher);
        cells.seen.insert(hasher.finish());
        cells.offer_first(row.map(|(_, number)| number), text);
    }

    /// The expressions that `read` deserialises count their cells here.
    pub fn serve<T>(&self, read: impl FnOnce() -> T) -> T {
        let outer = AMBIENT.replace(Some(self.clone()));
        let result = read();
        AMBIENT.set(outer);
        result
    }

    /// For an expression that is deserialised.
    pub fn ambient() -> Self {
        AMBIENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    pub fn drain(&self) -> Counted {
        Counted(std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn add(&self, Counted(counted): Counted) {
        let mut columns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (remark, Cells { seen, first }) in counted {
            let cells = columns.entry(remark).or_default();
            cells.seen.extend(seen);
            first.into_iter().for_each(|(number, text)| cells.offer_first(number, &text));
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
                Remark::MixedCurrencies => Diagnostic::warning(format!(
                    "amounts in different currencies cannot be combined, and give null ({first})"
                ))
                .hint("convert them to one currency first"),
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
