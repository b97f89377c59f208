//! Relations: rows whose columns have names.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Schema, SchemaRef};
use hil_lang::{Diagnostic, names};
use hil_storage::held::{Batch, Chunk};
use rayon::prelude::*;

use crate::expr::Expr;
use crate::failure::Result;
use crate::live::flow::{Flow, Stage};
use crate::rows::Rows;
use crate::types::{Field, Type, align, arrow_fields, unite_fields};

pub(crate) const SOURCE: &str = "_source";
pub(crate) const KEY: &str = "_key";

/// The values of a column of sources and the column of keys after it.
pub(crate) fn identities(columns: &[ArrayRef]) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    columns[0].as_string_view().iter().zip(columns[1].as_string_view())
}

/// The columns that every relation has after its named ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hidden {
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

    pub fn ty(self) -> Type {
        if self == Self::Row { Type::Int } else { Type::text() }
    }
}

/// The values that `_source` can have.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceNames {
    pub known: Vec<String>,
    /// A rule sets `_source` itself, so there may be others.
    pub open: bool,
}

impl SourceNames {
    pub fn one(name: &str) -> Self {
        Self { known: vec![name.to_owned()], open: false }
    }

    pub fn merge(&mut self, other: &Self) {
        let new: Vec<String> = other.known.iter().filter(|name| !self.known.contains(name)).cloned().collect();
        self.known.extend(new);
        self.open |= other.open;
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub name: String,
    /// `_source` or `_key` is among these where a rule names it, so that it is written out.
    pub fields: Vec<Field>,
    pub sources: SourceNames,
    pub rows: Rows,
    /// In a pass for a store, if it holds that's records.
    pub flow: Option<Arc<Flow>>,
}

impl Relation {
    /// Each batch has the columns of `fields`, and then the hidden ones.
    pub fn new(name: &str, fields: Vec<Field>, sources: SourceNames, batches: Vec<Batch>) -> Self {
        let types = fields.iter().map(|field| field.ty.clone()).chain(Hidden::ALL.map(Hidden::ty)).collect();
        Self { name: name.to_owned(), fields, sources, rows: Rows { types, batches }, flow: None }
    }

    /// A relation that is its own source, with its row numbers as keys. Each batch has the columns of `fields`.
    pub fn standalone(name: &str, fields: Vec<Field>, batches: Vec<Batch>) -> Self {
        let rows = Rows { types: fields.iter().map(|field| field.ty.clone()).collect(), batches };
        let (numbered, row) = (rows.clone().numbered(), Expr::column(fields.len(), Type::Int));
        let rows = rows.beside(numbered.views(&[Expr::text(name), row.clone().into_text(), row]));
        Self::new(name, fields, SourceNames::one(name), rows.batches)
    }

    pub fn hidden(&self, hidden: Hidden) -> usize {
        self.fields.len() + hidden as usize
    }

    /// The columns that `*` stands for, and on which duplicates are judged.
    pub fn content(&self) -> Vec<usize> {
        (0..self.fields.len()).filter(|&column| Hidden::named(&self.fields[column].name).is_none()).collect()
    }

    /// The number, from 1, of the first row in which a column is null.
    pub fn first_null(&self, column: usize) -> Result<Option<usize>> {
        let mut before = 0;
        for chunk in self.rows.chunks(column) {
            let values = chunk.load()?;
            if let Some(row) = values
                .nulls()
                .filter(|nulls| nulls.null_count() > 0)
                .and_then(|nulls| nulls.iter().position(|is_valid| !is_valid))
            {
                return Ok(Some(before + row + 1));
            }
            before += chunk.rows();
        }
        Ok(None)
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

    /// All rows of `parts`, in order, with their columns united by name.
    pub fn outer_union(name: &str, parts: &[Arc<Relation>]) -> Result<Self> {
        let (mut fields, mut sources) = (Vec::new(), SourceNames::default());
        for part in parts {
            unite_fields(&mut fields, &part.fields).map_err(|clash| {
                let (old, new) = *clash;
                Diagnostic::error(format!(
                    "the column `{}` of `{name}` is fed both {} and {}",
                    old.name, old.ty, new.ty
                ))
            })?;
            sources.merge(&part.sources);
        }
        let (mut batches, mut flows) = (Vec::new(), Vec::new());
        for part in parts {
            let places = align(&part.fields, &fields);
            let column = |column: usize| Expr::column(column, part.rows.types[column].clone());
            let united = fields.iter().enumerate().map(|(place, field)| {
                let own = places.iter().position(|&found| found == Some(place));
                let own = own.or_else(|| Hidden::named(&field.name).map(|hidden| part.hidden(hidden)));
                own.map_or_else(|| Expr::null(Type::Null), column).cast(&field.ty)
            });
            let exprs: Vec<Expr> = united.chain(Hidden::ALL.map(|hidden| column(part.hidden(hidden)))).collect();
            batches.extend(part.rows.views(&exprs).batches);
            flows.extend(part.flow.as_ref().map(|flow| flow.then(Stage::Project(exprs))));
        }
        let flow = (!flows.is_empty() && flows.len() == parts.len()).then(|| Arc::new(Flow::Union(flows)));
        Ok(Self { flow, ..Self::new(name, fields, sources, batches) })
    }

    /// Whether the named columns hold the same values, in the same order.
    pub fn has_same_rows(&self, other: &Self) -> Result<bool> {
        let same = |column| same_values(&self.rows.chunks(column), &other.rows.chunks(column));
        let columns =
            (0..self.fields.len().min(other.fields.len())).into_par_iter().map(same).collect::<Result<Vec<_>>>()?;
        Ok(self.fields.len() == other.fields.len() && !columns.contains(&false))
    }

    /// The named columns, as they are written out.
    pub fn batches(&self) -> (SchemaRef, Vec<Batch>) {
        let batches = self.rows.batches.iter().map(|batch| batch[..self.fields.len()].to_vec());
        (Arc::new(Schema::new(arrow_fields(&self.fields))), batches.collect())
    }
}

/// Whether two columns are equal, however they are cut into chunks.
pub(crate) fn same_values(a: &[Chunk], b: &[Chunk]) -> Result<bool> {
    let mut chunks = [a, b].map(|chunks| chunks.iter().filter(|chunk| chunk.rows() > 0));
    let mut rests: [Option<ArrayRef>; 2] = [None, None];
    loop {
        for (rest, chunks) in rests.iter_mut().zip(&mut chunks).filter(|(rest, _)| rest.is_none()) {
            *rest = chunks.next().map(Chunk::load).transpose()?;
        }
        let [Some(a), Some(b)] = &rests else { return Ok(rests.iter().all(Option::is_none)) };
        let rows = a.len().min(b.len());
        if a.slice(0, rows) != b.slice(0, rows) {
            return Ok(false);
        }
        rests = [a, b].map(|values| (values.len() > rows).then(|| values.slice(rows, values.len() - rows)));
    }
}

/// The field of `owner` that `name` means, if any; an error if it could mean several.
pub(crate) fn find_field(fields: &[Field], name: &str, owner: &str) -> std::result::Result<Option<usize>, Diagnostic> {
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
