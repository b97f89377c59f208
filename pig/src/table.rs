//! A relation of Pig's.

use hil_lang::Diagnostic;
use hil_lang::pig::{Field, Type};
use hil_transform::compiler::Compiler;
use hil_transform::expr::Expr;
use hil_transform::failure::{Result, fail};
use hil_transform::plan::TableRef;
use hil_transform::query::Query;
use hil_transform::relation::{Hidden, SourceNames};
use hil_transform::types::Type as CoreType;

use super::typed::{Typed, core_type};

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    /// With none, its schema is unknown.
    pub(crate) fields: Vec<Field>,
    /// A column for each field, or else one of tuples; then the extra ones.
    pub rows: TableRef,
    pub(crate) extras: Extras,
    /// Hadoop would have made it in a reducer, which shows in the names of its files.
    pub(crate) is_reduced: bool,
}

/// The columns that no field names, in this order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    /// Each row as Pig outputs it, where that need not be as wide as the schema.
    pub is_ragged: bool,
    /// The hidden columns of a rule file's relation.
    pub sources: Option<SourceNames>,
}

impl Table {
    pub(crate) fn empty(compiler: &Compiler, fields: Vec<Field>) -> Self {
        Self { rows: compiler.union(&[], column_types(&fields)), fields, ..Self::default() }
    }

    /// The `row` of each of the `rows`, with its ragged form and its provenance.
    pub(crate) fn collect(
        compiler: &Compiler,
        rows: Query,
        row: &Typed,
        ragged: Option<Expr>,
        provenance: Option<(Vec<Expr>, SourceNames)>,
    ) -> Self {
        let (hidden, sources) = provenance.unzip();
        let extras = Extras { is_ragged: ragged.is_some(), sources };
        let exprs: Vec<Expr> = columns(row).into_iter().chain(ragged).chain(hidden.into_iter().flatten()).collect();
        Self {
            fields: row.ty().fields().to_vec(),
            rows: rows.project(&exprs).collect(compiler),
            extras,
            is_reduced: false,
        }
    }

    /// For a storer that writes the names of fields.
    pub(crate) fn require_schema(&self) -> Result<()> {
        if self.fields.is_empty() {
            let unknown = Diagnostic::error("this storer writes the names of the fields, and the schema is unknown");
            return fail(unknown.hint("give it one with `AS`"));
        }
        Ok(())
    }

    pub(crate) fn with_rows(&self, rows: TableRef) -> Self {
        Self { fields: self.fields.clone(), rows, extras: self.extras.clone(), is_reduced: self.is_reduced }
    }

    pub(crate) fn reduced(self, is_reduced: bool) -> Self {
        Self { is_reduced, ..self }
    }

    /// Its columns as one tuple.
    pub(crate) fn row(&self) -> Typed {
        let column = |(place, field): (usize, &Field)| Typed { expr: self.rows.expr(place), field: field.clone() };
        match &self.fields[..] {
            [] => Typed::new(self.rows.expr(0), Type::Tuple(Vec::new())),
            fields => Typed::tuple(fields.iter().enumerate().map(column).collect()),
        }
    }

    /// Its rows as they are output.
    pub(crate) fn written(&self) -> Typed {
        if self.extras.is_ragged {
            Typed::new(self.rows.expr(self.fields.len()), Type::Tuple(Vec::new()))
        } else {
            self.row()
        }
    }

    pub(crate) fn provenance(&self) -> Option<(Vec<Expr>, SourceNames)> {
        let (sources, width) = (self.extras.sources.clone()?, self.rows.types.len());
        Some(((width - Hidden::ALL.len()..width).map(|column| self.rows.expr(column)).collect(), sources))
    }
}

/// Of a table that has no extra columns.
pub(crate) fn column_types(fields: &[Field]) -> Vec<CoreType> {
    columns(&Typed::null(Type::Tuple(fields.to_vec()))).into_iter().map(|column| column.ty).collect()
}

/// The columns of a table whose rows are `row`.
fn columns(row: &Typed) -> Vec<Expr> {
    match row.ty().fields() {
        [] => vec![row.expr.clone()],
        fields if row.is_null() => fields.iter().map(|field| Expr::null(core_type(&field.ty))).collect(),
        _ => row.items().into_iter().map(|item| item.expr).collect(),
    }
}
