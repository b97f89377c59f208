//! Running a job on other machines.

use std::path::PathBuf;
use std::time::Duration;

#[cfg(feature = "cluster")]
use hil_ballista::connect;
use hil_runner::cluster::{Address, ExecutorUsage};

/// The processes that `hil cluster` starts. They must be of the same build as this program's `hil`.
///
/// ```no_run
/// let cluster = hil::Cluster::new("df://localhost:50050").work_folder("s3://example/work");
/// hil::Dedup::files(["s3://example/people.csv"]).cluster(cluster).run()?;
/// # Ok::<(), hil::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Cluster(pub(crate) Address);

impl Cluster {
    /// By its scheduler, as `df://HOST:PORT`. That is first reached when a job runs.
    pub fn new(url: impl Into<String>) -> Self {
        Self(Address { url: url.into(), work: None, connect })
    }

    /// A folder, or a place in S3 or HDFS, that this process and all executors can write. The default is the temporary folder.
    ///
    /// A job makes a folder of its own in it, which lasts until the tables that it gives back are dropped.
    pub fn work_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.work = Some(path.into());
        self
    }
}

#[cfg(not(feature = "cluster"))]
fn connect(
    _: &Address,
    _: &hil_columns::Memory,
) -> hil_transform::failure::Result<std::sync::Arc<dyn hil_runner::cluster::Cluster>> {
    Err(unavailable().into())
}

#[cfg(not(feature = "cluster"))]
pub(crate) fn unavailable() -> hil_lang::Diagnostic {
    hil_lang::Diagnostic::error("this build of hil cannot use a cluster")
        .hint("build it with Cargo's `--features cluster`")
}

/// What one executor did for a run. Work that was lost and done again counts once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Executor {
    /// Its host and port.
    pub name: String,
    /// How many it ran.
    pub tasks: u64,
    /// The candidates that it scored.
    pub pairs: u64,
    /// The time of all its tasks together.
    pub busy: Duration,
    /// What it sent to other tasks, before compression.
    pub shuffled_bytes: u64,
    /// What it wrote to the work folder.
    pub written_bytes: u64,
}

impl Executor {
    pub(crate) fn new((name, usage): (String, ExecutorUsage)) -> Self {
        let ExecutorUsage { tasks, pairs, busy, shuffled_bytes, written_bytes } = usage;
        Self { name, tasks, pairs, busy, shuffled_bytes, written_bytes }
    }
}
