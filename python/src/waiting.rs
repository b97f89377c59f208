//! Long calls: they leave the interpreter free, and stop on Ctrl-C.

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hil::Cancellation;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::errors::raised;
use crate::functions::Calls;

const INTERVAL: Duration = Duration::from_millis(50);

/// Python handles signals on its main thread alone, so the work goes to another while the caller's looks for them.
pub fn wait<T: Send>(
    py: Python<'_>,
    calls: &Calls,
    work: impl FnOnce(&Cancellation) -> hil::Result<T> + Send,
) -> PyResult<T> {
    let (cancellation, (working, done)) = (Cancellation::new(), mpsc::channel::<()>());
    let done = Mutex::new(done);
    let is_working = || done.lock().is_ok_and(|done| done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout));
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, || {
            let _working = working;
            work(&cancellation)
        })?;
        let mut signalled = Ok(());
        while signalled.is_ok() && py.detach(is_working) {
            signalled = py.check_signals();
        }
        let interruption = signalled.is_err().then(|| {
            cancellation.cancel();
            calls.interrupt()
        });
        let outcome = py.detach(|| worker.join()).unwrap_or_else(|panic| resume_unwind(panic));
        drop(interruption);
        let cause = calls.take_failure();
        signalled?;
        outcome.map_err(|error| {
            let error = raised(error);
            error.set_cause(py, cause);
            error
        })
    })
}

/// A short call that works in parallel. Rayon's global threads would be missing in a process that has been forked.
pub fn convert<T: Send>(py: Python<'_>, work: impl FnOnce() -> hil::Result<T> + Send) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().build();
    let pool = pool.map_err(|cause| PyOSError::new_err(format!("cannot start threads: {cause}")))?;
    py.detach(|| pool.install(work)).map_err(raised)
}
