//! Runs a plan on one machine. DataFusion does its joins and aggregation.
//!
//! The [`Executor`] walks the plan, and hands the work on rows to a [`Backend`]: the [`Engine`], or a cluster whose
//! tasks run the same [`operators`] on parts of the rows.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod backend;
mod executor;
mod loading;
mod local;
pub mod operators;
pub mod relational;
pub mod rows;
pub mod scan;
pub mod statistics;

pub use backend::{Backend, Linker, Repeat};
pub use executor::{Environment, Executor, Inputs, LinkResult, Progress, Step, StepKind};
pub use operators::link::Aim;
pub use relational::Engine;
pub use rows::Rows;
pub use scan::Scanner;
