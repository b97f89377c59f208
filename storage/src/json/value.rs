//! A JSON value that keeps each number as it was written, so that no long id is rounded.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Error, Result};

/// How deeply lists and records may nest.
const MAX_DEPTH: usize = 32;

pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    Text(String),
    List(Vec<Value<'a>>),
    Record(Vec<(String, Value<'a>)>),
}

impl<'a> Value<'a> {
    /// `None` unless `text` is one sound document.
    pub fn of_text(text: &'a str) -> Option<Self> {
        Self::parse(serde_json::from_str(text).ok()?, 0).ok()
    }

    pub(super) fn parse(raw: &'a RawValue, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(Error::new(format!("values are nested more than {MAX_DEPTH} levels deep")));
        }
        let text = raw.get();
        let invalid = |error: serde_json::Error| Error::new(format!("this is not valid JSON: {error}"));
        Ok(match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(first @ (b't' | b'f')) => Self::Bool(*first == b't'),
            Some(b'"') => Self::Text(serde_json::from_str(text).map_err(invalid)?),
            Some(b'[') => {
                let elements: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
                Self::List(elements.into_iter().map(|element| Self::parse(element, depth + 1)).collect::<Result<_>>()?)
            }
            Some(b'{') => {
                let fields = serde_json::Deserializer::from_str(text).deserialize_map(Fields).map_err(invalid)?;
                let mut names: Vec<&str> = fields.iter().map(|(name, _)| name.as_str()).collect();
                names.sort_unstable();
                if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
                    return Err(Error::new(format!("a record has the field `{}` twice", pair[0])));
                }
                Self::Record(
                    fields
                        .into_iter()
                        .map(|(name, raw)| Ok((name, Self::parse(raw, depth + 1)?)))
                        .collect::<Result<_>>()?,
                )
            }
            _ => Self::Number(text),
        })
    }

    pub fn is_list_of_records(&self) -> bool {
        matches!(self, Self::List(elements) if matches!(elements.first(), Some(Self::Record(_))))
    }

    pub fn into_elements(self) -> Vec<Self> {
        if let Self::List(elements) = self { elements } else { Vec::new() }
    }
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
            Self::List(elements) => {
                write!(f, "[{}]", elements.iter().map(Self::to_string).collect::<Vec<_>>().join(","))
            }
            Self::Record(fields) => {
                let fields: Vec<String> =
                    fields.iter().map(|(name, value)| format!("{}:{value}", quoted(name))).collect();
                write!(f, "{{{}}}", fields.join(","))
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
