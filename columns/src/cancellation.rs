//! Asking a run to stop.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Stops the work that it is given to, from any thread. Its clones are the same switch, which cannot be reset.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// One that has not been used.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns at once. The work then ends with an error at its next batch, and changes nothing.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
