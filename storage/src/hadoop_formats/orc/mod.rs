//! ORC.

mod check;
mod read;
mod runs;
mod write;

pub(crate) use read::{open, open_with_origin};
pub(crate) use write::write;

const MAGIC: &str = "ORC";

fn damaged(cause: impl std::fmt::Display, offset: u64) -> crate::Error {
    crate::Error::damaged("ORC", cause).at(format!("byte {offset}"))
}
