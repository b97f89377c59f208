//! What stewards and other systems see of entities: explanations, differences, audits, the report, the review page with the
//! HTTP server, and the language server.
//!
//! Internal to `hil`: nothing here is a stable interface but the routes of the API.

mod answers;
pub mod audit;
mod clusters;
pub mod diff;
pub mod explain;
mod http;
pub mod inspect;
pub mod lsp;
pub mod mistakes;
mod reconcile;
mod report;
mod review;
mod server;
mod sheet;
pub mod text;

pub use answers::decide;
pub use http::tokens::Tokens;
pub use report::report;
pub use review::{Folder, study};
pub use server::{Served, Server};
