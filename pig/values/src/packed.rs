//! Any value as bytes that carry its type, and that sort as Pig sorts the values.
//!
//! A `bytearray` field may hold a value of any type, and Arrow's unions are too poorly supported to say so.

use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, Zero};

use crate::{Type, Value, Zone};

pub(crate) const NULL: u8 = 1;
pub(crate) const BYTES: u8 = 50;
const SIGN: u64 = 1 << 63;

/// Pig's number for a type, which also orders the types.
pub(crate) fn code(ty: &Type) -> u8 {
    match ty {
        Type::Boolean => 5,
        Type::Int => 10,
        Type::Long => 15,
        Type::Float => 20,
        Type::Double => 25,
        Type::DateTime => 30,
        Type::Bytes => BYTES,
        Type::Text => 55,
        Type::BigInteger => 65,
        Type::BigDecimal => 70,
        Type::Map(_) => 100,
        Type::Tuple(_) => 110,
        Type::Bag(_) => 120,
    }
}

pub(crate) fn kind_of(wanted: u8) -> Option<Type> {
    let simple = Type::SIMPLE.into_iter().find(|ty| code(ty) == wanted);
    simple.or_else(|| {
        [Type::Tuple(Vec::new()), Type::map(Type::Bytes), Type::bag([])].into_iter().find(|ty| code(ty) == wanted)
    })
}

fn push_long(number: i64, out: &mut Vec<u8>) {
    out.extend((number.cast_unsigned() ^ SIGN).to_be_bytes());
}

fn long(bytes: &[u8]) -> i64 {
    (u64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_default()) ^ SIGN).cast_signed()
}

/// Turns the bits of a float into an integer of the same order, and back.
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63).cast_unsigned() >> 1).cast_signed()
}

/// The sign, the place of the point and the digits, which settle the order; then the scale.
fn push_decimal(number: &BigDecimal, out: &mut Vec<u8>) {
    let (unscaled, scale) = number.normalized().into_bigint_and_scale();
    let digits = unscaled.magnitude().to_string();
    out.push(unscaled.sign() as u8);
    let start = out.len();
    push_long(digits.len() as i64 - scale, out);
    out.extend(digits.bytes().chain([0]));
    if unscaled.sign() == Sign::Minus {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
    push_long(number.fractional_digit_count(), out);
}

fn decimal(bytes: &[u8]) -> BigDecimal {
    let (is_negative, end) = (bytes[0] == Sign::Minus as u8, bytes.len() - 8);
    let body: Vec<u8> = bytes[1..end - 1].iter().map(|&byte| if is_negative { !byte } else { byte }).collect();
    let unscaled = BigInt::parse_bytes(&body[8..], 10).unwrap_or_else(BigInt::zero);
    BigDecimal::new(if is_negative { -unscaled } else { unscaled }, body.len() as i64 - 8 - long(&body))
        .with_scale(long(&bytes[end..]))
}

/// Fewer items come first. Each ends in two zeros, and a zero inside it is followed by 255.
fn push_items<'a>(items: impl Iterator<Item = &'a Value>, count: usize, out: &mut Vec<u8>) {
    push_long(count as i64, out);
    for item in items {
        item.packed().into_iter().for_each(|byte| out.extend(&[byte, 255][..1 + usize::from(byte == 0)]));
        out.extend([0, 0]);
    }
}

fn items(bytes: &[u8]) -> Vec<Value> {
    let (mut items, mut item, mut bytes) = (Vec::new(), Vec::new(), bytes[8..].iter());
    while let Some(&byte) = bytes.next() {
        if byte == 0 && bytes.next() == Some(&0) {
            items.push(Value::unpack(&item));
            item.clear();
        } else {
            item.push(byte);
        }
    }
    items
}

impl Value {
    pub fn packed(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.pack(&mut out);
        out
    }

    pub(crate) fn pack(&self, out: &mut Vec<u8>) {
        out.push(if self.is_null() { NULL } else { code(&self.kind()) });
        match self {
            Self::Null => {}
            Self::Boolean(_) | Self::Int(_) | Self::Long(_) => push_long(self.long(), out),
            Self::Float(_) | Self::Double(_) => push_long(ordered(one_nan(self.double()).to_bits().cast_signed()), out),
            Self::BigInteger(number) => push_decimal(&number.clone().into(), out),
            Self::BigDecimal(number) => push_decimal(number, out),
            Self::DateTime(moment) => {
                [moment.millis(), moment.offset().into()].into_iter().for_each(|part| push_long(part, out));
                out.extend(moment.zone_names().map_or("", |(name, _)| name).bytes());
            }
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Bytes(bytes) => out.extend_from_slice(bytes),
            Self::Map(entries) => {
                let keys: Vec<Value> = entries.keys().map(|key| key.as_str().into()).collect();
                push_items(itertools::interleave(&keys, entries.values()), entries.len(), out);
            }
            Self::Tuple(items) | Self::Bag(items) => push_items(items.iter(), items.len(), out),
        }
    }

    /// Of bytes that [`Self::packed`] gave.
    pub fn unpack(packed: &[u8]) -> Self {
        let Some((&code, bytes)) = packed.split_first() else { return Self::Null };
        let double = || f64::from_bits(ordered(long(bytes)).cast_unsigned());
        match if code == BYTES { Some(Type::Bytes) } else { kind_of(code) } {
            None => Self::Null,
            Some(Type::Boolean) => (long(bytes) != 0).into(),
            Some(Type::Int) => (long(bytes) as i32).into(),
            Some(Type::Long) => long(bytes).into(),
            Some(Type::Float) => (double() as f32).into(),
            Some(Type::Double) => double().into(),
            Some(Type::BigInteger) => decimal(bytes).into_bigint_and_scale().0.into(),
            Some(Type::BigDecimal) => decimal(bytes).into(),
            Some(Type::DateTime) => {
                let named = str::from_utf8(&bytes[16..])
                    .ok()
                    .filter(|name| !name.is_empty())
                    .and_then(|name| name.parse().ok());
                named.unwrap_or(Zone::Fixed(long(&bytes[8..]) as i32)).at(long(bytes)).into()
            }
            Some(Type::Text) => String::from_utf8_lossy(bytes).into_owned().into(),
            Some(Type::Bytes) => bytes.into(),
            Some(Type::Map(_)) => {
                let entries = itertools::Itertools::tuples(items(bytes).into_iter());
                Self::Map(entries.map(|(key, value)| (key.text().to_owned(), value)).collect())
            }
            Some(Type::Tuple(_)) => Self::Tuple(items(bytes)),
            Some(Type::Bag(_)) => Self::Bag(items(bytes)),
        }
    }
}

/// Java has one NaN, and it is greater than any number.
pub(crate) fn one_nan(number: f64) -> f64 {
    if number.is_nan() { f64::NAN } else { number }
}
