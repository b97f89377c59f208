//! A relation with its rows.

use std::ops::Deref;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Fields, Schema};
use hil_columns::{Batch, Chunk};
use hil_engine::{Rows, Scanner};
use hil_transform::NodeId;
use hil_transform::expr::Expr;
use hil_transform::failure::Result;
use hil_transform::relation::{Relation, SourceNames, align_relations};
use hil_transform::types::{Field, Type, arrow_fields};
use itertools::Itertools;

use crate::job::Output;

#[derive(Clone)]
pub struct Dataset {
    pub relation: Arc<Relation>,
    pub rows: Rows,
    /// For looking at a few of them.
    pub scanner: Scanner,
}

impl Deref for Dataset {
    type Target = Relation;

    fn deref(&self) -> &Relation {
        &self.relation
    }
}

impl Dataset {
    /// One that is in no plan. It is its own source, with its row numbers as keys.
    pub fn standalone(name: &str, fields: Vec<Field>, batches: Vec<Batch>) -> Self {
        let rows = Rows { types: fields.iter().map(|field| field.ty.clone()).collect(), batches };
        let (numbered, row) = (rows.clone().numbered(), Expr::column(fields.len(), Type::Int));
        let rows = rows.beside(numbered.views(&[Expr::text(name), row.clone().into_text(), row]));
        let relation = Arc::new(Relation::new(name, fields, SourceNames::one(name), NodeId::default()));
        Self { relation, rows, scanner: Scanner::default() }
    }

    /// The same, of arrays that are in our types.
    pub fn of_arrays(name: &str, fields: &Fields, batches: Vec<Vec<ArrayRef>>) -> Self {
        let fields = fields.iter().map(|field| Field::new(field.name(), Type::of_imported(field.data_type())));
        let batches = batches.into_iter().map(|columns| columns.into_iter().map(Chunk::from).collect());
        Self::standalone(name, fields.collect(), batches.collect())
    }

    /// All rows of `parts`, in order, with their columns united by name.
    pub(crate) fn outer_union(name: &str, parts: &[Self]) -> Result<Self> {
        let relations = parts.iter().map(|part| part.relation.clone()).collect_vec();
        let (fields, sources, columns) = align_relations(name, &relations)?;
        let relation = Arc::new(Relation::new(name, fields, sources, NodeId::default()));
        let batches = parts.iter().zip(columns).flat_map(|(part, exprs)| part.rows.views(&exprs).batches).collect();
        Ok(Self { rows: Rows { types: relation.table.types.clone(), batches }, relation, scanner: Scanner::default() })
    }

    /// The named columns, as they are written out.
    pub fn output(&self) -> Output {
        Output {
            name: self.name.clone(),
            schema: Arc::new(Schema::new(arrow_fields(&self.fields))),
            batches: self.rows.only(0..self.fields.len()).batches,
            options: None,
        }
    }
}
