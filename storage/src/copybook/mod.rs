//! Mainframe files, whose records a COBOL copybook describes.

mod entries;
mod field;
mod layout;
mod records;

use std::io::Read;
use std::path::Path;

use field::Kind;
use hil_columns::Memory;
use layout::Item;

use crate::text::Text;
use crate::{Format, Header, Location, ReadOptions, Result, Table, delimited};

/// No copybook is near this long, so a longer file is something else.
const MAX_BYTES: u64 = 4 << 20;

fn layout(path: &Path) -> Result<Vec<Item>> {
    let read = || {
        let mut bytes = Vec::new();
        crate::open_text(&Location::File(path.to_owned()))?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(crate::Error::new(format!("a copybook may have {} MB at most", MAX_BYTES >> 20)));
        }
        layout::build(entries::parse(&String::from_utf8_lossy(&bytes))?)
    };
    read().map_err(|error| error.in_file(path.display()))
}

/// The columns that hold numbers, and whether each has a fraction.
pub fn numbers(path: &Path) -> Result<Vec<(String, bool)>> {
    let number = |(name, kind): (String, Kind)| match kind {
        Kind::Text => None,
        Kind::Float => Some((name, true)),
        Kind::Number(number) => Some((name, !number.is_integer())),
    };
    Ok(layout::cells(&layout(path)?, true).into_iter().filter_map(number).collect())
}

pub(crate) fn read(
    location: &Location,
    format: Option<Format>,
    copybook: &Path,
    options: &ReadOptions,
    memory: &Memory,
) -> Result<Table> {
    let items = layout(copybook)?;
    let format = match format {
        Some(format @ (Format::Csv | Format::Tsv)) => format,
        None if options.delimiter.is_some() => Format::Csv,
        _ => return records::read(location, format == Some(Format::Variable), &items, options, memory),
    };
    let names = layout::cells(&items, false).into_iter().map(|(name, _)| name).collect();
    let header = if let Header::Line(_) = options.header { options.header.clone() } else { Header::Known(names) };
    let text = Text::new(location.bytes()?, options.encoding.as_deref())?;
    delimited::read(text, format, &ReadOptions { header, ..options.clone() }, memory)
}
