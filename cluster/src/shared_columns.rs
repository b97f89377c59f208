//! Columns in a work folder, where every process of a run can read them. Many share one file.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use arrow::array::ArrayRef;
use bytes::Bytes;
use hil_columns::{Chunk, Loaded, Recipe, SharedStorage, decode_all, encode_all};
use hil_storage::{Result, WorkFolder, new_name};
use serde::{Deserialize, Serialize};

/// A file is written once it has so many bytes.
const FILE_BYTES: usize = 8 << 20;

/// Clones share their files.
#[derive(Clone)]
pub struct SharedColumns(Arc<Shared>);

struct Shared {
    folder: Arc<WorkFolder>,
    open: Mutex<Option<Arc<Segment>>>,
    /// Held while a full file is written, so that a flush on another thread waits for it.
    writing: RwLock<()>,
    /// So that a file goes with the last of its columns, whoever wrote it.
    known: Mutex<HashMap<String, Weak<Segment>>>,
}

/// One file.
struct Segment {
    folder: Arc<WorkFolder>,
    name: String,
    unwritten: Mutex<Option<Vec<u8>>>,
}

/// Where some bytes are, as another process is told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    file: String,
    place: Range<u64>,
}

/// Bytes that stay in the work folder for as long as this does.
#[derive(Clone)]
pub struct SharedChunk {
    segment: Arc<Segment>,
    place: Range<u64>,
}

fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Segment {
    /// Readers wait meanwhile, so none looks for the file too early.
    fn write(&self) -> Result<()> {
        let mut unwritten = locked(&self.unwritten);
        unwritten.take().map_or(Ok(()), |bytes| self.folder.put(&self.name, Bytes::from(bytes)))
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.folder.discard(&self.name);
    }
}

impl SharedColumns {
    pub fn new(folder: WorkFolder) -> Self {
        let (open, writing, known) = Default::default();
        Self(Arc::new(Shared { folder: Arc::new(folder), open, writing, known }))
    }

    pub fn folder(&self) -> &WorkFolder {
        &self.0.folder
    }

    fn segment(&self, name: String, unwritten: Option<Vec<u8>>) -> Arc<Segment> {
        let mut known = locked(&self.0.known);
        known.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let segment = Segment { folder: self.0.folder.clone(), name: name.clone(), unwritten: unwritten.into() };
            let segment = Arc::new(segment);
            known.insert(name, Arc::downgrade(&segment));
            segment
        })
    }

    /// Other processes can read them after the next [`Self::flush`].
    pub fn put(&self, bytes: &[u8]) -> Result<SharedChunk> {
        let mut open = locked(&self.0.open);
        let segment = open.get_or_insert_with(|| self.segment(new_name(), Some(Vec::new()))).clone();
        let end = {
            let mut unwritten = locked(&segment.unwritten);
            let all = unwritten.get_or_insert_default();
            all.extend_from_slice(bytes);
            all.len()
        };
        if end >= FILE_BYTES {
            let _writing = self.0.writing.read();
            *open = None;
            drop(open);
            segment.write()?;
        }
        Ok(SharedChunk { segment, place: (end - bytes.len()) as u64..end as u64 })
    }

    pub fn flush(&self) -> Result<()> {
        let (mut open, _written) = (locked(&self.0.open), self.0.writing.write());
        open.take().map_or(Ok(()), |segment| segment.write())
    }

    /// What any process has put there.
    pub fn find(&self, slot: Slot) -> SharedChunk {
        SharedChunk { segment: self.segment(slot.file, None), place: slot.place }
    }
}

impl SharedStorage for SharedColumns {
    fn keep(&self, values: &ArrayRef) -> Loaded<Chunk> {
        Ok(Chunk::following(values.len(), self.put(&encode_all(std::slice::from_ref(values))?)?))
    }

    fn holds(&self, chunk: &Chunk) -> bool {
        chunk.recipe::<SharedChunk>().is_some_and(|shelved| shelved.is_on(self))
    }
}

impl SharedChunk {
    pub fn slot(&self) -> Slot {
        Slot { file: self.segment.name.clone(), place: self.place.clone() }
    }

    pub fn size(&self) -> usize {
        (self.place.end - self.place.start) as usize
    }

    /// A column from an earlier run on a cluster is not.
    pub fn is_on(&self, shared: &SharedColumns) -> bool {
        Arc::ptr_eq(&self.segment.folder, &shared.0.folder)
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        let Segment { folder, name, unwritten } = &*self.segment;
        let held = locked(unwritten).as_ref().map(|all| all[self.place.start as usize..][..self.size()].to_vec());
        held.map_or_else(|| folder.get_part(name, self.place.clone()), Ok)
    }
}

impl Recipe for SharedChunk {
    fn load(&self) -> Loaded<ArrayRef> {
        Ok(decode_all(self.bytes()?)?.remove(0))
    }

    fn may_contain(&self, part: &str) -> Loaded<bool> {
        Ok(memchr::memmem::find(&self.bytes()?, part.as_bytes()).is_some())
    }
}
