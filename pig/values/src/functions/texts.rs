//! Functions of texts. As in Java, places and sizes count UTF-16 units.

use super::{Builtin, Context, Site, Typed, builtin, generic, signature};
use crate::java::number::trim;
use crate::sprintf::format;
use crate::{Result, Type, Value};

const OF_TEXT: &[&str] = &["chararray -> chararray"];
const TEST: &[&str] = &["chararray, chararray -> boolean"];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["UPPER"], OF_TEXT, |_, arguments| Ok(arguments[0].text().to_uppercase().into())),
    builtin(&["LOWER"], OF_TEXT, |_, arguments| Ok(arguments[0].text().to_lowercase().into())),
    builtin(&["UCFIRST", "UcFirst"], OF_TEXT, |_, arguments| Ok(with_first(arguments[0].text(), char::to_uppercase))),
    builtin(&["LCFIRST", "LcFirst"], OF_TEXT, |_, arguments| Ok(with_first(arguments[0].text(), char::to_lowercase))),
    builtin(&["TRIM", "Trim"], OF_TEXT, |_, arguments| Ok(trim(arguments[0].text()).into())),
    builtin(&["LTRIM"], OF_TEXT, |_, arguments| Ok(arguments[0].text().trim_start_matches(' ').into())),
    builtin(&["RTRIM"], OF_TEXT, |_, arguments| Ok(arguments[0].text().trim_end_matches(' ').into())),
    builtin(&["STARTSWITH"], TEST, |_, arguments| Ok(arguments[0].text().starts_with(arguments[1].text()).into())),
    builtin(&["ENDSWITH"], TEST, |_, arguments| Ok(arguments[0].text().ends_with(arguments[1].text()).into())),
    builtin(&["EqualsIgnoreCase"], &["any, any -> boolean"], |_, arguments| {
        let fold = |character| one_for_one(one_for_one(character, char::to_uppercase), char::to_lowercase);
        Ok(arguments[0].to_string().chars().map(fold).eq(arguments[1].to_string().chars().map(fold)).into())
    }),
    builtin(
        &["CONCAT", "StringConcat"],
        &["bytearray, bytearray, bytearray... -> bytearray", "chararray, chararray, chararray... -> chararray"],
        |context, arguments| {
            Ok(match context.call.result {
                Type::Text => arguments.iter().map(Value::text).collect::<String>().into(),
                _ => Value::Bytes(arguments.iter().flat_map(Value::to_bytes).collect()),
            })
        },
    ),
    builtin(&["SPRINTF"], &["any, any... -> chararray"], |_, arguments| {
        arguments
            .split_first()
            .map_or(Ok(Value::Null), |(template, rest)| format(&template.to_string(), rest).map(Value::from))
    }),
    builtin(&["SUBSTRING"], &["chararray, int, int -> chararray"], |_, arguments| {
        let text = arguments[0].text();
        let places = usize::try_from(arguments[1].long()).ok().zip(usize::try_from(arguments[2].long()).ok());
        Ok(places.and_then(|(start, end)| substring(text, start, end)).into())
    }),
    builtin(&["INDEXOF"], &["any, any -> int", "any, any, any -> int"], index_of),
    builtin(&["LAST_INDEX_OF", "LASTINDEXOF"], &["chararray, chararray -> int"], |_, arguments| {
        let text = arguments[0].text();
        Ok(text.rfind(arguments[1].text()).map_or(-1, |start| units(&text[..start]) as i32).into())
    }),
    builtin(&["REPLACE"], &["chararray, chararray, chararray -> chararray"], |context, arguments| {
        let Ok(regex) = context.regex(arguments[1].text(), false) else {
            return Ok(context.caster.discard(&arguments[1]));
        };
        let replaced = regex.replace(arguments[0].text(), arguments[2].text())?;
        Ok(replaced.map_or_else(|| context.caster.discard(&arguments[2]), Value::from))
    }),
    builtin(&["REGEX_EXTRACT", "RegexExtract"], &["chararray, chararray, int -> chararray"], |context, arguments| {
        let whole = context.option(0).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        let groups = context.regex(arguments[1].text(), whole)?.groups(arguments[0].text())?;
        Ok(groups.and_then(|groups| *groups.get(arguments[2].long() as usize)?).into())
    })
    .with_options(1),
    builtin(&["REGEX_EXTRACT_ALL", "RegexExtractAll"], &["chararray, chararray -> ()"], |context, arguments| {
        let whole = context.option(0).is_none_or(|flag| flag.eq_ignore_ascii_case("true"));
        let groups = context.regex(arguments[1].text(), whole)?.groups(arguments[0].text())?;
        Ok(groups.map(|groups| Value::Tuple(groups.into_iter().skip(1).map(Value::from).collect())).into())
    })
    .with_options(1),
    builtin(&["REGEX_SEARCH"], &["chararray, chararray -> bag_0: {(match: chararray)}"], |context, arguments| {
        let regex = context.regex(arguments[1].text(), false)?;
        let first_group = |found: Result<fancy_regex::Captures<str>>| match found? {
            found if found.len() < 2 => Err(format!("'{}' has no group in brackets", arguments[1])),
            found => Ok(Value::from(found.get(1).map(|group| group.as_str()))),
        };
        let found = regex.matches(arguments[0].text()).map(first_group).collect::<Result<Vec<_>>>()?;
        Ok((!found.is_empty()).then(|| Value::singles(found)).into())
    }),
    builtin(&["STRSPLIT", "Split"], SPLIT, |context, arguments| {
        Ok(split(context, arguments)?.map(Value::Tuple).into())
    }),
    generic(
        &["STRSPLITTOBAG"],
        |site| Ok((signature::choose(SPLIT, site.arguments)?.0, super::bags::loose_bag())),
        |context, arguments| Ok(split(context, arguments)?.map(Value::singles).into()),
    ),
    generic(&["TOKENIZE"], tokens_type, |_, arguments| {
        let separators = arguments.get(1).map_or(" \",()*", Value::text);
        Ok(Value::singles(arguments[0].text().split(|c| separators.contains(c)).filter(|token| !token.is_empty())))
    }),
];

const SPLIT: &[&str] = &["chararray -> ()", "chararray, chararray -> ()", "chararray, chararray, int -> ()"];

pub(super) fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// Java writes half of a surrogate pair as `?`.
pub(super) fn from_units(units: impl Iterator<Item = u16>) -> String {
    char::decode_utf16(units).map(|character| character.unwrap_or('?')).collect()
}

/// Java leaves a character whose other case is several.
fn one_for_one<I: Iterator<Item = char>>(character: char, change: fn(char) -> I) -> char {
    itertools::Itertools::exactly_one(change(character)).unwrap_or(character)
}

fn with_first<I: Iterator<Item = char>>(text: &str, change: fn(char) -> I) -> Value {
    let mut chars = text.chars();
    chars.next().map(|first| one_for_one(first, change)).into_iter().chain(chars).collect::<String>().into()
}

fn substring(text: &str, start: usize, end: usize) -> Option<String> {
    if text.is_ascii() {
        return text.get(start..end.min(text.len())).map(str::to_owned);
    }
    let units: Vec<u16> = text.encode_utf16().collect();
    Some(from_units(units.get(start..end.min(units.len()))?.iter().copied()))
}

/// Pig casts none of its arguments, and gives null for those of another type.
fn index_of(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let (Value::Text(text), Value::Text(wanted), Value::Int(from)) =
        (&arguments[0], &arguments[1], arguments.get(2).unwrap_or(&Value::Int(0)))
    else {
        return Ok(context.caster.discard(&arguments[0]));
    };
    let mut before = 0;
    let start = text.char_indices().find(|(_, c)| {
        before += c.len_utf16() as i64;
        before > i64::from(*from)
    });
    let start = start.map_or(text.len(), |(start, _)| start);
    Ok(text[start..].find(wanted.as_str()).map_or(-1, |found| units(&text[..start + found]) as i32).into())
}

fn split(context: &mut Context, arguments: &[Value]) -> Result<Option<Vec<Value>>> {
    let Ok(regex) = context.regex(arguments.get(1).map_or(r"\s", Value::text), false) else {
        context.caster.discard(&arguments[1]);
        return Ok(None);
    };
    Ok(Some(
        regex
            .split(arguments[0].text(), arguments.get(2).map_or(0, Value::long))?
            .into_iter()
            .map(Value::from)
            .collect(),
    ))
}

fn tokens_type(site: &Site) -> Typed {
    let signatures = [
        "chararray -> {tuple_of_tokens: (token: chararray)}",
        "chararray, chararray -> {tuple_of_tokens: (token: chararray)}",
    ];
    let (types, mut result) = signature::choose(&signatures, site.arguments)?;
    result.name = Some(format!("bag_of_tokenTuples_from_{}", site.arguments[0].name.as_deref().unwrap_or("null")));
    Ok((types, result))
}
