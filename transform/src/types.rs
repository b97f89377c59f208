//! The types of values, and how two of them unite.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field as ArrowField, FieldRef, Fields, TimeUnit};
use hil_lang::names::find_columns;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    /// Of a bare `null`, which unites with anything.
    Null,
    Bool,
    Int,
    Number,
    Text(#[serde(skip)] Origin),
    Date,
    Timestamp,
    /// Sort keys; no script sees these.
    Bytes,
    List(Box<Type>),
    /// Shared, since each use of a field has its record's type.
    Record(Arc<[Field]>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Type,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

/// The source columns that a text comes from. They settle how it is read as a date or a number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub columns: BTreeSet<Arc<SourceColumn>>,
    /// A rule has put in or taken out points or commas, so the sources' decimal mark no longer holds.
    pub marks_rewritten: bool,
    /// The text may have come from another row, so its row's `_source` does not say which column it is from.
    pub detached: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceColumn {
    pub source: String,
    /// Places of a column and then of fields inside it.
    pub path: Vec<usize>,
    pub name: String,
}

impl Origin {
    pub fn merge(&mut self, other: &Origin) {
        self.columns.extend(other.columns.iter().cloned());
        self.marks_rewritten |= other.marks_rewritten;
        self.detached |= other.detached;
    }
}

impl Type {
    pub fn text() -> Self {
        Self::Text(Origin::default())
    }

    pub fn list(element: Type) -> Self {
        Self::List(Box::new(element))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Int | Self::Number)
    }

    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Record(_))
    }

    pub fn element(&self) -> Option<&Type> {
        if let Self::List(element) = self { Some(element) } else { None }
    }

    /// Of a text, or of the texts in a list.
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Text(origin) => Some(origin),
            Self::List(element) => element.origin(),
            _ => None,
        }
    }

    /// Marks every text in this type as [`Origin::detached`].
    pub fn detach(&mut self) {
        match self {
            Self::Text(origin) => origin.detached = true,
            Self::List(element) => element.detach(),
            Self::Record(fields) => Arc::make_mut(fields).iter_mut().for_each(|field| field.ty.detach()),
            _ => {}
        }
    }

    pub fn data_type(&self) -> DataType {
        match self {
            // Arrow's own null type has no validity bits, which every kernel would have to know.
            Self::Null | Self::Bool => DataType::Boolean,
            Self::Int => DataType::Int64,
            Self::Number => DataType::Float64,
            Self::Text(_) => DataType::Utf8View,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Bytes => DataType::Binary,
            Self::List(element) => DataType::List(element_field(element.data_type())),
            Self::Record(fields) => DataType::Struct(arrow_fields(fields)),
        }
    }

    /// Of a column that [`hil_storage::import`] has made.
    pub fn of_imported(data_type: &DataType) -> Self {
        match data_type {
            DataType::Boolean => Self::Bool,
            DataType::Int64 => Self::Int,
            DataType::Float64 => Self::Number,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::List(element) => Self::list(Self::of_imported(element.data_type())),
            DataType::Struct(fields) => Self::Record(
                fields.iter().map(|field| Field::new(field.name(), Self::of_imported(field.data_type()))).collect(),
            ),
            _ => Self::text(),
        }
    }

    /// The type that holds the values of both. Text holds any scalar; a scalar and a list have none.
    pub fn unite(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            (Self::Null, ty) | (ty, Self::Null) => ty.clone(),
            (Self::List(a), Self::List(b)) => Self::list(a.unite(b)?),
            (Self::Record(a), Self::Record(b)) => {
                let mut fields = a.to_vec();
                unite_fields(&mut fields, b).ok()?;
                Self::Record(fields.into())
            }
            (a, b) if a.is_nested() || b.is_nested() => return None,
            (Self::Text(a), Self::Text(b)) => {
                let mut origin = a.clone();
                origin.merge(b);
                Self::Text(origin)
            }
            (text @ Self::Text(_), _) | (_, text @ Self::Text(_)) => text.clone(),
            (a, b) if a == b => a.clone(),
            (a, b) if a.is_numeric() && b.is_numeric() => Self::Number,
            (a, b) if a.is_temporal() && b.is_temporal() => Self::Timestamp,
            _ => Self::text(),
        })
    }
}

pub fn element_field(data_type: DataType) -> FieldRef {
    Arc::new(ArrowField::new_list_field(data_type, true))
}

pub fn arrow_fields(fields: &[Field]) -> Fields {
    fields.iter().map(|field| ArrowField::new(&field.name, field.ty.data_type(), true)).collect()
}

/// The place in `targets` of each of `fields`, by the name rule. No two get one place, and exact names go first.
pub fn align(fields: &[Field], targets: &[Field]) -> Vec<Option<usize>> {
    let mut places = vec![None; fields.len()];
    let mut taken = vec![false; targets.len()];
    for exact in [true, false] {
        for (field, place) in fields.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
            let found = find_columns(&field.name, targets.iter().map(|target| target.name.as_str()));
            let fits = |&&target: &&usize| {
                !taken[target] && if exact { targets[target].name == field.name } else { found.len() == 1 }
            };
            *place = found.iter().find(fits).copied();
            place.iter().for_each(|&target| taken[target] = true);
        }
    }
    places
}

/// Adds `more` to `fields`. An error has the two fields of one name whose types cannot unite.
pub fn unite_fields(fields: &mut Vec<Field>, more: &[Field]) -> Result<(), Box<(Field, Field)>> {
    for (field, place) in more.iter().zip(align(more, fields)) {
        match place {
            Some(place) => {
                let united = fields[place].ty.unite(&field.ty);
                fields[place].ty = united.ok_or_else(|| Box::new((fields[place].clone(), field.clone())))?;
            }
            None => fields.push(field.clone()),
        }
    }
    Ok(())
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "true or false",
            Self::Int | Self::Number => "a number",
            Self::Text(_) | Self::Bytes => "text",
            Self::Date => "a date",
            Self::Timestamp => "a timestamp",
            Self::List(element) if matches!(**element, Self::Record(_)) => "a list of records",
            Self::List(_) => "a list",
            Self::Record(_) => "a record",
        })
    }
}
