//! Moving values between types, where no reading of text is involved.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, new_null_array};
use arrow::compute::cast as arrow_cast;
use arrow::datatypes::{DataType, Date32Type, Int64Type};
use hil_lang::Diagnostic;
use hil_storage::render::as_texts;

use super::evaluate::field;
use super::{integers, lists};
use crate::arrays;
use crate::failure::{Result, fail};
use crate::types::{Type, align, arrow_fields};

pub fn cast(array: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    let data_type = to.data_type();
    Ok(match (from, to) {
        _ if *array.data_type() == data_type => array.clone(),
        (Type::Null, _) => new_null_array(&data_type, array.len()),
        (_, Type::Text(_)) => as_texts(array),
        (Type::List(from), Type::List(to)) => {
            let list = arrays::compact(array)?;
            lists::with_values(&list, cast(list.values(), from, to)?)?
        }
        (Type::Record(from), Type::Record(to)) => {
            let places = align(from, to);
            let columns = to.iter().enumerate().map(|(place, target)| {
                match places.iter().position(|&found| found == Some(place)) {
                    Some(own) => cast(&field(array.as_struct(), own)?, &from[own].ty, &target.ty),
                    None => Ok(new_null_array(&target.ty.data_type(), array.len())),
                }
            });
            let columns = columns.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(arrow_fields(to), columns, array.nulls().cloned(), array.len())?)
        }
        (Type::Number, Type::Int) => integers::from_numbers(array)?,
        (Type::Int, Type::Date) => {
            let is_date =
                |days: i64| i32::try_from(days).is_ok_and(|days| Date32Type::to_naive_date_opt(days).is_some());
            if !array.as_primitive::<Int64Type>().iter().flatten().all(is_date) {
                return fail(Diagnostic::error("a date is moved by more days than the calendar has"));
            }
            arrow_cast(array, &data_type)?
        }
        (Type::Date | Type::Timestamp, Type::Number) => arrow_cast(&arrow_cast(array, &DataType::Int64)?, &data_type)?,
        _ => arrow_cast(array, &data_type)?,
    })
}
