//! Functions on text, and between text and lists. Positions count characters, from 1.

use arrow::array::{ArrayRef, AsArray};
use hil_lang::Diagnostic;
use itertools::Itertools;

use super::Arity::{Optional, Repeating};
use super::Shape::{AnyList, Bool, Int, Text, Texts};
use super::{Arguments, Builtin, builtin};
use crate::arrays;
use crate::failure::Result;

const MAX_PADDED_LENGTH: i64 = 10_000;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["lower"], &[Text], Text, |args| Ok(args.map_text(lower))),
    builtin(&["upper"], &[Text], Text, |args| {
        Ok(args.map_text(|text, out| out.extend(text.chars().flat_map(char::to_uppercase))))
    }),
    builtin(&["title_case", "initcap"], &[Text], Text, |args| Ok(args.map_text(title_case))),
    builtin(&["trim"], &[Text, Text], Text, |args| Ok(trim(args, true, true))).with(Optional(1)),
    builtin(&["ltrim"], &[Text, Text], Text, |args| Ok(trim(args, true, false))).with(Optional(1)),
    builtin(&["rtrim"], &[Text, Text], Text, |args| Ok(trim(args, false, true))).with(Optional(1)),
    builtin(&["length", "len", "strlen"], &[Text], Int, |args| {
        let text = args.text(0);
        Ok(args.ints(|row| Some(text(row)?.chars().count() as i64)))
    }),
    builtin(&["substring", "substr"], &[Text, Int, Int], Text, substring).with(Optional(1)),
    builtin(&["left"], &[Text, Int], Text, |args| {
        let (text, count) = (args.text(0), args.int(1));
        Ok(args.slices(|row| Some(split_at(text(row)?, count(row)?).0)))
    }),
    builtin(&["right"], &[Text, Int], Text, |args| {
        let (text, count) = (args.text(0), args.int(1));
        Ok(args.slices(|row| Some(split_at(text(row)?, count(row).filter(|&count| count != 0)?.saturating_neg()).1)))
    }),
    builtin(&["position", "strpos"], &[Text, Text], Int, |args| {
        let (text, part) = (args.text(0), args.text(1));
        Ok(args.ints(|row| {
            text(row)
                .zip(part(row))
                .map(|(text, part)| text.find(part).map_or(0, |at| text[..at].chars().count() as i64 + 1))
        }))
    }),
    builtin(&["contains"], &[Text, Text], Bool, |args| Ok(test(args, |text, part| text.contains(part)))),
    builtin(&["starts_with"], &[Text, Text], Bool, |args| Ok(test(args, |text, part| text.starts_with(part)))),
    builtin(&["ends_with"], &[Text, Text], Bool, |args| Ok(test(args, |text, part| text.ends_with(part)))),
    builtin(&["replace"], &[Text, Text, Text], Text, |args| {
        let (text, old, new) = (args.text(0), args.text(1), args.text(2));
        Ok(args.texts(|row, out| {
            let (text, old) = (text(row)?, old(row)?);
            let (new, mut rest) = (if old.is_empty() { "" } else { new(row)? }, text);
            while let Some(start) = find(rest, old).filter(|_| !old.is_empty()) {
                out.extend([&rest[..start], new]);
                rest = &rest[start + old.len()..];
            }
            out.push_str(rest);
            Some(())
        }))
    }),
    builtin(&["reverse"], &[Text], Text, |args| Ok(args.map_text(|text, out| out.extend(text.chars().rev())))),
    builtin(&["digits"], &[Text], Text, |args| {
        Ok(args.map_text(|text, out| {
            text.bytes().filter(u8::is_ascii_digit).for_each(|digit| out.push(char::from(digit & 0x7f)))
        }))
    }),
    builtin(&["lpad"], &[Text, Int, Text], Text, |args| pad(args, true)).with(Optional(1)),
    builtin(&["rpad"], &[Text, Int, Text], Text, |args| pad(args, false)).with(Optional(1)),
    builtin(&["split"], &[Text, Text], Texts, |args| {
        let (text, separator) = (args.text(0), args.text(1));
        Ok(args.text_lists(|row, push| {
            let (text, separator) = (text(row)?, separator(row)?);
            if separator.is_empty() {
                hil_matcher::text::ngrams(text, 1, push)
            } else {
                text.split(separator).for_each(push)
            }
            Some(())
        }))
    }),
    builtin(&["split_part"], &[Text, Text, Int], Text, |args| {
        let (text, separator, place) = (args.text(0), args.text(1), args.int(2));
        Ok(args.slices(|row| match (text(row)?, separator(row)?, place(row)?) {
            (text, separator, 1) if !separator.is_empty() => Some(&text[..find(text, separator).unwrap_or(text.len())]),
            (text, separator, place @ 1..) => text.split(separator).nth(place as usize - 1),
            (text, separator, place @ ..=-1) => text.rsplit(separator).nth(!place as usize),
            _ => None,
        }))
    }),
    builtin(&["join", "str_join"], &[Texts, Text], Text, |args| {
        let (list, separator) = (args.arrays[0].as_list(), args.text(1));
        Ok(args.texts(|row, out| {
            let separator = if args.has(1) { separator(row)? } else { ", " };
            out.extend(Itertools::intersperse(arrays::texts(list, args.list_row(0, row)?), separator));
            Some(())
        }))
    })
    .with(Optional(1)),
    builtin(&["size"], &[AnyList], Int, |args| {
        let list = args.arrays[0].as_list();
        Ok(args.ints(|row| Some(arrays::range(list, args.list_row(0, row)?).len() as i64)))
    }),
    builtin(&["||"], &[Text], Text, |args| {
        let parts = (0..args.arrays.len()).map(|place| args.text(place)).collect_vec();
        Ok(args.texts(|row, out| parts.iter().try_for_each(|part| part(row).map(|text| out.push_str(text)))))
    })
    .with(Repeating),
];

/// As [`str::find`], whose searcher takes longer to set up than a cell takes to read.
fn find(text: &str, part: &str) -> Option<usize> {
    const SHORT: usize = 64;
    match part.as_bytes() {
        [first, ..] if text.len() <= SHORT => text
            .bytes()
            .enumerate()
            .position(|(place, byte)| byte == *first && text.as_bytes()[place..].starts_with(part.as_bytes())),
        _ => text.find(part),
    }
}

fn lower(text: &str, out: &mut String) {
    if text.is_ascii() {
        out.push_str(text);
        out.make_ascii_lowercase();
    } else {
        *out = text.to_lowercase();
    }
}

fn title_case(text: &str, out: &mut String) {
    let mut in_word = false;
    for character in text.chars() {
        if in_word {
            out.extend(character.to_lowercase())
        } else {
            out.extend(character.to_uppercase())
        }
        in_word = character.is_alphanumeric();
    }
}

/// Of white space, or of the characters in the second argument.
fn trim(args: &Arguments, start: bool, end: bool) -> ArrayRef {
    let (text, characters) = (args.text(0), args.text(1));
    args.slices(|row| {
        let characters = if args.has(1) { Some(characters(row)?) } else { None };
        let goes = |c: char| characters.map_or(c.is_whitespace(), |characters| characters.contains(c));
        let text = if start { text(row)?.trim_start_matches(goes) } else { text(row)? };
        Some(if end { text.trim_end_matches(goes) } else { text })
    })
}

/// After `count` characters or, if that is negative, so many before the end.
#[inline]
fn split_at(text: &str, count: i64) -> (&str, &str) {
    let bytes = count.unsigned_abs().min(text.len() as u64) as usize;
    let (ends, place) =
        if count < 0 { (text.len() - bytes..text.len(), text.len() - bytes) } else { (0..bytes, bytes) };
    if text.as_bytes()[ends].is_ascii() {
        return text.split_at(place);
    }
    let mut starts = text.char_indices().map(|(start, _)| start);
    text.split_at(if count < 0 {
        starts.nth_back(!count as usize).unwrap_or(0)
    } else {
        starts.nth(count as usize).unwrap_or(text.len())
    })
}

fn substring(args: &Arguments) -> Result<ArrayRef> {
    let (text, start, length) = (args.text(0), args.int(1), args.int(2));
    Ok(args.slices(|row| {
        let start = start(row)?;
        let rest = split_at(text(row)?, if start > 0 { start - 1 } else { start }).1;
        Some(if args.has(2) { split_at(rest, length(row)?.max(0)).0 } else { rest })
    }))
}

fn test(args: &Arguments, holds: fn(&str, &str) -> bool) -> ArrayRef {
    let (text, part) = (args.text(0), args.text(1));
    args.truths(|row| Some(holds(text(row)?, part(row)?)))
}

/// A text that is long enough already is left whole.
fn pad(args: &Arguments, in_front: bool) -> Result<ArrayRef> {
    let (text, length, fill) = (args.text(0), args.int(1), args.text(2));
    if (0..args.rows).any(|row| length(row) > Some(MAX_PADDED_LENGTH)) {
        return Err(
            Diagnostic::error(format!("text cannot be padded to more than {MAX_PADDED_LENGTH} characters")).into()
        );
    }
    Ok(args.texts(|row, out| {
        let text = text(row)?;
        let missing = (length(row)?.max(0) as usize).saturating_sub(text.chars().count());
        out.extend(if args.has(2) { fill(row)? } else { " " }.chars().cycle().take(missing));
        out.insert_str(if in_front { out.len() } else { 0 }, text);
        Some(())
    }))
}
