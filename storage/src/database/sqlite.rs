//! SQLite, which is built in.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use itertools::Itertools;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, OpenFlags};

use super::only_table;
use super::sql::{self, Column, Existing, Rows, quoted};
use crate::document::{Documents, MAX_DEPTH, Shape, Value};
use crate::held::{Batch, Memory, batch_len};
use crate::import::spelt;
use crate::output::loaded;
use crate::render::Renderer;
use crate::{Error, Provisional, Result};

/// How long another program may hold the database.
const PATIENCE: Duration = Duration::from_secs(10);

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(format!("SQLite says: {error}"))
    }
}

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

pub(super) fn read<'a>(path: &Path, rows: Rows, memory: &'a Memory) -> Result<Documents<'a>> {
    let mut connection = open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let query = match rows {
        Rows::Query(query) => query.to_owned(),
        Rows::Table(Some(name)) if let Some(table) = sql::Connection::find(&mut connection, name)? => {
            format!("SELECT * FROM {}", table.name)
        }
        Rows::Table(name) => {
            let tables = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1";
            let tables = connection.prepare(tables)?.query_map([], |row| row.get(0))?.try_collect()?;
            format!("SELECT * FROM {}", quoted(&only_table(name, tables)?))
        }
    };
    let mut statement = connection.prepare(&query)?;
    let columns = statement.columns().map(|own| (own.name().to_owned(), Declared::of(own.decl_type()))).collect_vec();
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

/// A file that is made for it goes again if the run fails.
pub(super) fn begin(path: &Path, made: &mut Provisional) -> Result<Connection> {
    if !path.exists() {
        made.add_folders(path.parent().unwrap_or(path))?;
        made.add(|| File::create_new(path).map(|_| (path.to_owned(), ())))?;
        made.add(|| {
            Ok::<_, Error>((
                path.with_file_name(format!("{}-journal", path.file_name().unwrap_or_default().display())),
                (),
            ))
        })?;
    }
    let connection = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // With them on, replacing a table's rows would cascade to other tables.
    connection.execute_batch("PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE")?;
    Ok(connection)
}

impl sql::Connection for Connection {
    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn find(&mut self, table: &str) -> Result<Option<Existing>> {
        let column = |row: &rusqlite::Row| {
            Ok(Column {
                name: row.get(0)?,
                is_optional: row.get(1)?,
                is_in_key: row.get(2)?,
                #[cfg(feature = "postgres")]
                type_name: String::new(),
            })
        };
        let query = "SELECT name, dflt_value IS NOT NULL OR iif(pk > 0, upper(type) = 'INTEGER', NOT \"notnull\"), \
            pk > 0 FROM pragma_table_info(?)";
        let columns: Vec<Column> = self.prepare(query)?.query_map([table], column)?.try_collect()?;
        Ok((!columns.is_empty()).then(|| Existing { name: quoted(table), columns }))
    }

    fn new_name(&self, table: &str, _: &[String]) -> Result<String> {
        Ok(quoted(table))
    }

    fn lock(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn clear(&mut self, table: &str) -> Result<()> {
        Ok(self.execute_batch(&format!("DELETE FROM {table}"))?)
    }

    fn insert(&mut self, table: &str, columns: &[Column], batches: &[Batch]) -> Result<()> {
        let marks = columns.iter().map(|_| "?").join(", ");
        let mut statement =
            self.prepare(&format!("INSERT INTO {table} ({}) VALUES ({marks})", sql::listed(columns)))?;
        let mut numbers = 1_u64..;
        for batch in batches {
            let columns = loaded(batch)?;
            for (row, number) in (0..batch_len(batch)).zip(&mut numbers) {
                let inserted =
                    statement.execute(rusqlite::params_from_iter(columns.iter().map(|column| stored(column, row))));
                inserted.map_err(|cause| Error::from(cause).at(format!("row {number}")))?;
            }
        }
        Ok(())
    }
}

fn stored(column: &dyn Array, row: usize) -> Stored {
    match column.data_type() {
        _ if column.is_null(row) => Stored::Null,
        DataType::Boolean => column.as_boolean().value(row).into(),
        DataType::Int64 => column.as_primitive::<Int64Type>().value(row).into(),
        DataType::Float64 => column.as_primitive::<Float64Type>().value(row).into(),
        _ => Renderer::new(column).text(row, &mut String::new()).map(str::to_owned).into(),
    }
}
