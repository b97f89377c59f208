//! Values as bytes for another process of the same build.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::{Failure, Result};

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    hil_matcher::shared::together(|| postcard::to_stdvec(value)).map_err(Failure::internal)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    hil_matcher::shared::together(|| postcard::from_bytes(bytes)).map_err(Failure::internal)
}
