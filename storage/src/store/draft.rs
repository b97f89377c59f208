//! A tree as it would be after some changes.

use std::ops::Bound;

use super::snapshot::{Changes, Snapshot};
use crate::Result;

/// Dropping it leaves the tree as it was.
pub struct Draft<'a> {
    tree: &'a Snapshot,
    changes: Changes,
}

impl<'a> Draft<'a> {
    pub fn new(tree: &'a Snapshot) -> Self {
        Self { tree, changes: Changes::new() }
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        if let Some(value) = self.changes.get(key) {
            return Ok(value.clone());
        }
        let mut found = None;
        self.tree.scan(key, |first_key, value| {
            found = (first_key == key).then(|| value.to_vec());
            false
        })?;
        Ok(found)
    }

    /// Gives `each` the entries from `start` on whose keys start with `prefix`, while it asks for more.
    pub fn scan(&self, prefix: &[u8], start: &[u8], mut each: impl FnMut(&[u8], &[u8]) -> bool) -> Result<()> {
        let changes = self.changes.range::<[u8], _>((Bound::Included(start), Bound::Unbounded));
        let (mut changes, mut goes_on) = (changes.take_while(|(key, _)| key.starts_with(prefix)).peekable(), true);
        let mut offer = |key: &[u8], value: Option<&[u8]>| {
            goes_on = goes_on && value.is_none_or(|value| each(key, value));
            goes_on
        };
        self.tree.scan(start, |key, value| {
            while let Some((changed, value)) = changes.next_if(|(changed, _)| changed[..] <= *key) {
                let wants_more = offer(changed, value.as_deref());
                if !wants_more || changed == key {
                    return wants_more;
                }
            }
            key.starts_with(prefix) && offer(key, Some(value))
        })?;
        changes.all(|(key, value)| offer(key, value.as_deref()));
        Ok(())
    }

    /// No key may start with the byte 255.
    pub fn put(&mut self, key: Vec<u8>, value: Vec<u8>) {
        self.changes.insert(key, Some(value));
    }

    pub fn remove(&mut self, key: Vec<u8>) {
        self.changes.insert(key, None);
    }

    /// For [`Writer::apply`](super::Writer::apply).
    pub fn into_changes(self) -> Changes {
        self.changes
    }
}
