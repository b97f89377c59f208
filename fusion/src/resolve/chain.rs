//! Running one chain of resolution functions on one group.

use std::cmp::{Ordering, Reverse};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::meaning::Meanings;
use super::{Function, Resolution};
use crate::cells::Cells;
use crate::coded::Coded;
use crate::copies;
use crate::spelling::quality;
use crate::trust::Trust;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Null,
    Picked(u32),
    /// The candidates disagree.
    Escalated,
    /// The candidates are to be combined.
    Collected,
}

pub(super) struct Resolver<'a> {
    pub cells: &'a [Cells],
    pub content: &'a [usize],
    pub source: usize,
    pub trust: &'a Trust,
}

/// One resolution's turn on a group.
pub(super) struct Turn<'a> {
    pub resolutions: &'a [Resolution],
    pub place: usize,
    /// The row that has won each resolution so far.
    pub winners: &'a [Option<u32>],
    /// The places of those that have [`Function::DistinctValue`].
    pub distinct: &'a [usize],
    pub is_second: bool,
}

impl Resolver<'_> {
    /// The verdict on `rows`, which are in tie order, and the place of the function that decided.
    ///
    /// The rows still standing are left in `candidates`.
    #[inline]
    pub fn run(&self, turn: &Turn, rows: &[u32], candidates: &mut Vec<u32>) -> (Verdict, usize) {
        let (place, resolution, winners) = (turn.place, &turn.resolutions[turn.place], turn.winners);
        let values = &self.cells[resolution.column];
        candidates.clear();
        candidates.extend(rows.iter().filter(|&&row| values.is_present(row)));
        // Most groups are one row, which leaves nothing to decide.
        if let ([row], [_], false) = (
            rows,
            &candidates[..],
            matches!(resolution.chain.last(), Some(Function::Collect { .. })) || turn.distinct.contains(&place),
        ) {
            return (Verdict::Picked(*row), 0);
        }
        let (mut decider, mut meanings) = (0, Meanings { meanings: values, values });
        for (step, function) in resolution.chain.iter().enumerate() {
            let before = candidates.len();
            match *function {
                Function::Collect { keep_all } => {
                    if !keep_all && before > 1 {
                        self.drop_copies(candidates);
                    }
                    return (Verdict::Collected, step);
                }
                Function::Escalate if candidates.iter().any(|&row| !values.are_equal(row, candidates[0])) => {
                    return (Verdict::Escalated, step);
                }
                Function::SameRowAs(other) => match winners[other] {
                    Some(winner) if !values.is_present(winner) => candidates.clear(),
                    winner => keep_best(candidates, |row| (Some(row) == winner).then_some(())),
                },
                Function::ByMeaning(column) => meanings.meanings = &self.cells[column],
                Function::DistinctValue { is_own, .. } => {
                    let others =
                        turn.distinct.iter().filter(|&&other| turn.resolutions[other].column == resolution.column);
                    let is_taken = |row| {
                        others
                            .clone()
                            .filter_map(|&other| winners[other])
                            .any(|winner| meanings.get(winner) == meanings.get(row))
                    };
                    candidates.retain(|&row| (turn.is_second || self.cells[is_own].is_present(row)) && !is_taken(row));
                }
                _ if before > 1 => self.narrow_by_meaning(function, place, meanings, rows, candidates),
                _ => {}
            }
            if candidates.len() < before {
                decider = step;
            }
        }
        // A row that won with a null still leads the columns that depend on this one.
        let followed = || {
            resolution
                .chain
                .iter()
                .find_map(|function| if let Function::SameRowAs(other) = function { winners[*other] } else { None })
        };
        (candidates.first().copied().or_else(followed).map_or(Verdict::Null, Verdict::Picked), decider)
    }

    fn narrow_by_meaning(
        &self,
        function: &Function,
        resolution: usize,
        by: Meanings,
        rows: &[u32],
        candidates: &mut Vec<u32>,
    ) {
        let (cells, has_meanings) =
            (|column: Option<usize>| column.map(|column| &self.cells[column]), !std::ptr::eq(by.meanings, by.values));
        match *function {
            Function::BestWritten(texts) => {
                let (first, texts) = (candidates[0], cells(texts).unwrap_or(by.values));
                candidates.retain(|&row| !has_meanings || by.are_equal(row, first));
                if !candidates.iter().all(|&row| texts.are_equal(row, first)) {
                    keep_best(candidates, |row| texts.text(row).map(quality));
                }
            }
            Function::WithoutSwaps { pair, prior } => {
                Meanings { meanings: &self.cells[pair], ..by }.drop_swaps(rows, candidates, cells(prior))
            }
            _ if has_meanings && by.agree(candidates) => {}
            Function::Vote => keep_commonest(by.meanings, candidates),
            Function::WithoutTypos { context, prior } => by.drop_typos(rows, candidates, cells(context), cells(prior)),
            Function::InFull(forms) => by.drop_short_forms(candidates, cells(forms)),
            _ if !has_meanings => self.narrow(function, resolution, by.values, candidates),
            _ => {
                let before = candidates.clone();
                self.narrow(function, resolution, by.values, candidates);
                by.restore(before, candidates);
            }
        }
    }

    fn narrow(&self, function: &Function, resolution: usize, values: &Cells, candidates: &mut Vec<u32>) {
        match function {
            Function::Coalesce => candidates.truncate(1),
            Function::Least(column) => keep_best(candidates, |row| self.cells[*column].get(row).map(Reverse)),
            Function::Greatest(column) => keep_best(candidates, |row| self.cells[*column].get(row)),
            Function::Random => {
                // Seeded by the candidates themselves, so that neither row order nor partitioning shows.
                let hash = |row, seed| xxh3_64_with_seed(values.get(row).unwrap_or_default(), seed);
                let seed = candidates.iter().fold(0, |seed: u64, &row| seed.wrapping_add(hash(row, 0)));
                keep_best(candidates, |row| Some(hash(row, seed)));
            }
            Function::MostComplete => {
                keep_best(candidates, |row| {
                    Some(self.content.iter().filter(|&&column| self.cells[column].is_present(row)).count())
                });
            }
            Function::MostAbstract(taxonomy) => {
                keep_best(candidates, |row| taxonomy.depth(values.text(row)?).map(Reverse))
            }
            Function::MostSpecific(taxonomy) => keep_best(candidates, |row| taxonomy.depth(values.text(row)?)),
            Function::Trust(_) => keep_best(candidates, |row| self.trust.support(resolution, row)),
            _ => {}
        }
    }

    fn drop_copies(&self, candidates: &mut Vec<u32>) {
        let sources = self.cells[self.source].codes(candidates);
        if sources.iter().any(|&source| source != sources[0]) {
            let content: Vec<&Cells> = self.content.iter().map(|&column| &self.cells[column]).collect();
            let originals = copies::originals(&Coded::new(&content, candidates), &sources);
            *candidates = originals.into_iter().map(|place| candidates[place as usize]).collect();
        }
    }
}

/// Keeps the candidates of the highest merit; all of them if none has any.
fn keep_best<T: Ord>(candidates: &mut Vec<u32>, merit: impl Fn(u32) -> Option<T>) {
    let (mut best, mut kept) = (None, 0);
    for place in 0..candidates.len() {
        let own = merit(candidates[place]);
        match own.cmp(&best) {
            Ordering::Less => continue,
            Ordering::Greater => (best, kept) = (own, 0),
            Ordering::Equal => {}
        }
        candidates[kept] = candidates[place];
        kept += 1;
    }
    candidates.truncate(kept);
}

fn keep_commonest(values: &Cells, candidates: &mut Vec<u32>) {
    // Two candidates have a vote each, or share both.
    if candidates.len() <= 2 {
        return;
    }
    let codes = values.codes(candidates);
    let mut votes = vec![0_u32; codes.len() + 1];
    codes.iter().for_each(|&code| votes[code as usize] += 1);
    let most = votes.iter().max().copied();
    let mut codes = codes.into_iter();
    candidates.retain(|_| codes.next().map(|code| votes[code as usize]) == most);
}
