//! Taking Arrow's lists apart, and building them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use itertools::Itertools;

use crate::failure::Result;
use crate::types::element_field;

/// The places in `list.values()` of each row's elements.
pub fn ranges(list: &ListArray) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..list.len()).map(|row| range(list, row))
}

pub fn range(list: &ListArray, row: usize) -> Range<usize> {
    if list.is_null(row) { 0..0 } else { list.offsets()[row] as usize..list.offsets()[row + 1] as usize }
}

pub fn build(
    lengths: impl IntoIterator<Item = usize>,
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(Arc::new(ListArray::try_new(
        element_field(values.data_type().clone()),
        OffsetBuffer::from_lengths(lengths),
        values,
        nulls,
    )?))
}

/// Lists of the elements that `choose` appends, given each row's range.
pub(crate) fn rebuild(list: &ListArray, mut choose: impl FnMut(Range<usize>, &mut Vec<u32>)) -> Result<ArrayRef> {
    let mut chosen = Vec::new();
    let lengths = ranges(list).map(|range| {
        let before = chosen.len();
        choose(range, &mut chosen);
        chosen.len() - before
    });
    let lengths = lengths.collect_vec();
    build(lengths, take(list.values(), &UInt32Array::from(chosen), None)?, list.nulls().cloned())
}

/// The same lists with no values that belong to none of them, so that two lists of one shape line up.
pub fn compact(array: &ArrayRef) -> Result<ListArray> {
    let list = array.as_list::<i32>();
    if ranges(list).map(|range| range.len()).sum::<usize>() == list.values().len() {
        return Ok(list.clone());
    }
    Ok(rebuild(list, |range, chosen| chosen.extend(range.map(|place| place as u32)))?.as_list().clone())
}

/// The row of each element.
pub fn parents(list: &ListArray) -> UInt32Array {
    let mut rows = Vec::with_capacity(list.values().len());
    ranges(list).zip(0..).for_each(|(range, row)| rows.extend(range.map(|_| row)));
    rows.into()
}

/// The texts in one row of a list of texts.
pub fn texts(list: &ListArray, row: usize) -> impl Iterator<Item = &str> {
    let texts = list.values().as_string_view();
    range(list, row).filter(|&place| texts.is_valid(place)).map(|place| texts.value(place))
}
