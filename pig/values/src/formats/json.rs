//! `JsonStorage`: a tuple as an object.

use super::stored_schema::stored_names;
use crate::{Type, Value};

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend(serde_json::Value::from(text).to_string().into_bytes());
}

fn enclosed<T>(brackets: &[u8; 2], items: impl Iterator<Item = T>, out: &mut Vec<u8>, write: impl Fn(T, &mut Vec<u8>)) {
    out.push(brackets[0]);
    for (place, item) in items.enumerate() {
        out.extend((place > 0).then_some(b','));
        write(item, out);
    }
    out.push(brackets[1]);
}

fn object(entries: impl Iterator<Item = (String, Value, Type)>, out: &mut Vec<u8>) {
    enclosed(b"{}", entries, out, |(name, value, ty), out| {
        write_text(&name, out);
        out.push(b':');
        write(&value, &ty, out);
    });
}

/// The values of a map are written as texts.
pub fn write(value: &Value, ty: &Type, out: &mut Vec<u8>) {
    match (value, ty) {
        (Value::Null, _) => out.extend(b"null"),
        (Value::Map(entries), Type::Map(_)) => {
            object(entries.iter().map(|(key, value)| (key.clone(), value.clone(), Type::Bytes)), out)
        }
        (Value::Bag(tuples), Type::Bag(tuple)) => {
            enclosed(b"[]", tuples.iter(), out, |value, out| write(value, &tuple.ty, out))
        }
        (Value::Tuple(values), Type::Tuple(fields)) => {
            let mut names = stored_names(fields).into_iter();
            let entry = |(place, value): (usize, &Value)| {
                let ty = fields.get(place).cloned().unwrap_or_default().ty;
                (names.next().unwrap_or_else(|| format!("val_{place}")), value.clone(), ty)
            };
            object(values.iter().enumerate().map(entry), out);
        }
        (_, Type::Float | Type::Double) if !value.double().is_finite() => write_text(&value.to_string(), out),
        _ if ty.rank().is_some() || *ty == Type::Boolean => value.write(out),
        _ => write_text(&value.to_string(), out),
    }
}
