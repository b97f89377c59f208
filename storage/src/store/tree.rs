//! An ordered map whose changes are atomic and durable, and which knows when it has lost one.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use itertools::{EitherOrBoth, Itertools};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::database::{Bytes, Database};
use super::journal::{Acknowledged, Journal, Pages, Version};
use super::page::{self, LAST_PAGE, PAGE_BYTES, Pager};
use super::snapshot::{self, Changes, Fill, PageVisitor};
use super::{damaged, unwritable};
use crate::Result;

/// The key of the tree's [`Version`], which comes after every page.
const VERSION: &[u8] = &[0xff, 0];

/// Up to this size, every opening checks all pages. In a larger tree, damage to an old page shows when that is read.
const ALWAYS_CHECKED_BYTES: u64 = 32 << 20;

/// Bytes by key, in order.
pub(super) struct Tree {
    database: Database,
    journal: Mutex<Journal>,
    readers: Mutex<Readers>,
    /// It comes last, so that the files are closed before they are removed.
    folder: TreeFolder,
}

struct TreeFolder {
    path: PathBuf,
    is_retired: AtomicBool,
}

impl Drop for TreeFolder {
    fn drop(&mut self) {
        // What cannot go now goes at the next opening.
        let _ = self.is_retired.get_mut().then(|| std::fs::remove_dir_all(&self.path));
    }
}

/// The pages that have changed since some moment, as they were then. An empty one did not exist.
type Undo = RwLock<BTreeMap<Bytes, Bytes>>;

#[derive(Default)]
struct Readers {
    /// For those that start now.
    latest: Arc<Undo>,
    earlier: Vec<Weak<Undo>>,
}

/// A tree as of one moment.
pub(super) struct Reader {
    tree: Arc<Tree>,
    undo: Arc<Undo>,
}

impl snapshot::Pages for Reader {
    fn scan(&self, start: &[u8], each: &mut PageVisitor) -> Result<()> {
        let mut from = Bound::Included(Bytes::from(start));
        for found in self.tree.pages(start) {
            // A writer saves a page before it changes it, so this looks for saved ones after it has read the tree's.
            let (key, page) = found?;
            let undo = self.undo.read().unwrap_or_else(PoisonError::into_inner);
            let saved = undo.range::<Bytes, _>((from.as_ref(), Bound::Included(&key)));
            let saved = saved.map(|(key, page)| (key.clone(), page.clone())).collect_vec();
            drop(undo);
            let is_changed = saved.last().is_some_and(|(last, _)| *last == key);
            from = Bound::Excluded(key.clone());
            for (key, page) in saved.into_iter().chain((!is_changed).then_some((key, page))) {
                if !page.is_empty() && !each(&key, &page)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

/// Its part of a tree's digest.
fn checksum(key: &[u8], page: &[u8]) -> u64 {
    if page.is_empty() { 0 } else { xxh3_64_with_seed(page, xxh3_64(key)) }
}

impl Tree {
    fn new(path: &Path, database: Database, journal: Journal) -> Self {
        let folder = TreeFolder { path: path.to_owned(), is_retired: AtomicBool::new(false) };
        Self { database, journal: Mutex::new(journal), readers: Mutex::default(), folder }
    }

    /// With a new journal. [`Self::fill`] must follow.
    pub fn create(path: &Path, cache_bytes: u64) -> Result<Self> {
        Ok(Self::new(path, Database::open(path, cache_bytes)?, Journal::create(path)?))
    }

    /// Gives a journal to a tree of format 1, which has none.
    pub fn migrate(path: &Path, cache_bytes: u64) -> Result<Self> {
        let tree = Self::create(path, cache_bytes)?;
        tree.start_at(tree.digest()?).map(|()| tree)
    }

    /// Restores from the journal what sled has lost, and fails if the tree then lacks anything that it acknowledged.
    pub fn open(path: &Path, cache_bytes: u64) -> Result<Self> {
        let (journal, acknowledged) = Journal::open(path)?;
        let tree = Self::new(path, Database::open(path, cache_bytes)?, journal);
        let found = tree.version()?;
        // sled is written first, so after a crash it may be a change ahead.
        let Acknowledged { version, pages, is_complete } = if found.sequence > acknowledged.version.sequence {
            Acknowledged { version: found, pages: Pages::new(), is_complete: false }
        } else {
            acknowledged
        };
        let (has_pages, lost) = (!pages.is_empty(), tree.lacking(pages)?);
        let needs_repair = !lost.is_empty() || found != version;
        let is_suspect = needs_repair || !is_complete;
        if is_suspect {
            tree.commit(&lost, version)?;
        }
        if (is_suspect || tree.database.size()? <= ALWAYS_CHECKED_BYTES) && tree.digest()? != version.digest {
            return Err(damaged("it has lost changes that it had acknowledged"));
        }
        tree.database.assume_synced()?;
        // A repair is in no snapshot yet, so the journal keeps its pages.
        if !needs_repair && (has_pages || !is_complete) {
            tree.journal().reset(version).map_err(unwritable)?;
        }
        Ok(tree)
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn readers(&self) -> MutexGuard<'_, Readers> {
        self.readers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reader(self: &Arc<Self>) -> Reader {
        Reader { tree: self.clone(), undo: self.readers().latest.clone() }
    }

    /// Its files go with its last reader.
    pub fn retire(&self) {
        self.folder.is_retired.store(true, Relaxed);
    }

    /// On disk.
    pub fn size(&self) -> Result<u64> {
        Ok(self.database.size()? + self.journal().size())
    }

    /// Those of `pages` that it does not hold.
    fn lacking(&self, pages: Pages) -> Result<Pages> {
        let mut lacking = Pages::new();
        for (key, page) in pages {
            if self.database.get(&key)?.unwrap_or_default() != page {
                lacking.insert(key, page);
            }
        }
        Ok(lacking)
    }

    fn version(&self) -> Result<Version> {
        let bytes = self.database.get(VERSION)?.unwrap_or_default();
        let numbers = bytes.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number)).collect_tuple();
        Ok(numbers.map(|(sequence, digest)| Version { sequence, digest }).unwrap_or_default())
    }

    /// Reads every page.
    fn digest(&self) -> Result<u64> {
        self.pages(&[]).fold_ok(0_u64, |digest, (key, page)| digest.wrapping_add(checksum(&key, &page)))
    }

    fn pages(&self, start: &[u8]) -> impl Iterator<Item = Result<(Bytes, Bytes)>> + use<> {
        self.database.range(start, LAST_PAGE)
    }

    fn commit(&self, pages: &Pages, version: Version) -> Result<()> {
        let version = [version.sequence, version.digest].map(u64::to_le_bytes).concat();
        let pages =
            pages.iter().map(|(key, page)| (&key[..], (!page.is_empty() || key == LAST_PAGE).then_some(&page[..])));
        self.database.commit(pages.chain([(VERSION, Some(&version[..]))]))
    }

    fn start_at(&self, digest: u64) -> Result<()> {
        let version = Version { sequence: 0, digest };
        self.commit(&Pages::new(), version)?;
        self.journal().reset(version).map_err(unwritable)
    }

    /// Fills an empty tree.
    pub fn fill(&self, fill: &mut Fill) -> Result<()> {
        let (mut pager, mut digest) = (Pager::new(PAGE_BYTES), 0_u64);
        let mut insert = |key: &[u8], page: Vec<u8>| {
            digest = digest.wrapping_add(checksum(key, &page));
            self.database.insert(key, page)
        };
        fill(&mut |key, value| pager.push(key, value).map_or(Ok(()), |(key, page)| insert(&key, page)))?;
        insert(LAST_PAGE, pager.rest())?;
        self.start_at(digest)
    }

    /// All of them or none, and on disk by the time that it returns.
    pub fn apply(&self, changes: &Changes) -> Result<()> {
        let mut journal = self.journal();
        let Version { sequence, mut digest } = self.version()?;
        let (mut pages, mut changes) = (Pages::new(), changes.iter().peekable());
        let mut replaced = BTreeMap::new();
        while let Some(&(first, _)) = changes.peek() {
            let found = self.pages(first).next().transpose()?;
            let (bound, page) = found.ok_or_else(|| damaged("its last page is missing"))?;
            let before: Vec<_> = page::entries(&page).try_collect()?;
            let own = changes.peeking_take_while(|(key, _)| key[..] <= bound[..]);
            let after =
                before.into_iter().merge_join_by(own, |old, new| old.0.cmp(new.0)).filter_map(|entry| match entry {
                    EitherOrBoth::Left(kept) => Some(kept),
                    EitherOrBoth::Right((key, value)) | EitherOrBoth::Both(_, (key, value)) => {
                        Some((key, value.as_ref()?))
                    }
                });
            // A page may grow to twice its size, so that a split leaves room in both parts.
            let after = after.collect_vec();
            let fits = after.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() <= 2 * PAGE_BYTES;
            let mut pager = Pager::new(if fits { usize::MAX } else { PAGE_BYTES });
            pages.extend(after.into_iter().filter_map(|(key, value)| pager.push(key, value)));
            pages.insert(bound.to_vec(), pager.rest());
            digest = digest.wrapping_sub(checksum(&bound, &page));
            replaced.insert(bound, page);
        }
        let digest = pages.iter().fold(digest, |digest, (key, page)| digest.wrapping_add(checksum(key, page)));
        let version = Version { sequence: sequence + 1, digest };
        self.save_for_readers(&pages, &replaced);
        let written = self.commit(&pages, version).and_then(|()| journal.append(&pages, version).map_err(unwritable));
        // Even after a failure, the next writer must read what sled has.
        let mut readers = self.readers();
        let before = std::mem::take(&mut readers.latest);
        readers.earlier.push(Arc::downgrade(&before));
        written
    }

    fn save_for_readers(&self, changed: &Pages, replaced: &BTreeMap<Bytes, Bytes>) {
        let mut readers = self.readers();
        readers.earlier.retain(|undo| undo.strong_count() > 0);
        let in_use = readers.earlier.iter().filter_map(Weak::upgrade).chain([readers.latest.clone()]).collect_vec();
        drop(readers);
        for undo in in_use {
            let mut undo = undo.write().unwrap_or_else(PoisonError::into_inner);
            for key in changed.keys() {
                undo.entry(key[..].into()).or_insert_with(|| replaced.get(&key[..]).cloned().unwrap_or_default());
            }
        }
    }
}
