//! What holds each record in its entity.

use super::{Move, Version};
use crate::Joined;
use crate::rules::Pair;

#[derive(Clone, Copy)]
struct Tie<'a> {
    partner: u32,
    /// Whether the two were apart before, which makes this the reason for the change.
    is_new: bool,
    /// `None` for a decision.
    pair: Option<&'a Pair>,
}

impl Tie<'_> {
    fn strength(&self) -> (bool, f64) {
        (self.is_new, self.pair.map_or(f64::INFINITY, |pair| pair.score.unwrap_or(f64::NEG_INFINITY)))
    }
}

/// The strongest of each record.
pub(super) struct Ties<'a>(Vec<Option<Tie<'a>>>);

impl<'a> Ties<'a> {
    pub fn new(links: &'a [Pair], decisions: &[([u32; 2], bool)], moves: &[Move]) -> Self {
        let lasting: Vec<&Move> = moves.iter().filter(|moved| moved.place.is_some()).collect();
        let decided = decisions.iter().filter(|(_, same)| *same).map(|&(ends, _)| (ends, None));
        let mut ties: Vec<Option<Tie>> = vec![None; lasting.len()];
        for ([a, b], pair) in decided.chain(links.iter().map(|pair| ([pair.left, pair.right], Some(pair)))) {
            let (first, second) = (lasting[a as usize], lasting[b as usize]);
            for (own, partner) in [(a, b), (b, a)].into_iter().filter(|_| first.to() == second.to()) {
                let tie = Tie { partner, is_new: first.from().is_none() || first.from() != second.from(), pair };
                let best = &mut ties[own as usize];
                *best = best.filter(|best| best.strength() >= tie.strength()).or(Some(tie));
            }
        }
        Self(ties)
    }

    pub fn joined(&self, after: Version, own: &Move) -> Joined {
        let tie = own.place.and_then(|place| self.0[place as usize]);
        let pair = tie.and_then(|tie| tie.pair);
        Joined {
            record: own.id(),
            with: tie.map(|tie| after.compiled.id(&after.records[tie.partner as usize])),
            rule: pair.and_then(|pair| after.compiled.rules.rule_name(pair)).map(str::to_owned),
            score: pair.and_then(|pair| pair.score),
        }
    }
}
