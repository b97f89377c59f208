//! Kernels of the operators on lists.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, ListArray, StringViewArray, UInt32Array,
    make_comparator, new_empty_array,
};
use arrow::compute::{interleave, take};
use arrow::datatypes::{Float64Type, Int64Type};
use arrow::row::{RowConverter, SortField};
use hil_fusion::Taxonomy;
use hil_fusion::combine::Statistic;
use hil_fusion::resolve::{Function, pick_from_lists};
use itertools::Itertools;

use super::Direction;
use super::scalars::{NULLS_LAST, sort_key};
use crate::arrays::{build, compact, range, ranges, rebuild, texts};
use crate::failure::Result;
use crate::types::Type;

pub(super) fn with_values(list: &ListArray, values: ArrayRef) -> Result<ArrayRef> {
    build(ranges(list).map(|range| range.len()), values, list.nulls().cloned())
}

pub(super) fn from_columns(columns: &[ArrayRef], ty: &Type, rows: usize) -> Result<ArrayRef> {
    let values = if columns.is_empty() {
        new_empty_array(&ty.element().unwrap_or(&Type::Null).data_type())
    } else if let [only] = columns {
        only.clone()
    } else {
        let places = (0..rows).flat_map(|row| (0..columns.len()).map(move |column| (column, row))).collect_vec();
        interleave(&columns.iter().map(AsRef::as_ref).collect_vec(), &places)?
    };
    build(std::iter::repeat_n(columns.len(), rows), values, None)
}

pub(super) fn flatten(array: &ArrayRef) -> Result<ArrayRef> {
    let outer = compact(array)?;
    let inner = compact(outer.values())?;
    let lengths = ranges(&outer).map(|range| (inner.offsets()[range.end] - inner.offsets()[range.start]) as usize);
    build(lengths, inner.values().clone(), outer.nulls().cloned())
}

pub(super) fn keep(array: &ArrayRef, flags: &ArrayRef) -> Result<ArrayRef> {
    let flags = compact(flags)?;
    let flags = flags.values().as_boolean();
    rebuild(&compact(array)?, |range, chosen| {
        chosen.extend(range.filter(|&place| flags.is_valid(place) && flags.value(place)).map(|place| place as u32));
    })
}

pub(super) fn sort(arrays: &[ArrayRef], directions: &[Direction]) -> Result<ArrayRef> {
    let comparator = |(keys, &direction): (_, &Direction)| {
        let keys = compact(keys)?;
        Ok(make_comparator(keys.values(), keys.values(), direction.into())?)
    };
    let comparators = arrays[1..].iter().zip(directions).map(comparator).collect::<Result<Vec<_>>>()?;
    let order = |&a: &usize, &b: &usize| {
        comparators.iter().fold(std::cmp::Ordering::Equal, |order, next| order.then_with(|| next(a, b)))
    };
    rebuild(&compact(&arrays[0])?, |range, chosen| chosen.extend(range.sorted_by(order).map(|place| place as u32)))
}

pub(super) fn first(array: &ArrayRef, counts: &ArrayRef) -> Result<ArrayRef> {
    let mut counts = counts.as_primitive::<Int64Type>().iter().map(|count| count.unwrap_or(0).max(0) as usize);
    rebuild(array.as_list(), |range, chosen| {
        chosen.extend(range.take(counts.next().unwrap_or(0)).map(|place| place as u32))
    })
}

/// The first of each value, without nulls.
pub(super) fn distinct(array: &ArrayRef) -> Result<ArrayRef> {
    let list = compact(array)?;
    let keys = sort_key(std::slice::from_ref(list.values()))?;
    let keys = keys.as_binary::<i32>();
    rebuild(&list, |range, chosen| {
        let (start, is_short) = (range.start, range.len() <= 8);
        let present = range.filter(|&place| list.values().is_valid(place));
        if is_short {
            let is_first = |&place: &usize| (start..place).all(|earlier| keys.value(earlier) != keys.value(place));
            chosen.extend(present.filter(is_first).map(|place| place as u32));
        } else {
            chosen.extend(present.unique_by(|&place| keys.value(place)).map(|place| place as u32));
        }
    })
}

pub(super) fn unique(array: &ArrayRef, keys: &ArrayRef) -> Result<ArrayRef> {
    let keys = compact(keys)?;
    let converter = RowConverter::new(vec![SortField::new(keys.values().data_type().clone())])?;
    let keys = converter.convert_columns(std::slice::from_ref(keys.values()))?;
    rebuild(&compact(array)?, |range, chosen| {
        let sorted = range.map(|place| (keys.row(place), place as u32)).sorted_unstable();
        chosen.extend(sorted.dedup_by(|a, b| a.0 == b.0).map(|(_, place)| place));
    })
}

pub(super) fn element(array: &ArrayRef, positions: &ArrayRef) -> Result<ArrayRef> {
    let list = array.as_list::<i32>();
    let place = |(mut range, position): (Range<usize>, Option<i64>)| {
        let position = position?;
        if position < 0 { range.nth_back(!position as usize) } else { range.nth(position as usize) }
            .map(|place| place as u32)
    };
    let places: UInt32Array = ranges(list).zip(positions.as_primitive::<Int64Type>()).map(place).collect();
    Ok(take(list.values(), &places, None)?)
}

pub(super) fn positions(array: &ArrayRef) -> Result<ArrayRef> {
    let list = array.as_list::<i32>();
    with_values(list, Arc::new(Int64Array::from_iter_values(ranges(list).flat_map(|range| 0..range.len() as i64))))
}

/// As in SQL, a value that is not found beside a null gives null. One list may serve all rows.
pub(super) fn contains(values: &ArrayRef, array: &ArrayRef) -> Result<ArrayRef> {
    let list = array.as_list::<i32>();
    let order = make_comparator(values, list.values(), NULLS_LAST)?;
    let truth = |row: usize| {
        let list_row = row.min(list.len() - 1);
        let places = range(list, list_row);
        if list.is_null(list_row) || values.is_null(row) && !places.is_empty() {
            return None;
        }
        let found = places.clone().any(|place| order(row, place).is_eq());
        (found || places.into_iter().all(|place| list.values().is_valid(place))).then_some(found)
    };
    Ok(Arc::new((0..values.len()).map(truth).collect::<BooleanArray>()))
}

pub(super) fn pick(function: &Function, arrays: &[ArrayRef]) -> Result<ArrayRef> {
    let keys = arrays.get(1).map(compact).transpose()?.map(|keys| keys.values().clone());
    Ok(pick_from_lists(&compact(&arrays[0])?, keys, function.clone())?)
}

pub(super) fn statistic(statistic: Statistic, array: &ArrayRef) -> Result<ArrayRef> {
    let list = array.as_list::<i32>();
    let (numbers, mut present) = (list.values().as_primitive::<Float64Type>(), Vec::new());
    let of = |range: Range<usize>| {
        present.clear();
        present.extend(range.filter(|&place| numbers.is_valid(place)).map(|place| numbers.value(place)));
        statistic.of(&mut present)
    };
    Ok(Arc::new(ranges(list).map(of).collect::<Float64Array>()))
}

pub(super) fn common_ancestor(taxonomy: &Taxonomy, array: &ArrayRef) -> Result<ArrayRef> {
    let list = array.as_list::<i32>();
    Ok(Arc::new((0..list.len()).map(|row| taxonomy.common_ancestor(texts(list, row))).collect::<StringViewArray>()))
}
