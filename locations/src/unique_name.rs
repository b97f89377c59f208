//! Names for temporary files.

use std::hash::{BuildHasher, RandomState};

/// One that no other process will think of.
pub fn new_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::time::SystemTime::now()))
}
