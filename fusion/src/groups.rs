//! Rows gathered by their id.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use rayon::prelude::*;

use crate::Result;
use crate::cells::Cells;

/// So few rows are compared each with each.
const SHORT_RUN: usize = 32;

pub struct Groups {
    rows: Vec<u32>,
    bounds: Vec<u32>,
}

impl Groups {
    /// Groups come in the order of their first rows. A row whose id is null is a group of its own.
    pub fn of(ids: &[ArrayRef]) -> Result<Self> {
        let mut rows: Vec<u32> = (0..ids[0].len() as u32).collect();
        let codes = codes(ids, &rows)?;
        let leader = |&row: &u32| codes[row as usize].checked_sub(1).unwrap_or(row);
        if !rows.is_sorted_by_key(leader) {
            let mut keyed: Vec<(u32, u32)> = rows.iter().map(|row| (leader(row), *row)).collect();
            keyed.par_sort_unstable();
            rows = keyed.into_iter().map(|(_, row)| row).collect();
        }
        let ends = rows.chunk_by(|a, b| leader(a) == leader(b)).scan(0, |end, group| {
            *end += group.len() as u32;
            Some(*end)
        });
        Ok(Self { bounds: [0].into_iter().chain(ends).collect(), rows })
    }

    /// Runs of rows, such as the elements of lists.
    pub(crate) fn consecutive(bounds: Vec<u32>) -> Self {
        Self { rows: (0..bounds.last().copied().unwrap_or(0)).collect(), bounds }
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn get(&self, group: usize) -> &[u32] {
        &self.rows[self.bounds[group] as usize..self.bounds[group + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|group| self.get(group))
    }

    pub(crate) fn sort_each(&mut self, order: impl Fn(u32, u32) -> std::cmp::Ordering + Sync) {
        let mut rest = self.rows.as_mut_slice();
        let groups = self.bounds.windows(2).filter_map(|bounds| rest.split_off_mut(..(bounds[1] - bounds[0]) as usize));
        let several: Vec<&mut [u32]> = groups.filter(|group| group.len() > 1).collect();
        several.into_par_iter().for_each(|group| group.sort_by(|&a, &b| order(a, b)));
    }
}

/// As [`Cells::codes`]. Where the first ids ascend, as those of entities do, only a long run of them needs hashing.
fn codes(ids: &[ArrayRef], rows: &[u32]) -> Result<Vec<u32>> {
    let numbers = ids[0].as_primitive_opt::<Int64Type>().filter(|numbers| numbers.null_count() == 0);
    let Some(sorted) = numbers.map(|numbers| numbers.values()).filter(|numbers| numbers.is_sorted()) else {
        return Ok(Cells::of_all(ids)?.codes(rows));
    };
    let mut codes = Vec::with_capacity(rows.len());
    let others: Vec<Cells> = ids[1..].iter().map(Cells::new).collect::<Result<_>>()?;
    for run in sorted.chunk_by(i64::eq) {
        let start = codes.len();
        let run = &rows[start..start + run.len()];
        if others.is_empty() {
            codes.resize(start + run.len(), start as u32 + 1);
        } else if run.len() <= SHORT_RUN {
            let is_equal = |a: u32, b: u32| others.iter().rev().all(|cells| cells.are_equal(a, b));
            let code = |&row: &u32| {
                run.iter().find(|&&other| other == row || is_equal(row, other)).map_or(0, |first| first + 1)
            };
            let is_whole = |row: &u32| others.iter().all(|cells| cells.is_present(*row));
            codes.extend(run.iter().map(|row| if is_whole(row) { code(row) } else { 0 }));
        } else {
            let own = Cells::of_all(&ids[1..].iter().map(|column| column.slice(start, run.len())).collect::<Vec<_>>())?;
            codes.extend(
                own.codes(&rows[..run.len()]).into_iter().map(|code| if code == 0 { 0 } else { code + start as u32 }),
            );
        }
    }
    Ok(codes)
}
