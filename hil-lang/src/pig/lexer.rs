//! Pig Latin's text to tokens, one at a time, since its shell commands and macros are not made of tokens.

use super::Type;
use crate::Diagnostic;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// Such as `id` or `pets::id`.
    Word(String),
    Position(usize),
    Text(String),
    Number(String, Type),
    /// Text in backticks.
    Command(String),
    Symbol(&'static str),
    Invalid(Diagnostic),
    End,
}

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 29] = [
    "==", "!=", "<=", ">=", "=>", "..", "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "=", "<", ">", "+", "-", "*",
    "/", "%", "?", "#", "@", "$", "&",
];

pub(super) fn line_length(rest: &str) -> usize {
    rest.find(['\n', '\r']).unwrap_or(rest.len())
}

/// Of the comment that `rest` starts with, unless it is never closed.
pub(super) fn comment_length(rest: &str) -> Option<usize> {
    if rest.starts_with("--") { Some(line_length(rest)) } else { Some(rest.strip_prefix("/*")?.find("*/")? + 4) }
}

/// Of the spaces and comments that `text` starts with.
pub(super) fn gap_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match comment_length(rest) {
            Some(length) => rest = &rest[length..],
            None => return text.len() - rest.len(),
        }
    }
}

/// Of the text in quotes or backticks that `rest` starts with, unless it is never closed.
pub(super) fn quoted_length(rest: &str) -> Option<usize> {
    let quote = rest.bytes().next().filter(|first| b"'\"`".contains(first))?;
    let mut bytes = rest.bytes().enumerate().skip(1);
    while let Some((place, byte)) = bytes.next() {
        if byte == quote {
            return Some(place + 1);
        } else if byte == b'\\' && quote != b'`' {
            bytes.next();
        }
    }
    None
}

/// From the `{` that `rest` starts with to the `}` that closes it.
pub(crate) fn block_length(rest: &str) -> Option<usize> {
    let (mut offset, mut depth) = (0, 0_usize);
    loop {
        let next = rest[offset..].chars().next()?;
        let skipped = comment_length(&rest[offset..]).or_else(|| quoted_length(&rest[offset..]));
        offset += skipped.unwrap_or(next.len_utf8());
        depth = (depth + usize::from(next == '{')).checked_sub(usize::from(next == '}'))?;
        if depth == 0 {
            return Some(offset);
        }
    }
}

pub(super) fn name_length(text: &str) -> usize {
    text.find(|c: char| !(c.is_alphanumeric() || c == '_')).unwrap_or(text.len())
}

/// The token that `rest` starts with, and its length.
pub(super) fn scan(rest: &str) -> (Token, usize) {
    let Some(first) = rest.chars().next() else { return (Token::End, 0) };
    let is_digit_next = rest[first.len_utf8()..].starts_with(|c: char| c.is_ascii_digit());
    let invalid = |message: &str, length| (Token::Invalid(Diagnostic::error(message)), length);
    match first {
        '/' if rest.starts_with("/*") => invalid("this comment is never closed", rest.len()),
        '\'' | '`' => match quoted_length(rest) {
            Some(length) if first == '`' => (Token::Command(rest[1..length - 1].to_owned()), length),
            Some(length) => (unescaped(&rest[1..length - 1]).map_or_else(Token::Invalid, Token::Text), length),
            None => invalid("this quote is never closed", line_length(rest)),
        },
        '$' if is_digit_next => {
            let length = 1 + rest[1..].bytes().take_while(u8::is_ascii_digit).count();
            match rest[1..length].parse::<u16>() {
                Ok(position) => (Token::Position(position.into()), length),
                Err(_) => invalid("a position may be $65535 at most", length),
            }
        }
        '0'..='9' => number(rest),
        '.' if is_digit_next => number(rest),
        _ if first.is_alphabetic() || first == '_' => {
            let mut length = name_length(rest);
            while rest[length..].starts_with("::") && name_length(&rest[length + 2..]) > 0 {
                length += 2 + name_length(&rest[length + 2..]);
            }
            (Token::Word(rest[..length].to_owned()), length)
        }
        _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => (Token::Symbol(symbol), symbol.len()),
            None => {
                let shown = if first.is_ascii_graphic() { first.to_string() } else { first.escape_debug().to_string() };
                let error = Diagnostic::error(format!("unexpected character `{shown}`"));
                let error = if "\"‘’“”".contains(first) {
                    error.hint("texts take straight single quotes: '")
                } else {
                    error
                };
                (Token::Invalid(error), first.len_utf8())
            }
        },
    }
}

pub(super) fn unescaped(content: &str) -> Result<String, Diagnostic> {
    let (mut units, mut chars) = (Vec::new(), content.chars());
    while let Some(next) = chars.next() {
        let meant = match (next == '\\').then(|| chars.next().unwrap_or('\\')) {
            None => next,
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('b') => '\x08',
            Some('f') => '\x0c',
            Some(own @ ('\\' | '\'')) => own,
            Some('u') if let Some(Ok(unit)) = chars.as_str().get(..4).map(|hex| u16::from_str_radix(hex, 16)) => {
                units.push(unit);
                chars.nth(3);
                continue;
            }
            Some(other) => {
                let error = Diagnostic::error(format!("`\\{other}` means nothing in a text"));
                // Where parameters are put in, `\$` has already become `$`.
                let escaped = if other == '$' { "\\$".to_owned() } else { other.to_string() };
                return Err(error.hint(format!("for a backslash, as in a regex, write `\\\\{escaped}`")));
            }
        };
        units.extend_from_slice(meant.encode_utf16(&mut [0; 2]));
    }
    Ok(String::from_utf16_lossy(&units))
}

fn number(rest: &str) -> (Token, usize) {
    let digits = |from: usize| rest[from..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(0);
    let mut length = whole;
    if rest[length..].starts_with('.') && digits(length + 1) > 0 {
        length += 1 + digits(length + 1);
    }
    if rest[length..].starts_with(['e', 'E']) {
        let exponent = length + 1 + usize::from(rest[length + 1..].starts_with(['+', '-']));
        length = if digits(exponent) > 0 { exponent + digits(exponent) } else { length };
    }
    let is_whole = length == whole;
    let suffix = rest[length..length + name_length(&rest[length..])].to_ascii_uppercase();
    let (ty, extra) = match suffix.as_str() {
        "L" if is_whole => (Type::Long, 1),
        "BI" if is_whole => (Type::BigInteger, 2),
        "BD" => (Type::BigDecimal, 2),
        "F" => (Type::Float, 1),
        _ => (if is_whole { Type::Int } else { Type::Double }, 0),
    };
    (Token::Number(rest[..length].to_owned(), ty), length + extra)
}
