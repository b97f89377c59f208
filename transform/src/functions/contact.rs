//! Phone numbers and e-mail addresses in one spelling each.

use std::fmt::Write;

use arrow::array::ArrayRef;
use hil_lang::Diagnostic;
use phonenumber::{Mode, country};

use super::Arity::Optional;
use super::Shape::Text;
use super::{Arguments, Builtin, builtin};
use crate::failure::Result;

/// The shortest and longest numbers in use, without their country code.
const PHONE_DIGITS: std::ops::RangeInclusive<usize> = 4..=15;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["phone"], &[Text, Text], Text, phone).with(Optional(1)),
    builtin(&["email"], &[Text], Text, |args| Ok(args.map_text(|text, out| out.extend(email(text))))),
];

/// In E.164. A number need not be in service, but a text without enough digits is null.
fn phone(args: &Arguments) -> Result<ArrayRef> {
    let (text, region) = (args.text(0), args.text(1));
    let parse_region = |code: &str| code.trim().to_uppercase().replace("UK", "GB").parse::<country::Id>().ok();
    // A column of regions may hold a bad one; a region written in the rule must not be.
    if let Some(code) = region(0).filter(|code| args.arrays[1].len() < args.rows && parse_region(code).is_none()) {
        return Err(Diagnostic::error(format!("'{code}' is not a region"))
            .hint("use a two-letter code, such as 'GB' or 'US'")
            .into());
    }
    Ok(args.texts(|row, out| {
        // The crate panics on some malformed numbers, such as those with `;phone-context=`.
        let mut plain = String::new();
        hil_matcher::text::transliterate(text(row)?.split(';').next()?, &mut plain);
        // After a country code this is the trunk prefix, which the crate drops only from numbers that are in service.
        if plain.trim_start().starts_with('+') || plain.trim_start().starts_with("00") {
            plain = plain.replacen("(0)", "", 1);
        }
        let digits: String = plain.chars().filter(char::is_ascii_digit).collect();
        let mut number = phonenumber::parse(region(row).and_then(parse_region), &plain).ok()?;
        // It strips the region's trunk prefix even from a foreign number, so one of those is read again without it.
        if number.code().source() == country::Source::Plus {
            number = phonenumber::parse(None, &plain).ok()?;
        } else if number.code().source() == country::Source::Idd {
            let code = number.code().value().to_string();
            let exit_digits = if digits.starts_with("011") { 3 } else { digits.get(2..)?.find(&code)? + 2 };
            let start = plain.match_indices(|c: char| c.is_ascii_digit()).nth(exit_digits)?.0;
            number = phonenumber::parse(None, format!("+{}", &plain[start..])).ok()?;
        }
        (digits.len() > *PHONE_DIGITS.start()).then_some(())?;
        PHONE_DIGITS.contains(&number.national().to_string().len()).then_some(())?;
        write!(out, "{}", number.format().mode(Mode::E164)).ok()
    }))
}

/// The address in lower case, without a display name or `mailto:`.
fn email(text: &str) -> Option<String> {
    let text = text
        .rsplit_once('<')
        .map_or(text, |(_, address)| address.trim_end().trim_end_matches('>'))
        .trim()
        .to_lowercase();
    let address = text.strip_prefix("mailto:").unwrap_or(&text).trim_end_matches(['.', ',', ';']);
    let (mailbox, domain) = address.split_once('@')?;
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-');
    let is_valid = !mailbox.is_empty()
        && !mailbox.contains(char::is_whitespace)
        && domain.contains('.')
        && domain.split('.').all(is_label);
    is_valid.then(|| address.to_owned())
}
