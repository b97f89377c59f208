//! SQLite, which is built in.

mod identity;
mod times;
mod write;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use hil_columns::Memory;
pub(super) use identity::{file_identity, table_written, tables_read};
use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
pub(super) use write::begin;

use super::only_table;
use super::sql::{self, Rows, quoted};
use crate::document::{Documents, Shape, Value};
use crate::import::spelt;
use crate::limits::MAX_DEPTH;
use crate::{Error, Result};

/// How long another program may hold the database.
const PATIENCE: Duration = Duration::from_secs(10);

fn open(path: &Path, flags: OpenFlags) -> Result<Connection> {
    // SQLite would not say why it cannot be opened.
    File::open(path)?;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    // Else a quoted name that is no column's is taken as a text.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    Ok(connection)
}

/// SQLite has no truth values, times or JSON, but for what a column is declared as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Declared {
    Boolean,
    Date,
    Time,
    Json,
    Other,
}

impl Declared {
    fn of(name: Option<&str>) -> Self {
        match name.unwrap_or_default().to_ascii_lowercase().as_str() {
            "boolean" | "bool" => Self::Boolean,
            "date" => Self::Date,
            "timestamp" | "datetime" => Self::Time,
            "json" => Self::Json,
            _ => Self::Other,
        }
    }

    fn shape(self) -> Shape {
        match self {
            Self::Date => Shape::Date,
            Self::Time => Shape::Time,
            _ => Shape::Unknown,
        }
    }

    fn value(self, cell: ValueRef<'_>) -> Result<Value<'_>> {
        Ok(match cell {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number @ (0 | 1)) if self == Self::Boolean => Value::Bool(number == 1),
            ValueRef::Integer(number) => Value::of_int(number),
            ValueRef::Real(number) => Value::of_float(number),
            ValueRef::Blob(bytes) => Value::Text(spelt(bytes)),
            ValueRef::Text(bytes) => {
                let text = str::from_utf8(bytes).map_err(|_| {
                    Error::new("a text is not UTF-8").hint("correct it, or select it with `hex(…)` in a `query:`")
                })?;
                let json = (self == Self::Json).then(|| Value::of_json(text, MAX_DEPTH - 1).ok()).flatten();
                json.unwrap_or_else(|| Value::Text(text.to_owned()))
            }
        })
    }
}

/// The table that is meant, if one is, and the query that reads the rows.
fn query_of(connection: &mut Connection, rows: Rows) -> Result<(Option<String>, String)> {
    let table = match rows {
        Rows::Query(query) => return Ok((None, query.to_owned())),
        Rows::Table(Some(name)) if sql::Connection::find(connection, name)?.is_some() => name.to_owned(),
        Rows::Table(name) => {
            let tables = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1";
            let tables = connection.prepare(tables)?.query_map([], |row| row.get(0))?.try_collect()?;
            only_table(name, tables)?
        }
    };
    let query = format!("SELECT * FROM {}", quoted(&table));
    Ok((Some(table), query))
}

pub(super) fn read<'a>(path: &Path, rows: Rows, memory: &'a Memory) -> Result<Documents<'a>> {
    let mut connection = open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let (_, query) = query_of(&mut connection, rows)?;
    let mut statement = connection.prepare(&query)?;
    let columns =
        statement.columns().map(|column| (column.name().to_owned(), Declared::of(column.decl_type()))).collect_vec();
    sql::check_columns(columns.iter().map(|(name, _)| name.as_str()))?;
    if !statement.readonly() {
        return Err(Error::new("the query would change the database"));
    }
    let mut documents = Documents::new(columns.iter().map(|(name, declared)| (name.clone(), declared.shape())), memory);
    let (mut rows, mut number) = (statement.query([])?, 0_u64);
    while let Some(row) = rows.next()? {
        number += 1;
        let field = |(place, (name, declared)): (usize, &(String, Declared))| {
            let value =
                declared.value(row.get_ref(place)?).map_err(|error| error.at(format!("row {number}, column `{name}`")));
            value.map(|value| (name.clone(), value))
        };
        documents.push(&Value::Record(columns.iter().enumerate().map(field).try_collect()?))?;
    }
    Ok(documents)
}
