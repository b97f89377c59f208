//! Hadoop's compression codecs.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};

use hil_locations::expansion::check_archive;

use super::wire::{Wire, fault, length};
use crate::limits::MAX_RECORD_BYTES;
use crate::{Error, Result};

/// The class of what [`pack`] does. Every Hadoop reads it with no native library.
pub const DEFAULT_CLASS: &str = "org.apache.hadoop.io.compress.DefaultCodec";

/// Neither Snappy nor LZ4 can make more of one byte.
const MAX_BLOCK_EXPANSION: usize = 256;

#[derive(Clone, Copy)]
enum Kind {
    Zlib,
    Gzip,
    Bzip2,
    Zstd,
    Snappy,
    Lz4,
}

/// It counts what it has unpacked of one file.
pub struct Codec {
    kind: Kind,
    packed: u64,
    unpacked: u64,
}

impl Codec {
    pub fn of_class(class: &str) -> Result<Self> {
        let kind = match class.rsplit('.').next() {
            Some("DefaultCodec" | "DeflateCodec") => Kind::Zlib,
            Some("GzipCodec") => Kind::Gzip,
            Some("BZip2Codec") => Kind::Bzip2,
            Some("ZStandardCodec") => Kind::Zstd,
            Some("SnappyCodec") => Kind::Snappy,
            Some("Lz4Codec") => Kind::Lz4,
            _ => return Err(unsupported(class)),
        };
        Ok(Self { kind, packed: 0, unpacked: 0 })
    }

    pub fn unpack(&mut self, packed: &[u8]) -> Result<Vec<u8>> {
        let bytes = match self.kind {
            Kind::Zlib => whole(flate2::bufread::ZlibDecoder::new(packed)),
            Kind::Gzip => whole(flate2::bufread::MultiGzDecoder::new(packed)),
            Kind::Bzip2 => whole(bzip2::bufread::MultiBzDecoder::new(packed)),
            Kind::Zstd => whole(zstd::Decoder::with_buffer(packed)?),
            Kind::Snappy | Kind::Lz4 => whole(Blocks::new(self.kind, packed)),
        }?;
        (self.packed, self.unpacked) = (self.packed + packed.len() as u64, self.unpacked + bytes.len() as u64);
        check_archive(self.packed, self.unpacked)
            .map_err(|error| error.hint("if that is right, write it again without compression"))?;
        Ok(bytes)
    }
}

fn unsupported(codec: &str) -> Error {
    Error::new(format!("the codec `{}` is not supported", codec.escape_debug()))
        .hint("hil reads deflate, gzip, bzip2, Zstandard, Snappy and LZ4")
}

fn too_large() -> Error {
    fault(format!("a block unpacks to over {} MB", MAX_RECORD_BYTES >> 20))
}

fn whole(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_RECORD_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Hadoop frames Snappy and LZ4 itself: a block's length, and then its chunks, each after its own.
struct Blocks<R> {
    kind: Kind,
    source: R,
    /// How many bytes of the open block are yet to be unpacked.
    missing: usize,
    chunk: VecDeque<u8>,
}

impl<R: BufRead> Blocks<R> {
    fn new(kind: Kind, source: R) -> Self {
        Self { kind, source, missing: 0, chunk: VecDeque::new() }
    }

    fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.source.by_ref().take(count as u64).read_to_end(&mut bytes)?;
        if bytes.len() < count { Err(fault("a compressed block is cut off")) } else { Ok(bytes) }
    }

    fn length(&mut self) -> Result<usize> {
        let length = length(self.bytes(4)?.as_slice().int()?)?;
        if length > MAX_RECORD_BYTES { Err(too_large()) } else { Ok(length) }
    }

    /// `false` at the end.
    fn advance(&mut self) -> Result<bool> {
        if self.missing == 0 {
            // As in Hadoop, an empty block ends the stream.
            self.missing = if self.source.fill_buf()?.is_empty() { 0 } else { self.length()? };
            if self.missing == 0 {
                return Ok(false);
            }
        }
        let packed = self.length().and_then(|count| self.bytes(count))?;
        let mut chunk = vec![0; self.missing.min(packed.len().saturating_mul(MAX_BLOCK_EXPANSION))];
        let count = match self.kind {
            Kind::Snappy => snap::raw::Decoder::new().decompress(&packed, &mut chunk).map_err(fault),
            _ => lz4_flex::decompress_into(&packed, &mut chunk).map_err(fault),
        }?;
        chunk.truncate(count);
        (self.missing, self.chunk) = (self.missing - count, chunk.into());
        Ok(true)
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() && self.advance()? {}
        self.chunk.read(buffer)
    }
}

/// The bytes of a text file that Hadoop wrote, whose extension names its codec.
pub fn open(path: &std::path::Path) -> Result<Box<dyn Read>> {
    let raw = || crate::open_raw(path).map(io::BufReader::new);
    Ok(match path.extension().and_then(|extension| extension.to_str()) {
        Some("deflate") => Box::new(flate2::bufread::ZlibDecoder::new(raw()?)),
        Some("snappy") => Box::new(Blocks::new(Kind::Snappy, raw()?)),
        Some("lz4") => Box::new(Blocks::new(Kind::Lz4, raw()?)),
        Some("lzo" | "lzo_deflate") => return Err(unsupported("LZO")),
        _ => Box::new(crate::Location::File(path.to_owned()).bytes()?),
    })
}

pub fn pack(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut out = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    out.write_all(bytes)?;
    Ok(out.finish()?)
}
