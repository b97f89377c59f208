//! Pig Latin: parameter substitution, the syntax tree and schemas.

pub mod ast;
mod lexer;
mod parser;
mod schema;
mod substitute;

pub(crate) use lexer::block_length;
pub use parser::{parse, parse_schema};
pub use schema::{Field, Schema, Type, find_field};
pub use substitute::{Expanded, Parameters, Setting, Shell};
