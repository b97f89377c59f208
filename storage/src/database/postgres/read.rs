//! Reading a table or a query, as rows of JSON.

use hil_columns::Memory;
use itertools::Itertools;
use postgres::Client;
use postgres::binary_copy::BinaryCopyOutIter;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Kind, Type};

use super::open;
use crate::database::only_table;
use crate::database::sql::{self, Connection, Rows, quoted};
use crate::document::{Documents, Shape, Value};
use crate::limits::MAX_DEPTH;
use crate::{Result, Url};

/// A column's shape, and the SQL that gives its values as JSON can hold them.
pub(super) fn selected(column: &str, own: &Type) -> (Shape, String) {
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

pub(super) fn query_of(client: &mut Client, rows: Rows) -> Result<String> {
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

pub(in crate::database) fn read<'a>(url: &Url, rows: Rows, memory: &'a Memory) -> Result<Documents<'a>> {
    let mut client = open(url, "READ ONLY")?;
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
