//! Pig's loaders and storers, as adapters over the readers and writers of `hil_storage`.

mod export;
mod hadoop;
mod json;
mod loader;
mod options;
mod sink;
mod storer;
mod tabular;

pub use export::{Columns, Export, Finish};
pub(super) use hadoop::Service;
pub(super) use loader::Loader;
pub(super) use options::short_name;
pub(super) use sink::Sink;
pub use storer::Storer;
pub(super) use tabular::Tabular;
