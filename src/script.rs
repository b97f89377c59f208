//! A parsed rule file, or a Pig script.

use std::path::Path;

use hil_learn::SavedJob;

use crate::packs::PACKS;
use crate::{Error, Result};

/// A rule file and the files that it imports, parsed. It can be run any number of times, from any thread.
#[derive(Clone, Debug)]
pub struct Script {
    pub(crate) inner: hil_transform::Script,
    /// Of the job that learned it, for the report.
    pub(crate) saved: Option<SavedJob>,
}

impl Script {
    /// Reads a rule file, whose paths start at its folder. One named `*.pig` is read as by [`Self::pig_from_file`].
    ///
    /// # Errors
    /// If the file or an import cannot be read, or has mistakes of syntax.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pig")) {
            return Self::pig_from_file(path);
        }
        let text = hil_transform::Script::read_text(path).map_err(Error::plain)?;
        let script = Self::new(&path.display().to_string(), &text, path.parent().unwrap_or(Path::new("")))?;
        Ok(Self { saved: SavedJob::of_rules(path, &text), ..script })
    }

    /// Parses rules from a text. The paths in it start at the working directory.
    ///
    /// # Errors
    /// If an import cannot be read, or there are mistakes of syntax.
    pub fn parse(text: &str) -> Result<Self> {
        Self::new("<rules>", text, Path::new(""))
    }

    /// Reads a script in Pig Latin, as [`Self::pig`] takes one.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn pig_from_file(path: impl AsRef<Path>) -> Result<Self> {
        let text = hil_transform::Script::read_text(path.as_ref()).map_err(Error::plain)?;
        Ok(Self { inner: hil_transform::Script::of_pig(&path.as_ref().display().to_string(), &text), saved: None })
    }

    /// Takes a script in Pig Latin, whose paths start at the working directory.
    ///
    /// Its parameters are part of its text, so its mistakes are found when a job runs. It can run commands and remove
    /// files: trust it as you would a shell script.
    pub fn pig(text: &str) -> Self {
        Self { inner: hil_transform::Script::of_pig("<script>", text), saved: None }
    }

    fn new(name: &str, text: &str, folder: &Path) -> Result<Self> {
        let inner = hil_transform::Script::parse(name, text, folder, PACKS);
        match inner.errors() {
            [] => Ok(Self { inner, saved: None }),
            errors => Err(Error::new(errors, inner.sources())),
        }
    }

    /// As it was written, without what it imports.
    pub fn text(&self) -> &str {
        self.inner.text()
    }
}
