//! The rows that a table has before it is written to, so that a cell that has not changed goes back as it was.
//!
//! They are kept in a temporary file, and found by fingerprints. BSON is only their container: it can hold the cells of
//! all three databases. A wrong pairing is harmless, since a stored cell is used only if it loads as the given one.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;

use bson::{Bson, Document};
use chrono::NaiveDateTime;
use hil_columns::{Batch, batch_len};
use hil_locations::loaded;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::unchanged::{fingerprint, given, given_row, is_same_number, loads_as, micros};
use crate::document::{Shape, Value};
use crate::{Error, Result};

/// How many rows of one fingerprint are tried, where there is no key.
const MAX_TRIES: usize = 16;

/// How many of the first columns are tried as a stand-in for a key.
const KEY_CANDIDATES: usize = 4;

/// How a database's cells are loaded. A column is a place among those that are being stored.
pub(super) trait Loader {
    fn value<'a>(&self, column: usize, cell: &'a Bson) -> Result<Value<'a>>;

    /// The time that a value stands for, in a column of times.
    fn instant(&self, _column: usize, _value: &Value) -> Option<NaiveDateTime> {
        None
    }

    /// Whether the server would take them for one key, though the cell does not load as `given`.
    fn is_same_key(&self, _cell: &Bson, _given: &Value) -> bool {
        false
    }
}

/// One of the columns that are being stored.
pub(super) struct Compared {
    pub name: String,
    /// Of all its stored values.
    pub shape: Shape,
    /// Its cells are looked up by value when a row has no key to find it by.
    pub is_searched: bool,
}

/// What a given row may share with the stored one that it came from.
enum Probe {
    Key(Vec<usize>),
    Row,
    Cell(usize),
}

struct Entry {
    fingerprint: u64,
    offset: u64,
    /// In the first entry of a fingerprint: how many of its rows have been paired.
    taken: usize,
}

pub(super) struct Originals {
    loader: Box<dyn Loader>,
    columns: Vec<Compared>,
    /// The most telling first.
    probes: Vec<Probe>,
    /// In order of fingerprint.
    entries: Vec<Entry>,
    file: File,
}

impl Originals {
    /// Keeps those of the `stored` rows that a row of `batches` may have come from. `None` if there are no rows.
    pub fn collect(
        loader: Box<dyn Loader>,
        columns: Vec<Compared>,
        key: &[usize],
        batches: &[Batch],
        stored: impl Iterator<Item = Result<Document>>,
    ) -> Result<Option<Self>> {
        let mut stored = stored.peekable();
        if stored.peek().is_none() {
            return Ok(None);
        }
        let probes = probes(&columns, key, batches)?;
        let mut originals = Self { loader, columns, probes, entries: Vec::new(), file: tempfile::tempfile()? };
        let mut wanted = Vec::new();
        for batch in batches {
            let columns = loaded(batch)?;
            for row in 0..batch_len(batch) {
                wanted.extend(originals.fingerprints(&given_row(&columns, row)));
            }
        }
        wanted.sort_unstable();
        let (mut out, mut offset) = (BufWriter::new(originals.file.try_clone()?), 0_u64);
        for row in stored {
            let row = row?;
            let values = originals.widen(&row);
            let mut fingerprints = originals.fingerprints(&values);
            fingerprints.retain(|fingerprint| wanted.binary_search(fingerprint).is_ok());
            if !fingerprints.is_empty() {
                let bytes = row.to_vec().map_err(Error::new)?;
                out.write_all(&bytes)?;
                let entries = fingerprints.into_iter().map(|fingerprint| Entry { fingerprint, offset, taken: 0 });
                originals.entries.extend(entries);
                offset += bytes.len() as u64;
            }
        }
        out.flush()?;
        originals.entries.sort_unstable_by_key(|entry| (entry.fingerprint, entry.offset));
        Ok(Some(originals))
    }

    /// Notes the shapes of a stored row's values, and gives those.
    pub fn widen<'a>(&mut self, row: &'a Document) -> Vec<Value<'a>> {
        let values = self.values(row);
        self.columns.iter_mut().zip(&values).for_each(|(column, value)| column.shape.widen(value));
        values
    }

    pub fn shape(&self, column: usize) -> &Shape {
        &self.columns[column].shape
    }

    /// A cell that cannot be loaded is a text that no row has, so that it can still be overwritten.
    pub fn value<'a>(&self, column: usize, cell: &'a Bson) -> Value<'a> {
        self.loader.value(column, cell).unwrap_or_else(|_| Value::Text("\0unreadable".to_owned()))
    }

    fn values<'a>(&self, row: &'a Document) -> Vec<Value<'a>> {
        let mut values = Vec::with_capacity(self.columns.len());
        for (place, column) in self.columns.iter().enumerate() {
            values.push(row.get(&column.name).map_or(Value::Null, |cell| self.value(place, cell)));
        }
        values
    }

    pub fn is_unchanged(&self, column: usize, stored: &Value, given: &Value) -> bool {
        let is_same_time = |time: NaiveDateTime| self.loader.instant(column, stored).map(micros) == Some(micros(time));
        loads_as(stored, given, self.shape(column)) || matches!(given, Value::Time(time) if is_same_time(*time))
    }

    fn is_same_key(&self, column: usize, row: &Document, stored: &Value, given: &Value) -> bool {
        let instant = self.loader.instant(column, stored);
        self.is_unchanged(column, stored, given)
            || instant.is_some() && instant == self.loader.instant(column, given)
            || matches!((stored, given), (Value::Number(stored), Value::Number(given)) if is_same_number(stored, given))
            || row.get(&self.columns[column].name).is_some_and(|cell| self.loader.is_same_key(cell, given))
    }

    fn fingerprints(&self, values: &[Value]) -> Vec<u64> {
        (0..self.probes.len()).filter_map(|probe| self.fingerprint(probe, values)).collect()
    }

    /// `None` for a key or a cell that is null.
    fn fingerprint(&self, probe: usize, values: &[Value]) -> Option<u64> {
        let columns = match &self.probes[probe] {
            Probe::Key(key) => key.clone(),
            Probe::Row => (0..values.len()).collect(),
            Probe::Cell(column) => vec![*column],
        };
        let mut hash = probe as u64;
        for column in columns {
            let value = &values[column];
            if matches!(value, Value::Null) && !matches!(self.probes[probe], Probe::Row) {
                return None;
            }
            let time = self.loader.instant(column, value).map(Value::Time);
            hash = xxh3_64_with_seed(&fingerprint(time.as_ref().unwrap_or(value)).to_le_bytes(), hash);
        }
        Some(hash)
    }

    /// The entries that a probe finds.
    fn candidates(&self, probe: usize, given: &[Value]) -> Range<usize> {
        let Some(wanted) = self.fingerprint(probe, given) else { return 0..0 };
        let start = self.entries.partition_point(|entry| entry.fingerprint < wanted);
        start..self.entries.partition_point(|entry| entry.fingerprint <= wanted)
    }

    fn row(&self, entry: usize) -> Result<Document> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.entries[entry].offset))?;
        Document::from_reader(file).map_err(Error::new)
    }

    /// The stored rows that have the key of `given`, the likest first.
    pub fn with_key(&self, given: &[Value]) -> Result<Vec<Document>> {
        let mut found = Vec::new();
        for (number, probe) in self.probes.iter().enumerate() {
            let Probe::Key(key) = probe else { continue };
            for entry in self.candidates(number, given) {
                let row = self.row(entry)?;
                if let Some(likeness) = self.likeness(key, &row, given) {
                    found.push((likeness, row));
                }
            }
        }
        found.sort_by_key(|(likeness, _)| Reverse(*likeness));
        Ok(found.into_iter().map(|(_, row)| row).collect())
    }

    /// How many cells are unchanged, of the key and of all. `None` if the row has another key.
    fn likeness(&self, key: &[usize], row: &Document, given: &[Value]) -> Option<(usize, usize)> {
        let stored = self.values(row);
        if !key.iter().all(|&column| self.is_same_key(column, row, &stored[column], &given[column])) {
            return None;
        }
        let is_unchanged = |column: &usize| self.is_unchanged(*column, &stored[*column], &given[*column]);
        Some((key.iter().copied().filter(is_unchanged).count(), (0..given.len()).filter(is_unchanged).count()))
    }

    /// The stored row that `given` came from, as far as can be told; or else only some cells, of any rows.
    pub fn source_of(&mut self, given: &[Value]) -> Result<Option<Document>> {
        if let Some(row) = self.take_equal(given)? {
            return Ok(Some(row));
        } else if let Some(row) = self.with_key(given)?.into_iter().next() {
            return Ok(Some(row));
        }
        let mut cells = Document::new();
        for (number, probe) in self.probes.iter().enumerate() {
            let &Probe::Cell(column) = probe else { continue };
            let name = &self.columns[column].name;
            for entry in self.candidates(number, given).take(MAX_TRIES) {
                let Some(cell) = self.row(entry)?.remove(name) else { continue };
                if self.is_unchanged(column, &self.value(column, &cell), &given[column]) {
                    cells.insert(name.clone(), cell);
                    break;
                }
            }
        }
        Ok((!cells.is_empty()).then_some(cells))
    }

    /// Each stored row is given out once, since two that load alike may differ.
    fn take_equal(&mut self, given: &[Value]) -> Result<Option<Document>> {
        let Some(probe) = self.probes.iter().position(|probe| matches!(probe, Probe::Row)) else { return Ok(None) };
        let Range { start, end } = self.candidates(probe, given);
        if start == end {
            return Ok(None);
        }
        let next = start + self.entries[start].taken;
        for entry in (next..end).take(MAX_TRIES) {
            let row = self.row(entry)?;
            if self.likeness(&[], &row, given) == Some((0, given.len())) {
                self.entries[entry].offset = self.entries[next].offset;
                self.entries[start].taken += 1;
                return Ok(Some(row));
            }
        }
        Ok(None)
    }
}

fn probes(columns: &[Compared], key: &[usize], batches: &[Batch]) -> Result<Vec<Probe>> {
    if !key.is_empty() {
        return Ok(vec![Probe::Key(key.to_vec())]);
    }
    let mut probes = vec![Probe::Row];
    for column in 0..columns.len().min(KEY_CANDIDATES) {
        if is_unique(column, batches)? {
            probes.push(Probe::Key(vec![column]));
            break;
        }
    }
    probes.extend(columns.iter().positions(|column| column.is_searched).map(Probe::Cell));
    Ok(probes)
}

fn is_unique(column: usize, batches: &[Batch]) -> Result<bool> {
    let mut seen = HashSet::new();
    for batch in batches {
        let values = batch[column].load()?;
        if !(0..batch_len(batch)).all(|row| seen.insert(fingerprint(&given(&values, row)))) {
            return Ok(false);
        }
    }
    Ok(true)
}
