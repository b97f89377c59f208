//! What is read from a store, and what is written to one.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::page;
use crate::Result;

/// `None` removes an entry.
pub type Changes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Takes entries in the order of their keys.
pub type Sink<'a> = dyn FnMut(&[u8], &[u8]) -> Result<()> + 'a;

/// Gives a sink all the entries of a tree.
pub type Fill<'a> = dyn FnMut(&mut Sink) -> Result<()> + 'a;

/// What does not change within a generation.
#[derive(Default)]
pub struct ModelFile {
    pub bytes: Vec<u8>,
    pub checksum: u64,
    /// Whether its generation has an earlier format, and must be rewritten before anything else is done with it.
    pub is_outdated: bool,
}

impl ModelFile {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { checksum: xxh3_64(&bytes), bytes, is_outdated: false }
    }
}

/// Takes a page's key and bytes, and says whether it wants more.
pub(super) type PageVisitor<'a> = dyn FnMut(&[u8], &[u8]) -> Result<bool> + 'a;

pub(super) trait Pages: Send + Sync {
    /// Gives `each` the keys and pages from the one that would hold `start` on.
    fn scan(&self, start: &[u8], each: &mut PageVisitor) -> Result<()>;
}

/// A store as of one moment. Later changes do not show in it, and do not wait for it.
#[derive(Default)]
pub struct Snapshot {
    pub model: Arc<ModelFile>,
    /// `None` for a store that has no generation yet.
    pub(super) pages: Option<Box<dyn Pages>>,
}

impl Snapshot {
    /// Gives `each` the entries from `start` on, while it asks for more.
    pub fn scan(&self, start: &[u8], mut each: impl FnMut(&[u8], &[u8]) -> bool) -> Result<()> {
        let Some(pages) = &self.pages else { return Ok(()) };
        pages.scan(start, &mut |_, page| {
            for entry in page::entries(page) {
                let (key, value) = entry?;
                if key >= start && !each(key, value) {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }
}

/// When the files of a generation go, once another has replaced it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    AfterReaders,
    /// A reader of the old generation may then fail.
    AtOnce,
}

/// The turn to change a store. Nothing else changes it until this is dropped.
pub trait Writer: Send {
    /// All of them or none, and on disk by the time that it returns.
    fn apply(&mut self, changes: &Changes) -> Result<()>;

    /// Fills the next generation, and makes it the current one.
    fn replace(&mut self, model: Arc<ModelFile>, removal: Removal, fill: &mut Fill) -> Result<()>;
}
