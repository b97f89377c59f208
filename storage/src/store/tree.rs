//! The one place that knows sled.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::{EitherOrBoth, Itertools};

use super::damaged;
use super::page::{self, LAST_PAGE, PAGE_BYTES, Pager};
use crate::{Error, Result};

const CACHE_BYTES: u64 = 256 << 20;

/// Bytes by key, in order. A reader must not run while [`Self::apply`] does.
pub struct Tree(sled::Db);

/// `None` removes an entry.
pub type Changes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(cause) => Self::new(format!("the store cannot be read or written: {}", Self::from(cause)))
                .hint("if the disk is full, make room, and open the store again; what it has acknowledged is kept"),
            other => damaged(other),
        }
    }
}

impl Tree {
    /// The caller has the store's lock.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let started = Instant::now();
        loop {
            match sled::Config::new().path(path).cache_capacity(CACHE_BYTES).open() {
                // The threads of a handle that was dropped hold sled's own lock a little longer.
                Err(sled::Error::Io(cause))
                    if cause.to_string().contains("could not acquire lock") && started.elapsed().as_secs() < 10 =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => return Ok(Self(opened?)),
            }
        }
    }

    /// Fills an empty tree. `fill` gives its argument the entries, in key order.
    pub fn fill<E: From<Error>>(
        &self,
        fill: impl FnOnce(&mut dyn FnMut(&[u8], &[u8]) -> std::result::Result<(), E>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let insert = |key: &[u8], page: Vec<u8>| self.0.insert(key, page).map(drop).map_err(Error::from);
        let mut pager = Pager::new(PAGE_BYTES);
        fill(&mut |key, value| Ok(pager.push(key, value).map_or(Ok(()), |(key, page)| insert(&key, page))?))?;
        insert(LAST_PAGE, pager.rest())?;
        Ok(self.0.flush().map(drop).map_err(Error::from)?)
    }

    /// From `start` on. Each page is read when it is reached.
    pub fn entries<'a>(&self, start: &'a [u8]) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>)>> + 'a {
        self.0.range(start..).flat_map(move |page| match page {
            Ok((_, page)) => {
                let wanted = page::entries(&page).filter_ok(|(key, _)| *key >= start);
                wanted.map_ok(|(key, value)| (key.to_vec(), value.to_vec())).collect()
            }
            Err(error) => vec![Err(error.into())],
        })
    }

    /// Gives `each` the entries from `start` on, while it asks for more.
    pub(super) fn scan(&self, start: &[u8], mut each: impl FnMut(&[u8], &[u8]) -> bool) -> Result<()> {
        for page in self.0.range(start..) {
            for entry in page::entries(&page?.1) {
                let (key, value) = entry?;
                if key >= start && !each(key, value) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// All of them or none, and on disk by the time that it returns.
    pub fn apply(&self, changes: &Changes) -> Result<()> {
        let (mut batch, mut changes) = (sled::Batch::default(), changes.iter().peekable());
        while let Some(&(first, _)) = changes.peek() {
            let found = self.0.range(first.as_slice()..).next().transpose()?;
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
            for (key, page) in after.into_iter().filter_map(|(key, value)| pager.push(key, value)) {
                batch.insert(key, page);
            }
            match pager.rest() {
                rest if rest.is_empty() && bound != LAST_PAGE => batch.remove(bound),
                rest => batch.insert(bound, rest),
            }
        }
        self.0.apply_batch(batch)?;
        Ok(self.0.flush().map(drop)?)
    }
}
