//! The library's errors as the exceptions of `hil/_errors.py`.

use hil::ErrorKind;
use pyo3::{PyErr, import_exception};

import_exception!(hil._errors, ConflictError);
import_exception!(hil._errors, InputError);
import_exception!(hil._errors, InUseError);
import_exception!(hil._errors, NotFoundError);
import_exception!(hil._errors, StorageError);

pub fn raised(error: hil::Error) -> PyErr {
    let text = without_label(&error, "error: ");
    match error.kind() {
        ErrorKind::NotFound => NotFoundError::new_err(text),
        ErrorKind::Conflict => ConflictError::new_err(text),
        ErrorKind::InUse => InUseError::new_err(text),
        ErrorKind::Storage => StorageError::new_err(text),
        _ => InputError::new_err(text),
    }
}

pub fn warnings(messages: &[hil::Message]) -> Vec<String> {
    messages.iter().map(|message| without_label(message, "warning: ")).collect()
}

/// Python puts the name of the class before a message.
fn without_label(message: &impl ToString, label: &str) -> String {
    let text = message.to_string();
    text.strip_prefix(label).unwrap_or(&text).to_owned()
}
