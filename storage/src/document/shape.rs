//! One type for each field, that holds all of its values without loss.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, BooleanArray, Date32Array, Float64Array, Int64Array, ListArray, StringViewArray, StructArray,
    TimestampMicrosecondArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Date32Type, Field};
use chrono::NaiveDateTime;
use indexmap::IndexMap;

use super::value::Value;
use crate::Result;
use crate::grid::is_null;

/// A double holds this many decimal digits exactly.
const EXACT_DIGITS: usize = 15;

/// The name under which an XML element has its own text. Alone, it stands for the whole element.
pub(crate) const OWN_TEXT: &str = "\0";

#[derive(Clone)]
pub(crate) enum Shape {
    Unknown,
    Bool,
    /// `long` if some value has too many digits to become a fraction.
    Int {
        long: bool,
    },
    Number,
    Date,
    Time,
    /// Also what mixed values become.
    Text,
    List(Box<Shape>),
    Record(IndexMap<String, Shape>),
}

pub(super) fn days(text: &str) -> Option<i32> {
    text.parse().ok().map(Date32Type::from_naive_date)
}

pub(super) fn micros(text: &str) -> Option<i64> {
    Some(text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok()?.and_utc().timestamp_micros())
}

/// A long fraction may lose its last digits, which are noise; a large number may not.
pub(super) fn fits_a_double(digits: &str) -> bool {
    let significant = |text: &str| text.split(['e', 'E']).next().unwrap_or_default().replace(['.', '-'], "");
    let is_exact = |value: f64| significant(&format!("{value:e}")) == significant(digits).trim_matches('0');
    digits.parse().is_ok_and(|value: f64| value.is_finite() && (value.abs() < 1e12 || is_exact(value)))
}

impl Shape {
    pub fn names(&self) -> Vec<String> {
        let Self::Record(fields) = self else { return Vec::new() };
        let own_text =
            || (1..).map(|count| format!("value{}", "_".repeat(count - 1))).find(|name| !fields.contains_key(name));
        fields.keys().filter_map(|name| if name == OWN_TEXT { own_text() } else { Some(name.clone()) }).collect()
    }

    /// How many columns it takes, with those inside others.
    pub fn width(&self) -> usize {
        match self {
            Self::List(element) => element.width(),
            Self::Record(fields) => fields.values().map(Self::width).sum::<usize>().max(1),
            _ => 1,
        }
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
                    _ if !long && fits_a_double(digits) => Self::Number,
                    _ => Self::Text,
                };
            }
            (Self::Unknown | Self::Time, Value::Time(_)) => *self = Self::Time,
            (Self::Time, Value::Text(text)) if micros(text).is_some() => {}
            (Self::Date, Value::Text(text)) if days(text).is_some() => {}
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
        let fields = self
            .names()
            .into_iter()
            .zip(&arrays)
            .map(|(name, array)| Field::new(name, array.data_type().clone(), true))
            .collect();
        let present = values.iter().map(|value| matches!(value, Value::Record(_))).collect();
        Ok(Arc::new(StructArray::try_new_with_length(fields, arrays, Some(present), values.len())?))
    }

    pub(super) fn build(&self, values: &[&Value], nulls: &[String]) -> Result<ArrayRef> {
        let texts = values.iter().map(|value| {
            let text = match value {
                Value::Null => return None,
                Value::Text(text) => Cow::Borrowed(text.as_str()),
                Value::Number(digits) => Cow::Borrowed(&**digits),
                other => Cow::Owned(other.to_string()),
            };
            Some(text).filter(|text| !is_null(text, nulls))
        });
        Ok(match self {
            Self::Bool => Arc::new(texts.map(|text| text?.parse::<bool>().ok()).collect::<BooleanArray>()),
            Self::Int { .. } => Arc::new(texts.map(|text| text?.parse::<i64>().ok()).collect::<Int64Array>()),
            Self::Number => Arc::new(texts.map(|text| text?.parse::<f64>().ok()).collect::<Float64Array>()),
            Self::Date => Arc::new(texts.map(|text| days(&text?)).collect::<Date32Array>()),
            Self::Time => Arc::new(texts.map(|text| micros(&text?)).collect::<TimestampMicrosecondArray>()),
            Self::Record(shapes) if !shapes.is_empty() => {
                let records = self.build_record(values, |_| nulls)?;
                if shapes.keys().eq([OWN_TEXT]) { records.as_struct().column(0).clone() } else { records }
            }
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
