//! Files that have one record to a line, read as bytes.

use std::io::Read;
use std::ops::Range;

use hil_columns::BATCH_ROWS;
use rayon::prelude::*;

use crate::Error;

const WINDOW_BYTES: usize = 8 << 20;
const MAX_LINE_BYTES: usize = 64 << 20;

/// What `convert` makes of each batch of lines, in order. It is also given the first line of all.
///
/// If `is_quoted`, a line goes on while a double quote is open.
pub fn read<T: Send, E: From<Error> + Send>(
    mut source: impl Read,
    name: &str,
    is_quoted: bool,
    convert: impl Fn(&[&[u8]], &[u8]) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let (mut window, mut converted, mut lines_before, mut first) = (Vec::new(), Vec::new(), 0, Vec::new());
    loop {
        let fault = |error: Error, line: usize| E::from(error.in_file(name).at(format!("line {}", line + 1)));
        let read = source.by_ref().take(WINDOW_BYTES as u64).read_to_end(&mut window);
        let has_ended = read.map_err(|cause| fault(cause.into(), lines_before))? < WINDOW_BYTES;
        let (ranges, used, line_count) = split(&window, is_quoted, has_ended);
        let lines: Vec<&[u8]> = ranges.into_iter().map(|range| &window[range]).collect();
        if let Some(line) = lines.first().filter(|_| converted.is_empty()) {
            first = line.to_vec();
        }
        let batches = lines.par_chunks(BATCH_ROWS).map(|lines| convert(lines, &first));
        for batch in batches.collect::<Vec<_>>() {
            converted.push(batch?);
        }
        lines_before += line_count;
        window.drain(..used);
        match window.len() {
            0 if has_ended => return Ok(converted),
            _ if has_ended => {
                return Err(fault(Error::new("a quote opens a cell here and is never closed"), lines_before));
            }
            MAX_LINE_BYTES.. => {
                return Err(fault(
                    Error::new(format!("this row is longer than {} MB", MAX_LINE_BYTES >> 20)),
                    lines_before,
                ));
            }
            _ => {}
        }
    }
}

/// The whole records, the bytes that they take with their line ends, and how many lines that is.
fn split(bytes: &[u8], is_quoted: bool, has_ended: bool) -> (Vec<Range<usize>>, usize, usize) {
    let (mut records, mut start, mut scanned, mut is_open, mut lines) = (Vec::new(), 0, 0, false, (0, 0));
    for end in memchr::memchr2_iter(b'\n', b'\r', bytes).chain(has_ended.then_some(bytes.len())) {
        // A `\r` at the very end may be half of a line end.
        if end < scanned || end == bytes.len() && start == end || !has_ended && bytes[end..] == *b"\r" {
            continue;
        }
        is_open ^= is_quoted && memchr::memchr_iter(b'"', &bytes[scanned..end]).count() % 2 == 1;
        scanned = bytes.len().min(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 });
        lines.1 += 1;
        if !is_open {
            records.push(start..end);
            (start, lines.0) = (scanned, lines.1);
        }
    }
    (records, start, lines.0)
}

/// The cells of a line as Piggybank divides it: a quote opens and closes anywhere, and not only at the start of a cell.
pub fn quoted_cells(line: &[u8], delimiter: u8) -> Vec<Vec<u8>> {
    let (mut cells, mut cell, mut is_open, mut bytes) =
        (Vec::new(), Vec::new(), false, line.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' if !is_open || bytes.next_if_eq(&b'"').is_none() => is_open = !is_open,
            b'\r' => cell.extend((bytes.peek() != Some(&b'\n')).then_some(b'\n')),
            _ if byte == delimiter && !is_open => cells.push(std::mem::take(&mut cell)),
            _ => cell.push(byte),
        }
    }
    cells.push(cell);
    cells
}
