//! Blocks for a link without `block by`: they lose no pair that a rule would accept.

use itertools::Itertools;

use super::blocks::Blocks;
use super::cover::{self, Condition, Likeness};
use super::entries::{Entry, Hasher, runs, sorted_entries};
use super::{refuse_too_many, signature};
use crate::measure::NumericMeasure;
use crate::{Result, Scorer};

/// Blocks with this few pairs for each row are not worth improving on.
const GOOD_ENOUGH_PAIRS_PER_ROW: u64 = 50;

/// One way to block, with what it would cost.
struct Blocking {
    entries: Vec<Entry>,
    pairs: u64,
    /// In comparisons. A row in many blocks makes each of its pairs dearer to assign to one.
    cost: u64,
}

impl Blocking {
    fn new(parts: &[&Hasher], mirrored: bool, scorer: &Scorer) -> Self {
        let entries = sorted_entries(parts, mirrored, scorer.sizes());
        let (memberships, pairs) =
            runs(&entries).fold((0, 0), |sums, (run, pairs)| (sums.0 + run.len(), sums.1 + pairs));
        let blocks_per_row = (memberships / scorer.sizes().total_rows().max(1)) as u64;
        Self { entries, pairs, cost: pairs + pairs * blocks_per_row / 16 }
    }
}

pub(super) fn add_blocks(scorer: &Scorer, blocks: &mut Blocks) -> Result<()> {
    let cover = cover::of_program(scorer);
    let all_pairs = scorer.sizes().possible_pairs();
    let mut chosen = Vec::new();
    if !cover::admits_anything(&cover) {
        chosen.extend(cover.iter().map(|conditions| cheapest(conditions, scorer)));
    }
    if cover::admits_anything(&cover) || chosen.iter().map(|blocking| blocking.cost).sum::<u64>() > all_pairs {
        refuse_too_many(all_pairs)?;
        chosen = vec![Blocking::new(&[], true, scorer)];
    }
    refuse_too_many(chosen.iter().map(|blocking| blocking.pairs).sum())?;
    for blocking in &chosen {
        runs(&blocking.entries).for_each(|(run, _)| blocks.push(run));
    }
    Ok(())
}

/// Blocks on all the equalities, and on the one similarity that helps most if those are not enough.
fn cheapest(conditions: &[Condition], scorer: &Scorer) -> Blocking {
    let schemes = |condition: &Condition| signature::schemes(*condition, &scorer.encoded);
    let is_mirrored = |condition: &Condition| condition.left == condition.right;
    let is_equality = |condition: &&Condition| {
        matches!(condition.kind, Likeness::Equal | Likeness::Numbers(NumericMeasure::Distance, 0.0))
    };
    let (equalities, similarities): (Vec<&Condition>, Vec<_>) = conditions.iter().partition(is_equality);
    let mirrored = equalities.iter().copied().all(is_mirrored);
    let equalities = equalities.into_iter().flat_map(schemes).collect_vec();
    let mut best = Blocking::new(&equalities.iter().collect_vec(), mirrored, scorer);
    let good_enough = GOOD_ENOUGH_PAIRS_PER_ROW.saturating_mul(scorer.sizes().total_rows() as u64);
    let good_enough = good_enough.min(scorer.sizes().possible_pairs() / 10);
    for condition in similarities {
        if best.cost <= good_enough {
            break;
        }
        for scheme in schemes(condition) {
            let parts = equalities.iter().chain([&scheme]).collect_vec();
            let blocking = Blocking::new(&parts, mirrored && is_mirrored(condition), scorer);
            if blocking.cost < best.cost {
                best = blocking;
            }
            if best.cost <= good_enough {
                break;
            }
        }
    }
    best
}
