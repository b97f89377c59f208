//! Reading and writing the rows of a table by their numbers.

use arrow::array::UInt32Array;
use hil_columns::batch_len;
use hil_engine::rows::{Rows, take_all};
use hil_transform::failure::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::ints;
use super::leaves::Leaves;
use super::route::{Owners, Route};
use crate::job::{Remote, Stage};
use crate::task::Task;

/// It is sent the numbers of wanted rows, each with a place. It has those rows, with their numbers first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer(Owners);

impl Answer {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (asked, own) = (task.received(0)?, task.own(0)?);
        let rows = ints(&asked[0]).iter().map(|number| (number - ints(&own[0])[0]) as u32);
        let answers = [vec![asked[1].clone()], take_all(&own[1..], &rows.collect())?].concat();
        Route::Owner(0, self.0.clone()).send(task, 0, &answers)
    }
}

/// It has some places, and is sent tables of rows that each start with one. A place that gets no row is null.
#[derive(Serialize, Deserialize)]
pub(crate) struct Place;

impl Place {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (places, lengths) = (task.own(0)?, task.own[0].batches.iter().map(|batch| batch_len(batch)).collect_vec());
        let places = ints(&places[0]);
        for table in 0..task.tables_received() {
            let (columns, mut rows) = (task.received(table)?, vec![None; places.len()]);
            ints(&columns[0]).iter().zip(0..).for_each(|(place, row)| rows[(place - places[0]) as usize] = Some(row));
            let mut rows = rows.into_iter();
            for &length in &lengths {
                task.keep_rows(table, &columns[1..], &rows.by_ref().take(length).collect::<UInt32Array>())?;
            }
        }
        Ok(())
    }
}

impl Remote {
    /// The last stage of a job whose results line up with `layout`, and which of its parts has each place.
    pub(super) fn placing(&self, layout: &Rows) -> (Stage, Owners) {
        let (places, parts) = (layout.numbers(0), self.parts(&[layout]));
        (Stage::over(Place, &[&places], parts), Owners::of(&[&places], parts, 0))
    }

    /// The rows of `table` that have `numbers`, which count from `first`, in batches as long as theirs. Null gives nulls.
    pub(crate) fn fetch_rows(&self, table: &Rows, numbers: &Rows, first: i64) -> Result<Rows> {
        let leaves = Leaves::of(table);
        let moved = leaves.rows();
        if moved.types.is_empty() || numbers.batches.is_empty() {
            return Ok(leaves.restored(numbers));
        }
        let (asked, own) = (numbers.clone().beside(numbers.numbers(0)), table.numbers(first).beside(moved.clone()));
        let (parts, (place, askers)) = (self.parts(&[&own]), self.placing(numbers));
        let ask = self.dispatch(vec![(&asked, Route::Owner(0, Owners::of(&[&own], parts, first)))]);
        let [.., placed] = self.run([ask, Stage::over(Answer(askers), &[&own], parts), place])?;
        Ok(leaves.restored(&placed.rows(0, &moved.types)))
    }

    /// Puts each of `rows` at the place in `layout` that its first column gives, from 0.
    pub(super) fn scatter(&self, rows: &Rows, layout: &Rows) -> Result<Rows> {
        let (place, owners) = self.placing(layout);
        let [_, placed] = self.run([self.dispatch(vec![(rows, Route::Owner(0, owners))]), place])?;
        Ok(placed.rows(0, &rows.types[1..]))
    }
}

/// The rows of `all` from `start`, where it has those of `table` in the same batches.
pub(super) fn portion(table: &Rows, all: &Rows, start: usize) -> Rows {
    let starts = all.batches.iter().scan(0, |next, batch| Some(std::mem::replace(next, *next + batch_len(batch))));
    let mut own = all.batches.iter().zip(starts).filter(|&(batch, first)| first >= start && batch_len(batch) > 0);
    let empty = || all.types.iter().map(|ty| arrow::array::new_empty_array(&ty.data_type()).into()).collect();
    let batch = |like: &Vec<_>| if batch_len(like) > 0 { own.next().map(|own| own.0.clone()) } else { Some(empty()) };
    Rows { types: all.types.clone(), batches: table.batches.iter().filter_map(batch).collect() }
}
