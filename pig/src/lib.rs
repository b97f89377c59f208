//! Pig Latin, compiled to the plans and expressions that rule files use; and its loaders and storers.
//!
//! A script's text is resolved into a [`Program`] once its parameters are known. Each statement of that is compiled
//! like a relation of a rule file. Pig's values and built-in functions are in `values/`, since expressions hold them.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod bind;
mod commands;
mod compiler;
mod files;
mod formats;
mod lower;
mod output;
mod program;
mod resolve;
mod table;
mod typed;

pub use bind::function_names;
pub use compiler::{Assumption, Pig, PigCompiler};
pub use files::{Files, Reads};
pub use formats::{Columns, Finish};
pub use lower::{check, compiler, relation};
pub use output::{Output, compile_action};
pub use program::{Action, ActionKind, Program};
pub use resolve::{Caller, resolve};
