//! Numbers as people write them.

use serde::{Deserialize, Serialize};

pub const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// Its character, and the one between groups of digits.
    fn with_separator(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// Takes a sign, a currency symbol, an accountant's brackets, an exponent, and marks between groups of digits.
pub fn parse(text: &str, mark: DecimalMark) -> Option<f64> {
    let (point, separator) = mark.with_separator();
    let (negative, text) = strip_sign(text.trim())?;
    let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    if !is_digits(fraction) {
        return None;
    }
    let value: f64 = if is_digits(whole) && (mark == DecimalMark::Point || whole == mantissa) {
        text.parse().ok()?
    } else {
        format!("{}.{fraction}{exponent}", ungrouped(whole, separator)?).parse().ok()?
    };
    value.is_finite().then_some(if negative { -value } else { value } + 0.0)
}

/// Digits are read exactly, however many; a fraction is dropped.
pub fn parse_int(text: &str, mark: DecimalMark) -> Option<i64> {
    text.trim().parse().ok().or_else(|| {
        let (value, (point, separator)) = (parse(text, mark)?, mark.with_separator());
        let (negative, digits) = strip_sign(text.trim())?;
        let whole = match digits.split(point).next()? {
            whole if value.abs() >= 1.0 && !digits.contains(['e', 'E']) => ungrouped(whole, separator)?.parse().ok()?,
            _ => value.abs() as i128,
        };
        i64::try_from(if negative { -whole } else { whole }).ok()
    })
}

pub fn digits(text: &str, mark: DecimalMark) -> Option<String> {
    let exact = text.trim().parse::<i64>().ok().map(|value| value.to_string());
    exact.or_else(|| parse(text, mark).map(|value| hil_storage::render::Plain(value).to_string()))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the number is negative, and its text from the first digit or mark to the last.
fn strip_sign(text: &str) -> Option<(bool, &str)> {
    let is_currency = |c: char| CURRENCIES.contains(&c) || c.is_whitespace();
    let text = text.trim_matches(is_currency);
    let negative = text.strip_prefix(['-', '−']).or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    // Ledgers put the sign last.
    let negative = negative.or_else(|| text.strip_suffix('-'));
    let digits = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text).trim_matches(is_currency);
    digits.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',').then_some((negative.is_some(), digits))
}

/// The digits of `1,234,567`, or of the Indian `12,34,567`.
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> =
        whole.split(|c: char| c == separator || c == '\'' || c == '’' || c.is_whitespace()).collect();
    let regular = match groups[..] {
        [first, ref middle @ .., last] => {
            let all_of = |length: usize| middle.iter().all(|group| group.len() == length);
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && (all_of(3) || first.len() < 3 && all_of(2))
        }
        _ => true,
    };
    Some(groups.concat()).filter(|digits| regular && is_digits(digits))
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn usual_spellings() {
        for (text, point, comma) in [
            ("1,250", Some(1250.0), Some(1.25)),
            ("12,5", None, Some(12.5)),
            ("1.234,50 €", None, Some(1234.5)),
            ("-$1,234.50", Some(-1234.5), None),
            ("40.5-", Some(-40.5), None),
            ("(3.5)", Some(-3.5), None),
            ("1\u{a0}234", Some(1234.0), Some(1234.0)),
            ("0,125", None, Some(0.125)),
            ("1e3", Some(1000.0), Some(1000.0)),
            (".5", Some(0.5), None),
            ("28.11.2019", None, None),
            ("inf", None, None),
            ("NaN", None, None),
            ("1e999", None, None),
            ("--1", None, None),
            (",", None, None),
            ("12e", None, None),
        ] {
            assert_eq!((parse(text, Point), parse(text, Comma)), (point, comma), "{text}");
        }
    }

    #[test]
    fn a_long_integer_is_exact_or_unreadable() {
        assert_eq!(parse_int("9007199254740993", Point), Some(9_007_199_254_740_993));
        assert_eq!(parse_int("12345678901234567890", Point), None);
        assert_eq!(parse_int("-9,007,199,254,740,993.5", Point), Some(-9_007_199_254_740_993));
        assert_eq!(parse_int("3.9", Point), Some(3));
    }
}
