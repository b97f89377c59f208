//! Piggybank's functions of texts, apart from those that are Pig's own under another name.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::texts::{from_units, units};
use super::{Builtin, Context, builtin};
use crate::java::number::trim;
use crate::{Result, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["LENGTH"], &["chararray -> int"], |_, arguments| Ok((units(arguments[0].text()) as i32).into())),
    builtin(&["Reverse"], &["chararray -> chararray"], |_, arguments| {
        Ok(from_units(arguments[0].text().encode_utf16().collect_vec().into_iter().rev()).into())
    }),
    builtin(&["RegexMatch"], &["chararray, chararray -> int"], |context, arguments| {
        Ok(i32::from(context.regex(arguments[1].text(), true)?.is_match(arguments[0].text())?).into())
    }),
    builtin(&["HashFNV", "HashFNV1", "HashFNV2"], &["chararray -> long", "chararray, int -> long"], hash_fnv),
    builtin(&["Stuff"], &["chararray, any, any, chararray -> chararray"], stuff).seeing_nulls(),
    builtin(&["REPLACE_MULTI"], &["chararray, [] -> chararray"], replace_multi).seeing_nulls(),
    builtin(&["LookupInFiles"], &["any, bytearray... -> int"], lookup_in_files),
];

/// FNV-1, but from Piggybank's own start and over signed bytes.
fn hash_fnv(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    const START: i32 = 0x0200_0023;
    const PRIME: i32 = 0x0100_0193;
    let mix = |hash: i32, byte: u8| hash.wrapping_mul(PRIME) ^ i32::from(byte.cast_signed());
    let hash = i64::from(arguments[0].text().bytes().fold(START, mix)).abs();
    let modulus = arguments.get(1).map_or(0, Value::long);
    Ok(Value::Long(if modulus > 0 { hash % modulus } else { hash }))
}

/// Replaces some characters, given by their start and their count. A null in their place deletes them.
fn stuff(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    if arguments[..3].iter().any(Value::is_null) {
        return Ok(Value::Null);
    }
    if let Some(other) = arguments[1..3].iter().find(|number| number.kind().rank().is_none()) {
        return Ok(context.caster.discard(other));
    }
    let text = arguments[0].text().encode_utf16().collect_vec();
    let Some(start) = usize::try_from(arguments[1].long()).ok().filter(|&start| start < text.len()) else {
        return Err(format!("'{}' has no character at {}", arguments[0], arguments[1]));
    };
    let Ok(count) = usize::try_from(arguments[2].long()) else {
        return Err(format!("the number of characters to replace is {}, and cannot be negative", arguments[2]));
    };
    // Where it removes nothing, Piggybank inserts nothing.
    if count == 0 {
        return Ok(arguments[0].clone());
    }
    let before = text[..start].iter().copied();
    let after = text[start..].iter().copied().skip(count);
    Ok(from_units(before.chain(arguments[3].text().encode_utf16()).chain(after)).into())
}

/// Each key of the map is a regex, which its value replaces.
fn replace_multi(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let Value::Map(replacements) = &arguments[1] else { return Ok(arguments[0].clone()) };
    if trim(arguments[0].text()).is_empty() {
        return Ok(arguments[0].clone());
    }
    let mut text = arguments[0].text().to_owned();
    for (pattern, replacement) in in_hash_map_order(replacements) {
        let replaced = match (context.regex(pattern, false), replacement) {
            (Ok(regex), Value::Text(replacement)) => regex.replace(&text, replacement)?,
            (Ok(regex), Value::Null) if !regex.is_match(&text)? => continue,
            _ => None,
        };
        let Some(replaced) = replaced else { return Ok(context.caster.discard(&arguments[1])) };
        text = replaced;
    }
    Ok(text.into())
}

/// One replacement can undo or feed another, so they go in the order of the buckets of Java's `HashMap`.
fn in_hash_map_order(entries: &BTreeMap<String, Value>) -> Vec<(&String, &Value)> {
    let buckets = (4 * entries.len()).div_ceil(3).next_power_of_two().max(16);
    let mut ordered = entries.iter().collect_vec();
    ordered.sort_by_cached_key(|(key, _)| {
        let hash = key.encode_utf16().fold(0_u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(u32::from(unit)));
        (hash ^ (hash >> 16)) as usize % buckets
    });
    ordered
}

/// Whether a value is a line of some files. The binder passes their contents in place of their paths.
fn lookup_in_files(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let lines = context.compiled("", || {
        let mut lines = HashSet::<String>::new();
        for file in &arguments[1..] {
            lines.extend(file.to_string().replace("\r\n", "\n").split_terminator(['\r', '\n']).map(str::to_owned));
        }
        Ok(lines)
    })?;
    Ok(i32::from(lines.contains(&arguments[0].to_string())).into())
}
