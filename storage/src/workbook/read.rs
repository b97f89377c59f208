//! Reading one sheet of a workbook.

use std::io::Cursor;

use calamine::{Data, Reader, SheetVisible, Sheets};
use chrono::NaiveTime;

use crate::grid::{Layout, SAMPLE_ROWS, SampleRow};
use crate::held::Memory;
use crate::render::Plain;
use crate::{Error, ReadOptions, Result, Table, is_blank};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub(crate) fn read(bytes: &[u8], options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?;
    let (cells, mut warnings) = chosen_sheet(&mut workbook, options.sheet.as_deref())?;
    let first_column = cells.iter().map(|cell| cell.column).min().unwrap_or(0);
    let rows = || {
        cells.chunk_by(|a, b| a.row == b.row).map(|cells| {
            let mut texts = vec![""; cells[cells.len() - 1].column - first_column + 1];
            cells.iter().for_each(|cell| texts[cell.column - first_column] = &cell.text);
            (cells[0].row + 1, texts)
        })
    };
    let sample = rows()
        .take(SAMPLE_ROWS)
        .map(|(line, texts)| SampleRow { line, cells: texts.into_iter().map(str::to_owned).collect() });
    let mut sample: Vec<SampleRow> = sample.collect();
    // Rows of a sheet have no length of their own.
    let width = sample.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    sample.iter_mut().for_each(|row| row.cells.resize(width, String::new()));
    let layout = Layout::new(&sample, &options.header, &options.nulls)?.without_unnamed_tail();

    let (mut builder, mut bad_rows) = (layout.builder(rows().count(), memory), Vec::new());
    for (line, texts) in rows().skip(layout.skipped_rows) {
        if !layout.overflows(texts.iter().copied()) {
            builder.push(texts.into_iter())?;
            continue;
        }
        let error = Error::new("this row has a filled cell to the right of the header").at(format!("row {line}"));
        if !options.keep_bad_rows {
            return Err(
                error.hint("give that column a name, or clear the cell; `bad_rows: 'path'` sets such rows aside")
            );
        }
        bad_rows.push((error, texts.join("\t")));
    }
    let batches = builder.finish()?;
    let mut table = layout.table(batches)?;
    table.warnings.append(&mut warnings);
    Ok(Table { bad_rows, ..table })
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("this is not a workbook, or is cut off or damaged ({error})"))
        .hint("save it again; if it is really text, say so with `format: 'csv'`")
}

/// A filled cell; `row` and `column` count from 0.
struct Cell {
    row: usize,
    column: usize,
    text: String,
}

/// The named sheet, or else the first visible one that holds anything.
fn chosen_sheet(workbook: &mut Workbook, wanted: Option<&str>) -> Result<(Vec<Cell>, Vec<Error>)> {
    let names = workbook.sheet_names();
    let choices = format!("the sheets are '{}'", names.join("', '"));
    if let Some(wanted) = wanted {
        let name = names
            .iter()
            .find(|name| *name == wanted)
            .or_else(|| names.iter().find(|name| name.trim().eq_ignore_ascii_case(wanted)));
        let name = name.or_else(|| names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        return cells(workbook, name.ok_or_else(|| Error::new(format!("there is no sheet '{wanted}'")).hint(choices))?);
    }
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet);
    let visible: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    for name in &visible {
        let (cells, mut warnings) = cells(workbook, name)?;
        if !cells.is_empty() {
            if visible.len() > 1 {
                warnings.push(
                    Error::new(format!("only the sheet '{name}' is read"))
                        .hint(format!("choose with `sheet:`; {choices}")),
                );
            }
            return Ok((cells, warnings));
        }
    }
    Ok(Default::default())
}

/// The filled cells of a sheet, in reading order.
fn cells(workbook: &mut Workbook, sheet: &str) -> Result<(Vec<Cell>, Vec<Error>)> {
    let (mut cells, mut failed_rows) = (Vec::new(), Vec::new());
    let mut add = |row: usize, column: usize, value: &Data| {
        failed_rows.extend(matches!(value, Data::Error(_)).then_some(row + 1));
        let text = cell_text(value);
        if !is_blank(&text) {
            cells.push(Cell { row, column, text });
        }
    };
    if let Sheets::Xlsx(workbook) = workbook {
        // A range would be as large as the sheet's farthest stray cell.
        let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
        while let Some(cell) = reader.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            add(row as usize, column as usize, &cell.get_value().clone().into());
        }
    } else {
        let range = workbook.worksheet_range(sheet).map_err(damaged)?;
        let (top, left) = range.start().unwrap_or_default();
        range.used_cells().for_each(|(row, column, value)| add(top as usize + row, left as usize + column, value));
    }
    cells.sort_by_key(|cell| (cell.row, cell.column));
    let warning = failed_rows.first().map(|row| {
        let message = format!("cells that hold an error such as #N/A are null ({} in all)", failed_rows.len());
        Error::new(message).at(format!("row {row}"))
    });
    Ok((cells, warning.into_iter().collect()))
}

fn cell_text(value: &Data) -> String {
    match value {
        Data::Empty | Data::Error(_) => String::new(),
        Data::Float(number) if number.fract() == 0.0 => Plain(*number).to_string(),
        // A spreadsheet shows 15 digits; the rest is noise from its binary arithmetic.
        Data::Float(number) => Plain(format!("{number:.14e}").parse().unwrap_or(*number)).to_string(),
        Data::DateTime(moment) if moment.is_duration() => {
            let seconds = (moment.as_f64() * 86_400.0).round() as i64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds.abs() / 60 % 60, seconds.abs() % 60)
        }
        Data::DateTime(moment) => match moment.as_datetime() {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) => format!("{time:?}"),
            None => Plain(moment.as_f64()).to_string(),
        },
        other => other.to_string(),
    }
}
