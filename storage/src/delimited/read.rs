//! Reading delimited text, a window at a time and each window in parallel pieces.

use std::ops::Range;

use hil_columns::{Batch, Memory};
use rayon::prelude::*;

use super::dialect::{Dialect, declared_delimiter};
use super::records::{Record, Records};
use crate::grid::{Layout, Oddities, SAMPLE_ROWS};
use crate::text::{MAX_ROW_BYTES, Text, line_number};
use crate::{Error, Format, ReadOptions, Result, Table, is_blank};

const PIECE_BYTES: usize = 1 << 20;
const PIECES_PER_THREAD: usize = 4;

/// The delimiter and the header are looked for in this much of the text.
const HEAD_BYTES: usize = 4 << 20;

pub(crate) fn read(mut text: Text, format: Format, options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let Head { dialect, layout, pads_cells } = read_head(&mut text, format, options)?;
    let (mut batches, mut bad_rows, mut short_rows, mut first_short_line) = (Vec::new(), Vec::new(), 0, None);
    let (mut piece_bytes, mut oddities) = (PIECE_BYTES, Oddities::default());
    while !(text.has_ended && text.window.is_empty()) {
        text.read_ahead((2 * piece_bytes).max(PIECE_BYTES * PIECES_PER_THREAD * rayon::current_num_threads()));
        let lines = text.whole_lines();
        let reader = Reader { text: lines, dialect, layout: &layout, pads_cells, options, memory };
        let piece = |range: Range<usize>| {
            let may_go_on = !(text.has_ended && range.end == lines.len());
            reader.piece(range, may_go_on)
        };
        let pieces = cut(lines, piece_bytes).into_par_iter().with_max_len(1).map(piece).collect::<Result<Vec<_>>>()?;
        let (mut read, mut line, mut counted) = (0, text.line(0), 0);
        for piece in pieces {
            // After a cut inside a quoted cell, the pieces are out of step, and are read again.
            if piece.read.start != read {
                break;
            }
            for (fault, range) in piece.faults {
                line += line_number(&lines.as_bytes()[counted..], range.start - counted) - 1;
                counted = range.start;
                let error = fault.error(&layout).at(format!("line {line}"));
                if !options.keep_bad_rows {
                    return Err(error);
                }
                bad_rows.push((error, lines[range].trim_end_matches(['\r', '\n']).to_owned()));
            }
            first_short_line = first_short_line.or_else(|| Some(text.place(piece.first_short_row?)));
            short_rows += piece.short_rows;
            batches.extend(piece.batches);
            oddities.append(piece.oddities, |offsets| text.lines(offsets));
            read = piece.read.end;
        }
        piece_bytes = if read > 0 { PIECE_BYTES } else { widened(piece_bytes, &mut text)? };
        text.advance(read);
    }
    let mut table = layout.table(batches, oddities, "line", memory)?;
    table.warnings.extend(first_short_line.map(|line| {
        let rows = if short_rows == 1 {
            "this row has".to_owned()
        } else {
            format!("{short_rows} rows, of which this is the first, have")
        };
        Error::new(format!("{rows} fewer cells than the header; the missing ones are null")).at(line)
    }));
    Ok(Table { delimiter: Some(dialect.delimiter), bad_rows, ..table })
}

/// Room for a row that does not end within `bytes`.
fn widened(bytes: usize, text: &mut Text) -> Result<usize> {
    text.fill(0)?;
    if bytes >= MAX_ROW_BYTES {
        return Err(text.row_too_long());
    }
    Ok(4 * bytes)
}

pub(crate) fn column_names(mut text: Text, format: Format) -> Result<Vec<String>> {
    Ok(read_head(&mut text, format, &ReadOptions::default())?.layout.names().to_vec())
}

struct Head {
    dialect: Dialect,
    layout: Layout,
    pads_cells: bool,
}

/// Leaves `text` at the first record.
fn read_head(text: &mut Text, format: Format, options: &ReadOptions) -> Result<Head> {
    let mut bytes = HEAD_BYTES;
    text.fill(bytes)?;
    let is_short = |head: &str, bytes| {
        is_blank(head) || bytes < MAX_ROW_BYTES && line_number(head.as_bytes(), head.len()) <= SAMPLE_ROWS
    };
    while !text.has_ended && is_short(text.whole_lines(), bytes) {
        bytes = widened(bytes, text)?;
        text.fill(bytes)?;
    }
    let head = text.whole_lines();
    let declared = declared_delimiter(head);
    let dialect = match options.delimiter.or(declared.map(|(delimiter, _)| delimiter)) {
        Some(delimiter) => Dialect { delimiter, quote: options.quote },
        None => Dialect::guess(head, if format == Format::Tsv { *b"\t,;|" } else { *b",\t;|" }, options.quote),
    };
    let start = declared.map_or(0, |(_, end)| end);
    let (mut sample, ends) = dialect.sample(head, start);
    for cell in sample.iter_mut().flat_map(|row| &mut row.cells) {
        *cell = options.escaping.unescape(cell).to_owned();
    }
    let (layout, pads_cells) = (Layout::new(&sample, options)?, dialect.pads_cells(head, start));
    let body = layout.skipped_rows.checked_sub(1).map_or(start, |header| ends[header]);
    let header_start = layout.skipped_rows.checked_sub(2).map_or(start, |title| ends[title]);
    let (mut header, mut cells) = (Records::new(dialect, &head[..body], header_start), csv::StringRecord::new());
    if let Some(open) = std::iter::from_fn(|| header.next(&mut cells)).find_map(|record| record.unclosed_quote) {
        return Err(Fault::UnclosedQuote.error(&layout).at(text.place(open)));
    }
    text.advance(body);
    Ok(Head { dialect, layout, pads_cells })
}

/// Ranges of about `size` bytes that end at line ends, outside quotes as far as counting them can tell.
fn cut(text: &str, size: usize) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let quotes = |range: Range<usize>| memchr::memchr_iter(b'"', &bytes[range]).count();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < bytes.len() {
        let mut end = bytes.len().min(start + size);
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
    /// The text that its rows came from.
    read: Range<usize>,
    batches: Vec<Batch>,
    oddities: Oddities,
    faults: Vec<(Fault, Range<usize>)>,
    short_rows: usize,
    first_short_row: Option<usize>,
}

struct Reader<'a> {
    text: &'a str,
    dialect: Dialect,
    layout: &'a Layout,
    pads_cells: bool,
    options: &'a ReadOptions,
    memory: &'a Memory,
}

impl Reader<'_> {
    /// If the text `may_go_on`, a quote that is open at the end of `range` is no fault, and its row is left unread.
    fn piece(&self, range: Range<usize>, may_go_on: bool) -> Result<Piece> {
        let (text, bytes) = (&self.text[..range.end], &self.text.as_bytes()[range.clone()]);
        // A row that is not blank takes two bytes at least, and a wide one a delimiter for each column.
        let rows = line_number(bytes, bytes.len()).min(1 + bytes.len() / self.layout.width().max(2));
        let (mut piece, mut builder) =
            (Piece { read: range.clone(), ..Piece::default() }, self.layout.builder(rows, self.memory));
        let (mut records, mut record) = (Records::new(self.dialect, text, range.start), csv::StringRecord::new());
        while (self.options.keep_bad_rows || piece.faults.is_empty())
            && let Some(Record { range: Range { start, end }, unclosed_quote }) = records.next(&mut record)
        {
            let cells = record.iter().map(|cell| self.content(cell));
            if let Some(open) = unclosed_quote {
                if may_go_on && end == text.len() && end - start < MAX_ROW_BYTES {
                    piece.read.end = start;
                    break;
                }
                // The fault is in one line; what the cell swallowed is read again.
                let end = text[open..].find(['\r', '\n']).map_or(text.len(), |found| open + found);
                records.seek(end);
                piece.faults.push((Fault::UnclosedQuote, start..end));
            } else if record.len() > self.layout.width() && self.layout.overflows(record.iter()) {
                piece.faults.push((Fault::TooManyCells(record.len()), start..end));
            } else if !record.iter().all(is_blank) && builder.admits(start, cells.clone()) {
                if self.layout.is_short(record.len()) {
                    piece.short_rows += 1;
                    piece.first_short_row.get_or_insert(start);
                }
                builder.push(cells)?;
            }
        }
        let (batches, oddities) = builder.finish()?;
        Ok(Piece { batches, oddities, ..piece })
    }

    #[inline]
    fn content<'a>(&self, cell: &'a str) -> &'a str {
        self.options.escaping.unescape(if self.pads_cells { cell.trim_start_matches(' ') } else { cell })
    }
}
