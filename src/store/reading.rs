//! Upserts of a file that is read with options of its own.

use std::path::Path;

use hil_lang::{Diagnostic, quote};

use super::{Applied, Store};
use crate::{Error, Job, Result, Script};

/// A store reads every record of a source with the same value of these.
const FIXED_OPTIONS: [&str; 3] = ["dates", "decimal", "years_from"];

impl Store {
    /// As [`Self::upsert_file`], with options of `load` in place of the source's, such as `("sheet", "March")`.
    /// `nulls` is given once for each of its texts.
    ///
    /// # Errors
    /// Also if an option is unknown, or is `dates`, `decimal` or `years_from`, which cannot change within a source.
    pub fn upsert_file_with(&self, source: &str, path: impl AsRef<Path>, options: &[(&str, &str)]) -> Result<Applied> {
        if options.is_empty() {
            return self.upsert_file(source, path);
        }
        if let Some((name, _)) = options.iter().find(|(name, _)| FIXED_OPTIONS.contains(name)) {
            return Err(Error::plain(Diagnostic::error(format!(
                "a store reads all of a source's records alike, so `--{}` cannot be set for one file; write the values as that source does",
                name.replace('_', "-")
            ))));
        }
        let options = hil_lang::print_options(&hil_learn::load_options(options.iter().copied()));
        let script = Script::parse(&format!("load {} from 'given'{options};", quote::name(source)))?;
        let job = Job { inner: self.inner.job_of_call(), ..script.job() };
        let read = job.input_path(source, path.as_ref()).collect(source).run_and_reword(hil_learn::with_flags)?;
        let records = read.table(source).ok_or_else(|| Error::plain(Diagnostic::error("nothing was read")))?;
        let mut applied = self.upsert(source, records)?;
        applied.warnings.splice(..0, read.warnings().iter().cloned());
        Ok(applied)
    }
}
