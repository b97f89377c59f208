//! Values as Pig writes them, such as `(1,{(a),(b)},[k#v])`.

use std::fmt;
use std::io::Write;

use crate::Value;
use crate::java::float::write_float;
use crate::java::number::decimal_text;

impl Value {
    /// Null is nothing.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut enclosed = |brackets: &[u8; 2], items: &mut dyn Iterator<Item = (Option<&String>, &Value)>| {
            out.push(brackets[0]);
            for (place, (key, value)) in items.enumerate() {
                out.extend((place > 0).then_some(b','));
                out.extend(key.into_iter().flat_map(|key| key.bytes().chain([b'#'])));
                value.write(out);
            }
            out.push(brackets[1]);
        };
        match self {
            Self::Null => {}
            Self::Map(entries) => enclosed(b"[]", &mut entries.iter().map(|(key, value)| (Some(key), value))),
            Self::Tuple(fields) => enclosed(b"()", &mut fields.iter().map(|field| (None, field))),
            Self::Bag(tuples) => enclosed(b"{}", &mut tuples.iter().map(|tuple| (None, tuple))),
            Self::Int(_) | Self::Long(_) => out.extend_from_slice(itoa::Buffer::new().format(self.long()).as_bytes()),
            Self::Float(number) => write_float(*number, out),
            Self::Double(number) => write_float(*number, out),
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Bytes(bytes) => out.extend_from_slice(bytes),
            Self::BigDecimal(number) => out.extend(decimal_text(number).into_bytes()),
            // Writing to memory cannot fail.
            Self::Boolean(truth) => drop(write!(out, "{truth}")),
            Self::BigInteger(number) => drop(write!(out, "{number}")),
            Self::DateTime(moment) => drop(write!(out, "{moment}")),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    /// As Java joins it to a text, where null is `null`.
    pub fn spelt_out(&self) -> String {
        if self.is_null() { "null".to_owned() } else { self.to_string() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_bytes()))
    }
}
