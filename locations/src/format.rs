//! Which reader or writer a file gets.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Csv,
    Tsv,
    Xlsx,
    /// Another kind of workbook, which can only be read.
    Workbook,
    Json,
    JsonLines,
    Xml,
    Bson,
    Parquet,
    Avro,
    Orc,
    Sequence,
    /// An RCFile whose cells are text.
    Rc,
    /// One whose cells are binary.
    RcBinary,
    /// Each file is a row.
    Files,
    Sqlite,
    /// A web server's access log.
    Log,
    /// Each value of one column on a line of its own.
    Lines,
    /// The records of a copybook, all of one length.
    Fixed,
    /// The same, each after a descriptor word that has its length.
    Variable,
}

impl Format {
    /// The names that `format:` takes.
    pub const NAMES: [(&str, Self); 28] = [
        ("csv", Self::Csv),
        ("txt", Self::Csv),
        ("tsv", Self::Tsv),
        ("tab", Self::Tsv),
        ("xlsx", Self::Xlsx),
        ("xlsm", Self::Workbook),
        ("xlsb", Self::Workbook),
        ("xls", Self::Workbook),
        ("ods", Self::Workbook),
        ("json", Self::Json),
        ("jsonl", Self::JsonLines),
        ("ndjson", Self::JsonLines),
        ("xml", Self::Xml),
        ("bson", Self::Bson),
        ("parquet", Self::Parquet),
        ("avro", Self::Avro),
        ("orc", Self::Orc),
        ("seq", Self::Sequence),
        ("rc", Self::Rc),
        ("rcbinary", Self::RcBinary),
        ("files", Self::Files),
        ("sqlite", Self::Sqlite),
        ("sqlite3", Self::Sqlite),
        ("db", Self::Sqlite),
        ("log", Self::Log),
        ("lines", Self::Lines),
        ("fixed", Self::Fixed),
        ("variable", Self::Variable),
    ];

    /// Formats that a user may expect, which must not be taken for delimited text.
    const UNSUPPORTED: [&str; 6] = ["zip", "xz", "7z", "rar", "pdf", "arrow"];

    /// Extensions that files of several formats have.
    const VAGUE: [&str; 6] = ["txt", "log", "lines", "fixed", "variable", "files"];

    /// By the extension, looking past that of an archive. `None` if it does not say.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let path = if Archive::named(path).is_some() { Path::new(path.file_stem().unwrap_or_default()) } else { path };
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if Self::UNSUPPORTED.contains(&extension.as_str()) {
            let error = Error::new(format!("`.{extension}` files are not supported"));
            return Err(error.hint("use CSV, JSON or Parquet, or name the file's real format with `format:`"));
        }
        let named = Self::NAMES.iter().find(|(name, _)| *name == extension && !Self::VAGUE.contains(name));
        Ok(named.map(|&(_, format)| format))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, format)| *format == self).map_or("", |(name, _)| name)
    }
}
