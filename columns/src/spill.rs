//! The file that columns are spilled to, as Arrow IPC.
//!
//! It has no name, so the system frees it however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::buffer::Buffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;

use crate::Loaded;

#[derive(Default)]
pub(crate) struct SpillFile(Mutex<Option<File>>);

impl SpillFile {
    pub fn append(&self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => file,
            unmade => unmade.insert(tempfile::tempfile()?),
        };
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(start..start + bytes.len() as u64)
    }

    pub fn read(&self, place: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        if let Some(file) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut bytes)?;
        }
        Ok(bytes)
    }
}

/// The type with `text` in place of each `Utf8View` in it.
pub fn with_plain_text(data_type: &DataType, text: &DataType) -> DataType {
    let field = |field: &FieldRef| Arc::new(Field::new(field.name(), with_plain_text(field.data_type(), text), true));
    match data_type {
        DataType::Utf8View => text.clone(),
        DataType::List(element) => DataType::List(field(element)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        other => other.clone(),
    }
}

/// Past so many bytes in a batch, texts stay where they are: a long one may be picked thousands of times.
pub(crate) const MOST_COPIED: usize = 32 << 20;

/// Texts close together in one buffer, which holds nothing else. Other values stay as they are.
pub(crate) fn with_own_text(values: ArrayRef) -> ArrayRef {
    let texts = values.as_string_view_opt().filter(|texts| texts.total_buffer_bytes_used() <= MOST_COPIED);
    texts.map_or_else(|| values.clone(), |texts| Arc::new(texts.gc()))
}

/// A copy that holds only its own text. Views keep alive the whole of every buffer that they came from.
pub(crate) fn compact(values: &ArrayRef) -> Loaded<ArrayRef> {
    cast(values, &with_plain_text(values.data_type(), &DataType::LargeUtf8))
}

/// The type with `Utf8View` in place of each text in it.
fn with_views(data_type: &DataType) -> DataType {
    let field = |field: &FieldRef| Arc::new(Field::new(field.name(), with_views(field.data_type()), true));
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::List(element) => DataType::List(field(element)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        other => other.clone(),
    }
}

/// Columns of one length, as bytes.
pub fn encode_all(columns: &[ArrayRef]) -> Loaded<Vec<u8>> {
    let stored = |values: &ArrayRef| match values.as_string_view_opt() {
        Some(texts) if texts.total_buffer_bytes_used() <= MOST_COPIED => cast(values, &DataType::Utf8),
        _ => compact(values),
    };
    let columns = columns.iter().map(|values| Ok(("", stored(values)?, true))).collect::<Loaded<Vec<_>>>()?;
    let batch = RecordBatch::try_from_iter_with_nullable(columns)?;
    let bytes = Vec::with_capacity(batch.get_array_memory_size().min(1 << 24) + 1024);
    let mut writer = StreamWriter::try_new(bytes, batch.schema_ref())?;
    writer.write(&batch)?;
    writer.into_inner()
}

/// Texts stay as they were stored, with no views.
fn decode_stored(bytes: Vec<u8>) -> Loaded<Vec<ArrayRef>> {
    let batch = StreamDecoder::new().decode(&mut Buffer::from_vec(bytes))?;
    Ok(batch.ok_or_else(|| ArrowError::IpcError("stored columns are cut off".to_owned()))?.into_parts().1)
}

pub(crate) fn decode(bytes: Vec<u8>) -> Loaded<ArrayRef> {
    Ok(decode_stored(bytes)?.remove(0))
}

pub fn decode_all(bytes: Vec<u8>) -> Loaded<Vec<ArrayRef>> {
    decode_stored(bytes)?.iter().map(|values| cast(values, &with_views(values.data_type()))).collect()
}
