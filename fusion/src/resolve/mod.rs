//! `FUSE BY`: one value for each column of each group, chosen by a chain of functions.

mod chain;
mod contested;
mod meaning;
mod tie_order;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::Field;
use chain::{Resolver, Turn, Verdict};
pub use contested::Column;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
pub use tie_order::{TieOrder, key_order};

use crate::cells::Cells;
use crate::groups::Groups;
use crate::trust::{Claims, Trust};
use crate::{Reputation, Result, SourceAccuracy, Taxonomy};

/// Every `usize` here is the number of an input column, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fusion {
    pub ids: Vec<usize>,
    pub tie_order: TieOrder,
    pub source: usize,
    /// The columns on which duplicates, subsumption and completeness are judged.
    pub content: Vec<usize>,
    pub resolutions: Vec<Resolution>,
    /// What [`Function::Trust`] goes by, if it is not to learn that.
    pub reputation: Option<Reputation>,
}

impl Resolution {
    /// Of its [`Function::DistinctValue`], if it has one.
    fn priority(&self) -> Option<i64> {
        self.chain.iter().find_map(|function| {
            if let Function::DistinctValue { priority, .. } = function { Some(*priority) } else { None }
        })
    }

    /// Whether it looks at all that a row holds, and not only at which of its values are null.
    pub fn compares_rows(&self) -> bool {
        self.chain.contains(&Function::Collect { keep_all: false })
    }
}

impl Fusion {
    /// If so, it needs all groups at once.
    pub fn learns_trust(&self) -> bool {
        let mut functions = self.resolutions.iter().flat_map(|resolution| &resolution.chain);
        self.reputation.is_none() && functions.any(|function| matches!(function, Function::Trust(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    pub column: usize,
    pub chain: Vec<Function>,
}

/// Each narrows the candidates, or passes them all on if it can choose none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    Coalesce,
    /// The rows with the least value in a column: `min` and `choose`.
    Least(usize),
    /// `max`, `longest`, `most_recent` and `choose_depending(value, column)`.
    Greatest(usize),
    Vote,
    Random,
    MostComplete,
    /// The row that won another resolution, given by its place.
    SameRowAs(usize),
    MostAbstract(Arc<Taxonomy>),
    MostSpecific(Arc<Taxonomy>),
    /// Takes a column that has the values as text, with dates in one spelling.
    Trust(usize),
    /// From here on, values that are equal in this column stand or fall together.
    ByMeaning(usize),
    /// With columns of texts that may mention a value, and of numbers that settle ties.
    WithoutTypos {
        context: Option<usize>,
        prior: Option<usize>,
    },
    /// `pair` has two texts with a tab between them.
    WithoutSwaps {
        pair: usize,
        prior: Option<usize>,
    },
    /// With a column of the words that each value can be short for.
    InFull(Option<usize>),
    /// Judges the texts of this column, or else the values.
    BestWritten(Option<usize>),
    /// The values that no other such resolution of the column has taken. Those where `is_own` is not null come first.
    DistinctValue {
        is_own: usize,
        priority: i64,
    },
    /// Ends a chain.
    Escalate,
    /// Ends a chain with the list of candidates, for a function that combines them.
    Collect {
        keep_all: bool,
    },
}

impl Function {
    /// The same function with the numbers in it replaced.
    #[must_use]
    pub fn reading(mut self, new: impl Fn(usize) -> usize) -> Self {
        self.numbers().for_each(|number| *number = new(*number));
        self
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut usize> {
        let numbers = match self {
            Self::Least(number)
            | Self::Greatest(number)
            | Self::SameRowAs(number)
            | Self::Trust(number)
            | Self::ByMeaning(number)
            | Self::DistinctValue { is_own: number, .. } => [Some(number), None],
            Self::WithoutTypos { context, prior } => [context.as_mut(), prior.as_mut()],
            Self::WithoutSwaps { pair, prior } => [Some(pair), prior.as_mut()],
            Self::InFull(column) | Self::BestWritten(column) => [column.as_mut(), None],
            _ => [None, None],
        };
        numbers.into_iter().flatten()
    }

    /// The same function over another taxonomy, if it has one.
    #[must_use]
    pub fn with_taxonomy(&self, taxonomy: Arc<Taxonomy>) -> Self {
        match self {
            Self::MostAbstract(_) => Self::MostAbstract(taxonomy),
            Self::MostSpecific(_) => Self::MostSpecific(taxonomy),
            other => other.clone(),
        }
    }
}

/// The places of `resolutions`, each after those that it depends on; or else the places that a cycle holds up.
pub fn evaluation_order(resolutions: &[Resolution]) -> std::result::Result<Vec<usize>, Vec<usize>> {
    let (mut order, mut waiting) = (Vec::new(), (0..resolutions.len()).collect::<Vec<_>>());
    waiting.sort_by_key(|&place| std::cmp::Reverse(resolutions[place].priority().unwrap_or(0)));
    while !waiting.is_empty() {
        let is_blocked = |function: &Function| matches!(function, Function::SameRowAs(other) if !order.contains(other));
        let ready: Vec<usize> =
            waiting.extract_if(.., |place| !resolutions[*place].chain.iter().any(is_blocked)).collect();
        if ready.is_empty() {
            return Err(waiting);
        }
        order.extend(ready);
    }
    Ok(order)
}

/// Which rows to report behind each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trace {
    Nothing,
    Lineage,
    /// Of the groups that have several records.
    MergedLineage,
    Conflicts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness {
    pub group: u32,
    pub resolution: u32,
    /// The place in the chain of the function that decided.
    pub function: u32,
    pub row: u32,
}

pub struct Fused {
    /// One row of each group, for its id.
    pub first_rows: UInt32Array,
    /// For each resolution, a value for each group; a list where the chain ends in [`Function::Collect`].
    pub values: Vec<ArrayRef>,
    pub witnesses: Vec<Witness>,
    pub accuracies: Vec<SourceAccuracy>,
    pub reputation: Reputation,
}

/// Fuses any set of whole groups. Only [`Function::Trust`] looks beyond one group.
pub fn fuse(fusion: &Fusion, columns: &[ArrayRef], trace: Trace) -> Result<Fused> {
    let ids: Vec<ArrayRef> = fusion.ids.iter().map(|&id| columns[id].clone()).collect();
    let (mut groups, cells) = (Groups::of(&ids)?, all_cells(columns)?);
    groups.sort_each(|a, b| fusion.tie_order.compare(&cells, a, b));

    let trusted = fusion.resolutions.iter().enumerate().flat_map(|(resolution, Resolution { chain, .. })| {
        chain.iter().filter_map(
            move |function| if let Function::Trust(column) = function { Some((resolution, *column)) } else { None },
        )
    });
    let claims: Vec<Claims> =
        trusted.map(|(resolution, column)| Claims { resolution, values: &cells[column] }).collect();
    let trust = Trust::new(&claims, &cells[fusion.source], &groups, fusion.reputation.as_ref());

    let resolver = Resolver { cells: &cells, content: &fusion.content, source: fusion.source, trust: &trust };
    let (values, mut witnesses) = resolve(&resolver, &fusion.resolutions, columns, &groups, trace)?;
    if trace == Trace::MergedLineage {
        let differ =
            |a: u32, b: u32| [fusion.tie_order.key, fusion.source].iter().any(|&column| !cells[column].are_equal(a, b));
        let is_merged: Vec<bool> =
            groups.iter().map(|rows| rows[1..].iter().any(|&row| differ(rows[0], row))).collect();
        witnesses.retain(|witness| is_merged[witness.group as usize]);
    }
    let first_rows = groups.iter().map(|rows| rows[0]).collect();
    Ok(Fused { first_rows, values, witnesses, accuracies: trust.accuracies, reputation: trust.reputation })
}

/// Picks from each list as from a group. Column 0 is the elements; `keys` has column 1 for each element.
pub fn pick_from_lists(lists: &ListArray, keys: Option<ArrayRef>, function: Function) -> Result<ArrayRef> {
    let columns: Vec<ArrayRef> = [lists.values().clone()].into_iter().chain(keys).collect();
    let groups = Groups::consecutive(lists.offsets().iter().map(|&offset| offset as u32).collect());
    let resolver = Resolver { cells: &all_cells(&columns)?, content: &[], source: 0, trust: &Trust::default() };
    let resolutions = [Resolution { column: 0, chain: vec![function] }];
    Ok(resolve(&resolver, &resolutions, &columns, &groups, Trace::Nothing)?.0.remove(0))
}

fn all_cells(columns: &[ArrayRef]) -> Result<Vec<Cells>> {
    columns.par_iter().map(Cells::new).collect()
}

/// For one resolution and a run of groups: the picked row of each, or the collected rows and their number.
#[derive(Clone, Default)]
struct Chosen {
    picked: Vec<Option<u32>>,
    collected: Vec<u32>,
    lengths: Vec<usize>,
}

fn resolve(
    resolver: &Resolver,
    resolutions: &[Resolution],
    columns: &[ArrayRef],
    groups: &Groups,
    trace: Trace,
) -> Result<(Vec<ArrayRef>, Vec<Witness>)> {
    const CHUNK: usize = 4096;
    let order = evaluation_order(resolutions)
        .map_err(|places| crate::Error::Cycle(places.iter().map(usize::to_string).collect()))?;
    let distinct: Vec<usize> =
        (0..resolutions.len()).filter(|&place| resolutions[place].priority().is_some()).collect();
    // Those that none of their own values is left for get a second turn.
    let turns: Vec<_> =
        order.iter().map(|&place| (place, false)).chain(distinct.iter().map(|&place| (place, true))).collect();
    let chunks = (0..groups.len().div_ceil(CHUNK)).into_par_iter().map(|chunk| {
        let (mut chosen, mut witnesses) = (vec![Chosen::default(); resolutions.len()], Vec::new());
        let (mut winners, mut candidates) = (vec![None; resolutions.len()], Vec::new());
        for group in chunk * CHUNK..groups.len().min((chunk + 1) * CHUNK) {
            let rows = groups.get(group);
            let first_witness = witnesses.len();
            let trace = if trace == Trace::MergedLineage && rows.len() == 1 { Trace::Nothing } else { trace };
            winners.fill(None);
            for &(place, is_second) in &turns {
                let resolution = &resolutions[place];
                if is_second && (winners[place].is_some() || chosen[place].picked.pop().is_none()) {
                    continue;
                }
                let turn = Turn { resolutions, place, winners: &winners, distinct: &distinct, is_second };
                let (verdict, function) = resolver.run(&turn, rows, &mut candidates);
                let winner = if let Verdict::Picked(row) = verdict { Some(row) } else { None };
                winners[place] = winner;
                if verdict == Verdict::Collected {
                    chosen[place].collected.extend(&candidates);
                    chosen[place].lengths.push(candidates.len());
                } else {
                    chosen[place].picked.push(winner);
                }
                let witness =
                    |&row| Witness { group: group as u32, resolution: place as u32, function: function as u32, row };
                let values = &resolver.cells[resolution.column];
                match (trace, verdict) {
                    (Trace::Lineage | Trace::MergedLineage, Verdict::Picked(winner)) if values.is_present(winner) => {
                        witnesses.extend(rows.iter().filter(|&&row| values.are_equal(row, winner)).map(witness));
                    }
                    (Trace::Lineage | Trace::MergedLineage, Verdict::Collected)
                    | (Trace::Conflicts, Verdict::Escalated) => {
                        witnesses.extend(candidates.iter().map(witness));
                    }
                    _ => {}
                }
            }
            witnesses[first_witness..].sort_by_key(|witness: &Witness| witness.resolution);
        }
        (chosen, witnesses)
    });
    let (chosen, witnesses): (Vec<_>, Vec<_>) = chunks.unzip();
    let values = resolutions.par_iter().enumerate().map(|(place, resolution)| {
        let (column, parts) = (&columns[resolution.column], chosen.iter().map(|chunk| &chunk[place]));
        if !matches!(resolution.chain.last(), Some(Function::Collect { .. })) {
            return Ok(take(column, &parts.flat_map(|part| &part.picked).collect::<UInt32Array>(), None)?);
        }
        let offsets = OffsetBuffer::from_lengths(parts.clone().flat_map(|part| part.lengths.iter().copied()));
        let elements =
            take(column, &UInt32Array::from_iter_values(parts.flat_map(|part| part.collected.iter().copied())), None)?;
        let field = Arc::new(Field::new_list_field(column.data_type().clone(), true));
        Ok(Arc::new(ListArray::try_new(field, offsets, elements, None)?) as ArrayRef)
    });
    Ok((values.collect::<Result<_>>()?, witnesses.concat()))
}
