//! A thread that ends the process tidily: on Ctrl-C, or when a step outgrows `--memory` before the system notices.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytesize::ByteSize;
use hil_storage::Provisional;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::progress::Timeline;
use crate::cli::{Common, Fault, report};

/// Steps plan for the limit itself. This leaves room for what they cannot foresee, such as the allocator's leftovers.
const TOLERANCE: f64 = 1.4;

/// Memory can grow quickly. A signal can wait longer, and waking less often spares the CPU of a cluster's idle driver.
const MEMORY_INTERVAL: Duration = Duration::from_millis(5);
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub fn start(common: &Common) {
    let signal = Provisional::interruption();
    for number in [SIGINT, SIGTERM] {
        // Without the handler, the signal still ends the process.
        let _ = signal_hook::flag::register_usize(number, signal.clone(), number as usize);
    }
    // Caught, a limit on the size of files is an error like a full disk.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    );
    let common = common.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(if common.memory.is_some() { MEMORY_INTERVAL } else { SIGNAL_INTERVAL });
            if let number @ 1.. = signal.load(Relaxed) {
                Provisional::abandon_all(|| drop(signal_hook::low_level::emulate_default_handler(number as i32)));
            }
            if let Some(fault) = common.memory.and_then(|limit| outgrown(limit, &common.timeline)) {
                Provisional::abandon_all(|| {
                    report::fault(&fault, &common);
                    std::process::exit(1)
                });
            }
        }
    });
}

fn outgrown(limit: ByteSize, timeline: &Timeline) -> Option<Fault> {
    let step = (memory_stats::memory_stats()?.physical_mem as f64 > TOLERANCE * limit.0 as f64)
        .then(|| timeline.current())??;
    let limit = hil_columns::size(limit.0 as usize);
    Some(Fault::Other(format!(
        "the step `{step}` needs more than the memory limit of {limit}; raise `--memory`, or leave it out"
    )))
}
