//! Hive's RCFile: groups of rows, a column at a time. It does not say what its columns are called or what they hold.

use std::io::Write;

use hil_columns::Batch;
use itertools::Itertools;

use super::binary_cells;
use super::codec::{self, Codec};
use super::text_cells::Dialect;
use super::wire::{self, Input, SYNC, SYNC_ESCAPE, Wire, check_used, fault, length, split};
use crate::hadoop::datum::{self, Datum, each_row};
use crate::hadoop::types::{Column, Type, parse_columns};
use crate::typed::Misfits;
use crate::{Error, Format, Location, Result, Typed};

const WIDTH: &str = "hive.io.rcfile.column.number";
/// What hil adds to the metadata, so that it can read its own files with no help.
const COLUMNS: &str = "hil.columns";
const CELLS: &str = "hil.cells";

const MAX_COLUMNS: usize = 16_384;
const GROUP_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(crate) enum Cells {
    Text(Dialect),
    Binary,
}

impl Cells {
    pub fn of(format: Format) -> Self {
        if format == Format::RcBinary { Self::Binary } else { Self::Text(Dialect::default()) }
    }
}

/// One column of a group of rows.
struct Cursor {
    /// Each length, with how many cells have it. The next is last.
    runs: Vec<(usize, usize)>,
    bytes: Vec<u8>,
    offset: usize,
}

impl Cursor {
    fn new(mut lengths: &[u8], bytes: Vec<u8>, rows: usize) -> Result<Self> {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        while !lengths.is_empty() {
            match (lengths.vlong()?, runs.last_mut()) {
                (repeats @ ..0, Some((_, count))) => *count = count.saturating_add(length(!repeats)?),
                (size, _) => runs.push((length(size)?, 1)),
            }
        }
        let sum = |of: fn(&(usize, usize)) -> usize| runs.iter().map(of).fold(0, usize::saturating_add);
        if sum(|(_, count)| *count) != rows || sum(|(size, count)| size.saturating_mul(*count)) != bytes.len() {
            return Err(fault("the lengths of a column's cells do not add up"));
        }
        runs.reverse();
        Ok(Self { runs, bytes, offset: 0 })
    }

    fn next(&mut self) -> &[u8] {
        let Some((size, count)) = self.runs.last_mut() else { return &[] };
        let cell = &self.bytes[self.offset..][..*size];
        (self.offset, *count) = (self.offset + *size, *count - 1);
        self.runs.pop_if(|(_, count)| *count == 0);
        cell
    }
}

struct Groups {
    input: Input,
    codec: Option<Codec>,
    metadata: Vec<(String, Vec<u8>)>,
    sync: [u8; 16],
    width: usize,
    cursors: Vec<Cursor>,
    /// How many of the group's rows are left.
    rows: usize,
}

impl Groups {
    fn header(&mut self) -> Result<()> {
        let input = &mut self.input;
        let is_compressed = match &input.fixed()? {
            b"RCF\x01" => input.byte()? != 0,
            // Before Hive 0.9, it began as a SequenceFile does.
            b"SEQ\x06" if input.text()?.contains("RCFile") => input.text().and_then(|_| input.fixed::<2>())?[0] != 0,
            _ => return Err(fault("it does not start with `RCF`")),
        };
        self.codec = is_compressed.then(|| Codec::of_class(&input.text()?)).transpose()?;
        (self.metadata, self.sync) = (input.metadata()?, input.fixed()?);
        let width = self.note(WIDTH).and_then(|width| width.parse().ok());
        self.width = width
            .filter(|width| (1..=MAX_COLUMNS).contains(width))
            .ok_or_else(|| fault(format!("it does not say that it has from 1 to {MAX_COLUMNS} columns")))?;
        Ok(())
    }

    fn note(&self, name: &str) -> Option<&str> {
        self.metadata.iter().find(|(key, _)| key == name).and_then(|(_, value)| str::from_utf8(value).ok())
    }

    /// Reads `stored` bytes, which unpack to `size`.
    fn part(&mut self, stored: usize, size: usize) -> Result<Vec<u8>> {
        let bytes = self.input.bytes(stored)?;
        let bytes = match &mut self.codec {
            Some(codec) if size > 0 => codec.unpack(&bytes)?,
            Some(_) => Vec::new(),
            None => bytes,
        };
        if bytes.len() == size { Ok(bytes) } else { Err(fault("a part is not as long as its length says")) }
    }

    /// `false` at the end of the file.
    fn has_row(&mut self) -> Result<bool> {
        while self.rows == 0 && self.input.start_record()? {
            match self.input.int()? {
                SYNC_ESCAPE => self.input.check_sync(self.sync)?,
                size => self.group(length(size)?)?,
            }
        }
        Ok(self.rows > 0)
    }

    fn group(&mut self, size: usize) -> Result<()> {
        let (key_size, stored) = (length(self.input.int()?)?, length(self.input.int()?)?);
        let key = self.part(stored, key_size)?;
        let (mut key, start) = (&key[..], self.input.offset());
        let rows = key.vlength()?;
        self.cursors.clear();
        for _ in 0..self.width {
            let (stored, size, count) = (key.vlength()?, key.vlength()?, key.vlength()?);
            let cursor = Cursor::new(split(&mut key, count)?, self.part(stored, size)?, rows)?;
            self.cursors.push(cursor);
        }
        if key_size as u64 + self.input.offset() - start != size as u64 {
            return Err(fault("a group is not as long as its length says"));
        }
        // Empty cells take no room, so a few bytes could stand for rows without end.
        hil_locations::expansion::check_archive(size as u64, (rows as u64).saturating_mul(size_of::<Datum>() as u64))?;
        self.rows = rows;
        check_used(key)
    }
}

fn seems_binary(cell: &[u8], ty: &Type) -> bool {
    let is_number = ty.arrow().is_primitive() || *ty == Type::Boolean;
    cell.iter().any(|&byte| byte == 0 || is_number && !(b' '..=b'~').contains(&byte))
}

/// `columns` go by position. As in Hive, those that the file lacks are null, and any more that it has are left out.
///
/// `of_table` is given for a file of a Hive table, whose kind of cells is then beyond doubt.
pub(crate) fn open(
    location: &Location,
    columns: Option<Vec<Column>>,
    cells: Cells,
    of_table: Option<Misfits>,
) -> Result<Typed> {
    let input = Input::new(location.bytes()?, "an RCFile");
    let mut file =
        Groups { input, codec: None, metadata: Vec::new(), sync: SYNC, width: 0, cursors: Vec::new(), rows: 0 };
    file.header().map_err(|error| file.input.blame(error))?;
    let cells = if file.note(CELLS) == Some("binary") { Cells::Binary } else { cells };
    let columns = match (columns, file.note(COLUMNS), &cells) {
        (Some(columns), ..) => columns,
        (None, Some(own), _) => parse_columns(own)?,
        (None, None, Cells::Text(_)) => {
            (1..=file.width).map(|number| Column::new(format!("column{number}"), Type::String)).collect()
        }
        (None, None, Cells::Binary) => {
            return Err(Error::new("the file does not say what its columns hold")
                .hint("give their types, as in `columns: 'id int, name string'`"));
        }
    };
    let is_known = of_table.is_some() || file.note(CELLS).is_some();
    let misfits = of_table.unwrap_or_default();
    let (own, noted) = (columns.clone(), misfits.clone());
    let next = move || {
        if !file.has_row().map_err(|error| file.input.blame(error))? {
            return Ok(None);
        }
        file.rows -= 1;
        let cell = |(cursor, column): (&mut Cursor, &Column)| match (&cells, cursor.next()) {
            (Cells::Binary, cell) => binary_cells::read(cell, column),
            (Cells::Text(_), cell) if !is_known && seems_binary(cell, &column.ty) => {
                Err(Error::new(format!("the column `{}` is not text", column.name)))
            }
            (Cells::Text(dialect), cell) => dialect.read(cell, column, &noted),
        };
        let row = file.cursors.iter_mut().zip(&own).map(cell).try_collect();
        row.map(Some).map_err(|error: Error| {
            file.input.blame(error.hint(match cells {
                Cells::Text(_) => {
                    "Hive's default cells are binary; `format: 'rcbinary'` with `columns:` reads those, as does `HCatLoader`"
                }
                Cells::Binary => "check the types of the columns; if the cells are text, use `format: 'rc'`",
            }))
        })
    };
    Ok(Typed { misfits, ..datum::typed(columns, next) })
}

#[derive(Clone, Default)]
struct Buffer {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
}

fn write_group(out: &mut dyn Write, buffers: Vec<Buffer>, is_compressed: bool) -> Result<()> {
    let Some(rows @ 1..) = buffers.first().map(|buffer| buffer.lengths.len()) else { return Ok(()) };
    let packed = |bytes: Vec<u8>| if is_compressed { codec::pack(&bytes) } else { Ok(bytes) };
    let (mut key, mut values, mut head) = (Vec::new(), Vec::new(), Vec::new());
    wire::push_vlong(rows as i64, &mut key);
    for Buffer { bytes, lengths } in buffers {
        let (size, stored, mut runs) = (bytes.len(), packed(bytes)?, Vec::new());
        for (count, length) in lengths.into_iter().dedup_with_count() {
            wire::push_vlong(length as i64, &mut runs);
            (count > 1).then(|| wire::push_vlong(!(count as i64 - 1), &mut runs));
        }
        [stored.len(), size].into_iter().for_each(|size| wire::push_vlong(size as i64, &mut key));
        wire::push_counted(&runs, &mut key);
        values.extend(stored);
    }
    let (key_size, key) = (key.len(), packed(key)?);
    wire::push_sync(&mut head);
    [key_size + values.len(), key_size, key.len()]
        .into_iter()
        .try_for_each(|size| wire::push_length(size, &mut head))?;
    Ok([head, key, values].iter().try_for_each(|part| out.write_all(part))?)
}

pub(crate) fn write(
    out: &mut dyn Write,
    columns: &[Column],
    batches: &[Batch],
    cells: &Cells,
    is_compressed: bool,
) -> Result<()> {
    let mut header = [&b"RCF\x01"[..], &[is_compressed.into()]].concat();
    if is_compressed {
        wire::push_counted(codec::DEFAULT_CLASS.as_bytes(), &mut header);
    }
    let kind = if let Cells::Binary = cells { "binary" } else { "text" };
    let metadata = [[CELLS, kind], [COLUMNS, &columns.iter().join(",")], [WIDTH, &columns.len().to_string()]];
    wire::push_length(metadata.len(), &mut header)?;
    metadata.as_flattened().iter().for_each(|text| wire::push_counted(text.as_bytes(), &mut header));
    out.write_all(&[&header[..], &SYNC].concat())?;

    let empty = || vec![Buffer::default(); columns.len()];
    let (mut buffers, mut size) = (empty(), 0);
    each_row(columns, batches, |row| {
        for (value, column, buffer) in itertools::izip!(row, columns, &mut buffers) {
            let start = buffer.bytes.len();
            match cells {
                Cells::Text(dialect) => dialect.write(value, column, false, &mut buffer.bytes)?,
                Cells::Binary => binary_cells::write(value, &column.ty, &mut buffer.bytes)?,
            }
            buffer.lengths.push(buffer.bytes.len() - start);
            size += buffer.bytes.len() - start + 1;
        }
        if size >= GROUP_BYTES {
            size = 0;
            write_group(out, std::mem::replace(&mut buffers, empty()), is_compressed)?;
        }
        Ok(())
    })?;
    write_group(out, buffers, is_compressed)
}
