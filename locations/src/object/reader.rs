//! An object's bytes, a part at a time, so that a broken connection costs one request.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::Object;
use crate::{Error, Result};

/// The first parts are small, since a reader may want only a header.
const FIRST_BYTES: u64 = 256 << 10;
const PART_BYTES: u64 = 8 << 20;

pub(super) struct Reader {
    object: Object,
    found: ObjectMeta,
    fetched: u64,
    part: Bytes,
}

impl Reader {
    pub fn new(object: Object) -> Result<Self> {
        // The answer to HEAD has no body to say why it fails. Some servers answer GET even for a folder.
        let found = object.ask(|store, key| async move {
            match store.head(&key).await {
                Err(failure) => Err(store.get(&key).await.err().unwrap_or(failure)),
                found => found,
            }
        });
        let found = found
            .map_err(|error| if object.is_folder() == Ok(true) { Error::new("this is a folder") } else { error })?;
        Ok(Self { object, found, fetched: 0, part: Bytes::new() })
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.is_empty() && self.fetched < self.found.size {
            let end = self.found.size.min(self.fetched + self.fetched.clamp(FIRST_BYTES, PART_BYTES));
            let options = GetOptions::new().with_range(Some(self.fetched..end)).with_if_match(self.found.e_tag.clone());
            self.part =
                self.object.ask(|store, key| async move { store.get_opts(&key, options).await?.bytes().await })?;
            self.fetched = end;
        }
        (&mut self.part).reader().read(buffer)
    }
}
