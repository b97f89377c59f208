//! Entity resolution with no rules given.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use hil_lang::Sources;
use hil_learn::Request;
use hil_storage::held::Memory;
use hil_transform::Progress;

use crate::packs::PACKS;
use crate::{ColumnUse, Error, Outcome, Result};

/// Learns a rule file from some files, with no labels, and runs it: what `hil dedup` and `hil link` do.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let out = folder.path();
/// let outcome = hil::Dedup::files(["rules/customers/crm.csv", "rules/customers/billing.csv"]).folder(out).run()?;
///
/// assert!(outcome.columns().iter().any(|column| column.name == "email" && column.is_compared));
/// assert!(out.join("golden.csv").exists() && out.join("rules.hil").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct Dedup {
    request: Request,
}

impl Dedup {
    /// Finds the duplicates within and across `files`.
    pub fn files(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let request = Request {
            files: files.into_iter().map(Into::into).collect(),
            across: false,
            key: None,
            options: Vec::new(),
            folder: "hil-out".into(),
            extension: "csv".to_owned(),
            golden: None,
            force: false,
            job: hil_transform::Job::default(),
            packs: PACKS,
        };
        Self { request }
    }

    /// Finds the matches across two files only.
    pub fn link(first: impl Into<PathBuf>, second: impl Into<PathBuf>) -> Self {
        Self { request: Request { across: true, ..Self::files([first.into(), second.into()]).request } }
    }

    /// The column that identifies a record. The default is a unique one that is named like an id, or else the row number.
    pub fn key(mut self, column: impl Into<String>) -> Self {
        self.request.key = Some(column.into());
        self
    }

    /// Sets an option of `load` for every file, such as `encoding`. Each `nulls` adds to the list.
    pub fn read_option(mut self, name: &str, value: &str) -> Self {
        self.request.options.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Where the rule file and the tables go. The default is `hil-out`.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.folder = path.into();
        self
    }

    /// The format of the tables, by its extension. The default is `csv`.
    pub fn output_format(mut self, extension: impl Into<String>) -> Self {
        self.request.extension = extension.into();
        self
    }

    /// Stores the golden records there too.
    pub fn golden(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.golden = Some(path.into());
        self
    }

    /// Whether a rule file in the folder is replaced even if it has been edited.
    pub fn force(mut self, force: bool) -> Self {
        self.request.force = force;
        self
    }

    /// As [`Job::threads`](crate::Job::threads).
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.request.job.threads = Some(threads);
        self
    }

    /// As [`Job::memory`](crate::Job::memory).
    pub fn memory(mut self, bytes: u64) -> Self {
        self.request.job.memory = Memory::limited(bytes);
        self
    }

    /// As [`Job::on_activity`](crate::Job::on_activity), after the stages of learning.
    pub fn on_activity(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.request.job.activity = Some(Progress(Arc::new(listener)));
        self
    }

    /// Has `listener` told the name of each stage of learning, and then of each step of the rules, as it is done.
    pub fn on_progress(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.request.job.progress = Some(Progress(Arc::new(listener)));
        self
    }

    /// Blocks until done.
    ///
    /// # Errors
    /// If a file cannot be read or written, or an edited rule file would be lost. No file has then been changed.
    pub fn run(self) -> Result<Outcome> {
        let done = self.request.run().map_err(|fault| Error::new(&fault.errors, &Sources::default()))?;
        let columns = done.columns.into_iter().map(|column| ColumnUse {
            name: column.name,
            is_compared: column.is_compared,
            description: column.description,
        });
        Ok(Outcome::new(done.finished, &done.sources, None, columns.collect()))
    }
}
