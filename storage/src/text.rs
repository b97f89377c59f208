//! A file as a stream of bytes and of text: standard input, archives and encodings.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};

use bzip2::bufread::MultiBzDecoder;
use encoding_rs::{Decoder, DecoderResult, Encoding};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Location, ReadOptions, Result};

/// An archive may grow to this many times its size, or to [`FREE_EXPANSION`] bytes if that is more.
const MAX_EXPANSION: u64 = 200;
const FREE_EXPANSION: u64 = 1 << 30;

const READ_BYTES: usize = 1 << 18;

/// The limit of the `Take` counts down what has been read.
type Counted = Take<BufReader<Box<dyn Read>>>;

enum Source {
    Plain(Counted),
    Gzip(Box<MultiGzDecoder<Counted>>),
    Bzip2(Box<MultiBzDecoder<Counted>>),
}

pub(crate) struct Bytes {
    source: Source,
    /// How many bytes have come out.
    expanded: u64,
}

/// A file's bytes, unpacked if it is an archive.
pub fn open(location: &Location) -> Result<impl Read + use<>> {
    Bytes::open(location).map_err(|error| error.in_file(location))
}

/// The same, as UTF-8 if a byte-order mark declares UTF-16, and with no such mark.
pub fn open_text(location: &Location) -> Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open(location)?))
}

impl Bytes {
    pub fn open(location: &Location) -> Result<Self> {
        let source: Box<dyn Read> = match location {
            Location::Standard => Box::new(io::stdin()),
            Location::File(path) => Box::new(File::open(path)?),
            Location::Embedded(_, text) => Box::new(text.as_bytes()),
        };
        let mut source = BufReader::new(source).take(u64::MAX);
        let source = match source.fill_buf()? {
            [0x1f, 0x8b, ..] => Source::Gzip(Box::new(MultiGzDecoder::new(source))),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
                Source::Bzip2(Box::new(MultiBzDecoder::new(source)))
            }
            _ => Source::Plain(source),
        };
        Ok(Self { source, expanded: 0 })
    }

    /// Appends some bytes, and says whether there were any left.
    pub fn read_some(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        Ok(self.take(READ_BYTES as u64).read_to_end(bytes)? > 0)
    }
}

impl Read for Bytes {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (kind, count, unread) = match &mut self.source {
            Source::Plain(source) => return source.read(bytes),
            Source::Gzip(archive) => ("gzip", archive.read(bytes), archive.get_ref().limit()),
            Source::Bzip2(archive) => ("bzip2", archive.read(bytes), archive.get_ref().limit()),
        };
        let count = count.map_err(|error| {
            io::Error::other(
                Error::new(format!("the {kind} archive is cut off or damaged ({error})")).hint("fetch the file again"),
            )
        })?;
        self.expanded += count as u64;
        if self.expanded >= ((u64::MAX - unread) * MAX_EXPANSION).max(FREE_EXPANSION) {
            let error = Error::new(format!("the archive expands to over {MAX_EXPANSION} times its size"));
            return Err(io::Error::other(error.hint("if that is right, unpack it first")));
        }
        Ok(count)
    }
}

/// A window on a file's text, which moves forwards.
pub(crate) struct Text {
    bytes: Bytes,
    decoder: Decoder,
    pub window: String,
    lines_before: usize,
    pub has_ended: bool,
    /// What stands in the way of reading past the window.
    fault: Option<Error>,
}

impl Text {
    /// A byte-order mark outranks the `encoding` option.
    pub fn open(location: &Location, options: &ReadOptions) -> Result<Self> {
        let (bytes, label) = (Bytes::open(location)?, options.encoding.as_deref().unwrap_or("utf-8"));
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::new(format!("`{label}` is not a known encoding"))
                .hint("common ones are 'utf-8', 'utf-16le' and 'windows-1252'")
        })?;
        Ok(Self {
            bytes,
            decoder: encoding.new_decoder(),
            window: String::new(),
            lines_before: 0,
            has_ended: false,
            fault: None,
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
            let read = self.bytes.read_some(&mut bytes);
            self.has_ended = read == Ok(false);
            text.reserve(self.decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
            let (outcome, _) = self.decoder.decode_to_string_without_replacement(&bytes, &mut text, self.has_ended);
            let nul = memchr::memchr(0, text.as_bytes());
            self.window.push_str(&text[..nul.unwrap_or(text.len())]);
            read.map_err(|error| error.at(self.place(self.window.len())))?;
            if nul.is_some() || outcome != DecoderResult::InputEmpty {
                return Err(Error::new(format!("these bytes are not {} text", self.decoder.encoding().name()))
                    .at(self.place(self.window.len()))
                    .hint("name the file's encoding, as in `with (encoding: 'windows-1252')` or `'utf-16le'`"));
            }
        }
        Ok(())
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

    pub fn place(&self, offset: usize) -> String {
        format!("line {}", self.line(offset))
    }
}

/// The line that `offset` is on, from 1, whichever line ends the text uses.
pub(crate) fn line_number(text: &[u8], offset: usize) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', &text[..offset]).filter(|&end| text.get(end + 1) != Some(&b'\n'));
    1 + memchr::memchr_iter(b'\n', &text[..offset]).count() + lone_returns.count()
}
