//! Writing delimited text, formatting batches in parallel.

use std::io::{self, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use rayon::prelude::*;

use crate::render::Renderer;
use crate::{BATCH_ROWS, Error, WriteOptions};

/// Returns a warning if a spreadsheet would run some cells.
pub(crate) fn write(
    out: &mut dyn Write,
    schema: &Schema,
    batches: &[RecordBatch],
    delimiter: u8,
    options: &WriteOptions,
) -> io::Result<Option<Error>> {
    let lines = || Lines {
        writer: csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(1 << 16).from_writer(Vec::new()),
        escape_formulas: options.escape_formulas,
        formulas: 0,
    };
    let mut formulas = 0;
    if options.header {
        let mut header = lines();
        schema.fields().iter().try_for_each(|field| header.cell(field.name()))?;
        header.end_row()?;
        formulas += header.drain_into(out)?;
    }
    let slices = batches.iter().flat_map(|batch| {
        (0..batch.num_rows())
            .step_by(BATCH_ROWS)
            .map(|start| batch.slice(start, BATCH_ROWS.min(batch.num_rows() - start)))
    });
    let format = |batch: &RecordBatch| {
        let columns: Vec<Renderer> = batch.columns().iter().map(|column| Renderer::new(column)).collect();
        let (mut lines, mut scratch) = (lines(), String::new());
        for row in 0..batch.num_rows() {
            columns.iter().try_for_each(|column| lines.cell(column.text(row, &mut scratch).unwrap_or_default()))?;
            lines.end_row()?;
        }
        Ok(lines)
    };
    for wave in slices.collect::<Vec<_>>().chunks(2 * rayon::current_num_threads()) {
        for lines in wave.par_iter().map(format).collect::<io::Result<Vec<_>>>()? {
            formulas += lines.drain_into(out)?;
        }
    }
    Ok((formulas > 0).then(|| {
        let cells = if formulas == 1 { "1 cell starts".to_owned() } else { format!("{formulas} cells start") };
        Error::new(format!("{cells} with `=`, which a spreadsheet would run as a formula"))
            .hint("`with (escape_formulas: true)` guards such cells")
    }))
}

struct Lines {
    writer: csv::Writer<Vec<u8>>,
    escape_formulas: bool,
    formulas: usize,
}

impl Lines {
    fn cell(&mut self, text: &str) -> io::Result<()> {
        if !self.escape_formulas {
            self.formulas += usize::from(text.starts_with('='));
        } else if text.starts_with(['\t', '\r'])
            || text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number(text)
        {
            return Ok(self.writer.write_field(format!("'{text}"))?);
        }
        Ok(self.writer.write_field(text)?)
    }

    fn end_row(&mut self) -> io::Result<()> {
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }

    /// Returns how many cells start with `=`.
    fn drain_into(mut self, out: &mut dyn Write) -> io::Result<usize> {
        self.writer.flush()?;
        out.write_all(self.writer.get_ref())?;
        Ok(self.formulas)
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite)
}
