//! The `hil` command.

use std::process::ExitCode;

// Arrow's many short-lived buffers are much cheaper here than in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hil::cli::main(std::env::args_os()).into()
}
