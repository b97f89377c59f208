//! The claims about one column of one entity.

use foldhash::HashMap;
use itertools::Itertools;

use super::copying::Copying;
use super::spelling::Speller;
use super::{Accuracies, WRONG_VALUES, fixed};
use crate::cells::Cells;

/// Sources leave words out more often than they make them up. So a value gains this share of the votes for its
/// parts, up to a share of its own.
const PART_SUPPORT: f64 = 0.3;
const MAX_PART_SUPPORT: f64 = 0.4;

/// Seeking parts takes time by the square of the values, so an item with more than this goes without.
const MAX_VALUES_WITH_PARTS: usize = 100;

pub(super) struct Item {
    pub column: usize,
    pub values: Vec<Value>,
    /// Each row with its source and its value's place.
    rows: Vec<(u32, usize, usize)>,
}

/// One meaning, however it is spelt.
pub(super) struct Value {
    /// A source that repeats itself is here once.
    pub sources: Vec<usize>,
    pub chance: f64,
    votes: f64,
    /// The places of the other values whose words are all in this one.
    parts: Vec<usize>,
}

impl Item {
    pub fn new(
        column: usize,
        rows: &[u32],
        cells: &Cells,
        speller: Speller,
        source: impl Fn(u32) -> usize,
    ) -> Option<Self> {
        let claims = rows.iter().filter_map(|&row| Some((speller.meaning(cells.text(row)?), source(row), row)));
        let claims = claims.sorted_unstable().collect_vec();
        let mut item = Self { column, values: Vec::new(), rows: Vec::new() };
        let meanings = claims.iter().map(|claim| claim.0.as_str()).dedup().collect_vec();
        for same in claims.chunk_by(|a, b| a.0 == b.0) {
            item.rows.extend(same.iter().map(|&(_, source, row)| (row, source, item.values.len())));
            item.values.push(Value {
                sources: same.iter().map(|claim| claim.1).dedup().collect(),
                chance: 0.5,
                votes: 0.0,
                parts: parts_of(&same[0].0, &meanings),
            });
        }
        (!claims.is_empty()).then_some(item)
    }

    pub fn is_witnessed(&self) -> bool {
        !self.rows.iter().map(|row| row.1).all_equal()
    }

    /// Each claim's source, and the chance that it is right.
    pub fn chances(&self) -> impl Iterator<Item = (usize, f64)> {
        self.values.iter().flat_map(|value| value.sources.iter().map(|&source| (source, value.chance)))
    }

    pub fn vote(&mut self, accuracies: &Accuracies, copying: &Copying) {
        let weight = |source: usize| accuracies.weight(self.column, source);
        let votes = |value: &Value| {
            value.sources.iter().map(|&source| weight(source) * copying.share(source, &value.sources)).sum()
        };
        let own: Vec<f64> = self.values.iter().map(votes).collect();
        for (value, &votes) in self.values.iter_mut().zip(&own) {
            let of_parts: f64 = value.parts.iter().map(|&part| own[part]).sum();
            value.votes = votes + (PART_SUPPORT * of_parts).min(MAX_PART_SUPPORT * votes);
        }
        let most = self.values.iter().map(|value| value.votes).fold(0.0, f64::max);
        let unclaimed = (WRONG_VALUES + 1.0 - self.values.len() as f64).max(0.0) * (-most).exp();
        let total = unclaimed + self.values.iter().map(|value| (value.votes - most).exp()).sum::<f64>();
        self.values.iter_mut().for_each(|value| value.chance = (value.votes - most).exp() / total);
    }

    /// Sets, for each row, the votes for its value and then those for its spelling.
    pub fn report(&self, cells: &Cells, accuracies: &Accuracies, support: &mut [Option<(i64, i64)>]) {
        let mut spellings: HashMap<Option<&str>, i64> = HashMap::default();
        for &(row, source, _) in &self.rows {
            *spellings.entry(cells.text(row)).or_default() += fixed(accuracies.weight(self.column, source));
        }
        for &(row, _, value) in &self.rows {
            support[row as usize] = Some((fixed(self.values[value].votes), spellings[&cells.text(row)]));
        }
    }
}

fn parts_of(whole: &str, meanings: &[&str]) -> Vec<usize> {
    if meanings.len() > MAX_VALUES_WITH_PARTS {
        return Vec::new();
    }
    let is_part = |&part: &&str| part != whole && part.split(' ').all(|word| whole.split(' ').contains(&word));
    meanings.iter().positions(is_part).collect()
}
