//! Relations: tables whose columns have names.

use std::fmt;
use std::sync::Arc;

use hil_lang::ast::Name;
use hil_lang::{Diagnostic, names};
use serde::{Deserialize, Serialize};

use crate::NodeId;
use crate::expr::Expr;
use crate::failure::{Result, error, fail};
use crate::plan::TableRef;
use crate::types::{Field, Type, align, unite_fields};

pub const SOURCE: &str = "_source";
pub const KEY: &str = "_key";

/// Of a table of decisions or labels.
pub const PAIR_COLUMNS: [&str; 5] = ["left_source", "left_key", "right_source", "right_key", "same"];

/// Which record is meant. It displays as `source:key`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(expecting = "an object with `source` and `key`")]
#[non_exhaustive]
pub struct RecordId {
    /// As the rules' `load` names it.
    pub source: String,
    /// The value of that source's key column.
    pub key: String,
}

impl RecordId {
    /// The record of `source` that has this key.
    pub fn new(source: impl Into<String>, key: impl Into<String>) -> Self {
        Self { source: source.into(), key: key.into() }
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.key)
    }
}

/// The columns that every relation has after its named ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    Source,
    Key,
    /// The row's number in its source, for messages.
    Row,
}

impl Hidden {
    pub const ALL: [Self; 3] = [Self::Source, Self::Key, Self::Row];

    pub fn named(name: &str) -> Option<Self> {
        [(SOURCE, Self::Source), (KEY, Self::Key)]
            .into_iter()
            .find(|(known, _)| *known == name)
            .map(|(_, hidden)| hidden)
    }

    /// The types of a relation's columns.
    pub fn after(fields: &[Field]) -> Vec<Type> {
        fields.iter().map(|field| field.ty.clone()).chain([Type::text(), Type::text(), Type::Int]).collect()
    }
}

/// The values that `_source` can have.
#[derive(Clone, Debug, Default)]
pub struct SourceNames {
    pub known: Vec<String>,
    /// A rule sets `_source` itself, so there may be others.
    pub open: bool,
}

impl SourceNames {
    pub fn one(name: &str) -> Self {
        Self { known: vec![name.to_owned()], open: false }
    }

    /// For a fusion that names a source which it lacks.
    pub fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> Diagnostic {
        Diagnostic::error(format!("`{name}` is not a source of this fusion")).suggest(name, known)
    }

    pub fn merge(&mut self, other: &Self) {
        let new: Vec<String> = other.known.iter().filter(|name| !self.known.contains(name)).cloned().collect();
        self.known.extend(new);
        self.open |= other.open;
    }
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub name: String,
    /// `_source` or `_key` is among these where a rule names it, so that it is written out.
    pub fields: Vec<Field>,
    pub sources: SourceNames,
    pub table: TableRef,
}

impl Relation {
    /// The node gives the columns of `fields`, and then the hidden ones.
    pub fn new(name: &str, fields: Vec<Field>, sources: SourceNames, id: NodeId) -> Self {
        Self { name: name.to_owned(), table: TableRef { id, types: Hidden::after(&fields) }, fields, sources }
    }

    /// The source and the key of each row.
    pub fn identity(&self) -> [Expr; 2] {
        [Hidden::Source, Hidden::Key].map(|hidden| self.table.expr(self.hidden(hidden)))
    }

    pub fn hidden(&self, hidden: Hidden) -> usize {
        self.fields.len() + hidden as usize
    }

    /// The columns that `*` stands for, and on which duplicates are judged.
    pub fn content(&self) -> Vec<usize> {
        (0..self.fields.len()).filter(|&column| Hidden::named(&self.fields[column].name).is_none()).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// The column that `name` means, if any; an error if it could mean several.
    pub fn find(&self, name: &str) -> std::result::Result<Option<usize>, Diagnostic> {
        let owner = format!("`{}`", self.name);
        Ok(find_field(&self.fields, name, &owner)?.or_else(|| Hidden::named(name).map(|hidden| self.hidden(hidden))))
    }

    pub fn require(&self, name: &str) -> std::result::Result<usize, Diagnostic> {
        self.find(name)?.ok_or_else(|| {
            Diagnostic::error(format!("`{}` has no column `{name}`", self.name)).suggest(name, self.names())
        })
    }
}

/// The columns of `parts` united by name, their sources, and for each part those columns and then the hidden ones.
pub fn align_relations(name: &str, parts: &[Arc<Relation>]) -> Result<(Vec<Field>, SourceNames, Vec<Vec<Expr>>)> {
    let (mut fields, mut sources) = (Vec::new(), SourceNames::default());
    for part in parts {
        unite_fields(&mut fields, &part.fields).map_err(|clash| {
            let (old, new) = *clash;
            Diagnostic::error(format!("the column `{}` of `{name}` is fed both {} and {}", old.name, old.ty, new.ty))
        })?;
        sources.merge(&part.sources);
    }
    let columns = |part: &Arc<Relation>| {
        let places = align(&part.fields, &fields);
        let united = fields.iter().enumerate().map(|(place, field)| {
            let column = places.iter().position(|&found| found == Some(place));
            let column = column.or_else(|| Hidden::named(&field.name).map(|hidden| part.hidden(hidden)));
            column.map_or_else(|| Expr::null(Type::Null), |column| part.table.expr(column)).cast(&field.ty)
        });
        united.chain(Hidden::ALL.map(|hidden| part.table.expr(part.hidden(hidden)))).collect()
    };
    let columns = parts.iter().map(columns).collect();
    Ok((fields, sources, columns))
}

/// The field of `owner` that `name` means, if any; an error if it could mean several.
pub fn find_field(fields: &[Field], name: &str, owner: &str) -> std::result::Result<Option<usize>, Diagnostic> {
    match names::find_columns(name, fields.iter().map(|field| field.name.as_str()))[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [a, b, ..] if fields[a].name == fields[b].name => {
            let message = format!(
                "{owner} has the name `{}` twice in its header (columns {} and {})",
                fields[a].name,
                a + 1,
                b + 1
            );
            Err(Diagnostic::error(message).hint("rename one of them in the file"))
        }
        [a, b, ..] => {
            Err(Diagnostic::error(format!("`{name}` could be `{}` or `{}` of {owner}", fields[a].name, fields[b].name))
                .hint("write the name exactly, in backticks if it has spaces"))
        }
    }
}

/// Sets of entries by key.
pub struct Index {
    pub key_names: Vec<String>,
    pub table: NodeId,
    /// The type of what a lookup gives.
    pub entries: Type,
}

impl Index {
    /// Puts the parts of a lookup's key in the index's order.
    pub fn arrange(&self, parts: &mut [(String, Expr)], index: &Name) -> Result<()> {
        let place = |part: &str| names::find_columns(part, self.key_names.iter().map(String::as_str)).first().copied();
        parts.sort_by_key(|(name, _)| place(name));
        if !parts.iter().map(|(name, _)| place(name)).eq((0..self.key_names.len()).map(Some)) {
            return fail(error(
                format!("the key of `{}` is `[{}: …]`", index.text, self.key_names.join(": …, ")),
                index.span,
            ));
        }
        Ok(())
    }
}
