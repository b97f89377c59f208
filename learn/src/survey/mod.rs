//! A look at the neighbours of a few records, to choose blocking keys and to see what the matches are like.

mod keys;
mod mentions;
mod traits;

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use hil_matcher::measure::{Text, TextMeasure};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::features::Feature;
use crate::profile::texts;
pub(crate) use keys::Key;
pub(crate) use traits::Households;

/// The records whose neighbours are looked at, and those that the commonness of values is taken from.
const ANCHORS: usize = 2000;
const COUNTED: usize = 20_000;

/// What a value that differs takes from a pair's evidence, in bits.
const CONFLICT: f64 = 2.5;

/// A column of all sources, one after the other.
pub(crate) struct Cells {
    chunks: Vec<ArrayRef>,
    ends: Vec<usize>,
}

impl Cells {
    pub fn new(chunks: Vec<ArrayRef>) -> Self {
        let ends = chunks.iter().scan(0, |end, chunk| {
            *end += chunk.len();
            Some(*end)
        });
        Self { ends: ends.collect(), chunks }
    }

    fn get(&self, row: u32) -> Option<&str> {
        let place = self.ends.partition_point(|&end| end <= row as usize);
        let chunk = self.chunks.get(place)?;
        let row = row as usize + chunk.len() - self.ends[place];
        chunk.is_valid(row).then(|| chunk.as_string_view().value(row))
    }
}

pub(crate) struct Cleaned<'a> {
    pub features: &'a [Feature],
    pub cells: Vec<Cells>,
    pub keys: Cells,
    /// Where the second source starts, if only pairs across two count.
    pub split: Option<usize>,
}

impl Cleaned<'_> {
    /// A hash of each record's key, to sample by.
    fn seeds(&self) -> impl Iterator<Item = u64> {
        texts(&self.keys.chunks).map(|key| xxh3_64(key.unwrap_or_default().as_bytes()))
    }
}

/// A pair that shares some key.
struct Neighbour {
    rows: (u32, u32),
    /// For each feature, the bits for a match, or against it; 0 where a value is missing.
    bits: Vec<f32>,
}

impl Neighbour {
    fn total(&self) -> f64 {
        self.bits.iter().map(|&bits| f64::from(bits)).sum()
    }
}

pub(crate) struct Survey<'a> {
    cleaned: &'a Cleaned<'a>,
    rows: usize,
    anchors: Vec<u32>,
    trials: Vec<keys::Trial>,
    neighbours: Vec<Neighbour>,
    /// The bits from which a pair is a plausible match.
    plausible: f64,
}

impl<'a> Survey<'a> {
    pub fn new(cleaned: &'a Cleaned<'a>) -> Self {
        let rows = cleaned.keys.ends.last().copied().unwrap_or(0);
        let counted = cleaned.seeds().zip(0_u32..).k_smallest_relaxed(COUNTED).map(|(_, row)| row).collect_vec();
        let anchors = counted[..counted.len().min(ANCHORS)].to_vec();
        let (trials, pairs) = keys::try_all(cleaned, &anchors, rows);

        let counts: Vec<HashMap<&str, usize>> = (cleaned.cells.par_iter())
            .map(|cells| counted.iter().filter_map(|&row| cells.get(row)).counts().into_iter().collect())
            .collect();
        let weigh = |(a, b): (u32, u32)| {
            let of_feature = |((feature, cells), counts): ((&Feature, &Cells), &HashMap<&str, usize>)| {
                let (Some(a), Some(b)) = (cells.get(a), cells.get(b)) else { return 0.0 };
                let rarity = |text| {
                    (counted.len() as f64 / counts.get(text).map_or(1, |count| count.saturating_sub(1).max(1)) as f64)
                        .log2()
                };
                let bits = match TextMeasure::LevenshteinSimilarity.within(Text::new(a), Text::new(b), 0.7) {
                    1.0 => rarity(a),
                    0.7.. => 0.5 * rarity(a).min(rarity(b)),
                    _ => -CONFLICT,
                };
                (if feature.is_derived { bits / 4.0 } else { bits }) as f32
            };
            Neighbour {
                rows: (a, b),
                bits: cleaned.features.iter().zip(&cleaned.cells).zip(&counts).map(of_feature).collect(),
            }
        };
        let neighbours = pairs.into_par_iter().map(weigh).collect();
        Self { cleaned, rows, anchors, trials, neighbours, plausible: (rows.max(2) as f64).log2() + 3.0 }
    }
}
