//! Values to and from Arrow arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, BooleanBuilder, Float64Array, Float64Builder, Int64Array,
    Int64Builder, ListArray, NullBufferBuilder, StringViewArray, StringViewBuilder, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field as ArrowField, Fields};

use crate::java::number::parse_digits;
use crate::packed::{BYTES, one_nan};
use crate::{Caster, Result, Type, Value};

/// Types that Arrow lacks are packed as bytes. A tuple of unknown width is a list of those, and a map a list of pairs.
pub fn data_type(ty: &Type) -> DataType {
    match ty {
        Type::Boolean => DataType::Boolean,
        Type::Int | Type::Long => DataType::Int64,
        Type::Float | Type::Double => DataType::Float64,
        Type::Text => DataType::Utf8View,
        Type::Tuple(fields) if !fields.is_empty() => {
            DataType::Struct(numbered(fields.iter().map(|field| data_type(&field.ty))))
        }
        _ => element(ty).map_or(DataType::Binary, |element| DataType::new_list(data_type(&element), true)),
    }
}

/// Names are no part of a column's type, so that relations which differ only in them can share their columns.
fn numbered(types: impl Iterator<Item = DataType>) -> Fields {
    types.enumerate().map(|(place, ty)| ArrowField::new(place.to_string(), ty, true)).collect()
}

/// Of a type that is held as a list.
fn element(ty: &Type) -> Option<Type> {
    match ty {
        Type::Tuple(fields) if fields.is_empty() => Some(Type::Bytes),
        Type::Bag(tuple) => Some(tuple.ty.clone()),
        Type::Map(values) => Some(Type::Tuple(vec![Type::Text.into(), (**values).clone().into()])),
        _ => None,
    }
}

pub struct Reader<'a> {
    array: &'a dyn Array,
    ty: Type,
    form: Form<'a>,
}

enum Form<'a> {
    Truths(&'a BooleanArray),
    Integers(&'a Int64Array),
    Floats(&'a Float64Array),
    Texts(&'a StringViewArray),
    Packed(&'a BinaryArray),
    Fields(Vec<Reader<'a>>),
    Lists(&'a ListArray, Box<Reader<'a>>),
}

impl<'a> Reader<'a> {
    /// `array` has the [`data_type`] of `ty`.
    pub fn new(array: &'a dyn Array, ty: &Type) -> Self {
        let form = match (array.data_type(), element(ty)) {
            (DataType::Boolean, _) => Form::Truths(array.as_boolean()),
            (DataType::Int64, _) => Form::Integers(array.as_primitive()),
            (DataType::Float64, _) => Form::Floats(array.as_primitive()),
            (DataType::Utf8View, _) => Form::Texts(array.as_string_view()),
            (DataType::Struct(_), _) => {
                let columns = array.as_struct().columns().iter().zip(ty.fields());
                Form::Fields(columns.map(|(column, field)| Self::new(column, &field.ty)).collect())
            }
            (_, Some(element)) => {
                Form::Lists(array.as_list(), Box::new(Self::new(array.as_list::<i32>().values(), &element)))
            }
            (_, None) => Form::Packed(array.as_binary()),
        };
        Self { array, ty: ty.clone(), form }
    }

    pub fn get(&self, row: usize) -> Value {
        match &self.form {
            _ if self.array.is_null(row) => Value::Null,
            Form::Truths(truths) => truths.value(row).into(),
            Form::Integers(numbers) if matches!(self.ty, Type::Int) => (numbers.value(row) as i32).into(),
            Form::Integers(numbers) => numbers.value(row).into(),
            Form::Floats(numbers) if matches!(self.ty, Type::Float) => (numbers.value(row) as f32).into(),
            Form::Floats(numbers) => numbers.value(row).into(),
            Form::Texts(texts) => texts.value(row).into(),
            Form::Packed(values) => Value::unpack(values.value(row)),
            Form::Fields(fields) => Value::Tuple(fields.iter().map(|field| field.get(row)).collect()),
            Form::Lists(lists, elements) => {
                let items = (lists.offsets()[row]..lists.offsets()[row + 1]).map(|place| elements.get(place as usize));
                match self.ty {
                    Type::Bag(_) => Value::Bag(items.collect()),
                    Type::Map(_) => {
                        Value::Map(items.map(|pair| (pair.item(0).text().to_owned(), pair.item(1).clone())).collect())
                    }
                    _ => Value::Tuple(items.collect()),
                }
            }
        }
    }

    /// As [`Value::write`], with no copy of the commonest values.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        match &self.form {
            _ if self.array.is_null(row) => {}
            Form::Texts(texts) => out.extend_from_slice(texts.value(row).as_bytes()),
            Form::Packed(values) if let [BYTES, bytes @ ..] = values.value(row) => out.extend_from_slice(bytes),
            _ => self.get(row).write(out),
        }
    }

    /// The fields of a tuple, with `delimiter` between them.
    pub fn write_fields(&self, row: usize, delimiter: u8, out: &mut Vec<u8>) {
        let mut write = |place: usize, reader: &Self, row: usize| {
            out.extend((place > 0).then_some(delimiter));
            reader.write(row, out);
        };
        match &self.form {
            Form::Fields(fields) => fields.iter().enumerate().for_each(|(place, field)| write(place, field, row)),
            Form::Lists(lists, elements) => (lists.offsets()[row]..lists.offsets()[row + 1])
                .enumerate()
                .for_each(|(place, element)| write(place, elements, element as usize)),
            _ => write(0, self, row),
        }
    }
}

pub struct Builder {
    ty: Type,
    parts: Parts,
    /// For the parts that do not keep their own.
    ends: Vec<usize>,
    nulls: NullBufferBuilder,
}

enum Parts {
    Truths(BooleanBuilder),
    Integers(Int64Builder),
    Floats(Float64Builder),
    Texts(StringViewBuilder),
    Packed(Vec<u8>),
    Fields(Vec<Builder>),
    Lists(Box<Builder>),
}

impl Builder {
    pub fn new(ty: &Type, rows: usize) -> Self {
        let parts = match (ty, element(ty)) {
            (_, Some(element)) => Parts::Lists(Box::new(Self::new(&element, rows))),
            (Type::Boolean, _) => Parts::Truths(BooleanBuilder::with_capacity(rows)),
            (Type::Int | Type::Long, _) => Parts::Integers(Int64Builder::with_capacity(rows)),
            (Type::Float | Type::Double, _) => Parts::Floats(Float64Builder::with_capacity(rows)),
            (Type::Text, _) => Parts::Texts(StringViewBuilder::with_capacity(rows)),
            (Type::Tuple(fields), _) => Parts::Fields(fields.iter().map(|field| Self::new(&field.ty, rows)).collect()),
            _ => Parts::Packed(Vec::new()),
        };
        Self { ty: ty.clone(), parts, ends: vec![0], nulls: NullBufferBuilder::new(rows) }
    }

    /// The values must be of `ty`.
    pub fn collect(ty: &Type, values: impl ExactSizeIterator<Item = Result<Value>>) -> Result<ArrayRef> {
        let mut builder = Self::new(ty, values.len());
        for value in values {
            builder.push(&value?);
        }
        builder.finish()
    }

    /// A tuple is cut or padded to the width of its schema.
    pub fn push(&mut self, value: &Value) {
        let present = Some(value).filter(|value| !value.is_null());
        let count = match (&mut self.parts, value) {
            (Parts::Truths(truths), _) => return truths.append_option(present.map(|value| value.long() != 0)),
            (Parts::Integers(numbers), _) => return numbers.append_option(present.map(Value::long)),
            (Parts::Floats(numbers), _) => return numbers.append_option(present.map(|value| one_nan(value.double()))),
            (Parts::Texts(texts), _) => return texts.append_option(present.map(Value::text)),
            (Parts::Packed(bytes), _) => {
                let before = bytes.len();
                present.inspect(|value| value.pack(bytes));
                bytes.len() - before
            }
            (Parts::Fields(fields), _) => {
                fields.iter_mut().enumerate().for_each(|(place, field)| field.push(value.item(place)));
                0
            }
            (Parts::Lists(pairs), Value::Map(entries)) => entries
                .iter()
                .map(|(key, value)| pairs.push(&Value::Tuple(vec![key.as_str().into(), value.clone()])))
                .count(),
            (Parts::Lists(elements), _) => value.items().iter().map(|item| elements.push(item)).count(),
        };
        self.close(count, present.is_some());
    }

    fn close(&mut self, count: usize, is_valid: bool) {
        self.ends.push(self.ends.last().unwrap_or(&0) + count);
        self.nulls.append(is_valid);
    }

    /// A cell of a file, cast to the column's type.
    pub fn push_cell(&mut self, cell: Option<&[u8]>, caster: &mut Caster) {
        let Some(cell) = cell else { return self.push(&Value::Null) };
        match (&mut self.parts, &self.ty) {
            (Parts::Texts(texts), _) if let Ok(text) = str::from_utf8(cell) => texts.append_value(text),
            (Parts::Integers(numbers), _) if let Some(number) = parse_digits(cell) => {
                numbers.append_value(number.into())
            }
            (Parts::Packed(bytes), Type::Bytes) => {
                bytes.push(BYTES);
                bytes.extend_from_slice(cell);
                self.close(1 + cell.len(), true);
            }
            (_, ty) => {
                let value = caster.read(cell, ty);
                self.push(&value);
            }
        }
    }

    /// A tuple of the cells of one row of a file. Each field of its schema has a caster.
    pub fn push_cells<'c>(&mut self, mut cells: impl Iterator<Item = Option<&'c [u8]>>, casters: &mut [Caster]) {
        let count = match &mut self.parts {
            Parts::Fields(fields) => {
                fields
                    .iter_mut()
                    .zip(casters)
                    .for_each(|(field, caster)| field.push_cell(cells.next().flatten(), caster));
                0
            }
            Parts::Lists(elements) => cells.map(|cell| elements.push_cell(cell, &mut Caster::default())).count(),
            _ => return self.push(&Value::Null),
        };
        self.close(count, true);
    }

    pub fn finish(mut self) -> Result<ArrayRef> {
        if self.ends.last().is_some_and(|&end| i32::try_from(end).is_err()) {
            return Err("the values of one column of one batch of rows take over 2 GB".to_owned());
        }
        let (offsets, nulls) =
            (OffsetBuffer::new(self.ends.iter().map(|&end| end as i32).collect()), self.nulls.finish());
        Ok(match self.parts {
            Parts::Truths(mut truths) => Arc::new(truths.finish()),
            Parts::Integers(mut numbers) => Arc::new(numbers.finish()),
            Parts::Floats(mut numbers) => Arc::new(numbers.finish()),
            Parts::Texts(mut texts) => Arc::new(texts.finish()),
            Parts::Packed(bytes) => Arc::new(BinaryArray::new(offsets, bytes.into(), nulls)),
            Parts::Fields(fields) => {
                let columns = fields.into_iter().map(Self::finish).collect::<Result<Vec<_>>>()?;
                Arc::new(StructArray::new(
                    numbered(columns.iter().map(|column| column.data_type().clone())),
                    columns,
                    nulls,
                ))
            }
            Parts::Lists(elements) => {
                let values = elements.finish()?;
                let field = ArrowField::new_list_field(values.data_type().clone(), true);
                Arc::new(ListArray::new(Arc::new(field), offsets, values, nulls))
            }
        })
    }
}
