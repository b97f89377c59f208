//! Why a job failed.

use arrow::error::ArrowError;
use hil_lang::Diagnostic;

pub struct Fault {
    pub errors: Vec<Diagnostic>,
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self { errors: vec![error] }
    }
}

impl From<ArrowError> for Fault {
    fn from(error: ArrowError) -> Self {
        hil_transform::from_storage(&error.into(), Diagnostic::error).into()
    }
}
