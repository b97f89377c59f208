//! From records to links to entities: measures, blocking, pair scoring and clustering.
//!
//! A link arrives as a [`program::Program`] over the per-record columns of some [`Tables`]. [`blocking`] finds the
//! candidate pairs, a [`Scorer`] runs the program on one share of the rows at a time, and [`cluster`] joins the links
//! that result.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod account;
mod bags;
pub mod blocking;
mod buckets;
mod cardinality;
pub mod cluster;
mod column;
mod dictionary;
mod error;
pub mod evaluation;
mod features;
mod frequencies;
mod grading;
mod identity;
mod link;
pub mod measure;
pub mod program;
mod records;
mod row_set;
pub mod sample;
mod scorer;
pub mod shared;
mod tables;
pub mod text;
mod trial;
mod weighing;

pub use account::{Weighed, account};
pub use buckets::repeated;
pub use cardinality::Cardinality;
pub use column::{Column, TextColumn};
pub use error::{Error, Result};
pub use frequencies::{Frequencies, value_hash};
pub use identity::{Identities, Keys};
pub use link::{Link, LinkPlan, Linked, MAX_LINKS, link, link_threshold, link_unordered, score_floor};
pub use records::{Records, Sizes};
pub use scorer::{Fallback, NoFallback, Pair, Scorer, measure_rows};
pub use tables::{Table, Tables};
pub use trial::{Trial, try_pairs};
