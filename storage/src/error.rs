//! A fault in a file, with where it is and what to do about it.

use std::fmt;

use arrow::error::ArrowError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub hint: Option<String>,
    pub file: Option<String>,
    /// Such as `line 3`.
    pub place: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), hint: None, file: None, place: None }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn at(self, place: String) -> Self {
        Self { place: Some(place), ..self }
    }

    pub(crate) fn of_io(error: &std::io::Error) -> Self {
        if let Some(own) = error.get_ref().and_then(|cause| cause.downcast_ref::<Self>()) {
            return own.clone();
        }
        let text = error.to_string();
        match text.split_once(" (os error") {
            Some((cause, _)) => Self::new(cause.to_lowercase()),
            None => Self::new(text),
        }
    }

    /// For what another crate finds wrong with a binary file.
    pub(crate) fn damaged(format: &str, cause: impl fmt::Display) -> Self {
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
            ArrowError::ExternalError(cause) => cause.downcast_ref().cloned().unwrap_or_else(|| Self::new(cause)),
            other => Self::new(other),
        }
    }
}
