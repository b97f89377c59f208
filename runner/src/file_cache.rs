//! Files that have been read, for when their columns are needed before their rows, or again after an edit to the rules.

use std::sync::{Arc, Mutex, PoisonError};

use hil_storage::{Location, ReadOptions, Table, identity};
use hil_transform::failure::Result;

/// One spelling of each place, and how it is read.
type Key = (Vec<String>, ReadOptions);

type Entry = (Key, Vec<Table>);

/// Clones share what they hold. It does not notice when a file changes.
#[derive(Clone, Default)]
pub struct FileCache(Arc<Mutex<Vec<Entry>>>);

impl std::fmt::Debug for FileCache {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("FileCache")
    }
}

impl FileCache {
    pub(crate) fn tables(
        &self,
        locations: &[Location],
        options: &ReadOptions,
        read: impl FnOnce() -> Result<Vec<Table>>,
    ) -> Result<Vec<Table>> {
        let place = |location: &Location| match location {
            Location::File(path) => identity(path).display().to_string(),
            Location::Url(url) if let Some(file) = url.file() => {
                url.with_file(&identity(&file).to_string_lossy()).to_string()
            }
            other => other.to_string(),
        };
        let copybook = options.copybook.as_deref().map(identity);
        let key: Key = (locations.iter().map(place).collect(), ReadOptions { copybook, ..options.clone() });
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, tables)) = entries().iter().find(|(known, _)| *known == key) {
            return Ok(tables.clone());
        }
        let tables = read()?;
        entries().push((key, tables.clone()));
        Ok(tables)
    }
}
