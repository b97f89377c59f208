//! One per-record column, which holds each distinct value once where it can.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, UInt32Array};
use arrow::compute::{concat, take};
use rayon::prelude::*;

use crate::Result;
use crate::measure::dictionary::{Dictionary, Interner};

const BATCH_VALUES: usize = 16_384;

/// Texts are `Utf8View`, bags are lists of them, numbers are `Float64`.
#[derive(Clone)]
pub struct Column(Form);

#[derive(Clone)]
enum Form {
    Plain(ArrayRef),
    Texts(Interned<Codes>),
    /// A value for each code of a column of texts, and then one for its nulls.
    Derived(ArrayRef, Codes),
}

pub(crate) type Codes = Arc<Vec<u32>>;

/// Columns that are compared with each other share a dictionary.
#[derive(Clone)]
pub(crate) struct Interned<T> {
    pub dictionary: Arc<Dictionary>,
    pub rows: T,
}

/// Where each row's value is among [`Column::values`].
#[derive(Clone)]
pub(crate) struct Places {
    codes: Option<Codes>,
    values: usize,
}

impl Places {
    #[inline]
    pub fn of(&self, row: u32) -> usize {
        self.codes.as_ref().map_or(row as usize, |codes| (codes[row as usize] as usize).min(self.values - 1))
    }

    /// From one item for each value to one for each row.
    pub fn spread<T: Copy>(&self, items: Vec<T>) -> Vec<T> {
        let Some(codes) = &self.codes else { return items };
        codes.iter().map(|&code| items[(code as usize).min(self.values - 1)]).collect()
    }
}

impl From<ArrayRef> for Column {
    fn from(values: ArrayRef) -> Self {
        Self(Form::Plain(values))
    }
}

/// A column of texts, from which others can be derived.
#[derive(Clone)]
pub struct TextColumn(Interned<Codes>);

impl From<TextColumn> for Column {
    fn from(texts: TextColumn) -> Self {
        Self(Form::Texts(texts.0))
    }
}

impl TextColumn {
    pub fn intern(chunks: impl Iterator<Item = Result<ArrayRef>>) -> Result<Self> {
        let (mut interner, mut codes) = (Interner::default(), Vec::new());
        for chunk in chunks {
            interner.add(chunk?.as_string_view(), &mut codes);
        }
        codes.shrink_to_fit();
        Ok(Self(Interned { dictionary: Arc::new(interner.finish()), rows: Arc::new(codes) }))
    }

    /// The column of `function`, which is run on batches of distinct values.
    pub fn derive(&self, function: impl Fn(ArrayRef) -> Result<ArrayRef> + Sync) -> Result<Column> {
        let Interned { dictionary, rows } = &self.0;
        let count = dictionary.len() + 1;
        let batch = |start: usize| function(texts(dictionary, start as u32..count.min(start + BATCH_VALUES) as u32));
        let batches: Vec<_> = (0..count).into_par_iter().step_by(BATCH_VALUES).map(batch).collect::<Result<_>>()?;
        Ok(Column(Form::Derived(concat(&batches.iter().map(AsRef::as_ref).collect::<Vec<_>>())?, rows.clone())))
    }
}

impl Column {
    pub fn take(&self, rows: impl Iterator<Item = u32>) -> Result<ArrayRef> {
        if let Form::Texts(column) = &self.0 {
            return Ok(texts(&column.dictionary, rows.map(|row| column.rows[row as usize])));
        }
        let (values, places) = self.values();
        Ok(take(&values, &UInt32Array::from_iter_values(rows.map(|row| places.of(row) as u32)), None)?)
    }

    pub(crate) fn values(&self) -> (ArrayRef, Places) {
        let (values, codes) = match &self.0 {
            Form::Plain(values) => (values.clone(), None),
            Form::Texts(Interned { dictionary, rows }) => (texts(dictionary, 0..=dictionary.len() as u32), Some(rows)),
            Form::Derived(values, codes) => (values.clone(), Some(codes)),
        };
        let places = Places { codes: codes.cloned(), values: values.len() };
        (values, places)
    }

    pub(crate) fn interned(&self) -> Option<&Interned<Codes>> {
        if let Form::Texts(column) = &self.0 { Some(column) } else { None }
    }
}

/// A code that is past the end, as that of null is, gives null.
fn texts(dictionary: &Dictionary, codes: impl Iterator<Item = u32>) -> ArrayRef {
    let text = |code: u32| ((code as usize) < dictionary.len()).then(|| dictionary.text(code).text);
    Arc::new(codes.map(text).collect::<StringViewArray>())
}
