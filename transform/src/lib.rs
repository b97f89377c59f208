//! The core that both languages share: types, expressions, the function catalogue and the [`plan::Plan`], and
//! compiling rule files to one.
//!
//! Nothing here reads rows. The columns of a source come from a [`catalog::Catalog`], and whatever else depends on the
//! data is a node of the plan.
//!
//! Internal to `hil`: nothing here is a stable interface.

pub mod arrays;
pub mod bind;
pub mod catalog;
pub mod compiler;
pub mod expr;
pub mod failure;
pub mod functions;
pub mod lower;
mod node_id;
pub mod plan;
pub mod query;
pub mod reading;
pub mod relation;
pub mod script;
pub mod types;
pub mod wire;

pub use bind::function_names;
pub use failure::from_storage;
pub use functions::user::{Algebraic, Cause, Function, Value, ValueType};
pub use lower::options::LOAD_OPTIONS;
pub use lower::results::RESULTS;
pub use node_id::NodeId;
pub use reading::date::from_serial;
pub use reading::profile::{read_date, read_number};
pub use reading::truth as read_truth;
pub use relation::{PAIR_COLUMNS, RecordId};
pub use script::{Packs, Script};
