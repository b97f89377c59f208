//! Rows as they are told to an executor: where their columns lie, or how those follow from others.

use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray};
use arrow::datatypes::Field;
use foldhash::HashMap;
use hil_columns::{Chunk, SharedStorage, decode_all, encode_all, load_all};
use hil_engine::rows::{Numbers, Rows, View};
use hil_transform::expr::Expr;
use hil_transform::failure::Result;
use hil_transform::types::Type;
use serde::{Deserialize, Serialize};

use crate::shared_columns::{SharedChunk, SharedColumns, Slot};

#[derive(Serialize, Deserialize)]
pub(crate) struct RowsRef {
    types: Vec<Type>,
    batches: Vec<Vec<Column>>,
}

#[derive(Serialize, Deserialize)]
struct Column {
    rows: usize,
    form: Form,
}

#[derive(Serialize, Deserialize)]
enum Form {
    SharedChunk(Slot),
    Constant(Vec<u8>),
    Record(Vec<(String, Column)>),
    /// With the place of its expression.
    View(usize, Vec<Column>),
    Numbers(i64),
}

/// Packs the tables of one stage.
pub(crate) struct Packer<'a> {
    shared: &'a SharedColumns,
    /// Each once, since some have large tables in them.
    pub exprs: Vec<Arc<Expr>>,
    places: HashMap<*const Expr, usize>,
    /// What only this process could work out. It must outlast the job.
    pub shelved: Vec<Chunk>,
}

impl<'a> Packer<'a> {
    pub fn new(shared: &'a SharedColumns) -> Self {
        Self { shared, exprs: Vec::new(), places: HashMap::default(), shelved: Vec::new() }
    }

    pub fn pack(&mut self, rows: &Rows) -> Result<RowsRef> {
        let batches = rows.batches.iter().map(|batch| self.columns(batch)).collect::<Result<_>>()?;
        Ok(RowsRef { types: rows.types.clone(), batches })
    }

    fn columns(&mut self, chunks: &[Chunk]) -> Result<Vec<Column>> {
        chunks.iter().map(|chunk| Ok(Column { rows: chunk.rows(), form: self.form(chunk)? })).collect()
    }

    fn form(&mut self, chunk: &Chunk) -> Result<Form> {
        Ok(if let Some(shelved) = chunk.recipe::<SharedChunk>().filter(|shelved| shelved.is_on(self.shared)) {
            Form::SharedChunk(shelved.slot())
        } else if let Some(value) = chunk.as_constant() {
            Form::Constant(encode_all(std::slice::from_ref(value))?)
        } else if let Some((fields, chunks)) = chunk.as_record() {
            Form::Record(fields.iter().map(|field| field.name().clone()).zip(self.columns(chunks)?).collect())
        } else if let Some(View { expr, inputs, .. }) = chunk.recipe() {
            let place = *self.places.entry(Arc::as_ptr(expr)).or_insert_with(|| {
                self.exprs.push(expr.clone());
                self.exprs.len() - 1
            });
            Form::View(place, self.columns(inputs)?)
        } else if let Some(Numbers(numbers)) = chunk.recipe() {
            Form::Numbers(numbers.start)
        } else {
            let shelved = self.shared.keep(&chunk.load()?)?;
            self.shelved.push(shelved.clone());
            self.form(&shelved)?
        })
    }
}

impl RowsRef {
    pub fn unpack(self, shared: &SharedColumns, exprs: &[Arc<Expr>]) -> Result<Rows> {
        let batches = self.batches.into_iter().map(|columns| chunks(columns, shared, exprs)).collect::<Result<_>>()?;
        Ok(Rows { types: self.types, batches })
    }
}

fn chunks(columns: Vec<Column>, shared: &SharedColumns, exprs: &[Arc<Expr>]) -> Result<Vec<Chunk>> {
    let chunk = |Column { rows, form }| {
        Ok(match form {
            Form::SharedChunk(slot) => Chunk::following(rows, shared.find(slot)),
            Form::Constant(value) => Chunk::constant(rows, decode_all(value)?.remove(0)),
            Form::Record(fields) => {
                let (names, columns) = fields.into_iter().unzip();
                record(rows, names, chunks(columns, shared, exprs)?)
            }
            Form::View(place, inputs) => View::chunk(exprs[place].clone(), chunks(inputs, shared, exprs)?, rows),
            Form::Numbers(first) => Chunk::following(rows, Numbers(first..first + rows as i64)),
        })
    };
    columns.into_iter().map(chunk).collect()
}

fn record(rows: usize, names: Vec<String>, fields: Vec<Chunk>) -> Chunk {
    Chunk::deferred(rows, move || {
        let values = load_all(&fields)?;
        let fields = names.iter().zip(&values).map(|(name, values)| Field::new(name, values.data_type().clone(), true));
        Ok(Arc::new(StructArray::try_new_with_length(fields.collect(), values.clone(), None, rows)?) as ArrayRef)
    })
}

/// About what loading a chunk reads.
pub(crate) fn bytes(chunk: &Chunk) -> usize {
    let inner = chunk.as_record().map(|(_, fields)| fields).or(chunk.recipe::<View>().map(|view| &view.inputs[..]));
    chunk.recipe().map_or_else(|| inner.unwrap_or_default().iter().map(bytes).sum(), SharedChunk::size)
}
