//! Replacing, appending and upserting, in the SQL that SQLite and PostgreSQL share.

use arrow::datatypes::{DataType, Schema};
use hil_columns::Batch;
use itertools::Itertools;

use super::{Column, Connection, Existing, INCOMING, Incoming, listed, quoted};
use crate::database::target::{Target, check_keys, names, needs_key};
use crate::database::{Fit, Service, Site, Transaction};
use crate::grid::find_column;
use crate::{Error, Mode, Result};

fn type_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Boolean => "boolean",
        DataType::Int64 => "bigint",
        DataType::Float64 => "double precision",
        DataType::Date32 => "date",
        DataType::Timestamp(..) => "timestamp",
        DataType::List(_) | DataType::Struct(_) => "json",
        _ => "text",
    }
}

/// Whether a column's type is one that loads as `data_type`, so that it would not convert such values.
fn is_of_type(column: &Column, data_type: &DataType) -> bool {
    let declared = column.type_name.as_str();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(*word));
    match data_type {
        _ if declared.is_empty() || has(&["json", "[]"]) => true,
        DataType::Boolean => has(&["bool"]),
        DataType::Int64 => has(&["int", "numeric", "decimal"]),
        DataType::Float64 => has(&["real", "floa", "doub", "numeric", "decimal"]),
        DataType::Date32 => declared == "date",
        DataType::Timestamp(..) => has(&["timestamp", "datetime"]),
        DataType::List(_) | DataType::Struct(_) => !has(&["text", "char"]),
        _ => has(&["interval", "point"]) || !has(&["int", "real", "floa", "doub", "bool"]),
    }
}

/// Which of the table's columns each name means. Of two names for one column, only the exact one has it.
fn column_places(names: &[String], table: &Existing) -> Vec<Option<usize>> {
    let table_names = table.columns.iter().map(|column| column.name.clone()).collect_vec();
    let found = names.iter().map(|name| find_column(name, &table_names)).collect_vec();
    let is_only = |place: usize| found.iter().filter(|&&other| other == Some(place)).count() == 1;
    let places = names.iter().zip(found.iter().copied());
    places.map(|(name, place)| place.filter(|&place| table_names[place] == *name || is_only(place))).collect()
}

/// The places among ours of the primary key's columns; none unless we have them all.
fn primary_key(table: &Existing, places: &[Option<usize>]) -> Vec<usize> {
    let columns = table.columns.iter().positions(|column| column.is_in_key);
    let key: Option<Vec<usize>> =
        columns.map(|column| places.iter().position(|&place| place == Some(column))).collect();
    key.unwrap_or_default()
}

impl<C: Connection> Transaction for C {
    fn write(&mut self, target: &Target, schema: &Schema, batches: &[Batch]) -> Result<Option<Error>> {
        let names = names(schema);
        let Some(table) = self.find(&target.table)? else {
            let table = self.new_name(&target.table, &names)?;
            return create(self, &table, target, schema, batches).map(|()| None);
        };
        let places = column_places(&names, &table);
        let is_filled = |(place, column): (usize, &Column)| column.is_optional || places.contains(&Some(place));
        if target.mode != Mode::Replace || !places.contains(&None) && table.columns.iter().enumerate().all(is_filled) {
            return store(self, &table, target, schema, batches).map(|()| None);
        }
        self.new_name(&target.table, &names)?;
        if can_extend(&table, &places, target, schema) {
            self.execute("SAVEPOINT hil_extend")?;
            if extend(self, &table, &places, target, schema, batches).is_ok() {
                return Ok(None);
            }
            // The rows do not fit its types or constraints.
            self.execute("ROLLBACK TO hil_extend")?;
        }
        self.execute(&format!("DROP TABLE {}", table.name))?;
        let warning = format!("the table '{}' had other columns, so it is made again", target.table);
        let warning = Error::new(warning).hint("its types, keys, indexes and grants are not kept");
        create(self, &table.name, target, schema, batches).map(|()| Some(warning))
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }

    fn switch_to(&mut self, _: &Service, site: &Site, table: &str) -> Result<Fit> {
        self.act_for(site, table)
    }
}

/// Whether ours are the table's own columns and key, and some more columns.
fn can_extend(table: &Existing, places: &[Option<usize>], target: &Target, schema: &Schema) -> bool {
    let is_kept = |(place, column): (usize, &Column)| {
        let ours = places.iter().position(|&other| other == Some(place));
        column.is_generated || ours.is_some_and(|ours| is_of_type(column, schema.field(ours).data_type()))
    };
    let has_same_key = target.key.iter().copied().sorted().eq(primary_key(table, places).into_iter().sorted());
    !table.is_inherited && (target.key.is_empty() || has_same_key) && table.columns.iter().enumerate().all(is_kept)
}

/// Adds the columns that the table lacks, and replaces its rows.
fn extend(
    connection: &mut impl Connection,
    table: &Existing,
    places: &[Option<usize>],
    target: &Target,
    schema: &Schema,
    batches: &[Batch],
) -> Result<()> {
    for (field, _) in schema.fields().iter().zip(places).filter(|(_, place)| place.is_none()) {
        let (column, type_name) = (quoted(field.name()), type_name(field.data_type()));
        connection.execute(&format!("ALTER TABLE {} ADD COLUMN {column} {type_name}", table.name))?;
    }
    let table = connection.find(&target.table)?.ok_or_else(|| Error::new("the table is gone"))?;
    store(connection, &table, target, schema, batches)
}

/// Into a table that is kept.
fn store(
    connection: &mut impl Connection,
    table: &Existing,
    target: &Target,
    schema: &Schema,
    batches: &[Batch],
) -> Result<()> {
    let names = names(schema);
    let places = column_places(&names, table);
    if let Some(lacking) = places.iter().position(Option::is_none) {
        let columns = table.columns.iter().map(|column| &column.name).join("`, `");
        return Err(Error::new(format!("the table '{}' has no column `{}`", target.table, names[lacking]))
            .hint(format!("its columns are `{columns}`")));
    }
    let key = if target.key.is_empty() { primary_key(table, &places) } else { target.key.clone() };
    let columns = places.iter().flatten().map(|&place| table.columns[place].clone()).collect_vec();
    let mut rows = Incoming { columns, batches: batches.to_vec(), key };
    if target.mode != Mode::Upsert {
        rows = rows.select(&rows.columns.iter().positions(|column| !column.is_generated).collect_vec());
    } else if rows.key.is_empty() {
        return Err(needs_key());
    } else if target.key.is_empty() {
        check_keys(&rows.key, schema, batches)?;
    }
    if rows.columns.iter().all(|column| column.is_generated) {
        return Err(Error::new("the relation has no column that can be written"));
    }
    let mut before = connection.prepare_write(table, &rows, target.mode)?;
    match target.mode {
        Mode::Append => connection.insert(&table.name, &rows, &mut before)?,
        Mode::Replace => {
            connection.clear(table)?;
            connection.insert(&table.name, &rows, &mut before)?;
        }
        Mode::Upsert => {
            copy_to_temporary(connection, INCOMING, table, &rows, &mut before)?;
            upsert(connection, table, &rows)?;
        }
    }
    connection.finish_write(table, &rows, target.mode)
}

fn create<C: Connection>(
    connection: &mut C,
    table: &str,
    target: &Target,
    schema: &Schema,
    batches: &[Batch],
) -> Result<()> {
    let columns = names(schema).iter().map(|name| Column { name: name.clone(), ..Column::default() }).collect_vec();
    if columns.is_empty() {
        return Err(Error::new("the relation has no columns"));
    } else if target.mode == Mode::Upsert && target.key.is_empty() {
        return Err(needs_key());
    }
    let rows = Incoming { columns, batches: batches.to_vec(), key: target.key.clone() };
    let typed =
        schema.fields().iter().map(|field| format!("{} {}", quoted(field.name()), type_name(field.data_type())));
    let key = rows.listed_key();
    let definition = typed.chain((!key.is_empty()).then(|| format!("PRIMARY KEY ({key})"))).join(", ");
    connection.execute(&format!("CREATE TABLE {table} ({definition})"))?;
    connection.insert(table, &rows, &mut Default::default())
}

/// Makes the temporary table `name`, with the rows in the types of `table`.
pub(in crate::database) fn copy_to_temporary<C: Connection>(
    connection: &mut C,
    name: &str,
    table: &Existing,
    rows: &Incoming,
    before: &mut C::Before,
) -> Result<()> {
    let columns = listed(&rows.columns);
    connection.execute(&format!("CREATE TEMPORARY TABLE {name} AS SELECT {columns} FROM {} LIMIT 0", table.name))?;
    connection.insert(name, rows, before)?;
    connection.execute(&format!("ANALYZE {name}"))
}

/// From [`INCOMING`], by an update and an insert, since `ON CONFLICT` needs a unique index on the key.
fn upsert<C: Connection>(connection: &mut C, table: &Existing, rows: &Incoming) -> Result<()> {
    let (key, same, only) = (rows.listed_key(), rows.same_key(), table.only());
    if connection.has_rows(&format!("SELECT 1 FROM {INCOMING} GROUP BY {key} HAVING count(*) > 1"))? {
        return Err(Error::new("two rows have the same key, once it is converted to the table's types"));
    }
    connection.check_upsert(table, rows)?;
    let is_updated =
        |(place, column): &(usize, &Column)| !rows.key.contains(place) && !column.is_generated && !column.is_fixed;
    let updated = rows.columns.iter().enumerate().filter(is_updated);
    let changes = updated.map(|(_, column)| format!("{0} = i.{0}", quoted(&column.name))).join(", ");
    if !changes.is_empty() {
        connection.execute(&format!("UPDATE {only} AS t SET {changes} FROM {INCOMING} AS i WHERE {same}"))?;
    }
    let written = rows.columns.iter().filter(|column| !column.is_generated).map(|column| quoted(&column.name));
    let written = written.collect_vec();
    connection.execute(&format!(
        "INSERT INTO {} ({}) {} SELECT i.{} FROM {INCOMING} AS i LEFT JOIN {only} AS t ON {same} WHERE t.{} IS NULL",
        table.name,
        written.join(", "),
        C::OVERRIDING,
        written.join(", i."),
        quoted(&rows.columns[rows.key[0]].name),
    ))?;
    connection.execute(&format!("DROP TABLE {INCOMING}"))
}
