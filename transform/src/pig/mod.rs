//! Pig Latin, lowered to the plans and expressions that rules use.
//!
//! A script's text is resolved into a [`Program`] once its parameters are known. Each node of that is a step of the
//! session, like a relation of a rule file.

mod bind;
mod bridge;
mod commands;
mod formats;
mod kernel;
mod lower;
mod output;
mod program;
mod resolve;
mod table;
mod typed;

pub use bind::function_names;
pub(crate) use bridge::relation;
pub(crate) use kernel::Kernel;
pub(crate) use lower::{Grouping, check, lower};
pub(crate) use output::{chunk_of, lines};
pub(crate) use program::{Action, ActionKind, Program};
pub(crate) use resolve::resolve;
pub(crate) use table::Table;
