//! Jobs on Apache Ballista, which schedules their tasks, shuffles their packets, and runs again what is lost.
//!
//! Executors pull their tasks, since a scheduler that pushes loses slots with each executor that is lost. Tasks leave
//! their results in the work folder, so losing an executor costs only the job that is running.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod client;
mod codec;
mod executor;
mod node;
mod peers;
mod scheduler;
mod server;

use std::sync::Arc;

pub use executor::{ExecutorOptions, serve_executor};
use hil_columns::Memory;
use hil_runner::cluster::{Address, Cluster};
use hil_transform::failure::{Failure, Result};
pub use scheduler::serve_scheduler;

/// Processes of different builds could give different results, so they refuse to work together.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("HIL_FINGERPRINT"));

pub fn connect(address: &Address, memory: &Memory) -> Result<Arc<dyn Cluster>> {
    let scheduler = Box::new(client::Client::connect(&address.url)?);
    Ok(Arc::new(hil_cluster::Cluster::connect(scheduler, address.work.clone(), memory)?))
}

/// `who` is the other process.
fn check_version(who: &str, theirs: &str, own: &str) -> Result<()> {
    let mismatch =
        hil_lang::Diagnostic::error(format!("version mismatch: {who} is hil {theirs}, and this is hil {own}"));
    if theirs == own { Ok(()) } else { Err(mismatch.hint("run the same build on every machine").into()) }
}

/// Ballista passes on an error only as text, with more around it. Ours travel inside that, behind these marks.
const FAILURE_MARK: &str = "hil-failure:";
const VERSION_MARK: &str = "hil-version:";

fn marked(mark: &str, bytes: &[u8]) -> String {
    format!("{mark}{};", hex::encode(bytes))
}

fn unmarked(mark: &str, text: &str) -> Option<Vec<u8>> {
    hex::decode(text.split_once(mark)?.1.split_once(';')?.0).ok()
}

/// In JSON, which another version can read too.
fn failure_text(failure: &Failure) -> String {
    marked(FAILURE_MARK, &serde_json::to_vec(failure).unwrap_or_default())
}

fn failure_in(text: &str) -> Option<Failure> {
    serde_json::from_slice(&unmarked(FAILURE_MARK, text)?).ok()
}
