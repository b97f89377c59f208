//! Reading delimited text, in parallel pieces.

use std::ops::Range;

use arrow::array::ArrayRef;
use rayon::prelude::*;

use super::dialect::{Dialect, declared_delimiter, row_start};
use crate::grid::Layout;
use crate::input::line_number;
use crate::{Error, Format, ReadOptions, Result, Table, is_blank};

const PIECE_BYTES: usize = 4 << 20;

pub(crate) fn read(text: &str, format: Format, options: &ReadOptions) -> Result<Table> {
    let declared = declared_delimiter(text);
    let dialect = match options.delimiter.or(declared.map(|(delimiter, _)| delimiter)) {
        Some(delimiter) => Dialect { delimiter, quote: options.quote },
        None => Dialect::guess(text, if format == Format::Tsv { *b"\t,;|" } else { *b",\t;|" }, options.quote),
    };
    let start = declared.map_or(0, |(_, end)| end);
    let (sample, ends) = dialect.sample(text, start);
    let layout = Layout::new(&sample, &options.header, &options.nulls)?;
    let body = layout.skipped_rows.checked_sub(1).map_or(start, |header| ends[header]);
    let reader = Reader { text, dialect, layout: &layout, keep_bad_rows: options.keep_bad_rows };
    let header_start = layout.skipped_rows.checked_sub(2).map_or(start, |title| ends[title]);
    if let Some(open) = dialect.unclosed_quote(&text[header_start..body]) {
        let offset = header_start + open;
        return Err(Fault::UnclosedQuote.error(&layout).at(format!("line {}", line_number(text.as_bytes(), offset))));
    }

    // A cut inside a quoted cell shows as an unclosed quote before it; the text is then read in one piece.
    let mut pieces: Vec<Piece> = cut(text, body).into_par_iter().map(|range| reader.piece(range)).collect();
    let doubtful = |piece: &Piece| piece.faults.iter().any(|(fault, _)| *fault == Fault::UnclosedQuote);
    if pieces.len() > 1 && pieces.iter().any(doubtful) {
        pieces = vec![reader.piece(body..text.len())];
    }

    let (mut line, mut counted) = (1, 0);
    let mut bad_rows = Vec::new();
    for (fault, range) in pieces.iter().flat_map(|piece| &piece.faults) {
        line += line_number(&text.as_bytes()[counted..], range.start - counted) - 1;
        counted = range.start;
        let error = fault.error(&layout).at(format!("line {line}"));
        if !options.keep_bad_rows {
            return Err(error);
        }
        bad_rows.push((error, text[range.clone()].trim_end_matches(['\r', '\n']).to_owned()));
    }
    let short_rows: usize = pieces.iter().map(|piece| piece.short_rows).sum();
    let short_warning = pieces.iter().find_map(|piece| piece.first_short_row).map(|offset| {
        let rows = if short_rows == 1 {
            "this row has".to_owned()
        } else {
            format!("{short_rows} rows, of which this is the first, have")
        };
        let line = line_number(text.as_bytes(), offset);
        Error::new(format!("{rows} fewer cells than the header; the missing ones are null")).at(format!("line {line}"))
    });
    let mut table = layout.table(pieces.into_iter().flat_map(|piece| piece.batches).collect())?;
    table.warnings.extend(short_warning);
    Ok(Table { delimiter: Some(dialect.delimiter), bad_rows, ..table })
}

/// Ranges of about [`PIECE_BYTES`] that end at line ends, outside quotes as far as counting them can tell.
fn cut(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let quotes = |range: Range<usize>| memchr::memchr_iter(b'"', &bytes[range]).count();
    let mut pieces = Vec::new();
    while start < bytes.len() {
        let mut end = bytes.len().min(start + PIECE_BYTES);
        let mut seen = quotes(start..end);
        loop {
            let next = memchr::memchr(b'\n', &bytes[end..]).map_or(bytes.len(), |found| end + found + 1);
            seen += quotes(end..next);
            end = next;
            if seen % 2 == 0 || end == bytes.len() {
                break;
            }
        }
        pieces.push(start..end);
        start = end;
    }
    pieces
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    UnclosedQuote,
    TooManyCells(usize),
}

impl Fault {
    fn error(self, layout: &Layout) -> Error {
        let set_aside = "`bad_rows: 'path'` sets such rows aside";
        match self {
            Self::UnclosedQuote => {
                Error::new("a quote opens a cell here and is not closed at the end of it").hint(format!(
                    "close it, doubling any quote inside the cell; `quote: none` turns quoting off, and {set_aside}"
                ))
            }
            Self::TooManyCells(cells) => {
                Error::new(format!("this row has {cells} cells, but the header has {}", layout.width()))
                    .hint(format!("put a cell that holds the delimiter in quotes, or set `delimiter:`; {set_aside}"))
            }
        }
    }
}

#[derive(Default)]
struct Piece {
    batches: Vec<Vec<ArrayRef>>,
    faults: Vec<(Fault, Range<usize>)>,
    short_rows: usize,
    first_short_row: Option<usize>,
}

struct Reader<'a> {
    text: &'a str,
    dialect: Dialect,
    layout: &'a Layout,
    keep_bad_rows: bool,
}

impl Reader<'_> {
    fn piece(&self, range: Range<usize>) -> Piece {
        let text = &self.text[..range.end];
        let (mut piece, mut builder) = (Piece::default(), self.layout.builder());
        let (mut base, mut offset) = (range.start, range.start);
        let (mut reader, mut record) = (self.dialect.reader(&text[base..]), csv::StringRecord::new());
        while (self.keep_bad_rows || piece.faults.is_empty()) && reader.read_record(&mut record).unwrap_or(false) {
            let end = base + reader.position().byte() as usize;
            let start = row_start(&text[..end], std::mem::replace(&mut offset, end));
            if let Some(open) = self.dialect.unclosed_quote(&text[start..end]) {
                // The fault is in one line; what the cell swallowed is read again.
                base = text[start + open..].find(['\r', '\n']).map_or(text.len(), |found| start + open + found);
                (reader, offset) = (self.dialect.reader(&text[base..]), base);
                piece.faults.push((Fault::UnclosedQuote, start..base));
            } else if record.len() > self.layout.width() && self.layout.overflows(record.iter()) {
                piece.faults.push((Fault::TooManyCells(record.len()), start..end));
            } else if !record.iter().all(is_blank) {
                if self.layout.is_short(record.len()) {
                    piece.short_rows += 1;
                    piece.first_short_row.get_or_insert(start);
                }
                builder.push(record.iter());
            }
        }
        Piece { batches: builder.finish(), ..piece }
    }
}
