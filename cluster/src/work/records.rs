//! Which record each row is, and whether a key occurs twice.

use arrow::array::AsArray;
use foldhash::HashMap;
use hil_engine::Repeat;
use hil_engine::operators::link::StoredRecords;
use hil_engine::relational::Nulls;
use hil_engine::rows::Rows;
use hil_lang::Diagnostic;
use hil_transform::failure::{Result, fail};
use serde::{Deserialize, Serialize};

use super::ints;
use super::route::Route;
use crate::job::Remote;
use crate::task::Task;

#[derive(Serialize, Deserialize)]
pub(crate) struct FindRepeat;

impl FindRepeat {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (columns, mut first_rows) = (task.received(0)?, HashMap::default());
        let mut rows = columns[0].as_string_view().iter().zip(ints(&columns[1]));
        let repeat =
            |(text, &row): (Option<_>, &i64)| Some((text?, first_rows.insert(text?, row as usize)?, row as usize));
        task.note(&rows.find_map(repeat))
    }
}

impl Remote {
    /// The first of `texts` to occur again. Rows are numbered from 1.
    pub(crate) fn find_repeat(&self, texts: &Rows) -> Result<Option<Repeat>> {
        let (rows, parts) = (texts.clone().numbered(), self.parts(&[texts]));
        let done = self.exchange(vec![(&rows, Route::Hash(vec![0], Nulls::Differ))], FindRepeat, parts)?;
        Ok(done.notes::<Option<Repeat>>()?.into_iter().flatten().min_by_key(|&(.., second)| second))
    }

    /// `identities` has the source and the key of each row.
    pub(super) fn records(&self, identities: &Rows) -> Result<StoredRecords> {
        check_size(identities)?;
        let (count, ranked) = self.ranked(&identities.numbers(0), identities, &Rows::default(), 0)?;
        Ok(StoredRecords { count, of_rows: self.scatter(&ranked.only([1, 0]), identities)? })
    }

    /// A table with a row for each record.
    pub(super) fn layout_of(&self, records: &StoredRecords) -> Rows {
        let size = self.sizing().batch_rows;
        Rows::counting(0, (0..records.count).step_by(size).map(|start| size.min(records.count - start)))
    }
}

/// Where each row is a record of its own.
pub(super) fn distinct(rows: &Rows) -> Result<StoredRecords> {
    check_size(rows).map(|()| StoredRecords { count: rows.len(), of_rows: rows.numbers(0) })
}

/// The matcher numbers rows in 32 bits.
fn check_size(rows: &Rows) -> Result<()> {
    if u32::try_from(rows.len()).is_err() {
        return fail(Diagnostic::error(format!("{} rows are linked, and the limit is {}", rows.len(), u32::MAX)));
    }
    Ok(())
}
