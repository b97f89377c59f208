//! From each kind of statement to a plan, and from its rows to a relation.

mod blocking;
pub(crate) mod compare;
pub(crate) mod entity;
mod from;
pub(crate) mod fuse;
mod group;
pub(crate) mod index;
pub(crate) mod keys;
pub(crate) mod known_pairs;
pub(crate) mod link;
pub(crate) mod load;
pub(crate) mod options;
mod pair_program;
pub(crate) mod query;
pub(crate) mod questions;
pub(crate) mod reference;
pub(crate) mod review;
