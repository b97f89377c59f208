//! The functions that a caller of the library registers. The public items here are part of `hil`'s interface.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, StringViewArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use hil_lang::Diagnostic;
use hil_storage::is_blank;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::arrays;
use crate::failure::{Result, fail};
use crate::types::Type;

/// What a [`Function`] takes and gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Of any type. Blank text, and a number that is not finite, count as null too.
    Null,
    /// A `boolean` in Pig Latin.
    Bool(bool),
    /// A `long` in Pig Latin.
    Int(i64),
    /// A `double` in Pig Latin.
    Number(f64),
    /// A `chararray` in Pig Latin.
    Text(String),
    /// In Pig Latin, a bag whose tuples have one field.
    List(Vec<Value>),
}

/// The type of a [`Value`]. An argument is converted to the type of its parameter, as for a built-in function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// Of [`Value::Bool`].
    Bool,
    /// Of [`Value::Int`].
    Int,
    /// Of [`Value::Number`].
    Number,
    /// Of [`Value::Text`].
    Text,
    /// Of [`Value::List`], with the type of its elements.
    List(Box<ValueType>),
}

/// Why a [`Function`] failed. It stops the run, with a message that names the function.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// An aggregate in three stages, so that each part of the data can be boiled down before the parts meet.
///
/// A partial result is any [`Value`]. How the values are divided into parts, and the order of the parts, vary with the
/// threads; the result must not depend on either.
pub trait Algebraic: Send + Sync + 'static {
    /// The partial result of one value, which is never null.
    fn initial(&self, value: &Value) -> std::result::Result<Value, Cause>;

    /// One partial result of several. It runs within each partition, any number of times.
    fn intermediate(&self, partials: &[Value]) -> std::result::Result<Value, Cause>;

    /// The final stage: the result of a group, from its partial results. There are none if it has no values.
    fn finish(&self, partials: &[Value]) -> std::result::Result<Value, Cause>;
}

type Body = dyn Fn(&[Value]) -> std::result::Result<Value, Cause> + Send + Sync;

enum Kind {
    Scalar(Box<Body>),
    Resolver(Box<Body>),
    Aggregate(Box<dyn Algebraic>),
}

struct Definition {
    name: String,
    parameters: Vec<ValueType>,
    result: ValueType,
    kind: Kind,
}

/// A function written in Rust, for rule files and Pig Latin alike.
///
/// Its name ignores case and `_`. It may be that of a Java class, such as `com.acme.Clean`, which then also answers to
/// `Clean`. It is called from several threads, in any order, and perhaps more than once for one row.
#[derive(Clone)]
pub struct Function(Arc<Definition>);

impl Function {
    /// A function of one row, which also sees nulls. With two parameters and a number as result, it is a measure.
    pub fn scalar(
        name: impl Into<String>,
        parameters: impl IntoIterator<Item = ValueType>,
        result: ValueType,
        body: impl Fn(&[Value]) -> std::result::Result<Value, Cause> + Send + Sync + 'static,
    ) -> Self {
        let (name, parameters) = (name.into(), parameters.into_iter().collect());
        Self(Arc::new(Definition { name, parameters, result, kind: Kind::Scalar(Box::new(body)) }))
    }

    /// A function of all the values of a group, a list or a bag that are not null, in order; there may be none.
    ///
    /// In `resolve`, they are the candidates, in the order that breaks ties.
    pub fn resolver(
        name: impl Into<String>,
        values: ValueType,
        result: ValueType,
        body: impl Fn(&[Value]) -> std::result::Result<Value, Cause> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Definition {
            name: name.into(),
            parameters: vec![values],
            result,
            kind: Kind::Resolver(Box::new(body)),
        }))
    }

    /// As [`Self::resolver`], but the values of a group are never gathered, and come in no order.
    pub fn aggregate(name: impl Into<String>, values: ValueType, result: ValueType, stages: impl Algebraic) -> Self {
        Self(Arc::new(Definition {
            name: name.into(),
            parameters: vec![values],
            result,
            kind: Kind::Aggregate(Box::new(stages)),
        }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn parameters(&self) -> &[ValueType] {
        &self.0.parameters
    }

    pub fn result(&self) -> Type {
        self.0.result.ty()
    }

    pub fn takes_many(&self) -> bool {
        !matches!(self.0.kind, Kind::Scalar(_))
    }

    pub fn stages(&self) -> Option<&dyn Algebraic> {
        if let Kind::Aggregate(stages) = &self.0.kind { Some(&**stages) } else { None }
    }

    pub fn blame<T>(&self, outcome: std::result::Result<T, Cause>) -> Result<T> {
        outcome.or_else(|cause| fail(Diagnostic::error(format!("`{}` failed: {cause}", self.name()))))
    }

    /// Of its arguments or, if it takes many values, of one list.
    pub fn evaluate(&self, arrays: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let of_row = |row| match &self.0.kind {
            Kind::Scalar(body) => body(&arrays.iter().map(|array| Value::at(array, row)).collect::<Vec<_>>()),
            Kind::Resolver(body) => body(&Value::present(&arrays[0].as_list::<i32>().value(row))),
            Kind::Aggregate(stages) => {
                let values = Value::present(&arrays[0].as_list::<i32>().value(row));
                stages.finish(
                    &values.iter().map(|value| stages.initial(value)).collect::<std::result::Result<Vec<_>, _>>()?,
                )
            }
        };
        self.results(&self.blame((0..rows).map(of_row).collect::<std::result::Result<Vec<_>, _>>())?)
    }

    pub fn results(&self, values: &[Value]) -> Result<ArrayRef> {
        self.column(&values.iter().collect::<Vec<_>>(), &self.0.result)
    }

    fn column(&self, values: &[&Value], ty: &ValueType) -> Result<ArrayRef> {
        if let Some(stray) = values.iter().find(|value| !value.is_of(ty)) {
            let cause = format!("it gave {}, and is declared to give {}", stray.description(), ty.description());
            return self.blame(Err(cause.into()));
        }
        macro_rules! collect {
            ($array:ty, $pattern:pat if $is_kept:expr => $value:expr) => {
                Ok(Arc::new(
                    values
                        .iter()
                        .map(|value| {
                            if let $pattern = value
                                && $is_kept
                            {
                                Some($value)
                            } else {
                                None
                            }
                        })
                        .collect::<$array>(),
                ))
            };
        }
        match ty {
            ValueType::Bool => collect!(BooleanArray, Value::Bool(truth) if true => *truth),
            ValueType::Int => collect!(Int64Array, Value::Int(number) if true => *number),
            ValueType::Number => collect!(Float64Array, Value::Number(number) if number.is_finite() => number + 0.0),
            ValueType::Text => collect!(StringViewArray, Value::Text(text) if !is_blank(text) => text),
            ValueType::List(element) => {
                let lists =
                    values.iter().map(|value| if let Value::List(elements) = value { &elements[..] } else { &[] });
                let nulls = NullBuffer::from_iter(values.iter().map(|value| **value != Value::Null));
                arrays::build(
                    lists.clone().map(<[_]>::len),
                    self.column(&lists.flatten().collect::<Vec<_>>(), element)?,
                    Some(nulls),
                )
            }
        }
    }
}

impl ValueType {
    pub fn ty(&self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::Number => Type::Number,
            Self::Text => Type::text(),
            Self::List(element) => Type::list(element.ty()),
        }
    }

    fn description(&self) -> String {
        match self {
            Self::Int => "an integer".to_owned(),
            Self::List(element) => format!("a list in which each is {}", element.description()),
            _ => self.ty().to_string(),
        }
    }
}

impl Value {
    fn description(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(truth) => truth.to_string(),
            Self::Int(integer) => format!("the integer {integer}"),
            Self::Number(number) => format!("the number {number}"),
            Self::Text(text) => format!("the text '{text}'"),
            Self::List(_) => "a list".to_owned(),
        }
    }

    fn is_of(&self, ty: &ValueType) -> bool {
        use ValueType::{Bool, Int, List, Number, Text};
        matches!(
            (self, ty),
            (Self::Null, _)
                | (Self::Bool(_), Bool)
                | (Self::Int(_), Int)
                | (Self::Number(_), Number)
                | (Self::Text(_), Text)
                | (Self::List(_), List(_))
        )
    }

    fn at(array: &ArrayRef, row: usize) -> Self {
        match array.data_type() {
            _ if array.is_null(row) => Self::Null,
            DataType::Boolean => Self::Bool(array.as_boolean().value(row)),
            DataType::Int64 => Self::Int(array.as_primitive::<Int64Type>().value(row)),
            DataType::Float64 => Self::Number(array.as_primitive::<Float64Type>().value(row)),
            DataType::List(_) => {
                let elements = array.as_list::<i32>().value(row);
                Self::List((0..elements.len()).map(|place| Self::at(&elements, place)).collect())
            }
            _ => Self::Text(array.as_string_view().value(row).to_owned()),
        }
    }

    pub fn present(array: &ArrayRef) -> Vec<Self> {
        (0..array.len()).filter(|&row| array.is_valid(row)).map(|row| Self::at(array, row)).collect()
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Function").field(&self.name()).finish()
    }
}

/// How one stands in an expression that is to be sent: by a name that no other process knows.
pub mod by_name {
    use super::{Deserialize, Deserializer, Function, Serialize, Serializer};

    pub fn serialize<S: Serializer>(function: &Function, serializer: S) -> Result<S::Ok, S::Error> {
        function.name().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Function, D::Error> {
        let name = String::deserialize(deserializer)?;
        Err(serde::de::Error::custom(format!("`{name}` is registered only in the caller's process")))
    }
}
