//! The bytes of an entity store: a locked folder, and in it an ordered map that changes in atomic, durable steps.

mod draft;
mod folder;
mod page;
mod tree;

pub use draft::Draft;
pub use folder::{Folder, Generation, IN_USE};
pub use tree::Tree;

use crate::Error;

/// For bytes that the store cannot have written.
pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(format!("the store is damaged: {what}")).hint("restore it from a dump")
}
