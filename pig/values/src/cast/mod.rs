//! Casts. What cannot be cast is null, and is noted for a warning.

mod complex;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, ToPrimitive};

use crate::java::number::{parse_decimal, parse_float, parse_integer, printed_decimal, trim};
use crate::{Moment, Type, Value, Zone};

/// Whether Pig lets a script cast the one to the other.
pub fn is_castable(from: &Type, to: &Type) -> bool {
    let is_plain = |ty: &Type| ty.rank().is_some() || matches!(ty, Type::Text | Type::Boolean);
    match (from, to) {
        (Type::Bytes, _) | (_, Type::Bytes) => true,
        (Type::Map(from), Type::Map(to)) => is_castable(from, to),
        (Type::Bag(from), Type::Bag(to)) => is_castable(&from.ty, &to.ty),
        (Type::Tuple(from), Type::Tuple(to)) => {
            from.is_empty()
                || to.is_empty()
                || from.len() == to.len() && from.iter().zip(to).all(|(a, b)| is_castable(&a.ty, &b.ty))
        }
        _ => from == to || is_plain(from) && is_plain(to),
    }
}

#[derive(Default)]
pub struct Caster {
    /// Of a time that names none.
    pub zone: Zone,
    /// The text of each value that was lost or changed.
    pub discarded: Vec<String>,
}

impl Caster {
    pub fn new(zone: Zone) -> Self {
        Self { zone, discarded: Vec::new() }
    }

    pub fn discard(&mut self, value: &Value) -> Value {
        self.discarded.push(value.to_string());
        Value::Null
    }

    /// Bytes from a file as a value of `ty`.
    pub fn read(&mut self, bytes: &[u8], ty: &Type) -> Value {
        if matches!(ty, Type::Bytes) {
            return bytes.into();
        }
        let text = String::from_utf8_lossy(bytes);
        let value = match ty {
            Type::Text if matches!(text, std::borrow::Cow::Owned(_)) => {
                self.discarded.push(text.to_string());
                Some(text.as_ref().into())
            }
            Type::Int | Type::Long if text.contains(['N', 'n']) => None,
            Type::Long => self.parse(trim(&text).strip_suffix(['l', 'L']).unwrap_or(&text), ty),
            _ if ty.is_complex() => complex::read(bytes, ty, self),
            _ => self.parse(&text, ty),
        };
        value.unwrap_or_else(|| if bytes.is_empty() { Value::Null } else { self.discard(&bytes.into()) })
    }

    /// Of a type that is not complex.
    pub fn parse(&self, text: &str, ty: &Type) -> Option<Value> {
        let whole = |limit: f64| {
            let exact = trim(text).parse::<i64>().ok().filter(|number| limit > 1e10 || i32::try_from(*number).is_ok());
            let fits = |number: &f64| number.is_nan() || -limit - 1.0 < *number && *number < limit;
            exact.or_else(|| Some(parse_float(text).filter(fits)? as i64))
        };
        Some(match ty {
            Type::Boolean => {
                [false, true].into_iter().find(|truth| text.eq_ignore_ascii_case(&truth.to_string()))?.into()
            }
            Type::Int => (whole(2_f64.powi(31))? as i32).into(),
            Type::Long => whole(2_f64.powi(63))?.into(),
            Type::Float => parse_float::<f32>(text)?.into(),
            Type::Double => parse_float::<f64>(text)?.into(),
            Type::BigInteger => parse_integer(text)?.into(),
            Type::BigDecimal => parse_decimal(text)?.into(),
            Type::DateTime => Moment::parse(text, self.zone)?.into(),
            Type::Text => text.into(),
            _ => return None,
        })
    }

    /// Anything becomes a `bytearray` as it is.
    pub fn cast(&mut self, value: &Value, to: &Type) -> Value {
        let cast = match (value, to) {
            (Value::Null, _) | (_, Type::Bytes) | (Value::DateTime(_), Type::DateTime) => Some(value.clone()),
            (Value::Bytes(bytes), _) => Some(self.read(bytes, to)),
            (Value::Text(text), _) if text.is_empty() && *to != Type::Text => Some(Value::Null),
            (Value::Text(text), _) => self.parse(text, to),
            (Value::Tuple(_), Type::Tuple(fields)) if fields.is_empty() => Some(value.clone()),
            (Value::Tuple(values), Type::Tuple(fields)) => (values.len() == fields.len()).then(|| {
                Value::Tuple(values.iter().zip(fields).map(|(value, field)| self.cast(value, &field.ty)).collect())
            }),
            (Value::Bag(tuples), Type::Bag(tuple)) => {
                Some(Value::Bag(tuples.iter().map(|value| self.cast(value, &tuple.ty)).collect()))
            }
            (Value::Map(entries), Type::Map(ty)) => {
                Some(Value::Map(entries.iter().map(|(key, value)| (key.clone(), self.cast(value, ty))).collect()))
            }
            (Value::Tuple(_) | Value::Bag(_) | Value::Map(_), _) => None,
            (_, Type::Text) => Some(value.to_string().into()),
            (Value::DateTime(moment), _) => between_numbers(&moment.millis().into(), to),
            (_, Type::DateTime) => self.zone.at(value.long()).map(Value::from),
            _ => between_numbers(value, to),
        };
        cast.unwrap_or_else(|| self.discard(value))
    }
}

/// As Java narrows and widens: an integer loses its high bits, and a fraction stops at the greatest integer.
fn between_numbers(value: &Value, to: &Type) -> Option<Value> {
    let big = || match value {
        Value::BigInteger(number) => number.clone(),
        Value::BigDecimal(number) => number.with_scale(0).into_bigint_and_scale().0,
        _ => value.long().into(),
    };
    let long = || match value {
        Value::BigInteger(_) | Value::BigDecimal(_) => (big() & BigInt::from(u64::MAX)).to_u64().map(u64::cast_signed),
        _ => Some(value.long()),
    };
    Some(match (value, to) {
        (_, Type::Boolean) => (value.double() != 0.0).into(),
        (Value::Float(_) | Value::Double(_), Type::Int) => (value.double() as i32).into(),
        (_, Type::Int) => (long()? as i32).into(),
        (_, Type::Long) => long()?.into(),
        (Value::Long(number), Type::Float) => (*number as f32).into(),
        (_, Type::Float) => (value.double() as f32).into(),
        (_, Type::Double) => value.double().into(),
        (_, Type::BigInteger) => big().into(),
        (Value::BigDecimal(_), Type::BigDecimal) => value.clone(),
        (Value::Float(_) | Value::Double(_), Type::BigDecimal) => printed_decimal(value.double())?.into(),
        (_, Type::BigDecimal) => BigDecimal::from(big()).into(),
        _ => return None,
    })
}
