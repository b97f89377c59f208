//! How common each value of a column is, for levels that go by frequency.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::buckets::{Bucketed, map_buckets, repeats};
use crate::dictionary::Dictionary;
use crate::features::Features;
use crate::program::{Comparison, Operand, Program, Score};
use crate::{Error, Result, Tables};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frequencies {
    /// The counts over 1, by the hash of the value. One table for each first byte of that.
    repeated: Vec<HashMap<u64, u32>>,
    total: u64,
    squares: u64,
}

pub fn value_hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

impl Frequencies {
    /// For a comparison whose counts are in columns. `squares` is the sum of the squares of all counts.
    pub fn of_totals(total: u64, squares: u64) -> Self {
        Self { repeated: Vec::new(), total, squares }
    }

    fn count(tables: &Tables, a: Operand, b: Operand) -> Result<Self> {
        let mut parts = Vec::new();
        for operand in [a, b].into_iter().unique_by(|&operand| tables.sizes.stored(operand)) {
            parts.extend(tables.map_batches(operand.side, &[operand.column], |_, _, columns: &[ArrayRef]| {
                let texts = columns[0].as_string_view_opt().ok_or(Error::ColumnType(operand.column))?;
                let hashes = texts.iter().flatten().map(value_hash).collect_vec();
                Ok(Bucketed::new(&hashes, |&hash| hash))
            })?);
        }
        let buckets = map_buckets(&parts, |hashes| {
            let total = hashes.len() as u64;
            let repeated = repeats(hashes);
            let squares =
                total + repeated.iter().map(|&(_, count)| u64::from(count) * u64::from(count - 1)).sum::<u64>();
            (repeated.into_iter().collect(), total, squares)
        });
        let (repeated, totals, squares): (_, Vec<u64>, Vec<u64>) = buckets.into_iter().multiunzip();
        Ok(Self { repeated, total: totals.into_iter().sum(), squares: squares.into_iter().sum() })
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

    /// The same, by the counts beside the texts.
    pub(crate) fn rarities_by_columns(
        &self,
        features: &Features,
        texts: [Operand; 2],
        counts: [Operand; 2],
    ) -> Vec<f64> {
        let mut rarities = vec![self.rarest(); features.texts(texts[0]).dictionary.len()];
        for (texts, counts) in texts.into_iter().zip(counts) {
            let codes = features.texts(texts);
            for (row, &count) in (0..).zip(features.numbers(counts)).filter(|(_, count)| !count.is_nan()) {
                rarities.get_mut(codes.rows[row] as usize).into_iter().for_each(|own| *own = self.bits(count as u32));
            }
        }
        rarities
    }

    pub(crate) fn rarest(&self) -> f64 {
        self.bits(1)
    }

    fn bits(&self, count: u32) -> f64 {
        (self.squares.max(1) as f64 / self.total.max(1) as f64 / f64::from(count)).log2()
    }
}

impl Program {
    /// With the counts that `by frequency` needs from the whole of `tables`, unless it has some. It can then score any share of them.
    pub fn with_frequencies(mut self, tables: &Tables) -> Result<Self> {
        for (comparison, (a, b)) in self.lacking_frequencies() {
            comparison.frequencies = Some(Arc::new(Frequencies::count(tables, a, b)?));
        }
        Ok(self)
    }

    /// Each with its subject.
    pub fn lacking_frequencies(&mut self) -> impl Iterator<Item = (&mut Comparison, (Operand, Operand))> {
        let comparisons =
            if let Some(Score::Model(model)) = &mut self.score { &mut model.comparisons[..] } else { &mut [] };
        comparisons.iter_mut().filter_map(|own| {
            let lacks = own.frequencies.is_none() && own.levels.iter().any(|level| level.by_frequency);
            own.subject.filter(|_| lacks).map(|subject| (own, subject))
        })
    }
}
