//! Values of Hive's types, one at a time, to and from Arrow arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, Decimal128Array, Float64Array, Int64Array, ListArray, MapArray, RecordBatch,
    StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Decimal128Type, Fields, Float64Type, Int64Type};
use hil_columns::{BATCH_ROWS, Batch, batch_len};
use hil_locations::loaded;
use itertools::Itertools;

use super::types::{Column, Type, schema_of};
use crate::grid::find_column;
use crate::import::{cast, unspelt};
use crate::render::as_texts;
use crate::typed::Typed;
use crate::{Error, Result};

/// A batch ends at so many bytes, since one value may be a whole image.
const BATCH_BYTES: usize = 4 << 20;

/// What it means depends on its [`Type`].
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
pub enum Datum {
    #[default]
    Null,
    /// Also a boolean, days or microseconds since 1970, and a decimal without its point.
    Int(i128),
    Float(f64),
    /// Also text, as UTF-8.
    Bytes(Vec<u8>),
    /// Also the fields of a struct, and the pairs of a map.
    List(Vec<Datum>),
}

impl Datum {
    pub fn int(&self) -> Option<i128> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub fn float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { None }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn item(&self, place: usize) -> &Self {
        self.items().get(place).unwrap_or(&Self::Null)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.bytes().map_or(0, <[u8]>::len) + self.items().iter().map(Self::size).sum::<usize>()
    }
}

pub fn array(values: &[&Datum], ty: &Type) -> Result<ArrayRef> {
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|value| !value.is_null())));
    let offsets = || OffsetBuffer::from_lengths(values.iter().map(|value| value.items().len()));
    let items = || values.iter().flat_map(|value| value.items()).collect_vec();
    let part = |whole: &[&Datum], place, ty| array(&whole.iter().map(|value| value.item(place)).collect_vec(), ty);
    Ok(match (ty, ty.arrow()) {
        (Type::Array(element), DataType::List(field)) => {
            Arc::new(ListArray::try_new(field, offsets(), array(&items(), element)?, nulls())?)
        }
        (Type::Map(pair), DataType::Map(ref field, _)) if let DataType::Struct(fields) = field.data_type() => {
            let (items, fields) = (items(), fields.clone());
            let pairs =
                StructArray::try_new(fields, vec![part(&items, 0, &pair[0])?, part(&items, 1, &pair[1])?], None);
            Arc::new(MapArray::try_new(field.clone(), offsets(), pairs?, nulls(), false)?)
        }
        (Type::Struct(columns), DataType::Struct(fields)) => {
            let parts = columns.iter().enumerate().map(|(place, column)| part(values, place, &column.ty));
            Arc::new(StructArray::try_new_with_length(fields, parts.try_collect()?, nulls(), values.len())?)
        }
        (Type::Decimal(..), to) => {
            Arc::new(values.iter().map(|value| value.int()).collect::<Decimal128Array>().with_data_type(to))
        }
        (_, to) if to.is_floating() => cast(&values.iter().map(|value| value.float()).collect::<Float64Array>(), &to)?,
        (_, to @ (DataType::Utf8 | DataType::Binary)) => {
            cast(&values.iter().map(|value| value.bytes()).collect::<BinaryArray>(), &to)?
        }
        (_, to) => cast(&values.iter().map(|value| Some(value.int()? as i64)).collect::<Int64Array>(), &to)?,
    })
}

/// An array's values as `ty`. One that does not fit is an error. A field that `ty` lacks is left out.
pub fn datums(array: &dyn Array, ty: &Type) -> Result<Vec<Datum>> {
    let lists = |offsets: &OffsetBuffer<i32>, items: Vec<Datum>| {
        let mut items = items.into_iter().skip(offsets[0] as usize);
        offsets.lengths().map(|length| Datum::List(items.by_ref().take(length).collect())).collect_vec()
    };
    let pairs = |offsets, [keys, values]: [&ArrayRef; 2], [key, value]: &[Type; 2]| {
        let pairs = datums(keys, key)?.into_iter().zip(datums(values, value)?);
        let maps = lists(offsets, pairs.map(|pair| Datum::List(<[Datum; 2]>::from(pair).into())).collect());
        match maps.iter().flat_map(Datum::items).any(|pair| pair.item(0).is_null()) {
            true => Err(Error::new("a key of a map is null")),
            false => Ok(maps),
        }
    };
    let mut values = match (ty, array.data_type()) {
        _ if array.logical_null_count() == array.len() => return Ok(vec![Datum::Null; array.len()]),
        (_, DataType::Dictionary(_, values)) => return datums(&cast(array, values)?, ty),
        (Type::Array(element), DataType::List(_)) => {
            let list = array.as_list::<i32>();
            lists(list.offsets(), datums(list.values(), element)?)
        }
        (Type::Map(types), DataType::Map(..)) => {
            let map = array.as_map();
            pairs(map.offsets(), [map.keys(), map.values()], types)?
        }
        (Type::Map(types), DataType::List(_))
            if let list = array.as_list::<i32>()
                && let Some([keys, values]) = list.values().as_struct_opt().map(StructArray::columns) =>
        {
            pairs(list.offsets(), [keys, values], types)?
        }
        (Type::Struct(columns), DataType::Struct(_)) => {
            let own = array.as_struct();
            let mut records = vec![Vec::with_capacity(columns.len()); own.len()];
            for (column, place) in columns.iter().zip(places(own.fields(), columns)) {
                let values = place.map(|place| datums(own.column(place), &column.ty));
                let values = values.transpose()?.into_iter().flatten().chain(std::iter::repeat(Datum::Null));
                records.iter_mut().zip(values).for_each(|(record, value)| record.push(value));
            }
            records.into_iter().map(Datum::List).collect()
        }
        (Type::Array(_) | Type::Map(_) | Type::Struct(_), own) => {
            return Err(Error::new(format!("it has the type {}", Type::of(own))));
        }
        _ => scalars(array, ty)?,
    };
    values.iter_mut().enumerate().filter(|(row, _)| array.is_null(*row)).for_each(|(_, value)| *value = Datum::Null);
    Ok(values)
}

/// Which of `fields` each column is: by name or, if they are as many and share no name, by position.
fn places(fields: &Fields, columns: &[Column]) -> Vec<Option<usize>> {
    let names = fields.iter().map(|field| field.name().clone()).collect_vec();
    let named = columns.iter().map(|column| find_column(&column.name, &names)).collect_vec();
    let is_positional = names.len() == columns.len() && named.iter().all(Option::is_none);
    if is_positional { (0..names.len()).map(Some).collect() } else { named }
}

/// The name of a field, at any depth, that `ty` has no place for.
fn left_out<'a>(data_type: &'a DataType, ty: &Type) -> Option<&'a str> {
    match (data_type, ty) {
        (DataType::List(element), Type::Array(ty)) => left_out(element.data_type(), ty),
        (DataType::List(pair) | DataType::Map(pair, _), Type::Map(types)) => {
            let DataType::Struct(pair) = pair.data_type() else { return None };
            pair.iter().zip(&types[..]).find_map(|(half, ty)| left_out(half.data_type(), ty))
        }
        (DataType::Struct(fields), Type::Struct(columns)) => {
            let places = places(fields, columns);
            fields.iter().enumerate().find_map(|(place, field)| {
                match places.iter().position(|found| *found == Some(place)) {
                    Some(column) => left_out(field.data_type(), &columns[column].ty),
                    None => Some(field.name()),
                }
            })
        }
        _ => None,
    }
}

fn scalars(array: &dyn Array, ty: &Type) -> Result<Vec<Datum>> {
    fn all<T>(values: impl IntoIterator<Item = Option<T>>, make: impl Fn(T) -> Datum) -> Vec<Datum> {
        values.into_iter().map(|value| value.map_or(Datum::Null, &make)).collect()
    }
    let (own, to) = (Type::of(array.data_type()), ty.arrow());
    // By way of text, a fraction is no whole number, and a number is no date.
    let texts = match own {
        _ if own == *ty && !ty.is_text() => None,
        Type::Binary => Some(cast(array, &DataType::Utf8View).map_err(|_| Error::new("its bytes are not text"))?),
        _ => Some(as_texts(array)),
    };
    if let (Type::Binary, Some(texts)) = (ty, &texts) {
        return Ok(all(texts.as_string_view(), |text| Datum::Bytes(unspelt(text).into_owned())));
    }
    let values = cast(texts.as_deref().unwrap_or(array), &to).map_err(|cause| match cause {
        arrow::error::ArrowError::CastError(why) | arrow::error::ArrowError::ParseError(why) => Error::new(why),
        other => other.into(),
    })?;
    Ok(match ty {
        Type::Varchar(most) | Type::Char(most)
            if let Some(long) = values
                .as_string::<i32>()
                .iter()
                .flatten()
                .find(|text| text.trim_end_matches(' ').chars().count() > *most as usize) =>
        {
            return Err(Error::new(format!("'{}' is too long", long.escape_debug())));
        }
        Type::Char(_) => all(values.as_string::<i32>(), |text| Datum::Bytes(text.trim_end_matches(' ').into())),
        Type::String | Type::Varchar(_) => all(values.as_string::<i32>(), |text| Datum::Bytes(text.into())),
        Type::Binary => all(values.as_binary::<i32>(), |bytes| Datum::Bytes(bytes.into())),
        Type::Decimal(..) => all(values.as_primitive::<Decimal128Type>(), Datum::Int),
        Type::Float | Type::Double => {
            all(cast(&values, &DataType::Float64)?.as_primitive::<Float64Type>(), Datum::Float)
        }
        _ => all(cast(&values, &DataType::Int64)?.as_primitive::<Int64Type>(), |number| Datum::Int(number.into())),
    })
}

/// As [`datums`], for storing: no field may be left out, and an error names the column.
pub fn of_column(values: &dyn Array, column: &Column) -> Result<Vec<Datum>> {
    let lost = left_out(values.data_type(), &column.ty).map(|name| Error::new(format!("it has the field `{name}`")));
    lost.map_or_else(|| datums(values, &column.ty), Err).map_err(|cause| column.misfit(cause))
}

/// Gives `each` the rows in turn, as the types of `columns`.
pub fn each_row(columns: &[Column], batches: &[Batch], mut each: impl FnMut(&[Datum]) -> Result<()>) -> Result<()> {
    let (mut row, mut numbers) = (Vec::new(), 1_u64..);
    for batch in batches {
        let values = loaded(batch)?.into_iter().zip(columns).map(|(values, column)| of_column(&values, column));
        let mut values: Vec<_> = values.map_ok(Vec::into_iter).try_collect()?;
        for (_, number) in (0..batch_len(batch)).zip(&mut numbers) {
            row.clear();
            row.extend(values.iter_mut().filter_map(Iterator::next));
            each(&row).map_err(|error| error.at(format!("row {number}")))?;
        }
    }
    Ok(())
}

/// The rows that `next` gives, until it gives `None`.
pub fn typed(columns: Vec<Column>, mut next: impl FnMut() -> Result<Option<Vec<Datum>>> + 'static) -> Typed {
    let (schema, mut has_ended) = (schema_of(&columns), false);
    let own = schema.clone();
    let mut batch = move || {
        let (mut rows, mut size) = (Vec::new(), 0);
        while !has_ended && rows.len() < BATCH_ROWS && size < BATCH_BYTES {
            let row = next()?.map(Datum::List);
            (has_ended, size) = (row.is_none(), size + row.as_ref().map_or(0, Datum::size));
            rows.extend(row);
        }
        let column = |(place, column): (usize, &Column)| {
            array(&rows.iter().map(|row| row.item(place)).collect_vec(), &column.ty)
        };
        let arrays = columns.iter().enumerate().map(column).try_collect()?;
        Ok((!rows.is_empty()).then(|| RecordBatch::try_new(own.clone(), arrays)).transpose()?)
    };
    Typed::new(schema, std::iter::from_fn(move || batch().transpose()))
}
