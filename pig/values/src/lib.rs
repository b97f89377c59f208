//! Pig's values, their casts and text forms, and its built-in functions, over Arrow arrays.
//!
//! The reference for all of it is Apache Pig 0.17 on Java 8. Internal to `hil`: nothing here is a stable interface.

mod cast;
mod column;
mod date_pattern;
pub mod formats;
mod functions;
mod java;
mod moment;
mod packed;
mod sprintf;
mod summary;
mod text;
mod value;

pub use cast::{Caster, is_castable};
pub use column::{Builder, Reader, data_type};
pub use functions::{Builtin, Call, Site};
pub use hil_lang::pig::{Field, Type};
pub use java::regex::Regex;
pub use moment::{Moment, Zone};
pub use summary::Summary;
pub use value::Value;

/// An error is the cause, in words for the user.
pub type Result<T> = std::result::Result<T, String>;
