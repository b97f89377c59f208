//! What an output folder remembers of the job that wrote it, so that it can be done again and its report made again.

use std::path::Path;

use hil_lang::Diagnostic;
use hil_model::{Pattern, Weights};
use hil_runner::{Note, ResultFolder};
use hil_storage::Url;
use hil_transform::RecordId;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::corrections::Corrections;
use crate::task::Lookup;

/// The options of `load` that are paths.
pub(crate) const PATH_OPTIONS: [&str; 2] = ["bad_rows", "copybook"];

/// Its paths start at the folder, and have no passwords.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedJob {
    /// The name and the path of each.
    pub(crate) sources: Vec<(String, String)>,
    pub(crate) across: bool,
    #[serde(default)]
    pub(crate) lookup: Option<Lookup>,
    pub(crate) key: Option<String>,
    pub corrections: Corrections,
    pub(crate) options: Vec<(String, String)>,
    pub(crate) extension: String,
    pub(crate) golden: Option<String>,
    /// Whether its ids came from an earlier run, so that they must last.
    #[serde(default)]
    pub(crate) keeps_ids: bool,
    #[serde(default)]
    pub(crate) has_related: bool,
    pub(crate) escapes_formulas: bool,
    /// The golden columns that are not compared.
    pub ignored: Vec<String>,
    pub notes: Vec<Note>,
    pub warnings: Vec<Diagnostic>,
    /// What the data gave, before the answers.
    pub untaught: Option<(Weights, Pattern)>,
    /// The [`answer_hash`] of each decision that it learned from.
    pub answers: Vec<u64>,
}

pub fn answer_hash([a, b]: [&RecordId; 2], same: bool) -> u64 {
    let (a, b) = (a.min(b), a.max(b));
    xxh3_64(format!("{}\0{}\0{}\0{}\0{same}", a.source, a.key, b.source, b.key).as_bytes())
}

pub(crate) fn without_password(path: &str) -> String {
    Url::parse(path, Path::new("")).map_or_else(|| path.to_owned(), |url| url.to_string())
}

impl SavedJob {
    pub(crate) const FILE: &'static str = ".hil-job.json";

    /// `None` if the folder has none that can be read. Nothing but convenience rests on it.
    pub fn of_folder(folder: &Path) -> Option<Self> {
        serde_json::from_reader(std::io::BufReader::new(hil_storage::open_raw(&folder.join(Self::FILE)).ok()?)).ok()
    }

    /// That of the folder whose learned rules these are.
    pub fn of_rules(path: &Path, text: &str) -> Option<Self> {
        let is_learned = path.ends_with(ResultFolder::RULES) && text.contains(ResultFolder::SEAL);
        Self::of_folder(path.parent().filter(|_| is_learned)?)
    }

    /// If only pairs across two sources count, the name of the second.
    pub fn second_source(mut self) -> Option<String> {
        self.sources.pop().filter(|_| self.across).map(|(name, _)| name)
    }
}
