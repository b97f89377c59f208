//! An open store, whether this process has its lock or is another's guest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hil_columns::Memory;

use super::folder::{FORMAT, IN_USE};
use super::guest::Guest;
use super::host;
use super::local::Local;
use super::snapshot::{ModelFile, Snapshot, Writer};
use crate::{Error, Result};

const CACHE_BYTES: u64 = 256 << 20;

pub struct Handle {
    path: PathBuf,
    /// A host and its guests must work out the same entries.
    version: String,
    access: Access,
}

enum Access {
    Local(Arc<Local>),
    Guest(Guest),
}

/// sled takes several times what it is told.
fn cache_bytes(memory: &Memory) -> u64 {
    memory.room().map_or(CACHE_BYTES, |room| (room as u64 / 8).clamp(1 << 20, CACHE_BYTES))
}

fn version(revision: u32) -> String {
    format!("{} {FORMAT} {revision}", env!("CARGO_PKG_VERSION"))
}

impl Handle {
    /// It is empty, and leaves nothing behind, until a writer gives it a generation.
    pub fn create(path: &Path, revision: u32, memory: &Memory) -> Result<Self> {
        let local = Local::create(path, cache_bytes(memory)).map_err(|error| error.in_file(path.display()))?;
        Ok(Self { path: path.to_owned(), version: version(revision), access: Access::Local(local.into()) })
    }

    /// `revision` is that of the code which gives the entries their meaning.
    pub fn open(path: &Path, revision: u32, memory: &Memory) -> Result<Self> {
        let access = match Local::open(path, cache_bytes(memory)) {
            Err(error) if error.message == IN_USE => Guest::of(path, version(revision)).map(Access::Guest).ok_or(error),
            opened => opened.map(|local| Access::Local(local.into())),
        };
        let access = access.map_err(|error| error.in_file(path.display()))?;
        Ok(Self { path: path.to_owned(), version: version(revision), access })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        match &self.access {
            Access::Local(local) => Ok(local.snapshot()),
            Access::Guest(guest) => guest.snapshot(),
        }
    }

    /// Waits for its turn. A snapshot that is taken after this has every change.
    pub fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        Ok(match &self.access {
            Access::Local(local) => Box::new(local.writer()),
            Access::Guest(guest) => Box::new(guest.writer()?),
        })
    }

    /// What its tree takes on disk, if this process has it.
    pub fn size(&self) -> Option<u64> {
        if let Access::Local(local) = &self.access { local.size().ok() } else { None }
    }

    /// Takes guests until the process ends. `check` is asked about each model that one of them gives the store.
    pub fn host(&self, check: impl Fn(&ModelFile) -> Result<()> + Send + Sync + 'static) -> Result<()> {
        let hosted = match &self.access {
            Access::Local(local) => host::start(local.clone(), &self.path, self.version.clone(), Box::new(check)),
            Access::Guest(_) => Err(Error::new(IN_USE).hint("it is being served already")),
        };
        hosted.map_err(|error| error.in_file(self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::Removal;
    use super::*;

    fn entries(snapshot: &Snapshot, start: &[u8]) -> BTreeMap<Vec<u8>, Vec<u8>> {
        let mut entries = BTreeMap::new();
        snapshot.scan(start, |key, value| entries.insert(key.to_vec(), value.to_vec()).is_none()).unwrap();
        entries
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        /// The values are long enough for pages to split and to vanish.
        #[test]
        fn a_snapshot_stays_as_it_was_for_host_and_guest(
            steps in prop::collection::vec(prop::collection::btree_map(0..60_u8, prop::option::of(0..2000_usize), 1..30), 12),
        ) {
            let (folder, memory) = (tempfile::tempdir().unwrap(), Memory::default());
            let host = Handle::create(folder.path(), 0, &memory).unwrap();
            let model = Arc::new(ModelFile::new(b"{}".to_vec()));
            host.writer().unwrap().replace(model.clone(), Removal::AfterReaders, &mut |_| Ok(())).unwrap();
            host.host(|_| Ok(())).unwrap();
            let handles = [Handle::open(folder.path(), 0, &memory).unwrap(), host];
            let (mut expected, mut taken) = (BTreeMap::new(), Vec::new());
            for (place, step) in steps.into_iter().enumerate() {
                let changes: BTreeMap<_, _> = step.into_iter().map(|(key, length)| (vec![key], length.map(|length| vec![key; length]))).collect();
                for (key, value) in changes.clone() {
                    match value {
                        Some(value) => expected.insert(key, value),
                        None => expected.remove(&key),
                    };
                }
                let mut writer = handles[place % 2].writer().unwrap();
                if place % 5 == 4 {
                    let mut fill = |sink: &mut super::super::Sink| expected.iter().try_for_each(|(key, value)| sink(key, value));
                    writer.replace(model.clone(), Removal::AfterReaders, &mut fill).unwrap();
                } else {
                    writer.apply(&changes).unwrap();
                }
                taken.extend(handles.iter().map(|handle| (handle.snapshot().unwrap(), expected.clone())));
            }
            for (snapshot, mut expected) in taken {
                prop_assert_eq!(entries(&snapshot, &[30]), expected.clone().split_off(&vec![30]));
                prop_assert_eq!(entries(&snapshot, &[]), std::mem::take(&mut expected));
            }
            prop_assert!(Handle::open(folder.path(), 1, &memory).unwrap().snapshot().is_err());
        }
    }
}
