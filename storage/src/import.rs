//! From any Arrow type to the few that tables have.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, ListArray, StringViewArray, StructArray};
use arrow::compute::{CastOptions, cast_with_options, nullif};
use arrow::datatypes::{DataType, Field, Float64Type, TimeUnit};
use arrow::error::ArrowError;
use hil_columns::Loaded;
use itertools::Itertools;

use crate::grid::is_null;
use crate::is_blank;
use crate::limits::{MAX_DEPTH, too_deep};
use crate::render::Renderer;

/// With blank text, `nulls` and NaN as null, and times in UTC. What no number type holds exactly is text, and a map is
/// a list of `key` and `value`.
pub fn import(array: &ArrayRef, nulls: &[String]) -> Loaded<ArrayRef> {
    nested(array, nulls, MAX_DEPTH)
}

/// A value that does not fit is an error, and not a null.
pub(crate) fn cast(array: &dyn Array, to: &DataType) -> Loaded<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// `None` unless the bytes are text that would come back as them: not blank, and not itself a spelling of others.
fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()));
    text.filter(|text| text.is_empty() || !is_blank(text) && matches!(unspelt(text), Cow::Borrowed(_)))
}

/// As text if they are that, and else in hexadecimal after `\x`.
pub(crate) fn spelt(bytes: &[u8]) -> String {
    as_text(bytes).map_or_else(|| format!("\\x{}", hex::encode(bytes)), str::to_owned)
}

/// The bytes that [`spelt`] gives this text for. They are borrowed if they are its own.
pub(crate) fn unspelt(text: &str) -> Cow<'_, [u8]> {
    let digits = text.strip_prefix("\\x").filter(|digits| !digits.bytes().any(|byte| byte.is_ascii_uppercase()));
    let bytes = digits.and_then(|digits| hex::decode(digits).ok()).filter(|bytes| as_text(bytes).is_none());
    bytes.map_or(Cow::Borrowed(text.as_bytes()), Cow::Owned)
}

fn nested(array: &ArrayRef, nulls: &[String], room: usize) -> Loaded<ArrayRef> {
    let inner = |array: &ArrayRef| {
        nested(array, nulls, room.checked_sub(1).ok_or_else(|| ArrowError::ExternalError(Box::new(too_deep())))?)
    };
    let list = |list: &ListArray| {
        let values = inner(list.values())?;
        let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
        Loaded::<ArrayRef>::Ok(Arc::new(ListArray::try_new(
            field,
            list.offsets().clone(),
            values,
            list.nulls().cloned(),
        )?))
    };
    let values = match array.data_type() {
        DataType::Boolean => array.clone(),
        data_type if data_type.is_integer() && *data_type != DataType::UInt64 => cast(array, &DataType::Int64)?,
        data_type if data_type.is_floating() => {
            // By way of text, a narrow 0.1 stays 0.1.
            let digits = if *data_type == DataType::Float64 { array.clone() } else { cast(array, &DataType::Utf8)? };
            let numbers = cast(&digits, &DataType::Float64)?;
            let numbers = numbers.as_primitive::<Float64Type>().iter();
            Arc::new(
                numbers.map(|value| Some(value? + 0.0).filter(|value| value.is_finite())).collect::<Float64Array>(),
            )
        }
        DataType::Date32 | DataType::Date64 => cast(array, &DataType::Date32)?,
        DataType::Timestamp(..) => cast(array, &DataType::Timestamp(TimeUnit::Microsecond, None))?,
        DataType::Dictionary(_, values) => return nested(&cast(array, values)?, nulls, room),
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            return list(cast(array, &DataType::new_list(element.data_type().clone(), true))?.as_list());
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let columns = [("key", map.keys()), ("value", map.values())];
            let pairs = StructArray::from(
                columns
                    .map(|(name, values)| {
                        (Arc::new(Field::new(name, values.data_type().clone(), true)), values.clone())
                    })
                    .to_vec(),
            );
            let field = Arc::new(Field::new_list_field(pairs.data_type().clone(), true));
            return list(&ListArray::try_new(field, map.offsets().clone(), Arc::new(pairs), map.nulls().cloned())?);
        }
        DataType::Struct(fields) => {
            let columns: Vec<ArrayRef> = array.as_struct().columns().iter().map(inner).try_collect()?;
            let fields = fields.iter().zip(&columns);
            let fields =
                fields.map(|(field, values)| Field::new(field.name(), values.data_type().clone(), true)).collect();
            return Ok(Arc::new(StructArray::try_new_with_length(
                fields,
                columns,
                array.nulls().cloned(),
                array.len(),
            )?));
        }
        DataType::Union(fields, _) => {
            let union = array.as_union();
            let choices: Vec<(i8, ArrayRef)> =
                fields.iter().map(|(id, _)| inner(union.child(id)).map(|values| (id, values))).try_collect()?;
            let text = |row: usize| {
                let (_, values) = choices.iter().find(|(id, _)| *id == union.type_id(row))?;
                Renderer::new(values).text(union.value_offset(row), &mut String::new()).map(str::to_owned)
            };
            Arc::new((0..array.len()).map(text).collect::<StringViewArray>())
        }
        DataType::FixedSizeBinary(16) => {
            let ids = array.as_fixed_size_binary().iter();
            let id = |bytes: &[u8]| Some(bson::Uuid::from_bytes(bytes.try_into().ok()?).to_string());
            Arc::new(ids.map(|bytes| id(bytes?)).collect::<StringViewArray>())
        }
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            let bytes = cast(array, &DataType::LargeBinary)?;
            Arc::new(bytes.as_binary::<i64>().iter().map(|bytes| bytes.map(spelt)).collect::<StringViewArray>())
        }
        _ => cast(array, &DataType::Utf8View)?,
    };
    if nulls.is_empty() && *values.data_type() != DataType::Utf8View {
        return Ok(values);
    }
    let (renderer, mut scratch) = (Renderer::new(&values), String::new());
    let is_void = |row| renderer.text(row, &mut scratch).is_some_and(|text| is_null(text, nulls));
    let void = BooleanArray::from(arrow::buffer::BooleanBuffer::collect_bool(values.len(), is_void));
    if void.has_true() { nullif(&values, &void) } else { Ok(values) }
}
