//! From a path to a table: patterns, standard input, gzip and text encodings.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use encoding_rs::Encoding;

use crate::{Error, Format, ReadOptions, Result, delimited, json, workbook};

/// An archive may grow to this many times its size, or to [`FREE_EXPANSION`] bytes if that is more.
const MAX_EXPANSION: u64 = 200;
const FREE_EXPANSION: u64 = 1 << 30;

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
#[derive(Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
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

pub fn read(location: &Location, options: &ReadOptions) -> Result<Table> {
    let read = || {
        let format = location.format(options.format)?;
        let bytes = bytes(location)?;
        match format {
            Format::Xlsx | Format::Workbook => workbook::read(&bytes, options),
            Format::Parquet => {
                Err(Error::new("Parquet can be written but not read").hint("use CSV, JSON or JSON Lines"))
            }
            Format::Json | Format::JsonLines => json::read(&decode(&bytes, options)?, options),
            Format::Csv | Format::Tsv => delimited::read(&decode(&bytes, options)?, format, options),
        }
    };
    let mut table = read().map_err(|error| error.in_file(location))?;
    for remark in table.warnings.iter_mut().chain(table.bad_rows.iter_mut().map(|(why, _)| why)) {
        remark.file = Some(location.to_string());
    }
    Ok(table)
}

fn bytes(location: &Location) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match location {
        Location::Standard => drop(std::io::stdin().read_to_end(&mut bytes)?),
        Location::File(path) => bytes = std::fs::read(path)?,
        Location::Embedded(_, text) => bytes.extend_from_slice(text.as_bytes()),
    }
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let limit = (bytes.len() as u64 * MAX_EXPANSION).max(FREE_EXPANSION);
    let mut expanded = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes.as_slice()).take(limit).read_to_end(&mut expanded).map_err(|error| {
        let error = Error::new(format!("the gzip archive is cut off or damaged ({error})"));
        error.at(line_at(&expanded, expanded.len())).hint("fetch the file again")
    })?;
    if expanded.len() as u64 == limit {
        let error = Error::new(format!("the archive expands to over {MAX_EXPANSION} times its size"));
        return Err(error.hint("if that is right, unpack it first"));
    }
    Ok(expanded)
}

/// A byte-order mark outranks the `encoding` option.
fn decode<'a>(bytes: &'a [u8], options: &ReadOptions) -> Result<Cow<'a, str>> {
    let label = options.encoding.as_deref().unwrap_or("utf-8");
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::new(format!("`{label}` is not a known encoding"))
            .hint("common ones are 'utf-8', 'utf-16le' and 'windows-1252'")
    })?;
    let (text, encoding, malformed) = encoding.decode(bytes);
    let fault = if malformed { text.find(char::REPLACEMENT_CHARACTER) } else { memchr::memchr(0, text.as_bytes()) };
    match fault {
        None => Ok(text),
        Some(offset) => Err(Error::new(format!("these bytes are not {} text", encoding.name()))
            .at(line_at(text.as_bytes(), offset))
            .hint("name the file's encoding, as in `with (encoding: 'windows-1252')` or `'utf-16le'`")),
    }
}

/// The line that `offset` is on, from 1, whichever line ends the text uses.
pub(crate) fn line_number(text: &[u8], offset: usize) -> usize {
    let ends = memchr::memchr2_iter(b'\n', b'\r', &text[..offset]);
    1 + ends.filter(|&end| text[end] == b'\n' || text.get(end + 1) != Some(&b'\n')).count()
}

pub(crate) fn line_at(text: &[u8], offset: usize) -> String {
    format!("line {}", line_number(text, offset))
}
