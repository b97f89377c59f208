//! Avro's container files.

mod read;

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StructArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow_avro::compression::CompressionCodec;
use arrow_avro::reader::ReaderBuilder;
use arrow_avro::schema::{AVRO_NAME_METADATA_KEY, AvroSchema, SCHEMA_METADATA_KEY, SchemaStore};
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroOcfFormat;
use hil_columns::Batch;
use itertools::Itertools;
use rayon::prelude::*;
pub(crate) use read::open;

use crate::typed::in_runs;
use crate::{Error, Result};

const MARKER_BYTES: usize = 16;

/// In place of a random one, so that the same table gives the same bytes.
const MARKER: [u8; MARKER_BYTES] = 0x9d3c_51e7_a80b_46f2_b7e4_0c95_d16a_38cf_u128.to_be_bytes();

/// The key in a schema's metadata of the name of its record.
pub const NAME: &str = AVRO_NAME_METADATA_KEY;

/// An Avro schema as Arrow's. A table that has it is written with that very schema.
pub fn schema_of(json: &str) -> Result<SchemaRef> {
    let mut known = SchemaStore::new();
    known.register(AvroSchema::new(json.to_owned()))?;
    let schema = ReaderBuilder::new().with_writer_schema_store(known).build_decoder()?.schema();
    Ok(Arc::new((*schema).clone().with_metadata([(SCHEMA_METADATA_KEY.to_owned(), json.to_owned())].into())))
}

/// With `_` for whatever the name of a field cannot have.
fn field_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| !c.is_ascii_digit()) { name } else { format!("_{name}") }
}

/// With names and texts that Avro can hold.
fn fitted(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::Utf8View => cast(values, &DataType::Utf8)?,
        DataType::List(_) => {
            let (_, offsets, elements, nulls) = values.as_list::<i32>().clone().into_parts();
            let elements = fitted(&elements)?;
            let field = Arc::new(Field::new_list_field(elements.data_type().clone(), true));
            Arc::new(ListArray::try_new(field, offsets, elements, nulls)?)
        }
        DataType::Struct(fields) => {
            let names = fields.iter().map(|field| field_name(field.name())).collect_vec();
            if let Some(name) = names.iter().duplicates().next() {
                let error = Error::new(format!("two columns would both be the field `{name}`"));
                return Err(error.hint("Avro's names have only ASCII letters, digits and `_`; rename one with `as`"));
            }
            let columns: Vec<ArrayRef> = values.as_struct().columns().iter().map(fitted).try_collect()?;
            let fields =
                names.iter().zip(&columns).map(|(name, values)| Field::new(name, values.data_type().clone(), true));
            Arc::new(StructArray::try_new_with_length(
                fields.collect(),
                columns,
                values.nulls().cloned(),
                values.len(),
            )?)
        }
        _ => values.clone(),
    })
}

fn push_count(bytes: &mut Vec<u8>, count: usize) {
    let mut zigzag = 2 * count as u64;
    while zigzag >= 0x80 {
        bytes.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
}

fn header_with(codec: &str, schema: &[u8]) -> Vec<u8> {
    let mut header = b"Obj\x01\x04".to_vec();
    for text in [b"avro.codec", codec.as_bytes(), b"avro.schema", schema] {
        push_count(&mut header, text.len());
        header.extend(text);
    }
    [&header[..], &[0], &MARKER].concat()
}

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch]) -> io::Result<()> {
    const BLOCK_ROWS: usize = 1024;
    let fit = |rows: RecordBatch| {
        if schema.metadata.contains_key(SCHEMA_METADATA_KEY) {
            return Ok(rows);
        }
        fitted(&(Arc::new(StructArray::from(rows)) as _)).map(|rows| RecordBatch::from(rows.as_struct()))
    };
    let schema = Arc::new(schema.clone());
    let builder = WriterBuilder::new(Schema::new_with_metadata(
        fit(RecordBatch::new_empty(schema.clone()))?.schema().fields().clone(),
        schema.metadata.clone(),
    ));
    let builder = builder.with_compression(Some(CompressionCodec::Deflate));
    // A file of one block or none, with our marker at its end.
    let file = |block: Option<&RecordBatch>| {
        let mut writer = builder.clone().build::<_, AvroOcfFormat>(Vec::new()).map_err(Error::new)?;
        block.map_or(Ok(()), |rows| writer.write(rows)).map_err(Error::new)?;
        let mut bytes = writer.into_inner();
        bytes.splice(bytes.len() - MARKER_BYTES.., MARKER);
        Ok::<_, Error>(bytes)
    };
    let header = file(None)?;
    // `arrow-avro` encodes by a given schema, and yet declares one of its own making.
    out.write_all(
        &schema
            .metadata
            .get(SCHEMA_METADATA_KEY)
            .map_or_else(|| header.clone(), |json| header_with("deflate", json.as_bytes())),
    )?;
    Ok(in_runs(&schema, batches, |run| {
        let (run, starts) = (fit(run)?, |rows: usize| (0..rows).into_par_iter().step_by(BLOCK_ROWS));
        let block = |start: usize| file(Some(&run.slice(start, BLOCK_ROWS.min(run.num_rows() - start))));
        let files: Vec<_> = starts(run.num_rows()).map(block).collect();
        files.into_iter().try_for_each(|file| Ok(out.write_all(&file?[header.len()..])?))
    })?)
}
