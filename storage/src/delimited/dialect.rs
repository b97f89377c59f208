//! How a file divides its cells.
//!
//! The delimiter and the header are found together, since a title misleads a sniffer that looks only for the first.

use crate::grid::{SAMPLE_ROWS, SampleRow, find_header};
use crate::is_blank;
use crate::text::line_number;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
}

impl Dialect {
    pub fn reader<R: std::io::Read>(self, text: R) -> csv::Reader<R> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter).buffer_capacity(1 << 16);
        builder.quoting(self.quote.is_some()).quote(self.quote.unwrap_or(b'"')).from_reader(text)
    }

    /// The first rows from `start` on that are not blank, each with the offset of its end.
    pub fn sample(self, text: &str, start: usize) -> (Vec<SampleRow>, Vec<usize>) {
        let mut reader = self.reader(&text.as_bytes()[start..]);
        let (mut rows, mut ends) = (Vec::new(), Vec::new());
        let (mut record, mut offset) = (csv::StringRecord::new(), start);
        while rows.len() < SAMPLE_ROWS && reader.read_record(&mut record).unwrap_or(false) {
            let end = start + reader.position().byte() as usize;
            if !record.iter().all(is_blank) {
                let line = line_number(text.as_bytes(), row_start(text, offset));
                rows.push(SampleRow { line, cells: record.iter().map(str::to_owned).collect() });
                ends.push(end);
            }
            offset = end;
        }
        (rows, ends)
    }

    /// The candidate under which most rows are as wide as the header; of equals, the one that gives most columns.
    pub fn guess(text: &str, candidates: [u8; 4], quote: Option<u8>) -> Self {
        let fit = |&delimiter: &u8| {
            let (sample, _) = Self { delimiter, quote }.sample(text, 0);
            let titles = find_header(&sample);
            let Some((header, rows)) = sample[titles..].split_first().filter(|(header, _)| header.cells.len() > 1)
            else {
                return (false, 0, false, 0);
            };
            let width = header.cells.len();
            let fits =
                |row: &&SampleRow| row.cells.len() >= width && row.cells[width..].iter().all(|cell| is_blank(cell));
            let tenths = (10 * rows.iter().filter(fits).count()).checked_div(rows.len()).unwrap_or(0);
            (true, tenths, titles == 0, width)
        };
        Self { delimiter: candidates.into_iter().rev().max_by_key(fit).unwrap_or(b','), quote }
    }

    /// Where in the text of one record a quote opens and is not properly closed.
    ///
    /// The `csv` crate accepts any quoting, and would let such a cell swallow the rows after it.
    pub fn unclosed_quote(self, record: &str) -> Option<usize> {
        let (bytes, quote) = (record.as_bytes(), self.quote?);
        let is_boundary = |byte: &u8| [self.delimiter, b'\n', b'\r'].contains(byte);
        let mut quotes = memchr::memchr_iter(quote, bytes);
        while let Some(open) = quotes.next() {
            if open > 0 && !is_boundary(&bytes[open - 1]) {
                continue;
            }
            loop {
                let Some(close) = quotes.next() else { return Some(open) };
                if bytes.get(close + 1) == Some(&quote) {
                    quotes.next();
                } else if bytes[close + 1..].iter().find(|&&byte| byte != b' ').is_none_or(is_boundary) {
                    break;
                } else {
                    return Some(open);
                }
            }
        }
        None
    }
}

/// Steps over the line ends that the reader leaves in front of a record.
pub(super) fn row_start(text: &str, offset: usize) -> usize {
    text.len() - text[offset..].trim_start_matches(['\r', '\n']).len()
}

/// The delimiter that a first line such as `sep=;` gives, and where that line ends.
pub(super) fn declared_delimiter(text: &str) -> Option<(u8, usize)> {
    let line = text.split(['\r', '\n']).next()?;
    let declaration = line.trim_matches('"');
    let delimiter =
        declaration.get(..4).filter(|word| word.eq_ignore_ascii_case("sep=")).and(declaration.as_bytes().get(4))?;
    declaration.bytes().skip(4).all(|byte| byte == *delimiter).then_some((*delimiter, line.len()))
}
