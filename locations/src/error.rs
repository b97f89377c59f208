//! A fault in a file, with where it is and what to do about it.

use std::fmt;

use arrow::error::ArrowError;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub message: String,
    pub hint: Option<String>,
    pub file: Option<String>,
    /// Such as `line 3`.
    pub place: Option<String>,
}

impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), hint: None, file: None, place: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn at(self, place: String) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn of_io(error: &std::io::Error) -> Self {
        let own = error.get_ref().and_then(|cause| Self::wrapped_in(cause));
        own.unwrap_or_else(|| Self::new(hil_columns::describe_io_error(error)))
    }

    /// An error of ours that has passed through another crate as its own.
    pub fn wrapped_in(cause: &(dyn std::error::Error + 'static)) -> Option<Self> {
        cause.downcast_ref().cloned().or_else(|| Some(cause.downcast_ref::<hil_columns::Error>()?.clone().into()))
    }

    /// For what another crate finds wrong with a binary file.
    pub fn damaged(format: &str, cause: impl fmt::Display) -> Self {
        Self::new(format!("this is not {format}, or is cut off or damaged ({cause})"))
            .hint("fetch the file again; if it is in another format, say so with `format:`")
    }

    pub fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: self.file.or_else(|| Some(file.to_string())), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, &self.place) {
            (Some(file), Some(place)) => write!(f, "{file}, {place}: {}", self.message),
            (Some(place), None) | (None, Some(place)) => write!(f, "{place}: {}", self.message),
            (None, None) => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::of_io(&error)
    }
}

impl From<hil_columns::Error> for Error {
    fn from(hil_columns::Error { message, hint }: hil_columns::Error) -> Self {
        Self { hint, ..Self::new(message) }
    }
}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::ExternalError(cause) => Self::wrapped_in(&*cause).unwrap_or_else(|| Self::new(cause)),
            other => Self::new(other),
        }
    }
}

/// For writers, whose errors are those of I/O.
pub fn loaded(batch: &[hil_columns::Chunk]) -> std::io::Result<Vec<arrow::array::ArrayRef>> {
    hil_columns::load_all(batch).map_err(|cause| std::io::Error::other(Error::from(cause)))
}
