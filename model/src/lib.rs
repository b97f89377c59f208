//! Comparison vectors and answers in; weights, probabilities and questions out. Nothing here knows records or rules.
//!
//! 1. `estimate`: each comparison's role says how matches behave, and the data how other pairs do. That gives the
//!    weights of Fellegi and Sunter, and from those each pair's likeness.
//! 2. `structure`: the likenesses show how matches hang together, in pairs or in clusters.
//! 3. `guess`: each pair gets a chance of being a match, from its likeness and its neighbours'.
//! 4. `regression`: the weights move from their estimates to give those chances.
//! 5. `teaching` and `policy`: a steward's answers move the weights, the threshold and the clustering.
//!
//! Where the weights are written as a start, `rivalry` takes the place of steps 2 to 4.
//!
//! `questions` and `kinds` choose what to ask about a result, `active` does so while the answers come, and `audit` measures it.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod active;
pub mod audit;
mod cholesky;
mod constraints;
mod estimate;
mod fit;
mod graph;
mod guess;
mod kinds;
mod observations;
mod policy;
mod pool;
mod questions;
mod random;
mod redundancy;
mod regression;
mod rivalry;
mod role;
mod structure;
mod teaching;
mod tunables;
mod union_find;
mod weights;

pub use active::{ActiveLearner, Outlook};
pub use constraints::Constraints;
pub use estimate::Estimate;
pub use fit::{Learned, fit};
pub use graph::{LARGE_GROUP, Pattern, TOLERATED_FAILURES};
pub use kinds::Kinds;
pub use observations::{Knowledge, Label, Observations, ObservedPair, Written, WrittenComparison};
pub use policy::Policy;
pub use pool::{Answer, Boundary, Pool, PoolPair, PoolRecord, Status};
pub use questions::{WeakLink, questions, weak_links};
pub use random::{Random, mix};
pub use role::Role;
pub use structure::LOPSIDED;
pub use tunables::{Asking, Rivalry, RolePrior, Teaching, Tunables};
pub use union_find::UnionFind;
pub use weights::Weights;

/// A chance as the logarithm of its odds.
pub fn bits(chance: f64) -> f64 {
    (chance / (1.0 - chance)).log2()
}

pub fn chance(bits: f64) -> f64 {
    1.0 / (1.0 + (-bits).exp2())
}
