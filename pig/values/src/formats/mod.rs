//! Tuples as the formats that only Pig has write them.

pub mod binary;
pub mod columns;
pub mod json;
pub mod stored_schema;
