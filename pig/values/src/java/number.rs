//! Numbers as Java reads, writes and divides them.

use std::num::NonZeroU64;
use std::str::FromStr;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, Zero};

use super::float::write_float;

/// Arithmetic on longer numbers, or on a point that is further off, takes too long.
pub(crate) const MAX_DIGITS: u64 = 100_000;

/// Without the spaces and control characters at its ends.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// Up to nine digits and nothing else.
pub(crate) fn parse_digits(bytes: &[u8]) -> Option<i32> {
    let push = |number: i32, byte: &u8| byte.is_ascii_digit().then(|| 10 * number + i32::from(byte - b'0'));
    (1..10).contains(&bytes.len()).then(|| bytes.iter().try_fold(0, push))?
}

pub(crate) fn parse_float<T: FromStr>(text: &str) -> Option<T> {
    let text = trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).parse().ok()
    } else {
        ["NaN", "Infinity"].contains(&unsigned).then(|| text.parse().ok())?
    }
}

pub(crate) fn parse_integer(text: &str) -> Option<BigInt> {
    (text.len() as u64 <= MAX_DIGITS && !text.contains('_')).then(|| text.parse().ok())?
}

pub(crate) fn parse_decimal(text: &str) -> Option<BigDecimal> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    let unscaled = parse_integer(&format!("{whole}{fraction}")).filter(|_| !fraction.starts_with(['+', '-']))?;
    (scale.unsigned_abs() <= MAX_DIGITS).then(|| BigDecimal::new(unscaled, scale))
}

/// The digits that Java prints for it. `None` if it is not finite.
pub(crate) fn printed_decimal(number: f64) -> Option<BigDecimal> {
    let mut text = Vec::new();
    write_float(number, &mut text);
    parse_decimal(&String::from_utf8_lossy(&text))
}

pub(crate) fn decimal_text(number: &BigDecimal) -> String {
    let (unscaled, scale) = number.as_bigint_and_scale();
    let (sign, digits) = (if unscaled.is_negative() { "-" } else { "" }, unscaled.magnitude().to_string());
    let exponent = digits.len() as i64 - 1 - scale;
    if scale >= 0 && exponent >= -6 {
        return format!("{sign}{}", with_point(&digits, scale as usize));
    }
    format!("{sign}{}E{exponent:+}", with_point(&digits, digits.len() - 1))
}

/// With `places` of the digits after a point, and zeros in front as needed.
pub(crate) fn with_point(digits: &str, places: usize) -> String {
    let mut text = "0".repeat((places + 1).saturating_sub(digits.len())) + digits;
    if places > 0 {
        text.insert(text.len() - places, '.');
    }
    text
}

/// The quotient cut off at `scale`, with one more digit that is not zero if anything was left over.
fn quotient(a: &BigDecimal, b: &BigDecimal, scale: i64) -> BigDecimal {
    let shift = scale + b.fractional_digit_count() - a.fractional_digit_count();
    let scaled =
        |number: &BigDecimal, by: i64| &*number.as_bigint_and_scale().0 * BigInt::from(10).pow(by.max(0) as u32);
    let (a, b) = (scaled(a, shift), scaled(b, -shift));
    BigDecimal::new(&a / &b * 10 + (&a % &b).signum() * b.signum(), scale + 1)
}

/// As Pig's `/`, by a number that is not zero.
pub(crate) fn divide(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    let scale = (a.fractional_digit_count() + b.digits() as i64 + 1).max(6);
    quotient(a, b, scale + 1).with_scale_round(scale, RoundingMode::HalfUp)
}

/// As Java's `DECIMAL128`, by a whole number that is not zero: an exact result has no more zeros than `a`.
pub(crate) fn divide_to_34_digits(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    const DIGITS: NonZeroU64 = NonZeroU64::new(34).expect("it is not zero");
    let scale = a.fractional_digit_count();
    let rounded = quotient(a, b, scale + b.digits() as i64 + 35).with_precision_round(DIGITS, RoundingMode::HalfEven);
    if !(&rounded * b - a).is_zero() {
        return rounded;
    }
    rounded.with_scale(rounded.normalized().fractional_digit_count().max(scale))
}
