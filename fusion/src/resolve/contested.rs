//! Where the columns that only choose among rows can make a difference. Elsewhere they need not be worked out.

use std::collections::BTreeSet;

use arrow::array::ArrayRef;
use itertools::Itertools;

use super::{Function, Fusion, Resolution};
use crate::cells::Cells;
use crate::{Groups, Result};

/// What is known of one of a fusion's columns.
pub enum Column {
    /// The place of its values among some arrays.
    Known(usize),
    /// It is yet to be worked out from the arrays in these places, and from nothing else.
    Pending(Vec<usize>),
}

impl Resolution {
    /// The columns that its functions read, each with whether it says which values are the same.
    fn choosers(&self) -> impl Iterator<Item = (usize, bool)> {
        self.chain.iter().filter(|function| !matches!(function, Function::SameRowAs(_))).flat_map(|function| {
            let meaning = match *function {
                Function::ByMeaning(column) | Function::WithoutSwaps { pair: column, .. } => Some(column),
                _ => None,
            };
            function.clone().numbers().map(|&mut column| (column, Some(column) == meaning)).collect_vec()
        })
    }
}

impl Fusion {
    /// The columns that matter even to a group of one row. These cannot be [`Column::Pending`].
    pub fn always_read(&self) -> BTreeSet<usize> {
        let mut columns = BTreeSet::from_iter(self.ids.iter().copied().chain([self.source, self.tie_order.key]));
        for resolution in &self.resolutions {
            columns.insert(resolution.column);
            columns.extend(resolution.chain.iter().filter_map(|function| match *function {
                Function::Trust(column) | Function::DistinctValue { is_own: column, .. } => Some(column),
                Function::ByMeaning(column) => resolution.priority().map(|_| column),
                _ => None,
            }));
        }
        columns
    }

    /// For each pending column, whether each row needs it. In the other rows, null gives the same result.
    ///
    /// A resolution has no use for its pending columns in a group where every row with a value has the same one, and
    /// the same inputs for those columns: they could only tie.
    pub fn contested_rows(&self, columns: &[Column], arrays: &[ArrayRef]) -> Result<Vec<Vec<bool>>> {
        let places = |column: usize| match &columns[column] {
            Column::Known(place) => std::slice::from_ref(place),
            Column::Pending(inputs) => inputs,
        };
        let is_pending = |column: usize| matches!(columns[column], Column::Pending(_));
        let groups = Groups::of(&self.ids.iter().map(|&id| arrays[places(id)[0]].clone()).collect_vec())?;
        let several = groups.iter().filter(|rows| rows.len() > 1).collect_vec();
        let none = |column| vec![false; if is_pending(column) { arrays[0].len() } else { 0 }];
        let mut needed = (0..columns.len()).map(none).collect_vec();
        let mut need = |column: usize, groups: &[&[u32]]| {
            groups.iter().copied().flatten().for_each(|&row| needed[column][row as usize] = true);
        };

        let of_whole_rows =
            self.content.iter().copied().chain(self.tie_order.columns.iter().map(|&(column, _)| column));
        of_whole_rows.filter(|&column| is_pending(column)).for_each(|column| need(column, &several));
        for resolution in &self.resolutions {
            let pending = resolution.choosers().map(|(column, _)| column).filter(|&column| is_pending(column));
            let pending = pending.unique().collect_vec();
            if pending.is_empty() {
                continue;
            }
            let meanings = resolution.choosers().filter_map(|(column, is_meaning)| is_meaning.then_some(column));
            let compared = [resolution.column].into_iter().chain(meanings).chain(pending.iter().copied());
            let compared = compared.flat_map(places).unique();
            let compared: Vec<Cells> = compared.map(|&place| Cells::new(&arrays[place])).try_collect()?;
            let is_contested = |rows: &&[u32]| {
                let candidates = rows.iter().filter(|&&row| compared[0].is_present(row));
                candidates.tuple_windows().any(|(&a, &b)| compared.iter().any(|cells| !cells.are_equal(a, b)))
            };
            let contested = several.iter().copied().filter(is_contested).collect_vec();
            pending.into_iter().for_each(|column| need(column, &contested));
        }
        Ok(needed)
    }
}
