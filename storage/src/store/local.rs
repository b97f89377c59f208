//! A store whose lock this process has.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock};

use super::folder::Folder;
use super::snapshot::{Changes, Fill, ModelFile, Removal, Snapshot, Writer};
use super::tree::Tree;
use crate::Result;

/// sled seldom reuses its space. So a tree is copied once it has grown by half, and by this much more.
const SLACK_BYTES: u64 = 4 << 20;

#[derive(Clone)]
struct Generation {
    tree: Arc<Tree>,
    model: Arc<ModelFile>,
}

pub(super) struct Local {
    current: RwLock<Option<Generation>>,
    /// The writer has it for its turn. It comes after `current`, so that the tree is closed before the lock is given up.
    folder: Mutex<Option<Folder>>,
    is_returned: Condvar,
}

impl Local {
    pub fn create(path: &Path, cache_bytes: u64) -> Result<Self> {
        Ok(Self::new(Folder::create(path, cache_bytes)?, None))
    }

    pub fn open(path: &Path, cache_bytes: u64) -> Result<Self> {
        let (folder, model, tree) = Folder::open(path, cache_bytes)?;
        Ok(Self::new(folder, Some(Generation { tree: tree.into(), model: model.into() })))
    }

    fn new(folder: Folder, current: Option<Generation>) -> Self {
        Self { current: RwLock::new(current), folder: Mutex::new(Some(folder)), is_returned: Condvar::new() }
    }

    fn current(&self) -> Option<Generation> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn snapshot(&self) -> Snapshot {
        let of = |Generation { tree, model }| Snapshot { model, pages: Some(Box::new(tree.reader())) };
        self.current().map(of).unwrap_or_default()
    }

    pub fn size(&self) -> Result<u64> {
        self.current().map_or(Ok(0), |current| current.tree.size())
    }

    /// Waits for its turn.
    pub fn writer(&self) -> LocalWriter<'_> {
        let folder = self.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = self.is_returned.wait_while(folder, |folder| folder.is_none());
        LocalWriter { local: self, folder: folder.unwrap_or_else(PoisonError::into_inner).take() }
    }
}

pub(super) struct LocalWriter<'a> {
    local: &'a Local,
    /// `None` only while it is dropped.
    folder: Option<Folder>,
}

impl LocalWriter<'_> {
    fn folder(&mut self) -> &mut Folder {
        self.folder.as_mut().expect("a writer has the folder until it is dropped")
    }

    fn compact(&mut self) -> Result<()> {
        let snapshot = self.local.snapshot();
        self.replace(snapshot.model.clone(), Removal::AfterReaders, &mut |sink| {
            let mut copied = Ok(());
            snapshot.scan(&[], |key, value| {
                copied = sink(key, value);
                copied.is_ok()
            })?;
            copied
        })
    }
}

impl Writer for LocalWriter<'_> {
    fn apply(&mut self, changes: &Changes) -> Result<()> {
        let Some(Generation { tree, .. }) = self.local.current() else { return Ok(()) };
        tree.apply(changes)?;
        let size = tree.size().unwrap_or(0);
        drop(tree);
        if size > self.folder().fresh_bytes * 3 / 2 + SLACK_BYTES && self.compact().is_err() {
            // The change has been made. With no room for a copy, the next try is put off.
            self.folder().fresh_bytes = size;
        }
        Ok(())
    }

    fn replace(&mut self, model: Arc<ModelFile>, removal: Removal, fill: &mut Fill) -> Result<()> {
        let next = Generation { tree: self.folder().advance(&model, fill)?.into(), model };
        let previous = self.local.current.write().unwrap_or_else(PoisonError::into_inner).replace(next);
        previous.into_iter().for_each(|previous| previous.tree.retire());
        if removal == Removal::AtOnce { self.folder().remove_earlier() } else { Ok(()) }
    }
}

impl Drop for LocalWriter<'_> {
    fn drop(&mut self) {
        *self.local.folder.lock().unwrap_or_else(PoisonError::into_inner) = self.folder.take();
        self.local.is_returned.notify_one();
    }
}
