//! One input of a [`Dedup`](crate::Dedup) or a [`Fuse`](crate::Fuse).

use std::path::PathBuf;

use hil_learn::Given;

use crate::Table;

/// A file or a table, with the name that its records have as their `_source`.
#[derive(Clone, Debug)]
pub struct Source(Given);

impl Source {
    /// Whatever `load` can read. It is named after its stem.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Given::file(path.into()))
    }

    /// It has the table's name. Nothing is copied.
    pub fn table(table: &Table) -> Self {
        Self(Given::table(table.output.clone()))
    }

    /// Gives it another name. Where two sources have the same one, a number is added to the later.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self(Given { name: name.into(), ..self.0 })
    }
}

pub(crate) fn given(sources: impl IntoIterator<Item = Source>) -> Vec<Given> {
    hil_learn::distinctly_named(sources.into_iter().map(|source| source.0))
}
