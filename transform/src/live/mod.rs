//! A rule file compiled for a store, to run on a few records at a time with no planning.
//!
//! The rules are lowered by the same code as in a batch. Meanwhile each relation that holds the store's records notes
//! its [`flow::Flow`], and whatever is computed from a whole relation is noted in the [`Model`]. Lowered again over no
//! records, with those statistics, they give the [`Rules`].

pub(crate) mod flow;
mod fusing;
pub(crate) mod keeping;
mod model;
mod outline;
mod pair;
mod prepared;
mod rules;
mod survey;

pub use fusing::Fused;
pub use hil_matcher::blocking::{MAX_BLOCK, Order, Role};
pub use model::{Model, Shape};
pub use pair::Pair;
pub use prepared::{Candidate, Posting, Prepared, Record};
pub use rules::{Conformed, Reach, Rules};
pub use survey::{Decided, Survey};

use hil_lang::Diagnostic;

/// Every mistake that was found. Their spans point into the script, or else into [`Rules::sources`].
pub type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

impl From<crate::failure::Failure> for Vec<Diagnostic> {
    fn from(failure: crate::failure::Failure) -> Self {
        itertools::Itertools::unique(failure.0.into_iter()).collect()
    }
}
