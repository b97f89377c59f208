//! One column of one batch of rows.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Fields};

use crate::spill::{compact, with_own_text};
use crate::{BATCH_ROWS, Loaded};

pub type Batch = Vec<Chunk>;

/// Cheap to clone, and shared by every relation that has the column.
#[derive(Clone)]
pub struct Chunk {
    rows: usize,
    pub(crate) form: Form,
}

#[derive(Clone)]
pub(crate) enum Form {
    Held(ArrayRef),
    /// One value for all rows.
    Constant(ArrayRef),
    /// Records that are never null, so that a field can be had without the others.
    Record(Fields, Arc<[Chunk]>),
    /// Values that are stored without views for their text, which take as much room again; and their type with views.
    Packed(Arc<Chunk>, DataType),
    Deferred(Arc<dyn Recipe>),
}

/// How values are had when they are needed. Unlike a closure, a type of its own can be told to another process.
pub trait Recipe: Any + Send + Sync {
    fn load(&self) -> Loaded<ArrayRef>;

    /// As [`Chunk::may_contain`].
    fn may_contain(&self, _part: &str) -> Loaded<bool> {
        Ok(true)
    }
}

impl<F: Fn() -> Loaded<ArrayRef> + Send + Sync + 'static> Recipe for F {
    fn load(&self) -> Loaded<ArrayRef> {
        self()
    }
}

impl From<ArrayRef> for Chunk {
    fn from(values: ArrayRef) -> Self {
        Self { rows: values.len(), form: Form::Held(values) }
    }
}

impl Chunk {
    pub fn constant(rows: usize, value: ArrayRef) -> Self {
        Self { rows, form: Form::Constant(value) }
    }

    pub fn record(rows: usize, fields: Fields, columns: Vec<Chunk>) -> Self {
        Self { rows, form: Form::Record(fields, columns.into()) }
    }

    /// `load` runs each time that the values are needed.
    pub fn deferred(rows: usize, load: impl Fn() -> Loaded<ArrayRef> + Send + Sync + 'static) -> Self {
        Self::following(rows, load)
    }

    pub fn following(rows: usize, recipe: impl Recipe) -> Self {
        Self { rows, form: Form::Deferred(Arc::new(recipe)) }
    }

    pub fn recipe<T: Recipe>(&self) -> Option<&T> {
        if let Form::Deferred(recipe) = &self.form { (&**recipe as &dyn Any).downcast_ref() } else { None }
    }

    pub fn as_constant(&self) -> Option<&ArrayRef> {
        if let Form::Constant(value) = &self.form { Some(value) } else { None }
    }

    pub fn as_record(&self) -> Option<(&Fields, &[Chunk])> {
        if let Form::Record(fields, columns) = &self.form { Some((fields, columns)) } else { None }
    }

    pub(crate) fn packed(self, data_type: DataType) -> Self {
        Self { rows: self.rows, form: Form::Packed(Arc::new(self), data_type) }
    }

    /// Whole columns as batches of at most [`BATCH_ROWS`].
    pub fn batches(columns: &[ArrayRef]) -> Vec<Batch> {
        let rows = columns.first().map_or(0, |column| column.len());
        let batch =
            |start: usize| columns.iter().map(move |column| column.slice(start, BATCH_ROWS.min(rows - start)).into());
        (0..rows).step_by(BATCH_ROWS).map(|start| batch(start).collect()).collect()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn load(&self) -> Loaded<ArrayRef> {
        match &self.form {
            Form::Held(values) => Ok(values.clone()),
            Form::Constant(value) => take(value, &UInt32Array::from_value(0, self.rows), None),
            Form::Record(fields, columns) => {
                Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), load_all(columns)?, None, self.rows)?))
            }
            Form::Packed(stored, data_type) => cast(&stored.load()?, data_type),
            Form::Deferred(recipe) => recipe.load(),
        }
    }

    /// Some of its rows, which keep nothing else in memory.
    pub(crate) fn take(&self, rows: &UInt32Array) -> Loaded<ArrayRef> {
        let values = match &self.form {
            // With no row twice, the copy is no larger than what is stored.
            Form::Packed(stored, data_type) if rows.values().is_sorted_by(|a, b| a < b) => {
                return cast(&take(&stored.load()?, rows, None)?, data_type);
            }
            _ => take(&self.load()?, rows, None)?,
        };
        if values.data_type().is_nested() {
            cast(&compact(&values)?, values.data_type())
        } else {
            Ok(with_own_text(values))
        }
    }

    /// False if it is quick to tell that none of its texts has `part` in it.
    pub fn may_contain(&self, part: &str) -> Loaded<bool> {
        if let Form::Deferred(recipe) = &self.form {
            return recipe.may_contain(part);
        }
        let Form::Packed(stored, _) = &self.form else { return Ok(true) };
        Ok(stored
            .load()?
            .as_string_opt::<i32>()
            .is_none_or(|texts| memchr::memmem::find(texts.values(), part.as_bytes()).is_some()))
    }

    /// The same for all clones of one chunk, while any of them lives.
    pub fn address(&self) -> usize {
        match &self.form {
            Form::Held(values) => Arc::as_ptr(values).addr(),
            // One value may serve chunks of several lengths, and be held too.
            Form::Constant(_) => std::ptr::from_ref(self).addr(),
            Form::Record(_, columns) => Arc::as_ptr(columns).addr(),
            Form::Packed(stored, _) => Arc::as_ptr(stored).addr(),
            Form::Deferred(recipe) => Arc::as_ptr(recipe).addr(),
        }
    }

    /// Whether both are clones of one chunk.
    pub fn is_same(&self, other: &Self) -> bool {
        self.address() == other.address() && !matches!(self.form, Form::Constant(_) | Form::Record(..))
    }

    /// A field of its records, where that takes no work.
    pub fn field(&self, place: usize) -> Option<Chunk> {
        if let Form::Record(_, columns) = &self.form { columns.get(place).cloned() } else { None }
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Chunk({} rows)", self.rows)
    }
}

pub fn batch_len(batch: &[Chunk]) -> usize {
    batch.first().map_or(0, Chunk::rows)
}

pub fn load_all(chunks: &[Chunk]) -> Loaded<Vec<ArrayRef>> {
    chunks.iter().map(Chunk::load).collect()
}
