//! Reading tuples, bags and maps back from the text that Pig writes.

use std::collections::BTreeMap;

use super::Caster;
use crate::{Type, Value};

/// A tuple, bag or map. As in Pig, whatever stands outside its brackets is passed over.
pub(crate) fn read(bytes: &[u8], ty: &Type, caster: &mut Caster) -> Option<Value> {
    Scanner { rest: bytes, caster }.complex(ty)
}

struct Scanner<'a> {
    rest: &'a [u8],
    caster: &'a mut Caster,
}

impl<'a> Scanner<'a> {
    /// Takes the bytes before the first of `ends`, and that one.
    fn until(&mut self, ends: &[u8]) -> Option<(&'a [u8], u8)> {
        self.take(self.rest.iter().position(|byte| ends.contains(byte))?)
    }

    /// The same, where a comma or `close` inside brackets does not count.
    fn until_outer(&mut self, close: u8) -> Option<(&'a [u8], u8)> {
        let mut depth = 0_usize;
        for (place, &byte) in self.rest.iter().enumerate() {
            match byte {
                _ if depth == 0 && (byte == b',' || byte == close) => return self.take(place),
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
        }
        None
    }

    fn take(&mut self, length: usize) -> Option<(&'a [u8], u8)> {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = &rest[1..];
        Some((taken, rest[0]))
    }

    fn complex(&mut self, ty: &Type) -> Option<Value> {
        match ty {
            Type::Bag(tuple) => self.bag(&tuple.ty),
            Type::Map(values) => self.map(values),
            _ => self.tuple(ty),
        }
    }

    fn bag(&mut self, tuple: &Type) -> Option<Value> {
        self.until(b"{")?;
        let mut tuples = Vec::new();
        loop {
            tuples.extend(Some(self.tuple(tuple)?).filter(|tuple| !tuple.is_null()));
            if self.until(b",}")?.1 == b'}' {
                return Some(Value::Bag(tuples));
            }
        }
    }

    /// Null if the bag around it ends first.
    fn tuple(&mut self, ty: &Type) -> Option<Value> {
        let start = self.rest.iter().position(|byte| b"(}".contains(byte))?;
        if self.rest[start] == b'}' {
            self.rest = &self.rest[start..];
            return Some(Value::Null);
        }
        self.take(start);
        let mut values = Vec::new();
        while ty.fields().is_empty() {
            let (bytes, end) = self.until_outer(b')')?;
            values.push(bytes.into());
            if end == b')' {
                break;
            }
        }
        for (place, field) in ty.fields().iter().enumerate() {
            let inner = if field.ty.is_complex() { Some(self.complex(&field.ty)?) } else { None };
            let (bytes, _) = self.until(if place + 1 == ty.fields().len() { b")" } else { b"," })?;
            values.push(inner.unwrap_or_else(|| self.caster.read(bytes, &field.ty)));
        }
        Some(Value::Tuple(values))
    }

    fn map(&mut self, ty: &Type) -> Option<Value> {
        self.until(b"[")?;
        let mut entries = BTreeMap::new();
        while !(entries.is_empty() && self.rest.starts_with(b"]") && self.take(0).is_some()) {
            let (key, _) = self.until(b"#").filter(|(key, _)| !key.is_empty())?;
            let (bytes, end) = self.until_outer(b']')?;
            let value = if bytes.is_empty() { Value::Null } else { self.caster.read(bytes, ty) };
            entries.insert(String::from_utf8_lossy(key).into_owned(), value);
            if end == b']' {
                break;
            }
        }
        Some(Value::Map(entries))
    }
}
