//! Short lists of words, written as one text.

use std::sync::OnceLock;

/// With commas between them if there are any, and else spaces.
pub(super) struct Words {
    written: &'static str,
    parted: OnceLock<Vec<&'static str>>,
}

impl Words {
    pub const fn new(written: &'static str) -> Self {
        Self { written, parted: OnceLock::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        let part = || self.written.split(if self.written.contains(',') { ',' } else { ' ' }).collect();
        self.parted.get_or_init(part).iter().copied()
    }

    pub fn contains(&self, word: &str) -> bool {
        self.iter().any(|known| known == word)
    }
}
