//! Which reader or writer a file gets.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Xlsx,
    /// Another kind of workbook, which can only be read.
    Workbook,
    Json,
    JsonLines,
    Parquet,
    /// Each value of one column of text on a line of its own. It can only be written, and no name selects it.
    Lines,
}

impl Format {
    /// The names that `format:` takes, which are also the extensions.
    pub const NAMES: [(&str, Self); 13] = [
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
        ("parquet", Self::Parquet),
    ];

    /// Formats that a user may expect, which must not be taken for delimited text.
    const UNSUPPORTED: [&str; 11] = ["xml", "avro", "orc", "zip", "bz2", "zst", "xz", "db", "sqlite", "pdf", "arrow"];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, format)| format)
    }

    /// By the extension, looking past `.gz`. Any other name is delimited text.
    pub(crate) fn of(path: &Path) -> crate::Result<Self> {
        let path = if is_gzip(path) { Path::new(path.file_stem().unwrap_or_default()) } else { path };
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if Self::UNSUPPORTED.contains(&extension.as_str()) {
            let error = crate::Error::new(format!("`.{extension}` files are not supported"));
            return Err(error.hint("use CSV, JSON or JSON Lines, or name the file's real format with `format:`"));
        }
        Ok(Self::named(&extension).unwrap_or(Self::Csv))
    }
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}
