//! What stewards see of entities: explanations, differences, audits and the report.
//!
//! Internal to `hil`: nothing here is a stable interface.

pub mod answers;
pub mod audit;
pub mod clusters;
pub mod diff;
pub mod explain;
pub mod inspect;
pub mod mistakes;
mod report;
pub mod sheet;
pub mod text;

pub use report::report;
