//! The HTTP server, with the review page and the reconciliation service, and the language server.
//!
//! Internal to `hil`: nothing here is a stable interface but the routes of the API.

mod http;
pub mod lsp;
mod reconcile;
mod review;
mod server;

pub use http::tokens::Tokens;
pub use review::Folder;
pub use server::{Served, Server};
