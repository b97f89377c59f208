//! PostgreSQL, by `COPY` both ways.

use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use arrow::array::{Array, AsArray};
use itertools::Itertools;
use postgres::binary_copy::BinaryCopyOutIter;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Kind, Type};
use postgres::{Client, Config};
use regex::Regex;

use super::sql::{self, Column, Connection, Existing, Rows, quoted};
use super::{Url, only_table, tls};
use crate::document::{Documents, MAX_DEPTH, Shape, Value};
use crate::held::{Batch, Memory, batch_len};
use crate::output::loaded;
use crate::render::Renderer;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The server cuts a longer name short without a word.
const MAX_NAME_BYTES: usize = 63;

/// Whatever the server's own settings are. Rows come in one order, and times in UTC.
const SETTINGS: &str =
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off";

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            let message = causes.map(ToString::to_string).dedup().join(": ");
            let hint = message.contains("password missing").then(|| "put it in PGPASSWORD, or in the URL".to_owned());
            return Self { hint, ..Self::new(message) };
        };
        let remarks = refusal.detail().into_iter().chain(refusal.where_()).join("; ");
        Self {
            hint: Some(remarks).filter(|text| !text.is_empty()),
            ..Self::new(format!("PostgreSQL says: {}", refusal.message()))
        }
    }
}

/// With a transaction open.
fn connect(url: &Url, access: &str) -> Result<Client> {
    let mut url = url.clone();
    let (mode, connector) = tls::connector(&mut url)?;
    let mut config: Config = url.to_string().parse()?;
    if let Some(password) = url.password() {
        config.password(password);
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    let mut client = config.ssl_mode(mode).connect(connector)?;
    client.batch_execute(&format!("BEGIN {access}; {SETTINGS}"))?;
    Ok(client)
}

pub(super) fn begin(url: &Url) -> Result<Client> {
    connect(url, "READ WRITE")
}

/// A column's shape, and the SQL that gives its values as JSON can hold them.
fn selected(column: &str, own: &Type) -> (Shape, String) {
    match (own, own.kind()) {
        (_, Kind::Domain(base)) => selected(column, base),
        (&Type::BOOL, _) => (Shape::Bool, column.to_owned()),
        (&Type::INT2 | &Type::INT4 | &Type::INT8, _) => (Shape::Int { long: false }, column.to_owned()),
        (&Type::FLOAT4 | &Type::FLOAT8, _) => {
            (Shape::Number, format!("CASE WHEN {column} > '-Infinity' AND {column} < 'Infinity' THEN {column} END"))
        }
        (&Type::DATE, _) => (Shape::Date, column.to_owned()),
        (&Type::TIMESTAMP | &Type::TIMESTAMPTZ, _) => (Shape::Time, format!("{column}::timestamp")),
        (&Type::MONEY, _) => (Shape::Text, format!("{column}::numeric::text")),
        (&Type::NUMERIC_ARRAY, _) => (Shape::List(Box::new(Shape::Text)), format!("{column}::text[]")),
        (_, Kind::Array(_)) => (Shape::List(Box::new(Shape::Unknown)), column.to_owned()),
        (&Type::JSON | &Type::JSONB | &Type::RECORD, _) | (_, Kind::Composite(_)) => {
            (Shape::Unknown, column.to_owned())
        }
        _ => (Shape::Text, format!("{column}::text")),
    }
}

fn query_of(client: &mut Client, rows: Rows) -> Result<String> {
    let name = match rows {
        Rows::Query(query) => return Ok(query.to_owned()),
        Rows::Table(name) => name,
    };
    let Some(table) = name.map(|name| client.find(name)).transpose()?.flatten() else {
        let tables = "SELECT CASE WHEN table_schema = current_schema THEN '' ELSE table_schema || '.' END || table_name \
            FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1";
        let tables = client.query(tables, &[])?.iter().map(|row| row.try_get(0)).try_collect()?;
        return query_of(client, Rows::Table(Some(&only_table(name, tables)?)));
    };
    let key = sql::listed(table.columns.iter().filter(|column| column.is_in_key));
    Ok(format!("SELECT * FROM {}{}{key}", table.name, if key.is_empty() { "" } else { " ORDER BY " }))
}

pub(super) fn read<'a>(url: &Url, rows: Rows, memory: &'a Memory) -> Result<Documents<'a>> {
    let mut client = connect(url, "READ ONLY")?;
    let query = query_of(&mut client, rows)?;
    let statement = client.prepare(&query)?;
    sql::check_columns(statement.columns().iter().map(postgres::Column::name))?;
    let column = |column: &postgres::Column| {
        let (shape, sql) = selected(&format!("q.{}", quoted(column.name())), column.type_());
        ((column.name().to_owned(), shape), format!("{sql} AS {}", quoted(column.name())))
    };
    let (shapes, columns): (Vec<_>, Vec<_>) = statement.columns().iter().map(column).unzip();
    let rows = format!("SELECT row_to_json(r.*)::text FROM (SELECT {} FROM ({query}\n) AS q) AS r", columns.join(", "));
    let mut rows =
        BinaryCopyOutIter::new(client.copy_out(&format!("COPY ({rows}) TO STDOUT (FORMAT binary)"))?, &[Type::TEXT]);
    let (mut documents, mut number) = (Documents::new(shapes, memory), 0_u64);
    while let Some(row) = rows.next()? {
        number += 1;
        let json: &str = row.try_get(0)?;
        documents
            .push_as(&Value::of_json(json, MAX_DEPTH).map_err(|error| error.at(format!("row {number}")))?, json)?;
    }
    Ok(documents)
}

/// `schema.table` as SQL.
fn qualified(table: &str) -> String {
    table.splitn(2, '.').map(quoted).join(".")
}

impl Connection for Client {
    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.batch_execute(sql)?)
    }

    /// By its exact name or else, as SQL has a name without quotes, in lower case.
    fn find(&mut self, table: &str) -> Result<Option<Existing>> {
        let query = "SELECT attrelid::regclass::text, attname::text, atthasdef OR attidentity <> '' OR NOT attnotnull, \
            EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey)), \
            (SELECT format_type(coalesce(nullif(typbasetype, 0), oid), NULL) FROM pg_type WHERE oid = atttypid) \
            FROM pg_attribute WHERE attrelid = coalesce(to_regclass($1), to_regclass($2)) AND attnum > 0 \
            AND NOT attisdropped ORDER BY attnum";
        self.new_name(table, &[])?;
        let rows = self.query(query, &[&qualified(table), &qualified(&table.to_lowercase())])?;
        let Some(first) = rows.first() else { return Ok(None) };
        let column = |row: &postgres::Row| {
            Ok::<_, Error>(Column {
                name: row.try_get(1)?,
                is_optional: row.try_get(2)?,
                is_in_key: row.try_get(3)?,
                type_name: row.try_get(4)?,
            })
        };
        Ok(Some(Existing { name: first.try_get(0)?, columns: rows.iter().map(column).try_collect()? }))
    }

    fn new_name(&self, table: &str, columns: &[String]) -> Result<String> {
        match table.splitn(2, '.').chain(columns.iter().map(String::as_str)).find(|name| name.len() > MAX_NAME_BYTES) {
            Some(name) => {
                Err(Error::new(format!("the name `{name}` is longer than PostgreSQL's {MAX_NAME_BYTES} bytes")))
            }
            None => Ok(qualified(table)),
        }
    }

    fn lock(&mut self, table: &str) -> Result<()> {
        Connection::execute(self, &format!("LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE"))
    }

    /// `DELETE` would cascade to the tables that refer to it.
    fn clear(&mut self, table: &str) -> Result<()> {
        Connection::execute(self, &format!("TRUNCATE {table}"))
    }

    fn insert(&mut self, table: &str, columns: &[Column], batches: &[Batch]) -> Result<()> {
        let mut out = self.copy_in(&format!("COPY {table} ({}) FROM STDIN (FORMAT csv)", sql::listed(columns)))?;
        let mut numbers = 1_u64..;
        for batch in batches {
            let values = loaded(batch)?;
            for (row, number) in (0..batch_len(batch)).zip(&mut numbers) {
                let cells = columns.iter().zip(&values).map(|(column, values)| cell(column, values, row));
                let line = cells.process_results(|mut cells| cells.join(",") + "\n");
                let written = out.write_all(line.map_err(|error| error.at(format!("row {number}")))?.as_bytes());
                written.map_err(|cause| cause.downcast::<postgres::Error>().map_or_else(Error::from, Error::from))?;
            }
        }
        Ok(out.finish().map(drop)?)
    }
}

/// In CSV, where only a cell without quotes is null. The server checks it against the column's type.
fn cell(column: &Column, values: &dyn Array, row: usize) -> Result<String> {
    let mut scratch = String::new();
    let renderer = Renderer::new(values);
    let Some(text) = renderer.text(row, &mut scratch) else { return Ok(String::new()) };
    if column.type_name.ends_with("[]") && values.as_list_opt::<i32>().is_some() {
        return Ok(quoted(&array_literal(column, values, row)?));
    }
    check_date(column, text).map(|()| quoted(text))
}

/// The server would pick an order for day and month, and drop a zone that the column has no room for.
fn check_date(column: &Column, text: &str) -> Result<()> {
    static FORMS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#"^[\s{"]*(\d{4,}[-/]|\d{8}\b|\D*$)"#, r"\d:\d\d[\d:.]*\s*[-+]0*[1-9]"]
            .map(|form| Regex::new(form).expect("it is valid"))
    });
    let ([year_first, with_offset], kind) = (&*FORMS, column.type_name.trim_end_matches("[]"));
    let problem = match kind {
        _ if kind != "date" && !kind.starts_with("timestamp") => return Ok(()),
        _ if !year_first.is_match(text) => "is not in ISO 8601",
        "timestamp without time zone" if with_offset.is_match(text) => "has a zone, which that would lose",
        _ => return Ok(()),
    };
    Err(Error::new(format!("'{text}' is for the date column `{}`, and {problem}", column.name))
        .hint("convert it with `date(…)` or `timestamp(…)` first"))
}

fn array_literal(column: &Column, values: &dyn Array, row: usize) -> Result<String> {
    if let Some(list) = values.as_list_opt::<i32>().filter(|lists| lists.is_valid(row)).map(|lists| lists.value(row)) {
        let elements = (0..list.len()).map(|place| array_literal(column, &list, place));
        return elements.process_results(|elements| format!("{{{}}}", elements.format(",")));
    }
    let escaped = |text: &str| {
        check_date(column, text).map(|()| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")))
    };
    Renderer::new(values).text(row, &mut String::new()).map_or_else(|| Ok("NULL".to_owned()), escaped)
}
