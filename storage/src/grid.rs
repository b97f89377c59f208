//! Rows of text cells to a table, for delimited text and workbooks alike.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringBuilder};
use arrow::datatypes::{DataType, Field, Schema};
use itertools::Itertools;

use crate::held::{Batch, Memory};
use crate::{BATCH_ROWS, Error, Header, Nulls, Result, Table, is_blank};

/// How many rows are looked at to find the header.
pub(crate) const SAMPLE_ROWS: usize = 100;

/// A row near the top of a file that is not blank.
pub(crate) struct SampleRow {
    pub line: usize,
    pub cells: Vec<String>,
}

impl SampleRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !is_blank(cell)).count()
    }

    /// The cells up to the last filled one.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1)
    }
}

/// The place of the first row that is not a title.
///
/// A title has one cell; or has fewer cells than the table below, and an empty line after it. What follows it must
/// look like a header, and be as wide as the rows below.
pub(crate) fn find_header(sample: &[SampleRow]) -> usize {
    let is_header = |place: usize| {
        let (row, below) = (&sample[place], &sample[place + 1..]);
        let names = || row.cells.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty());
        let fitting = below.iter().filter(|other| other.reach() <= row.cells.len() && other.cells.len() > 1).count();
        let numbers = names().filter(|name| name.starts_with(|c: char| c.is_ascii_digit())).count();
        let set_apart = row.line > sample[place - 1].line + 1;
        // Where every line has an empty one after it, that says less.
        let starts_table = below.first().is_some_and(|next| next.line == row.line + 1) && numbers == 0;
        let most = if starts_table { row.filled().saturating_sub(1) } else { row.filled() / 2 };
        let is_title = |title: &SampleRow| title.filled() == 1 || set_apart && title.filled() <= most;
        // In a list of `Surname, Given` under one name, the first entry is no header.
        let is_prose = !set_apart
            && sample[0].cells.len() == 1
            && !sample[0].cells[0].contains(' ')
            && row.cells[1..].iter().all(|cell| cell.starts_with(' '));
        row.filled() > 1
            && sample[..place].iter().all(is_title)
            && !is_prose
            && numbers * 2 < row.filled()
            && fitting * 10 >= below.len() * 8
            && below.iter().all(|other| other.filled() < 2 * row.filled())
    };
    (1..sample.len()).find(|&place| is_header(place)).unwrap_or(0)
}

/// The columns of a file, and how many rows of its sample come before its first record.
pub(crate) struct Layout {
    names: Vec<String>,
    /// The texts that stand for null in each column.
    nulls: Vec<Vec<String>>,
    /// The header's cells up to its last name.
    named: usize,
    pub skipped_rows: usize,
    warnings: Vec<Error>,
}

impl Layout {
    pub fn new(sample: &[SampleRow], header: &Header, nulls: &Nulls) -> Result<Self> {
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
            Header::Find => {
                let place = find_header(sample);
                if place > 0 {
                    let note = Error::new(format!(
                        "line {} is taken as the header, and what is above it as a title",
                        sample[place].line
                    ));
                    warnings.push(
                        note.hint(format!(
                            "`header: {}` says so; another number names another line",
                            sample[place].line
                        )),
                    );
                }
                (sample[place].cells.clone(), place + 1)
            }
        };
        let names: Vec<String> = names.iter().map(|name| name.trim().to_owned()).collect();
        let nulls = nulls.for_columns(&names)?;
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Ok(Self { names, nulls, named, skipped_rows, warnings })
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
        Builder { layout: self, memory, columns: Vec::new(), rows: 0, expected: rows, batches: Vec::new() }
    }

    /// A column with neither a name nor a value, as a trailing delimiter makes, is dropped.
    pub fn table(self, batches: Vec<Batch>) -> Result<Table> {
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
}

impl Builder<'_> {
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

    pub fn finish(mut self) -> Result<Vec<Batch>> {
        self.flush()?;
        Ok(self.batches)
    }
}
