//! A nested value that keeps each number as it was written, so that no long id is rounded.

use std::borrow::Cow;
use std::fmt;

use chrono::NaiveDateTime;
use itertools::Itertools;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::limits::{MAX_DEPTH, too_deep};
use crate::{Error, Result};

pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(Cow<'a, str>),
    Text(String),
    /// In UTC. As JSON it is a text.
    Time(NaiveDateTime),
    List(Vec<Value<'a>>),
    Record(Vec<(String, Value<'a>)>),
}

impl<'a> Value<'a> {
    /// `None` unless `text` is one sound document.
    pub fn of_text(text: &'a str) -> Option<Self> {
        Self::of_json(text, MAX_DEPTH).ok()
    }

    /// `room` is how many levels it may go down.
    pub(crate) fn of_json(text: &'a str, room: usize) -> Result<Self> {
        Self::parse(serde_json::from_str(text).map_err(invalid)?, room)
    }

    /// Null unless it is finite.
    pub(crate) fn of_float(number: f64) -> Self {
        if number.is_finite() { Self::Number(format!("{number:?}").into()) } else { Self::Null }
    }

    pub(crate) fn of_fields(fields: Vec<(String, Self)>) -> Result<Self> {
        let mut names: Vec<&str> = fields.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::new(format!("a record has the field `{}` twice", pair[0]))),
            None => Ok(Self::Record(fields)),
        }
    }

    pub(crate) fn of_int(number: i64) -> Self {
        Self::Number(number.to_string().into())
    }

    pub(crate) fn parse(raw: &'a RawValue, room: usize) -> Result<Self> {
        let (text, inner) = (raw.get(), |raw| Self::parse(raw, room.checked_sub(1).ok_or_else(too_deep)?));
        Ok(match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(first @ (b't' | b'f')) => Self::Bool(*first == b't'),
            Some(b'"') => Self::Text(serde_json::from_str(text).map_err(invalid)?),
            Some(b'[') => {
                let elements: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
                Self::List(elements.into_iter().map(inner).collect::<Result<_>>()?)
            }
            Some(b'{') => {
                let fields = serde_json::Deserializer::from_str(text).deserialize_map(Fields).map_err(invalid)?;
                Self::of_fields(fields.into_iter().map(|(name, raw)| Ok((name, inner(raw)?))).collect::<Result<_>>()?)?
            }
            _ => Self::Number(text.into()),
        })
    }
}

fn invalid(error: serde_json::Error) -> Error {
    Error::new(format!("this is not valid JSON: {error}"))
}

/// As JSON.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(digits) => f.write_str(digits),
            Self::Text(text) => quoted(text).fmt(f),
            Self::Time(time) => write!(f, "\"{time:?}\""),
            Self::List(elements) => write!(f, "[{}]", elements.iter().format(",")),
            Self::Record(fields) => {
                let fields =
                    fields.iter().format_with(",", |(name, value), f| f(&format_args!("{}:{value}", quoted(name))));
                write!(f, "{{{fields}}}")
            }
        }
    }
}

/// Reads an object's fields in order, with repeats.
struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
