//! Which record each row is, and whether a key occurs twice.

use arrow::array::AsArray;
use foldhash::HashMap;
use hil_lang::Diagnostic;
use serde::{Deserialize, Serialize};

use super::ints;
use super::route::Route;
use crate::cluster::job::Remote;
use crate::cluster::task::Task;
use crate::failure::{Result, fail};
use crate::plan::Nulls;
use crate::rows::Rows;

/// As [`hil_matcher::Identities`]: records are numbered from 0, in the order of their source and then key.
#[derive(Clone)]
pub(crate) struct Records {
    pub count: usize,
    pub(super) of_rows: Rows,
}

/// A text, with the numbers of its first two rows.
type Repeat = (String, usize, usize);

#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct FindRepeat;

impl FindRepeat {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (columns, mut first_rows) = (task.received(0)?, HashMap::default());
        let mut rows = columns[0].as_string_view().iter().zip(ints(&columns[1]));
        let repeat =
            |(text, &row): (Option<_>, &i64)| Some((text?, first_rows.insert(text?, row as usize)?, row as usize));
        task.note(&rows.find_map(repeat))
    }
}

/// The sources and keys of a relation, whose rows end in their hidden columns.
pub(super) fn identity(rows: &Rows) -> Rows {
    rows.only([3, 2].map(|from_end| rows.types.len() - from_end))
}

impl Remote<'_> {
    /// The first of `texts` to occur again. Rows are numbered from 1.
    pub fn first_repeat(&self, texts: &Rows) -> Result<Option<Repeat>> {
        let (rows, parts) = (texts.clone().numbered(), self.parts(&[texts]));
        let done = self.exchange(vec![(&rows, Route::Hash(vec![0], Nulls::Differ))], FindRepeat, parts)?;
        Ok(done.notes::<Option<Repeat>>()?.into_iter().flatten().min_by_key(|&(.., second)| second))
    }

    /// `identities` has the source and the key of each row.
    pub(super) fn records(&self, identities: &Rows) -> Result<Records> {
        check_size(identities)?;
        let (count, ranked) = self.ranked(&identities.numbers(0), identities, &Rows::default(), 0)?;
        Ok(Records { count, of_rows: self.scatter(&ranked.only([1, 0]), identities)? })
    }

    /// A table with a row for each record.
    pub(super) fn layout_of(&self, records: &Records) -> Rows {
        let size = self.sizing().batch_rows;
        Rows::counting(0, (0..records.count).step_by(size).map(|start| size.min(records.count - start)))
    }
}

impl Records {
    /// Where each row is a record of its own.
    pub(super) fn distinct(rows: &Rows) -> Result<Self> {
        check_size(rows).map(|()| Self { count: rows.len(), of_rows: rows.numbers(0) })
    }
}

/// The matcher numbers rows in 32 bits.
fn check_size(rows: &Rows) -> Result<()> {
    if u32::try_from(rows.len()).is_err() {
        return fail(Diagnostic::error(format!("{} rows are linked, and the limit is {}", rows.len(), u32::MAX)));
    }
    Ok(())
}
