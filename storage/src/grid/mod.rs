//! Rows of text cells to a table, for delimited text and workbooks alike.

mod header;
mod shape;
mod skipped;
mod totals;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringBuilder};
use arrow::datatypes::{DataType, Field, Schema};
pub(crate) use header::{SAMPLE_ROWS, SampleRow, find_header};
use header::{SecondRow, joined_names, second_row};
use hil_columns::{BATCH_ROWS, Batch, Memory};
use itertools::Itertools;
pub(crate) use skipped::Oddities;
use skipped::Sorter;

use crate::{Error, Header, Nulls, ReadOptions, Result, Table, is_blank};

/// The columns of a file, and how many rows of its sample come before its first record.
pub(crate) struct Layout {
    names: Vec<String>,
    /// The texts that stand for null in each column.
    nulls: Vec<Vec<String>>,
    /// The header's cells up to its last name.
    named: usize,
    pub skipped_rows: usize,
    sorter: Sorter,
    warnings: Vec<Error>,
}

impl Layout {
    pub fn new(sample: &[SampleRow], options: &ReadOptions) -> Result<Self> {
        let ReadOptions { header, nulls, .. } = options;
        let mut warnings = Vec::new();
        let (names, skipped_rows) = match header {
            Header::Absent(names) if !names.is_empty() => (names.clone(), 0),
            Header::Known(names) => {
                let is_header = |row: &SampleRow| {
                    row.cells.iter().take(row.reach()).map(|cell| loose(cell)).eq(names.iter().map(|name| loose(name)))
                };
                (names.clone(), sample.first().is_some_and(is_header).into())
            }
            _ if sample.is_empty() => return Err(Error::new("the file is empty").hint("it needs a header at least")),
            Header::Absent(_) => (vec![String::new(); sample.iter().map(|row| row.cells.len()).max().unwrap_or(0)], 0),
            Header::Line(line) => match sample.iter().position(|row| row.line == *line) {
                Some(place) => (sample[place].cells.clone(), place + 1),
                None => return Err(Error::new(format!("there is no header on line {line}"))),
            },
            Header::Find => found_header(sample, &mut warnings),
        };
        let names: Vec<String> = names.iter().map(|name| name.trim().to_owned()).collect();
        let nulls = nulls.for_columns(&names)?;
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let sorter = Sorter::new(sample.split_at(skipped_rows), names.len(), options.keep_totals);
        Ok(Self { names, nulls, named, skipped_rows, sorter, warnings })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Ends the columns at the header's last name, if it has any.
    pub fn without_unnamed_tail(mut self) -> Self {
        if self.named > 0 {
            self.names.truncate(self.named);
        }
        self
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    /// Whether a row has a filled cell that no column is for.
    pub fn overflows<'a>(&self, cells: impl Iterator<Item = &'a str>) -> bool {
        cells.skip(self.width()).any(|cell| !is_blank(cell))
    }

    pub fn is_short(&self, cells: usize) -> bool {
        cells < self.named
    }

    /// `rows` is about how many there will be.
    pub fn builder<'a>(&'a self, rows: usize, memory: &'a Memory) -> Builder<'a> {
        Builder {
            layout: self,
            memory,
            columns: Vec::new(),
            rows: 0,
            expected: rows,
            batches: Vec::new(),
            oddities: Oddities::default(),
        }
    }

    /// A column with neither a name nor a value, as a trailing delimiter makes, is dropped.
    ///
    /// `unit` is what a place in the file is called: a line or a row.
    pub fn table(mut self, mut batches: Vec<Batch>, oddities: Oddities, unit: &str, memory: &Memory) -> Result<Table> {
        self.warnings.extend(self.sorter.finish(&mut batches, oddities, unit, memory)?);
        let mut is_kept: Vec<bool> = self.names.iter().map(|name| !name.is_empty()).collect();
        for batch in &batches {
            for (is_kept, chunk) in is_kept.iter_mut().zip(batch).filter(|(is_kept, _)| !**is_kept) {
                *is_kept = chunk.load()?.null_count() < chunk.rows();
            }
        }
        let kept: Vec<usize> = (0..self.width()).filter(|&place| is_kept[place]).collect();
        let name = |place: usize| {
            if self.names[place].is_empty() { format!("column{}", place + 1) } else { self.names[place].clone() }
        };
        let schema = Arc::new(Schema::new(
            kept.iter().map(|&place| Field::new(name(place), DataType::Utf8View, true)).collect::<Vec<_>>(),
        ));
        let batches = batches.iter().map(|batch| kept.iter().map(|&place| batch[place].clone()).collect()).collect();
        Ok(Table { warnings: self.warnings, ..Table::new(schema, batches) })
    }
}

/// The names, and how many rows come before the first record.
fn found_header(sample: &[SampleRow], warnings: &mut Vec<Error>) -> (Vec<String>, usize) {
    let place = find_header(sample);
    // One name above a row of others passes for a title, and matters only where those repeat.
    let is_below_group = place > 0
        && !sample[place].cells.iter().map(|cell| cell.trim()).all_unique()
        && sample[place - 1].line + 1 == sample[place].line
        && second_row(&sample[place - 1..]) == Some(SecondRow::Names);
    let place = place - usize::from(is_below_group);
    let (first, title) = (sample[place].line, if place > 0 { ", and what is above it as a title" } else { "" });
    if let Some(role) = second_row(&sample[place..]) {
        let second = sample[place + 1].line;
        let note = Error::new(format!("lines {first} and {second} are taken as one header{title}"));
        warnings.push(note.hint(format!("`header: {first}` or `header: {second}` takes that line alone")));
        return (joined_names(&sample[place], &sample[place + 1], role), place + 2);
    } else if place > 0 {
        let note = Error::new(format!("line {first} is taken as the header{title}"));
        warnings.push(note.hint(format!("`header: {first}` says so; another number names another line")));
    }
    (sample[place].cells.clone(), place + 1)
}

fn loose(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "")
}

/// The name that matches exactly or else, if only one does, ignoring case, spaces, `_` and `-`.
pub(crate) fn find_column(wanted: &str, names: &[String]) -> Option<usize> {
    let near = || names.iter().positions(|name| loose(name) == loose(wanted)).exactly_one().ok();
    names.iter().position(|name| name == wanted).or_else(near)
}

impl Nulls {
    pub(crate) fn for_columns(&self, names: &[String]) -> Result<Vec<Vec<String>>> {
        let by_column = match self {
            Self::Everywhere(texts) => return Ok(vec![texts.clone(); names.len()]),
            Self::ByColumn(by_column) => by_column,
        };
        let mut nulls = vec![Vec::new(); names.len()];
        for (column, texts) in by_column {
            let unknown = || {
                Error::new(format!("`nulls` names `{column}`, which is not a column"))
                    .hint(format!("the columns are `{}`", names.join("`, `")))
            };
            nulls[find_column(column, names).ok_or_else(unknown)?].extend_from_slice(texts);
        }
        Ok(nulls)
    }
}

#[inline]
pub(crate) fn is_null(cell: &str, nulls: &[String]) -> bool {
    is_blank(cell) || nulls.iter().any(|null| null == cell.trim())
}

pub(crate) struct Builder<'a> {
    layout: &'a Layout,
    memory: &'a Memory,
    columns: Vec<StringBuilder>,
    rows: usize,
    expected: usize,
    batches: Vec<Batch>,
    oddities: Oddities,
}

impl Builder<'_> {
    /// Whether the row at `place` is to be pushed next, and is not the header again.
    #[inline]
    pub fn admits<'a>(&mut self, place: usize, cells: impl Iterator<Item = &'a str> + Clone) -> bool {
        self.layout.sorter.admits(place, cells, &mut self.oddities)
    }

    /// A short row is padded with nulls.
    pub fn push<'a>(&mut self, mut cells: impl Iterator<Item = &'a str>) -> Result<()> {
        if self.rows == 0 {
            let capacity = self.expected.min(BATCH_ROWS);
            self.expected -= capacity;
            self.columns.resize_with(self.layout.width(), || StringBuilder::with_capacity(capacity, 8 * capacity));
        }
        for (column, nulls) in self.columns.iter_mut().zip(&self.layout.nulls) {
            column.append_option(cells.next().filter(|cell| !is_null(cell, nulls)));
        }
        self.rows += 1;
        if self.rows == BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) > 0 {
            let columns = self.columns.drain(..).map(|mut column| {
                let mut texts = column.finish();
                texts.shrink_to_fit();
                Arc::new(texts) as ArrayRef
            });
            self.batches.push(self.memory.keep_all(columns)?);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(Vec<Batch>, Oddities)> {
        self.flush()?;
        Ok((self.batches, self.oddities))
    }
}
