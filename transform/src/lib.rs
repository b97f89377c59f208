//! The core: names and types, the function catalogue, and lowering to DataFusion plans.
//!
//! A [`Script`] is a graph of steps, each a relation that is planned and materialised once. Every step is lowered
//! twice by the same code: over empty relations, to check the whole script, and then over its real inputs, when the
//! facts that it needs from them are known.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod bind;
pub mod cluster;
mod expr;
mod failure;
mod functions;
pub mod inspect;
pub mod live;
mod lower;
mod operators;
mod pig;
mod plan;
mod reading;
mod relation;
mod rows;
mod runner;
mod script;
mod types;

pub use bind::function_names;
pub use failure::from_storage;
pub use functions::user::{Algebraic, Cause, Function, Value, ValueType};
pub use lower::compare::Lesson;
pub use lower::keys::has_no_repeat;
pub use lower::known_pairs::PAIR_COLUMNS;
pub use lower::load::{checksum, has_checksum, imported};
pub use lower::options::LOAD_OPTIONS;
pub use operators::link::Aim;
pub use pig::function_names as pig_function_names;
pub use reading::date::from_serial;
pub use reading::profile::{Evidence, Verdict, read_date, read_number};
pub use reading::truth as read_truth;
pub use script::{
    Finished, Input, Job, Output, Packs, Progress, RESULTS, Recall, ResultFolder, Script, Step, StepKind, Stored,
    Writer,
};
