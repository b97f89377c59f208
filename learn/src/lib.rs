//! From files to a rule file, for `hil dedup`, `hil link` and `hil fuse`.
//!
//! Columns are profiled and matched across sources. A survey of a few records' neighbours chooses the blocking keys
//! and checks. A draft of the rules, with its weights left out, learns them; and the finished rules then run as any
//! rule file does.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod account;
mod cells;
mod checks;
mod choices;
mod defaults;
mod features;
mod folder;
mod fusing;
mod given;
mod guesses;
mod job;
mod levels;
mod plan;
mod profile;
mod reading;
mod schema;
mod survey;
mod write;

pub use account::ColumnUse;
pub use fusing::{Fusing, checked_chain};
pub use given::{Given, distinctly_named};
pub use job::{Done, Fault, Request};
pub use reading::with_clause;
