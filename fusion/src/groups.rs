//! Rows gathered by their id.

use rayon::prelude::*;

use crate::cells::Cells;

pub(crate) struct Groups {
    rows: Vec<u32>,
    bounds: Vec<u32>,
}

impl Groups {
    /// Groups come in the order of their first rows. A row whose id is null is a group of its own.
    pub fn by_id(ids: &Cells, row_count: usize) -> Self {
        let mut rows: Vec<u32> = (0..row_count as u32).collect();
        let codes = ids.codes(&rows);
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
        Self { bounds: [0].into_iter().chain(ends).collect(), rows }
    }

    /// Runs of rows, such as the elements of lists.
    pub fn consecutive(bounds: Vec<u32>) -> Self {
        Self { rows: (0..bounds.last().copied().unwrap_or(0)).collect(), bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn get(&self, group: usize) -> &[u32] {
        &self.rows[self.bounds[group] as usize..self.bounds[group + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|group| self.get(group))
    }

    pub fn sort_each(&mut self, order: impl Fn(u32, u32) -> std::cmp::Ordering + Sync) {
        let mut rest = self.rows.as_mut_slice();
        let groups = self.bounds.windows(2).filter_map(|bounds| rest.split_off_mut(..(bounds[1] - bounds[0]) as usize));
        let several: Vec<&mut [u32]> = groups.filter(|group| group.len() > 1).collect();
        several.into_par_iter().for_each(|group| group.sort_by(|&a, &b| order(a, b)));
    }
}
