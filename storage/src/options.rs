//! What `with (…)` can say about a file.

use crate::Format;

#[derive(Clone, Debug, PartialEq)]
pub struct ReadOptions {
    pub format: Option<Format>,
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    /// `None` turns quoting off.
    pub quote: Option<u8>,
    pub header: Header,
    pub sheet: Option<String>,
    pub nulls: Nulls,
    /// Whether rows that cannot be read are set aside, where they would stop the run.
    pub keep_bad_rows: bool,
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
            nulls: Nulls::Everywhere(Vec::new()),
            keep_bad_rows: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Header {
    /// The first row that is not a title.
    Find,
    /// The row on this line, counting from 1.
    Line(usize),
    /// The file has none; these are the names, or else `column1`, `column2` and so on.
    Absent(Vec<String>),
}

/// The texts that stand for null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Nulls {
    Everywhere(Vec<String>),
    ByColumn(Vec<(String, Vec<String>)>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteOptions {
    pub format: Option<Format>,
    pub delimiter: Option<u8>,
    pub header: bool,
    pub escape_formulas: bool,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { format: None, delimiter: None, header: true, escape_formulas: false }
    }
}
