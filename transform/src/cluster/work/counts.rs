//! For levels that go by frequency: each row gets the count of its value, so that no table of all values travels.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use hil_matcher::program::{Operand, Program};
use hil_matcher::{Frequencies, value_hash};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::fetch::portion;
use super::link::Sides;
use super::route::{Owners, Route};
use super::{int_column, ints};
use crate::cluster::job::{Remote, Stage};
use crate::cluster::task::Task;
use crate::failure::Result;
use crate::rows::Rows;
use crate::types::Type;

/// Each of its tables has rows' numbers and texts. It sends their hashes and numbers.
#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct SendValues;

impl SendValues {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        for table in 0..task.own.len() {
            let columns = task.own(table)?;
            let hashes = columns[1].as_string_view().iter().map(|text| Some(value_hash(text?) as i64));
            let hashes: ArrayRef = Arc::new(hashes.collect::<arrow::array::Int64Array>());
            Route::Number(0).send(task, table, &[hashes, columns[0].clone()])?;
        }
        Ok(())
    }
}

/// Sends each row its count, if that is over 1. Notes the sum of the counts and of their squares.
#[derive(Serialize, Deserialize)]
pub(in crate::cluster) struct CountValues {
    /// The tables that are counted together.
    subjects: Vec<Vec<usize>>,
    owners: Owners,
}

impl CountValues {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let mut totals = Vec::new();
        for tables in &self.subjects {
            let received: Vec<_> = tables.iter().map(|&table| task.received(table)).try_collect()?;
            let mut counts = foldhash::HashMap::<i64, u64>::default();
            received.iter().flat_map(|own| ints(&own[0])).for_each(|&hash| *counts.entry(hash).or_default() += 1);
            totals.push((counts.values().sum::<u64>(), counts.values().map(|count| count * count).sum::<u64>()));
            for (&table, own) in tables.iter().zip(&received) {
                let counted = ints(&own[1]).iter().zip(ints(&own[0])).map(|(&row, hash)| (row, counts[hash] as f64));
                let (rows, counts): (Vec<_>, Vec<_>) = counted.filter(|&(_, count)| count > 1.0).unzip();
                let columns = [int_column(rows), Arc::new(Float64Array::from(counts))];
                Route::Owner(0, self.owners.clone()).send(task, table, &columns)?;
            }
        }
        task.note(&totals)
    }
}

impl Remote<'_> {
    /// As [`Program::with_frequencies`], with the counts as more columns of `sides`.
    pub(super) fn count_values(&self, program: &mut Program, sides: &mut Sides) -> Result<()> {
        let (mut counted, mut subjects) = (Vec::<Operand>::new(), Vec::new());
        for (_, (a, b)) in program.lacking_frequencies() {
            let first = counted.len();
            counted.extend([a, b].into_iter().unique_by(|own| (sides.place(own.side), own.column)));
            subjects.push((first..counted.len()).collect_vec());
        }
        if counted.is_empty() {
            return Ok(());
        }
        let texts = |operand: &Operand| sides.numbers(operand.side).beside(sides.column(*operand));
        let (tables, layout) = (counted.iter().map(texts).collect_vec(), &sides.records.of_rows);
        let (parts, (place, owners)) = (self.parts(&[layout]), self.placing(layout));
        let send = Stage::over(SendValues, &tables.iter().collect_vec(), parts);
        let count = Stage::receiving(CountValues { subjects: subjects.clone(), owners }, parts);
        let [_, count, placed] = self.run([send, count, place])?;

        let mut add = |table: usize| {
            let side = counted[table].side;
            let counts: Rows = portion(&tables[table], &placed.rows(table, &[Type::Number]), sides.start(side));
            sides.features.add(side, counts).column
        };
        let totals = count.notes::<Vec<(u64, u64)>>()?;
        for (place, (comparison, (a, b))) in program.lacking_frequencies().enumerate() {
            let (total, squares) =
                totals.iter().fold((0, 0), |sums, part| (sums.0 + part[place].0, sums.1 + part[place].1));
            let columns = subjects[place].iter().map(|&table| add(table)).collect_vec();
            comparison.frequencies = Some(Arc::new(Frequencies::of_totals(total, squares)));
            comparison.counts =
                Some((Operand { column: columns[0], ..a }, Operand { column: columns[columns.len() - 1], ..b }));
        }
        Ok(())
    }
}
