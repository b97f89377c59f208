//! Why a job failed.

use arrow::error::ArrowError;
use hil_lang::Diagnostic;
use hil_transform::failure::Failure;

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
        Self { errors: Failure::from(error).into() }
    }
}
