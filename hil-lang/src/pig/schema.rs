//! Pig's types, as `AS` writes them and `DESCRIBE` prints them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Diagnostic;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    BigInteger,
    BigDecimal,
    DateTime,
    Text,
    /// `bytearray`, which is also the type of any value whose type is not known.
    #[default]
    Bytes,
    Map(Box<Type>),
    /// With no fields, its schema is unknown and its width may vary.
    Tuple(Vec<Field>),
    /// Of its tuple, which may have a name.
    Bag(Box<Field>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Option<String>,
    pub ty: Type,
}

impl Field {
    pub fn named(name: impl Into<String>, ty: Type) -> Self {
        Self { name: Some(name.into()), ty }
    }

    /// The name that it has once it comes out of `owner`.
    #[must_use]
    pub fn within(&self, owner: &str) -> Self {
        Self { name: self.name.as_ref().map(|name| format!("{owner}::{name}")), ty: self.ty.clone() }
    }

    /// Its name without the relations that it came through.
    pub fn short_name(&self) -> Option<&str> {
        self.name.as_deref()?.rsplit("::").next()
    }
}

impl From<Type> for Field {
    fn from(ty: Type) -> Self {
        Self { name: None, ty }
    }
}

impl Type {
    /// The numbers come first, each able to hold those before it.
    pub const SIMPLE: [Self; 10] = [
        Self::Int,
        Self::Long,
        Self::Float,
        Self::Double,
        Self::BigInteger,
        Self::BigDecimal,
        Self::Boolean,
        Self::DateTime,
        Self::Text,
        Self::Bytes,
    ];

    pub fn bag(fields: impl Into<Vec<Field>>) -> Self {
        Self::Bag(Box::new(Self::Tuple(fields.into()).into()))
    }

    pub fn map(values: Type) -> Self {
        Self::Map(Box::new(values))
    }

    pub fn simple(name: &str) -> Option<Self> {
        Self::SIMPLE.into_iter().find(|ty| ty.name().eq_ignore_ascii_case(name))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::BigInteger => "biginteger",
            Self::BigDecimal => "bigdecimal",
            Self::DateTime => "datetime",
            Self::Text => "chararray",
            Self::Bytes => "bytearray",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Bag(_) => "bag",
        }
    }

    /// Of a number: its place in the order that numbers widen in.
    pub fn rank(&self) -> Option<usize> {
        const RANKS: &[Type] = &Type::SIMPLE;
        RANKS[..6].iter().position(|ty| ty == self)
    }

    pub fn is_complex(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Tuple(_) | Self::Bag(_))
    }

    /// Of a tuple, or of the tuples of a bag. None are known of any other type.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Tuple(fields) => fields,
            Self::Bag(tuple) => tuple.ty.fields(),
            _ => &[],
        }
    }

    /// Whether the two differ only in names.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Map(a), Self::Map(b)) => a.is_like(b),
            (Self::Bag(a), Self::Bag(b)) => a.ty.is_like(&b.ty),
            (Self::Tuple(a), Self::Tuple(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.ty.is_like(&b.ty)),
            _ => self == other,
        }
    }

    /// How many types it is made of, and how deep they go.
    pub fn size(&self) -> (usize, usize) {
        let inner: Vec<_> = match self {
            Self::Map(values) => vec![values.size()],
            _ => self.fields().iter().map(|field| field.ty.size()).collect(),
        };
        (1 + inner.iter().map(|size| size.0).sum::<usize>(), 1 + inner.iter().map(|size| size.1).max().unwrap_or(0))
    }
}

/// The field of this name or else, if only one has, the field whose name ends in `::name`.
pub fn find_field(fields: &[Field], name: &str) -> Result<Option<usize>, Diagnostic> {
    let ending = format!("::{name}");
    let tests: [&dyn Fn(&str) -> bool; 2] = [&|candidate| candidate == name, &|candidate| candidate.ends_with(&ending)];
    for test in tests {
        let found = fields.iter().enumerate().filter_map(|(place, field)| Some((place, field.name.as_deref()?)));
        match found.filter(|(_, candidate)| test(candidate)).collect::<Vec<_>>()[..] {
            [] => {}
            [(only, _)] => return Ok(Some(only)),
            [(first, a), (second, b), ..] => {
                let choice = if a == b { format!("`${first}` or `${second}`") } else { format!("`{a}` or `{b}`") };
                return Err(
                    Diagnostic::error(format!("`{name}` names more than one field")).hint(format!("write {choice}"))
                );
            }
        }
    }
    Ok(None)
}

/// Fields, which display with commas between them.
pub struct Schema<'a>(pub &'a [Field]);

impl fmt::Display for Schema<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = self.0.iter().enumerate();
        fields.try_for_each(|(place, field)| write!(f, "{}{field}", if place == 0 { "" } else { "," }))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name}: "))?;
        self.ty.fmt(f)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Map(values) if **values == Self::Bytes => f.write_str("map[]"),
            Self::Map(values) => write!(f, "map[{values}]"),
            Self::Tuple(fields) => write!(f, "({})", Schema(fields)),
            // A bag that is not even known to hold tuples, as some functions give.
            Self::Bag(tuple) if tuple.name.as_deref() == Some("") => f.write_str("{}"),
            Self::Bag(tuple) => write!(f, "{{{tuple}}}"),
            _ => f.write_str(self.name()),
        }
    }
}
