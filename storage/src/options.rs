//! What `with (…)` can say about a file.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Error, Format, Location, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadOptions {
    pub format: Option<Format>,
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    /// `None` turns quoting off.
    pub quote: Option<u8>,
    pub header: Header,
    pub sheet: Option<String>,
    /// The XML element, or the field of a JSON object, that holds the rows.
    pub record: Option<String>,
    pub pattern: Option<String>,
    pub copybook: Option<PathBuf>,
    /// Of an RCFile, with their types, or of an HBase table.
    pub columns: Option<String>,
    pub table: Option<String>,
    pub query: Option<String>,
    pub nulls: Nulls,
    /// Whether rows that cannot be read are set aside, where they would stop the run.
    pub keep_bad_rows: bool,
    /// Whether a row of totals is a record like any other.
    pub keep_totals: bool,
    /// Which escapes of delimited text are taken off.
    pub escaping: Escaping,
    /// How many levels of folders above each file a pattern has matched, which may name partitions.
    pub pattern_depth: usize,
    /// Of a Parquet file that is read in pieces.
    pub row_groups: Option<Range<usize>>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            format: None,
            encoding: None,
            delimiter: None,
            quote: Some(b'"'),
            header: Header::Find,
            sheet: None,
            record: None,
            pattern: None,
            copybook: None,
            columns: None,
            table: None,
            query: None,
            nulls: Nulls::Everywhere(Vec::new()),
            keep_bad_rows: false,
            keep_totals: false,
            escaping: Escaping::default(),
            pattern_depth: 0,
            row_groups: None,
        }
    }
}

impl ReadOptions {
    /// A row that cannot be read, for [`Table::bad_rows`](crate::Table::bad_rows), unless it is to stop the run.
    pub(crate) fn set_aside(&self, error: Error, remedy: &str, text: impl Into<String>) -> Result<(Error, String)> {
        if self.keep_bad_rows {
            return Ok((error, text.into()));
        }
        Err(error.hint(format!("{remedy}; `bad_rows: 'path'` sets such rows aside")))
    }

    /// An option that says which data is meant must not go unheeded.
    pub(crate) fn check_for(&self, location: &Location, format: Option<Format>) -> Result<()> {
        use Format::{Csv, Fixed, Json, JsonLines, Lines, Log, Rc, RcBinary, Sqlite, Tsv, Variable, Xml};
        let is_in = |formats: &[Format]| {
            !matches!(location, Location::Url(_)) && format.is_some_and(|given| formats.contains(&given))
        };
        let (is_database, is_unknown) = (matches!(location, Location::Url(_)) || is_in(&[Sqlite]), format.is_none());
        check([
            ("record", self.record.is_some(), is_in(&[Xml, Json, JsonLines]), "XML and JSON"),
            ("pattern", self.pattern.is_some(), is_unknown && !is_database || is_in(&[Log, Lines]), "lines of text"),
            (
                "copybook",
                self.copybook.is_some(),
                is_unknown && !is_database || is_in(&[Csv, Tsv, Fixed, Variable]),
                "mainframe files",
            ),
            ("columns", self.columns.is_some(), is_in(&[Rc, RcBinary]) || location.is_hbase(), "RCFile and HBase"),
            ("table", self.table.is_some(), is_database, "databases"),
            ("query", self.query.is_some(), is_database, "databases"),
        ])
    }
}

/// Takes each option's name, whether it is given, whether it applies, and what it is for.
fn check<const N: usize>(options: [(&str, bool, bool, &str); N]) -> Result<()> {
    match options.into_iter().find(|&(_, is_given, applies, _)| is_given && !applies) {
        Some((name, .., purpose)) => Err(Error::new(format!("the option `{name}` is only for {purpose}"))
            .hint("if the file's name does not show its format, name that with `format:`")),
        None => Ok(()),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Header {
    /// The first row that is not a title.
    Find,
    /// The row on this line, counting from 1.
    Line(usize),
    /// The file has none; these are the names, or else `column1`, `column2` and so on.
    Absent(Vec<String>),
    /// These are the names, which the first row may repeat.
    Known(Vec<String>),
}

/// The texts that stand for null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nulls {
    Everywhere(Vec<String>),
    ByColumn(Vec<(String, Vec<String>)>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteOptions {
    pub format: Option<Format>,
    pub delimiter: Option<u8>,
    pub header: bool,
    pub escaping: Escaping,
    /// The XML elements around all rows, and around each.
    pub root: Option<String>,
    pub record: Option<String>,
    pub compression: Option<Compression>,
    /// The HBase columns that all but the key go to, by position.
    pub columns: Option<String>,
    pub table: Option<String>,
    pub mode: Option<Mode>,
    pub key: Vec<String>,
}

impl WriteOptions {
    pub(crate) fn check_for(&self, location: &Location, is_database: bool) -> Result<()> {
        let is_xml = self.format == Some(Format::Xml);
        let is_hadoops = matches!(self.format, Some(Format::Sequence | Format::Rc | Format::RcBinary));
        check([
            ("compression", self.compression.is_some(), is_hadoops && !is_database, "SequenceFile and RCFile"),
            ("columns", self.columns.is_some(), location.is_hbase(), "HBase"),
            ("root", self.root.is_some(), is_xml, "XML"),
            ("record", self.record.is_some(), is_xml, "XML"),
            ("table", self.table.is_some(), is_database, "databases"),
            ("mode", self.mode.is_some(), is_database, "databases"),
            ("key", !self.key.is_empty(), is_database, "databases"),
        ])
    }
}

/// Which cells of delimited text have `'` before them, so that a spreadsheet takes them as text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Escaping {
    None,
    /// Those that it would run.
    #[default]
    Formulas,
    /// All that start as a formula does and are not numbers, such as phone numbers.
    Strict,
}

/// What is compressed as one. An RCFile takes either kind as its columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Record,
    Block,
}

impl Compression {
    pub const NAMES: [(&str, Self); 3] = [("none", Self::None), ("record", Self::Record), ("block", Self::Block)];
}

/// What becomes of the rows that a database's table has already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Replace,
    Append,
    Upsert,
}

impl Mode {
    pub const NAMES: [(&str, Self); 3] =
        [("replace", Self::Replace), ("append", Self::Append), ("upsert", Self::Upsert)];
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            format: None,
            delimiter: None,
            header: true,
            escaping: Escaping::default(),
            root: None,
            record: None,
            compression: None,
            columns: None,
            table: None,
            mode: None,
            key: Vec::new(),
        }
    }
}
