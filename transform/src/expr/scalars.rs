//! Kernels of the operators on single values.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Datum, Float64Array, Int64Array, Scalar, StringViewArray,
    UInt32Array, make_comparator, new_null_array,
};
use arrow::compute::kernels::cmp;
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::row::{RowConverter, SortField};
use hil_matcher::measure_rows;
use hil_matcher::program::{Arithmetic, Number, Operand, Relation as Comparison};

use super::{Late, Literal, Measure, cast};
use crate::failure::{Result, overflow};
use crate::functions::Arguments;
use crate::types::Type;

pub(super) const NULLS_LAST: SortOptions = SortOptions { descending: false, nulls_first: false };

pub(super) fn repeat(literal: &Literal, ty: &Type, rows: usize) -> Result<ArrayRef> {
    Ok(match literal {
        Literal::Null => new_null_array(&ty.data_type(), rows),
        Literal::Bool(value) => Arc::new(BooleanArray::from(vec![*value; rows])),
        Literal::Int(value) => cast(&(Arc::new(Int64Array::from_value(*value, rows)) as ArrayRef), &Type::Int, ty)?,
        Literal::Number(value) => Arc::new(Float64Array::from_value(*value, rows)),
        Literal::Text(text) => {
            take(&StringViewArray::from_iter_values([text]), &UInt32Array::from_value(0, rows), None)?
        }
        Literal::Bytes(bytes) => {
            take(&BinaryArray::from_iter_values([bytes]), &UInt32Array::from_value(0, rows), None)?
        }
    })
}

/// The first value of a scalar array.
pub(super) fn to_literal(array: &ArrayRef) -> Result<Literal> {
    Ok(match array.data_type() {
        _ if array.is_null(0) => Literal::Null,
        DataType::Boolean => Literal::Bool(array.as_boolean().value(0)),
        DataType::Float64 => Literal::Number(array.as_primitive::<Float64Type>().value(0)),
        DataType::Utf8View => Literal::Text(array.as_string_view().value(0).to_owned()),
        _ => Literal::Int(arrow::compute::cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().value(0)),
    })
}

pub(super) fn compare(comparison: Comparison, operands: &Arguments) -> Result<ArrayRef> {
    let (a, b) = (&operands.arrays[0], &operands.arrays[1]);
    if a.data_type().is_nested() || a.len().max(b.len()) < operands.rows {
        let order = make_comparator(a, b, NULLS_LAST)?;
        let places = (0..operands.rows).map(|row| (row.min(a.len() - 1), row.min(b.len() - 1)));
        let truths = places.map(|(x, y)| (a.is_valid(x) && b.is_valid(y)).then(|| comparison.holds(order(x, y))));
        return Ok(Arc::new(truths.collect::<BooleanArray>()));
    }
    let datum = |array: &ArrayRef| -> Box<dyn Datum> {
        if array.len() < operands.rows { Box::new(Scalar::new(array.clone())) } else { Box::new(array.clone()) }
    };
    let kernel = match comparison {
        Comparison::Eq => cmp::eq,
        Comparison::NotEq => cmp::neq,
        Comparison::Less => cmp::lt,
        Comparison::LessEq => cmp::lt_eq,
        Comparison::Greater => cmp::gt,
        Comparison::GreaterEq => cmp::gt_eq,
    };
    Ok(Arc::new(kernel(&*datum(a), &*datum(b))?))
}

/// What divides by zero is null.
pub(super) fn arithmetic(op: Arithmetic, ty: &Type, operands: &Arguments) -> Result<ArrayRef> {
    if *ty == Type::Number {
        let (a, b) = (operands.number(0), operands.number(1));
        return Ok(operands.numbers(|row| Some(op.apply(a(row).unwrap_or(f64::NAN), b(row).unwrap_or(f64::NAN)))));
    }
    let (a, b) = (operands.int(0), operands.int(1));
    let exact = |a: Option<i128>, b: Option<i128>| match op {
        Arithmetic::Add => Some(a? + b?),
        Arithmetic::Subtract => Some(a? - b?),
        Arithmetic::Multiply => Some(a? * b?),
        Arithmetic::Divide => a?.checked_div(b?),
        Arithmetic::Least => a.into_iter().chain(b).min(),
        Arithmetic::Greatest => a.max(b),
        Arithmetic::Coalesce => a.or(b),
    };
    let narrow = |value: i128| i64::try_from(value).map_err(|_| overflow(format!("the result {value}")));
    let value = |row| exact(a(row).map(i128::from), b(row).map(i128::from)).map(narrow).transpose();
    Ok(Arc::new((0..operands.rows).map(value).collect::<Result<Int64Array>>()?))
}

pub(super) fn remainder(ty: &Type, operands: &Arguments) -> ArrayRef {
    if *ty == Type::Number {
        let (a, b) = (operands.number(0), operands.number(1));
        return operands.numbers(|row| Some(a(row)? % b(row)?));
    }
    let (a, b) = (operands.int(0), operands.int(1));
    operands.ints(|row| Some(a(row)?.wrapping_rem(b(row).filter(|&divisor| divisor != 0)?)))
}

pub(super) fn sort_key(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let fields =
        columns.iter().map(|column| SortField::new_with_options(column.data_type().clone(), NULLS_LAST)).collect();
    Ok(Arc::new(RowConverter::new(fields)?.convert_columns(columns)?.try_into_binary()?))
}

/// As [`sort_key`] of one value, but null where that is.
pub(super) fn order_key(values: &ArrayRef) -> Result<ArrayRef> {
    if let Some(texts) = values.as_string_view_opt() {
        return Ok(Arc::new(texts.iter().collect::<BinaryArray>()));
    }
    let (offsets, bytes, _) = sort_key(std::slice::from_ref(values))?.as_binary::<i32>().clone().into_parts();
    Ok(Arc::new(BinaryArray::new(offsets, bytes, values.logical_nulls())))
}

/// Runs in the matcher, so that a measure has one definition inside and outside a link.
pub(super) fn measure(measure: &Measure, operands: &[ArrayRef]) -> Result<ArrayRef> {
    let (a, b) = (Operand::left(0), Operand::right(0));
    let formula = match measure {
        Measure::Texts(measure) => Number::Texts(*measure, a, b),
        Measure::Sets(measure, corpus) => {
            Number::Sets(*measure, corpus.as_ref().map(Late::known).transpose()?.cloned(), a, b)
        }
        Measure::Wording(vocabulary) => Number::Wording(vocabulary.known()?.clone(), a, b),
        Measure::Words(measure, index) => {
            Number::Words(*measure, index.as_ref().map(Late::known).transpose()?.cloned(), a, b)
        }
        Measure::Numbers(measure) => Number::Numbers(*measure, Box::new(Number::Value(a)), Box::new(Number::Value(b))),
    };
    let values = hil_columns::threads::within_limit(|| measure_rows(formula, &operands[..1], &operands[1..]))??;
    Ok(Arc::new(values.into_iter().map(|value| value.is_finite().then_some(value)).collect::<Float64Array>()))
}
