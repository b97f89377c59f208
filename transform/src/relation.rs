//! Materialised rows, and relations: rows whose columns have names.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::Schema;
use hil_lang::{Diagnostic, names};
use rayon::prelude::*;

use crate::expr::{Expr, cast};
use crate::failure::Result;
use crate::types::{Field, Type, align, arrow_fields, unite_fields};

pub(crate) const SOURCE: &str = "_source";
pub(crate) const KEY: &str = "_key";

/// Batches of columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    pub types: Vec<Type>,
    pub batches: Vec<Vec<ArrayRef>>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.batches.iter().map(|columns| batch_len(columns)).sum()
    }

    pub fn chunks(&self, column: usize) -> Vec<ArrayRef> {
        self.batches.iter().map(|columns| columns[column].clone()).collect()
    }

    /// One column as one array.
    pub fn column(&self, column: usize) -> Result<ArrayRef> {
        // Views share their buffers, and each concatenation of slices multiplies the list of them.
        const MAX_BUFFERS: usize = 256;
        let chunks: Vec<&dyn Array> = self.batches.iter().map(|columns| columns[column].as_ref()).collect();
        let whole = if chunks.is_empty() { new_empty_array(&self.types[column].data_type()) } else { concat(&chunks)? };
        Ok(match whole.as_string_view_opt() {
            Some(texts) if texts.data_buffers().len() > MAX_BUFFERS => Arc::new(texts.gc()),
            _ => whole,
        })
    }

    pub fn columns(&self) -> Result<Vec<ArrayRef>> {
        (0..self.types.len()).into_par_iter().map(|column| self.column(column)).collect()
    }

    /// Adds a column that numbers the rows from 1.
    pub fn numbered(mut self) -> Self {
        let mut next = 1;
        for columns in &mut self.batches {
            let end = next + batch_len(columns) as i64;
            columns.push(Arc::new(Int64Array::from_iter_values(next..end)));
            next = end;
        }
        self.types.push(Type::Int);
        self
    }

    /// The values of `expr`, whose columns are these.
    pub fn evaluate(&self, expr: &Expr) -> Result<Vec<ArrayRef>> {
        self.batches.par_iter().map(|columns| expr.evaluate(columns, batch_len(columns))).collect()
    }
}

pub(crate) fn batch_len(columns: &[ArrayRef]) -> usize {
    columns.first().map_or(0, |column| column.len())
}

/// The values of a column of sources and the column of keys after it.
pub(crate) fn identities(columns: &[ArrayRef]) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    use arrow::array::AsArray;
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
}

impl Relation {
    /// Each batch has the columns of `fields`, and then the hidden ones.
    pub fn new(name: &str, fields: Vec<Field>, sources: SourceNames, batches: Vec<Vec<ArrayRef>>) -> Self {
        let types = fields.iter().map(|field| field.ty.clone()).chain(Hidden::ALL.map(Hidden::ty)).collect();
        Self { name: name.to_owned(), fields, sources, rows: Rows { types, batches } }
    }

    /// A relation that is its own source, with its row numbers as keys. Each batch has the columns of `fields`.
    pub fn standalone(name: &str, fields: Vec<Field>, batches: Vec<Vec<ArrayRef>>) -> Result<Self> {
        let numbered = Rows { types: Vec::new(), batches }.numbered().batches;
        let batches = numbered.into_par_iter().map(|mut columns| {
            let row = columns.len() - 1;
            let source = Expr::text(name).evaluate(&[], columns[row].len())?;
            let key = cast(&columns[row], &Type::Int, &Type::text())?;
            columns.splice(row..row, [source, key]);
            Ok(columns)
        });
        Ok(Self::new(name, fields, SourceNames::one(name), batches.collect::<Result<_>>()?))
    }

    pub fn hidden(&self, hidden: Hidden) -> usize {
        self.fields.len() + hidden as usize
    }

    /// The columns that `*` stands for, and on which duplicates are judged.
    pub fn content(&self) -> Vec<usize> {
        (0..self.fields.len()).filter(|&column| Hidden::named(&self.fields[column].name).is_none()).collect()
    }

    /// The number, from 1, of the first row in which a column is null.
    pub fn first_null(&self, column: usize) -> Option<usize> {
        let chunks = self.rows.chunks(column);
        chunks.iter().any(|chunk| chunk.null_count() > 0).then_some(())?;
        chunks
            .iter()
            .flat_map(|chunk| (0..chunk.len()).map(|row| chunk.is_null(row)))
            .position(|is_null| is_null)
            .map(|row| row + 1)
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
        let mut batches = Vec::new();
        for part in parts {
            let places = align(&part.fields, &fields);
            let column = |column: usize| Expr::column(column, part.rows.types[column].clone());
            let united = fields.iter().enumerate().map(|(place, field)| {
                let own = places.iter().position(|&found| found == Some(place));
                let own = own.or_else(|| Hidden::named(&field.name).map(|hidden| part.hidden(hidden)));
                own.map_or_else(|| Expr::null(Type::Null), column).cast(&field.ty)
            });
            let exprs: Vec<Expr> = united.chain(Hidden::ALL.map(|hidden| column(part.hidden(hidden)))).collect();
            for columns in &part.rows.batches {
                batches
                    .push(exprs.iter().map(|expr| expr.evaluate(columns, batch_len(columns))).collect::<Result<_>>()?);
            }
        }
        Ok(Self::new(name, fields, sources, batches))
    }

    /// Whether the named columns hold the same values, in the same order.
    pub fn has_same_rows(&self, other: &Self) -> Result<bool> {
        let columns = |relation: &Self| {
            (0..relation.fields.len()).map(|column| relation.rows.column(column)).collect::<Result<Vec<_>>>()
        };
        Ok(columns(self)? == columns(other)?)
    }

    /// The named columns, as they are written out.
    pub fn batches(&self) -> Result<(Arc<Schema>, Vec<RecordBatch>)> {
        let schema = Arc::new(Schema::new(arrow_fields(&self.fields)));
        let batch = |columns: &Vec<ArrayRef>| {
            let options = RecordBatchOptions::new().with_row_count(Some(batch_len(columns)));
            Ok(RecordBatch::try_new_with_options(schema.clone(), columns[..self.fields.len()].to_vec(), &options)?)
        };
        let batches = self.rows.batches.iter().map(batch).collect::<Result<_>>()?;
        Ok((schema, batches))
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
