//! Opening a store, or making one from a dump.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use hil_runner::Progress;

use super::Store;
use crate::packs::PACKS;
use crate::{Cancellation, Error, Function, Result};

/// How a [`Store`] is opened.
#[derive(Clone, Debug, Default)]
#[must_use = "it does nothing until a store is opened"]
pub struct StoreOptions(hil_runner::Job);

impl StoreOptions {
    /// No functions, and a thread for each core.
    pub fn new() -> Self {
        Self::default()
    }

    /// A store keeps its rules, but not the functions that were registered for them, so each opening must give those.
    pub fn function(mut self, function: Function) -> Self {
        self.0.functions.push(function);
        self
    }

    /// Limits the threads of the store's searches, of its changes, and of each call that reads all of it.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.0.threads = Some(threads);
        self
    }

    /// Keeps each call within about so many bytes, as [`Job::memory`](crate::Job::memory) does.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.0.limit_memory(bytes);
        self
    }

    /// Has `listener` told each stage of [`Self::restore`].
    pub fn on_activity(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.0.activity = Some(Progress(Arc::new(listener)));
        self
    }

    /// Stops [`Self::restore`].
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.0.memory = self.0.memory.until(cancellation);
        self
    }

    /// Opens the store in `folder`. No other process can while it is open. If `hil serve` has it, this works through that.
    ///
    /// # Errors
    /// If there is none, it is open already and not served, a later version wrote it, or its rules lack a function.
    pub fn open(self, folder: impl AsRef<Path>) -> Result<Store> {
        hil_master_data::Store::open(folder.as_ref(), &self.0, PACKS).map(Store::new).map_err(Error::of_store)
    }

    /// Makes a store in `folder` from what [`Store::dump`] wrote.
    ///
    /// # Errors
    /// If `folder` has anything in it, or the dump is cut off, changed, or from a later version.
    pub fn restore(self, dump: impl AsRef<Path>, folder: impl AsRef<Path>) -> Result<Store> {
        let restored = hil_master_data::Store::restore(dump.as_ref(), folder.as_ref(), &self.0, PACKS);
        restored.map(Store::new).map_err(Error::of_store)
    }
}
