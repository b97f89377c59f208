//! How a run shares out its memory limit.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use bytesize::ByteSize;

use crate::chunk::Form;
use crate::overflow::Overflow;
use crate::spill::{SpillFile, decode, encode_all, with_own_text};
use crate::{Batch, Cancellation, Chunk, Error, Loaded, describe_io_error};

type Result<T> = std::result::Result<T, Error>;

/// The program itself, and the buffers of one thread.
const LEAST: usize = 100_000_000;
const PER_THREAD: usize = 75_000_000;

/// Columns stay in memory up to this part of the limit, and a step works on about that part at a time. The rest is
/// for what steps keep of every row, such as blocks and links.
const HELD_PART: usize = 16;
const WORKING_PART: usize = 4;

/// The default has no limit, and spills only when the machine runs short. Every batch of a run passes through it, so it
/// also stops one that is cancelled.
#[derive(Clone, Default)]
pub struct Memory {
    limited: Option<Arc<Limited>>,
    overflow: Overflow,
    cancellation: Cancellation,
    /// On a cluster, where every column goes.
    shared: Option<Arc<dyn SharedStorage>>,
}

/// Where columns go so that other processes can read them.
pub trait SharedStorage: Send + Sync {
    fn keep(&self, values: &ArrayRef) -> Loaded<Chunk>;
    fn holds(&self, chunk: &Chunk) -> bool;
}

pub const CANCELLED: &str = "the work was cancelled";

struct Limited {
    bytes: usize,
    most_held: usize,
    room: usize,
    held: AtomicUsize,
    file: SpillFile,
    /// For messages.
    step: Mutex<String>,
    /// Whether steps that are entered are parts of that one.
    is_within_step: AtomicBool,
}

/// Bytes in the spill file.
pub struct Spilled {
    memory: Memory,
    limited: Arc<Limited>,
    place: Range<u64>,
}

impl Spilled {
    pub fn read(&self) -> Result<Vec<u8>> {
        self.read_part(0..self.place.end - self.place.start)
    }

    pub fn read_part(&self, part: Range<u64>) -> Result<Vec<u8>> {
        let place = self.place.start + part.start..self.place.start + part.end;
        self.limited.file.read(&place).map_err(|cause| self.memory.cannot_spill(cause))
    }
}

impl Memory {
    pub fn limited(bytes: u64) -> Self {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        Self::shared_out(bytes, bytes / HELD_PART, bytes / WORKING_PART)
    }

    /// For tests: every column is spilled, and steps work on a few rows at a time.
    pub fn strained() -> Self {
        Self::shared_out(10 * LEAST, 0, 1000)
    }

    fn shared_out(bytes: usize, most_held: usize, room: usize) -> Self {
        let (held, file, step, is_within_step) = Default::default();
        Self {
            limited: Some(Arc::new(Limited { bytes, most_held, room, held, file, step, is_within_step })),
            ..Self::default()
        }
    }

    #[must_use]
    pub fn until(self, cancellation: &Cancellation) -> Self {
        Self { cancellation: cancellation.clone(), ..self }
    }

    /// Keeps every column in `storage`, and holds none.
    #[must_use]
    pub fn on(self, storage: Arc<dyn SharedStorage>) -> Self {
        Self { shared: Some(storage), ..self }
    }

    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Fails if the run is cancelled.
    pub fn proceed(&self) -> Result<()> {
        if self.cancellation.is_cancelled() { Err(Error::new(CANCELLED)) } else { Ok(()) }
    }

    /// Refuses a limit that no run could keep to.
    pub fn check(&self) -> Result<()> {
        let Some(limited) = self.limited.as_ref().filter(|limited| limited.bytes < LEAST) else { return Ok(()) };
        let error = Error::new(format!("the memory limit of {} is too small to start with", size(limited.bytes)));
        Err(error.hint(format!("the least is {}", size(LEAST))))
    }

    /// The most threads whose buffers fit.
    pub fn threads(&self) -> usize {
        self.limited.as_ref().map_or(usize::MAX, |limited| (limited.bytes / PER_THREAD).max(1))
    }

    /// The bytes that a step may work on at a time, if there is a limit.
    pub fn room(&self) -> Option<usize> {
        self.limited.as_ref().map(|limited| limited.room)
    }

    /// Names the step that later messages are about.
    pub fn enter(&self, step: &str) {
        if let Some(limited) = self.limited.as_ref().filter(|limited| !limited.is_within_step.load(Relaxed)) {
            step.clone_into(&mut limited.step.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// Messages about `work` name the current step, whatever steps it has of its own.
    pub fn within_step<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(limited) = &self.limited else { return work() };
        let was_within = limited.is_within_step.swap(true, Relaxed);
        let result = work();
        limited.is_within_step.store(was_within, Relaxed);
        result
    }

    /// Refuses work that cannot be done in parts, if its `bytes` are over the limit.
    pub fn require(&self, bytes: usize, purpose: &str) -> Result<()> {
        let Some(limited) = self.limited.as_ref().filter(|limited| bytes > limited.bytes) else { return Ok(()) };
        let (step, need, limit) = (self.step(), size(bytes), size(limited.bytes));
        Err(Error::new(format!("{step} needs about {need} {purpose}, and the memory limit is {limit}"))
            .hint("raise the limit, or leave it out"))
    }

    fn cannot_spill(&self, cause: io::Error) -> Error {
        let (folder, cause) = (std::env::temp_dir(), describe_io_error(&cause));
        Error::new(format!("{} cannot spill to {}: {cause}", self.step(), folder.display()))
            .hint("make room there, name another folder in TMPDIR, or raise the memory limit")
    }

    fn step(&self) -> String {
        let name =
            self.limited.as_ref().map(|limited| limited.step.lock().unwrap_or_else(PoisonError::into_inner).clone());
        name.filter(|name| !name.is_empty()).map_or("the run".to_owned(), |name| format!("the step `{name}`"))
    }

    /// Holds `values` if there is room, and else spills them. `Utf8` comes back as `Utf8View`.
    pub fn keep(&self, values: ArrayRef) -> Loaded<Chunk> {
        self.proceed()?;
        if let Some(shared) = &self.shared {
            return shared.keep(&values);
        }
        let is_packed = *values.data_type() == DataType::Utf8;
        let data_type = if is_packed { DataType::Utf8View } else { values.data_type().clone() };
        if self.limited.is_none()
            && let Some(spilled) = self.overflow.take(&values)
        {
            return Ok(spilled.packed(data_type));
        }
        let is_full = |limited: &&Arc<Limited>| {
            let fits =
                |held: usize| Some(held + values.get_array_memory_size()).filter(|&held| held <= limited.most_held);
            limited.held.fetch_update(Relaxed, Relaxed, fits).is_err()
        };
        let Some(limited) = self.limited.as_ref().filter(is_full) else {
            // A builder leaves its text in several blocks, with a third of their room unused.
            let is_scattered = values.as_string_view_opt().is_some_and(|texts| texts.data_buffers().len() > 1);
            let held = Chunk::from(if is_scattered { with_own_text(values) } else { values });
            return Ok(if is_packed { held.packed(data_type) } else { held });
        };
        let (memory, limited) = (self.clone(), limited.clone());
        let failed = move |cause| ArrowError::from(memory.cannot_spill(cause));
        let place = limited.file.append(&encode_all(std::slice::from_ref(&values))?).map_err(&failed)?;
        Ok(Chunk::deferred(values.len(), move || decode(limited.file.read(&place).map_err(&failed)?)).packed(data_type))
    }

    /// Only under a limit, since holding values through [`Self::keep`] copies some of them.
    pub fn keep_if_limited(&self, values: ArrayRef) -> Loaded<Chunk> {
        if self.limited.is_some() { self.keep(values) } else { Ok(values.into()) }
    }

    /// Puts bytes in the spill file. `None` if there is no limit, and so no need.
    pub fn spill(&self, bytes: &[u8]) -> Result<Option<Spilled>> {
        let Some(limited) = &self.limited else { return Ok(None) };
        let place = limited.file.append(bytes).map_err(|cause| self.cannot_spill(cause))?;
        Ok(Some(Spilled { memory: self.clone(), limited: limited.clone(), place }))
    }

    /// The same limit and cancellation, for work that shares nothing with what came before.
    #[must_use]
    pub fn renewed(&self) -> Self {
        let fresh =
            self.limited.as_ref().map(|limited| Self::shared_out(limited.bytes, limited.most_held, limited.room));
        fresh.unwrap_or_default().until(&self.cancellation)
    }

    pub fn keep_all(&self, columns: impl IntoIterator<Item = ArrayRef>) -> Loaded<Vec<Chunk>> {
        columns.into_iter().map(|values| self.keep(values)).collect()
    }

    /// Works out what is deferred in a batch, and keeps that.
    pub fn store(&self, batch: &[Chunk]) -> Loaded<Batch> {
        let is_kept = |chunk: &Chunk| match (&chunk.form, &self.shared) {
            (Form::Constant(_), _) | (Form::Held(_) | Form::Packed(..), None) => true,
            (_, shared) => shared.as_ref().is_some_and(|shared| shared.holds(chunk)),
        };
        let store = |chunk: &Chunk| if is_kept(chunk) { Ok(chunk.clone()) } else { self.keep(chunk.load()?) };
        batch.iter().map(store).collect()
    }

    /// For a batch that keeps something else in memory: under a limit, trades that for its values.
    pub fn settle(&self, batch: Batch) -> Loaded<Batch> {
        if self.limited.is_some() || self.shared.is_some() {
            batch.iter().map(|chunk| self.keep(chunk.load()?)).collect()
        } else {
            Ok(batch)
        }
    }
}

/// Such as `300 MB`.
pub fn size(bytes: usize) -> String {
    ByteSize(bytes as u64).display().si().to_string().replace(".0", "")
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Memory({:?})", self.limited.as_ref().map(|limited| limited.bytes))
    }
}
