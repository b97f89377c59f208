//! A look at the neighbours of a few records, to choose blocking keys and to see what the matches are like.

mod keys;
mod mentions;
mod traits;

use arrow::array::StringViewArray;
use foldhash::HashMap;
use hil_columns::Loaded;
use hil_engine::Scanner;
use hil_matcher::measure::{Text, TextMeasure};
use itertools::Itertools;
pub(crate) use keys::Key;
use rayon::prelude::*;
pub(crate) use traits::Relatives;

use crate::cells::{Cells, cell, pick_all, sample};
use crate::columns::ComparedColumn;
use crate::profile::Kind;

/// The records whose neighbours are looked at, and those that the commonness of values is taken from.
const ANCHORS: usize = 2000;
const COUNTED: usize = 20_000;

/// What a value that differs takes from a pair's evidence, in bits.
const CONFLICT: f64 = 2.5;

/// Fewer pairs than this show nothing.
const ENOUGH: usize = 20;

/// A feature that is a value, and not a detail of one.
pub(crate) struct Surveyed<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub column: &'a ComparedColumn,
    /// Whether it repeats a part of what another feature holds.
    pub is_derived: bool,
}

/// The records of all sources, one after the other.
pub(crate) struct Cleaned<'a> {
    pub features: Vec<Surveyed<'a>>,
    pub cells: Vec<Cells>,
    /// Samples go by their hashes.
    pub keys: Cells,
    /// Where the second source starts, if only pairs across two count.
    pub split: Option<usize>,
    pub scanner: Scanner,
}

impl Cleaned<'_> {
    /// The first feature of that kind.
    pub fn find(&self, kind: Kind) -> Option<usize> {
        self.features.iter().position(|feature| feature.kind == kind)
    }

    /// Of each feature.
    fn pick(&self, rows: &[u32]) -> Loaded<Vec<StringViewArray>> {
        pick_all(&self.cells.iter().collect_vec(), rows, &self.scanner)
    }

    /// So many rows, in an order that their own does not change.
    fn sample(&self, count: usize) -> Loaded<Vec<u32>> {
        let mut about = count + count / 8;
        loop {
            let found = sample(&[&self.keys], about, false, &self.scanner)?;
            if found.len() >= count.min(self.keys.rows()) {
                let shuffled = found.into_iter().sorted_unstable_by_key(|&(row, hash)| (hash, row));
                return Ok(shuffled.take(count).map(|(row, _)| row).collect());
            }
            about *= 2;
        }
    }
}

/// A pair that shares some key.
struct Neighbour {
    /// Places among the rows that were picked.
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
    /// The rows of the neighbours, and their cells for each feature.
    picked: Vec<u32>,
    cells: Vec<StringViewArray>,
    /// For each feature, the chance that two records agree on it.
    agreements: Vec<f64>,
    trials: Vec<keys::Trial>,
    neighbours: Vec<Neighbour>,
    /// The bits from which a pair is a plausible match.
    plausible: f64,
}

impl<'a> Survey<'a> {
    pub fn new(cleaned: &'a Cleaned<'a>) -> Loaded<Self> {
        let (rows, counted) = (cleaned.keys.rows(), cleaned.sample(COUNTED)?);
        let anchors = counted[..counted.len().min(ANCHORS)].to_vec();
        let (trials, pairs) = keys::try_all(cleaned, &anchors, rows)?;
        let sample = cleaned.pick(&counted)?;
        let counts: Vec<HashMap<&str, usize>> =
            sample.par_iter().map(|texts| hil_matcher::text::counts(texts.iter().flatten())).collect();
        let picked = pairs.iter().flat_map(|&(a, b)| [a, b]).sorted_unstable().dedup().collect_vec();
        let cells = cleaned.pick(&picked)?;
        let weigh = |rows: (u32, u32)| {
            let [a, b] = [rows.0, rows.1].map(|row| picked.partition_point(|&other| other < row) as u32);
            let of_feature = |((feature, cells), counts): ((&Surveyed, &StringViewArray), &HashMap<&str, usize>)| {
                let (Some(a), Some(b)) = (cell(cells, a), cell(cells, b)) else { return 0.0 };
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
            Neighbour { rows: (a, b), bits: cleaned.features.iter().zip(&cells).zip(&counts).map(of_feature).collect() }
        };
        let neighbours = pairs.into_par_iter().map(weigh).collect();
        let agreement = |counts: &HashMap<&str, usize>| {
            let ordered_pairs = |count: usize| count * count.saturating_sub(1);
            let equal: usize = counts.values().copied().map(ordered_pairs).sum();
            equal as f64 / ordered_pairs(counts.values().sum()).max(1) as f64
        };
        Ok(Self {
            agreements: counts.iter().map(agreement).collect(),
            cleaned,
            rows,
            anchors,
            picked,
            cells,
            trials,
            neighbours,
            plausible: (rows.max(2) as f64).log2() + 3.0,
        })
    }
}
