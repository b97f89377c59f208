//! Integers are exact, or else an error.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array};
use arrow::datatypes::{Float64Type, Int64Type};
use hil_fusion::combine::Statistic;
use hil_lang::Diagnostic;
use hil_storage::render::Plain;
use itertools::Itertools;

use crate::arrays;
use crate::failure::{Failure, Result, overflow};

/// A number holds every integer below this.
const EXACT: f64 = (1_u64 << 53) as f64;

fn rounded(what: impl Display, remedy: &str) -> Failure {
    Diagnostic::error(format!("{what} has more digits than a number holds")).hint(remedy).into()
}

pub(super) fn to_numbers(array: &ArrayRef) -> Result<ArrayRef> {
    let number = |int: i64| match int as f64 {
        number if number as i128 == int.into() => Ok(number),
        _ => Err(rounded(int, "`number(…)` rounds it")),
    };
    Ok(Arc::new(array.as_primitive::<Int64Type>().try_unary::<_, Float64Type, _>(number)?))
}

/// The fraction is dropped.
pub(super) fn from_numbers(array: &ArrayRef) -> Result<ArrayRef> {
    let int = |value: f64| {
        // 19.99 * 100 falls a hair short of 1999, and must not lose a cent for it.
        let value =
            if (value - value.round()).abs() <= 4.0 * f64::EPSILON * value.abs() { value.round() } else { value };
        i64::try_from(value as i128).map_err(|_| overflow(Plain(value)))
    };
    Ok(Arc::new(array.as_primitive::<Float64Type>().try_unary::<_, Int64Type, _>(int)?))
}

pub(super) fn sum(array: &ArrayRef) -> Result<ArrayRef> {
    let list = array.as_list::<i32>();
    let present = |range: std::ops::Range<usize>| range.filter(|&place| list.values().is_valid(place));
    if let Some(ints) = list.values().as_primitive_opt::<Int64Type>() {
        let of = |range| {
            let total: Option<i128> = present(range).map(|place| i128::from(ints.value(place))).sum1();
            total.map(|total| i64::try_from(total).map_err(|_| overflow(format!("the sum {total}")))).transpose()
        };
        return Ok(Arc::new(arrays::ranges(list).map(of).collect::<Result<Int64Array>>()?));
    }
    let (numbers, mut values) = (list.values().as_primitive::<Float64Type>(), Vec::new());
    let of = |range| {
        values.clear();
        values.extend(present(range).map(|place| numbers.value(place)));
        let total = Statistic::Sum.of(&mut values);
        // Past 21 digits a number is written with an exponent, and nobody takes it for exact.
        let is_rounded = |value: &f64| (EXACT..1e21).contains(&value.abs());
        if values.iter().chain(&total).any(is_rounded) && values.iter().all(|value| value.fract() == 0.0) {
            return Err(rounded(
                "a sum of integers",
                "sum `int(…)` of them for the exact total, or `number(…)` for a rounded one",
            ));
        }
        Ok(total)
    };
    Ok(Arc::new(arrays::ranges(list).map(of).collect::<Result<Float64Array>>()?))
}
