//! Writing a table as the one sheet of a workbook. Every cell is text, so none is run or reformatted.

use std::io::{self, Write};

use arrow::datatypes::Schema;
use hil_columns::{Batch, batch_len};
use hil_locations::loaded;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Workbook, XlsxError};

use crate::WriteOptions;
use crate::render::Renderer;

const MAX_ROWS: usize = 1_048_576;
const MAX_COLUMNS: usize = 16_384;

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch], options: &WriteOptions) -> io::Result<()> {
    let rows = usize::from(options.header) + batches.iter().map(|batch| batch_len(batch)).sum::<usize>();
    for (count, most, what) in [(rows, MAX_ROWS, "rows"), (schema.fields().len(), MAX_COLUMNS, "columns")] {
        if count > most {
            return Err(io::Error::other(format!(
                "a sheet holds {most} {what}, and the table has {count}; store CSV or Parquet"
            )));
        }
    }
    let mut workbook = Workbook::new();
    // A fixed date, so that the same table gives the same bytes.
    let created = ExcelDateTime::from_ymd(2000, 1, 1).map_err(io::Error::other)?;
    let sheet = workbook.set_properties(&DocProperties::new().set_creation_datetime(&created)).add_worksheet();
    sheet.set_freeze_panes(options.header.into(), 0).map_err(io::Error::other)?;
    let mut put = |row: u32, column: u16, text: &str| {
        let refused = |cause: XlsxError| {
            io::Error::other(format!("row {}, column `{}`: {cause}", row + 1, schema.field(column.into()).name()))
        };
        sheet.write_string(row, column, text).map(drop).map_err(refused)
    };
    if options.header {
        (0..).zip(schema.fields()).try_for_each(|(column, field)| put(0, column, field.name()))?;
    }
    let (mut first_row, mut scratch) = (u32::from(options.header), String::new());
    for batch in batches {
        for (column, values) in (0..).zip(&loaded(batch)?) {
            let values = Renderer::new(values);
            for row in 0..batch_len(batch) {
                put(first_row + row as u32, column, values.text(row, &mut scratch).unwrap_or_default())?;
            }
        }
        first_row += batch_len(batch) as u32;
    }
    out.write_all(&workbook.save_to_buffer().map_err(io::Error::other)?)
}
