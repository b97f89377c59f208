//! BSON: MongoDB's documents, and its dump files.

use std::io::{self, BufRead, BufReader, Read, Write};

use arrow::array::{Array, AsArray, StructArray};
use arrow::datatypes::{
    DataType, Float32Type, Float64Type, Int32Type, Int64Type, Schema, TimeUnit, TimestampMillisecondType,
};
use bson::oid::ObjectId;
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, DateTime, Document, RawBsonRef, RawDocument};
use hil_columns::{Batch, batch_len};
use hil_locations::loaded;
use itertools::Itertools;

use crate::document::{Documents, Value};
use crate::import::spelt;
use crate::limits::{MAX_DEPTH, MAX_RECORD_BYTES, too_deep};
use crate::render::Renderer;
use crate::{Error, Location, Result};

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("BSON", cause)
}

pub(crate) fn read(location: &Location, documents: &mut Documents) -> Result<()> {
    let (mut source, mut bytes) = (BufReader::new(location.bytes()?), Vec::new());
    for number in 1_u64.. {
        if source.fill_buf()?.is_empty() {
            break;
        }
        let mut read = || {
            bytes.clear();
            (&mut source).take(4).read_to_end(&mut bytes)?;
            let length = bytes.first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
            if length > MAX_RECORD_BYTES {
                return Err(damaged(format!("a document claims to have {length} bytes")));
            }
            (&mut source).take(length.saturating_sub(4) as u64).read_to_end(&mut bytes)?;
            documents.push(&record(RawDocument::from_bytes(&bytes).map_err(damaged)?)?)
        };
        read().map_err(|error| error.at(format!("document {number}")))?;
    }
    Ok(())
}

pub(crate) fn record(document: &RawDocument) -> Result<Value<'static>> {
    value(RawBsonRef::Document(document), MAX_DEPTH)
}

/// One field of a document.
#[cfg(feature = "mongodb")]
pub(crate) fn field_value(cell: &Bson) -> Result<Value<'static>> {
    value(bson::RawBson::try_from(cell.clone()).map_err(damaged)?.as_raw_bson_ref(), MAX_DEPTH)
}

fn value(own: RawBsonRef, room: usize) -> Result<Value<'static>> {
    let inner = |nested| value(nested, room.checked_sub(1).ok_or_else(too_deep)?);
    Ok(match own {
        RawBsonRef::Null | RawBsonRef::Undefined => Value::Null,
        RawBsonRef::Boolean(truth) => Value::Bool(truth),
        RawBsonRef::Int32(number) => Value::of_int(number.into()),
        RawBsonRef::Int64(number) => Value::of_int(number),
        RawBsonRef::Double(number) => Value::of_float(number),
        RawBsonRef::String(text) | RawBsonRef::Symbol(text) | RawBsonRef::JavaScriptCode(text) => {
            Value::Text(text.to_owned())
        }
        RawBsonRef::Decimal128(number) => Value::Text(number.to_string()),
        RawBsonRef::ObjectId(id) => Value::Text(id.to_hex()),
        RawBsonRef::DateTime(time) => chrono::DateTime::from_timestamp_millis(time.timestamp_millis())
            .map_or_else(|| Value::Text(time.timestamp_millis().to_string()), |time| Value::Time(time.naive_utc())),
        RawBsonRef::Binary(binary) => {
            Value::Text(binary.to_binary().to_uuid().map_or_else(|_| spelt(binary.bytes), |id| id.to_string()))
        }
        RawBsonRef::Array(elements) => {
            Value::List(elements.into_iter().map(|element| inner(element.map_err(damaged)?)).try_collect()?)
        }
        RawBsonRef::Document(fields) => {
            let field = |field: bson::error::Result<(&bson::raw::CStr, _)>| {
                let (name, own) = field.map_err(damaged)?;
                Ok::<_, Error>((name.as_str().to_owned(), inner(own)?))
            };
            Value::of_fields(fields.iter().map(field).try_collect()?)?
        }
        RawBsonRef::JavaScriptCodeWithScope(code) => Value::Text(code.code.to_owned()),
        other => Value::Text(Bson::try_from(other).map_err(damaged)?.to_string()),
    })
}

/// Each row as a document. An `_id` is an `ObjectId` if it reads as one, and is left out if it is null.
pub(crate) fn documents(schema: &Schema, batch: &Batch) -> Result<Vec<Document>> {
    if let Some(name) = schema.fields().iter().map(|field| field.name()).duplicates().next() {
        return Err(Error::new(format!("two columns are called `{name}`")).hint("rename one with `as`"));
    }
    let rows = StructArray::try_new_with_length(schema.fields().clone(), loaded(batch)?, None, batch_len(batch))?;
    let row = |row: usize| {
        let mut document = document(&rows, row);
        match document.get("_id") {
            Some(Bson::Null) => document.remove("_id"),
            Some(Bson::String(id)) => ObjectId::parse_str(id)
                .ok()
                .filter(|parsed| parsed.to_hex() == *id)
                .and_then(|id| document.insert("_id", id)),
            _ => None,
        };
        document
    };
    Ok((0..rows.len()).map(row).collect())
}

fn document(records: &StructArray, row: usize) -> Document {
    records
        .fields()
        .iter()
        .zip(records.columns())
        .map(|(field, values)| (field.name().clone(), cell(values, row)))
        .collect()
}

fn cell(values: &dyn Array, row: usize) -> Bson {
    let text = |values: &dyn Array, row| Renderer::new(values).text(row, &mut String::new()).map(str::to_owned);
    match values.data_type() {
        _ if values.is_null(row) => Bson::Null,
        DataType::Boolean => values.as_boolean().value(row).into(),
        DataType::Int32 => values.as_primitive::<Int32Type>().value(row).into(),
        DataType::Int64 => values.as_primitive::<Int64Type>().value(row).into(),
        DataType::Float32 => values.as_primitive::<Float32Type>().value(row).into(),
        DataType::Float64 => values.as_primitive::<Float64Type>().value(row).into(),
        DataType::Binary => {
            Binary { subtype: BinarySubtype::Generic, bytes: values.as_binary::<i32>().value(row).to_vec() }.into()
        }
        DataType::Date32 | DataType::Timestamp(..) => {
            let time = arrow::compute::cast(&values.slice(row, 1), &DataType::Timestamp(TimeUnit::Millisecond, None));
            time.ok().map(|time| DateTime::from_millis(time.as_primitive::<TimestampMillisecondType>().value(0))).into()
        }
        DataType::List(_) => {
            let elements = values.as_list::<i32>().value(row);
            (0..elements.len()).map(|place| cell(&elements, place)).collect()
        }
        DataType::Map(..) => {
            let pairs = values.as_map().value(row);
            let pair = |place| (text(pairs.column(0), place).unwrap_or_default(), cell(pairs.column(1), place));
            (0..pairs.len()).map(pair).collect::<Document>().into()
        }
        DataType::Struct(_) => document(values.as_struct(), row).into(),
        _ => text(values, row).into(),
    }
}

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch]) -> io::Result<()> {
    for batch in batches {
        documents(schema, batch)?
            .iter()
            .try_for_each(|document| out.write_all(&document.to_vec().map_err(Error::new)?))?;
    }
    Ok(())
}
