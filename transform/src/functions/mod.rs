//! The catalogue of functions that have fixed types. Those whose types vary are in [`bind`](crate::bind).

mod address;
mod arguments;
mod case;
mod contact;
mod date;
mod dummy;
mod keys;
mod math;
mod pattern;
mod phone;
mod quantity;
mod text;
pub mod user;
mod words;

use std::fmt;

pub use address::AddressParts;
pub use arguments::Arguments;
use arrow::array::ArrayRef;
pub use date::check_format;
pub use dummy::is_dummy;
use hil_lang::names::function_key;
pub use phone::{country_code, phone_form};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::failure::Result;

/// The type of an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bool,
    Int,
    Number,
    Text,
    Timestamp,
    Texts,
    AnyList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Fixed,
    /// This many of the last parameters may be left out.
    Optional(usize),
    /// The last parameter may repeat.
    Repeating,
}

pub struct Builtin {
    /// The first is the one in the manual.
    pub names: &'static [&'static str],
    pub parameters: &'static [Shape],
    pub arity: Arity,
    pub result: Shape,
    kernel: fn(&Arguments) -> Result<ArrayRef>,
}

const fn builtin(
    names: &'static [&'static str],
    parameters: &'static [Shape],
    result: Shape,
    kernel: fn(&Arguments) -> Result<ArrayRef>,
) -> Builtin {
    Builtin { names, parameters, arity: Arity::Fixed, result, kernel }
}

impl Builtin {
    const fn with(self, arity: Arity) -> Self {
        Self { arity, ..self }
    }
}

/// An entry of the catalogue, which travels by name.
#[derive(Clone, Copy)]
pub struct Function(pub &'static Builtin);

impl Function {
    pub fn all() -> impl Iterator<Item = Self> {
        let modules = [
            text::FUNCTIONS,
            pattern::FUNCTIONS,
            keys::FUNCTIONS,
            contact::FUNCTIONS,
            address::FUNCTIONS,
            case::FUNCTIONS,
            dummy::FUNCTIONS,
            quantity::FUNCTIONS,
            date::FUNCTIONS,
            math::FUNCTIONS,
        ];
        modules.into_iter().flatten().map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        let key = function_key(name);
        Self::all().find(|function| {
            function.0.names.iter().any(|name| name.bytes().filter(|&byte| byte != b'_').eq(key.bytes()))
        })
    }

    pub fn name(self) -> &'static str {
        self.0.names[0]
    }

    pub fn call(self, arguments: &Arguments) -> Result<ArrayRef> {
        (self.0.kernel)(arguments)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| serde::de::Error::custom(format!("there is no function `{name}`")))
    }
}
