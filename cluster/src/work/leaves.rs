//! The columns of a table that have to travel: no constant, none twice, and the fields of records one by one.

use arrow::array::ArrayRef;
use arrow::datatypes::Fields;
use hil_columns::{Chunk, batch_len};
use hil_engine::rows::Rows;
use hil_transform::types::Type;
use itertools::Itertools;

pub(super) struct Leaves {
    types: Vec<Type>,
    shapes: Vec<Shape>,
    leaf_types: Vec<Type>,
    leaves: Vec<Vec<Chunk>>,
}

enum Shape {
    Leaf(usize),
    Constant(ArrayRef),
    Record(Fields, Vec<Shape>),
}

impl Leaves {
    pub fn of(rows: &Rows) -> Self {
        let mut all =
            Self { types: rows.types.clone(), shapes: Vec::new(), leaf_types: Vec::new(), leaves: Vec::new() };
        all.shapes = rows.types.iter().enumerate().map(|(column, ty)| all.shape(rows.chunks(column), ty)).collect();
        all
    }

    fn shape(&mut self, chunks: Vec<Chunk>, ty: &Type) -> Shape {
        if let Ok(Some(value)) = chunks.iter().map(Chunk::as_constant).all_equal_value() {
            return Shape::Constant(value.clone());
        }
        match (chunks.iter().map(Chunk::as_record).collect::<Option<Vec<_>>>().as_deref(), ty) {
            (Some(records @ [(fields, _), ..]), Type::Record(types)) => {
                let field = |place: usize| records.iter().map(|(_, columns)| columns[place].clone()).collect();
                let shapes =
                    types.iter().enumerate().map(|(place, field_type)| self.shape(field(place), &field_type.ty));
                Shape::Record((*fields).clone(), shapes.collect())
            }
            _ => Shape::Leaf(self.place(chunks, ty)),
        }
    }

    fn place(&mut self, chunks: Vec<Chunk>, ty: &Type) -> usize {
        let is_it = |leaf: &Vec<Chunk>| !chunks.is_empty() && leaf.iter().zip(&chunks).all(|(a, b)| a.is_same(b));
        self.leaves.iter().position(is_it).unwrap_or_else(|| {
            self.leaves.push(chunks);
            self.leaf_types.push(ty.clone());
            self.leaves.len() - 1
        })
    }

    /// The places of more columns, such as keys, which are to travel as they are.
    pub fn add(&mut self, more: &Rows) -> Vec<usize> {
        more.types.iter().enumerate().map(|(column, ty)| self.place(more.chunks(column), ty)).collect()
    }

    pub fn rows(&self) -> Rows {
        Rows::of_columns(self.leaf_types.clone(), &self.leaves)
    }

    /// The table's columns, from its leaves in another order. More columns may follow those.
    pub fn restored(&self, moved: &Rows) -> Rows {
        fn chunk(shape: &Shape, batch: &[Chunk]) -> Chunk {
            match shape {
                Shape::Leaf(place) => batch[*place].clone(),
                Shape::Constant(value) => Chunk::constant(batch_len(batch), value.clone()),
                Shape::Record(fields, shapes) => Chunk::record(
                    batch_len(batch),
                    fields.clone(),
                    shapes.iter().map(|field| chunk(field, batch)).collect(),
                ),
            }
        }
        let batches = moved.batches.iter().map(|batch| self.shapes.iter().map(|shape| chunk(shape, batch)).collect());
        Rows { types: self.types.clone(), batches: batches.collect() }
    }
}
