//! The part of a match that learns its weights.

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use hil_matcher::Scorer;
use hil_matcher::blocking::{Candidates, Key};
use hil_matcher::learn::{Label, Learned, Written, keys_to_learn_by, learn};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::relation::identities;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Learning {
    pub written: Written,
    /// Whether only the weights are wanted, and no links.
    pub and_stop: bool,
}

impl Learning {
    /// Also gives the candidates of `keys`, if there are any keys. The last of `inputs` is the labels.
    pub(super) fn run<'a>(
        &self,
        keys: &[Key],
        scorer: &Scorer,
        records: &'a [u32],
        inputs: &[Vec<ArrayRef>],
    ) -> hil_matcher::Result<(Option<Learned>, Option<Candidates<'a>>)> {
        let (tables, labels) = (&inputs[..inputs.len() - 1], &inputs[inputs.len() - 1]);
        let rows = || tables.iter().flat_map(|columns| identities(columns));
        let seeds: Vec<u64> = rows().map(|(_, key)| xxh3_64(key.unwrap_or_default().as_bytes())).collect();

        let mut row_of: HashMap<_, Option<u32>> =
            identities(labels).chain(identities(&labels[2..])).map(|record| (record, None)).collect();
        for (record, row) in rows().zip(0..).take(if row_of.is_empty() { 0 } else { usize::MAX }) {
            row_of.entry(record).and_modify(|found| *found = found.or(Some(row)));
        }
        let side = |row: u32| row as usize >= scorer.records().right_start();
        let labels = itertools::izip!(identities(labels), identities(&labels[2..]), labels[4].as_boolean());
        let labels = labels.filter_map(|(a, b, same)| Some(Label { rows: (row_of[&a]?, row_of[&b]?), same: same? }));
        let labels: Vec<Label> =
            labels.filter(|label| tables.len() == 1 || side(label.rows.0) != side(label.rows.1)).collect();

        let own = if keys.is_empty() { &keys_to_learn_by(scorer) } else { keys };
        let candidates = Candidates::new(own, scorer, records)?;
        let learned = learn(&self.written, scorer, &candidates, &seeds, &labels)?;
        Ok((learned, (!keys.is_empty()).then_some(candidates)))
    }
}
