//! The sources as a caller gives them.

use std::path::{Path, PathBuf};

use hil_lang::names::unused;
use hil_runner::{Input, Output};
use hil_storage::Location;
use hil_transform::{LOAD_OPTIONS, RecordId};

#[derive(Clone, Debug)]
pub struct Given {
    pub name: String,
    pub rows: Rows,
}

#[derive(Clone, Debug)]
pub enum Rows {
    File(PathBuf),
    Table(Output),
}

/// The options of `load` that are about values, and not about a file's format.
const OF_VALUES: [&str; 4] = ["nulls", "dates", "decimal", "years_from"];

impl Given {
    /// It is named after the file's stem, or a database's table.
    pub fn file(path: PathBuf) -> Self {
        let stem = match Location::new(Path::new(""), &path) {
            Location::File(file) => file.file_prefix().map(|stem| stem.to_string_lossy().into_owned()),
            Location::Url(url) => Some(url.stem()).filter(|stem| !stem.is_empty()),
            _ => None,
        };
        Self { name: stem.unwrap_or_else(|| "input".to_owned()), rows: Rows::File(path) }
    }

    pub fn table(table: Output) -> Self {
        Self { name: table.name.clone(), rows: Rows::Table(table) }
    }

    pub fn input(&self) -> Input {
        match &self.rows {
            Rows::File(path) => Input::Path(path.clone()),
            Rows::Table(table) => Input::Table(table.clone()),
        }
    }

    /// What messages call it.
    pub(crate) fn label(&self) -> String {
        match &self.rows {
            Rows::File(path) => Location::new(Path::new(""), path).to_string(),
            Rows::Table(_) => format!("`{}`", self.name),
        }
    }

    /// What rules that have no folder load. A table is in no file, so a job must bind it again.
    pub(crate) fn path(&self) -> PathBuf {
        match &self.rows {
            Rows::File(path) => path.clone(),
            Rows::Table(_) => format!("{}.csv", self.name).into(),
        }
    }

    /// Those that apply to it, and any that are unknown, for the run to refuse.
    pub(crate) fn options(&self, all: &[(String, String)]) -> Vec<(String, String)> {
        let applies = |name: &str| {
            matches!(self.rows, Rows::File(_)) || OF_VALUES.contains(&name) || !LOAD_OPTIONS.contains(&name)
        };
        all.iter().filter(|(name, _)| applies(name)).cloned().collect()
    }
}

/// A number is added to a name that an earlier source has.
pub fn distinctly_named(sources: impl IntoIterator<Item = Given>) -> Vec<Given> {
    let mut named: Vec<Given> = Vec::new();
    for source in sources {
        let name = unused(&source.name, |name| named.iter().any(|known| known.name == name));
        named.push(Given { name, ..source });
    }
    named
}

/// Two records, and whether they are the same.
pub type Answer = ([RecordId; 2], bool);
