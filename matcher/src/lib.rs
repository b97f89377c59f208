//! From records to links to entities: measures, blocking, pair scoring and clustering.
//!
//! A link arrives as a [`program::Program`] over columns that were computed once per record. [`Scorer`] interns
//! those columns, [`blocking`] streams candidate pairs through it, and [`cluster`] joins the links that result.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod bags;
pub mod blocking;
mod cardinality;
pub mod cluster;
mod dictionary;
mod error;
pub mod evaluation;
mod features;
mod identity;
pub mod learn;
mod link;
pub mod measure;
pub mod program;
mod scorer;
pub mod text;
mod weighing;

pub use cardinality::Cardinality;
pub use error::{Error, Result};
pub use features::Records;
pub use identity::Identities;
pub use link::{Link, LinkPlan, Linked, MAX_LINKS, link};
pub use scorer::{Fallback, NoFallback, Pair, Scorer, measure_rows};
