//! How common each value of a column is, for levels that go by frequency.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::measure::dictionary::Dictionary;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frequencies {
    /// The counts over 1, by the hash of the value. One table for each first byte of that.
    pub(crate) repeated: Vec<HashMap<u64, u32>>,
    pub(crate) total: u64,
    pub(crate) squares: u64,
}

pub fn value_hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

impl Frequencies {
    /// For a comparison whose counts are in columns. `squares` is the sum of the squares of all counts.
    pub fn of_totals(total: u64, squares: u64) -> Self {
        Self { repeated: Vec::new(), total, squares }
    }

    /// log2(u / f), for each text, where f is its share and u the sum of squared shares.
    pub(crate) fn rarities(&self, dictionary: &Dictionary) -> Vec<f64> {
        let rarest = self.rarest();
        let rarity = |code: u32| {
            let hash = value_hash(dictionary.text(code).text);
            self.repeated[(hash >> 56) as usize].get(&hash).map_or(rarest, |&count| self.bits(count))
        };
        (0..dictionary.len() as u32).into_par_iter().with_min_len(4096).map(rarity).collect()
    }

    pub(crate) fn rarest(&self) -> f64 {
        self.bits(1)
    }

    pub(crate) fn bits(&self, count: u32) -> f64 {
        (self.squares.max(1) as f64 / self.total.max(1) as f64 / f64::from(count)).log2()
    }
}
