//! For levels that go by frequency: each row gets the count of its value, so that no table of all values travels.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use hil_columns::load_all;
use hil_engine::rows::Rows;
use hil_engine::scan::Scan;
use hil_matcher::program::{Comparison, Operand, Relation, Side};
use hil_matcher::{Frequencies, value_hash};
use hil_transform::expr::Expr;
use hil_transform::failure::Result;
use hil_transform::plan::{Aggregator, Pipeline, RowOperator};
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::fetch::portion;
use super::link::Sides;
use super::route::{Owners, Route};
use super::{int_column, ints};
use crate::job::{Remote, Stage};
use crate::task::Task;

/// Each of its tables has rows' numbers and texts. It sends their hashes and numbers.
#[derive(Serialize, Deserialize)]
pub(crate) struct SendValues;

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
pub(crate) struct CountValues {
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
            received
                .iter()
                .flat_map(|columns| ints(&columns[0]))
                .for_each(|&hash| *counts.entry(hash).or_default() += 1);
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

#[derive(Clone)]
pub(super) struct Counts {
    totals: Arc<Frequencies>,
    columns: Vec<(Side, Rows)>,
}

impl Counts {
    /// Gives a comparison its frequencies, as more columns of `sides`.
    pub fn add_to(&self, comparison: &mut Comparison, (a, b): (Operand, Operand), sides: &mut Sides) {
        let columns =
            self.columns.iter().map(|(side, counts)| sides.columns.add(*side, counts.clone()).column).collect_vec();
        comparison.frequencies = Some(self.totals.clone());
        comparison.counts =
            Some((Operand { column: columns[0], ..a }, Operand { column: columns[columns.len() - 1], ..b }));
    }
}

impl Remote {
    /// Nothing is held of a value that is not shared.
    pub(crate) fn count_shared_values(&self, rows: &Rows) -> Result<Vec<(u64, i64)>> {
        let only = |rows: &Rows, condition| {
            self.run_pipeline(rows, &Pipeline(vec![RowOperator::Filter(condition)]), &rows.types)
        };
        let distinct = self.aggregate_parts(&only(rows, rows.expr(0).null_test().negated())?, 3, &[])?;
        let counts = self.aggregate_parts(&distinct, 1, &[Aggregator::Count.of(0, Type::Int)])?;
        let mut shared = Vec::new();
        for batch in only(&counts, counts.expr(1).compare(Relation::Greater, Expr::int(1)))?.batches {
            let columns = load_all(&batch)?;
            shared.extend(
                columns[0].as_string_view().iter().flatten().map(value_hash).zip(ints(&columns[1]).iter().copied()),
            );
        }
        Ok(shared)
    }

    /// For each of `compared`: the totals, and the counts of the rows of its one or two columns.
    pub(super) fn count_values(&self, compared: &[(Operand, Operand)], sides: &Sides) -> Result<Vec<Counts>> {
        let (mut counted, mut subjects) = (Vec::<Operand>::new(), Vec::new());
        for &(a, b) in compared {
            let first = counted.len();
            counted.extend([a, b].into_iter().unique_by(|operand| (sides.place(operand.side), operand.column)));
            subjects.push((first..counted.len()).collect_vec());
        }
        if counted.is_empty() {
            return Ok(Vec::new());
        }
        let texts = |operand: &Operand| sides.numbers(operand.side).beside(sides.column(*operand));
        let (tables, layout) = (counted.iter().map(texts).collect_vec(), &sides.records.of_rows);
        let (parts, (place, owners)) = (self.parts(&[layout]), self.placing(layout));
        let send = Stage::over(SendValues, &tables.iter().collect_vec(), parts);
        let count = Stage::receiving(CountValues { subjects: subjects.clone(), owners }, parts);
        let [_, count, placed] = self.run([send, count, place])?;

        let column = |&table: &usize| {
            let side = counted[table].side;
            (side, portion(&tables[table], &placed.rows(table, &[Type::Number]), sides.start(side)))
        };
        let totals = count.notes::<Vec<(u64, u64)>>()?;
        let counts = |(place, tables): (usize, &Vec<usize>)| {
            let (total, squares) =
                totals.iter().fold((0, 0), |sums, part| (sums.0 + part[place].0, sums.1 + part[place].1));
            Counts {
                totals: Arc::new(Frequencies::of_totals(total, squares)),
                columns: tables.iter().map(column).collect(),
            }
        };
        Ok(subjects.iter().enumerate().map(counts).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ScanChunks(Scan);

impl ScanChunks {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let found = self.0.of_all(&task.own[0])?;
        task.note(&found)
    }
}

impl Remote {
    pub(crate) fn scan_chunks(&self, scan: &Scan, rows: &Rows) -> Result<Vec<Vec<u8>>> {
        // A job takes longer to start than one part takes to scan.
        if rows.len() <= self.sizing().part_rows {
            return scan.of_all(rows);
        }
        Ok(self.map(ScanChunks(scan.clone()), &[rows])?.notes::<Vec<Vec<u8>>>()?.concat())
    }
}
