//! Files, folders and uploads that must not outlast a run which fails or is interrupted.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

/// In the order that they were made. A signal is the whole process's, so this is too.
static MADE: Mutex<BTreeMap<u64, Undo>> = Mutex::new(BTreeMap::new());

type Undo = Box<dyn FnOnce() + Send>;

pub(crate) fn remove(path: &Path) {
    // A folder that something else has filled meanwhile stays.
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
}

fn made() -> MutexGuard<'static, BTreeMap<u64, Undo>> {
    MADE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Paths that are removed, last first, when this is dropped without being kept.
#[derive(Default)]
pub struct Provisional(Vec<u64>);

impl Provisional {
    /// Runs `make`, which makes a file or an empty folder and gives its path. An interruption waits for it.
    pub fn add<T, E>(&mut self, make: impl FnOnce() -> Result<(PathBuf, T), E>) -> Result<T, E> {
        self.add_with(|| make().map(|(path, value)| (move || remove(&path), value)))
    }

    /// As [`Self::add`], where `make` gives what undoes its work. That must not use a `Provisional` itself.
    pub fn add_with<T, E, U: FnOnce() + Send + 'static>(
        &mut self,
        make: impl FnOnce() -> Result<(U, T), E>,
    ) -> Result<T, E> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut made = made();
        let ((undo, value), number) = (make()?, NEXT.fetch_add(1, Relaxed));
        made.insert(number, Box::new(undo));
        self.0.push(number);
        Ok(value)
    }

    /// Takes over the paths of `later`.
    pub fn join(&mut self, mut later: Self) {
        self.0.append(&mut later.0);
    }

    /// Keeps the paths if `finish` succeeds. An interruption waits for it.
    pub fn keep<E>(mut self, finish: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        // Ctrl-C ends a pipe's writer too, so the input may have been cut short.
        while Self::interruption().load(Relaxed) != 0 {
            std::thread::park();
        }
        let mut made = made();
        let finished = finish();
        if finished.is_ok() {
            self.0.drain(..).for_each(|number| drop(made.remove(&number)));
        }
        finished
    }

    /// For a signal handler to set. Nothing is kept after that, and [`Self::abandon_all`] must follow.
    pub fn interruption() -> Arc<AtomicUsize> {
        static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
        SIGNAL.clone()
    }

    /// Removes those of every run, and then calls `exit`. No run can make another meanwhile.
    pub fn abandon_all(exit: impl FnOnce()) {
        // A service that does not answer must not keep the process alive.
        const PATIENCE: Duration = Duration::from_secs(10);
        let (mut made, (done, wait)) = (made(), mpsc::channel::<()>());
        let undos = std::mem::take(&mut *made);
        std::thread::spawn(move || {
            undos.into_values().rev().for_each(|undo| undo());
            drop(done);
        });
        let _ = wait.recv_timeout(PATIENCE);
        exit();
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        let mut made = made();
        self.0.iter().rev().filter_map(|number| made.remove(number)).for_each(|undo| undo());
    }
}
