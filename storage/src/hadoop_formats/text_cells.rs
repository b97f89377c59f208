//! Values as text, as Hive's `LazySimpleSerDe` and `ColumnarSerDe` have them.

use std::borrow::Cow;
use std::io::Write;

use arrow::compute::kernels::cast_utils::parse_decimal;
use arrow::datatypes::{Decimal128Type, DecimalType};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use crate::hadoop::datum::Datum;
use crate::hadoop::types::{Column, Type};
use crate::typed::Misfits;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Dialect {
    /// One for each level of nesting. The first is between columns.
    pub separators: Vec<u8>,
    pub null: Vec<u8>,
    pub escape: Option<u8>,
    /// Whether an escape before `n` or `r` is a line end.
    pub escapes_line_ends: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        let separators = (1..=8).chain([11]).chain(14..=26).chain(28..=31).chain(128..=255).collect();
        Self { separators, null: br"\N".into(), escape: None, escapes_line_ends: false }
    }
}

impl Dialect {
    /// At most `most` parts, of which the last has the rest.
    pub fn split<'a>(&self, text: &'a [u8], level: usize, most: usize) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (separator, escape, mut is_escaped) = (self.separators[level], self.escape, false);
        text.splitn(most, move |&byte| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = !was_escaped && Some(byte) == escape;
            !was_escaped && byte == separator
        })
    }

    fn unescaped<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(escape) = self.escape else { return text.into() };
        let mut bytes = text.iter().copied();
        let next = || match bytes.next()? {
            byte if byte != escape => Some(byte),
            _ => match bytes.next() {
                Some(b'n') if self.escapes_line_ends => Some(b'\n'),
                Some(b'r') if self.escapes_line_ends => Some(b'\r'),
                other => other.or(Some(escape)),
            },
        };
        std::iter::from_fn(next).collect()
    }

    /// As in Hive, what is not of its type is null. `misfits` is told of it.
    pub fn read(&self, cell: &[u8], column: &Column, misfits: &Misfits) -> Result<Datum> {
        self.value(cell, &column.ty, 1, &|text| misfits.note(&column.name, text))
            .ok_or_else(|| Error::new(format!("the column `{}` has bytes that are not UTF-8", column.name)))
    }

    /// `None` if a text is not UTF-8.
    fn value(&self, text: &[u8], ty: &Type, level: usize, misfit: &dyn Fn(&[u8])) -> Option<Datum> {
        let parts = || self.split(text, level, usize::MAX);
        Some(match ty {
            _ if text == self.null => Datum::Null,
            Type::Array(_) | Type::Map(_) if text.is_empty() => Datum::List(Vec::new()),
            Type::Array(element) => {
                Datum::List(parts().map(|part| self.value(part, element, level + 1, misfit)).collect::<Option<_>>()?)
            }
            Type::Map(types) => {
                let pair = |part| {
                    let halves = self.split(part, level + 1, 2).zip(&types[..]);
                    halves.map(|(half, ty)| self.value(half, ty, level + 2, misfit)).collect::<Option<_>>()
                };
                let pairs: Vec<Datum> = parts().map(|part| pair(part).map(Datum::List)).collect::<Option<_>>()?;
                Datum::List(pairs.into_iter().filter(|pair| !pair.item(0).is_null()).collect())
            }
            Type::Struct(columns) => {
                let fields = parts().zip(columns).map(|(part, column)| self.value(part, &column.ty, level + 1, misfit));
                Datum::List(fields.collect::<Option<_>>()?)
            }
            Type::Binary => {
                let text = self.unescaped(text);
                Datum::Bytes(
                    STANDARD
                        .decode(&text)
                        .or_else(|_| STANDARD_NO_PAD.decode(&text))
                        .unwrap_or_else(|_| text.into_owned()),
                )
            }
            // Hive cuts off what is too long.
            Type::Varchar(most) | Type::Char(most) => scalar(
                &str::from_utf8(&self.unescaped(text)).ok()?.chars().take(*most as usize).collect::<String>(),
                ty,
            )?,
            Type::String => scalar(str::from_utf8(&self.unescaped(text)).ok()?, ty)?,
            _ if text.is_empty() => Datum::Null,
            _ => str::from_utf8(&self.unescaped(text)).ok().and_then(|text| scalar(text, ty)).unwrap_or_else(|| {
                misfit(text);
                Datum::Null
            }),
        })
    }

    /// `is_in_line` if the cell stands between others on a line, and so cannot have their separator or a line end.
    pub fn write(&self, value: &Datum, column: &Column, is_in_line: bool, out: &mut Vec<u8>) -> Result<()> {
        self.push(value, &column.ty, usize::from(!is_in_line)..1, out).map_err(|cause| {
            Error::new(format!("a value of `{}` cannot be stored as Hive's text: {cause}", column.name))
                .hint("ORC and Parquet can hold it")
        })
    }

    /// `levels` are those whose separators are around the value.
    fn push(&self, value: &Datum, ty: &Type, levels: std::ops::Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let (level, within) = (levels.end, |depth| levels.start..levels.end + depth);
        if value.is_null() {
            out.extend(&self.null);
            return Ok(());
        }
        for (place, item) in value.items().iter().enumerate() {
            out.extend((place > 0).then_some(self.separators[level]));
            match ty {
                Type::Array(element) => self.push(item, element, within(1), out)?,
                Type::Struct(columns) => self.push(item, &columns[place].ty, within(1), out)?,
                Type::Map(pair) => {
                    self.push(item.item(0), &pair[0], within(2), out)?;
                    out.push(self.separators[level + 1]);
                    self.push(item.item(1), &pair[1], within(2), out)?;
                }
                _ => {}
            }
        }
        let (start, text) = (out.len(), spelt(value, ty)?);
        for &byte in text.iter() {
            let is_line_end = levels.start == 0 && matches!(byte, b'\n' | b'\r');
            let is_special =
                is_line_end || self.separators[levels.clone()].contains(&byte) || self.escape == Some(byte);
            match self.escape {
                _ if !is_special => out.push(byte),
                Some(escape) if !is_line_end => out.extend([escape, byte]),
                Some(escape) if self.escapes_line_ends => out.extend([escape, if byte == b'\n' { b'n' } else { b'r' }]),
                _ if is_line_end => return Err(Error::new("it has a line end")),
                _ => return Err(Error::new(format!("it has the separator '{}'", byte.escape_ascii()))),
            }
        }
        if !text.is_empty() && out[start..] == self.null {
            return Err(Error::new(format!("'{}' would be read as null", String::from_utf8_lossy(&text))));
        }
        Ok(())
    }
}

/// `None` if the text is not of that type.
pub fn scalar(text: &str, ty: &Type) -> Option<Datum> {
    // Hive drops a whole number's fraction.
    let whole = |bits: u32| {
        let (digits, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        let number: i128 = digits.parse().ok().filter(|_| fraction.bytes().all(|byte| byte.is_ascii_digit()))?;
        (-1 << (bits - 1)..1 << (bits - 1)).contains(&number).then_some(Datum::Int(number))
    };
    let time = || {
        let text = text.trim().replacen('T', " ", 1);
        let midnight = |_| text.parse::<NaiveDate>().map(|date| date.and_time(NaiveTime::MIN));
        NaiveDateTime::parse_from_str(&text, "%Y-%m-%d %H:%M:%S%.f").or_else(midnight).ok().map(|time| time.and_utc())
    };
    match ty {
        Type::Boolean => ["false", "true"]
            .into_iter()
            .zip(0..)
            .find_map(|(word, number)| word.eq_ignore_ascii_case(text).then_some(Datum::Int(number))),
        Type::TinyInt => whole(8),
        Type::SmallInt => whole(16),
        Type::Int => whole(32),
        Type::BigInt => whole(64),
        Type::Float => text.trim().parse::<f32>().ok().map(|number| Datum::Float(number.into())),
        Type::Double => text.trim().parse().ok().map(Datum::Float),
        Type::Decimal(precision, scale) => {
            // Arrow cuts digits off where Hive rounds, so one more is read.
            let more = i8::from(*precision < 38);
            let number = parse_decimal::<Decimal128Type>(text.trim(), precision + more as u8, scale + more).ok()?;
            let number = if more == 1 { (number + 5 * number.signum()) / 10 } else { number };
            Decimal128Type::is_valid_decimal_precision(number, *precision).then_some(Datum::Int(number))
        }
        Type::Date => time().map(|time| Datum::Int(time.date_naive().to_epoch_days().into())),
        Type::Timestamp => time().map(|time| Datum::Int(time.timestamp_micros().into())),
        Type::Char(_) => Some(Datum::Bytes(text.trim_end_matches(' ').into())),
        Type::String | Type::Varchar(_) | Type::Binary => Some(Datum::Bytes(text.into())),
        Type::Array(_) | Type::Map(_) | Type::Struct(_) => None,
    }
}

/// Empty for null, and for what holds other values.
pub fn spelt<'a>(value: &'a Datum, ty: &Type) -> Result<Cow<'a, [u8]>> {
    let (mut out, far) = (Vec::new(), || Error::new("its year is out of range"));
    match (value, ty) {
        (Datum::Null | Datum::List(_), _) => {}
        (Datum::Bytes(bytes), Type::Binary) => out = STANDARD.encode(bytes).into_bytes(),
        (Datum::Bytes(bytes), _) => return Ok(Cow::Borrowed(bytes)),
        (Datum::Float(number), _) if number.is_infinite() => {
            write!(out, "{}", number.to_string().replace("inf", "Infinity"))?
        }
        (Datum::Float(number), Type::Float) => write!(out, "{:?}", *number as f32)?,
        (Datum::Float(number), _) => write!(out, "{number:?}")?,
        (Datum::Int(number), Type::Boolean) => write!(out, "{}", *number != 0)?,
        (Datum::Int(number), Type::Decimal(precision, scale)) => {
            out = Decimal128Type::format_decimal(*number, *precision, *scale).into_bytes()
        }
        (Datum::Int(days), Type::Date) => write!(out, "{}", NaiveDate::from_epoch_days(*days as i32).ok_or_else(far)?)?,
        (Datum::Int(micros), Type::Timestamp) => {
            write!(out, "{}", DateTime::from_timestamp_micros(*micros as i64).ok_or_else(far)?.naive_utc())?
        }
        (Datum::Int(number), _) => write!(out, "{number}")?,
    }
    Ok(Cow::Owned(out))
}
