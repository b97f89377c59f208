//! From files to a rule file, for `hil dedup`, `hil link` and `hil fuse`.
//!
//! Columns are profiled and matched across sources. They show the type of entity, whose pack says how to clean and
//! compare them. A survey of a few records' neighbours chooses the blocking keys. A draft of the rules, with its
//! weights left out, learns them; and the finished rules then run as any rule file does.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod account;
mod cells;
mod choices;
mod columns;
mod corrections;
mod entity_type;
mod features;
mod folder;
mod fusing;
mod given;
mod guesses;
mod job;
mod pack;
mod plan;
mod profile;
mod reading;
mod saved;
mod schema;
mod survey;
mod syntax;
mod write;

pub use account::ColumnUse;
pub use corrections::Corrections;
pub use folder::is_sealed;
pub use fusing::{Fusing, parse_chain};
pub use given::{Given, distinctly_named};
pub use job::{Answer, Done, Fault, Request};
pub use reading::load_options;
pub use saved::{SavedJob, answer_hash};
