//! The one way that a value is spelt as text, in a file or by `text(x)`.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray, StringViewBuilder};
use arrow::datatypes::{DataType, Date32Type, Float64Type, Int64Type, TimeUnit, TimestampMicrosecondType};
use arrow::util::display::array_value_to_string;
use chrono::{Datelike, NaiveDate};

pub struct Renderer<'a> {
    column: &'a dyn Array,
    texts: Option<&'a StringViewArray>,
    ints: Option<&'a Int64Array>,
}

impl<'a> Renderer<'a> {
    pub fn new(column: &'a dyn Array) -> Self {
        Self { column, texts: column.as_string_view_opt(), ints: column.as_primitive_opt() }
    }

    /// Dates are ISO 8601, and lists and records are JSON.
    #[inline]
    pub fn text<'s>(&'s self, row: usize, scratch: &'s mut String) -> Option<&'s str> {
        if let Some(texts) = self.texts {
            return texts.is_valid(row).then(|| texts.value(row));
        }
        scratch.clear();
        if let Some(ints) = self.ints {
            scratch.push_str(itoa::Buffer::new().format(ints.value(row)));
            return ints.is_valid(row).then_some(scratch);
        }
        if is_null(self.column, row) {
            return None;
        }
        push_text(self.column, row, scratch);
        Some(scratch)
    }
}

/// Each value of a column as its text.
pub fn as_texts(column: &dyn Array) -> ArrayRef {
    let (renderer, mut scratch) = (Renderer::new(column), String::new());
    let mut texts = StringViewBuilder::with_capacity(column.len());
    (0..column.len()).for_each(|row| texts.append_option(renderer.text(row, &mut scratch)));
    Arc::new(texts.finish())
}

fn is_null(column: &dyn Array, row: usize) -> bool {
    column.is_null(row) || column.data_type().is_null()
}

fn push_text(column: &dyn Array, row: usize, out: &mut String) {
    // Writing to a string cannot fail.
    let _ = match column.data_type() {
        DataType::Int64 => write!(out, "{}", column.as_primitive::<Int64Type>().value(row)),
        DataType::Float64 => write!(out, "{}", Plain(column.as_primitive::<Float64Type>().value(row))),
        DataType::Date32 => {
            column.as_primitive::<Date32Type>().value_as_date(row).map_or(Ok(()), |date| push_date(date, out))
        }
        DataType::Timestamp(TimeUnit::Microsecond, None) => {
            let time = column.as_primitive::<TimestampMicrosecondType>().value_as_datetime(row);
            time.map_or(Ok(()), |time| write!(out, "{time:?}"))
        }
        DataType::List(_) | DataType::Struct(_) => return push_json(column, row, out),
        _ => out.write_str(&array_value_to_string(column, row).unwrap_or_default()),
    };
}

/// As it displays, but several times as fast.
fn push_date(date: NaiveDate, out: &mut String) -> std::fmt::Result {
    let year @ 0..=9999 = date.year() else { return write!(out, "{date}") };
    for (mark, pair) in [("", year as u32 / 100), ("", year as u32 % 100), ("-", date.month()), ("-", date.day())] {
        out.extend(mark.chars().chain([pair / 10, pair % 10].map(|digit| char::from(b'0' + digit as u8))));
    }
    Ok(())
}

pub(crate) fn push_json(column: &dyn Array, row: usize, out: &mut String) {
    match column.data_type() {
        _ if is_null(column, row) => out.push_str("null"),
        DataType::Boolean | DataType::Int64 | DataType::Float64 => push_text(column, row, out),
        DataType::List(_) => {
            let elements = column.as_list::<i32>().value(row);
            out.push('[');
            for element in 0..elements.len() {
                out.push_str(if element == 0 { "" } else { "," });
                push_json(&elements, element, out);
            }
            out.push(']');
        }
        DataType::Struct(fields) => {
            out.push('{');
            for (place, (field, values)) in fields.iter().zip(column.as_struct().columns()).enumerate() {
                out.push_str(if place == 0 { "" } else { "," });
                push_json_text(field.name(), out);
                out.push(':');
                push_json(values, row, out);
            }
            out.push('}');
        }
        _ => push_json_text(Renderer::new(column).text(row, &mut String::new()).unwrap_or_default(), out),
    }
}

fn push_json_text(text: &str, out: &mut String) {
    out.push_str(&serde_json::Value::from(text).to_string());
}

/// A number in the fewest digits that read back as it, with an exponent only where it is huge or tiny.
pub struct Plain(pub f64);

impl std::fmt::Display for Plain {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        // Adding zero turns -0 into 0.
        let value = self.0 + 0.0;
        if value == 0.0 || (1e-9..1e21).contains(&value.abs()) { write!(f, "{value}") } else { write!(f, "{value:e}") }
    }
}
