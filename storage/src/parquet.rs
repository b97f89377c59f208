//! Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Fields, Schema, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Type as PhysicalType};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::hadoop::{calendar, leaves};
use crate::held::Batch;
use crate::typed::{Typed, in_runs};
use crate::{BATCH_ROWS, Error, Location, Result};

const GROUP_ROWS: usize = 8 * BATCH_ROWS;

/// The key of the metadata in which Hive says whether its dates are Gregorian before 1582.
pub(crate) const IS_GREGORIAN: &str = "writer.date.proleptic";

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("Parquet", cause)
}

pub(crate) fn open(location: &Location) -> Result<Typed> {
    let file = location.seekable()?;
    let mut metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
    // Read as nanoseconds, as they are by default, the times of Spark and Hive wrap around outside 1677 to 2262.
    let leaves = metadata.parquet_schema().columns().iter();
    let old_times =
        leaves.filter(|leaf| leaf.physical_type() == PhysicalType::INT96).map(|leaf| leaf.path().parts()[0].clone());
    let old_times: Vec<String> = old_times.collect();
    if !old_times.is_empty() {
        let field = |field: &FieldRef| if old_times.contains(field.name()) { in_micros(field) } else { field.clone() };
        let schema = Schema::new(metadata.schema().fields().iter().map(field).collect::<Fields>());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(damaged)?;
    }
    let schema = metadata.schema().clone();
    let mut notes = metadata.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let is_julian = notes.any(|note| note.key == IS_GREGORIAN && note.value.as_deref() == Some("false"));
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata).with_batch_size(BATCH_ROWS).build();
    let rows = Typed::new(schema, reader.map_err(damaged)?.map(|batch| batch.map_err(damaged)));
    Ok(if is_julian { calendar::from_julian(rows) } else { rows })
}

fn in_micros(field: &FieldRef) -> FieldRef {
    leaves::retyped(field, &|plain| match plain {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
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
    if let Some(truth) = schema.metadata().get(IS_GREGORIAN) {
        writer.append_key_value_metadata(KeyValue::new(IS_GREGORIAN.to_owned(), truth.clone()));
    }
    in_runs(&schema, batches, |run| {
        writer.write(&run).map_err(Error::new)?;
        Ok(out.write_all(&std::mem::take(writer.inner_mut()))?)
    })?;
    out.write_all(&writer.into_inner()?)
}
