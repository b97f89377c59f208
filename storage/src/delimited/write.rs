//! Writing delimited text. While some batches are written out, the next are formatted in parallel.

use std::io::{self, Write};

use arrow::array::{Array, AsArray, MAX_INLINE_VIEW_LEN};
use arrow::datatypes::Schema;
use hil_columns::{Batch, batch_len};
use hil_locations::loaded;
use rayon::prelude::*;

use crate::render::Renderer;
use crate::{Escaping, WriteOptions};

pub(crate) fn write(
    out: &mut dyn Write,
    schema: &Schema,
    batches: &[Batch],
    delimiter: u8,
    options: &WriteOptions,
) -> io::Result<()> {
    let mut header = Lines::new(delimiter, options, 0);
    if options.header {
        schema.fields().iter().for_each(|field| header.cell(field.name()));
        header.end_row(schema.fields().len());
    }
    let format = |batch: &Batch| {
        let columns = loaded(batch)?;
        let columns: Vec<_> =
            columns.iter().map(|column| (Renderer::new(column), column.as_string_view_opt())).collect();
        let (mut lines, mut scratch) =
            (Lines::new(delimiter, options, batch_len(batch) * columns.len()), String::new());
        for row in 0..batch_len(batch) {
            for (column, texts) in &columns {
                if !texts
                    .is_some_and(|texts| lines.short_cell(if texts.is_valid(row) { texts.views()[row] } else { 0 }))
                {
                    lines.cell(column.text(row, &mut scratch).unwrap_or_default());
                }
            }
            lines.end_row(columns.len());
        }
        Ok(lines)
    };
    let mut formatted = vec![header];
    for wave in batches.chunks(2 * rayon::current_num_threads()).chain([&[][..]]) {
        let mut next = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = wave.par_iter().with_max_len(1).map(format).collect::<io::Result<_>>());
            formatted.iter().try_for_each(|lines| out.write_all(&lines.bytes))
        })?;
        formatted = next?;
    }
    Ok(())
}

/// Spells cells as `csv::Writer` does, which has no way to take a short one whole from its view.
struct Lines {
    bytes: Vec<u8>,
    row_start: usize,
    delimiter: u8,
    needs_quotes: [bool; 256],
    /// Each byte that needs quotes, sixteen times over.
    special: [u128; 4],
    escaping: Escaping,
}

impl Lines {
    fn new(delimiter: u8, options: &WriteOptions, cells: usize) -> Self {
        let special = [delimiter, b'"', b'\n', b'\r'];
        Self {
            bytes: Vec::with_capacity(12 * cells),
            row_start: 0,
            delimiter,
            needs_quotes: std::array::from_fn(|byte| special.contains(&(byte as u8))),
            special: special.map(|byte| u128::from_le_bytes([byte; 16])),
            escaping: options.escaping,
        }
    }

    /// Writes a text that lies within its Arrow view, if it needs no care. Sixteen bytes are tested and copied at once.
    #[inline]
    fn short_cell(&mut self, view: u128) -> bool {
        const ONES: u128 = u128::MAX / 255;
        let (length, text) = (view as u32, view >> 32);
        // Not 0 if some byte is: only there does taking one set a top bit that was clear.
        let zeros = |bytes: u128| bytes.wrapping_sub(ONES) & !bytes & ONES << 7;
        let special = self.special.iter().fold(0, |found, special| found | zeros(text ^ special));
        if length > MAX_INLINE_VIEW_LEN || special != 0 || self.escaping.may_cover(text as u8) {
            return false;
        }
        let end = self.bytes.len() + length as usize;
        self.bytes.extend_from_slice(&text.to_le_bytes());
        self.bytes[end] = self.delimiter;
        self.bytes.truncate(end + 1);
        true
    }

    #[inline]
    fn cell(&mut self, text: &str) {
        if self.escaping.covers(text) { self.push(&format!("'{text}")) } else { self.push(text) }
    }

    #[inline]
    fn push(&mut self, text: &str) {
        if text.bytes().fold(false, |found, byte| found | self.needs_quotes[usize::from(byte)]) {
            self.bytes.push(b'"');
            self.bytes.extend_from_slice(text.replace('"', "\"\"").as_bytes());
            self.bytes.push(b'"');
        } else {
            self.bytes.extend_from_slice(text.as_bytes());
        }
        self.bytes.push(self.delimiter);
    }

    fn end_row(&mut self, cells: usize) {
        self.bytes.truncate(self.bytes.len() - cells.min(1));
        // An empty line would be no row.
        if self.bytes.len() == self.row_start {
            self.bytes.extend_from_slice(b"\"\"");
        }
        self.bytes.push(b'\n');
        self.row_start = self.bytes.len();
    }
}
