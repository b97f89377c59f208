//! ORC, SequenceFile and RCFile, and how they frame, compress and encode their cells.

mod binary_cells;
pub mod codec;
pub mod orc;
pub mod rcfile;
pub mod sequence;
pub mod text_cells;
pub mod wire;

use std::io::Write;

use arrow::datatypes::Schema;
use hil_columns::Batch;
use rcfile::Cells;

use crate::hadoop::types::{columns_of, parse_columns};
use crate::{Compression, Format, Location, ReadOptions, Result, Typed, WriteOptions};

pub fn open(location: &Location, format: Format, options: &ReadOptions) -> Result<Typed> {
    match format {
        Format::Orc => Typed::guarded("ORC", location, &|| orc::open(location)),
        Format::Sequence => Typed::guarded("a SequenceFile", location, &|| sequence::open(location)),
        _ => Typed::guarded("an RCFile", location, &|| {
            let columns = options.columns.as_deref().map(parse_columns).transpose()?;
            rcfile::open(location, columns, Cells::of(format), None)
        }),
    }
}

pub fn write(
    out: &mut dyn Write,
    format: Format,
    schema: &Schema,
    batches: &[Batch],
    options: &WriteOptions,
) -> Result<()> {
    let (columns, compression) = (columns_of(schema.fields()), options.compression.unwrap_or_default());
    match format {
        Format::Orc => orc::write(out, &columns, batches),
        Format::Sequence => sequence::write(out, schema, batches, compression),
        _ => rcfile::write(out, &columns, batches, &Cells::of(format), compression != Compression::None),
    }
}
