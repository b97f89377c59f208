//! What stewards and other systems see of entities: the HTTP server.
//!
//! Internal to `hil`: nothing here is a stable interface but the routes.

mod http;

pub use http::{Server, messages_json};
