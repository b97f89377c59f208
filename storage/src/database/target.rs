//! The table that rows go to, and their key.

use arrow::datatypes::Schema;
use hil_columns::{Batch, batch_len};
use hil_locations::loaded;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use super::Database;
use crate::grid::find_column;
use crate::render::Renderer;
use crate::{Error, Mode, Result};

pub(crate) struct Target {
    pub(super) table: String,
    pub(super) mode: Mode,
    /// The places of its columns.
    pub(super) key: Vec<usize>,
    /// In HBase.
    #[cfg_attr(not(feature = "hadoop"), expect(dead_code))]
    pub(super) columns: Option<String>,
}

/// A table that a run is to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetTable {
    /// Opaque, and the same for every spelling, as those of [`table_identity`](super::table_identity) are.
    pub identity: String,
    /// For messages.
    pub shown: String,
    /// Whether the rows that it has are lost.
    pub replaces: bool,
}

pub(super) fn names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

impl Target {
    pub(super) fn new(table: String, mode: Mode, key: &[String], schema: &Schema) -> Result<Self> {
        let names = names(schema);
        if let Some(name) = names.iter().duplicates().next() {
            return Err(Error::new(format!("two columns are called `{name}`")).hint("rename one with `as`"));
        }
        let place = |name: &String| {
            let unknown = || {
                Error::new(format!("the key `{name}` is not a column"))
                    .hint(format!("the columns are `{}`", names.join("`, `")))
            };
            find_column(name, &names).ok_or_else(unknown)
        };
        Ok(Self { table, mode, key: key.iter().map(place).try_collect()?, columns: None })
    }

    /// Asks the server, if there is one.
    pub fn identity(&self, database: &Database) -> Result<TargetTable> {
        // Which of Hive's partitions are replaced shows only in the rows.
        let replaces = self.mode == Mode::Replace && database.service.has_transactions();
        let shown = format!("the table '{}' of {}", self.table, database.service);
        Ok(TargetTable { identity: database.table_written(&self.table)?, shown, replaces })
    }
}

/// Refuses a null key and a repeated one, which a server would drop, merge or refuse in its own way.
pub(super) fn check_keys(key: &[usize], schema: &Schema, batches: &[Batch]) -> Result<()> {
    if key.is_empty() {
        return Ok(());
    }
    // Sorted, they take a third of the memory that a map would.
    let mut hashes = Vec::with_capacity(batches.iter().map(|batch| batch_len(batch)).sum());
    each_key(key, schema, batches, |number, parts| {
        hashes.push((xxh3_128(parts.join("\0").as_bytes()).to_le_bytes(), number));
        Ok(())
    })?;
    hashes.sort_unstable();
    let repeats = hashes.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    let Some((second, first)) = repeats.map(|pair| (pair[1].1, pair[0].1)).min() else { return Ok(()) };
    each_key(key, schema, batches, |number, parts| match number == first {
        true => Err(Error::new(format!("rows {first} and {second} have the same key, '{}'", parts.join("', '")))),
        false => Ok(()),
    })
}

/// Gives `each` the number of each row, from 1, and the parts of its key.
fn each_key(
    key: &[usize],
    schema: &Schema,
    batches: &[Batch],
    mut each: impl FnMut(u32, Vec<String>) -> Result<()>,
) -> Result<()> {
    let (mut numbers, mut scratch) = (1_u32.., String::new());
    for batch in batches {
        let columns = loaded(&key.iter().map(|&place| batch[place].clone()).collect_vec())?;
        for (row, number) in (0..batch_len(batch)).zip(&mut numbers) {
            let part = |(column, &place): (&arrow::array::ArrayRef, &usize)| {
                let null = || {
                    Error::new(format!("row {number} has no value in the key column `{}`", schema.field(place).name()))
                };
                Renderer::new(column).text(row, &mut scratch).map(str::to_owned).ok_or_else(null)
            };
            each(number, columns.iter().zip(key).map(part).try_collect()?)?;
        }
    }
    Ok(())
}

pub(super) fn needs_key() -> Error {
    Error::new("an upsert needs a key").hint("name its columns with `key:`")
}
