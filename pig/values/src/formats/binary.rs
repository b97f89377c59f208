//! `BinStorage`: each tuple after a marker, and each value after the number of its type.

use bigdecimal::num_bigint::BigInt;

use crate::java::number::parse_decimal;
use crate::packed::{NULL, code, kind_of};
use crate::{Moment, Type, Value};

const MARKER: [u8; 3] = [1, 2, 3];
/// A text of 65,535 bytes or more.
const LONG_TEXT: u8 = 60;
const MAX_DEPTH: usize = 100;

pub fn write(tuple: &Value, out: &mut Vec<u8>) {
    out.extend(MARKER);
    write_value(tuple, out);
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    let count = |count: usize| (count as u32).to_be_bytes();
    let is_long = value.text().len() >= usize::from(u16::MAX);
    out.push(if value.is_null() {
        NULL
    } else if is_long {
        LONG_TEXT
    } else {
        code(&value.kind())
    });
    match value {
        Value::Null => {}
        Value::Boolean(truth) => out.push((*truth).into()),
        Value::Int(number) => out.extend(number.to_be_bytes()),
        Value::Long(number) => out.extend(number.to_be_bytes()),
        Value::Float(number) => out.extend(number.to_be_bytes()),
        Value::Double(number) => out.extend(number.to_be_bytes()),
        Value::DateTime(moment) => {
            out.extend([&moment.millis().to_be_bytes()[..], &((moment.offset() / 60) as i16).to_be_bytes()].concat())
        }
        Value::Text(text) if !is_long => out.extend([&count(text.len())[2..], text.as_bytes()].concat()),
        Value::Text(_) | Value::Bytes(_) | Value::BigDecimal(_) | Value::BigInteger(_) => {
            let bytes =
                if let Value::BigInteger(number) = value { number.to_signed_bytes_be() } else { value.to_bytes() };
            out.extend(count(bytes.len()).into_iter().chain(bytes));
        }
        Value::Map(entries) => {
            out.extend(count(entries.len()));
            for (key, value) in entries {
                write_value(&key.as_str().into(), out);
                write_value(value, out);
            }
        }
        Value::Tuple(items) | Value::Bag(items) => {
            out.extend(&(items.len() as u64).to_be_bytes()[if let Value::Bag(_) = value { 0 } else { 4 }..]);
            items.iter().for_each(|item| write_value(item, out));
        }
    }
}

/// Takes one tuple from the front of `bytes`; `None` if they do not start with a whole one.
pub fn read(bytes: &mut &[u8]) -> Option<Value> {
    let mut rest = bytes.strip_prefix(&MARKER)?;
    read_value(&mut rest, 0).filter(|tuple| matches!(tuple, Value::Tuple(_))).inspect(|_| *bytes = rest)
}

fn number(bytes: &mut &[u8], size: usize) -> Option<u64> {
    Some(bytes.split_off(..size)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn counted<'a>(bytes: &mut &'a [u8], size: usize) -> Option<&'a [u8]> {
    let length = number(bytes, size)?;
    bytes.split_off(..length as usize)
}

fn read_value(bytes: &mut &[u8], depth: usize) -> Option<Value> {
    let code = Some(number(bytes, 1)? as u8).filter(|_| depth <= MAX_DEPTH)?;
    let items =
        |bytes: &mut &[u8], count: u64| (0..count).map(|_| read_value(bytes, depth + 1)).collect::<Option<Vec<_>>>();
    Some(match if code == LONG_TEXT { Some(Type::Text) } else { kind_of(code) } {
        None => return (code == NULL).then_some(Value::Null),
        Some(Type::Boolean) => (number(bytes, 1)? != 0).into(),
        Some(Type::Int) => (number(bytes, 4)? as i32).into(),
        Some(Type::Long) => number(bytes, 8)?.cast_signed().into(),
        Some(Type::Float) => f32::from_bits(number(bytes, 4)? as u32).into(),
        Some(Type::Double) => f64::from_bits(number(bytes, 8)?).into(),
        Some(Type::DateTime) => {
            Moment::new(number(bytes, 8)?.cast_signed(), 60 * i32::from(number(bytes, 2)? as i16))?.into()
        }
        Some(Type::Text) => {
            String::from_utf8_lossy(counted(bytes, if code == LONG_TEXT { 4 } else { 2 })?).into_owned().into()
        }
        Some(Type::Bytes) => counted(bytes, 4)?.into(),
        Some(Type::BigInteger) => BigInt::from_signed_bytes_be(counted(bytes, 4)?).into(),
        Some(Type::BigDecimal) => parse_decimal(str::from_utf8(counted(bytes, 4)?).ok()?)?.into(),
        Some(Type::Tuple(_)) => Value::Tuple(number(bytes, 4).and_then(|count| items(bytes, count))?),
        Some(Type::Bag(_)) => Value::Bag(number(bytes, 8).and_then(|count| items(bytes, count))?),
        Some(Type::Map(_)) => {
            let parts = number(bytes, 4).and_then(|count| items(bytes, 2 * count))?;
            Value::Map(
                itertools::Itertools::tuples(parts.into_iter()).map(|(key, value)| (key.to_string(), value)).collect(),
            )
        }
    })
}
