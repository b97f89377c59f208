//! One type for each field, that holds all of its values without loss.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, StringViewArray, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use indexmap::IndexMap;

use super::value::Value;
use crate::Result;
use crate::grid::is_null;

/// A double holds this many decimal digits exactly.
const EXACT_DIGITS: usize = 15;

pub(super) enum Shape {
    Unknown,
    Bool,
    /// `long` if some value has too many digits to become a fraction.
    Int {
        long: bool,
    },
    Number,
    /// Also what mixed values become.
    Text,
    List(Box<Shape>),
    Record(IndexMap<String, Shape>),
}

impl Shape {
    pub fn names(&self) -> Vec<String> {
        if let Self::Record(fields) = self { fields.keys().cloned().collect() } else { Vec::new() }
    }

    /// A field that is a list in some record is a list in all.
    pub fn widen(&mut self, value: &Value) {
        match (&mut *self, value) {
            (_, Value::Null) => {}
            (_, Value::Text(text)) if crate::is_blank(text) => {}
            (Self::List(shape), Value::List(elements)) => elements.iter().for_each(|element| shape.widen(element)),
            (Self::List(shape), _) => shape.widen(value),
            (_, Value::List(_)) => {
                *self = Self::List(Box::new(std::mem::replace(self, Self::Unknown)));
                self.widen(value);
            }
            (Self::Record(shapes), Value::Record(fields)) => {
                for (name, value) in fields {
                    let place =
                        shapes.get_index_of(name).unwrap_or_else(|| shapes.insert_full(name.clone(), Self::Unknown).0);
                    shapes[place].widen(value);
                }
            }
            (Self::Unknown, Value::Record(_)) => {
                *self = Self::Record(IndexMap::new());
                self.widen(value);
            }
            (Self::Unknown | Self::Bool, Value::Bool(_)) => *self = Self::Bool,
            (Self::Unknown | Self::Int { .. } | Self::Number, Value::Number(digits)) => {
                let is_whole = !digits.contains(['.', 'e', 'E']);
                let long = matches!(self, Self::Int { long: true }) || is_whole && digits.len() > EXACT_DIGITS;
                *self = match self {
                    Self::Unknown | Self::Int { .. } if digits.parse::<i64>().is_ok() => Self::Int { long },
                    _ if !long && digits.parse().is_ok_and(f64::is_finite) => Self::Number,
                    _ => Self::Text,
                };
            }
            _ => *self = Self::Text,
        }
    }

    /// `nulls` has the texts that stand for null under each field of this record.
    pub fn build_rows(&self, rows: &[Value], nulls: &[Vec<String>]) -> Result<ArrayRef> {
        self.build_record(&rows.iter().collect::<Vec<_>>(), |field| &nulls[field])
    }

    fn build_record<'n>(&self, values: &[&Value], nulls: impl Fn(usize) -> &'n [String]) -> Result<ArrayRef> {
        let Self::Record(shapes) = self else { return self.build(values, &[]) };
        let mut columns = vec![vec![&Value::Null; values.len()]; shapes.len()];
        for (row, value) in values.iter().enumerate() {
            let Value::Record(fields) = value else { continue };
            for (place, value) in fields.iter().filter_map(|(name, value)| Some((shapes.get_index_of(name)?, value))) {
                columns[place][row] = value;
            }
        }
        let arrays =
            shapes.values().zip(&columns).enumerate().map(|(place, (shape, values))| shape.build(values, nulls(place)));
        let arrays: Vec<ArrayRef> = arrays.collect::<Result<_>>()?;
        let fields =
            shapes.keys().zip(&arrays).map(|(name, array)| Field::new(name, array.data_type().clone(), true)).collect();
        let present = values.iter().map(|value| matches!(value, Value::Record(_))).collect();
        Ok(Arc::new(StructArray::try_new_with_length(fields, arrays, Some(present), values.len())?))
    }

    fn build(&self, values: &[&Value], nulls: &[String]) -> Result<ArrayRef> {
        let texts = values.iter().map(|value| {
            let text = match value {
                Value::Null => return None,
                Value::Text(text) => Cow::Borrowed(text.as_str()),
                Value::Number(digits) => Cow::Borrowed(*digits),
                other => Cow::Owned(other.to_string()),
            };
            Some(text).filter(|text| !is_null(text, nulls))
        });
        Ok(match self {
            Self::Bool => Arc::new(texts.map(|text| text?.parse::<bool>().ok()).collect::<BooleanArray>()),
            Self::Int { .. } => Arc::new(texts.map(|text| text?.parse::<i64>().ok()).collect::<Int64Array>()),
            Self::Number => Arc::new(texts.map(|text| text?.parse::<f64>().ok()).collect::<Float64Array>()),
            Self::Record(shapes) if !shapes.is_empty() => self.build_record(values, |_| nulls)?,
            Self::Unknown | Self::Record(_) => Arc::new(StringViewArray::new_null(values.len())),
            Self::Text => Arc::new(texts.collect::<StringViewArray>()),
            Self::List(shape) => {
                let lists: Vec<Option<&[Value]>> = values
                    .iter()
                    .map(|&value| match value {
                        Value::Null => None,
                        Value::Text(text) if is_null(text, nulls) => None,
                        Value::List(elements) => Some(elements.as_slice()),
                        lone => Some(std::slice::from_ref(lone)),
                    })
                    .collect();
                let elements = shape.build(&lists.iter().copied().flatten().flatten().collect::<Vec<_>>(), nulls)?;
                let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.map_or(0, <[_]>::len)));
                let field = Arc::new(Field::new_list_field(elements.data_type().clone(), true));
                Arc::new(ListArray::try_new(
                    field,
                    offsets,
                    elements,
                    Some(lists.iter().map(Option::is_some).collect()),
                )?)
            }
        })
    }
}
