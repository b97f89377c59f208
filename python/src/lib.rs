//! The native half of the Python package. `hil/_native.pyi` describes it, and the modules beside that are what users call.

mod errors;
mod functions;
mod jobs;
mod outcome;
mod store;
mod table;
mod waiting;

// As in the command: Arrow's many short-lived buffers are much cheaper here than in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        jobs::{dedup, fuse, run, size},
        outcome::Outcome,
        store::Store,
        table::Table,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_: &Bound<'_, PyModule>) -> PyResult<()> {
        hil::cli::silence_decoders();
        Ok(())
    }

    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| hil::cli::main(words))
    }
}
