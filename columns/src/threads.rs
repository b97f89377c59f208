//! Threads with enough stack to evaluate any expression.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Error;

/// Room for the deepest script that the limits allow. Only what is used is ever mapped.
pub const STACK_BYTES: usize = 64 << 20;

pub fn pool(threads: usize) -> Result<ThreadPool, Error> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|cause| Error::new(format!("cannot start threads: {cause}")))
}

/// For work that uses rayon, and may be called from a thread outside any pool, such as DataFusion's. Rayon's global
/// pool would ignore the job's limit on threads, and has none at all in a process that has been forked.
pub fn within_limit<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    thread_local! {
        static STAND_IN: Result<ThreadPool, Error> = pool(1);
    }
    match rayon::current_thread_index() {
        Some(_) => Ok(work()),
        None => STAND_IN.with(|pool| Ok(pool.as_ref().map_err(Error::clone)?.install(work))),
    }
}
