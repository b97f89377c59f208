//! The sorted neighbourhood of Hernández and Stolfo (1995).

use arrow::array::{Array, ArrayRef};
use arrow::compute::concat;
use arrow::row::{RowConverter, SortField};
use itertools::Itertools;
use rayon::prelude::*;

use crate::{Result, Sizes};

/// Each row with the next `n` in the order of the key, both tables sorted together.
pub(super) fn pairs(tables: &[Vec<ArrayRef>], n: usize, sizes: Sizes, records: &[u32]) -> Result<Vec<(u32, u32)>> {
    let whole = |part: usize| concat(&tables.iter().map(|parts| parts[part].as_ref()).collect_vec());
    let parts: Vec<ArrayRef> = (0..tables[0].len()).map(whole).try_collect()?;
    let fields = parts.iter().map(|part| SortField::new(part.data_type().clone())).collect();
    let keys = RowConverter::new(fields)?.convert_columns(&parts)?;
    let nulls = parts.iter().filter_map(|part| part.logical_nulls()).collect_vec();
    let present = (0..records.len() as u32).filter(|&row| nulls.iter().all(|nulls| nulls.is_valid(row as usize)));
    // The start of its key is beside each row, and settles most comparisons with no cache miss.
    let start = |key: &[u8]| u128::from_be_bytes(std::array::from_fn(|place| key.get(place).copied().unwrap_or(0)));
    let mut rows = present.map(|row| (start(keys.row(row as usize).data()), row)).collect_vec();
    let rest = |row: u32| (keys.row(row as usize), records[row as usize], row);
    rows.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| rest(a.1).cmp(&rest(b.1))));
    let rows = rows.into_iter().map(|(_, row)| row).collect_vec();

    let is_left = |row: u32| (row as usize) < sizes.right_start();
    let following =
        rows.iter().enumerate().flat_map(|(place, &a)| rows[place + 1..].iter().take(n).map(move |&b| (a, b)));
    Ok(following.filter(|&(a, b)| sizes.is_one_table() || is_left(a) != is_left(b)).collect())
}
