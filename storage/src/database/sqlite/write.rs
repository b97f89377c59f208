//! Writing to SQLite. Any column can hold any type, so a cell's type and spelling come from what is stored already.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document};
use chrono::NaiveDateTime;
use hil_columns::batch_len;
use hil_locations::loaded;
use itertools::Itertools;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::{Declared, open, times};
use crate::database::originals::{Compared, Loader, Originals};
use crate::database::sql::{self, Column, Existing, Incoming, quoted};
use crate::database::unchanged::{changed_json, given, given_row};
use crate::document::Value;
use crate::import::unspelt;
use crate::render::Renderer;
use crate::{Access, Error, Mode, Provisional, Result, is_blank};

/// A file that is made for it goes again if the run fails.
pub(in crate::database) fn begin(path: &Path, made: &mut Provisional, access: &Access) -> Result<Connection> {
    if !path.exists() {
        made.add_folders(path.parent().unwrap_or(path))?;
        made.add(|| access.create(path, File::options().create_new(true)).map(|_| (path.to_owned(), ())))?;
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

#[derive(Default)]
pub(in crate::database) struct Before {
    originals: Option<Originals>,
    /// A value of each column, or null.
    examples: Vec<Bson>,
    /// The columns that an upsert joins by, which must be as they are stored for that to match.
    key: Vec<usize>,
}

impl sql::Connection for Connection {
    type Before = Before;

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn has_rows(&mut self, query: &str) -> Result<bool> {
        Ok(self.prepare(query)?.exists([])?)
    }

    fn find(&mut self, table: &str) -> Result<Option<Existing>> {
        let column = |row: &rusqlite::Row| {
            Ok(Column {
                name: row.get(0)?,
                type_name: row.get(1)?,
                is_optional: row.get(2)?,
                is_in_key: row.get(3)?,
                is_generated: row.get(4)?,
                is_fixed: false,
            })
        };
        // `hidden` is 1 for a virtual table's own columns, and 2 or 3 for generated ones.
        let query = "SELECT name, lower(type), \
            hidden > 1 OR dflt_value IS NOT NULL OR iif(pk > 0, upper(type) = 'INTEGER', NOT \"notnull\"), \
            pk > 0, hidden > 1 FROM pragma_table_xinfo(?) WHERE hidden <> 1";
        let columns: Vec<Column> = self.prepare(query)?.query_map([table], column)?.try_collect()?;
        Ok((!columns.is_empty()).then(|| Existing { name: quoted(table), columns, is_inherited: false }))
    }

    fn new_name(&self, table: &str, _: &[String]) -> Result<String> {
        Ok(quoted(table))
    }

    fn prepare_write(&mut self, table: &Existing, rows: &Incoming, mode: Mode) -> Result<Before> {
        let mut before = Before::default();
        let mut are_times = Vec::new();
        for (place, column) in rows.columns.iter().enumerate() {
            let is_given_times = matches!(rows.data_type(place)?, DataType::Date32 | DataType::Timestamp(..));
            are_times.push(holds_times(column) || is_given_times && rows.key.contains(&place));
            let mut example = None;
            if is_given_times || holds_anything(column) {
                let query = format!("SELECT {0} FROM {1} WHERE {0} NOTNULL LIMIT 1", quoted(&column.name), table.name);
                example = self.query_row(&query, [], |row| row.get_ref(0).map(to_bson)).optional()?;
            }
            before.examples.push(example.unwrap_or(Bson::Null));
        }
        if mode != Mode::Append {
            before.originals = originals(self, table, rows, are_times)?;
        }
        if mode == Mode::Upsert {
            before.key = rows.key.clone();
        }
        Ok(before)
    }

    fn clear(&mut self, table: &Existing) -> Result<()> {
        Ok(self.execute_batch(&format!("DELETE FROM {}", table.name))?)
    }

    fn insert(&mut self, table: &str, rows: &Incoming, before: &mut Before) -> Result<()> {
        let marks = rows.columns.iter().map(|_| "?").join(", ");
        let mut statement =
            self.prepare(&format!("INSERT INTO {table} ({}) VALUES ({marks})", sql::listed(&rows.columns)))?;
        let mut numbers = 1_u64..;
        for batch in &rows.batches {
            let columns = loaded(batch)?;
            for (row, number) in (0..batch_len(batch)).zip(&mut numbers) {
                let source = match &mut before.originals {
                    Some(originals) => originals.source_of(&given_row(&columns, row))?,
                    None => None,
                };
                let cells = rows.columns.iter().zip(&columns).enumerate().map(|(place, (column, values))| {
                    let old = source.as_ref().and_then(|source| source.get(&column.name));
                    before.cell(place, column, old, values, row)
                });
                let inserted = statement.execute(rusqlite::params_from_iter(cells));
                inserted.map_err(|cause| Error::from(cause).at(format!("row {number}")))?;
            }
        }
        Ok(())
    }
}

fn declared(column: &Column) -> Declared {
    Declared::of(Some(column.type_name.as_str()))
}

fn holds_times(column: &Column) -> bool {
    column.type_name.contains("date") || column.type_name.contains("time")
}

/// Whether it converts nothing that is written to it.
fn holds_anything(column: &Column) -> bool {
    matches!(column.type_name.as_str(), "" | "any") || holds_bytes(column)
}

fn holds_bytes(column: &Column) -> bool {
    ["blob", "binary", "bytea"].into_iter().any(|word| column.type_name.contains(word))
}

/// Whether even its plain texts and numbers may load as something that would be written differently.
fn is_loosely_loaded(column: &Column) -> bool {
    declared(column) != Declared::Other || holds_times(column) || holds_anything(column)
}

/// Only the rows that would not come back as they are.
fn originals(
    connection: &Connection,
    table: &Existing,
    rows: &Incoming,
    are_times: Vec<bool>,
) -> Result<Option<Originals>> {
    let needs_all = are_times.contains(&true) || rows.columns.iter().any(is_loosely_loaded);
    let keep = |row: &rusqlite::Row| -> rusqlite::Result<Option<Document>> {
        let mut cells = Vec::with_capacity(rows.columns.len());
        for place in 0..rows.columns.len() {
            cells.push(row.get_ref(place)?);
        }
        if !needs_all && cells.iter().copied().all(comes_back) {
            return Ok(None);
        }
        Ok(Some(rows.columns.iter().zip(cells).map(|(column, cell)| (column.name.clone(), to_bson(cell))).collect()))
    };
    let compared = |column: &Column| Compared {
        name: column.name.clone(),
        shape: declared(column).shape(),
        is_searched: is_loosely_loaded(column),
    };
    let loader = Cells { declared: rows.columns.iter().map(declared).collect(), are_times };
    let mut statement = connection.prepare(&format!("SELECT {} FROM {}", sql::listed(&rows.columns), table.name))?;
    let stored = statement.query_map([], keep)?.filter_map(|row| row.map_err(Error::from).transpose());
    Originals::collect(Box::new(loader), rows.columns.iter().map(compared).collect(), &rows.key, &rows.batches, stored)
}

fn comes_back(cell: ValueRef<'_>) -> bool {
    match cell {
        ValueRef::Null | ValueRef::Integer(_) => true,
        ValueRef::Real(number) => number.is_finite(),
        ValueRef::Text(bytes) => !str::from_utf8(bytes).is_ok_and(is_blank),
        ValueRef::Blob(_) => false,
    }
}

/// A text that is not UTF-8 cannot be loaded, so it need not be kept.
fn to_bson(cell: ValueRef<'_>) -> Bson {
    match cell {
        ValueRef::Null => Bson::Null,
        ValueRef::Integer(number) => Bson::Int64(number),
        ValueRef::Real(number) => Bson::Double(number),
        ValueRef::Text(bytes) => str::from_utf8(bytes).map_or(Bson::Undefined, |text| Bson::String(text.to_owned())),
        ValueRef::Blob(bytes) => Bson::Binary(Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }),
    }
}

fn to_stored(cell: &Bson) -> Stored {
    match cell {
        Bson::Int64(number) => Stored::Integer(*number),
        Bson::Double(number) => Stored::Real(*number),
        Bson::String(text) => Stored::Text(text.clone()),
        Bson::Binary(binary) => Stored::Blob(binary.bytes.clone()),
        _ => Stored::Null,
    }
}

fn load(declared: Declared, cell: &Bson) -> Result<Value<'_>> {
    declared.value(match cell {
        Bson::Null => ValueRef::Null,
        Bson::Int64(number) => ValueRef::Integer(*number),
        Bson::Double(number) => ValueRef::Real(*number),
        Bson::String(text) => ValueRef::Text(text.as_bytes()),
        Bson::Binary(binary) => ValueRef::Blob(&binary.bytes),
        _ => return Err(Error::new("a text is not UTF-8")),
    })
}

struct Cells {
    declared: Vec<Declared>,
    are_times: Vec<bool>,
}

impl Loader for Cells {
    fn value<'a>(&self, column: usize, cell: &'a Bson) -> Result<Value<'a>> {
        load(self.declared[column], cell)
    }

    fn instant(&self, column: usize, value: &Value) -> Option<NaiveDateTime> {
        if self.are_times[column] { times::instant(value) } else { None }
    }
}

impl Before {
    /// What to write for a cell, where the row that it came from has `old`.
    fn cell(&self, place: usize, column: &Column, old: Option<&Bson>, values: &dyn Array, row: usize) -> Stored {
        if let (Some(originals), Some(old)) = (&self.originals, old) {
            let stored = originals.value(place, old);
            if self.key.contains(&place) || originals.is_unchanged(place, &stored, &given(values, row)) {
                return to_stored(old);
            }
            // A JSON column may have plain text too, which is not to gain quotes.
            let was_json = matches!(old, Bson::String(text) if Value::of_text(text).is_some());
            if declared(column) == Declared::Json
                && was_json
                && let Some(json) = changed_json(&stored, values, row, originals.shape(place))
            {
                return Stored::Text(json);
            }
        }
        let example = old.filter(|old| !matches!(old, Bson::Null)).or(self.examples.get(place)).unwrap_or(&Bson::Null);
        match plain(values, row) {
            Stored::Text(text) => text_like(example, column, text, values, row),
            other => other,
        }
    }
}

/// A new time or text, in the type and spelling of another value of its column.
fn text_like(example: &Bson, column: &Column, text: String, values: &dyn Array, row: usize) -> Stored {
    if matches!(values.data_type(), DataType::Date32 | DataType::Timestamp(..))
        && let (Value::Time(time), Ok(example)) = (given(values, row), load(Declared::Other, example))
        && let Some(spelt) = times::spelt_like(&example, time, &text)
    {
        return spelt;
    }
    match example {
        Bson::Binary(_) => Stored::Blob(unspelt(&text).into_owned()),
        Bson::Null if holds_bytes(column) => Stored::Blob(unspelt(&text).into_owned()),
        _ if holds_bytes(column) && matches!(unspelt(&text), Cow::Owned(_)) => {
            Stored::Blob(unspelt(&text).into_owned())
        }
        // It has been through a file, which has times with a `T`.
        Bson::String(old) if holds_times(column) && old.replacen(' ', "T", 1) == text => Stored::Text(old.clone()),
        _ => Stored::Text(text),
    }
}

fn plain(column: &dyn Array, row: usize) -> Stored {
    match column.data_type() {
        _ if column.is_null(row) => Stored::Null,
        DataType::Boolean => column.as_boolean().value(row).into(),
        DataType::Int64 => column.as_primitive::<Int64Type>().value(row).into(),
        DataType::Float64 => column.as_primitive::<Float64Type>().value(row).into(),
        _ => Renderer::new(column).text(row, &mut String::new()).map(str::to_owned).into(),
    }
}
