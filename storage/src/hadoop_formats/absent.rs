//! In place of these formats, in a build without the feature `hadoop`.

use std::io::Write;

use arrow::datatypes::Schema;
use hil_columns::Batch;

use crate::{Error, Format, Location, ReadOptions, Result, Typed, WriteOptions};

pub fn open(location: &Location, format: Format, _: &ReadOptions) -> Result<Typed> {
    Err(missing(format).in_file(location))
}

pub fn write(_: &mut dyn Write, format: Format, _: &Schema, _: &[Batch], _: &WriteOptions) -> Result<()> {
    Err(missing(format))
}

fn missing(format: Format) -> Error {
    Error::new(format!("this build of hil lacks the format '{}'", format.name()))
        .hint("build it with Cargo's `--features hadoop`")
}
