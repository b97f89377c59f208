//! Writing Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::Schema;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[RecordBatch]) -> io::Result<()> {
    let schema = Arc::new(schema.clone());
    // With Arrow's own schema in the file, readers would be handed string views, which many cannot use.
    let options = ArrowWriterOptions::new()
        .with_properties(WriterProperties::builder().set_compression(Compression::SNAPPY).build())
        .with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), Arc::clone(&schema), options)?;
    // In one piece, so that pages end at the same rows however the batches were cut.
    writer.write(&concat_batches(&schema, batches).map_err(io::Error::other)?)?;
    out.write_all(&writer.into_inner()?)
}
