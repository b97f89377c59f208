//! Where bytes are: files, archives, S3 and HDFS, and the URLs of databases. Writing is all or nothing.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod access;
pub mod archive;
mod database_errors;
mod draft;
mod error;
pub mod expansion;
mod folder;
mod format;
pub mod housekeeping;
mod location;
mod object;
pub mod parts;
mod provisional;
#[cfg(feature = "hadoop")]
pub mod site;
mod staged;
mod unique_name;
pub mod url;
mod work_folder;
pub mod zipped;

pub use access::Access;
pub use draft::Draft;
pub use error::{Error, Result, loaded};
pub use format::Format;
pub use location::{Lasting, Location, exists, expand, identity, open, open_raw, open_text};
pub use object::{Object, joined};
pub use provisional::Provisional;
pub use staged::StagedFiles;
pub use unique_name::new_name;
pub use url::Url;
pub use work_folder::WorkFolder;
