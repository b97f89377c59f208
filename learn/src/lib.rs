//! From files to a rule file, for `hil dedup`, `hil link`, `hil lookup` and `hil fuse`.
//!
//! Columns are profiled and matched across sources. They show the type of entity, whose pack says how to clean and
//! compare them. A survey of a few records' neighbours chooses the blocking keys. The rules are compiled into one
//! plan as they grow: `Clean` gives the records to survey, the link learns its weights, and the finished rule file then
//! runs on what those have already worked out.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod account;
mod cells;
mod choices;
mod columns;
mod corrections;
mod design;
mod earlier_ids;
mod entity_type;
mod evidence;
mod fault;
mod features;
mod folder;
mod fusing;
mod given;
mod golden;
mod guesses;
mod job;
mod lookup;
mod naming;
mod pack;
mod preferences;
mod profile;
mod reading;
pub mod related;
mod resume;
mod saved;
mod schema;
mod survey;
mod syntax;
mod task;
mod totals;
mod write;

pub use account::ColumnUse;
pub use corrections::Corrections;
pub use fault::Fault;
pub use folder::is_sealed;
pub use fusing::Fusing;
pub use given::{Answer, Given, distinctly_named};
pub use job::{Done, Request};
pub use naming::name_columns;
pub use preferences::parse_chain;
pub use reading::{load_options, with_flags};
pub use saved::{SavedJob, answer_hash};
pub use task::{Lookup, Task};
