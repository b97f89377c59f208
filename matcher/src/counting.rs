//! Counting the values that `by frequency` weighs.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use itertools::Itertools;

use crate::buckets::{Bucketed, map_buckets, repeats};
use crate::encoded::Encoded;
use crate::program::{Comparison, Operand, Program, Score};
use crate::{Error, Frequencies, Result, Tables, value_hash};

impl Frequencies {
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

    /// The same, by the counts beside the texts.
    pub(crate) fn rarities_by_columns(&self, encoded: &Encoded, texts: [Operand; 2], counts: [Operand; 2]) -> Vec<f64> {
        let mut rarities = vec![self.rarest(); encoded.texts(texts[0]).dictionary.len()];
        for (texts, counts) in texts.into_iter().zip(counts) {
            let codes = encoded.texts(texts);
            for (row, &count) in (0..).zip(encoded.numbers(counts)).filter(|(_, count)| !count.is_nan()) {
                rarities
                    .get_mut(codes.rows[row] as usize)
                    .into_iter()
                    .for_each(|rarity| *rarity = self.bits(count as u32));
            }
        }
        rarities
    }
}

impl Program {
    /// With the counts that `by frequency` needs from the whole of `tables`, unless it has some. It can then score any partition of them.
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
        comparisons.iter_mut().filter_map(|comparison| {
            let lacks = comparison.frequencies.is_none() && comparison.levels.iter().any(|level| level.by_frequency);
            comparison.subject.filter(|_| lacks).map(|subject| (comparison, subject))
        })
    }
}
