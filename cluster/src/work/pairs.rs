//! The pairs that a link has found: putting them in order, keeping to its cardinality, and fetching their rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use foldhash::HashMap;
use hil_columns::{BATCH_ROWS, load_all};
use hil_engine::operators::features::scores;
use hil_engine::operators::link::{StoredRecords, links_in};
use hil_engine::rows::Rows;
use hil_matcher::program::Program;
use hil_matcher::{Limit, Link, Linked, Ranking};
use hil_transform::failure::Result;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::link::Sides;
use super::route::{KeyOrder, Route};
use super::{Renumbering, int_column, ints};
use crate::job::Remote;
use crate::task::Task;

/// The left and the right row, each within its side; the score; the rule; and the two records.
pub(super) const TYPES: [Type; 6] = [Type::Int, Type::Int, Type::Number, Type::Int, Type::Int, Type::Int];
pub(super) const RECORDS: [usize; 2] = [4, 5];

pub(super) struct Pair {
    pub link: Link,
    pub records: (u32, u32),
}

pub(super) fn keep(task: &mut Task, table: usize, pairs: &[Pair]) -> Result<()> {
    task.keep(table, &columns(pairs))
}

fn columns(pairs: &[Pair]) -> [ArrayRef; 6] {
    let numbers = |of: fn(&Pair) -> u32| int_column(pairs.iter().map(|pair| of(pair).into()));
    [
        numbers(|pair| pair.link.left),
        numbers(|pair| pair.link.right),
        scores(pairs.iter().map(|pair| pair.link.score)),
        Arc::new(pairs.iter().map(|pair| pair.link.rule.map(i64::from)).collect::<Int64Array>()),
        numbers(|pair| pair.records.0),
        numbers(|pair| pair.records.1),
    ]
}

/// The driver ranks the `scored` pairs, and gives the links and the pairs for review.
pub(super) fn rank(
    ranking: &Ranking,
    program: &Program,
    sides: &Sides,
    mut linked: Linked,
    scored: &Rows,
) -> Result<(Linked, [Rows; 2])> {
    for batch in &scored.batches {
        linked.links.extend(links_in(&load_all(&batch[..4])?));
    }
    let records = ints(&sides.records.of_rows.column(0)?).iter().map(|&record| record as u32).collect_vec();
    let mut linked = ranking.rank(program, &sides.columns.tables(), &records, linked)?;
    let right_start = sides.sizes().right_start();
    let pair = |&link: &Link| Pair {
        link,
        records: (records[link.left as usize], records[right_start + link.right as usize]),
    };
    let pairs = [&mut linked.links, &mut linked.review].map(std::mem::take).map(|links| {
        let batches = links.chunks(BATCH_ROWS).map(|links| columns(&links.iter().map(pair).collect_vec()));
        Rows::chain([Rows::empty(TYPES)].into_iter().chain(batches.map(|batch| Rows::of_arrays(TYPES.into(), &batch))))
    });
    Ok((linked, pairs))
}

/// The record of each left row, and of each right one.
#[derive(Default)]
struct Ends([HashMap<u32, u32>; 2]);

impl Ends {
    fn receive(&mut self, task: &mut Task, table: usize) -> Result<Vec<Link>> {
        let columns = task.received(table)?;
        for (side, known) in self.0.iter_mut().enumerate() {
            let rows = ints(&columns[side]).iter().zip(ints(&columns[RECORDS[side]]));
            known.extend(rows.map(|(&row, &record)| (row as u32, record as u32)));
        }
        Ok(links_in(&columns))
    }

    fn of(&self, link: &Link) -> (u32, u32) {
        (self.0[0][&link.left], self.0[1][&link.right])
    }

    fn keep(&self, task: &mut Task, tables: [Vec<Link>; 2]) -> Result<()> {
        let pairs = |links: &Vec<Link>| links.iter().map(|&link| Pair { link, records: self.of(&link) }).collect_vec();
        tables.iter().enumerate().try_for_each(|(table, links)| keep(task, table, &pairs(links)))
    }
}

/// It is sent all pairs of some left records.
#[derive(Serialize, Deserialize)]
pub(crate) struct OrderPairs;

impl OrderPairs {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let mut ends = Ends::default();
        let mut linked = Linked { links: ends.receive(task, 0)?, review: ends.receive(task, 1)?, ..Linked::default() };
        linked.put_in_order(|link| ends.of(link));
        ends.keep(task, [linked.links, linked.review])
    }
}

/// It is sent whole components of links, and keeps those that stand and those that tie.
#[derive(Serialize, Deserialize)]
pub(crate) struct EnforceCardinality(Limit);

impl EnforceCardinality {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let mut ends = Ends::default();
        let links = ends.receive(task, 0)?;
        let records = Renumbering::of(ends.0.iter().flat_map(HashMap::values).map(|&record| record.into()));
        let inner = |link: &Link| <[u32; 2]>::from(ends.of(link)).map(|record| records.inner(record.into())).into();
        ends.keep(task, self.0.enforce(links, records.0.len(), inner).into())
    }
}

impl Remote {
    /// Leaves the links and the pairs for review as [`hil_matcher::link`] does.
    pub(super) fn settle(&self, pairs: [Rows; 2], limit: Option<Limit>, records: &StoredRecords) -> Result<[Rows; 2]> {
        let [links, review] = self.in_order(pairs)?;
        let Some(limit) = limit.filter(|_| !links.is_empty()) else { return Ok([links, review]) };
        let roots = self.fetch_rows(&self.roots(links.only(RECORDS), records)?, &links.only([RECORDS[0]]), 0)?;
        let (parts, links) = (self.parts(&[&links]), links.beside(roots));
        let done = self.exchange(vec![(&links, Route::Number(TYPES.len()))], EnforceCardinality(limit), parts)?;
        self.in_order([done.rows(0, &TYPES), Rows::chain([review, done.rows(1, &TYPES)])])
    }

    fn in_order(&self, pairs: [Rows; 2]) -> Result<[Rows; 2]> {
        let lefts = Rows::chain(pairs.clone()).only([RECORDS[0]]);
        let parts = self.parts(&[&lefts]);
        let route = Route::Range(vec![RECORDS[0]], self.ranges(&lefts, KeyOrder::OfGroups, parts)?);
        let done = self.exchange(pairs.iter().map(|rows| (rows, route.clone())).collect(), OrderPairs, parts)?;
        Ok([0, 1].map(|table| done.rows(table, &TYPES)))
    }
}
