//! From records to links to entities: measures, blocking, pair scoring and clustering.
//!
//! A link arrives as a [`program::Program`] over the per-record columns of some [`Tables`]. [`blocking`] finds the
//! candidate pairs, a [`Scorer`] runs the program on one partition of the rows at a time, and [`cluster`] joins the links
//! that result.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod account;
mod bags;
mod best;
pub mod blocking;
mod buckets;
mod cardinality;
pub mod cluster;
mod column;
mod counting;
mod encoded;
mod error;
pub mod evaluation;
mod frequencies;
mod identity;
mod limits;
mod link;
pub mod measure;
mod operand;
mod pair;
pub mod program;
mod ranking;
mod records;
mod row_set;
pub mod sample;
mod scorer;
pub mod shared;
pub mod succession;
mod tables;
pub mod text;
mod trial;
mod unsatisfiable;

pub use account::{Weighed, account};
pub use buckets::{holder_counts, repeated};
pub use cardinality::{Cardinality, Limit};
pub use column::{Column, TextColumn};
pub use error::{Error, Result};
pub use frequencies::{Frequencies, value_hash};
pub use identity::{Identities, Keys};
pub use limits::MAX_LINKS;
pub use link::{LinkPlan, Linked, link, link_threshold, link_unordered};
pub use pair::{Fallback, Link, NoFallback, Pair};
pub use program::score_floor;
pub use ranking::{Contender, LEAST_LEAD, Ranked, Ranking, Verdict};
pub use records::{Records, Sizes};
pub use scorer::{Scorer, measure_rows};
pub use tables::{Table, Tables};
pub use trial::{Trial, try_pairs};
pub use unsatisfiable::Unsatisfiable;
