//! From each kind of statement or clause to nodes of the plan.

mod best;
mod blocking;
mod compare;
pub mod entity;
mod from;
pub mod fuse;
mod group;
mod index;
pub mod known_pairs;
pub mod link;
mod load;
pub mod names;
pub mod options;
pub mod query;
pub mod reference;
pub mod results;
pub mod review;
