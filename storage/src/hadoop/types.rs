//! Hive's types, as it spells them and as Arrow has them.

use std::fmt;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use itertools::Itertools;
use regex::Regex;

use super::tokens::Tokens;
use crate::limits::{MAX_DEPTH, too_deep};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, i8),
    String,
    Varchar(u32),
    Char(u32),
    Binary,
    Date,
    Timestamp,
    Array(Box<Type>),
    Map(Box<[Type; 2]>),
    Struct(Vec<Column>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub ty: Type,
}

const PLAIN: [(&str, Type); 12] = [
    ("boolean", Type::Boolean),
    ("tinyint", Type::TinyInt),
    ("smallint", Type::SmallInt),
    ("int", Type::Int),
    ("integer", Type::Int),
    ("bigint", Type::BigInt),
    ("float", Type::Float),
    ("double", Type::Double),
    ("string", Type::String),
    ("binary", Type::Binary),
    ("date", Type::Date),
    ("timestamp", Type::Timestamp),
];

impl Type {
    /// What Hive has no type for is text.
    pub fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Decimal128(precision, scale @ 0..) => Self::Decimal(*precision, *scale),
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::List(element) => Self::Array(Box::new(Self::of(element.data_type()))),
            DataType::Struct(fields) => Self::Struct(columns_of(fields)),
            DataType::Map(pair, _) if let DataType::Struct(pair) = pair.data_type() => {
                Self::Map(Box::new([0, 1].map(|place| Self::of(pair[place].data_type()))))
            }
            _ => PLAIN.into_iter().map(|(_, ty)| ty).find(|ty| ty.arrow() == *data_type).unwrap_or(Self::String),
        }
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale),
            Self::String | Self::Varchar(_) | Self::Char(_) => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Array(element) => DataType::new_list(element.arrow(), true),
            Self::Map(pair) => {
                let pair = vec![Field::new("key", pair[0].arrow(), false), Field::new("value", pair[1].arrow(), true)];
                DataType::Map(Arc::new(Field::new_struct("key_value", pair, false)), false)
            }
            Self::Struct(columns) => DataType::Struct(columns.iter().map(Column::field).collect()),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }
}

impl Column {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }

    pub fn misfit(&self, cause: Error) -> Error {
        Error::new(format!("a value of `{}` is not of the type {}: {cause}", self.name, self.ty))
    }

    pub fn field(&self) -> Field {
        Field::new(&self.name, self.ty.arrow(), true)
    }
}

pub fn columns_of(fields: &Fields) -> Vec<Column> {
    fields.iter().map(|field| Column::new(field.name(), Type::of(field.data_type()))).collect()
}

pub fn schema_of(columns: &[Column]) -> SchemaRef {
    Arc::new(Schema::new(columns.iter().map(Column::field).collect::<Fields>()))
}

/// As in `id int, tags array<string>`.
pub fn parse_columns(text: &str) -> Result<Vec<Column>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"`(?:[^`]|``)*`|[\w$]+|\S").expect("it is valid"));
    let hint = "write it as Hive does, as in 'id int, name string, tags array<string>'";
    let mut parser = Parser(Tokens::new(text, &TOKEN, "the list of columns", hint));
    let columns = parser.columns(MAX_DEPTH + 1)?;
    parser.0.end("`,`").map(|()| columns)
}

struct Parser<'a>(Tokens<'a>);

impl Parser<'_> {
    fn number(&mut self, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
        let wanted = format!("a number from {} to {}", range.start(), range.end());
        self.0.read(&wanted, |token| token.parse().ok().filter(|number| range.contains(number)))
    }

    fn word(&mut self, wanted: &str) -> Result<String> {
        self.0.read(wanted, |token| match token.strip_prefix('`') {
            Some(quoted) => quoted.strip_suffix('`').map(|name| name.replace("``", "`")),
            None => token.starts_with(|c: char| c.is_alphanumeric() || "_$".contains(c)).then(|| token.to_owned()),
        })
    }

    fn columns(&mut self, room: usize) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        while columns.is_empty() || self.0.takes(",") {
            let name = self.word("a name")?;
            self.0.takes(":");
            let ty = self.ty(&name, room)?;
            columns.push(Column { name, ty });
        }
        Ok(columns)
    }

    fn ty(&mut self, column: &str, room: usize) -> Result<Type> {
        let (word, room) = (self.word("a type")?.to_lowercase(), room.checked_sub(1).ok_or_else(too_deep)?);
        let (ty, end) = match word.as_str() {
            "decimal" if self.0.takes("(") => {
                let precision = self.number(1..=38)?;
                let scale = if self.0.takes(",") { self.number(0..=precision)? } else { 0 };
                (Type::Decimal(precision as u8, scale as i8), ")")
            }
            "decimal" => return Ok(Type::Decimal(10, 0)),
            "varchar" if self.0.takes("(") => (Type::Varchar(self.number(1..=65_535)?), ")"),
            "char" if self.0.takes("(") => (Type::Char(self.number(1..=255)?), ")"),
            "array" if self.0.takes("<") => (Type::Array(Box::new(self.ty(column, room)?)), ">"),
            "struct" if self.0.takes("<") => (Type::Struct(self.columns(room)?), ">"),
            "map" if self.0.takes("<") => {
                let key = self.ty(column, room)?;
                self.0.expect(",")?;
                (Type::Map(Box::new([key, self.ty(column, room)?])), ">")
            }
            _ => {
                let word = if self.0.takes("with") { format!("{word} with local time zone") } else { word };
                let unknown = || {
                    Error::new(format!("`{column}` has the type `{word}`, which is not supported"))
                        .hint("the types are Hive's, except for unions, intervals and times with a zone")
                };
                return PLAIN.into_iter().find(|(name, _)| *name == word).map(|(_, ty)| ty).ok_or_else(unknown);
            }
        };
        self.0.expect(end).map(|()| ty)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(pair) => write!(f, "map<{},{}>", pair[0], pair[1]),
            Self::Struct(columns) => write!(f, "struct<{}>", columns.iter().format(",")),
            _ => f.write_str(PLAIN.iter().find(|(_, ty)| ty == self).map_or("", |(name, _)| name)),
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !self.name.is_empty() {
            true => write!(f, "{}:{}", self.name, self.ty),
            false => write!(f, "`{}`:{}", self.name.replace('`', "``"), self.ty),
        }
    }
}
