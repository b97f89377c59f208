//! JSON values as Pig's.

use hil_lang::pig::Type;
use hil_pig_values::{Caster, Value};
use hil_storage::json::Value as Json;

/// A number in quotes is none.
pub(super) fn suits(value: &Json, ty: &Type) -> bool {
    match ty {
        Type::Boolean => matches!(value, Json::Null | Json::Bool(_)),
        Type::Int | Type::Long | Type::Float | Type::Double | Type::BigInteger => {
            matches!(value, Json::Null | Json::Number(_))
        }
        _ => true,
    }
}

/// As in Pig, the fields of an object go by position, and not by name.
pub(super) fn typed(value: &Json, ty: &Type, caster: &mut Caster) -> Value {
    let text = || if let Json::Text(text) = value { text.clone() } else { value.to_string() };
    match (value, ty) {
        (Json::Null, _) => Value::Null,
        (Json::Record(entries), Type::Map(values)) => {
            let ty = if **values == Type::Bytes { &Type::Text } else { &**values };
            Value::Map(entries.iter().map(|(key, value)| (key.clone(), typed(value, ty, caster))).collect())
        }
        (Json::Record(entries), Type::Tuple(fields)) => {
            let types = fields.iter().map(|field| &field.ty).chain(std::iter::repeat(&Type::Bytes));
            Value::Tuple(entries.iter().zip(types).map(|((_, value), ty)| typed(value, ty, caster)).collect())
        }
        (Json::List(elements), Type::Bag(tuple)) => {
            let first = tuple.ty.fields().first().map_or(&Type::Bytes, |field| &field.ty);
            let element = |element: &Json| match element {
                Json::Record(_) => typed(element, &tuple.ty, caster),
                _ => Value::Tuple(vec![typed(element, first, caster)]),
            };
            Value::Bag(elements.iter().map(element).collect())
        }
        _ if ty.is_complex() => caster.discard(&text().into()),
        _ => caster.read(text().as_bytes(), ty),
    }
}

/// As Elephant Bird has it: every scalar is a text, and so is what an object holds, unless it `is_nested`.
pub(super) fn untyped(value: &Json, is_nested: bool) -> Value {
    let inner = |value: &Json| match value {
        Json::Record(_) | Json::List(_) if !is_nested => value.to_string().into(),
        _ => untyped(value, is_nested),
    };
    match value {
        Json::Null => Value::Null,
        Json::Text(text) => text.as_str().into(),
        Json::Record(entries) => Value::Map(entries.iter().map(|(key, value)| (key.clone(), inner(value))).collect()),
        Json::List(elements) => Value::singles(elements.iter().map(inner)),
        _ => value.to_string().into(),
    }
}
