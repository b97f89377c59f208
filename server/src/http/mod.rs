//! What the review page and the API of a store share: requests, errors and who is admitted.

mod access;
pub(crate) mod api;
mod bulk;
pub(crate) mod connections;
pub(crate) mod guard;
pub(crate) mod metrics;
pub(crate) mod problem;
mod request;
pub(crate) mod tokens;

pub(crate) use request::{Answer, Body, answer, blocking};

pub(crate) const MAX_BODY_BYTES: usize = 16 << 20;
