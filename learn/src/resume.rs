//! Running a saved job again.

use std::path::{Path, PathBuf};

use hil_runner::{Job, Render};
use hil_storage::{Escaping, Location};
use hil_transform::Packs;

use crate::given::{Given, Rows};
use crate::job::Request;
use crate::saved::{PATH_OPTIONS, SavedJob};
use crate::task::Task;

impl SavedJob {
    /// The same job again.
    pub fn request(self, folder: &Path, job: Job, packs: Packs, render: Render) -> Request {
        let placed = |path: &str| match Location::new(folder, path) {
            Location::File(file) => file,
            Location::Url(url) => url.to_string().into(),
            _ => PathBuf::from(path),
        };
        let source = |(name, path): (String, String)| Given { name, rows: Rows::File(placed(&path)) };
        let option = |(name, value): (String, String)| match PATH_OPTIONS.contains(&name.as_str()) {
            true => (name, placed(&value).to_string_lossy().into_owned()),
            false => (name, value),
        };
        Request {
            sources: self.sources.into_iter().map(source).collect(),
            task: self.lookup.map_or(if self.across { Task::Link } else { Task::Dedup }, Task::Lookup),
            key: self.key,
            corrections: self.corrections,
            answers: Vec::new(),
            options: self.options.into_iter().map(option).collect(),
            folder: Some(folder.to_owned()),
            extension: self.extension,
            golden: self.golden.as_deref().map(placed),
            ids_from: None,
            related: self.has_related,
            force: false,
            report: false,
            job: Job { escaping: if self.escapes_formulas { Escaping::default() } else { Escaping::None }, ..job },
            packs,
            render,
        }
    }
}
