//! Files and databases to and from Arrow batches, one module for each format.
//!
//! Every reader gives text as `Utf8View`, with blank text as null. Internal to `hil`: nothing here is a stable
//! interface.

mod avro;
mod bson;
mod charset;
pub mod copybook;
mod database;
mod delimited;
mod document;
mod files;
mod grid;
mod guard;
#[cfg_attr(not(feature = "hadoop"), expect(dead_code))]
mod hadoop;
#[cfg_attr(not(feature = "hadoop"), path = "hadoop_formats/absent.rs")]
mod hadoop_formats;
mod import;
mod input;
pub mod json;
mod limits;
pub mod lines;
pub mod log;
mod options;
mod output;
mod parquet;
pub mod part_files;
mod partitions;
mod patterned;
mod read_set;
pub mod render;
mod staging;
pub mod store;
mod table;
mod text;
mod typed;
mod workbook;
pub mod xml;

pub use avro::{NAME as AVRO_NAME, schema_of as avro_schema};
pub use database::{TargetTable, table_identity};
pub use delimited::escape_formula;
pub use document::row;
pub use guard::silence_decoders;
pub use hil_locations::{
    Access, Error, Format, Location, Object, Provisional, Result, StagedFiles, Url, WorkFolder, exists, expand,
    housekeeping, identity, joined, new_name, open, open_raw, open_text, parts,
};
pub use import::import;
pub use input::{Split, column_names, read_all, splits};
pub use options::{Compression, Escaping, Header, Mode, Nulls, ReadOptions, WriteOptions};
pub use output::write;
pub use partitions::pattern_depth;
pub use read_set::{ReadSet, is_same_file};
pub use staging::Staging;
pub use table::Table;
pub use typed::{PARTITION, Typed};

/// Whether `text` is empty or all Unicode white space.
#[inline]
pub fn is_blank(text: &str) -> bool {
    text.as_bytes().first().is_none_or(|first| !first.is_ascii_graphic() && text.trim_start().is_empty())
}
