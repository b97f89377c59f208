//! What a run has read, so that its outputs neither replace that nor show it to more people.

use std::path::{Path, PathBuf};

use crate::{Access, Location, ReadOptions, Result, identity, parts, table_identity};

#[derive(Clone, Debug, Default)]
pub struct ReadSet(Vec<(Vec<Location>, ReadOptions)>);

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    // Opening a named pipe would wait for its other end.
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false) || identity(a) == identity(b)
}

impl ReadSet {
    pub fn add(&mut self, locations: &[Location], options: &ReadOptions) {
        self.0.push((locations.to_vec(), options.clone()));
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// With those in its folders, and those of SQLite.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().flat_map(|(locations, _)| locations).flat_map(|location| match location {
            Location::File(path) if path.is_dir() => parts::within(path, &['.']).unwrap_or_else(|_| vec![path.clone()]),
            Location::File(path) => vec![path.clone()],
            Location::Url(url) => url.file().into_iter().collect(),
            Location::Standard => vec!["/dev/stdin".into()],
            Location::Embedded(..) => Vec::new(),
        })
    }

    pub fn access(&self) -> Access {
        Access::of_inputs(self.files())
    }

    /// One of its files that `path` leads to or, as a folder, holds; as it was named.
    pub fn file_at(&self, path: &Path) -> Option<PathBuf> {
        let copybooks = self.0.iter().filter_map(|(_, options)| options.copybook.clone());
        let whole = identity(path);
        self.files().chain(copybooks).find(|input| is_same_file(input, path) || identity(input).starts_with(&whole))
    }

    /// By the identity that [`Staging::check`](crate::Staging::check) gives.
    pub fn has_table(&self, wanted: &str) -> Result<bool> {
        for (locations, ReadOptions { format, table, query, .. }) in &self.0 {
            for location in locations {
                let tables = table_identity(location, *format, table.as_deref(), query.as_deref());
                if tables?.iter().any(|table| table == wanted) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
