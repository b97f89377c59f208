//! Reading one sheet of a workbook.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::ControlFlow;
use std::path::Path;

use calamine::{Data, Reader, SheetVisible, Sheets};
use chrono::{Datelike, NaiveDateTime, NaiveTime, TimeDelta};
use hil_columns::{BATCH_ROWS, Memory};
use hil_locations::expansion::check_archive;

use super::merged::Merged;
use super::padding::Padding;
use crate::grid::{Layout, SAMPLE_ROWS, SampleRow};
use crate::render::Plain;
use crate::{Error, ReadOptions, Result, Table, is_blank};

/// How many times its own size a workbook takes in memory, in the formats that are read whole.
const GROWTH: usize = 16;

pub(super) type Workbook = Sheets<BufReader<File>>;

/// The filled cells of a row, with their columns from 0.
type Cells = Vec<(usize, String)>;

pub(crate) fn read(file: File, options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let mut workbook = open(&file, memory)?;
    let (sheet, sample, warning) = chosen_sheet(&mut workbook, options.sheet.as_deref())?;
    let mut first_column = sample.iter().map(|(_, cells)| cells[0].0).min().unwrap_or(0);
    loop {
        let merged = if sample.is_empty() { Merged::default() } else { Merged::of(&mut workbook, &file, &sheet)? };
        match table(&mut workbook, (&sheet, merged), &sample, first_column, options, memory)? {
            ControlFlow::Break(further_left) => first_column = further_left,
            ControlFlow::Continue(mut table) => {
                table.warnings.extend(warning);
                return Ok(table);
            }
        }
    }
}

/// The first row that holds anything.
pub(crate) fn column_names(file: &File) -> Result<Vec<String>> {
    let (_, sample, _) = chosen_sheet(&mut open(file, &Memory::default())?, None)?;
    Ok(sample.into_iter().take(1).flat_map(|(_, cells)| cells).map(|(_, name)| name).collect())
}

/// A workbook is written whole, with one sheet.
pub(crate) fn refuse_other_sheets(path: &Path) -> Result<()> {
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    match file.and_then(|file| open(&file, &Memory::default()).ok()).map(|workbook| workbook.sheet_names()) {
        Some(names) if names.len() > 1 => {
            Err(Error::new(format!("this workbook has the sheets '{}', and all would be lost", names.join("', '")))
                .hint("name another file"))
        }
        _ => Ok(()),
    }
}

fn open(file: &File, memory: &Memory) -> Result<Workbook> {
    let packed = file.metadata()?.len();
    let mut held = packed as usize * GROWTH;
    if let Ok(mut archive) = zip::ZipArchive::new(file) {
        check_archive(packed, archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))
            .map_err(|error| error.hint("if that is right, save the sheet as CSV"))?;
        // Of an xlsx file, only the texts that its cells share are held.
        if archive.index_for_name("xl/workbook.xml").is_some() {
            held = archive.by_name("xl/sharedStrings.xml").map_or(0, |texts| 2 * texts.size() as usize);
        }
    }
    memory.require(held, "or more to read a workbook")?;
    let start = || file.try_clone().and_then(|mut file| file.rewind().map(|()| BufReader::new(file)));
    Ok(match calamine::Xlsx::new(start()?) {
        Ok(workbook) => Sheets::Xlsx(workbook),
        Err(_) if let Ok(workbook) = calamine::Xls::new(start()?) => Sheets::Xls(workbook),
        Err(_) if let Ok(workbook) = calamine::Xlsb::new(start()?) => Sheets::Xlsb(workbook),
        Err(_) if let Ok(workbook) = calamine::Ods::new(start()?) => Sheets::Ods(workbook),
        Err(calamine::XlsxError::Password) => {
            return Err(Error::new("the workbook is protected by a password").hint("save a copy without one"));
        }
        Err(cause) => return Err(damaged(cause)),
    })
}

/// Breaks off with the column of a cell that is to the left of `first_column`.
fn table(
    workbook: &mut Workbook,
    (sheet, mut merged): (&str, Merged),
    sample: &[(usize, Cells)],
    first_column: usize,
    options: &ReadOptions,
    memory: &Memory,
) -> Result<ControlFlow<usize, Table>> {
    // Rows of a sheet have no length of their own.
    let spread = |cells: Cells, width: usize| {
        let mut texts = vec![String::new(); width.max(cells[cells.len() - 1].0 + 1) - first_column];
        cells.into_iter().for_each(|(column, text)| texts[column - first_column] = text);
        texts
    };
    let width = sample.iter().flat_map(|(_, cells)| cells).map(|(column, _)| column + 1).max().unwrap_or(0);
    let head = sample.iter().map(|(line, cells)| SampleRow { line: *line, cells: spread(cells.clone(), width) });
    let layout = Layout::new(&head.collect::<Vec<_>>(), options)?.without_unnamed_tail();

    let (mut builder, mut bad_rows, mut places) = (layout.builder(BATCH_ROWS, memory), Vec::new(), 0..);
    let mut further_left = None;
    let warning = rows(workbook, sheet, |line, cells| {
        further_left = Some(cells[0].0).filter(|&column| column < first_column);
        if further_left.is_none() && places.next() >= Some(layout.skipped_rows) {
            let mut texts = spread(cells, first_column + layout.width());
            if layout.overflows(texts.iter().map(String::as_str)) {
                let error =
                    Error::new("this row has a filled cell to the right of the header").at(format!("row {line}"));
                bad_rows.push(options.set_aside(
                    error,
                    "give that column a name, clear the cell, or name the header's row with `header:`",
                    texts.join("\t"),
                )?);
            } else if builder.admits(line, texts.iter().map(String::as_str)) {
                merged.fill(line, &mut texts, first_column, layout.names());
                builder.push(texts.iter().map(String::as_str))?;
            }
        }
        Ok(further_left.is_none())
    })?;
    if let Some(column) = further_left {
        return Ok(ControlFlow::Break(column));
    }
    let (batches, oddities) = builder.finish()?;
    let mut table = layout.table(batches, oddities, "row", memory)?;
    table.warnings.extend(warning);
    Ok(ControlFlow::Continue(Table { bad_rows, ..table }))
}

pub(super) fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("this is not a workbook, or is cut off or damaged ({error})"))
        .hint("save it again; if it is really text, say so with `format: 'csv'`")
}

/// A sheet's name, its first rows with their numbers, and a warning.
type Choice = (String, Vec<(usize, Cells)>, Option<Error>);

/// The named sheet, or else the first visible one that holds anything.
fn chosen_sheet(workbook: &mut Workbook, wanted: Option<&str>) -> Result<Choice> {
    let names = workbook.sheet_names();
    let choices = format!("the sheets are '{}'", names.join("', '"));
    let candidates: Vec<String> = if let Some(wanted) = wanted {
        let name = names
            .iter()
            .find(|name| *name == wanted)
            .or_else(|| names.iter().find(|name| name.trim().eq_ignore_ascii_case(wanted)));
        let name = name.or_else(|| names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        vec![name.ok_or_else(|| Error::new(format!("there is no sheet '{wanted}'")).hint(&choices))?.clone()]
    } else {
        let sheets = workbook.sheets_metadata().iter();
        let sheets = sheets
            .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    };
    for name in &candidates {
        let mut sample = Vec::new();
        rows(workbook, name, |line, cells| {
            sample.push((line, cells));
            Ok(sample.len() < SAMPLE_ROWS)
        })?;
        if !sample.is_empty() {
            let warning =
                Error::new(format!("only the sheet '{name}' is read")).hint(format!("choose with `sheet:`; {choices}"));
            return Ok((name.clone(), sample, (candidates.len() > 1).then_some(warning)));
        }
    }
    Ok((candidates.into_iter().next().unwrap_or_default(), Vec::new(), None))
}

/// Gives `each` the rows that hold anything, with their numbers, while it asks for more. Returns warnings.
fn rows(
    workbook: &mut Workbook,
    sheet: &str,
    mut each: impl FnMut(usize, Cells) -> Result<bool>,
) -> Result<Vec<Error>> {
    let (mut cells, mut line, mut flaws) = (Cells::new(), 0, BTreeMap::new());
    let padding = Padding::of(workbook, sheet)?;
    // `None` ends the last row.
    let mut add = |cell: Option<(usize, usize, &Data)>, is_formula: bool| {
        let next = cell.map_or(usize::MAX, |(row, ..)| row + 1);
        if next < line {
            return Err(damaged("its rows are out of order").at(format!("row {next}")));
        } else if next > line && !cells.is_empty() {
            cells.sort_by_key(|(column, _)| *column);
            if !each(line, std::mem::take(&mut cells))? {
                return Ok(false);
            }
        }
        line = next;
        if let Some((row, column, value)) = cell {
            if let Some(flaw) = flaw(value, is_formula) {
                flaws.entry(flaw).or_insert((line, 0)).1 += 1;
            }
            let text = padding.apply((row, column), value, cell_text(value));
            cells.extend(Some((column, text)).filter(|(_, text)| !is_blank(text)));
        }
        Ok(true)
    };
    let mut goes_on = true;
    if let Sheets::Xlsx(workbook) = workbook {
        // A range would be as large as the sheet's farthest stray cell.
        let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
        while goes_on && let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            let (row, column) = cell.pos;
            goes_on = add(Some((row as usize, column as usize, &cell.value.into())), cell.formula.is_some())?;
        }
    } else {
        let range = workbook.worksheet_range(sheet).map_err(damaged)?;
        let ((top, left), mut used) = (range.start().unwrap_or_default(), range.used_cells());
        while goes_on && let Some((row, column, value)) = used.next() {
            goes_on = add(Some((top as usize + row, left as usize + column, value)), false)?;
        }
    }
    if goes_on {
        add(None, false)?;
    }
    let warning = |((what, hint), (row, count)): (Flaw, (usize, usize))| Error {
        hint: hint.map(str::to_owned),
        ..Error::new(format!("{what} ({count} in all)")).at(format!("row {row}"))
    };
    Ok(flaws.into_iter().map(warning).collect())
}

/// What is amiss with some cells, and the remedy.
type Flaw = (&'static str, Option<&'static str>);

fn flaw(value: &Data, is_formula: bool) -> Option<Flaw> {
    match value {
        Data::Error(_) => Some(("cells that hold an error such as #N/A are null", None)),
        Data::Empty if is_formula => {
            Some(("formulas that have no saved result are null", Some("open the file in a spreadsheet, and save it")))
        }
        Data::Float(number) if number.abs() >= 1e15 => Some((
            "numbers of over 15 digits may have been rounded by the spreadsheet",
            Some("if they are identifiers, enter them again as text"),
        )),
        _ => None,
    }
}

/// The crate allows for Excel's 29 February 1900 even in the negative dates of other programs, which have none.
fn day_too_many(time: NaiveDateTime) -> TimeDelta {
    TimeDelta::days(i64::from((time.year(), time.ordinal()) < (1899, 365)))
}

fn cell_text(value: &Data) -> String {
    match value {
        Data::Empty | Data::Error(_) => String::new(),
        Data::Float(number) if number.fract() == 0.0 => Plain(*number).to_string(),
        // A spreadsheet shows 15 digits; the rest is noise from its binary arithmetic.
        Data::Float(number) => Plain(format!("{number:.14e}").parse().unwrap_or(*number)).to_string(),
        Data::DateTime(moment) if moment.is_duration() => {
            let seconds = (moment.as_f64() * 86_400.0).round() as i64;
            let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
            format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(moment) => match moment.as_datetime().map(|time| time - day_too_many(time)) {
            Some(time) if (0.0..1.0).contains(&moment.as_f64()) => time.time().to_string(),
            Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) => format!("{time:?}"),
            None => Plain(moment.as_f64()).to_string(),
        },
        other => other.to_string(),
    }
}
