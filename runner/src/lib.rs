//! One job: its sources are read, its script is compiled and run, and only then are its outputs written.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod check;
mod checksum;
pub mod cluster;
mod collisions;
pub mod comparison;
mod dataset;
mod delivery;
mod file_cache;
mod job;
pub mod keys;
mod prepare;
mod result_folder;
mod run;
mod session;
mod source;
mod sources;
mod targets;
mod workspace;

pub use checksum::{checksum, has_checksum};
pub use dataset::Dataset;
pub use file_cache::FileCache;
pub use hil_engine::{Progress, Step, StepKind};
pub use job::{Finished, Input, Job, Output, Stored};
pub use prepare::PreparedScript;
pub use result_folder::{ResultFolder, Writer};
pub use run::{Note, Render, Report};
pub use session::{LinkStep, Session};
pub use source::imported;
pub use workspace::Workspace;
