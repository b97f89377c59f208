//! Sending the rows of tables to the parts that they belong in.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use hil_engine::relational::{Nulls, converter, hash_parts, with_one_zero};
use hil_engine::rows::Rows;
use hil_transform::expr::Direction;
use hil_transform::failure::Result;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Work, part_of};
use crate::job::{Done, Remote, Stage, split};
use crate::task::Task;

const SAMPLES_PER_PART: usize = 64;

/// Keys that agree this far stay in one part.
const BOUND_BYTES: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Route {
    /// Rows that agree on these columns meet.
    Hash(Vec<usize>, Nulls),
    /// The same for a column of integers, where a row with null goes nowhere.
    Number(usize),
    /// The parts are in the order of these columns.
    Range(Vec<usize>, Ranges),
    /// To the part that has the row whose number is in this column. A row with null goes nowhere.
    Owner(usize, Owners),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum KeyOrder {
    OfRows(Vec<Direction>),
    /// Ascending, with the keys of one group as one.
    OfGroups,
}

impl KeyOrder {
    fn bytes(&self, types: &[Type], keys: &[ArrayRef]) -> Result<arrow::row::Rows> {
        Ok(match self {
            Self::OfRows(directions) => converter(types, directions)?.convert_columns(keys)?,
            Self::OfGroups => {
                converter(types, &vec![Direction::default(); types.len()])?.convert_columns(&with_one_zero(keys))?
            }
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ranges {
    types: Vec<Type>,
    order: KeyOrder,
    /// Where each part but the first starts.
    bounds: Vec<Vec<u8>>,
}

/// Which part of a stage over some tables has each of their rows, numbered straight through.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Owners(Vec<(i64, usize)>);

impl Owners {
    pub fn of(tables: &[&Rows], parts: usize, first: i64) -> Self {
        let runs = tables.iter().flat_map(|rows| split(rows, parts).into_iter().enumerate());
        let starts =
            runs.scan(first, |next, (part, run)| Some((std::mem::replace(next, *next + run.len() as i64), part)));
        Self(starts.collect())
    }

    /// Of several runs that start at one row, only the last has any.
    pub fn part(&self, row: i64) -> usize {
        self.0[self.0.partition_point(|&(start, _)| start <= row) - 1].1
    }
}

impl Route {
    /// Each row that goes anywhere, with its part.
    fn destinations(&self, columns: &[ArrayRef], parts: usize) -> Result<Vec<(usize, usize)>> {
        let only = |keys: &[usize]| keys.iter().map(|&key| columns[key].clone()).collect_vec();
        let by_number = |column: usize, part: &dyn Fn(i64) -> usize| {
            let numbers = columns[column].as_primitive::<Int64Type>().iter().enumerate();
            numbers.filter_map(|(row, number)| Some((row, part(number?)))).collect()
        };
        Ok(match self {
            Self::Number(column) => by_number(*column, &|number| part_of(number, parts)),
            Self::Owner(column, owners) => by_number(*column, &|number| owners.part(number)),
            _ if parts == 1 => (0..columns[0].len()).map(|row| (row, 0)).collect(),
            Self::Hash(keys, nulls) => {
                hash_parts(&only(keys), parts, *nulls)?.into_iter().map_into().enumerate().collect()
            }
            Self::Range(keys, Ranges { types, order, bounds }) => {
                let keys = order.bytes(types, &only(keys))?;
                keys.iter().map(|key| bounds.partition_point(|bound| **bound <= *key.data())).enumerate().collect()
            }
        })
    }

    pub fn send(&self, task: &mut Task, table: usize, columns: &[ArrayRef]) -> Result<()> {
        let destinations = self.destinations(columns, task.destinations)?;
        task.send(table, columns, destinations)
    }
}

/// Sends each of its tables by its route.
#[derive(Serialize, Deserialize)]
pub(crate) struct Dispatch(pub(super) Vec<Route>);

impl Dispatch {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        self.0.iter().enumerate().try_for_each(|(table, route)| route.send(task, table, &task.own(table)?))
    }
}

/// Notes one key in so many.
#[derive(Serialize, Deserialize)]
pub(crate) struct SampleKeys(KeyOrder, usize);

impl SampleKeys {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let Self(order, stride) = self;
        let keys = order.bytes(&task.own[0].types, &task.own(0)?)?;
        let sample = keys.iter().skip(stride / 2).step_by(*stride);
        task.note(&sample.map(|key| key.data()[..key.data().len().min(BOUND_BYTES)].to_vec()).collect_vec())
    }
}

impl Remote {
    /// Cuts the order of `keys` into at most `parts` runs of about as many rows. Equal keys are in one.
    pub(super) fn ranges(&self, keys: &Rows, order: KeyOrder, parts: usize) -> Result<Ranges> {
        let mut sample: Vec<Vec<u8>> = Vec::new();
        if parts > 1 {
            let stride = keys.len() / (parts * SAMPLES_PER_PART) + 1;
            sample = self.map(SampleKeys(order.clone(), stride), &[keys])?.notes::<Vec<_>>()?.concat();
            sample.sort_unstable();
        }
        let bounds = (1..parts).filter_map(|part| sample.get(part * sample.len() / parts)).cloned().collect();
        Ok(Ranges { types: keys.types.clone(), order, bounds })
    }

    /// The first stage of a job, which sends these tables.
    pub(super) fn dispatch(&self, tables: Vec<(&Rows, Route)>) -> Stage {
        let (tables, routes): (Vec<_>, _) = tables.into_iter().unzip();
        Stage::over(Dispatch(routes), &tables, self.parts(&tables))
    }

    /// Sends `tables` to so many parts, each of which then does `work`.
    pub(super) fn exchange(&self, tables: Vec<(&Rows, Route)>, work: impl Into<Work>, parts: usize) -> Result<Done> {
        let [_, done] = self.run([self.dispatch(tables), Stage::receiving(work, parts)])?;
        Ok(done)
    }
}
