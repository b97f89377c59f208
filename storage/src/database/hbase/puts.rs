//! Writing to HBase. It has no transactions, so all rows are checked first, and sent once the run has succeeded.

use arrow::datatypes::Schema;
use hil_columns::Batch;
use itertools::Itertools;

use super::{Gateway, Selector, check_family, endpoint, usual_family};
use crate::database::Transaction;
use crate::database::target::{Target, names};
use crate::database::thrift::{Endpoint, Value, check_parameters};
use crate::hadoop::datum::{Datum, each_row};
use crate::hadoop::types::{Column, Type};
use crate::{Error, Mode, Result, Url};

const BATCH_ROWS: usize = 1000;
const BATCH_BYTES: usize = 2 << 20;

const MAX_KEY_BYTES: usize = i16::MAX as usize;

/// With HBase's defaults, where `mode` is what the user has said.
pub(in crate::database) fn target(target: Target, mode: Option<Mode>) -> Result<Target> {
    match (mode.unwrap_or(Mode::Upsert), &target.key[..]) {
        (Mode::Replace, _) => Err(Error::new("an HBase table cannot be replaced")
            .hint("empty it with `truncate` in HBase's shell, and leave out `mode`")),
        (_, [_, _, ..]) => Err(Error::new("an HBase row has one key").hint("join the columns into one text first")),
        (Mode::Upsert, []) => Ok(Target { mode: Mode::Upsert, key: vec![0], ..target }),
        (mode, _) => Ok(Target { mode, ..target }),
    }
}

/// What one `store` sends.
struct Rows {
    table: String,
    mode: Mode,
    key: usize,
    /// The relation's, as they are read.
    columns: Vec<Column>,
    /// Where each goes, but for the key.
    selectors: Vec<Selector>,
    batches: Vec<Batch>,
}

impl Rows {
    /// Gives `each` the key and the changes of every row, and its size.
    fn each(&self, mut each: impl FnMut(&[u8], Vec<Value>, usize) -> Result<()>) -> Result<()> {
        each_row(&self.columns, &self.batches, |row| {
            let key = row[self.key].bytes().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
            let key = key.ok_or_else(|| Error::new(format!("a key must have from 1 to {MAX_KEY_BYTES} bytes")))?;
            let values = row.iter().enumerate().filter(|(place, _)| *place != self.key).map(|(_, value)| value);
            let mut changes = Vec::new();
            for (value, selector) in values.zip(&self.selectors) {
                let mut change = |qualifier: &[u8], value: &Datum| {
                    changes.push(Value::of([
                        (1, Value::Bool(value.is_null() && self.mode == Mode::Upsert)),
                        (2, Value::Bytes([selector.family.as_bytes(), b":", qualifier].concat())),
                        (3, Value::string(value.bytes().unwrap_or_default())),
                    ]))
                };
                match selector.is_wildcard {
                    true => value
                        .items()
                        .iter()
                        .for_each(|pair| change(pair.item(0).bytes().unwrap_or_default(), pair.item(1))),
                    false => change(selector.qualifier.as_bytes(), value),
                }
            }
            each(key, changes, row.iter().map(Datum::size).sum())
        })
    }

    fn send(&self, gateway: &mut Gateway) -> Result<()> {
        let (mut batch, mut size, mut sent) = (Vec::new(), 0, 0);
        let mut flush = |batch: Vec<Value>| {
            let count = batch.len();
            let request = [Value::string(&self.table), Value::structs(batch), Value::map(Vec::new())];
            gateway.persist(|client, _| client.call("mutateRows", request.clone())).map_err(|error| {
                error.hint(format!(
                    "the first {sent} rows are stored in '{}', and some of the next {count} may be; it is safe to run this again",
                    self.table
                ))
            })?;
            sent += count;
            Ok(())
        };
        let outcome = self.each(|key, changes, cells| {
            batch.push(Value::of([(1, Value::string(key)), (2, Value::structs(changes))]));
            size += cells;
            if batch.len() < BATCH_ROWS && size < BATCH_BYTES {
                return Ok(());
            }
            size = 0;
            flush(std::mem::take(&mut batch))
        });
        outcome.map_err(|error| Error { place: None, ..error })?;
        if batch.is_empty() { Ok(()) } else { flush(batch) }
    }
}

pub(in crate::database) struct Puts {
    endpoint: Endpoint,
    family: Option<String>,
    pending: Vec<Rows>,
}

impl Puts {
    pub fn new(url: &Url) -> Result<Self> {
        let mut url = url.clone();
        let (endpoint, family) = (endpoint(&mut url)?, url.take("family"));
        check_parameters(&url, "`family`, `key`, `mode`, `table`, `transport` and `protocol`")?;
        Ok(Self { endpoint, family, pending: Vec::new() })
    }

    /// Where the columns that are called `names` go.
    fn selectors(&self, names: &[String], target: &Target, families: &[String]) -> Result<Vec<Selector>> {
        let usual = usual_family(self.family.as_ref(), families)?;
        let own = |name: &String| {
            let parts = name.split_once(':').filter(|(family, _)| families.iter().any(|known| known == family));
            let (family, qualifier) = parts.or(usual.as_deref().zip(Some(name.as_str()))).ok_or_else(|| {
                Error::new(format!("the table has several column families, and `{name}` names none")).hint(format!(
                    "add `?family=` to the URL with one of '{}', or list `columns:`",
                    families.join("', '")
                ))
            })?;
            Ok(Selector { family: family.to_owned(), qualifier: qualifier.to_owned(), is_wildcard: false })
        };
        let selectors = target.columns.as_deref().map_or_else(|| names.iter().map(own).collect(), Selector::list)?;
        selectors.iter().try_for_each(|selector| check_family(&selector.family, families))?;
        if selectors.len() != names.len() {
            let (listed, count) = (selectors.len(), names.len());
            Err(Error::new(format!(
                "the number of columns is {listed} in the list, and {count} besides the key in the relation"
            )))
        } else if names.is_empty() {
            Err(Error::new("an HBase row needs a column besides its key"))
        } else if let Some(column) =
            selectors.iter().filter(|selector| !selector.is_wildcard).map(Selector::column).duplicates().next()
        {
            Err(Error::new(format!("two columns would be stored as '{column}'")))
        } else {
            Ok(selectors)
        }
    }
}

impl Transaction for Puts {
    fn write(&mut self, target: &Target, schema: &Schema, batches: &[Batch]) -> Result<Option<Error>> {
        let families = Gateway::connect(&self.endpoint)?.families(&target.table)?;
        let (mut names, key) = (names(schema), target.key.first().copied().unwrap_or(0));
        let key_column = Column::new(names.remove(key), Type::Binary);
        let selectors = self.selectors(&names, target, &families)?;
        let ty = |selector: &Selector| {
            if selector.is_wildcard { Type::Map(Box::new([Type::Binary, Type::Binary])) } else { Type::Binary }
        };
        let mut columns =
            names.into_iter().zip(&selectors).map(|(name, selector)| Column::new(name, ty(selector))).collect_vec();
        columns.insert(key, key_column);
        let rows =
            Rows { table: target.table.clone(), mode: target.mode, key, columns, selectors, batches: batches.to_vec() };
        let mut empty = 0_u64;
        rows.each(|_, changes, _| {
            empty += u64::from(changes.iter().all(|change| *change.field(1) == Value::Bool(true)));
            Ok(())
        })?;
        self.pending.push(rows);
        let which = if empty == 1 { "1 row has".to_owned() } else { format!("{empty} rows have") };
        Ok((empty > 0).then(|| Error::new(format!("{which} nothing but a key, and HBase keeps no row without a cell"))))
    }

    fn commit(&mut self) -> Result<()> {
        let mut gateway = Gateway::connect(&self.endpoint)?;
        self.pending.iter().try_for_each(|rows| rows.send(&mut gateway))
    }
}
