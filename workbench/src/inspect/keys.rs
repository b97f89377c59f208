//! What each blocking key of a link costs.

use hil_lang::{Diagnostic, ast};
use hil_matcher::blocking::{Block, KeyKind};
use hil_runner::LinkStep;
use hil_transform::failure::Result;
use itertools::Itertools;
use serde::Serialize;

/// A value is suspect if its block has this many records, and this many times those of the next.
const SUSPECT_RECORDS: usize = 10;
const SUSPECT_RATIO: usize = 5;

#[derive(Clone, Debug, Serialize)]
pub struct Blocking {
    pub link: String,
    pub records: usize,
    /// With no blocking.
    pub possible_pairs: u64,
    /// Before they are scored, a pair counts once for each block that it shares.
    pub pairs: u64,
    pub keys: Vec<KeyCount>,
}

#[derive(Clone, Debug, Serialize)]
pub struct KeyCount {
    pub key: String,
    pub pairs: u64,
    /// `None` for `nearest` and `window`, which make none.
    pub blocks: Option<u64>,
    pub largest: Vec<Block>,
    /// The blocks over its `max`.
    pub skipped: usize,
}

impl Blocking {
    pub(super) fn of(link: &ast::Link, step: &LinkStep) -> Result<Self> {
        let (linked, tables) = (&step.matched().linked, step.matched().columns.tables());
        let mut keys = Vec::new();
        for (place, (key, census)) in step.operator().plan.keys.iter().zip(&linked.census).enumerate() {
            keys.push(KeyCount {
                key: step.operator().key_names[place].clone(),
                pairs: census.pairs,
                blocks: matches!(key.kind, KeyKind::Exact { .. }).then_some(census.blocks),
                largest: census.largest(key, &tables)?,
                skipped: linked
                    .skipped
                    .iter()
                    .filter(|skipped| skipped.key == place)
                    .map(|skipped| skipped.blocks)
                    .sum(),
            });
        }
        let sizes = tables.sizes();
        let (records, possible_pairs) = (step.matched().record_count(), sizes.possible_pairs());
        Ok(Self { link: link.name.text.clone(), records, possible_pairs, pairs: linked.candidates, keys })
    }
}

impl KeyCount {
    /// If a few values stand far out from the rest, and make most of the pairs.
    pub(super) fn placeholders(&self) -> Option<Diagnostic> {
        let stands_out = |&count: &usize| {
            // A record that shares its value with no other is in no block.
            let alone = (self.blocks == Some(count as u64)).then_some(1);
            let next = self.largest.get(count).map(|block| block.records).or(alone);
            let least = self.largest[count - 1].records;
            next.is_some_and(|next| least >= SUSPECT_RECORDS.max(SUSPECT_RATIO * next))
        };
        // With no smaller blocks to stand out from, several large ones are what the key is for.
        let count =
            (1..=self.largest.len()).filter(|&count| count == 1 || count < self.largest.len()).rfind(stands_out)?;
        let suspects = &self.largest[..count];
        let share = suspects.iter().map(|block| block.pairs).sum::<u64>() as f64 / self.pairs as f64;
        let values = suspects.iter().map(|block| format!("'{}' ({} records)", block.value, block.records)).join(", ");
        let warning = format!("{:.0}% of the pairs of `{}` come from {values}", (100.0 * share).floor(), self.key);
        let hint = "declare a placeholder with `nulls:` on the `load`, or skip large blocks with `max`";
        (share >= 0.5).then(|| Diagnostic::warning(warning).hint(hint))
    }
}
