//! Values to and from Arrow arrays of any type, for the formats that have types of their own.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Float64Array, Int64Array, ListArray, MapArray, StringArray,
    StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field as ArrowField, FieldRef, Fields, Float64Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use itertools::Itertools;

use crate::{Caster, Field, Moment, Type, Value};

type Result<T> = std::result::Result<T, ArrowError>;

/// What dates and times are read as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Times {
    /// The numbers that they are stored as, which is what Pig's readers of Avro and Parquet give.
    Counts,
    Moments,
}

fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// With `_` for whatever a script could not write in a name.
pub fn alias(name: &str) -> String {
    let name = name.trim_start_matches('_').replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("f{name}") }
}

pub fn field_of(field: &ArrowField, times: Times) -> Field {
    Field::named(alias(field.name()), type_of(field.data_type(), field.name(), times))
}

fn type_of(data_type: &DataType, name: &str, times: Times) -> Type {
    use DataType::*;
    match data_type {
        Boolean => Type::Boolean,
        Date32 | Date64 | Timestamp(..) if times == Times::Moments => Type::DateTime,
        Int8 | Int16 | Int32 | UInt8 | UInt16 | Date32 | Time32(_) => Type::Int,
        Int64 | UInt32 | Date64 | Timestamp(..) | Time64(_) | Duration(_) => Type::Long,
        UInt64 => Type::BigInteger,
        Float16 | Float32 => Type::Float,
        Float64 => Type::Double,
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => Type::BigDecimal,
        Null | Union(..) | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Type::Bytes,
        Dictionary(_, values) => type_of(values, name, times),
        Struct(fields) => Type::Tuple(fields.iter().map(|field| field_of(field, times)).collect()),
        Map(pairs, _) => {
            Type::map(type_of(pairs.data_type(), name, times).fields().get(1).cloned().unwrap_or_default().ty)
        }
        List(element) | LargeList(element) | FixedSizeList(element, _) => {
            match type_of(element.data_type(), name, times) {
                Type::Tuple(fields) => Type::bag(fields),
                ty => Type::bag([Field::named(alias(name), ty)]),
            }
        }
        _ => Type::Text,
    }
}

/// The values of an array as `ty`. The fields of a tuple are found by name, and a record that has no type is a map.
pub fn read(array: &dyn Array, ty: &Type, times: Times, caster: &mut Caster) -> Result<Vec<Value>> {
    let own = type_of(array.data_type(), "", times);
    let lists = |offsets: &OffsetBuffer<i32>, items: Vec<Value>| {
        let mut items = items.into_iter().skip(offsets[0] as usize);
        offsets.lengths().map(|length| items.by_ref().take(length).collect_vec()).collect_vec()
    };
    let entry_type = if let Type::Map(values) = ty { values } else { &Type::Bytes };
    let mut values: Vec<Value> = match (array.data_type(), &own) {
        (DataType::Null, _) => vec![Value::Null; array.len()],
        (DataType::Dictionary(_, values), _) => read(&cast(array, values)?, ty, times, caster)?,
        (DataType::Union(fields, _), _) => {
            let union = array.as_union();
            let mut choices = std::collections::HashMap::new();
            for (id, _) in fields.iter() {
                choices.insert(id, read(union.child(id), &Type::Bytes, times, caster)?);
            }
            (0..union.len())
                .map(|row| caster.cast(&choices[&union.type_id(row)][union.value_offset(row)], ty))
                .collect()
        }
        (DataType::Struct(_), _) => records(array.as_struct(), ty, times, caster)?,
        (DataType::Map(..), _) if matches!(ty, Type::Map(_) | Type::Bytes) => {
            let map = array.as_map();
            let (keys, entries) =
                (read(map.keys(), &Type::Text, times, caster)?, read(map.values(), entry_type, times, caster)?);
            let entries = lists(map.offsets(), keys).into_iter().zip(lists(map.offsets(), entries));
            entries
                .map(|(keys, values)| Value::Map(keys.iter().map(|key| key.text().to_owned()).zip(values).collect()))
                .collect()
        }
        (DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _), _) => {
            let list = cast(array, &DataType::List(element.clone()))?;
            let (list, fields) = (list.as_list::<i32>(), ty.fields());
            let is_record = matches!(element.data_type(), DataType::Struct(_));
            let tuples = match fields {
                [only] if !is_record || matches!(only.ty, Type::Map(_)) => {
                    singles(read(list.values(), &only.ty, times, caster)?)
                }
                [] => singles(read(list.values(), &Type::Bytes, times, caster)?),
                _ => read(list.values(), &Type::Tuple(fields.to_vec()), times, caster)?,
            };
            let bags = lists(list.offsets(), tuples).into_iter().map(Value::Bag);
            if matches!(ty, Type::Bag(_) | Type::Bytes) {
                bags.collect()
            } else {
                bags.map(|bag| caster.discard(&bag)).collect()
            }
        }
        (DataType::Map(..), _) => {
            read(array, &Type::Bytes, times, caster)?.iter().map(|map| caster.cast(map, ty)).collect()
        }
        _ if own == *ty => scalars(array, &own, caster)?,
        _ => scalars(array, &own, caster)?.iter().map(|value| caster.cast(value, ty)).collect(),
    };
    values.iter_mut().enumerate().filter(|(row, _)| array.is_null(*row)).for_each(|(_, value)| *value = Value::Null);
    Ok(values)
}

fn singles(values: Vec<Value>) -> Vec<Value> {
    values.into_iter().map(|value| Value::Tuple(vec![value])).collect()
}

fn records(records: &StructArray, ty: &Type, times: Times, caster: &mut Caster) -> Result<Vec<Value>> {
    let names = records.column_names();
    match ty {
        Type::Tuple(fields) if !fields.is_empty() => {
            let mut tuples = vec![Vec::with_capacity(fields.len()); records.len()];
            for field in fields {
                let wanted = field.name.as_deref().unwrap_or_default();
                let place = names
                    .iter()
                    .position(|name| *name == wanted)
                    .or_else(|| names.iter().position(|name| alias(name) == wanted));
                let values = place.map(|place| read(records.column(place), &field.ty, times, caster)).transpose()?;
                let values = values.into_iter().flatten().chain(std::iter::repeat(Value::Null));
                tuples.iter_mut().zip(values).for_each(|(tuple, value)| tuple.push(value));
            }
            Ok(tuples.into_iter().map(Value::Tuple).collect())
        }
        _ => {
            let mut maps = vec![std::collections::BTreeMap::new(); records.len()];
            for (name, values) in names.iter().zip(records.columns()) {
                let values =
                    read(values, if let Type::Map(values) = ty { values } else { &Type::Bytes }, times, caster)?;
                let filled = maps.iter_mut().zip(values).filter(|(_, value)| !value.is_null());
                filled.for_each(|(map, value)| drop(map.insert((*name).to_owned(), value)));
            }
            let maps = maps.into_iter().map(Value::Map);
            Ok(if matches!(ty, Type::Map(_) | Type::Bytes) {
                maps.collect()
            } else {
                maps.map(|map| caster.discard(&map)).collect()
            })
        }
    }
}

fn scalars(array: &dyn Array, ty: &Type, caster: &mut Caster) -> Result<Vec<Value>> {
    let longs =
        |array: &dyn Array| cast(array, &DataType::Int64).map(|longs| longs.as_primitive::<Int64Type>().clone());
    let doubles = || cast(array, &DataType::Float64).map(|doubles| doubles.as_primitive::<Float64Type>().clone());
    Ok(match ty {
        Type::Boolean => array.as_boolean().iter().map_into().collect(),
        Type::Int => longs(array)?.iter().map(|number| number.map(|number| number as i32).into()).collect(),
        Type::Long => longs(array)?.iter().map_into().collect(),
        Type::Float => doubles()?.iter().map(|number| number.map(|number| number as f32).into()).collect(),
        Type::Double => doubles()?.iter().map_into().collect(),
        Type::DateTime => {
            let millis = longs(&cast(array, &DataType::Timestamp(TimeUnit::Millisecond, None))?)?;
            millis.iter().map(|millis| millis.and_then(|millis| Moment::new(millis, 0)).into()).collect()
        }
        Type::Bytes => cast(array, &DataType::Binary)?.as_binary::<i32>().iter().map_into().collect(),
        _ => {
            let texts = cast(array, &DataType::Utf8View)?;
            texts.as_string_view().iter().map(|text| text.and_then(|text| caster.parse(text, ty)).into()).collect()
        }
    })
}

/// The Arrow fields that hold these, under `names`. A `bytearray` becomes `bytes`.
pub fn arrow_fields(fields: &[Field], bytes: &DataType) -> Fields {
    let names = column_names(fields);
    names.iter().zip(fields).map(|(name, field)| ArrowField::new(name, arrow_type(&field.ty, bytes), true)).collect()
}

/// Without the relations that they came through, where that leaves them apart.
pub fn column_names(fields: &[Field]) -> Vec<String> {
    let counts = fields.iter().map(Field::short_name).counts();
    let name = |(place, field): (usize, &Field)| {
        let name = field.short_name().filter(|_| counts[&field.short_name()] == 1).or(field.name.as_deref());
        name.map_or_else(|| format!("column{}", place + 1), str::to_owned)
    };
    fields.iter().enumerate().map(name).collect()
}

fn arrow_type(ty: &Type, bytes: &DataType) -> DataType {
    match ty {
        Type::Boolean => DataType::Boolean,
        Type::Int => DataType::Int32,
        Type::Long => DataType::Int64,
        Type::Float => DataType::Float32,
        Type::Double => DataType::Float64,
        Type::DateTime => DataType::Timestamp(TimeUnit::Millisecond, Some("+00:00".into())),
        Type::Text | Type::BigInteger | Type::BigDecimal => DataType::Utf8,
        Type::Bytes => bytes.clone(),
        Type::Tuple(fields) if fields.is_empty() => DataType::new_list(DataType::Utf8, true),
        Type::Tuple(fields) => DataType::Struct(arrow_fields(fields, bytes)),
        Type::Bag(tuple) => match tuple.ty.fields() {
            [only] => DataType::new_list(arrow_type(&only.ty, bytes), true),
            _ => DataType::new_list(arrow_type(&tuple.ty, bytes), true),
        },
        Type::Map(values) => {
            let pair = [("key", DataType::Utf8, false), ("value", arrow_type(values, &DataType::Utf8), true)];
            let pair = pair
                .into_iter()
                .map(|(name, data_type, is_nullable)| ArrowField::new(name, data_type, is_nullable))
                .collect();
            DataType::Map(Arc::new(ArrowField::new("entries", DataType::Struct(pair), false)), false)
        }
    }
}

/// An array of `data_type`. The fields of a tuple go by position, and a value that does not fit is an error.
pub fn array(values: &[&Value], data_type: &DataType) -> Result<ArrayRef> {
    let present = || values.iter().map(|&value| Some(value).filter(|value| !value.is_null()));
    let nulls = || Some(NullBuffer::from_iter(present().map(|value| value.is_some())));
    let is_whole = |value: &Value| matches!(value, Value::Int(_) | Value::Long(_) | Value::DateTime(_));
    let texts = || present().map(|value| value.map(Value::to_string)).collect::<StringArray>();
    let elements = |items: &[&Value], element: &FieldRef| array(items, element.data_type());
    Ok(match data_type {
        DataType::Struct(fields) => {
            let column = |(place, field)| elements(&values.iter().map(|value| value.item(place)).collect_vec(), field);
            let columns = fields.iter().enumerate().map(column).try_collect()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls(), values.len())?)
        }
        DataType::List(element) => {
            let is_tuple = |item: &Value| match element.data_type() {
                DataType::Struct(_) => !matches!(item.items(), [Value::Tuple(_)]),
                DataType::List(_) => !matches!(item.items(), [Value::Tuple(_) | Value::Bag(_) | Value::Null]),
                _ => false,
            };
            let items = values.iter().flat_map(|value| {
                value.items().iter().map(move |item| {
                    if matches!(value, Value::Bag(_)) && !is_tuple(item) { item.item(0) } else { item }
                })
            });
            let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.items().len()));
            Arc::new(ListArray::try_new(element.clone(), offsets, elements(&items.collect_vec(), element)?, nulls())?)
        }
        DataType::Map(pair, _) => {
            let maps = values.iter().map(|value| if let Value::Map(entries) = value { Some(entries) } else { None });
            let pairs = maps
                .clone()
                .flatten()
                .flatten()
                .map(|(key, value)| Value::Tuple(vec![key.as_str().into(), value.clone()]));
            let pairs = elements(&pairs.collect_vec().iter().collect_vec(), pair)?.as_struct().clone();
            let offsets = OffsetBuffer::from_lengths(maps.map(|map| map.map_or(0, |map| map.len())));
            Arc::new(MapArray::try_new(pair.clone(), offsets, pairs, nulls(), false)?)
        }
        DataType::Binary => Arc::new(present().map(|value| value.map(Value::to_bytes)).collect::<BinaryArray>()),
        DataType::Boolean if present().flatten().all(|value| matches!(value, Value::Boolean(_))) => {
            Arc::new(present().map(|value| Some(value?.long() != 0)).collect::<BooleanArray>())
        }
        _ if data_type.is_floating() && present().flatten().all(|value| value.kind().rank().is_some()) => {
            cast(&present().map(|value| value.map(Value::double)).collect::<Float64Array>(), data_type)?
        }
        _ if (data_type.is_integer() || data_type.is_temporal()) && present().flatten().all(is_whole) => {
            let has_moments = present().flatten().any(|value| matches!(value, Value::DateTime(_)));
            let long = |value: &Value| if has_moments { value.moment().millis() } else { value.long() };
            let longs: ArrayRef = Arc::new(present().map(|value| value.map(long)).collect::<Int64Array>());
            let times = || cast(&longs, &DataType::Timestamp(TimeUnit::Millisecond, None));
            cast(&if has_moments { times()? } else { longs.clone() }, data_type)?
        }
        _ => cast(&texts(), data_type)?,
    })
}
