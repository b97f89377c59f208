//! How much a small file may expand to, so that one cannot exhaust the memory.

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;

use crate::{Error, Result};

/// Any file may expand to this much.
const FREE_BYTES: u64 = 1 << 30;

/// Past that, to this many times its size. Columns that are stored by their type shrink far more than text does.
const ARCHIVE_RATIO: u64 = 200;
const TABLE_RATIO: u64 = 1000;

pub fn check_archive(packed: u64, unpacked: u64) -> Result<()> {
    if unpacked < packed.saturating_mul(ARCHIVE_RATIO).max(FREE_BYTES) {
        return Ok(());
    }
    Err(Error::new(format!("the archive expands to over {ARCHIVE_RATIO} times its size")))
}

/// The most that the values in a table's file of `packed` bytes may take.
pub fn table_limit(packed: u64) -> u64 {
    packed.saturating_mul(TABLE_RATIO).max(FREE_BYTES)
}

pub fn check_table(packed: u64, unpacked: u64) -> Result<()> {
    if unpacked <= table_limit(packed) {
        return Ok(());
    }
    Err(Error::new(format!("its values take over 1 GiB, and over {TABLE_RATIO} times the size of the file"))
        .hint("if that is right, split it into smaller files, or write it with no compression and no dictionary"))
}

/// The bytes of its texts, with a value that many rows share counted for each of them.
pub fn text_bytes(values: &dyn Array) -> u64 {
    match values.data_type() {
        DataType::Utf8View => values.as_string_view().lengths().map(u64::from).sum(),
        DataType::BinaryView => values.as_binary_view().lengths().map(u64::from).sum(),
        DataType::Struct(_) => values.as_struct().columns().iter().map(|column| text_bytes(column)).sum(),
        DataType::List(_) => text_bytes(values.as_list::<i32>().values()),
        DataType::LargeList(_) => text_bytes(values.as_list::<i64>().values()),
        DataType::FixedSizeList(..) => text_bytes(values.as_fixed_size_list().values()),
        DataType::Map(..) => text_bytes(values.as_map().entries()),
        _ => 0,
    }
}
