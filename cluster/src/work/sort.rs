//! Putting rows in order. Each part sorts one range of the keys.

use arrow::array::{ArrayRef, UInt32Array};
use hil_columns::Chunk;
use hil_engine::relational::{converter, sorted};
use hil_engine::rows::{Rows, in_whole_groups_of, take_all};
use hil_matcher::program::Arithmetic;
use hil_transform::expr::{Direction, Expr, Op};
use hil_transform::failure::Result;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::int_column;
use super::leaves::Leaves;
use super::route::{KeyOrder, Route};
use crate::job::Remote;
use crate::task::Task;

/// Of the table that it has, or else was sent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sort {
    types: Vec<Type>,
    keys: Vec<usize>,
    directions: Vec<Direction>,
    limit: Option<usize>,
}

impl Sort {
    /// The columns, and the order of their rows.
    fn order(&self, task: &mut Task) -> Result<(Vec<ArrayRef>, Vec<u32>)> {
        let columns = if task.own.is_empty() { task.received(0) } else { task.own(0) }?;
        let keys = Rows::of_arrays(self.types.clone(), &columns).only(self.keys.iter().copied());
        Ok((columns, sorted(&keys, &self.directions, self.limit)?))
    }

    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (columns, order) = self.order(task)?;
        order.chunks(task.sizing.batch_rows).try_for_each(|rows| task.keep_rows(0, &columns, &rows.to_vec().into()))
    }
}

/// Sorts, and numbers the groups that agree on so many keys from 0, in one more column. Notes how many they are.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rank(Sort, usize);

impl Rank {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (Self(sort, width), (columns, order)) = (self, self.0.order(task)?);
        let own = sort.keys[..*width].iter().map(|&key| (sort.types[key].clone(), columns[key].clone()));
        let (types, keys): (Vec<_>, Vec<_>) = own.unzip();
        let keys = converter(&types, &sort.directions)?.convert_columns(&keys)?;
        let groups = order.chunk_by(|&a, &b| keys.row(a as usize) == keys.row(b as usize));
        let ranked = groups.clone().zip(0..).map(|(rows, rank)| rows.iter().map(move |&row| (row, rank)));
        for batch in in_whole_groups_of(task.sizing.batch_rows, ranked) {
            let mut columns = take_all(&columns, &UInt32Array::from_iter_values(batch.iter().map(|origin| origin.0)))?;
            columns.push(int_column(batch.iter().map(|origin| origin.1)));
            task.keep_batch(0, &columns.into_iter().map(Chunk::from).collect_vec())?;
        }
        task.note(&groups.count())
    }
}

impl Remote {
    /// Ties keep their order.
    pub(crate) fn sort_ranges(&self, rows: &Rows, keys: &[(usize, Direction)], limit: Option<usize>) -> Result<Rows> {
        let (mut leaves, (keys, directions)): (_, (Vec<_>, Vec<_>)) = (Leaves::of(rows), keys.iter().copied().unzip());
        // With the rows' numbers, even a common key is spread over parts.
        let keys = leaves.add(&rows.only(keys.iter().copied()).beside(rows.numbers(0)));
        let (mut rows, directions) = (leaves.rows(), [directions, vec![Direction::default()]].concat());
        let sort = Sort { types: rows.types.clone(), keys: keys.clone(), directions, limit };
        if limit.is_some_and(|limit| limit < self.sizing().part_rows) && self.parts(&[&rows]) > 1 {
            rows = self.map(sort.clone(), &[&rows])?.rows(0, &sort.types);
        }
        let parts = self.parts(&[&rows]);
        let route = Route::Range(
            keys.clone(),
            self.ranges(&rows.only(keys), KeyOrder::OfRows(sort.directions.clone()), parts)?,
        );
        let sorted = self.exchange(vec![(&rows, route)], sort, parts)?.rows(0, &rows.types);
        Ok(leaves.restored(&sorted.first(limit.unwrap_or(usize::MAX))))
    }

    /// Sorts `rows` by `groups` and then by `within`, into batches of whole groups.
    ///
    /// The rows come after a column that numbers the groups from `first`, and with how many those are.
    pub(super) fn ranked(&self, rows: &Rows, groups: &Rows, within: &Rows, first: i64) -> Result<(usize, Rows)> {
        let mut leaves = Leaves::of(rows);
        let group_keys = leaves.add(groups);
        let keys = [group_keys.clone(), leaves.add(within)].concat();
        let (moved, directions) = (leaves.rows(), vec![Direction::default(); keys.len()]);
        let (parts, width) = (self.parts(&[&moved]), moved.types.len());
        let route = Route::Range(group_keys, self.ranges(groups, KeyOrder::OfGroups, parts)?);
        let rank = Rank(Sort { types: moved.types.clone(), keys, directions, limit: None }, groups.types.len());
        let done = self.exchange(vec![(&moved, route)], rank, parts)?;

        let (types, mut before) = ([moved.types, vec![Type::Int]].concat(), 0);
        let parts = done.parts(0, &types).zip(done.notes::<usize>()?).map(|(part, count)| {
            let earlier = Expr::int(first + before as i64);
            before += count;
            let rank = Expr::new(Op::Arithmetic(Arithmetic::Add), [part.expr(width), earlier], Type::Int);
            part.views(&[rank]).beside(leaves.restored(&part))
        });
        let rows = Rows::chain(parts);
        Ok((before, rows))
    }
}
