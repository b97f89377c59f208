//! Entity resolution and data fusion: one golden record for each real thing, and the reasons for it.
//!
//! Parse a rule file into a [`Script`], bind its params and inputs on a [`Job`], run that, and take Arrow batches and
//! warnings from the [`Outcome`]. Or let a [`Dedup`] or a [`Fuse`] write the rules from the data alone. A [`Store`] keeps entities up
//! to date as their records change. A [`Table`] holds Arrow batches or `serde` records, going in or coming out.
//!
//! The library never prints. Its calls block, and can be made with or without an async runtime; within one, make the
//! long ones from `spawn_blocking`.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hil::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
//!
//! let script = hil::Script::parse(
//!     "create link Same from people a, people b
//!      match using by_name: jaro_winkler(a.name, b.name) >= 0.9;
//!
//!      create entity Person from Same;
//!
//!      insert into Golden select resolve(name, longest) fuse from Person fuse by (entity_id);",
//! )?;
//! let names: ArrayRef = Arc::new(StringArray::from(vec!["Ada Quil", "Ben Ostrow", "Ada Quill"]));
//! let people = RecordBatch::try_from_iter([("name", names)])?;
//!
//! let outcome = script.job().input_batches("people", people.schema(), [people]).collect("Golden").run()?;
//!
//! let golden = outcome.table("Golden").expect("it was asked for").batches()?;
//! let names: Vec<_> = golden[0].column(0).as_string::<i32>().iter().flatten().collect();
//! assert_eq!(names, ["Ada Quill", "Ben Ostrow"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

// So that the command line names the public API as a caller does.
extern crate self as hil;

#[doc(hidden)]
pub mod cli;
mod cluster;
mod dedup;
mod error;
mod fuse;
mod job;
mod outcome;
mod packs;
mod script;
mod source;
pub mod store;
mod table;

pub use arrow;
pub use cluster::{Cluster, Executor};
pub use dedup::{Dedup, lookup};
pub use error::{Error, Message, Result};
pub use fuse::Fuse;
pub use hil_columns::Cancellation;
pub use hil_master_data::ErrorKind;
pub use hil_transform::{Algebraic, Cause, Function, Value, ValueType};
pub use job::Job;
pub use outcome::{ColumnUse, Outcome, Step, StepKind, Stored};
pub use script::Script;
pub use source::Source;
#[doc(inline)]
pub use store::Store;
pub use table::Table;
