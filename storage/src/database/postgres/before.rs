//! What a table holds before it is written to: those of its rows that would not come back as they are.

use arrow::datatypes::DataType;
use bson::{Bson, Document};
use chrono::NaiveDateTime;
use itertools::Itertools;
use postgres::Client;
use postgres::binary_copy::{BinaryCopyOutIter, BinaryCopyOutRow};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;

use super::read::selected;
use crate::database::originals::{Compared, Loader, Originals};
use crate::database::sql::{self, Existing, Incoming, quoted};
use crate::database::unchanged::plain_time;
use crate::document::{Shape, Value};
use crate::limits::MAX_DEPTH;
use crate::{Error, Mode, Result};

/// The temporary table of an upsert's keys.
const KEYS: &str = "hil_keys";

/// How one column is read.
struct Reading {
    name: String,
    shape: Shape,
    /// The SQL for its value as it is loaded, and as it is written.
    texts: String,
    /// The SQL for whether loading may lose something of its value, if it ever may.
    is_lossy: Option<String>,
}

impl Reading {
    fn new(name: &str, column_type: &Type) -> Self {
        let column = quoted(name);
        let (shape, loaded) = selected(&column, column_type);
        let is_lossy = match (&shape, column_type) {
            (Shape::Unknown | Shape::List(_), _) | (_, &Type::MONEY) => Some(format!("num_nonnulls({column}) > 0")),
            (Shape::Number, _) => Some(format!("{column}::text IN ('NaN', 'Infinity', '-Infinity', '-0')")),
            (_, &Type::NUMERIC | &Type::UUID | &Type::BYTEA) => None,
            (Shape::Text, _) => Some(format!("{column}::text COLLATE \"C\" !~ '[!-~]'")),
            _ => None,
        };
        Self { name: name.to_owned(), shape, texts: format!("to_json({loaded})::text, {column}::text"), is_lossy }
    }

    /// JSON, an array or a composite.
    fn is_nested(&self) -> bool {
        matches!(self.shape, Shape::Unknown | Shape::List(_))
    }
}

pub(super) fn originals(
    client: &mut Client,
    table: &Existing,
    rows: &Incoming,
    mode: Mode,
) -> Result<Option<Originals>> {
    let statement = client.prepare(&format!("SELECT {} FROM {}", sql::listed(&rows.columns), table.name))?;
    let readings = statement.columns().iter().map(|column| Reading::new(column.name(), column.type_())).collect_vec();
    let is_lossy = readings.iter().filter_map(|reading| reading.is_lossy.as_deref()).join(" OR ");
    if is_lossy.is_empty() || !may_read(client, table, rows)? {
        return Ok(None);
    }
    let mut source = format!("{} WHERE ({is_lossy})", table.name);
    // An upsert of a few rows must not read a large table.
    let is_by_key = mode == Mode::Upsert && !rows.key.iter().any(|&place| readings[place].is_nested());
    if is_by_key {
        sql::copy_to_temporary(client, KEYS, table, &rows.select(&rows.key), &mut None)?;
        source += &format!(" AND ({0}) IN (SELECT {0} FROM {KEYS})", rows.listed_key());
    }
    let loader = Cells {
        are_times: readings.iter().map(|reading| matches!(reading.shape, Shape::Date | Shape::Time)).collect(),
    };
    let compared = |reading: &Reading| Compared {
        name: reading.name.clone(),
        shape: reading.shape.clone(),
        is_searched: reading.is_nested(),
    };
    let columns = readings.iter().map(compared).collect_vec();
    let stored = scan(client, &readings.iter().collect_vec(), &source)?;
    let mut originals = Originals::collect(Box::new(loader), columns, &rows.key, &rows.batches, stored)?;
    if is_by_key {
        client.batch_execute(&format!("DROP TABLE {KEYS}"))?;
        if let Some(originals) = &mut originals {
            widen_by_other_rows(client, table, rows, &readings, originals)?;
        }
    }
    Ok(originals)
}

/// A user who may only write cannot have loaded the table.
fn may_read(client: &mut Client, table: &Existing, rows: &Incoming) -> Result<bool> {
    let names = rows.columns.iter().map(|column| column.name.as_str()).collect_vec();
    let query = "SELECT bool_and(has_column_privilege($1::text, name, 'SELECT')) FROM unnest($2::text[]) AS name";
    Ok(client.query_one(query, &[&table.name, &names])?.try_get(0)?)
}

/// Where the given values have a wider type than the rows with their keys explain, the table's other rows may.
fn widen_by_other_rows(
    client: &mut Client,
    table: &Existing,
    rows: &Incoming,
    readings: &[Reading],
    originals: &mut Originals,
) -> Result<()> {
    let mut doubtful = Vec::new();
    for (place, reading) in readings.iter().enumerate() {
        if reading.is_nested() && is_wider(&rows.data_type(place)?, originals.shape(place)) {
            doubtful.push(reading);
        }
    }
    if !doubtful.is_empty() {
        for row in scan(client, &doubtful, &table.name)? {
            originals.widen(&row?);
        }
    }
    Ok(())
}

fn is_wider(data_type: &DataType, shape: &Shape) -> bool {
    match (data_type, shape) {
        (_, Shape::Unknown) | (DataType::Utf8View, Shape::Text) => false,
        (DataType::List(element), Shape::List(shape)) => is_wider(element.data_type(), shape),
        (DataType::Struct(fields), Shape::Record(shapes)) => {
            fields.iter().any(|field| shapes.get(field.name()).is_some_and(|shape| is_wider(field.data_type(), shape)))
        }
        (DataType::List(_) | DataType::Utf8View, _) | (DataType::Float64, Shape::Int { .. }) => true,
        _ => false,
    }
}

/// Each cell that is not null is a pair of texts: its JSON, and its literal.
fn scan<'a>(
    client: &'a mut Client,
    readings: &[&Reading],
    source: &str,
) -> Result<impl Iterator<Item = Result<Document>> + use<'a>> {
    let texts = readings.iter().map(|reading| &reading.texts).join(", ");
    let names = readings.iter().map(|reading| reading.name.clone()).collect_vec();
    let reader = client.copy_out(&format!("COPY (SELECT ARRAY[{texts}] FROM {source}) TO STDOUT (FORMAT binary)"))?;
    let document = move |row: BinaryCopyOutRow| -> Result<Document> {
        let texts: Vec<Option<&str>> = row.try_get(0)?;
        let mut document = Document::new();
        for (name, (json, literal)) in names.iter().zip(texts.into_iter().tuples::<(_, _)>()) {
            if let Some(literal) = literal {
                document.insert(name.clone(), vec![Bson::from(json.unwrap_or("null")), Bson::from(literal)]);
            }
        }
        Ok(document)
    };
    let mut rows = BinaryCopyOutIter::new(reader, &[Type::TEXT_ARRAY]);
    Ok(std::iter::from_fn(move || rows.next().map_err(Error::from).transpose().map(|row| row.and_then(&document))))
}

fn text_at(cell: &Bson, place: usize) -> Option<&str> {
    cell.as_array()?.get(place)?.as_str()
}

/// What the server would read as this very cell.
pub(super) fn literal(cell: &Bson) -> &str {
    text_at(cell, 1).unwrap_or_default()
}

struct Cells {
    are_times: Vec<bool>,
}

impl Loader for Cells {
    fn value<'a>(&self, _: usize, cell: &'a Bson) -> Result<Value<'a>> {
        Value::of_json(text_at(cell, 0).unwrap_or("null"), MAX_DEPTH)
    }

    fn instant(&self, column: usize, value: &Value) -> Option<NaiveDateTime> {
        match value {
            Value::Time(time) if self.are_times[column] => Some(*time),
            Value::Text(text) if self.are_times[column] => plain_time(text),
            _ => None,
        }
    }
}
