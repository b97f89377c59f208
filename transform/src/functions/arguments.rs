//! What a kernel gets, and the arrays that it builds.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, ListBuilder, StringViewBuilder};
use arrow::datatypes::{ArrowPrimitiveType, Float64Type, Int64Type, TimestampMicrosecondType};
use chrono::{DateTime, NaiveDateTime};
use hil_storage::is_blank;

/// Each array has `rows` values, or one that stands for all rows.
pub struct Arguments {
    pub arrays: Vec<ArrayRef>,
    pub rows: usize,
}

impl Arguments {
    pub fn has(&self, place: usize) -> bool {
        place < self.arrays.len()
    }

    /// Where `row` is in an argument, unless that is null or left out.
    fn position(&self, place: usize) -> impl Fn(usize) -> Option<usize> + Copy {
        let array = self.arrays.get(place);
        let (last, nulls) = (array.map(|array| array.len() - 1), array.and_then(|array| array.nulls()));
        move |row| Some(row.min(last?)).filter(|&position| nulls.is_none_or(|nulls| nulls.is_valid(position)))
    }

    pub fn text<'a>(&'a self, place: usize) -> impl Fn(usize) -> Option<&'a str> + Copy {
        let (position, texts) = (self.position(place), self.arrays.get(place).map(|array| array.as_string_view()));
        move |row| Some(texts?.value(position(row)?))
    }

    fn primitive<T: ArrowPrimitiveType>(&self, place: usize) -> impl Fn(usize) -> Option<T::Native> + Copy {
        let (position, values) = (self.position(place), self.arrays.get(place).map(|array| array.as_primitive::<T>()));
        move |row| Some(values?.value(position(row)?))
    }

    pub fn int(&self, place: usize) -> impl Fn(usize) -> Option<i64> + Copy {
        self.primitive::<Int64Type>(place)
    }

    pub fn number(&self, place: usize) -> impl Fn(usize) -> Option<f64> + Copy {
        self.primitive::<Float64Type>(place)
    }

    pub fn moment(&self, place: usize) -> impl Fn(usize) -> Option<NaiveDateTime> + Copy {
        let micros = self.primitive::<TimestampMicrosecondType>(place);
        move |row| Some(DateTime::from_timestamp_micros(micros(row)?)?.naive_utc())
    }

    /// The row of a list argument, for [`arrays`](crate::arrays).
    pub fn list_row(&self, place: usize, row: usize) -> Option<usize> {
        self.position(place)(row)
    }

    /// `write` appends a row's text, or returns `None` for null. Blank text is null.
    pub fn texts(&self, mut write: impl FnMut(usize, &mut String) -> Option<()>) -> ArrayRef {
        let (mut texts, mut text) = (StringViewBuilder::with_capacity(self.rows), String::new());
        for row in 0..self.rows {
            text.clear();
            texts.append_option(write(row, &mut text).and(Some(&text)).filter(|text| !is_blank(text)));
        }
        Arc::new(texts.finish())
    }

    pub fn slices<'a>(&self, mut slice: impl FnMut(usize) -> Option<&'a str>) -> ArrayRef {
        let mut texts = StringViewBuilder::with_capacity(self.rows);
        (0..self.rows).for_each(|row| texts.append_option(slice(row).filter(|text| !is_blank(text))));
        Arc::new(texts.finish())
    }

    /// Of the first argument alone.
    pub fn map_text(&self, mut write: impl FnMut(&str, &mut String)) -> ArrayRef {
        let text = self.text(0);
        self.texts(|row, out| text(row).map(|text| write(text, out)))
    }

    /// `split` passes on each element of a row's list, or returns `None` for a null list. A blank element is null.
    pub fn text_lists(&self, mut split: impl FnMut(usize, &mut dyn FnMut(&str)) -> Option<()>) -> ArrayRef {
        let mut lists = ListBuilder::new(StringViewBuilder::new());
        for row in 0..self.rows {
            let present =
                split(row, &mut |text| lists.values().append_option(Some(text).filter(|text| !is_blank(text))));
            lists.append(present.is_some());
        }
        Arc::new(lists.finish())
    }

    pub fn ints(&self, value: impl FnMut(usize) -> Option<i64>) -> ArrayRef {
        Arc::new((0..self.rows).map(value).collect::<Int64Array>())
    }

    /// What is not finite is null, and there is one zero.
    pub fn numbers(&self, mut value: impl FnMut(usize) -> Option<f64>) -> ArrayRef {
        Arc::new(
            (0..self.rows)
                .map(|row| Some(value(row)? + 0.0).filter(|value| value.is_finite()))
                .collect::<Float64Array>(),
        )
    }

    pub fn truths(&self, value: impl FnMut(usize) -> Option<bool>) -> ArrayRef {
        Arc::new((0..self.rows).map(value).collect::<BooleanArray>())
    }
}
