//! One value, of any of Pig's types.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, ToPrimitive};

use crate::{Moment, Type};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    BigInteger(BigInt),
    BigDecimal(BigDecimal),
    DateTime(Moment),
    Text(String),
    Bytes(Vec<u8>),
    Map(BTreeMap<String, Value>),
    Tuple(Vec<Value>),
    /// Of tuples.
    Bag(Vec<Value>),
}

impl Value {
    /// A bag with one tuple for each value.
    pub fn singles(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::Bag(values.into_iter().map(|value| Self::Tuple(vec![value.into()])).collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Its type, with no word on what is inside it.
    pub fn kind(&self) -> Type {
        match self {
            Self::Boolean(_) => Type::Boolean,
            Self::Int(_) => Type::Int,
            Self::Long(_) => Type::Long,
            Self::Float(_) => Type::Float,
            Self::Double(_) => Type::Double,
            Self::BigInteger(_) => Type::BigInteger,
            Self::BigDecimal(_) => Type::BigDecimal,
            Self::DateTime(_) => Type::DateTime,
            Self::Text(_) => Type::Text,
            Self::Null | Self::Bytes(_) => Type::Bytes,
            Self::Map(_) => Type::map(Type::Bytes),
            Self::Tuple(_) => Type::Tuple(Vec::new()),
            Self::Bag(_) => Type::bag([]),
        }
    }

    // A function's signature settles the types of its arguments, so these five need not fail.

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn long(&self) -> i64 {
        match *self {
            Self::Int(number) => number.into(),
            Self::Long(number) => number,
            _ => self.double() as i64,
        }
    }

    pub fn double(&self) -> f64 {
        match self {
            Self::Boolean(truth) => f64::from(*truth),
            Self::Int(number) => f64::from(*number),
            Self::Long(number) => *number as f64,
            Self::Float(number) => f64::from(*number),
            Self::Double(number) => *number,
            Self::BigInteger(number) => number.to_f64().unwrap_or(f64::NAN),
            Self::BigDecimal(number) => number.to_scientific_notation().parse().unwrap_or(f64::NAN),
            _ => f64::NAN,
        }
    }

    pub fn moment(&self) -> Moment {
        if let Self::DateTime(moment) = self { *moment } else { Moment::default() }
    }

    /// The fields of a tuple, or the tuples of a bag.
    pub fn items(&self) -> &[Value] {
        if let Self::Tuple(items) | Self::Bag(items) = self { items } else { &[] }
    }

    /// Null past the end.
    pub fn item(&self, place: usize) -> &Value {
        self.items().get(place).unwrap_or(&Self::Null)
    }

    /// The one form of all the values that count as equal to it.
    #[must_use]
    pub fn key(&self) -> Self {
        match self {
            Self::DateTime(moment) => Self::DateTime(moment.in_utc()),
            Self::BigDecimal(number) => Self::BigDecimal(number.normalized()),
            Self::Text(text) => Self::Bytes(text.clone().into_bytes()),
            Self::Map(entries) => Self::Map(entries.iter().map(|(key, value)| (key.clone(), value.key())).collect()),
            Self::Tuple(fields) => Self::Tuple(fields.iter().map(Self::key).collect()),
            Self::Bag(tuples) => {
                let mut keys: Vec<_> = tuples.iter().map(Self::key).collect();
                keys.sort_by_cached_key(Self::packed);
                Self::Bag(keys)
            }
            other => other.clone(),
        }
    }

    /// Null comes first, and values of different types go by their types.
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Long(a), Self::Long(b)) => a.cmp(b),
            (Self::Double(a), Self::Double(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => self.key().packed().cmp(&other.key().packed()),
        }
    }
}

macro_rules! from {
    ($($variant:ident: $ty:ty),*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(Boolean: bool, Int: i32, Long: i64, Float: f32, Double: f64, Text: String, Text: &str, Bytes: &[u8]);
from!(BigInteger: BigInt, BigDecimal: BigDecimal, DateTime: Moment);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
