//! gzip, bzip2 and zstd: known by their content when read, and by the file's name when written.

use std::io::{self, BufRead, BufReader, Read, Take, Write};
use std::path::Path;

use bzip2::bufread::MultiBzDecoder;
use bzip2::write::BzEncoder;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::expansion::check_archive;
use crate::{Error, Result};

/// What a compressor gives depends on how its input is cut, so it gets pieces of one size.
const PIECE_BYTES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum Archive {
    Gzip,
    Bzip2,
    Zstd,
}

impl Archive {
    pub fn named(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Self::Gzip),
            "bz2" => Some(Self::Bzip2),
            "zst" => Some(Self::Zstd),
            _ => None,
        }
    }

    fn starting(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => Some(Self::Bzip2),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// The limit of the `Take` counts down what has been read.
type Counted = Take<BufReader<Box<dyn Read>>>;

enum Source {
    Plain(Counted),
    Gzip(Box<MultiGzDecoder<Counted>>),
    Bzip2(Box<MultiBzDecoder<Counted>>),
    Zstd(Box<zstd::Decoder<'static, Counted>>),
}

/// A file's bytes, unpacked if it is an archive.
pub struct Unpacked {
    source: Source,
    /// How many bytes have come out.
    expanded: u64,
}

impl Unpacked {
    pub fn new(source: Box<dyn Read>) -> Result<Self> {
        let mut source = BufReader::new(source).take(u64::MAX);
        let source = match Archive::starting(source.fill_buf()?) {
            None => Source::Plain(source),
            Some(Archive::Gzip) => Source::Gzip(Box::new(MultiGzDecoder::new(source))),
            Some(Archive::Bzip2) => Source::Bzip2(Box::new(MultiBzDecoder::new(source))),
            Some(Archive::Zstd) => Source::Zstd(Box::new(zstd::Decoder::with_buffer(source)?)),
        };
        Ok(Self { source, expanded: 0 })
    }

    pub fn is_archive(&self) -> bool {
        !matches!(self.source, Source::Plain(_))
    }
}

impl Read for Unpacked {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (kind, count, unread) = match &mut self.source {
            Source::Plain(source) => return source.read(bytes),
            Source::Gzip(archive) => ("gzip", archive.read(bytes), archive.get_ref().limit()),
            Source::Bzip2(archive) => ("bzip2", archive.read(bytes), archive.get_ref().limit()),
            Source::Zstd(archive) => ("zstd", archive.read(bytes), archive.get_ref().limit()),
        };
        let count = count.map_err(|error| {
            Error::new(format!("the {kind} archive is cut off or damaged ({error})")).hint("fetch the file again")
        })?;
        self.expanded += count as u64;
        check_archive(u64::MAX - unread, self.expanded)
            .map_err(|error| error.hint("if that is right, unpack it first"))?;
        Ok(count)
    }
}

enum Sink<W: Write> {
    Plain(W),
    Gzip(Box<GzEncoder<W>>),
    Bzip2(BzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
}

/// A buffered writer that compresses, if a file's name asks for that.
pub struct Packer<W: Write> {
    sink: Sink<W>,
    pending: Vec<u8>,
}

impl<W: Write> Packer<W> {
    pub fn new(out: W, path: &Path) -> io::Result<Self> {
        let sink = match Archive::named(path) {
            None => Sink::Plain(out),
            Some(Archive::Gzip) => Sink::Gzip(Box::new(GzEncoder::new(out, flate2::Compression::fast()))),
            Some(Archive::Bzip2) => Sink::Bzip2(BzEncoder::new(out, bzip2::Compression::default())),
            Some(Archive::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Sink::Zstd(encoder)
            }
        };
        Ok(Self { sink, pending: Vec::new() })
    }

    fn pass_on(&mut self) -> io::Result<()> {
        let out: &mut dyn Write = match &mut self.sink {
            Sink::Plain(out) => out,
            Sink::Gzip(out) => out,
            Sink::Bzip2(out) => out,
            Sink::Zstd(out) => out,
        };
        out.write_all(&self.pending).map(|()| self.pending.clear())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.pass_on()?;
        let mut out = match self.sink {
            Sink::Plain(out) => out,
            Sink::Gzip(out) => out.finish()?,
            Sink::Bzip2(out) => out.finish()?,
            Sink::Zstd(out) => out.finish()?,
        };
        out.flush().map(|()| out)
    }
}

impl<W: Write> Write for Packer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Sink::Plain(out) = &mut self.sink
            && self.pending.is_empty()
            && bytes.len() >= PIECE_BYTES
        {
            return out.write(bytes);
        }
        let taken = bytes.len().min(PIECE_BYTES - self.pending.len());
        self.pending.extend_from_slice(&bytes[..taken]);
        if self.pending.len() == PIECE_BYTES {
            self.pass_on()?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
