//! From a path or a pattern to tables.

use std::fmt;
use std::path::{Path, PathBuf};

use arrow::datatypes::SchemaRef;

use crate::held::{Batch, Memory};
use crate::text::{Bytes, Text};
use crate::{Error, Format, ReadOptions, Result, delimited, json, workbook};

/// How many times its own size a file takes in memory, in the formats that are read whole.
const JSON_GROWTH: usize = 8;
const WORKBOOK_GROWTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Standard input or output.
    Standard,
    File(PathBuf),
    /// A file built into the program, with its text.
    Embedded(PathBuf, &'static str),
}

impl Location {
    /// `-` is standard input or output; another relative path starts at `folder`.
    pub fn new(folder: &Path, path: impl AsRef<Path>) -> Self {
        if path.as_ref() == Path::new("-") { Self::Standard } else { Self::File(folder.join(path)) }
    }

    pub(crate) fn format(&self, given: Option<Format>) -> Result<Format> {
        match (given, self) {
            (Some(format), _) => Ok(format),
            (None, Self::File(path) | Self::Embedded(path, _)) => Format::of(path),
            (None, Self::Standard) => Ok(Format::Csv),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Standard => f.write_str("standard input"),
            Self::File(path) | Self::Embedded(path, _) => path.display().fmt(f),
        }
    }
}

/// One file's rows. Column names may repeat.
#[derive(Clone, Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<Batch>,
    pub delimiter: Option<u8>,
    pub warnings: Vec<Error>,
    /// The rows that were set aside: why each was, and its text.
    pub bad_rows: Vec<(Error, String)>,
}

/// The files that `path` names from `folder`, in name order. A path that exists is never a pattern.
pub fn expand(folder: &Path, path: &Path) -> Result<Vec<Location>> {
    let (whole, text) = (folder.join(path), path.to_string_lossy());
    if text.contains("://") {
        return Err(Error::new("URLs are not supported").hint("save the data to a file, and load that"));
    }
    if whole.exists() || !text.contains(['*', '?', '[']) {
        return Ok(vec![Location::new(folder, path)]);
    }
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(path);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let failed = |error: &dyn fmt::Display| Error::new(error).in_file(whole.display());
    let paths = glob::glob_with(&pattern.to_string_lossy(), options).map_err(|error| failed(&error))?;
    let mut paths: Vec<PathBuf> = paths.collect::<std::result::Result<_, _>>().map_err(|error| failed(&error))?;
    paths.retain(|path| path.is_file());
    paths.sort();
    if paths.is_empty() {
        return Err(failed(&"no file matches this pattern"));
    }
    Ok(paths.into_iter().map(Location::File).collect())
}

pub fn read(location: &Location, options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let read = || match location.format(options.format)? {
        Format::Xlsx | Format::Workbook => {
            let (mut source, mut bytes) = (Bytes::open(location)?, Vec::new());
            while source.read_some(&mut bytes)? {
                memory.require(bytes.len() * WORKBOOK_GROWTH, "or more to read a workbook")?;
            }
            workbook::read(&bytes, options, memory)
        }
        Format::Parquet | Format::Lines => {
            Err(Error::new("Parquet can be written but not read").hint("use CSV, JSON or JSON Lines"))
        }
        Format::Json | Format::JsonLines => {
            let mut text = Text::open(location, options)?;
            while !text.has_ended {
                text.fill(text.window.len() + (1 << 20))?;
                memory.require(text.window.len() * JSON_GROWTH, "or more to read JSON")?;
            }
            json::read(&text.window, options, memory)
        }
        format @ (Format::Csv | Format::Tsv) => {
            delimited::read(Text::open(location, options)?, format, options, memory)
        }
    };
    let mut table = read().map_err(|error| error.in_file(location))?;
    for remark in table.warnings.iter_mut().chain(table.bad_rows.iter_mut().map(|(why, _)| why)) {
        remark.file = Some(location.to_string());
    }
    Ok(table)
}
