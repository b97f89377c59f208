//! A table of an output folder, whole and as text.

use std::path::{Path, PathBuf};

use arrow::array::{Array, AsArray, StringViewArray};
use arrow::datatypes::Schema;
use hil_columns::{Batch, Memory};
use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use hil_storage::render::as_texts;
use hil_storage::{Location, ReadOptions};
use hil_transform::{RecordId, from_storage};
use itertools::Itertools;

use crate::inspect::Cells;

pub type Result<T> = std::result::Result<T, Diagnostic>;

const EXTENSIONS: [&str; 3] = ["csv", "xlsx", "parquet"];

#[derive(Clone, Default)]
pub struct Sheet {
    /// What messages call it.
    place: String,
    pub names: Vec<String>,
    columns: Vec<StringViewArray>,
    /// The rows that were appended, which come after those.
    appended: Vec<Vec<Option<Box<str>>>>,
}

/// The file of a table. After a change of format, that is the latest.
pub fn file_of(folder: &Path, table: &str) -> Option<PathBuf> {
    let files = EXTENSIONS.iter().map(|extension| folder.join(format!("{table}.{extension}")));
    files.filter_map(|file| Some((file.metadata().ok()?.modified().ok(), file))).max().map(|(_, file)| file)
}

fn unreadable(cause: impl Into<hil_storage::Error>) -> Diagnostic {
    from_storage(&cause.into(), Diagnostic::error)
}

impl Sheet {
    pub fn new(place: String, schema: &Schema, batches: &[Batch]) -> Result<Self> {
        let column = |(column, field): (usize, &arrow::datatypes::FieldRef)| {
            let chunks = batches.iter().map(|batch| batch[column].clone()).collect_vec();
            Result::Ok(
                as_texts(&hil_columns::whole(&chunks, field.data_type()).map_err(unreadable)?).as_string_view().clone(),
            )
        };
        let names = schema.fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self {
            place,
            names,
            columns: schema.fields().iter().enumerate().map(column).try_collect()?,
            appended: Vec::new(),
        })
    }

    pub fn read(file: &Path) -> Result<Self> {
        let tables = hil_storage::read_all(
            &[Location::File(file.to_owned())],
            &ReadOptions { keep_totals: true, ..ReadOptions::default() },
            &Memory::default(),
        );
        let table = tables.map_err(unreadable)?.remove(0);
        Self::new(file.display().to_string(), &table.schema, &table.batches)
    }

    /// With no columns, if the folder lacks it.
    pub fn of_folder(folder: &Path, table: &str) -> Result<Self> {
        file_of(folder, table).map_or_else(|| Ok(Self::default()), |file| Self::read(&file))
    }

    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.first_len() + self.appended.len()
    }

    /// Without the appended rows.
    pub fn first_len(&self) -> usize {
        self.columns.first().map_or(0, Array::len)
    }

    /// The other has the same columns.
    pub fn append(&mut self, other: &Self) {
        let cells = |row| (0..other.names.len()).map(|column| other.cell(column, row).map(Box::from)).collect();
        self.appended.extend((0..other.len()).map(cells));
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        find_columns(name, self.names.iter().map(String::as_str)).first().copied()
    }

    /// A sheet that is not there lacks none.
    pub fn require<const N: usize>(&self, names: [&str; N]) -> Result<[usize; N]> {
        let missing = names.iter().find(|name| !self.names.is_empty() && self.find(name).is_none());
        match missing {
            Some(name) => Err(Diagnostic::error(format!("{}: there is no column `{name}`", self.place))),
            None => Ok(names.map(|name| self.find(name).unwrap_or_default())),
        }
    }

    pub fn cell(&self, column: usize, row: usize) -> Option<&str> {
        let cells = &self.columns[column];
        match row.checked_sub(cells.len()) {
            Some(row) => self.appended[row][column].as_deref(),
            None => cells.is_valid(row).then(|| cells.value(row)),
        }
    }

    pub fn text(&self, column: usize, row: usize) -> &str {
        self.cell(column, row).unwrap_or_default()
    }

    pub fn record(&self, [source, key]: [usize; 2], row: usize) -> RecordId {
        RecordId::new(self.text(source, row), self.text(key, row))
    }

    pub fn cells(&self, columns: impl IntoIterator<Item = usize>, row: usize) -> Cells {
        let cell = |column: usize| (self.names[column].clone(), self.cell(column, row).map(str::to_owned));
        columns.into_iter().map(cell).collect()
    }
}
