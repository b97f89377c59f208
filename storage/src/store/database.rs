//! The one place that knows sled. It adds what sled lacks: a real `fsync`, and errors in place of panics.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub(super) use sled::IVec as Bytes;

use super::{damaged, sync_folder, unwritable};
use crate::guard::caught;
use crate::{Access, Error, Result};

/// In sled's folder: its log, and the folder where each node of over 128 KB is a file, named by its place in the log.
pub(super) const LOG: &str = "db";
const BLOBS: &str = "blobs";

pub(super) struct Database {
    /// `None` only while it is dropped.
    sled: Option<sled::Db>,
    path: PathBuf,
    log: File,
    /// The blobs before this place in the log are on disk.
    first_unsynced: AtomicU64,
}

/// sled panics on some damage.
fn guarded<T>(work: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    use io::ErrorKind::{InvalidData, InvalidInput, NotFound, UnexpectedEof};
    match caught(work) {
        Some(Ok(value)) => Ok(value),
        Some(Err(sled::Error::Io(cause))) => match cause.kind() {
            UnexpectedEof | NotFound => Err(damaged("a file of its database is cut off or missing")),
            InvalidData | InvalidInput => Err(damaged(Error::from(cause))),
            _ => Err(unwritable(cause)),
        },
        Some(Err(sled::Error::Corruption { .. })) => Err(damaged("its database does not fit its checksums")),
        _ => Err(damaged("the parts of its database do not fit together")),
    }
}

/// sled would take a snapshot that it had not finished for its newest, and never open again.
fn remove_unfinished_snapshots(path: &Path) -> io::Result<()> {
    for entry in fs::read_dir(path)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn open_when_released(path: &Path, cache_bytes: u64) -> sled::Result<sled::Db> {
    // With no thread of its own that flushes, sled writes only within our calls, and so before our `fsync`.
    let config = sled::Config::new().path(path).cache_capacity(cache_bytes).flush_every_ms(None);
    let started = Instant::now();
    loop {
        match config.open() {
            // The threads of a handle that was dropped hold sled's own lock a little longer.
            Err(sled::Error::Io(cause))
                if cause.to_string().contains("could not acquire lock") && started.elapsed().as_secs() < 10 =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            opened => return opened,
        }
    }
}

impl Database {
    /// The caller has the store's lock. sled takes a snapshot now, and at no other time.
    pub fn open(path: &Path, cache_bytes: u64) -> Result<Self> {
        remove_unfinished_snapshots(path)?;
        let sled = Some(guarded(|| open_when_released(path, cache_bytes))?);
        let log = File::options().write(true).open(path.join(LOG))?;
        fs::read_dir(path)?.try_for_each(|entry| Access::private().restrict(&entry?.path()))?;
        sync_folder(path)?;
        Ok(Self { sled, path: path.to_owned(), log, first_unsynced: AtomicU64::new(0) })
    }

    fn sled(&self) -> &sled::Db {
        self.sled.as_ref().expect("it is open until it is dropped")
    }

    pub fn size(&self) -> Result<u64> {
        guarded(|| self.sled().size_on_disk())
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        guarded(|| self.sled().get(key))
    }

    /// From `first` to `last`. It ends after an error.
    pub fn range(&self, first: &[u8], last: &[u8]) -> impl Iterator<Item = Result<(Bytes, Bytes)>> + use<> {
        let (tree, mut range) = (sled::Tree::clone(self.sled()), Some(self.sled().range(first..=last).enumerate()));
        std::iter::from_fn(move || {
            let rest = range.as_mut()?;
            let next = || {
                let Some((place, entry)) = rest.next() else { return Ok(None) };
                let (key, value) = entry?;
                // sled evicts only after 16,384 accesses, and a scan makes one a node, so it would hold 200 MB.
                if place > 0 {
                    tree.get(&key)?;
                }
                Ok(Some((key, value)))
            };
            guarded(next).inspect_err(|_| range = None).transpose()
        })
    }

    /// It is on disk only after the next [`Self::commit`].
    pub fn insert(&self, key: &[u8], value: Vec<u8>) -> Result<()> {
        guarded(|| self.sled().insert(key, value).map(drop))
    }

    /// All of them or none, and on disk by the time that it returns. `None` removes a key.
    pub fn commit<'a>(&self, changes: impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)>) -> Result<()> {
        let mut batch = sled::Batch::default();
        for (key, value) in changes {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        guarded(|| self.sled().apply_batch(batch).and_then(|()| self.sled().flush()))?;
        self.sync_blobs().and_then(|()| self.log.sync_data()).map_err(unwritable)
    }

    /// Takes the blobs that are there as being on disk.
    pub fn assume_synced(&self) -> Result<()> {
        self.first_unsynced.store(self.unsynced_blobs()?.iter().max().map_or(0, |last| last + 1), Relaxed);
        Ok(())
    }

    fn unsynced_blobs(&self) -> io::Result<Vec<u64>> {
        let mut places = Vec::new();
        for entry in fs::read_dir(self.path.join(BLOBS))? {
            places.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
        }
        places.retain(|&place| place >= self.first_unsynced.load(Relaxed));
        Ok(places)
    }

    fn sync_blobs(&self) -> io::Result<()> {
        let (folder, places) = (self.path.join(BLOBS), self.unsynced_blobs()?);
        let Some(last) = places.iter().max() else { return Ok(()) };
        for place in &places {
            match File::options().write(true).open(folder.join(place.to_string())) {
                // A later one has taken its place.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                blob => blob?.sync_data()?,
            }
        }
        sync_folder(&folder)?;
        self.first_unsynced.store(last + 1, Relaxed);
        Ok(())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        caught(|| drop(self.sled.take()));
    }
}
