//! One field: its size by its picture, and its value by its bytes.

use itertools::Itertools;

use crate::charset::Charset;
use crate::document::{Shape, Value};

const MAX_LENGTH: usize = 1 << 24;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Usage {
    #[default]
    Display,
    Packed,
    Binary,
    /// `COMP-5`, whose bytes are in the order of the machine that wrote it.
    Native,
    /// With its length.
    Float(usize),
}

impl Usage {
    pub fn named(word: &str) -> Option<Self> {
        Some(match word.replace("COMPUTATIONAL", "COMP").as_str() {
            "DISPLAY" => Self::Display,
            "COMP-3" | "PACKED-DECIMAL" => Self::Packed,
            "COMP" | "COMP-4" | "BINARY" => Self::Binary,
            "COMP-5" => Self::Native,
            "COMP-1" => Self::Float(4),
            "COMP-2" => Self::Float(8),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sign {
    pub leads: bool,
    pub is_separate: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// Edited numbers too, which are written as they are meant.
    Text,
    Number(Number),
    /// In IBM's hexadecimal form.
    Float,
}

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub usage: Usage,
    digits: usize,
    /// The digits after the implied point; negative for implied zeros before it.
    scale: isize,
    sign: Option<Sign>,
}

/// `9(3)V9` as `999V9`.
fn spelt_out(picture: &str) -> Option<String> {
    let mut parts = picture.split('(');
    let mut symbols = parts.next()?.to_owned();
    for part in parts {
        let ((count, rest), symbol) = (part.split_once(')')?, symbols.pop()?);
        let count =
            count.parse().ok().filter(|count| (1..=MAX_LENGTH - symbols.len().min(MAX_LENGTH)).contains(count))?;
        symbols.extend(std::iter::repeat_n(symbol, count).chain(rest.chars()));
    }
    Some(symbols)
}

impl Kind {
    /// With its length in bytes. `None` for a picture that cannot be read, or that does not suit the usage.
    pub fn of(picture: Option<&str>, usage: Usage, sign: Option<Sign>) -> Option<(Self, usize)> {
        if let Usage::Float(length) = usage {
            return Some((Self::Float, length));
        }
        let symbols = spelt_out(picture?)?;
        let count = |symbol: char| symbols.matches(symbol).count();
        if symbols.contains(|symbol| !"S9VP".contains(symbol)) {
            let is_text =
                usage == Usage::Display && symbols.chars().all(|symbol| "AX9VPZ*$+-.,/0BCRDE".contains(symbol));
            return is_text.then(|| (Self::Text, symbols.len() - count('V') - count('P')));
        }
        let (digits, unsigned) = (count('9'), symbols.strip_prefix('S').unwrap_or(&symbols));
        let scale = match unsigned.split_once('V') {
            _ if unsigned.starts_with('P') => (count('P') + digits) as isize,
            Some((_, fraction)) if !fraction.is_empty() => fraction.len() as isize,
            _ => -(count('P') as isize),
        };
        let sign = symbols.starts_with('S').then(|| sign.unwrap_or_default());
        let length = match (usage, digits) {
            (_, 0) => return None,
            (Usage::Display, _) => digits + usize::from(sign.is_some_and(|sign| sign.is_separate)),
            (Usage::Packed, _) => digits / 2 + 1,
            (_, 1..=4) => 2,
            (_, 5..=9) => 4,
            (_, 10..=18) => 8,
            _ => return None,
        };
        (count('V') < 2 && !unsigned.contains('S'))
            .then_some((Self::Number(Number { usage, digits, scale, sign }), length))
    }

    pub fn shape(self) -> Shape {
        match self {
            Self::Number(number) if number.is_integer() => Shape::Int { long: false },
            Self::Float => Shape::Number,
            _ => Shape::Text,
        }
    }

    /// Whether its bytes are all characters.
    pub fn is_printed(self) -> bool {
        matches!(self, Self::Text | Self::Number(Number { usage: Usage::Display, .. }))
    }

    /// `None` if the bytes are no such value. Spaces, and the low and high values that fill unused fields, are null.
    pub fn read(self, bytes: &[u8], charset: &Charset) -> Option<Value<'static>> {
        let space = if charset.is_ebcdic() { 0x40 } else { b' ' };
        let is_unused = || bytes.iter().all_equal() && bytes.first().is_none_or(|byte| [space, 0, 0xff].contains(byte));
        match self {
            Self::Float => Some(Value::of_float(hexadecimal_float(bytes))),
            Self::Number(number) if matches!(number.usage, Usage::Binary | Usage::Native) => {
                let start = -i128::from(number.sign.is_some() && bytes[0] >= 0x80);
                let whole = bytes.iter().fold(start, |whole, &byte| whole << 8 | i128::from(byte));
                Some(number.value(whole < 0, &whole.unsigned_abs().to_string()))
            }
            _ if is_unused() => Some(Value::Null),
            Self::Text => {
                let text = charset.decode(bytes)?;
                Some(Value::Text(text.trim_matches([' ', '\0']).replace('\0', " ")))
            }
            Self::Number(number) => {
                let (is_negative, digits) =
                    if number.usage == Usage::Packed { unpacked(bytes)? } else { number.zoned(bytes, charset)? };
                Some(number.value(is_negative, &digits))
            }
        }
    }
}

impl Number {
    pub fn is_integer(self) -> bool {
        self.scale <= 0 && self.digits + self.scale.unsigned_abs() <= 18
    }

    /// A fraction is text, with all of its digits.
    fn value(self, is_negative: bool, digits: &str) -> Value<'static> {
        let (digits, places) = (digits.trim_start_matches('0'), self.scale.unsigned_abs());
        let sign = if is_negative && !digits.is_empty() { "-" } else { "" };
        let text = match self.scale {
            ..=0 if digits.is_empty() => "0".to_owned(),
            ..=0 => format!("{sign}{digits}{}", "0".repeat(places)),
            _ => {
                let padded = "0".repeat((places + 1).saturating_sub(digits.len())) + digits;
                let (whole, fraction) = padded.split_at(padded.len() - places);
                format!("{sign}{whole}.{fraction}")
            }
        };
        if self.is_integer() { Value::Number(text.into()) } else { Value::Text(text) }
    }

    fn zoned(self, bytes: &[u8], charset: &Charset) -> Option<(bool, String)> {
        let Sign { leads, is_separate } = self.sign.unwrap_or_default();
        let (&mark, rest) = if leads { bytes.split_first() } else { bytes.split_last() }?;
        let mut digits = charset.decode(rest)?;
        let is_negative = if is_separate {
            ["+", " ", "-"].iter().position(|sign| charset.decode(&[mark]).is_some_and(|decoded| decoded == *sign))?
                == 2
        } else {
            let (is_negative, digit) = overpunched(mark, charset)?;
            // Without `S` in the picture, a letter there is a field that is out of place.
            if self.sign.is_none() && (is_negative || !charset.is_ebcdic() && !mark.is_ascii_digit()) {
                return None;
            }
            digits.insert(if leads { 0 } else { digits.len() }, char::from_digit(digit.into(), 10)?);
            is_negative
        };
        let digits = digits.trim_start_matches(' ');
        digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| (is_negative, digits.to_owned()))
    }
}

/// Whether the half-byte of a sign is minus.
fn is_minus(half: u8) -> Option<bool> {
    (half >= 0xa).then_some(half == 0xb || half == 0xd)
}

/// A digit that shares its byte with the sign.
fn overpunched(byte: u8, charset: &Charset) -> Option<(bool, u8)> {
    Some(match byte {
        _ if charset.is_ebcdic() => (is_minus(byte >> 4)?, byte & 0xf),
        b'0'..=b'9' => (false, byte - b'0'),
        b'{' | b'}' => (byte == b'}', 0),
        b'A'..=b'I' => (false, byte - b'A' + 1),
        b'J'..=b'R' => (true, byte - b'J' + 1),
        b'p'..=b'y' => (true, byte - b'p'),
        _ => return None,
    })
}

fn unpacked(bytes: &[u8]) -> Option<(bool, String)> {
    let mut halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    let is_negative = is_minus(halves.next_back()?)?;
    Some((is_negative, halves.map(|half| char::from_digit(half.into(), 10)).collect::<Option<_>>()?))
}

/// A sign, a power of 16 that is 64 too high, and a fraction.
fn hexadecimal_float(bytes: &[u8]) -> f64 {
    let fraction = bytes[1..].iter().fold(0, |fraction, &byte| fraction << 8 | u64::from(byte));
    let power = 4 * (i32::from(bytes[0] & 0x7f) - 64) - 8 * (bytes.len() as i32 - 1);
    fraction as f64 * 2_f64.powi(power) * if bytes[0] >= 0x80 { -1.0 } else { 1.0 }
}
