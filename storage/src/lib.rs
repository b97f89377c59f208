//! Files to and from Arrow batches, one module for each format.
//!
//! Every reader gives text as `Utf8View`, with blank text as null. Internal to `hil`: nothing here is a stable
//! interface.

mod delimited;
mod error;
mod folder;
mod format;
mod grid;
pub mod held;
pub mod housekeeping;
mod input;
pub mod json;
pub mod lines;
pub mod log;
mod options;
mod output;
mod parquet;
pub mod parts;
mod provisional;
pub mod render;
mod text;
mod workbook;
pub mod xml;

pub use error::{Error, Result};
pub use format::Format;
pub use input::{Location, Table, expand, read};
pub use options::{Header, Nulls, ReadOptions, WriteOptions};
pub use output::{Staging, write};
pub use provisional::Provisional;
pub use text::{open, open_text};

/// The rows in one batch.
pub const BATCH_ROWS: usize = 16_384;

/// Whether `text` is empty or all Unicode white space.
#[inline]
pub fn is_blank(text: &str) -> bool {
    text.as_bytes().first().is_none_or(|first| !first.is_ascii_graphic() && text.trim_start().is_empty())
}
