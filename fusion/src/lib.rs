//! From groups of rows to golden rows: resolution functions, truth discovery and the union operators.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod cells;
mod coded;
pub mod combine;
mod copies;
mod error;
mod groups;
pub mod resolve;
mod spelling;
mod subsumption;
mod taxonomy;
mod trust;
pub mod union;

pub use error::{Error, Result};
pub use groups::Groups;
pub use taxonomy::Taxonomy;
pub use trust::{Reputation, SourceAccuracy};
