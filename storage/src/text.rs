//! A file as a stream of text, in any encoding.

use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use hil_locations::archive::Unpacked;

use crate::charset::Charset;
use crate::{Error, Result};

/// How some binary files start, which Hadoop leaves without an extension.
const MAGIC: [(&str, &str, &str); 4] = [
    ("SEQ\x06", "a SequenceFile", "seq"),
    ("RCF\x01", "an RCFile", "rc"),
    ("PAR1\x15", "Parquet", "parquet"),
    ("ORC", "ORC", "orc"),
];

pub(crate) const MAX_ROW_BYTES: usize = 16 << 20;

const READ_BYTES: usize = 1 << 18;

/// A window on a file's text, which moves forwards.
pub(crate) struct Text {
    bytes: Unpacked,
    charset: Charset,
    decoder: Decoder,
    pub window: String,
    lines_before: usize,
    pub has_ended: bool,
    /// What stands in the way of reading past the window.
    fault: Option<Error>,
}

impl Text {
    /// A byte-order mark outranks `encoding`.
    pub fn new(bytes: Unpacked, encoding: Option<&str>) -> Result<Self> {
        let charset = Charset::named(encoding)?;
        let decoder = if let Charset::Standard(encoding) = charset { encoding } else { UTF_8 }.new_decoder();
        Ok(Self { bytes, charset, decoder, window: String::new(), lines_before: 0, has_ended: false, fault: None })
    }

    /// A header such as `ORCID` goes on as text, and a format's mark does not.
    fn is_marked(&self, mark: &str) -> bool {
        let rest = self.window.strip_prefix(mark).filter(|_| self.lines_before == 0);
        rest.is_some_and(|rest| {
            mark.ends_with(char::is_control) || rest.is_empty() || rest.chars().take(3).any(char::is_control)
        })
    }

    /// Reads on until the window has at least `size` bytes, or the file ends.
    pub fn fill(&mut self, size: usize) -> Result<()> {
        self.read_ahead(size);
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// As [`Self::fill`], but a fault waits for the next call of that, so that those in the window can come first.
    pub fn read_ahead(&mut self, size: usize) {
        if self.fault.is_none() {
            self.fault = self.read_up_to(size).err();
            self.has_ended &= self.fault.is_none();
        }
    }

    fn read_up_to(&mut self, size: usize) -> Result<()> {
        let (mut bytes, mut text) = (Vec::with_capacity(READ_BYTES), String::new());
        while self.window.len() < size && !self.has_ended {
            bytes.clear();
            text.clear();
            let read = self.bytes.by_ref().take(READ_BYTES as u64).read_to_end(&mut bytes).map_err(Error::from);
            self.has_ended = read == Ok(0);
            if self.charset.is_ebcdic() {
                bytes = self.charset.decode(&bytes).unwrap_or_default().into_bytes();
            }
            text.reserve(self.decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
            let (outcome, _) = self.decoder.decode_to_string_without_replacement(&bytes, &mut text, self.has_ended);
            let nul = memchr::memchr(0, text.as_bytes());
            self.window.push_str(&text[..nul.unwrap_or(text.len())]);
            read.map_err(|error| error.at(self.place(self.window.len())))?;
            if self.window.starts_with("PK\x03\x04") {
                return Err(Error::new("this is a workbook or a zip archive, and not text")
                    .hint("`format: 'xlsx'` reads a workbook, and an archive's name must end in `.zip`"));
            } else if nul.is_some() || outcome != DecoderResult::InputEmpty {
                if let Some((_, name, format)) = MAGIC.iter().find(|(start, ..)| self.is_marked(start)) {
                    return Err(Error::new(format!("this is {name}, and not text"))
                        .hint(format!("say so with `format: '{format}'`")));
                }
                return Err(Error::new(format!("these bytes are not {} text", self.decoder.encoding().name()))
                    .at(self.place(self.window.len()))
                    .hint("name the file's encoding, as in `with (encoding: 'windows-1252')` or `'utf-16le'`"));
            }
        }
        Ok(())
    }

    /// Reads about `size` bytes, and at least one whole line. False at the end of the file.
    pub fn fill_lines(&mut self, size: usize) -> Result<bool> {
        self.read_ahead(size);
        while self.whole_lines().is_empty() && !self.has_ended {
            if self.window.len() >= MAX_ROW_BYTES {
                return Err(self.row_too_long());
            }
            self.fill(2 * self.window.len().max(1))?;
        }
        Ok(!self.window.is_empty())
    }

    pub fn row_too_long(&self) -> Error {
        let error = Error::new(format!("this row is longer than {} MB", MAX_ROW_BYTES >> 20));
        error.at(self.place(0)).hint("if the file is not delimited text, name its format with `format:`")
    }

    /// The window up to its last line end, or all of it at the end of the file.
    pub fn whole_lines(&self) -> &str {
        // A `\r` at the very end may be half of a line end.
        let known = self.window.strip_suffix('\r').unwrap_or(&self.window);
        let end = memchr::memrchr2(b'\n', b'\r', known.as_bytes()).map_or(0, |last| last + 1);
        if self.has_ended { &self.window } else { &self.window[..end] }
    }

    /// Moves the start of the window to `offset` in it.
    pub fn advance(&mut self, offset: usize) {
        self.lines_before = self.line(offset) - 1;
        self.window.drain(..offset);
    }

    pub fn line(&self, offset: usize) -> usize {
        self.lines_before + line_number(self.window.as_bytes(), offset)
    }

    /// Of offsets that are in order.
    pub fn lines(&self, offsets: &[usize]) -> Vec<usize> {
        let (mut line, mut counted) = (self.line(0), 0);
        let next = |&offset: &usize| {
            line += line_number(&self.window.as_bytes()[counted..], offset - counted) - 1;
            counted = offset;
            line
        };
        offsets.iter().map(next).collect()
    }

    pub fn place(&self, offset: usize) -> String {
        format!("line {}", self.line(offset))
    }
}

/// As UTF-8.
impl Read for Text {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.fill(bytes.len() + 1)?;
        // A `\r` stays with its `\n`, for the count of lines.
        let count = self.window.floor_char_boundary(bytes.len());
        let count = count - usize::from(count > 1 && self.window.as_bytes()[count - 1..].starts_with(b"\r\n"));
        bytes[..count].copy_from_slice(&self.window.as_bytes()[..count]);
        self.advance(count);
        Ok(count)
    }
}

/// Whichever line ends the text uses.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

/// The line that `offset` is on, from 1, whichever line ends the text uses.
pub(crate) fn line_number(text: &[u8], offset: usize) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', &text[..offset]).filter(|&end| text.get(end + 1) != Some(&b'\n'));
    1 + memchr::memchr_iter(b'\n', &text[..offset]).count() + lone_returns.count()
}
