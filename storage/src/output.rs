//! Writing a table in any format.

use std::io::{self, Write};

use arrow::datatypes::Schema;
use hil_columns::Batch;
use hil_locations::loaded;

use crate::render::Renderer;
use crate::{Format, WriteOptions, avro, bson, delimited, hadoop_formats, json, parquet, workbook, xml};

/// Writes a table to `out`, as CSV unless `options` say otherwise.
pub fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch], options: &WriteOptions) -> io::Result<()> {
    match options.format.unwrap_or(Format::Csv) {
        Format::Csv => delimited::write(out, schema, batches, options.delimiter.unwrap_or(b','), options),
        Format::Tsv => delimited::write(out, schema, batches, options.delimiter.unwrap_or(b'\t'), options),
        format @ (Format::Json | Format::JsonLines) => json::write(out, schema, batches, format),
        Format::Xlsx => workbook::write(out, schema, batches, options),
        Format::Parquet => parquet::write(out, schema, batches),
        Format::Avro => avro::write(out, schema, batches),
        format @ (Format::Orc | Format::Sequence | Format::Rc | Format::RcBinary) => {
            Ok(hadoop_formats::write(out, format, schema, batches, options)?)
        }
        Format::Files => Err(io::Error::other("files need a folder")),
        Format::Xml => xml::write_table(out, schema, batches, options),
        Format::Bson => bson::write(out, schema, batches),
        Format::Lines => write_lines(out, schema, batches),
        Format::Workbook => Err(io::Error::other("this kind of workbook can be read but not written; store `.xlsx`")),
        Format::Sqlite => Err(io::Error::other("a database must be a file")),
        format @ (Format::Log | Format::Fixed | Format::Variable) => {
            Err(io::Error::other(format!("the format '{}' can be read but not written", format.name())))
        }
    }
}

fn write_lines(out: &mut dyn Write, schema: &Schema, batches: &[Batch]) -> io::Result<()> {
    if schema.fields().len() != 1 {
        return Err(io::Error::other(format!("lines hold one column, and the table has {}", schema.fields().len())));
    }
    let (mut text, mut scratch) = (String::new(), String::new());
    batches.iter().try_for_each(|batch| {
        let lines = loaded(batch)?.remove(0);
        let renderer = Renderer::new(&lines);
        text.clear();
        (0..lines.len()).for_each(|row| text.extend([renderer.text(row, &mut scratch).unwrap_or_default(), "\n"]));
        out.write_all(text.as_bytes())
    })
}
