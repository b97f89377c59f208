//! A rule file as a store runs it: the same plan as in a batch, on a few records at a time.
//!
//! The rules run once on all their inputs, and the [`Model`] keeps the statistics of that run by their nodes' ids.
//! Compiled again with those and no records, they give the [`Rules`].

mod compile;
mod flow;
mod fusing;
mod incremental;
mod join;
mod migration;
mod model;
mod outline;
mod outputs;
mod pair;
mod prepared;
mod row;
mod seed;
mod source;

pub use compile::{Reach, Rules};
pub use fusing::Fused;
pub use hil_matcher::blocking::{MAX_BLOCK, Order, Role};
pub use migration::OffsetModel;
pub use model::{Model, Shape};
pub use outputs::{Resolved, other_outputs};
pub use pair::Pair;
pub use prepared::{Candidate, Posting, Prepared, Record};
pub use row::Row;
pub use seed::{Decided, Seed};
pub use source::Conformed;

/// Every mistake that was found. Their spans point into the script, or else into [`Rules::sources`].
pub type Result<T> = std::result::Result<T, Vec<hil_lang::Diagnostic>>;
