//! Phone numbers and e-mail addresses in one spelling each.

use arrow::array::ArrayRef;
use hil_lang::Diagnostic;

use super::Arity::Optional;
use super::Shape::Text;
use super::phone::{Region, in_form, write_e164};
use super::{Arguments, Builtin, builtin};
use crate::failure::Result;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["phone"], &[Text, Text], Text, phone).with(Optional(1)),
    builtin(&["format_phone"], &[Text, Text, Text], Text, format_phone).with(Optional(1)),
    builtin(&["email"], &[Text], Text, |args| Ok(args.map_text(push_email))),
];

/// The region of each row, from the argument at `place`.
fn regions(args: &Arguments, place: usize) -> Result<impl Fn(usize) -> Option<&'static Region>> {
    let (code, named) = (args.text(place), |code: &str| Region::named(&code.trim().to_uppercase().replace("UK", "GB")));
    // A column of regions may hold a bad one; a region written in the rule must not be.
    let is_written = args.arrays.get(place).is_some_and(|codes| codes.len() < args.rows);
    let written = code(0).filter(|_| is_written).map(|code| named(code).ok_or(code)).transpose().map_err(|code| {
        Diagnostic::error(format!("'{code}' is not a region")).hint("use a two-letter code, such as 'GB' or 'US'")
    })?;
    Ok(move |row| written.or_else(|| named(code(row)?)))
}

/// In E.164. A number need not be in service, but a text without enough digits is null.
fn phone(args: &Arguments) -> Result<ArrayRef> {
    let (text, region) = (args.text(0), regions(args, 1)?);
    Ok(args.texts(|row, out| write_e164(text(row)?, region(row), out)))
}

fn format_phone(args: &Arguments) -> Result<ArrayRef> {
    let (text, form, region) = (args.text(0), args.text(1), regions(args, 2)?);
    Ok(args.texts(|row, out| {
        text(row).map(|text| {
            out.push_str(form(row).and_then(|form| in_form(text, form, region(row))).as_deref().unwrap_or(text))
        })
    }))
}

/// Writes the address in lower case, without a display name or `mailto:`; or nothing, if it is none.
fn push_email(text: &str, out: &mut String) {
    let bracket = text.bytes().rposition(|byte| byte == b'<');
    let text = bracket.map_or(text, |bracket| text[bracket + 1..].trim_end().trim_end_matches('>')).trim();
    let is_lower = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    let text = if is_lower { text } else { &text.to_lowercase() };
    let address = text.strip_prefix("mailto:").unwrap_or(text).trim_end_matches(['.', ',', ';']);
    let Some(at) = address.bytes().position(|byte| byte == b'@') else { return };
    let (mailbox, domain) = (&address[..at], &address[at + 1..]);
    let labels = || domain.as_bytes().split(|&byte| byte == b'.');
    let is_domain = labels().count() > 1
        && labels().all(|label| !label.is_empty())
        && domain.chars().all(|character| character.is_alphanumeric() || matches!(character, '-' | '.'));
    if is_domain && !mailbox.is_empty() && !mailbox.contains(char::is_whitespace) {
        out.push_str(address);
    }
}
