//! Writing Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::BatchCoalescer;
use arrow::datatypes::Schema;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::BATCH_ROWS;
use crate::held::Batch;
use crate::output::loaded;

const GROUP_ROWS: usize = 8 * BATCH_ROWS;

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch]) -> io::Result<()> {
    let schema = Arc::new(schema.clone());
    // With Arrow's own schema in the file, readers would be handed string views, which many cannot use.
    let options = ArrowWriterOptions::new()
        .with_properties(
            WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_max_row_group_row_count(Some(GROUP_ROWS))
                .build(),
        )
        .with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), Arc::clone(&schema), options)?;
    // In runs of one length, so that pages end at the same rows however the batches were cut.
    let mut runs = BatchCoalescer::new(schema.clone(), BATCH_ROWS);
    for batch in batches.iter().map(Some).chain([None]) {
        let added = match batch.map(|batch| loaded(batch)).transpose()? {
            Some(columns) => RecordBatch::try_new(schema.clone(), columns).and_then(|rows| runs.push_batch(rows)),
            None => runs.finish_buffered_batch(),
        };
        added.map_err(io::Error::other)?;
        while let Some(run) = runs.next_completed_batch() {
            writer.write(&run)?;
            out.write_all(&std::mem::take(writer.inner_mut()))?;
        }
    }
    out.write_all(&writer.into_inner()?)
}
