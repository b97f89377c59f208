//! Delimited text: CSV and its relatives.

mod dialect;
mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;
