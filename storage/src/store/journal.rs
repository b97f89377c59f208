//! A second record of what a tree has acknowledged, since sled takes a damaged log for a shorter one.
//!
//! The file is a header of five little-endian numbers, and then the pages that were written since sled last took a
//! snapshot, laid out as the entries of a page are. The numbers are the two of a [`Version`], the length of the pages,
//! their checksum, and the checksum of the header.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use itertools::Itertools;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{damaged, page};
use crate::{Access, Result};

const NAME: &str = "journal";
const HEADER_BYTES: usize = 40;

/// Past this the journal starts again, and the next opening checks the whole tree.
const MOST_BYTES: u64 = 8 << 20;

/// A page under this key, which no real one has, says that earlier pages are left out.
const GAP: &[u8] = &[];

/// By key. An empty page is one that was removed.
pub(super) type Pages = BTreeMap<Vec<u8>, Vec<u8>>;

/// The state of a whole tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Version {
    /// How many changes it has had.
    pub sequence: u64,
    /// The wrapping sum of the checksums of its pages.
    pub digest: u64,
}

/// What a journal says that its tree must hold.
pub(super) struct Acknowledged {
    pub version: Version,
    pub pages: Pages,
    /// Whether those are all the pages that sled has only in its log.
    pub is_complete: bool,
}

pub(super) struct Journal {
    file: File,
    sequence: u64,
    /// Of the pages.
    length: u64,
    checksum: Xxh3,
}

impl Journal {
    pub fn create(folder: &Path) -> Result<Self> {
        let file = Access::private().create(&folder.join(NAME), File::options().create(true).truncate(true))?;
        Ok(Self { file, sequence: 0, length: 0, checksum: Xxh3::new() })
    }

    pub fn open(folder: &Path) -> Result<(Self, Acknowledged)> {
        let mut file = match File::options().read(true).write(true).open(folder.join(NAME)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Err(damaged("its journal is missing")),
            opened => opened?,
        };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let numbers = bytes.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number)).next_array();
        let Some([sequence, digest, length, expected, _]) =
            numbers.filter(|numbers: &[u64; 5]| numbers[4] == xxh3_64(&bytes[..HEADER_BYTES - 8]))
        else {
            return Err(damaged("the start of its journal cannot be read"));
        };
        let intact = bytes[HEADER_BYTES..].get(..length as usize).filter(|pages| xxh3_64(pages) == expected);
        let (written, mut checksum) = (intact.unwrap_or_default(), Xxh3::new());
        checksum.update(written);
        let mut pages: Pages = page::entries(written).map_ok(|(key, page)| (key.into(), page.into())).try_collect()?;
        let is_complete = pages.remove(GAP).is_none() && intact.is_some();
        let journal = Self { file, sequence, length: written.len() as u64, checksum };
        Ok((journal, Acknowledged { version: Version { sequence, digest }, pages, is_complete }))
    }

    pub fn size(&self) -> u64 {
        self.length
    }

    /// Forgets the pages, once sled has a snapshot of `version`.
    pub fn reset(&mut self, version: Version) -> io::Result<()> {
        (self.length, self.checksum) = (0, Xxh3::new());
        self.write(&[], version)?;
        self.file.set_len(HEADER_BYTES as u64)
    }

    /// On disk by the time that it returns. `pages` are those that changed for `version`.
    pub fn append(&mut self, pages: &Pages, version: Version) -> io::Result<()> {
        let mut bytes = Vec::new();
        // After a write that failed, the earlier pages may be out of date.
        if self.length > MOST_BYTES || version.sequence != self.sequence + 1 {
            (self.length, self.checksum) = (0, Xxh3::new());
            page::push(&mut bytes, GAP, &[]);
        }
        pages.iter().for_each(|(key, page)| page::push(&mut bytes, key, page));
        self.write(&bytes, version)
    }

    fn write(&mut self, pages: &[u8], version: Version) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(HEADER_BYTES as u64 + self.length))?;
        self.file.write_all(pages)?;
        self.length += pages.len() as u64;
        self.checksum.update(pages);
        let numbers = [version.sequence, version.digest, self.length, self.checksum.digest()];
        let mut header = numbers.map(u64::to_le_bytes).concat();
        header.extend(xxh3_64(&header).to_le_bytes());
        self.file.rewind()?;
        self.file.write_all(&header)?;
        self.file.sync_data()?;
        self.sequence = version.sequence;
        Ok(())
    }
}
