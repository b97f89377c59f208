//! What SQLite and PostgreSQL share: replacing, appending and upserting. Names are quoted, and cells are never SQL.

use arrow::datatypes::{DataType, Schema};
use itertools::Itertools;

use super::Transaction;
use super::target::{Target, check_keys, names, needs_key};
use crate::grid::find_column;
use crate::held::Batch;
use crate::{Error, Mode, Result};

/// The temporary table of an upsert.
const INCOMING: &str = "hil_incoming";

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
    /// It has a default, or may be null.
    pub is_optional: bool,
    pub is_in_key: bool,
    /// As PostgreSQL spells it.
    #[cfg(feature = "postgres")]
    pub type_name: String,
}

/// Their names, as SQL.
pub(super) fn listed<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    columns.into_iter().map(|column| quoted(&column.name)).join(", ")
}

pub(super) struct Existing {
    /// As SQL.
    pub name: String,
    pub columns: Vec<Column>,
}

/// A connection, with a transaction open. `find` and `new_name` give the name of a table as SQL, which the rest take.
pub(super) trait Connection {
    fn execute(&mut self, sql: &str) -> Result<()>;

    /// The table or view of this name.
    fn find(&mut self, table: &str) -> Result<Option<Existing>>;

    /// The SQL for the name of a new table, which is to have these columns.
    fn new_name(&self, table: &str, columns: &[String]) -> Result<String>;

    /// Keeps other writers out of a table.
    fn lock(&mut self, table: &str) -> Result<()>;

    /// Removes a table's rows, and none of another.
    fn clear(&mut self, table: &str) -> Result<()>;

    fn insert(&mut self, table: &str, columns: &[Column], batches: &[Batch]) -> Result<()>;
}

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

impl<C: Connection> Transaction for C {
    fn write(&mut self, target: &Target, schema: &Schema, batches: &[Batch]) -> Result<Option<Error>> {
        let (names, found) = (names(schema), self.find(&target.table)?);
        let Some(Existing { name: table, columns }) = found else {
            let table = self.new_name(&target.table, &names)?;
            return create(self, &table, target, schema, batches).map(|()| None);
        };
        let own_names = columns.iter().map(|column| column.name.clone()).collect_vec();
        let places = names.iter().map(|name| find_column(name, &own_names)).collect_vec();
        let lacking = names.iter().zip(&places).find(|(name, place)| {
            place.is_none_or(|place| {
                own_names[place] != **name && places.iter().filter(|&&other| other == Some(place)).count() > 1
            })
        });
        let is_filled = |(place, column): (usize, &Column)| column.is_optional || places.contains(&Some(place));
        if target.mode == Mode::Replace && (lacking.is_some() || !columns.iter().enumerate().all(is_filled)) {
            self.new_name(&target.table, &names)?;
            self.execute(&format!("DROP TABLE {table}"))?;
            let warning = format!("the table '{}' had other columns, so it is made again", target.table);
            let warning = Error::new(warning).hint("its types, keys, indexes and grants are not kept");
            return create(self, &table, target, schema, batches).map(|()| Some(warning));
        } else if let Some((name, _)) = lacking {
            return Err(Error::new(format!("the table '{}' has no column `{name}`", target.table))
                .hint(format!("its columns are `{}`", own_names.join("`, `"))));
        }
        let stored = places.iter().flatten().map(|&place| columns[place].clone()).collect_vec();
        match target.mode {
            Mode::Append => self.insert(&table, &stored, batches),
            Mode::Replace => {
                self.clear(&table)?;
                self.insert(&table, &stored, batches)
            }
            Mode::Upsert => {
                let primary = columns.iter().positions(|column| column.is_in_key);
                let primary: Option<Vec<_>> =
                    primary.map(|own| places.iter().position(|&place| place == Some(own))).collect();
                let key = match primary.filter(|key| !key.is_empty()) {
                    _ if !target.key.is_empty() => target.key.clone(),
                    Some(key) => check_keys(&key, schema, batches).map(|()| key)?,
                    None => return Err(needs_key()),
                };
                upsert(self, &table, &stored, &key, batches)
            }
        }?;
        Ok(None)
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }
}

fn create(
    connection: &mut impl Connection,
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
    let typed = columns
        .iter()
        .zip(schema.fields())
        .map(|(column, field)| format!("{} {}", quoted(&column.name), type_name(field.data_type())));
    let key = listed(target.key.iter().map(|&place| &columns[place]));
    let definition = typed.chain((!key.is_empty()).then(|| format!("PRIMARY KEY ({key})"))).join(", ");
    connection.execute(&format!("CREATE TABLE {table} ({definition})"))?;
    connection.insert(table, &columns, batches)
}

/// By an update and an insert, since `ON CONFLICT` needs a unique index on the key.
fn upsert(
    connection: &mut impl Connection,
    table: &str,
    columns: &[Column],
    key: &[usize],
    batches: &[Batch],
) -> Result<()> {
    let all = listed(columns);
    connection.execute(&format!("CREATE TEMPORARY TABLE {INCOMING} AS SELECT {all} FROM {table} LIMIT 0"))?;
    connection.insert(INCOMING, columns, batches)?;
    connection.execute(&format!("ANALYZE {INCOMING}"))?;
    connection.lock(table)?;
    let columns = columns.iter().map(|column| quoted(&column.name)).collect_vec();
    let same = key.iter().map(|&place| format!("t.{0} = i.{0}", columns[place])).join(" AND ");
    let others = columns.iter().enumerate().filter(|(place, _)| !key.contains(place));
    let changes = others.map(|(_, column)| format!("{column} = i.{column}")).join(", ");
    if !changes.is_empty() {
        connection.execute(&format!("UPDATE {table} AS t SET {changes} FROM {INCOMING} AS i WHERE {same}"))?;
    }
    let (incoming, first) = (columns.iter().map(|column| format!("i.{column}")).join(", "), &columns[key[0]]);
    connection.execute(&format!(
        "INSERT INTO {table} ({all}) SELECT {incoming} FROM {INCOMING} AS i LEFT JOIN {table} AS t ON {same} WHERE t.{first} IS NULL"
    ))?;
    connection.execute(&format!("DROP TABLE {INCOMING}"))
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
