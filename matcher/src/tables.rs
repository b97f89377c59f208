//! The records of a link, which are fetched a partition at a time so that they need not fit in memory.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use itertools::Itertools;
use rayon::prelude::*;

use crate::limits::BATCH_PAIRS;
use crate::program::{Operand, Program, Side};
use crate::row_set::{Numbering, RowSet};
use crate::{Column, Fallback, Pair, Records, Result, Scorer, Sizes};

/// The per-record columns of one side, worked out when they are asked for.
pub trait Table: Sync {
    fn batch_sizes(&self) -> Vec<usize>;

    fn batch(&self, batch: usize, column: usize) -> Result<ArrayRef>;

    /// Some columns of some rows, which ascend.
    fn gather(&self, columns: &[usize], rows: &[u32]) -> Result<Vec<Column>>;
}

impl Table for Vec<ArrayRef> {
    fn batch_sizes(&self) -> Vec<usize> {
        self.iter().take(1).map(|column| column.len()).collect()
    }

    fn batch(&self, _: usize, column: usize) -> Result<ArrayRef> {
        Ok(self[column].clone())
    }

    fn gather(&self, columns: &[usize], rows: &[u32]) -> Result<Vec<Column>> {
        let rows = UInt32Array::from(rows.to_vec());
        columns.iter().map(|&column| Ok(take(&self[column], &rows, None)?.into())).collect()
    }
}

/// One table to deduplicate, or two to link. Rows are numbered straight through both, unless they are in a [`Pair`].
pub struct Tables<'a> {
    sides: [&'a dyn Table; 2],
    fallback: &'a dyn Fallback,
    pub(crate) sizes: Sizes,
    /// About how many rows a partition may have. No result depends on it.
    pub(crate) partition_rows: usize,
}

impl<'a> Tables<'a> {
    pub fn new(left: &'a dyn Table, right: Option<&'a dyn Table>, fallback: &'a dyn Fallback) -> Self {
        let rows = |table: &dyn Table| table.batch_sizes().into_iter().sum();
        let sizes = Sizes { left: rows(left), right: right.map(rows) };
        Self { sides: [left, right.unwrap_or(left)], fallback, sizes, partition_rows: usize::MAX }
    }

    #[must_use]
    pub fn in_partitions_of(self, partition_rows: usize) -> Self {
        Self { partition_rows, ..self }
    }

    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// Gives `work` the first row of each batch of a side, and some of its columns.
    pub(crate) fn map_batches<T: Send>(
        &self,
        side: Side,
        columns: &[usize],
        work: impl Fn(u32, usize, &[ArrayRef]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let table = self.sides[side as usize];
        let mut next = if side == Side::Right { self.sizes.right_start() } else { 0 };
        let span = |rows: usize| {
            next += rows;
            ((next - rows) as u32, rows)
        };
        let spans = table.batch_sizes().into_iter().map(span).collect_vec();
        let batch = |(batch, (start, rows))| {
            work(start, rows, &columns.iter().map(|&column| table.batch(batch, column)).collect::<Result<Vec<_>>>()?)
        };
        spans.into_par_iter().enumerate().with_max_len(1).map(batch).collect()
    }

    /// Some columns of some rows of a side, which are numbered within it.
    pub(crate) fn arrays(&self, side: Side, columns: &[usize], rows: &[u32]) -> Result<Vec<ArrayRef>> {
        let columns = self.sides[side as usize].gather(columns, rows)?;
        columns.iter().map(|column| column.take(0..rows.len() as u32)).collect()
    }

    /// The columns of each table, whole.
    pub(crate) fn whole(&self, parts: &[(usize, usize)]) -> Result<Vec<Vec<ArrayRef>>> {
        let (lefts, rights): (Vec<_>, Vec<_>) = parts.iter().copied().unzip();
        let sides = [(Side::Left, lefts), (Side::Right, rights)].into_iter();
        let whole = |(side, columns): (Side, Vec<usize>)| {
            self.arrays(side, &columns, &(0..self.sizes.rows(side) as u32).collect_vec())
        };
        sides.take(if self.sizes.is_one_table() { 1 } else { 2 }).map(whole).collect()
    }

    pub(crate) fn no_rows(&self) -> RowSet {
        RowSet::new(self.sizes.total_rows())
    }

    pub(crate) fn rows_of(&self, pair: &Pair) -> [u32; 2] {
        [pair.left, pair.right + self.sizes.right_start() as u32]
    }

    /// Asks for every row of what `program` reads, for tables that keep what they have worked out.
    pub fn gather_all(&self, program: &Program) -> Result<()> {
        self.records(program, &(0..self.sizes.total_rows() as u32).collect_vec()).map(drop)
    }

    /// What `program` reads of some rows, which ascend.
    fn records(&self, program: &Program, rows: &[u32]) -> Result<Records> {
        let (lefts, rights) = rows.split_at(rows.partition_point(|&row| (row as usize) < self.sizes.left));
        let rights = rights.iter().map(|row| row - self.sizes.left as u32).collect_vec();
        let sizes = Sizes { left: lefts.len(), right: self.sizes.right.map(|_| rights.len()) };
        let operands = program.operands(self.fallback).into_iter().map(|operand| sizes.stored(operand)).unique();
        let (mut records, operands) = (Records { sizes, columns: Default::default() }, operands.collect_vec());
        for (side, rows) in [(Side::Left, lefts), (Side::Right, &rights)] {
            let columns = operands.iter().filter(|operand| operand.side == side).map(|operand| operand.column);
            let columns = columns.collect_vec();
            let gathered = self.sides[side as usize].gather(&columns, rows)?;
            records.columns.extend(columns.into_iter().map(|column| Operand { side, column }).zip(gathered));
        }
        Ok(records)
    }

    /// Fetches what `program` needs of `rows`.
    pub(crate) fn partition<'p>(&'p self, program: &'p Program, rows: RowSet) -> Result<Partition<'p>> {
        let numbering = rows.numbered();
        let records = self.records(program, &numbering.rows)?;
        let sizes = records.sizes;
        let right_starts = [self.sizes, sizes].map(|sizes| sizes.right_start() as u32);
        Ok(Partition {
            scorer: Scorer::new(program, records, self.fallback)?,
            numbering,
            right_starts,
            is_whole: sizes == self.sizes,
        })
    }

    /// Runs `work` on each [`BATCH_PAIRS`] of `pairs`, which it gets as its scorer numbers them.
    pub(crate) fn map_pairs<T: Send>(
        &self,
        program: &Program,
        pairs: &[Pair],
        work: impl Fn(&Scorer, &[Pair]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (mut batches, mut results) = (pairs.chunks(BATCH_PAIRS).peekable(), Vec::new());
        while batches.peek().is_some() {
            let (mut rows, mut taken) = (self.no_rows(), Vec::new());
            while let Some(batch) = batches.next_if(|_| rows.len() < self.partition_rows) {
                batch.iter().flat_map(|pair| self.rows_of(pair)).for_each(|row| rows.insert(row));
                taken.push(batch);
            }
            // The columns of nearly all rows cost as much as those of all, which a table can keep for the next call.
            if self.partition_rows == usize::MAX && 5 * rows.len() >= 4 * self.sizes.total_rows() {
                (0..self.sizes.total_rows() as u32).for_each(|row| rows.insert(row));
            }
            let partition = self.partition(program, rows)?;
            let batch =
                |pairs: &[Pair]| work(&partition.scorer, &pairs.iter().map(|&pair| partition.own(pair)).collect_vec());
            results.extend(taken.into_par_iter().with_max_len(1).map(batch).collect::<Result<Vec<_>>>()?);
        }
        Ok(results)
    }
}

/// A scorer for some of the rows.
pub(crate) struct Partition<'a> {
    pub scorer: Scorer<'a>,
    numbering: Numbering,
    /// Among all rows, and among these.
    right_starts: [u32; 2],
    is_whole: bool,
}

impl Partition<'_> {
    /// A pair of the tables' rows, as the scorer numbers them.
    #[inline]
    pub fn own(&self, pair: Pair) -> Pair {
        if self.is_whole {
            return pair;
        }
        let [all, own] = self.right_starts;
        Pair { left: self.numbering.number(pair.left), right: self.numbering.number(pair.right + all) - own, ..pair }
    }

    /// The tables' numbers for two of the scorer's rows.
    pub fn outer(&self, left: u32, right: u32) -> (u32, u32) {
        let [all, own] = self.right_starts;
        (self.numbering.rows[left as usize], self.numbering.rows[(right + own) as usize] - all)
    }
}
