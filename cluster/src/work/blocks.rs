//! Finding a link's blocks. Only the numbers of rows travel for that.

use std::cell::LazyCell;

use arrow::array::ArrayRef;
use foldhash::HashMap;
use hil_engine::operators::features::PortableColumns;
use hil_engine::operators::link::Match;
use hil_engine::rows::{Rows, in_whole_groups_of};
use hil_matcher::blocking::parted::{self, Count, Member};
use hil_matcher::blocking::{Candidates, Census, Entry, Key, KeyKind, Role, Skipped};
use hil_matcher::program::Program;
use hil_transform::failure::Result;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::link::{Sides, ids, operands};
use super::route::Route;
use super::{int_column, ints};
use crate::job::{Remote, Stage};
use crate::task::Task;

/// A pair belongs to the first block that it shares.
pub(super) struct Blocks {
    /// The members of one block after another, [`packed`] and then doubled; 1 is added to the first of each. No
    /// block is in two batches. A pair from `nearest` or `window` is a block too, and those come last.
    pub members: Rows,
    /// Where they start.
    pub first_listed: usize,
    /// Of the others, each once for every block that it shares.
    pub pairs: u64,
    pub skipped: Vec<Skipped>,
    pub census: Vec<Census>,
}

impl Blocks {
    /// At least the number of candidates.
    pub fn most_pairs(&self) -> u64 {
        self.pairs + (self.members.len() - self.first_listed) as u64 / 2
    }
}

pub(super) fn packed(number: impl Into<i64>, role: Role) -> i64 {
    number.into() << 2 | role as i64
}

pub(super) fn unpacked(member: i64) -> Member<i64> {
    (member >> 2, [Role::Left, Role::Both, Role::Right][(member & 3) as usize])
}

pub(super) fn keep_blocks(
    task: &mut Task,
    blocks: impl IntoIterator<Item = impl IntoIterator<Item = Member>>,
) -> Result<()> {
    let member = |(place, (row, role)): (usize, Member)| packed(row, role) << 1 | i64::from(place == 0);
    let blocks = blocks.into_iter().map(|block| block.into_iter().enumerate().map(member));
    let batches = in_whole_groups_of(task.sizing.batch_rows, blocks);
    batches.into_iter().try_for_each(|members| task.keep_batch(0, &[int_column(members).into()]))
}

pub(super) fn read_blocks(members: &ArrayRef) -> impl Iterator<Item = Vec<Member>> {
    let member = |&member: &i64| (unpacked(member >> 1).0 as u32, unpacked(member >> 1).1);
    ints(members).chunk_by(|_, next| next & 1 == 0).map(move |block| block.iter().map(member).collect())
}

/// Sends the hash, the member and the record of each entry, as one table for each key.
#[derive(Serialize, Deserialize)]
pub(crate) struct SendEntries(PortableColumns, Vec<Key>);

impl SendEntries {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        // Keys share columns, which are so read once.
        let held = |table: usize| Ok(Rows::of_arrays(task.own[table].types.clone(), &task.own(table)?));
        let tables = (0..task.own.len()).map(held).collect::<Result<Vec<_>>>()?;
        let (features, [rows, records]) = (self.0.with_rows(&tables, task.memory()), ids(&tables)?);
        for (table, key) in self.1.iter().enumerate() {
            let entries = parted::entries(&key.parts, &features.tables())?;
            let columns = [
                int_column(entries.iter().map(|entry| entry.hash as i64)),
                int_column(entries.iter().map(|entry| packed(rows[entry.row as usize], entry.role))),
                int_column(entries.iter().map(|entry| records[entry.row as usize].into())),
            ];
            Route::Number(0).send(task, table, &columns)?;
        }
        Ok(())
    }
}

/// With the `max` of each key. Notes a [`Count`] for each.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindBlocks(Vec<Option<usize>>);

impl FindBlocks {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (mut counts, mut blocks) = (Vec::new(), Vec::new());
        for (table, &max) in self.0.iter().enumerate() {
            let columns = task.received(table)?;
            let members = || ints(&columns[1]).iter().map(|&member| unpacked(member));
            let entry = |(&hash, (row, role)): (&i64, Member<i64>)| Entry { hash: hash as u64, role, row: row as u32 };
            let entries = ints(&columns[0]).iter().zip(members()).map(entry).collect();
            let records: LazyCell<HashMap<_, _>, _> =
                LazyCell::new(|| members().map(|member| member.0).zip(ints(&columns[2])).collect());
            let found = |block: &[Entry]| blocks.push(block.iter().map(|entry| (entry.row, entry.role)).collect_vec());
            counts.push(parted::find_blocks(entries, max, |row| *records[&row.into()] as u32, found));
        }
        keep_blocks(task, blocks)?;
        task.note(&counts)
    }
}

/// It has all rows, since the choice of blocks depends on them all. Notes how many pairs those make.
#[derive(Serialize, Deserialize)]
pub(crate) struct DeriveBlocks(PortableColumns, Match);

impl DeriveBlocks {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (Self(portable, link), [_, records]) = (self, ids(&task.own)?);
        let features = portable.with_rows(&task.own, task.memory());
        let found = Candidates::new(&[], &link.plan.program, &features.tables(), &records)
            .map_err(|error| link.explain(error))?;
        keep_blocks(task, found.blocks())?;
        task.note(&found.upper_count())
    }
}

impl Remote {
    pub(super) fn blocks(&self, link: &Match, keys: &[Key], sides: &Sides) -> Result<Blocks> {
        let max = |key: &Key| if let KeyKind::Exact { max } = key.kind { Some(max) } else { None };
        let (exact, maxes): (Vec<Key>, Vec<_>) = keys.iter().filter_map(|key| Some((key.clone(), max(key)?))).unzip();
        let (mut members, mut counts) = (Rows::empty([Type::Int]), Vec::new());
        if !exact.is_empty() {
            let (portable, tables) = sides.portable(&operands(&exact));
            let tables = tables.iter().collect_vec();
            let parts = self.parts(&tables);
            let send = Stage::over(SendEntries(portable, exact), &tables, parts);
            let [_, found] = self.run([send, Stage::receiving(FindBlocks(maxes), parts)])?;
            (members, counts) = (found.rows(0, &[Type::Int]), found.notes::<Vec<Count>>()?);
        }
        let mut counts = counts.into_iter().map(Vec::into_iter).collect_vec();
        let mut blocks =
            Blocks { first_listed: members.len(), members, pairs: 0, skipped: Vec::new(), census: Vec::new() };
        for (place, key) in keys.iter().enumerate() {
            let mut census = Census::default();
            if let Some(max) = max(key) {
                let count = Count::sum(counts.iter_mut().filter_map(Iterator::next).collect());
                let skipped;
                (census, skipped) = count
                    .judge(place, &key.parts, max, &sides.columns.tables())
                    .map_err(|error| link.explain(error))?;
                blocks.skipped.extend(skipped);
                blocks.pairs += census.pairs;
            } else {
                let listed = self.neighbours(key, sides)?;
                census.pairs = listed.len() as u64 / 2;
                blocks.members.append(listed);
            }
            blocks.census.push(census);
        }
        Ok(blocks)
    }

    pub(super) fn derived_blocks(&self, link: &Match, program: &Program, sides: &Sides) -> Result<Blocks> {
        let ((portable, tables), mut link) = (sides.portable(&sides.columns.operands(program)), link.clone());
        link.plan.program = program.clone();
        let [found] = self.run([Stage::with(DeriveBlocks(portable, link), vec![tables])])?;
        let (members, pairs) = (found.rows(0, &[Type::Int]), found.notes::<u64>()?.into_iter().sum());
        Ok(Blocks { first_listed: members.len(), members, pairs, skipped: Vec::new(), census: Vec::new() })
    }
}
