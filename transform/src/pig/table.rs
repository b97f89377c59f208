//! A relation of Pig's.

use hil_lang::Diagnostic;
use hil_lang::pig::{Field, Type};

use super::typed::{Typed, core_type};
use crate::expr::Expr;
use crate::failure::{Result, fail};
use crate::plan::Plan;
use crate::relation::{Hidden, SourceNames};
use crate::rows::Rows;
use crate::script::Session;

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    /// With none, its schema is unknown.
    pub(super) fields: Vec<Field>,
    /// A column for each field, or else one of tuples; then the extra ones.
    pub rows: Rows,
    pub(super) extras: Extras,
    /// Hadoop would have made it in a reducer, which shows in the names of its files.
    pub(super) is_reduced: bool,
}

/// The columns that no field names, in this order.
#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    /// Each row as Pig outputs it, where that need not be as wide as the schema.
    pub is_ragged: bool,
    /// The hidden columns of a rule file's relation.
    pub sources: Option<SourceNames>,
}

impl Table {
    pub(super) fn empty(fields: Vec<Field>) -> Self {
        let types = Typed::null(Type::Tuple(fields.clone()));
        Self { rows: Rows::empty(columns(&types).into_iter().map(|column| column.ty)), fields, ..Self::default() }
    }

    /// The `row` of each of the rows of `plan`, with its ragged form and its provenance.
    pub(super) fn collect(
        session: &Session,
        plan: Plan,
        row: &Typed,
        ragged: Option<Expr>,
        provenance: Option<(Vec<Expr>, SourceNames)>,
    ) -> Result<Self> {
        let (hidden, sources) = provenance.unzip();
        let extras = Extras { is_ragged: ragged.is_some(), sources };
        let exprs: Vec<Expr> = columns(row).into_iter().chain(ragged).chain(hidden.into_iter().flatten()).collect();
        Ok(Self {
            fields: row.ty().fields().to_vec(),
            rows: session.collect(plan.project(&exprs)?)?,
            extras,
            is_reduced: false,
        })
    }

    /// For a storer that writes the names of fields.
    pub(super) fn require_schema(&self) -> Result<()> {
        if self.fields.is_empty() {
            let unknown = Diagnostic::error("this storer writes the names of the fields, and the schema is unknown");
            return fail(unknown.hint("give it one with `AS`"));
        }
        Ok(())
    }

    pub(super) fn with_rows(&self, rows: Rows) -> Self {
        Self { fields: self.fields.clone(), rows, extras: self.extras.clone(), is_reduced: self.is_reduced }
    }

    pub(super) fn reduced(self, is_reduced: bool) -> Self {
        Self { is_reduced, ..self }
    }

    /// Its columns as one tuple.
    pub(super) fn row(&self) -> Typed {
        let column = |(place, field): (usize, &Field)| Typed { expr: self.rows.expr(place), field: field.clone() };
        match &self.fields[..] {
            [] => Typed::new(self.rows.expr(0), Type::Tuple(Vec::new())),
            fields => Typed::tuple(fields.iter().enumerate().map(column).collect()),
        }
    }

    /// Its rows as they are output.
    pub(super) fn written(&self) -> Typed {
        if self.extras.is_ragged {
            Typed::new(self.rows.expr(self.fields.len()), Type::Tuple(Vec::new()))
        } else {
            self.row()
        }
    }

    pub(super) fn provenance(&self) -> Option<(Vec<Expr>, SourceNames)> {
        let (sources, width) = (self.extras.sources.clone()?, self.rows.types.len());
        Some(((width - Hidden::ALL.len()..width).map(|column| self.rows.expr(column)).collect(), sources))
    }
}

/// The columns of a table whose rows are `row`.
fn columns(row: &Typed) -> Vec<Expr> {
    match row.ty().fields() {
        [] => vec![row.expr.clone()],
        fields if row.is_null() => fields.iter().map(|field| Expr::null(core_type(&field.ty))).collect(),
        _ => row.items().into_iter().map(|item| item.expr).collect(),
    }
}
