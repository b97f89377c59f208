//! Why a store could not do what it was asked.

use hil_columns::CANCELLED;
use hil_lang::{Diagnostic, Sources};
use hil_storage::store::IN_USE;
use hil_transform::from_storage;

pub type Result<T> = std::result::Result<T, Error>;

/// What a program may want to tell apart about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The rules, the data, or a file or service that they name.
    Input,
    /// A store has no such source, record, entity or decision.
    NotFound,
    /// A decision contradicts another.
    Conflict,
    /// Another process, or another handle, has the store open.
    InUse,
    /// A store's own files cannot be read or written.
    Storage,
    /// The work was cancelled.
    Cancelled,
}

/// Of the errors of a job.
pub fn kind_of(diagnostics: &[Diagnostic]) -> ErrorKind {
    let is_cancelled = diagnostics.iter().any(|error| error.message.ends_with(CANCELLED));
    if is_cancelled { ErrorKind::Cancelled } else { ErrorKind::Input }
}

#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub diagnostics: Vec<Diagnostic>,
    /// The texts that they point into.
    pub sources: Option<Sources>,
}

impl Error {
    pub fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        Self { kind, diagnostics: vec![diagnostic], sources: None }
    }

    /// For a file that is not the store's own.
    pub fn of_file(error: hil_storage::Error) -> Self {
        vec![from_storage(&error, Diagnostic::error)].into()
    }

    pub(crate) fn damaged(what: impl std::fmt::Display) -> Self {
        hil_storage::store::damaged(what).into()
    }

    /// Unless it has its texts already.
    pub(crate) fn within(self, sources: &Sources) -> Self {
        let is_placed = self.diagnostics.iter().any(|error| error.span.is_some());
        Self { sources: self.sources.or_else(|| is_placed.then(|| sources.clone())), ..self }
    }
}

impl From<hil_columns::Error> for Error {
    fn from(error: hil_columns::Error) -> Self {
        hil_storage::Error::from(error).into()
    }
}

impl From<hil_transform::failure::Failure> for Error {
    fn from(failure: hil_transform::failure::Failure) -> Self {
        Vec::from(failure).into()
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self { kind: kind_of(&diagnostics), diagnostics, sources: None }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic].into()
    }
}

impl From<hil_storage::Error> for Error {
    fn from(error: hil_storage::Error) -> Self {
        let kind = match error.message.as_str() {
            CANCELLED => ErrorKind::Cancelled,
            IN_USE => ErrorKind::InUse,
            _ => ErrorKind::Storage,
        };
        Self::new(kind, from_storage(&error, Diagnostic::error))
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::of_file(error.into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::damaged(error)
    }
}
