//! Moving values between types, where no reading of text is involved.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StructArray, new_null_array};
use arrow::compute::{cast as arrow_cast, nullif};
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;
use hil_storage::is_blank;
use hil_storage::render::as_texts;

use super::evaluate::field;
use super::lists;
use crate::failure::Result;
use crate::types::{Field, Type, align, arrow_fields, element_field};

pub(crate) fn cast(array: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    let data_type = to.data_type();
    Ok(match (from, to) {
        _ if *array.data_type() == data_type => array.clone(),
        (Type::Null, _) => new_null_array(&data_type, array.len()),
        (_, Type::Text(_)) => as_texts(array),
        (Type::List(from), Type::List(to)) => {
            let list = lists::compact(array)?;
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
        (Type::Number, Type::Int) => {
            // 19.99 * 100 falls a hair short of 1999, and must not lose a cent for it.
            let nudged = array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|value| {
                if (value - value.round()).abs() <= 4.0 * f64::EPSILON * value.abs() { value.round() } else { value }
            });
            arrow_cast(&nudged, &data_type)?
        }
        (Type::Date | Type::Timestamp, Type::Number) => arrow_cast(&arrow_cast(array, &DataType::Int64)?, &data_type)?,
        _ => arrow_cast(array, &data_type)?,
    })
}

/// Any Arrow array in one of our types, with blank text and NaN as null. What no number type holds exactly is text.
pub(crate) fn import(array: &ArrayRef) -> std::result::Result<(ArrayRef, Type), ArrowError> {
    let plain = |ty: Type| Ok((arrow_cast(array, &ty.data_type())?, ty));
    match array.data_type() {
        DataType::Null => plain(Type::text()),
        DataType::Boolean => plain(Type::Bool),
        data_type if data_type.is_integer() && *data_type != DataType::UInt64 => plain(Type::Int),
        data_type if data_type.is_floating() => {
            // By way of text, a narrow 0.1 stays 0.1.
            let digits =
                if *data_type == DataType::Float64 { array.clone() } else { arrow_cast(array, &DataType::Utf8)? };
            let numbers = arrow_cast(&digits, &DataType::Float64)?;
            let finite = numbers
                .as_primitive::<Float64Type>()
                .iter()
                .map(|value| Some(value? + 0.0).filter(|value| value.is_finite()));
            Ok((Arc::new(finite.collect::<Float64Array>()), Type::Number))
        }
        DataType::Date32 | DataType::Date64 => plain(Type::Date),
        DataType::Timestamp(..) => plain(Type::Timestamp),
        DataType::Dictionary(_, values) => import(&arrow_cast(array, values)?),
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            let list = arrow_cast(array, &DataType::List(element_field(element.data_type().clone())))?;
            let (_, offsets, values, nulls) = list.as_list::<i32>().clone().into_parts();
            let (values, ty) = import(&values)?;
            Ok((
                Arc::new(arrow::array::ListArray::try_new(element_field(ty.data_type()), offsets, values, nulls)?),
                Type::list(ty),
            ))
        }
        DataType::Struct(fields) => {
            let (columns, types): (Vec<_>, Vec<_>) =
                array.as_struct().columns().iter().map(import).collect::<std::result::Result<_, _>>()?;
            let fields: Vec<Field> = fields.iter().zip(types).map(|(field, ty)| Field::new(field.name(), ty)).collect();
            let records =
                StructArray::try_new_with_length(arrow_fields(&fields), columns, array.nulls().cloned(), array.len())?;
            Ok((Arc::new(records), Type::Record(fields)))
        }
        _ => {
            let strict = arrow::compute::CastOptions { safe: false, ..Default::default() };
            let texts = arrow::compute::cast_with_options(array, &DataType::Utf8View, &strict)?;
            let blank = arrow::array::BooleanArray::from_unary(texts.as_string_view(), is_blank);
            Ok((if blank.has_true() { nullif(&texts, &blank)? } else { texts }, Type::text()))
        }
    }
}
