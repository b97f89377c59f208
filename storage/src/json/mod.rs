//! JSON and JSON Lines, nested.

mod columns;
mod value;

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{AsArray, StructArray};
use arrow::datatypes::Schema;
use serde_json::value::RawValue;

use crate::held::{Batch, Memory, batch_len};
use crate::output::loaded;
use crate::render::push_json;
use crate::text::line_number;
use crate::{BATCH_ROWS, Error, Format, ReadOptions, Result, Table};
use columns::Shape;
pub use value::Value;

/// Takes an array of records, records one after another, or a record that only wraps such an array.
pub(crate) fn read(text: &str, options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let mut records = Vec::new();
    let documents: Vec<&RawValue> =
        serde_json::Deserializer::from_str(text).into_iter().collect::<serde_json::Result<_>>().map_err(malformed)?;
    if documents.is_empty() {
        return Err(Error::new("the file is empty"));
    }
    for document in &documents {
        match Value::parse(document, 0).map_err(|error| error.at(line_of(document.get(), text)))? {
            Value::List(elements) => records.extend(elements),
            Value::Record(fields)
                if documents.len() == 1 && matches!(&fields[..], [(_, list)] if list.is_list_of_records()) =>
            {
                records.extend(fields.into_iter().flat_map(|(_, list)| list.into_elements()));
            }
            other => records.push(other),
        }
    }
    let mut shape = Shape::Record(Default::default());
    for (row, record) in (1..).zip(&records) {
        let at_row = |error: Error| error.at(format!("record {row}"));
        if !matches!(record, Value::Record(_)) {
            return Err(at_row(
                Error::new("this is not a record").hint("each row must be an object, as in {\"name\": \"…\"}"),
            ));
        }
        shape.widen(record);
    }
    if shape.names().is_empty() && !records.is_empty() {
        return Err(Error::new("the records have no columns"));
    }
    let nulls = options.nulls.for_columns(&shape.names())?;
    let build = |rows: &[Value]| Ok(memory.keep_all(shape.build_rows(rows, &nulls)?.as_struct().columns().to_vec())?);
    let schema = Arc::new(Schema::new(shape.build_rows(&[], &nulls)?.as_struct().fields().clone()));
    let batches = records.chunks(BATCH_ROWS).map(build).collect::<Result<_>>()?;
    Ok(Table { schema, batches, delimiter: None, warnings: Vec::new(), bad_rows: Vec::new() })
}

fn malformed(error: serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.split(" at line ").next().unwrap_or_default();
    Error::new(format!("this is not valid JSON: {cause}")).at(format!(
        "line {}, column {}",
        error.line(),
        error.column()
    ))
}

fn line_of(part: &str, text: &str) -> String {
    format!("line {}", line_number(text.as_bytes(), part.as_ptr().addr() - text.as_ptr().addr()))
}

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch], format: Format) -> io::Result<()> {
    let (open, between, close) = if format == Format::Json { ("[\n", ",\n", "]\n") } else { ("", "\n", "") };
    out.write_all(open.as_bytes())?;
    let mut line = String::new();
    for batch in batches {
        let rows = StructArray::try_new_with_length(schema.fields().clone(), loaded(batch)?, None, batch_len(batch));
        let rows = rows.map_err(io::Error::other)?;
        for row in 0..batch_len(batch) {
            let separator = if line.is_empty() { "" } else { between };
            line.replace_range(.., separator);
            push_json(&rows, row, &mut line);
            out.write_all(line.as_bytes())?;
        }
    }
    write!(out, "{}{close}", if line.is_empty() { "" } else { "\n" })
}
