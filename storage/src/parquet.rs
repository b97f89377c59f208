//! Parquet.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use hil_columns::{BATCH_ROWS, Batch};
use hil_locations::expansion::{check_table, table_limit, text_bytes};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding, Type as PhysicalType};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterProperties;

use crate::hadoop::{leaves, parquet_times};
use crate::import::cast;
use crate::typed::{Typed, in_runs};
use crate::{Error, Location, Result};

const GROUP_ROWS: usize = 8 * BATCH_ROWS;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("Parquet", cause)
}

/// The rows of each row group.
pub(crate) fn group_sizes(location: &Location) -> Result<Vec<usize>> {
    let found = ArrowReaderMetadata::load(&location.seekable()?, ArrowReaderOptions::new()).map_err(damaged)?;
    Ok(found.metadata().row_groups().iter().map(|group| group.num_rows().max(0) as usize).collect())
}

/// Without `groups`, all its row groups.
pub(crate) fn open(location: &Location, groups: Option<Range<usize>>) -> Result<Typed> {
    let file = location.seekable()?;
    let (packed, metadata) = (file.metadata()?.len(), ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()));
    let (metadata, schema) = metadata.map(|found| (found.metadata().clone(), schema_of(&found))).map_err(damaged)?;
    let chunks = || metadata.row_groups().iter().flat_map(|group| group.columns());
    check_table(packed, chunks().map(least_bytes).fold(0, u64::saturating_add))?;

    // As views, the texts of a dictionary can be measured before they are copied for each row.
    let views = Schema::new(schema.fields().iter().map(as_views).collect::<Fields>());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(views));
    let as_views = ArrowReaderMetadata::try_new(metadata.clone(), options).map_err(damaged)?;
    // Texts that share their starts are copied at once, and each may be as long as its chunk.
    let prefixed = chunks().filter(|chunk| chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY));
    let longest = prefixed.map(|chunk| chunk.uncompressed_size().unsigned_abs()).max().unwrap_or(0).max(1);
    let batch_rows = (table_limit(packed) / longest).clamp(1, BATCH_ROWS as u64) as usize;
    let groups = groups.unwrap_or(0..metadata.num_row_groups()).collect();
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, as_views).with_row_groups(groups);
    let reader = reader.with_batch_size(batch_rows).build();
    let (own, mut unpacked) = (schema.clone(), 0);
    let batches = reader.map_err(damaged)?.map(move |batch| {
        let batch = batch.map_err(damaged)?;
        unpacked += batch.columns().iter().map(|column| text_bytes(column)).sum::<u64>();
        check_table(packed, unpacked)?;
        let columns = batch.columns().iter().zip(own.fields()).map(|(column, field)| cast(column, field.data_type()));
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(own.clone(), columns.try_collect()?, &options)?)
    });
    parquet_times::as_in_hive(Typed::new(schema, batches), metadata.file_metadata())
}

/// What a chunk takes once it is read, going by the file's footer.
fn least_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    let width = chunk.column_descr().type_length().max(4).unsigned_abs();
    chunk.num_values().unsigned_abs().saturating_mul(width.into()).max(chunk.uncompressed_size().unsigned_abs())
}

/// With no dictionaries. Read as nanoseconds, the times of Spark and Hive would wrap around outside 1677 to 2262.
fn schema_of(metadata: &ArrowReaderMetadata) -> SchemaRef {
    let leaves = metadata.parquet_schema().columns().iter();
    let old_times = leaves.filter(|leaf| leaf.physical_type() == PhysicalType::INT96);
    let old_times = old_times.map(|leaf| &leaf.path().parts()[0]).collect_vec();
    let field = |field: &FieldRef| {
        leaves::retyped(field, &|plain| match plain {
            DataType::Timestamp(TimeUnit::Nanosecond, zone) if old_times.contains(&field.name()) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            DataType::Dictionary(_, values) => (**values).clone(),
            other => other.clone(),
        })
    };
    let schema = metadata.schema();
    Arc::new(Schema::new_with_metadata(
        schema.fields().iter().map(field).collect::<Fields>(),
        schema.metadata().clone(),
    ))
}

fn as_views(field: &FieldRef) -> FieldRef {
    leaves::retyped(field, &|plain| match plain {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        other => other.clone(),
    })
}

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
    in_runs(&schema, batches, |run| {
        writer.write(&run).map_err(Error::new)?;
        Ok(out.write_all(&std::mem::take(writer.inner_mut()))?)
    })?;
    out.write_all(&writer.into_inner()?)
}
