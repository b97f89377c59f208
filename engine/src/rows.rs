//! Batches of columns, which may be in memory, on disk or not yet worked out.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array, new_empty_array};
use arrow::datatypes::DataType;
use hil_columns::{BATCH_ROWS, Batch, Chunk, Loaded, Memory, Order, Recipe, batch_len};
use hil_transform::expr::{Expr, Op};
use hil_transform::failure::{Result, in_order};
use hil_transform::types::{Type, arrow_fields};
use rayon::prelude::*;

pub use crate::loading::View;

#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub types: Vec<Type>,
    pub batches: Vec<Batch>,
}

pub struct Numbers(pub Range<i64>);

impl Recipe for Numbers {
    fn load(&self) -> Loaded<ArrayRef> {
        Ok(Arc::new(Int64Array::from_iter_values(self.0.clone())))
    }
}

impl Rows {
    pub fn empty(types: impl IntoIterator<Item = Type>) -> Self {
        Self { types: types.into_iter().collect(), batches: Vec::new() }
    }

    /// From the chunks of each column.
    pub fn of_columns(types: Vec<Type>, columns: &[Vec<Chunk>]) -> Self {
        let batch = |batch: usize| columns.iter().map(|chunks| chunks[batch].clone()).collect();
        Self { types, batches: (0..columns.first().map_or(0, Vec::len)).map(batch).collect() }
    }

    pub fn len(&self) -> usize {
        self.batches.iter().map(|batch| batch_len(batch)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sources and keys of a relation's rows, which end in the hidden columns.
    pub fn identity(&self) -> Self {
        self.only([3, 2].map(|from_end| self.types.len() - from_end))
    }

    /// How many rows come before each batch.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        self.batches.iter().scan(0, |next, batch| Some(std::mem::replace(next, *next + batch_len(batch))))
    }

    /// Works out what is deferred, and keeps that.
    pub fn stored(&self, memory: &Memory) -> Result<Self> {
        let batches = self.batches.par_iter().with_max_len(1).map(|batch| crate::loading::store(batch, memory));
        Ok(Self { types: self.types.clone(), batches: in_order(batches)? })
    }

    pub fn chunks(&self, column: usize) -> Vec<Chunk> {
        self.batches.iter().map(|batch| batch[column].clone()).collect()
    }

    pub fn expr(&self, column: usize) -> Expr {
        Expr::column(column, self.types[column].clone())
    }

    /// One column as one array.
    pub fn column(&self, column: usize) -> Result<ArrayRef> {
        Ok(hil_columns::whole(&self.chunks(column), &self.types[column].data_type())?)
    }

    /// Each column as one array, for work that cannot be done in parts. `purpose` is such as `to make an index`.
    pub fn whole(&self, memory: &Memory, purpose: &str) -> Result<Vec<ArrayRef>> {
        if memory.room().is_some() {
            // The work on them takes about as much again.
            memory.require(2 * self.len() * self.bytes_per_row()?, purpose)?;
        }
        (0..self.types.len()).into_par_iter().map(|column| self.column(column)).collect()
    }

    pub fn bytes_per_row(&self) -> Result<usize> {
        (0..self.types.len()).into_par_iter().map(|column| Ok(hil_columns::bytes_per_row(&self.chunks(column))?)).sum()
    }

    /// A column that numbers the rows from `first`.
    pub fn numbers(&self, first: i64) -> Self {
        Self::counting(first, self.batches.iter().map(|batch| batch_len(batch)))
    }

    /// The numbers from `first`, in batches of these lengths.
    pub fn counting(first: i64, lengths: impl IntoIterator<Item = usize>) -> Self {
        let batches = lengths.into_iter().scan(first, |next, rows| {
            let numbers = std::mem::replace(next, *next + rows as i64)..*next;
            Some(vec![Chunk::following(rows, Numbers(numbers))])
        });
        Self { types: vec![Type::Int], batches: batches.collect() }
    }

    /// Adds a column that numbers the rows from 1.
    pub fn numbered(self) -> Self {
        let numbers = self.numbers(1);
        self.beside(numbers)
    }

    pub fn only(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.views(&columns.into_iter().map(|column| self.expr(column)).collect::<Vec<_>>())
    }

    /// Of whole columns.
    pub fn of_arrays(types: Vec<Type>, columns: &[ArrayRef]) -> Self {
        Self { types, batches: Chunk::batches(columns) }
    }

    /// The rows of each in turn.
    pub fn chain(parts: impl IntoIterator<Item = Self>) -> Self {
        let append = |mut rows: Self, more| {
            rows.append(more);
            rows
        };
        parts.into_iter().reduce(append).unwrap_or_default()
    }

    /// The first rows. Only the batch that they end in is touched.
    pub fn first(&self, most: usize) -> Self {
        let batches = self.batches.iter().scan(most, |left, batch| {
            let rows = batch_len(batch).min(std::mem::replace(left, left.saturating_sub(batch_len(batch))));
            let cut = |chunk: Chunk| Chunk::deferred(rows, move || Ok(chunk.load()?.slice(0, rows)));
            Some(if rows == batch_len(batch) { batch.clone() } else { batch.iter().cloned().map(cut).collect() })
        });
        Self { types: self.types.clone(), batches: batches.filter(|batch| batch_len(batch) > 0).collect() }
    }

    /// These columns and then those of `other`, whose batches are as long.
    pub fn beside(mut self, other: Self) -> Self {
        self.types.extend(other.types);
        self.batches.iter_mut().zip(other.batches).for_each(|(batch, more)| batch.extend(more));
        self
    }

    /// Adds the rows of `more`, whose columns are of the same kinds.
    pub fn append(&mut self, more: Self) {
        self.types.iter_mut().zip(&more.types).for_each(|(ty, other)| *ty = ty.unite(other).unwrap_or(other.clone()));
        self.batches.extend(more.batches);
    }

    /// No column is fetched until it is needed.
    pub fn gather(&self, order: &Order, memory: &Memory) -> Self {
        let columns: Vec<_> =
            (0..self.types.len()).map(|column| hil_columns::gather(&self.chunks(column), order, memory)).collect();
        Self::of_columns(self.types.clone(), &columns)
    }

    /// The values of `expr`, whose columns are these. They are worked out each time that they are loaded.
    pub fn view(&self, expr: &Expr) -> Vec<Chunk> {
        let deferred = |expr: &Expr| {
            let mut paths = Vec::new();
            let expr = Arc::new(expr.over_paths(&mut paths));
            let chunk = |batch: &Batch| {
                View::chunk(expr.clone(), paths.iter().map(|path| at(path, batch)).collect(), batch_len(batch))
            };
            Ok::<_, std::convert::Infallible>(self.batches.iter().map(chunk).collect())
        };
        let Ok(chunks) = self.arrange(expr, &deferred);
        chunks
    }

    pub fn views(&self, exprs: &[Expr]) -> Self {
        let columns: Vec<_> = exprs.iter().map(|expr| self.view(expr)).collect();
        Self::of_columns(exprs.iter().map(|expr| expr.ty.clone()).collect(), &columns)
    }

    /// The values of `expr`. Columns, their fields, constants and records of those take no work; `compute` does the rest.
    pub fn arrange<E>(
        &self,
        expr: &Expr,
        compute: &impl Fn(&Expr) -> std::result::Result<Vec<Chunk>, E>,
    ) -> std::result::Result<Vec<Chunk>, E> {
        let batches = self.batches.iter();
        Ok(match (&expr.op, &expr.ty) {
            _ if expr.is_path() => batches.map(|batch| at(expr, batch)).collect(),
            (Op::Literal(_), _) if let Ok(value) = expr.evaluate(&[], 1) => {
                batches.map(|batch| Chunk::constant(batch_len(batch), value.clone())).collect()
            }
            (Op::Record, Type::Record(fields)) => {
                let columns = expr.args.iter().map(|field| self.arrange(field, compute));
                let (fields, columns) = (arrow_fields(fields), columns.collect::<std::result::Result<Vec<_>, E>>()?);
                let of_batch = |place: usize| columns.iter().map(|chunks| chunks[place].clone()).collect();
                batches
                    .enumerate()
                    .map(|(place, batch)| Chunk::record(batch_len(batch), fields.clone(), of_batch(place)))
                    .collect()
            }
            _ => compute(expr)?,
        })
    }
}

/// What a column, or a path of fields from one, holds in a batch.
fn at(path: &Expr, batch: &[Chunk]) -> Chunk {
    match (&path.op, &path.args[..]) {
        (&Op::Field(place), [record]) => {
            let records = at(record, batch);
            let field = Expr::column(0, record.ty.clone()).field(place);
            records.field(place).unwrap_or_else(|| View::chunk(Arc::new(field), vec![records.clone()], records.rows()))
        }
        _ => batch[path.slots().first().copied().unwrap_or(0)].clone(),
    }
}

/// The value of `expr` on one batch, of which only the columns that it reads are loaded.
pub fn evaluate(expr: &Expr, batch: &[Chunk]) -> Result<ArrayRef> {
    let mut columns = vec![new_empty_array(&DataType::Null); batch.len()];
    for slot in expr.slots() {
        columns[slot] = batch[slot].load()?;
    }
    expr.evaluate(&columns, batch_len(batch))
}

pub fn in_batches(rows: impl IntoIterator<Item = u32>) -> Order {
    itertools::Itertools::chunks(rows.into_iter(), BATCH_ROWS).into_iter().map(Iterator::collect).collect()
}

/// The rows of `groups`, in batches that each hold whole groups.
pub fn in_whole_groups(groups: impl IntoIterator<Item = impl IntoIterator<Item = u32>>) -> Order {
    in_whole_groups_of(BATCH_ROWS, groups).into()
}

/// The same, in batches of about `size`.
pub fn in_whole_groups_of<T>(
    size: usize,
    groups: impl IntoIterator<Item = impl IntoIterator<Item = T>>,
) -> Vec<Vec<T>> {
    let mut batches: Vec<Vec<T>> = Vec::new();
    for group in groups {
        match batches.last_mut().filter(|batch| batch.len() < size - size / 16) {
            Some(batch) => batch.extend(group),
            None => batches.push(group.into_iter().collect()),
        }
    }
    batches
}

/// The parts of `expr` that [`Rows::arrange`] has computed, in the order that it asks for them.
pub(crate) fn computed_parts(expr: &Expr) -> Vec<Expr> {
    let found = std::cell::RefCell::new(Vec::new());
    let Ok(_) = Rows::default().arrange(expr, &|part| {
        found.borrow_mut().push(part.clone());
        Ok::<_, std::convert::Infallible>(Vec::new())
    });
    found.into_inner()
}

/// The given rows of each column.
pub fn take_all(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
    columns.par_iter().map(|column| Ok(arrow::compute::take(column, rows, None)?)).collect()
}

/// The values of a column of sources and the column of keys after it.
pub fn identities(columns: &[ArrayRef]) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    columns[0].as_string_view().iter().zip(columns[1].as_string_view())
}

/// Whether two columns are equal, however they are cut into chunks.
pub fn same_values(a: &[Chunk], b: &[Chunk]) -> Result<bool> {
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
