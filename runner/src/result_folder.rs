//! A folder of results. A command names its files itself, so it replaces only those that an earlier run of it wrote.

use std::io::Read;
use std::path::{Path, PathBuf};

use hil_lang::Diagnostic;
use hil_storage::{Location, column_names, exists};
use hil_transform::{PAIR_COLUMNS, Script, from_storage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// `hil dedup`, `hil link` and `hil lookup`, which leave their rules in the folder.
    Learner,
    /// `hil store export`, which leaves a table of decisions and no rules.
    Export,
}

pub struct ResultFolder<'a> {
    pub path: &'a Path,
    /// Of the tables.
    pub extension: &'a str,
}

type Checked<T> = Result<T, Diagnostic>;

impl ResultFolder<'_> {
    pub const RULES: &'static str = "rules.hil";
    pub const REPORT: &'static str = "report.html";

    /// How learned rules start, and how their last line does.
    pub const TITLE: &'static str = "Written by `hil ";
    pub const SEAL: &'static str = "-- An edit above this line keeps the file from being replaced: ";

    fn existing(&self, name: &str) -> Checked<Option<PathBuf>> {
        let path = self.path.join(name);
        Ok(exists(&path).map_err(|error| from_storage(&error, Diagnostic::error))?.then_some(path))
    }

    fn table(&self, name: &str) -> Checked<Option<PathBuf>> {
        self.existing(&format!("{name}.{}", self.extension))
    }

    /// The command whose folder it is.
    pub fn writer(&self) -> Checked<Option<Writer>> {
        let rules = self.existing(Self::RULES)?.and_then(|path| Script::read_text(&path).ok()).unwrap_or_default();
        if rules.contains(Self::TITLE) || rules.contains(Self::SEAL) {
            return Ok(Some(Writer::Learner));
        }
        Ok(self.table("decisions")?.map(|_| Writer::Export))
    }

    /// Fails if a table that is there has other columns than ours, or the folder is not `is_own`.
    ///
    /// `tables` are those that would be written, and `golden` is the first column of the golden records.
    pub fn check_tables(&self, tables: &[&str], is_own: bool, golden: &str) -> Checked<()> {
        let columns = |path: &Path| column_names(&Location::File(path.to_owned())).unwrap_or_default();
        let has =
            |names: &[String], wanted: &[&str]| wanted.iter().all(|wanted| names.iter().any(|name| name == wanted));
        for &name in tables {
            let Some(path) = self.table(name)? else { continue };
            let fits = |names: &[String]| match name {
                "golden" => has(names, &[golden]) || has(names, &["entity_id"]),
                "clusters" => has(names, &["_source", "_key"]),
                "matches" => has(names, &["_key", "match_status"]),
                "candidates" => has(names, &["_key", "rank", "candidate_key"]),
                "values" => has(names, &["entity_id", "attribute", "value"]),
                "related" => has(names, &["entity_id", "related_id"]),
                "households" => has(names, &["household_id", "entity_id"]),
                "lineage" => has(names, &["column", "value", "function"]),
                _ => has(names, &PAIR_COLUMNS[..4]),
            };
            if !is_own || !fits(&columns(&path)) {
                return Err(Self::foreign(&path));
            }
        }
        Ok(())
    }

    pub fn check_report(&self) -> Checked<()> {
        const HEAD_BYTES: u64 = 1024;
        let Some(path) = self.existing(Self::REPORT)? else { return Ok(()) };
        let mut head = Vec::new();
        let is_read =
            hil_storage::open_raw(&path).is_ok_and(|file| file.take(HEAD_BYTES).read_to_end(&mut head).is_ok());
        if is_read && String::from_utf8_lossy(&head).contains("<title>hil report") {
            Ok(())
        } else {
            Err(Self::foreign(&path))
        }
    }

    /// For a file that is in the way.
    pub fn foreign(path: &Path) -> Diagnostic {
        Diagnostic::error(format!(
            "{} is not from an earlier run of this command, and would be replaced",
            path.display()
        ))
        .hint("`-o` names another folder; or move that file away")
    }
}
