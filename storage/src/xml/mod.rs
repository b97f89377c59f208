//! XML, streamed. No entity is ever expanded or fetched.

mod elements;
mod events;
mod outline;
mod read;
mod write;

pub use elements::elements;
pub(crate) use read::read;
pub(crate) use write::write_table;
pub use write::{Content, DECLARATION, element_name, write};
