//! Which press of a button made each decision, so that an undo takes back the whole of that and nobody else's.

use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_master_data::{Error, ErrorKind, RecordId, Result, no_decision};

use super::Decision;

/// Decisions from before the server started are one action if so many in a row part one record from others.
const FEWEST_IN_A_SPLIT: usize = 3;

#[derive(Default)]
pub(super) struct Actions {
    by_pair: HashMap<[RecordId; 2], u64>,
    latest: u64,
}

fn unordered([a, b]: &[RecordId; 2]) -> [RecordId; 2] {
    [a.min(b).clone(), a.max(b).clone()]
}

fn by_pair(decisions: &[Decision]) -> HashMap<[RecordId; 2], bool> {
    decisions.iter().map(|decision| (unordered(&decision.records), decision.same)).collect()
}

impl Actions {
    /// A pair that had its answer among the `earlier` decisions stays with whoever gave that.
    pub fn record(&mut self, pairs: &[[RecordId; 2]], earlier: &[Decision]) -> u64 {
        // By the clock, so that a page which outlives a server has no number of the next one's.
        self.latest = (self.latest + 1).max(UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64));
        let earlier = by_pair(earlier);
        for pair in pairs.iter().map(unordered) {
            let action =
                if earlier.contains_key(&pair) { self.by_pair.get(&pair).copied().unwrap_or(0) } else { self.latest };
            self.by_pair.insert(pair, action);
        }
        self.latest
    }

    pub fn forget(&mut self, pairs: &[[RecordId; 2]]) {
        pairs.iter().for_each(|pair| _ = self.by_pair.remove(&unordered(pair)));
    }

    /// Those of `pairs` that still have the answer `same` from this action. It fails if there is none.
    pub fn still_standing(
        &self,
        pairs: &[[RecordId; 2]],
        same: bool,
        action: Option<u64>,
        decisions: &[Decision],
    ) -> Result<Vec<[RecordId; 2]>> {
        let answers = by_pair(decisions);
        let is_own = |pair: &&[RecordId; 2]| {
            let pair = unordered(pair);
            answers.get(&pair) == Some(&same)
                && self.by_pair.get(&pair).zip(action).is_none_or(|(known, action)| *known == action)
        };
        let own: Vec<_> = pairs.iter().filter(is_own).cloned().collect();
        let Some([a, b]) = pairs.first().filter(|_| own.is_empty()) else { return Ok(own) };
        let Some(&same) = answers.get(&unordered(&pairs[0])) else { return Err(no_decision(a, b)) };
        let answer = if same { "the same" } else { "different" };
        let error =
            Diagnostic::error(format!("someone else has decided that {a} and {b} are {answer}, and that stays"));
        Err(Error::new(ErrorKind::Conflict, error.hint("it can be undone under Decisions")))
    }

    /// Runs of `decisions` that were one action, each with its number if that is known.
    pub fn grouped<'a>(&self, mut decisions: &'a [Decision]) -> Vec<(&'a [Decision], Option<u64>)> {
        let action =
            |decision: &Decision| self.by_pair.get(&unordered(&decision.records)).copied().filter(|&number| number > 0);
        let mut groups = Vec::new();
        while let Some(first) = decisions.first() {
            let run = |is_in: &dyn Fn(&Decision) -> bool| {
                decisions
                    .iter()
                    .take_while(|decision| {
                        decision.same == first.same && action(decision) == action(first) && is_in(decision)
                    })
                    .count()
            };
            let split = first
                .records
                .iter()
                .map(|record| run(&|decision| !decision.same && decision.records.contains(record)))
                .max();
            let count = if action(first).is_some() {
                run(&|_| true)
            } else {
                split.filter(|&count| count >= FEWEST_IN_A_SPLIT).unwrap_or(1)
            };
            groups.push((&decisions[..count], action(first)));
            decisions = &decisions[count..];
        }
        groups
    }
}
