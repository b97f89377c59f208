//! How large and how deep one record may be.

use crate::Error;

/// How deeply lists and records may nest.
pub(crate) const MAX_DEPTH: usize = 32;

pub(crate) const MAX_RECORD_BYTES: usize = 256 << 20;

pub(crate) fn too_deep() -> Error {
    Error::new(format!("values are nested more than {MAX_DEPTH} levels deep"))
}

pub(crate) fn too_long() -> Error {
    Error::new(format!("this record is longer than {} MB", MAX_RECORD_BYTES >> 20))
}
