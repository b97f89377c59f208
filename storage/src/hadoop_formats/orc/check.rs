//! `orc-rust` allocates and recurses as far as a file's numbers say, so those are checked first.

use std::fs::File;
use std::io::Read;

use bytes::Bytes;
use hil_locations::expansion::check_archive;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{
    ColumnEncoding, CompressionKind, Footer, PostScript, StripeFooter, StripeInformation, Type, column_encoding, stream,
};
use orc_rust::reader::ChunkReader;
use prost::Message;

use super::runs::{old_run, run};
use super::{MAGIC, damaged};
use crate::hadoop_formats::wire::{Wire, fault, split};
use crate::limits::{MAX_DEPTH, MAX_RECORD_BYTES, too_deep};
use crate::{Error, Result};

/// The most that the three bytes before a chunk can say.
const MAX_BLOCK_BYTES: u64 = 1 << 23;

struct Checker<'a> {
    file: &'a File,
    postscript: PostScript,
}

/// The file's footer, if the file can be trusted so far.
pub(super) fn footer(file: &File) -> Result<Footer> {
    let (mut checker, size) = (Checker { file, postscript: PostScript::default() }, file.len());
    let blamed = |error: Error, offset| if error.hint.is_some() { error } else { damaged(error, offset) };
    let footer = checker.tail().map_err(|error| blamed(error, size))?;
    for stripe in &footer.stripes {
        checker.stripe(stripe, &footer).map_err(|error| blamed(error, stripe.offset()))?;
    }
    Ok(footer)
}

impl Checker<'_> {
    fn bytes(&self, offset: u64, length: u64) -> Result<Bytes> {
        if offset.checked_add(length).is_none_or(|end| end > self.file.len()) {
            return Err(fault("a part lies past its end"));
        }
        Ok(self.file.get_bytes(offset, length)?)
    }

    /// The `length` bytes that end at `end`, which is moved to their start.
    fn before(&self, end: &mut u64, length: u64) -> Result<Bytes> {
        *end = end.checked_sub(length).ok_or_else(|| fault("it has no footer"))?;
        self.bytes(*end, length)
    }

    /// Each chunk of a stream, and whether it is compressed.
    fn chunks<'a>(&self, mut stream: &'a [u8]) -> Result<Vec<(&'a [u8], bool)>> {
        let mut chunks = Vec::new();
        while !stream.is_empty() {
            if self.postscript.compression() == CompressionKind::None {
                return Ok(vec![(stream, false)]);
            }
            let [low, middle, high] = stream.fixed()?;
            let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
            let (chunk, is_packed) = (split(&mut stream, header >> 1)?, header & 1 == 0);
            if is_packed
                && self.postscript.compression() == CompressionKind::Snappy
                && snap::raw::decompress_len(chunk).map_err(fault)? as u64 > MAX_BLOCK_BYTES
            {
                return Err(fault("a chunk is too long"));
            }
            chunks.push((chunk, is_packed));
        }
        Ok(chunks)
    }

    fn unpacked(&self, stream: &[u8]) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        let block = self.postscript.compression_block_size.unwrap_or(MAX_BLOCK_BYTES);
        for (chunk, is_packed) in self.chunks(stream)? {
            match self.postscript.compression() {
                CompressionKind::Zlib if is_packed => {
                    flate2::bufread::DeflateDecoder::new(chunk).take(block).read_to_end(&mut out).map(drop)?
                }
                CompressionKind::Zstd if is_packed => {
                    zstd::Decoder::with_buffer(chunk)?.take(block).read_to_end(&mut out).map(drop)?
                }
                CompressionKind::Snappy if is_packed => {
                    out.extend(snap::raw::Decoder::new().decompress_vec(chunk).map_err(fault)?)
                }
                CompressionKind::Lz4 if is_packed => {
                    out.extend(lz4_flex::decompress(chunk, block as usize).map_err(fault)?)
                }
                _ => out.extend(chunk),
            }
            if out.len() > MAX_RECORD_BYTES {
                return Err(fault("a stream is too long"));
            }
        }
        Ok(out)
    }

    fn tail(&mut self) -> Result<Footer> {
        let mut end = self.file.len();
        let length = self.before(&mut end, 1)?[0];
        let postscript = PostScript::decode(self.before(&mut end, length.into())?).ok();
        self.postscript =
            postscript.filter(|postscript| postscript.magic() == MAGIC).ok_or_else(|| fault("it has no footer"))?;
        if self.postscript.compression_block_size() > MAX_BLOCK_BYTES {
            return Err(fault("its blocks are too long"));
        } else if !matches!(self.postscript.compression.unwrap_or(0), 0..=2 | 4 | 5) {
            return Err(
                Error::new("its compression is not supported").hint("hil reads zlib, Snappy, LZ4 and Zstandard")
            );
        }
        let footer = self.unpacked(&self.before(&mut end, self.postscript.footer_length())?)?;
        let footer = Footer::decode(&footer[..]).map_err(fault)?;
        self.chunks(&self.before(&mut end, self.postscript.metadata_length())?)?;
        if footer.encryption.is_some() {
            return Err(Error::new("it has encrypted columns").hint("hil has no keys, and would read their masks"));
        }
        let rows = footer.stripes.iter().try_fold(0_u64, |rows, stripe| rows.checked_add(stripe.number_of_rows()));
        if rows != Some(footer.number_of_rows()) {
            return Err(fault("the rows of its stripes do not add up"));
        }
        check_tree(&footer, &mut 0, MAX_DEPTH + 2).map(|()| footer)
    }

    fn stripe(&self, stripe: &StripeInformation, file: &Footer) -> Result<()> {
        let size = stripe.index_length().saturating_add(stripe.data_length());
        let footer = self.unpacked(&self.bytes(stripe.offset().saturating_add(size), stripe.footer_length())?)?;
        let footer = StripeFooter::decode(&footer[..]).map_err(fault)?;
        let check = |bytes: u64| check_archive(size, bytes).map_err(|_| fault("a length is more than it can hold"));
        footer.columns.iter().try_for_each(|column| check(u64::from(column.dictionary_size()) * 8))?;
        let mut offset = stripe.offset();
        for stream in &footer.streams {
            let (bytes, column) = (self.bytes(offset, stream.length())?, stream.column() as usize);
            offset += stream.length();
            let is_time = |ty: &Type| matches!(ty.kind(), Kind::Timestamp | Kind::TimestampInstant);
            match (stream.kind(), footer.columns.get(column).zip(file.types.get(column))) {
                (stream::Kind::Length, Some((encoding, ty))) => {
                    let total = self.fold(&bytes, encoding, u64::saturating_add)?;
                    check(total.saturating_mul(if ty.subtypes.is_empty() { 1 } else { 8 }))?;
                }
                // Arrow's writer gives such a time negative nanoseconds, which the crate would take for centuries.
                (stream::Kind::Secondary, Some((encoding, ty))) if is_time(ty) => {
                    if self.fold(&bytes, encoding, u64::max)? >> 3 >= 1_000_000_000 {
                        return Err(Error::new(
                            "a time before 1970 has a fraction of a second that ORC does not allow",
                        )
                        .hint("pyarrow writes such times; round them to seconds there, or write Parquet"));
                    }
                }
                _ => drop(self.chunks(&bytes)?),
            }
        }
        Ok(())
    }

    /// Over a stream of unsigned numbers, from 0.
    fn fold(&self, stream: &[u8], encoding: &ColumnEncoding, step: fn(u64, u64) -> u64) -> Result<u64> {
        let is_old = matches!(encoding.kind(), column_encoding::Kind::Direct | column_encoding::Kind::Dictionary);
        let (bytes, mut total) = (self.unpacked(stream)?, 0);
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            total = if is_old { old_run(&mut rest) } else { run(&mut rest) }?.into_iter().fold(total, step);
        }
        Ok(total)
    }
}

/// Types are listed with each before those that it holds. `next` is the place of this one, and is moved past them.
fn check_tree(footer: &Footer, next: &mut u32, room: usize) -> Result<()> {
    let broken = || fault("its types are not a tree");
    let own = footer.types.get(*next as usize).ok_or_else(broken)?;
    let room = room.checked_sub(1).ok_or_else(|| too_deep().hint("store them with less nesting"))?;
    *next += 1;
    own.subtypes
        .iter()
        .try_for_each(|&inner| if inner == *next { check_tree(footer, next, room) } else { Err(broken()) })
}
