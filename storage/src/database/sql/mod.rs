//! What SQLite and PostgreSQL share. Names are quoted, and cells are never SQL.

mod store;

use arrow::datatypes::DataType;
use hil_columns::Batch;
use itertools::Itertools;
#[cfg(feature = "postgres")]
pub(super) use store::copy_to_temporary;

use super::{Fit, Site};
use crate::{Error, Mode, Result};

/// The temporary table of an upsert.
pub(super) const INCOMING: &str = "hil_incoming";

/// What is to be read.
pub(super) enum Rows<'a> {
    Table(Option<&'a str>),
    Query(&'a str),
}

impl<'a> Rows<'a> {
    pub fn new(table: Option<&'a str>, query: Option<&'a str>) -> Result<Self> {
        match (table, query) {
            (Some(_), Some(_)) => Err(Error::new("both a table and a query are given").hint("leave one out")),
            (_, Some(query)) => Ok(Self::Query(query.trim_end_matches(|c: char| c == ';' || c.is_whitespace()))),
            _ => Ok(Self::Table(table)),
        }
    }
}

pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

#[derive(Clone, Default)]
pub(super) struct Column {
    pub name: String,
    /// In lower case: as it was declared in SQLite, and as PostgreSQL spells it.
    pub type_name: String,
    /// It has a default, or may be null.
    pub is_optional: bool,
    pub is_in_key: bool,
    /// The database computes it from the others, so it is never written.
    pub is_generated: bool,
    /// It is `GENERATED ALWAYS AS IDENTITY`, so it is never updated.
    pub is_fixed: bool,
}

/// Their names, as SQL.
pub(super) fn listed<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    columns.into_iter().map(|column| quoted(&column.name)).join(", ")
}

pub(super) struct Existing {
    /// As SQL.
    pub name: String,
    pub columns: Vec<Column>,
    /// Other tables inherit from it. Partitions do not count: their rows are its own.
    pub is_inherited: bool,
}

impl Existing {
    /// The SQL for its own rows.
    pub fn only(&self) -> String {
        format!("{}{}", if self.is_inherited { "ONLY " } else { "" }, self.name)
    }
}

/// The rows that are being stored.
pub(super) struct Incoming {
    /// The table's, in the order of the batches'.
    pub columns: Vec<Column>,
    pub batches: Vec<Batch>,
    /// The places of its columns; none if there is no key.
    pub key: Vec<usize>,
}

impl Incoming {
    /// With only the columns at these places.
    pub fn select(&self, places: &[usize]) -> Self {
        let key: Option<Vec<usize>> =
            self.key.iter().map(|part| places.iter().position(|place| place == part)).collect();
        let selected = |batch: &Batch| places.iter().map(|&place| batch[place].clone()).collect_vec();
        Self {
            columns: places.iter().map(|&place| self.columns[place].clone()).collect(),
            batches: self.batches.iter().map(selected).collect(),
            key: key.unwrap_or_default(),
        }
    }

    pub fn data_type(&self, column: usize) -> Result<DataType> {
        let Some(batch) = self.batches.first() else { return Ok(DataType::Null) };
        Ok(batch[column].load()?.data_type().clone())
    }

    pub fn listed_key(&self) -> String {
        listed(self.key.iter().map(|&place| &self.columns[place]))
    }

    /// The SQL for whether the stored row `t` has the key of the incoming row `i`.
    pub fn same_key(&self) -> String {
        self.key.iter().map(|&place| format!("t.{0} = i.{0}", quoted(&self.columns[place].name))).join(" AND ")
    }
}

/// A connection, with a transaction open. `find` and `new_name` give the name of a table as SQL, which the rest take.
pub(super) trait Connection {
    /// What a table held before it was written to.
    type Before: Default;

    /// Lets an `INSERT` fill an identity column.
    const OVERRIDING: &'static str = "";

    fn execute(&mut self, sql: &str) -> Result<()>;

    fn has_rows(&mut self, query: &str) -> Result<bool>;

    /// The table or view of this name.
    fn find(&mut self, table: &str) -> Result<Option<Existing>>;

    /// The SQL for the name of a new table, which is to have these columns.
    fn new_name(&self, table: &str, columns: &[String]) -> Result<String>;

    /// Keeps other writers out of a table, unless rows are only appended, and notes what `insert` needs to know of it.
    fn prepare_write(&mut self, table: &Existing, rows: &Incoming, mode: Mode) -> Result<Self::Before>;

    /// Removes a table's rows, and none of another.
    fn clear(&mut self, table: &Existing) -> Result<()>;

    /// A cell that is only what loading made of one in `before` is written as that was.
    fn insert(&mut self, table: &str, rows: &Incoming, before: &mut Self::Before) -> Result<()>;

    /// Once the rows are in [`INCOMING`].
    fn check_upsert(&mut self, _table: &Existing, _rows: &Incoming) -> Result<()> {
        Ok(())
    }

    fn finish_write(&mut self, _table: &Existing, _rows: &Incoming, _mode: Mode) -> Result<()> {
        Ok(())
    }

    /// See [`Transaction::switch_to`](super::Transaction::switch_to).
    fn act_for(&mut self, _site: &Site, _table: &str) -> Result<Fit> {
        Ok(Fit::Able)
    }
}

/// Of a query's result.
pub(super) fn check_columns<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Result<()> {
    if names.len() == 0 {
        return Err(Error::new("the query gives no columns"));
    }
    let twice =
        |name| Err(Error::new(format!("the query gives two columns called `{name}`")).hint("rename one with `AS`"));
    names.duplicates().next().map_or(Ok(()), twice)
}
