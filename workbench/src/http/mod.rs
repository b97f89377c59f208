//! What the review page and the API of a store share: requests, errors and who is admitted.

pub(crate) mod api;
pub(crate) mod connections;
pub(crate) mod guard;
pub(crate) mod problem;

pub(crate) use api::{Answer, Body, answer};

pub(crate) const MAX_BODY_BYTES: usize = 16 << 20;
