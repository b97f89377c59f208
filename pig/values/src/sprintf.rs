//! Java's `Formatter`, for `SPRINTF`.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use regex::Regex;

use crate::java::number::{printed_decimal, with_point};
use crate::{Result, Value};

/// Of a width or a precision.
const MAX_WIDTH: usize = 10_000;

static SPECIFIER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^%(?:([0-9]+)\$)?([-#+ 0,(<]*)([0-9]+)?(?:\.([0-9]+))?([a-zA-Z%])").expect("it is valid")
});

struct Specifier<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

pub(crate) fn format(template: &str, arguments: &[Value]) -> Result<String> {
    let (mut out, mut rest, mut next, mut last) = (String::new(), template, 0.., 0);
    while let Some(start) = rest.find('%') {
        out.push_str(&rest[..start]);
        let found = SPECIFIER
            .captures(&rest[start..])
            .ok_or_else(|| format!("'{template}' has a `%` that starts no format"))?;
        let number = |group: usize| found.get(group).map(|digits| digits.as_str().parse().unwrap_or(usize::MAX));
        let conversion = found[5].chars().next().unwrap_or('%');
        let specifier = Specifier { flags: &found[2], width: number(3).unwrap_or(0), precision: number(4), conversion };
        if specifier.width.max(specifier.precision.unwrap_or(0)) > MAX_WIDTH {
            return Err(format!("`{}` is wider than {MAX_WIDTH}", &found[0]));
        }
        let text = match conversion {
            '%' => "%".to_owned(),
            'n' => "\n".to_owned(),
            _ => {
                let implied = || if specifier.flags.contains('<') { last } else { next.next().unwrap_or(0) };
                last = number(1).map_or_else(implied, |place: usize| place.saturating_sub(1));
                let value =
                    arguments.get(last).ok_or_else(|| format!("'{template}' has no argument for `{}`", &found[0]))?;
                specifier
                    .text(value)
                    .ok_or_else(|| format!("`{}` cannot format the {} '{value}'", &found[0], value.kind().name()))?
            }
        };
        let padding = " ".repeat(specifier.width.saturating_sub(text.encode_utf16().count()));
        let text = if conversion.is_uppercase() { text.to_uppercase() } else { text };
        out.extend(if specifier.flags.contains('-') { [text, padding] } else { [padding, text] });
        rest = &rest[start + found[0].len()..];
    }
    Ok(out + rest)
}

impl Specifier<'_> {
    fn text(&self, value: &Value) -> Option<String> {
        let cut = |text: String| text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        let unsigned = || {
            if let Value::Int(number) = value {
                u64::from(number.cast_unsigned())
            } else {
                value.long().cast_unsigned()
            }
        };
        let prefix = |prefix| if self.flags.contains('#') { prefix } else { "" };
        Some(match (self.conversion.to_ascii_lowercase(), value) {
            ('s', _) => cut(value.to_string()),
            ('b', _) => cut((*value != Value::Boolean(false)).to_string()),
            ('c', Value::Int(code)) => char::from_u32(code.cast_unsigned())?.to_string(),
            ('d', Value::Int(_) | Value::Long(_) | Value::BigInteger(_)) => {
                let text = value.to_string();
                self.signed(text.starts_with('-'), text.trim_start_matches('-'))
            }
            ('x', Value::Int(_) | Value::Long(_)) => self.filled(prefix("0x"), &format!("{:x}", unsigned()), ""),
            ('o', Value::Int(_) | Value::Long(_)) => self.filled(prefix("0"), &format!("{:o}", unsigned()), ""),
            ('f' | 'e' | 'g', Value::BigDecimal(number)) => {
                self.signed(*number < BigDecimal::zero(), &self.digits(&number.abs()))
            }
            // Java rounds the digits that it prints for the number, and not its exact value.
            ('f' | 'e' | 'g', Value::Float(_) | Value::Double(_)) => match printed_decimal(value.double().abs()) {
                Some(size) => self.signed(value.double().is_sign_negative(), &self.digits(&size)),
                None => value.to_string(),
            },
            _ => return None,
        })
    }

    fn digits(&self, size: &BigDecimal) -> String {
        let precision = self.precision.unwrap_or(6);
        let fixed = |places: usize| {
            with_point(
                &size.with_scale_round(places as i64, RoundingMode::HalfUp).into_bigint_and_scale().0.to_string(),
                places,
            )
        };
        let count = if self.conversion.eq_ignore_ascii_case(&'g') { precision.max(1) } else { precision + 1 };
        let rounded =
            size.with_precision_round(NonZeroU64::new(count as u64).unwrap_or(NonZeroU64::MIN), RoundingMode::HalfUp);
        let exponent = if size.is_zero() { 0 } else { rounded.digits() as i64 - 1 - rounded.fractional_digit_count() };
        match self.conversion.to_ascii_lowercase() {
            'f' => fixed(precision),
            'g' if (-4..count as i64).contains(&exponent) => fixed((count as i64 - 1 - exponent) as usize),
            _ => {
                let digits = format!("{:0<count$}", rounded.into_bigint_and_scale().0.to_string());
                format!("{}e{exponent:+03}", with_point(&digits[..count], count - 1))
            }
        }
    }

    fn signed(&self, is_negative: bool, digits: &str) -> String {
        let (mut digits, has) = (digits.to_owned(), |flag| self.flags.contains(flag));
        let whole = digits.bytes().take_while(u8::is_ascii_digit).count();
        (1..whole).rev().skip(2).step_by(3).filter(|_| has(",")).for_each(|place| digits.insert(place, ','));
        match is_negative {
            true if has("(") => self.filled("(", &digits, ")"),
            true => self.filled("-", &digits, ""),
            false => self.filled(["+", " "].into_iter().find(|sign| has(sign)).unwrap_or(""), &digits, ""),
        }
    }

    fn filled(&self, before: &str, digits: &str, after: &str) -> String {
        let width = if self.flags.contains('0') { self.width.saturating_sub(before.len() + after.len()) } else { 0 };
        format!("{before}{digits:0>width$}{after}")
    }
}
