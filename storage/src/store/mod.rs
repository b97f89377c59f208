//! The bytes of an entity store: a locked folder, and in it an ordered map that changes in atomic, durable steps.
//!
//! The process that has the lock can be a host to others. They read its pages and send it their changes, and do all
//! the other work themselves, so a [`Handle`] is used in the same way wherever the store is.

mod database;
mod draft;
mod folder;
mod guest;
mod handle;
mod host;
mod journal;
mod local;
mod page;
mod snapshot;
mod sorter;
mod tree;
mod wire;

use std::fs::File;
use std::io;
use std::path::Path;

pub use draft::Draft;
pub use folder::{IN_USE, holds_store, refuse_own};
pub use handle::Handle;
pub use snapshot::{Changes, Fill, ModelFile, Removal, Sink, Snapshot, Writer};
pub use sorter::Sorter;

use crate::Error;

/// For bytes that the store cannot have written.
pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(format!("the store is damaged: {what}")).hint("restore it from a dump")
}

fn unwritable(cause: io::Error) -> Error {
    Error::new(format!("the store cannot be read or written: {}", Error::from(cause)))
        .hint("if the disk is full, make room, and open the store again; what it has acknowledged is kept")
}

/// So that the names in it outlast a loss of power.
fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
