//! A link, from its rows to its pairs in order.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::ArrayRef;
use hil_engine::operators::features::{BlockingKeys, LinkColumns, PortableColumns};
use hil_engine::operators::link::{Aim, Learning, Match, Matched, StoredPairs, StoredRecords};
use hil_engine::rows::Rows;
use hil_engine::{Backend, Linker};
use hil_matcher::blocking::Key;
use hil_matcher::program::{Operand, Program, Side};
use hil_matcher::sample::keys_to_learn_by;
use hil_matcher::{Identities, Linked, Sizes};
use hil_model::Learned;
use hil_transform::expr::Expr;
use hil_transform::failure::Result;
use itertools::Itertools;

use super::blocks::Blocks;
use super::counts::Counts;
use super::fetch::portion;
use super::{ints, pairs, records};
use crate::job::Remote;

/// The one or two tables of a link. Rows are numbered straight through both.
pub(super) struct Sides {
    pub columns: LinkColumns,
    pub records: StoredRecords,
}

impl Sides {
    pub fn sizes(&self) -> Sizes {
        self.columns.tables().sizes()
    }

    /// The side of each table.
    pub fn all(&self) -> impl Iterator<Item = Side> + use<> {
        [Side::Left, Side::Right].into_iter().take(self.columns.side_count())
    }

    pub fn place(&self, side: Side) -> usize {
        (side as usize).min(self.columns.side_count() - 1)
    }

    pub fn start(&self, side: Side) -> usize {
        if side == Side::Right { self.sizes().right_start() } else { 0 }
    }

    pub fn numbers(&self, side: Side) -> Rows {
        self.columns.table(side).inputs.numbers(self.start(side) as i64)
    }

    /// The number and the record of each row.
    pub fn ids(&self, side: Side) -> Rows {
        let numbers = self.numbers(side);
        let records = portion(&numbers, &self.records.of_rows, self.start(side));
        numbers.beside(records)
    }

    pub fn column(&self, operand: Operand) -> Rows {
        let table = self.columns.table(operand.side);
        table.inputs.views(&table.exprs[operand.column..=operand.column])
    }

    /// Tables that start with their [`Self::ids`], and have what `operands` need.
    pub fn portable(&self, operands: &[Operand]) -> (PortableColumns, Vec<Rows>) {
        self.columns.portable(operands, &self.all().map(|side| self.ids(side)).collect_vec())
    }
}

pub(super) fn operands<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Vec<Operand> {
    let parts = keys.into_iter().flat_map(|key| &key.parts);
    parts.flat_map(|&(left, right)| [Operand::left(left), Operand::right(right)]).collect()
}

/// The numbers and the records of the rows of tables that start with those.
pub(super) fn ids(tables: &[Rows]) -> Result<[Vec<u32>; 2]> {
    let mut ids = [Vec::new(), Vec::new()];
    for (column, ids) in ids.iter_mut().enumerate() {
        for chunk in tables.iter().flat_map(|rows| rows.chunks(column)) {
            let numbers: ArrayRef = chunk.load()?;
            ids.extend(ints(&numbers).iter().map(|&number| number as u32));
        }
    }
    Ok(ids)
}

pub(crate) struct RemoteLinker {
    remote: Remote,
    /// The source and key of each row, unless it is a join.
    identities: Rows,
    records: StoredRecords,
    blocks: RefCell<Option<(BlockingKeys, Blocks)>>,
    /// By the two texts that are counted.
    counts: RefCell<Vec<([Expr; 2], Counts)>>,
}

impl RemoteLinker {
    pub fn new(remote: &Remote, tables: &[Rows], is_join: bool) -> Result<Self> {
        let identities = Rows::chain(tables.iter().map(|rows| if is_join { rows.numbers(0) } else { rows.identity() }));
        let records = if is_join { records::distinct(&identities)? } else { remote.records(&identities)? };
        Ok(Self { remote: remote.clone(), identities, records, blocks: RefCell::default(), counts: RefCell::default() })
    }

    /// As [`Program::with_frequencies`].
    fn with_frequencies(&self, link: &Match, columns: LinkColumns) -> Result<(Program, Sides)> {
        let (mut program, mut known) = (link.plan.program.clone(), self.counts.borrow_mut());
        let subject = |(a, b): (Operand, Operand)| [a, b].map(|operand| columns.expr(operand));
        let mut sides = Sides { columns: columns.clone(), records: self.records.clone() };
        let compared = program.lacking_frequencies().map(|(_, operands)| operands);
        let missing =
            compared.filter(|&operands| known.iter().all(|(counted, _)| *counted != subject(operands))).collect_vec();
        known.extend(missing.iter().copied().map(subject).zip(self.remote.count_values(&missing, &sides)?));
        for (comparison, operands) in program.lacking_frequencies() {
            let counts = known.iter().find(|(counted, _)| *counted == subject(operands));
            counts.into_iter().for_each(|(_, counts)| counts.add_to(comparison, operands, &mut sides));
        }
        Ok((program, sides))
    }

    fn blocks(&self, link: &Match, keys: &[Key], sides: &Sides) -> Result<Blocks> {
        let known = self.blocks.take().filter(|(known, _)| *known == sides.columns.blocking_keys(keys));
        known.map_or_else(|| self.remote.blocks(link, keys, sides), |(_, blocks)| Ok(blocks))
    }
}

impl Linker for RemoteLinker {
    /// The counts stay in the work folder, so the program has no frequencies.
    fn weigh(
        &self,
        link: &Match,
        columns: LinkColumns,
        learning: Option<&Learning>,
    ) -> Result<(Program, Option<Learned>)> {
        let (written, keys) = (link.plan.program.clone(), &link.plan.keys);
        let Some(learning) = learning else { return Ok((written, None)) };
        let (program, sides) = self.with_frequencies(link, columns)?;
        let keys = if keys.is_empty() { &keys_to_learn_by(&program, &sides.columns.tables()) } else { keys };
        let blocks = self.blocks(link, keys, &sides)?;
        let learned = self.remote.learn(learning, &program, &sides, &blocks, &self.identities.only([1]))?;
        self.blocks.replace(Some((sides.columns.blocking_keys(keys), blocks)));
        Ok((learned.iter().fold(written, |program, learned| program.with_weights(learned)), learned))
    }

    fn link(&self, link: &Match, columns: LinkColumns, aim: Aim) -> Result<Matched> {
        let ((program, sides), remote) = (self.with_frequencies(link, columns)?, &self.remote);
        let (mut linked, mut pairs) = (Linked::default(), [Rows::empty(pairs::TYPES), Rows::empty(pairs::TYPES)]);
        if aim != Aim::Weights {
            let scoring = if link.plan.ranking.is_some() { &program.for_ranking() } else { &program };
            let blocks = match &link.plan.keys[..] {
                [] => remote.derived_blocks(link, scoring, &sides)?,
                keys => self.blocks(link, keys, &sides)?,
            };
            (linked, pairs) = remote.score(scoring, &sides, &blocks, aim == Aim::LinksAndScores)?;
            (linked.skipped, linked.census) = (blocks.skipped, blocks.census);
            pairs = remote.settle(pairs, link.plan.limit, &sides.records)?;
            if let Some(ranking) = &link.plan.ranking {
                (linked, pairs) = pairs::rank(ranking, &program, &sides, linked, &pairs[0])?;
            }
        }
        let (Sides { columns, records }, identities) = (sides, Arc::new(Identities::distinct(0)));
        let columns = columns.scanned_by(&remote.scanner());
        Ok(Matched { program, columns, identities, linked, stored: Some(StoredPairs { pairs, records }) })
    }
}
