//! A parsed rule file.

use std::path::Path;

use crate::packs::PACKS;
use crate::{Error, Job, Result};

/// A rule file and the files that it imports, parsed. It can be run any number of times, from any thread.
#[derive(Clone, Debug)]
pub struct Script {
    pub(crate) inner: hil_transform::Script,
}

impl Script {
    /// Reads a rule file. The paths in it start at its folder.
    ///
    /// # Errors
    /// If the file or an import cannot be read, or has mistakes of syntax.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = hil_transform::Script::read_text(path).map_err(Error::plain)?;
        Self::new(&path.display().to_string(), &text, path.parent().unwrap_or(Path::new("")))
    }

    /// Parses rules from a text. The paths in it start at the working directory.
    ///
    /// # Errors
    /// If an import cannot be read, or there are mistakes of syntax.
    pub fn parse(text: &str) -> Result<Self> {
        Self::new("<rules>", text, Path::new(""))
    }

    fn new(name: &str, text: &str, folder: &Path) -> Result<Self> {
        let inner = hil_transform::Script::parse(name, text, folder, PACKS);
        match inner.errors() {
            [] => Ok(Self { inner }),
            errors => Err(Error::new(errors, inner.sources())),
        }
    }

    /// Starts describing one run.
    pub fn job(&self) -> Job<'_> {
        Job::new(self)
    }
}
