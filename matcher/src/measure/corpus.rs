//! How many records hold each token.

use arrow::array::{Array, AsArray, ListArray};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Corpus {
    documents: u64,
    /// By the tokens' hashes, since a store keeps this after their records are deleted.
    holders: HashMap<u64, u64>,
}

impl Corpus {
    /// Counts each list of texts that is not null as one document.
    pub fn add(&mut self, documents: &ListArray) {
        let Some(tokens) = documents.values().as_string_view_opt() else { return };
        let mut distinct = Vec::new();
        for (row, bounds) in documents.offsets().windows(2).enumerate() {
            if documents.is_null(row) {
                continue;
            }
            self.documents += 1;
            let places = bounds[0] as usize..bounds[1] as usize;
            distinct.extend(places.filter(|&place| tokens.is_valid(place)).map(|place| tokens.value(place)));
            distinct.sort_unstable();
            distinct.dedup();
            distinct.drain(..).for_each(|token| *self.holders.entry(xxh3_64(token.as_bytes())).or_default() += 1);
        }
    }

    pub(crate) fn holders(&self, token: &str) -> u64 {
        self.holders.get(&xxh3_64(token.as_bytes())).copied().unwrap_or(0)
    }

    pub(crate) fn idf(&self, token: &str) -> f64 {
        Self::smooth_idf(self.documents, self.holders(token))
    }

    /// Smoothed, so that a token which every record holds still counts for something.
    pub(crate) fn smooth_idf(documents: u64, holders: u64) -> f64 {
        ((1 + documents) as f64 / (1 + holders) as f64).ln() + 1.0
    }
}
