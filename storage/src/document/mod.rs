//! From nested records, one at a time, to a table.
//!
//! The last record may change the type of any column. So each is kept as JSON, which can be spilled, until all are seen.

pub mod row;
mod shape;
mod value;

use std::collections::HashSet;
use std::fmt::{Display, Write};
use std::sync::Arc;

use arrow::array::{AsArray, LargeStringArray};
use arrow::datatypes::Schema;
use hil_columns::{BATCH_ROWS, Batch, Chunk, Memory};
use rayon::prelude::*;
pub(crate) use shape::{OWN_TEXT, Shape};
pub use value::Value;

use crate::{Error, Nulls, Result, Table};

const MAX_FIELDS: usize = 16_384;

/// A batch ends at so much text, since it takes some ten times that while it is built.
const BATCH_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub(crate) struct Documents<'a> {
    shape: Shape,
    memory: &'a Memory,
    kept: Vec<Chunk>,
    /// The records since the last batch, and where each ends.
    texts: String,
    ends: Vec<i64>,
    /// The fields that every record so far has, once there is one.
    shared_fields: Option<Vec<String>>,
    pub warnings: Vec<Error>,
    pub bad_rows: Vec<(Error, String)>,
}

impl<'a> Documents<'a> {
    /// `columns` are those that are known before any record is.
    pub fn new(columns: impl IntoIterator<Item = (String, Shape)>, memory: &'a Memory) -> Self {
        let (kept, texts, ends, shared_fields, warnings, bad_rows) = Default::default();
        Self {
            shape: Shape::Record(columns.into_iter().collect()),
            memory,
            kept,
            texts,
            ends,
            shared_fields,
            warnings,
            bad_rows,
        }
    }

    pub fn memory(&self) -> &'a Memory {
        self.memory
    }

    pub fn push(&mut self, record: &Value) -> Result<()> {
        self.push_as(record, record)
    }

    /// For a record whose JSON is at hand.
    pub fn push_as(&mut self, record: &Value, json: impl Display) -> Result<()> {
        self.shape.widen(record);
        if let Value::Record(fields) = record {
            let names = || fields.iter().map(|(name, _)| name);
            let shared = self.shared_fields.get_or_insert_with(|| names().cloned().collect());
            if !names().eq(shared.iter()) {
                let names: HashSet<&String> = names().collect();
                shared.retain(|name| names.contains(name));
            }
        }
        write!(self.texts, "{json}").map_err(Error::new)?;
        self.ends.push(self.texts.len() as i64);
        if self.ends.len() == BATCH_ROWS || self.texts.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.shape.width() > MAX_FIELDS {
            return Err(Error::new(format!("the records have over {MAX_FIELDS} different fields"))
                .hint("where the names of fields are data, such as ids, make them values in a list"));
        }
        if !self.ends.is_empty() {
            let offsets = arrow::buffer::OffsetBuffer::new([0].into_iter().chain(self.ends.drain(..)).collect());
            let texts = LargeStringArray::try_new(offsets, self.texts.as_bytes().into(), None)?;
            self.texts.clear();
            self.kept.push(self.memory.keep(Arc::new(texts))?);
        }
        Ok(())
    }

    pub fn table(mut self, nulls: &Nulls) -> Result<Table> {
        self.flush()?;
        let Self { shape, memory, kept, shared_fields, warnings, bad_rows, .. } = self;
        if shape.names().is_empty() && !kept.is_empty() {
            return Err(Error::new("the records have no columns"));
        }
        let nulls = nulls.for_columns(&shape.names())?;
        let build = |texts: Chunk| {
            let texts = arrow::compute::cast(&texts.load()?, &arrow::datatypes::DataType::Utf8View)?;
            let rows = texts.as_string_view().iter().flatten().map(|text| Value::of_json(text, usize::MAX));
            let rows = shape.build_rows(&rows.collect::<Result<Vec<_>>>()?, &nulls)?;
            Ok(memory.keep_all(rows.as_struct().columns().to_vec())?)
        };
        let batches: Vec<Result<Batch>> = kept.into_par_iter().map(build).collect();
        let schema = Arc::new(Schema::new(shape.build_rows(&[], &nulls)?.as_struct().fields().clone()));
        let shared: Option<HashSet<String>> = shared_fields.map(HashSet::from_iter);
        let mut partial_columns = shape.names();
        partial_columns.retain(|name| shared.as_ref().is_some_and(|shared| !shared.contains(name)));
        Ok(Table {
            warnings,
            bad_rows,
            partial_columns,
            ..Table::new(schema, batches.into_iter().collect::<Result<_>>()?)
        })
    }
}
