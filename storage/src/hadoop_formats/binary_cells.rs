//! Values as Hive's `LazyBinaryColumnarSerDe` has them, which is its default for RCFile.

use arrow::datatypes::{Decimal128Type, DecimalType};

use super::text_cells::scalar;
use super::wire::{Wire, check_used, counted, fault, length, push_counted, push_length, push_vlong, split};
use crate::Result;
use crate::hadoop::datum::Datum;
use crate::hadoop::types::{Column, Type};

/// A cell of no bytes is null, so this stands for an empty string.
const EMPTY_STRING: [u8; 1] = [0xbf];

const MICROS: i128 = 1_000_000;

pub fn read(mut cell: &[u8], column: &Column) -> Result<Datum> {
    let value = match &column.ty {
        _ if cell.is_empty() => return Ok(Datum::Null),
        Type::String if cell == EMPTY_STRING => return Ok(Datum::Bytes(Vec::new())),
        ty => bare(&mut cell, ty),
    };
    value.and_then(|value| check_used(cell).map(|()| value)).map_err(|cause| column.misfit(cause))
}

/// Inside another value, one whose end does not show has its length first.
fn inner(bytes: &mut &[u8], ty: &Type) -> Result<Datum> {
    let mut own = match ty {
        Type::Array(_) | Type::Map(_) | Type::Struct(_) => {
            length(bytes.int()?).and_then(|count| split(bytes, count))?
        }
        _ if ty.is_text() || *ty == Type::Binary => counted(bytes)?,
        _ => return bare(bytes, ty),
    };
    bare(&mut own, ty).and_then(|value| check_used(own).map(|()| value))
}

/// Values after a bit for each, which is set unless it is null.
fn flagged<'a>(bytes: &mut &[u8], count: usize, types: impl Iterator<Item = &'a Type>) -> Result<Vec<Datum>> {
    let flags = split(bytes, count.div_ceil(8))?;
    let value = |(place, ty)| if flags[place / 8] >> (place % 8) & 1 == 1 { inner(bytes, ty) } else { Ok(Datum::Null) };
    (0_usize..count).zip(types).map(value).collect()
}

fn bare(bytes: &mut &[u8], ty: &Type) -> Result<Datum> {
    let int = |number: i64| i32::try_from(number).map_err(|_| fault("it is too large"));
    Ok(match ty {
        Type::Boolean => Datum::Int((bytes.byte()? != 0).into()),
        Type::TinyInt => Datum::Int((bytes.byte()? as i8).into()),
        Type::SmallInt => Datum::Int(i16::from_be_bytes(bytes.fixed()?).into()),
        Type::Int | Type::Date => Datum::Int(int(bytes.vlong()?)?.into()),
        Type::BigInt => Datum::Int(bytes.vlong()?.into()),
        Type::Float => Datum::Float(f32::from_be_bytes(bytes.fixed()?).into()),
        Type::Double => Datum::Float(f64::from_be_bytes(bytes.fixed()?)),
        Type::Decimal(precision, scale) => decimal(bytes, *precision, *scale)?,
        Type::Timestamp => timestamp(bytes)?,
        Type::Binary => Datum::Bytes(std::mem::take(bytes).into()),
        Type::String | Type::Varchar(_) | Type::Char(_) => {
            let text = str::from_utf8(std::mem::take(bytes)).map_err(|_| fault("it is not UTF-8"))?;
            scalar(text, ty).unwrap_or_default()
        }
        Type::Array(element) => {
            let count = bytes.vlength()?;
            Datum::List(flagged(bytes, count, std::iter::repeat(&**element))?)
        }
        Type::Map(pair) => {
            let count = bytes.vlength()?.saturating_mul(2);
            let halves = flagged(bytes, count, pair.iter().cycle())?;
            Datum::List(
                halves.chunks(2).filter(|pair| !pair[0].is_null()).map(|pair| Datum::List(pair.into())).collect(),
            )
        }
        Type::Struct(columns) => {
            let mut fields = Vec::new();
            // Fields that were added to the type later are missing from the end.
            for eight in columns.chunks(8) {
                if !bytes.is_empty() {
                    fields.extend(flagged(bytes, eight.len(), eight.iter().map(|column| &column.ty))?);
                }
            }
            Datum::List(fields)
        }
    })
}

fn decimal(bytes: &mut &[u8], precision: u8, scale: i8) -> Result<Datum> {
    let (own_scale, digits) = (bytes.vlong()?, counted(bytes)?);
    let sign = digits.first().filter(|_| digits.len() <= 16).map(|&first| i128::from(first as i8 >> 7));
    let number = sign.map(|sign| digits.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte)));
    let rescaled = |number: i128| {
        let shift = i64::from(scale).checked_sub(own_scale)?;
        let factor = 10_i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        if shift >= 0 {
            number.checked_mul(factor)
        } else {
            Some(number.checked_add(factor / 2 * number.signum())? / factor)
        }
    };
    let number =
        number.and_then(rescaled).filter(|&number| Decimal128Type::is_valid_decimal_precision(number, precision));
    number.map(Datum::Int).ok_or_else(|| fault("it is too large"))
}

/// Nanoseconds are kept with their nine digits backwards, so that round ones are short.
fn backwards(number: i64) -> i64 {
    (0..9).fold((0, number), |(turned, rest), _| (turned * 10 + rest % 10, rest / 10)).0
}

/// The low 31 bits of the seconds; then, if the top bit is set, the nanoseconds; and if those are negative, the rest.
fn timestamp(bytes: &mut &[u8]) -> Result<Datum> {
    let first = bytes.int()?;
    let fraction = if first < 0 { bytes.vlong()? } else { 0 };
    let (high, fraction) = if fraction < 0 { (bytes.vlong()?, !fraction) } else { (0, fraction) };
    let micros =
        (i128::from(high) << 31 | i128::from(first & i32::MAX)) * MICROS + i128::from(backwards(fraction) / 1000);
    i64::try_from(micros).map(|_| Datum::Int(micros)).map_err(|_| fault("its year is out of range"))
}

pub fn write(value: &Datum, ty: &Type, out: &mut Vec<u8>) -> Result<()> {
    if *ty == Type::String && value.bytes() == Some(&[]) {
        out.extend(EMPTY_STRING);
    }
    push_bare(value, ty, out)
}

fn push_flagged<'a>(values: impl Iterator<Item = (&'a Datum, &'a Type)> + Clone, out: &mut Vec<u8>) -> Result<()> {
    let flags = out.len();
    out.resize(flags + values.clone().count().div_ceil(8), 0);
    for (place, (value, ty)) in values.enumerate().filter(|(_, (value, _))| !value.is_null()) {
        out[flags + place / 8] |= 1 << (place % 8);
        match value {
            Datum::Bytes(bytes) => push_counted(bytes, out),
            Datum::List(_) => {
                let mut own = Vec::new();
                push_bare(value, ty, &mut own)?;
                push_length(own.len(), out)?;
                out.extend(own);
            }
            _ => push_bare(value, ty, out)?,
        }
    }
    Ok(())
}

fn push_bare(value: &Datum, ty: &Type, out: &mut Vec<u8>) -> Result<()> {
    match (value, ty) {
        (Datum::Null, _) => {}
        (Datum::Bytes(bytes), _) => out.extend(bytes),
        (Datum::Float(number), Type::Float) => out.extend((*number as f32).to_be_bytes()),
        (Datum::Float(number), _) => out.extend(number.to_be_bytes()),
        (Datum::Int(number), Type::Boolean | Type::TinyInt) => out.push(*number as u8),
        (Datum::Int(number), Type::SmallInt) => out.extend((*number as i16).to_be_bytes()),
        (Datum::Int(number), Type::Decimal(_, scale)) => {
            let spare_bits = if *number < 0 { number.leading_ones() } else { number.leading_zeros() } - 1;
            push_vlong((*scale).into(), out);
            push_counted(&number.to_be_bytes()[spare_bits as usize / 8..], out);
        }
        (Datum::Int(micros), Type::Timestamp) => {
            let (seconds, fraction) =
                (micros.div_euclid(MICROS) as i64, backwards(micros.rem_euclid(MICROS) as i64 * 1000));
            let (high, low) = (seconds >> 31, seconds as i32 & i32::MAX);
            let rest: &[i64] = if high != 0 {
                &[!fraction, high]
            } else if fraction != 0 {
                &[fraction]
            } else {
                &[]
            };
            out.extend(if rest.is_empty() { low } else { low | i32::MIN }.to_be_bytes());
            rest.iter().for_each(|&number| push_vlong(number, out));
        }
        (Datum::Int(number), _) => push_vlong(*number as i64, out),
        (Datum::List(fields), Type::Struct(columns)) => {
            for (fields, columns) in fields.chunks(8).zip(columns.chunks(8)) {
                push_flagged(fields.iter().zip(columns.iter().map(|column| &column.ty)), out)?;
            }
        }
        (Datum::List(items), _) => {
            push_vlong(items.len() as i64, out);
            match ty {
                Type::Map(pair) => push_flagged(items.iter().flat_map(|item| item.items().iter().zip(&pair[..])), out)?,
                Type::Array(element) => push_flagged(items.iter().map(|item| (item, &**element)), out)?,
                _ => {}
            }
        }
    }
    Ok(())
}
