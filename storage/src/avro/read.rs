//! Reading Avro. `arrow-avro` decodes the rows, a block at a time, once that is unpacked here.
//!
//! Given a whole file, it takes one that is cut off for a shorter one, and unpacks without a limit.

use std::io::{BufRead, BufReader, Read};

use arrow::array::RecordBatch;
use arrow::compute::BatchCoalescer;
use arrow_avro::reader::ReaderBuilder;
use hil_columns::BATCH_ROWS;
use hil_locations::expansion::check_table;

use super::{MARKER, MARKER_BYTES, header_with, push_count};
use crate::typed::Typed;
use crate::{Error, Location, Result};

/// Packed or not.
const MAX_BLOCK_BYTES: u64 = 1 << 30;

/// About what a value takes in memory, even one that takes nothing in the file.
const LEAST_VALUE_BYTES: u64 = 4;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("Avro", cause)
}

fn too_large() -> Error {
    Error::new(format!("a block of this Avro file takes over {} MB", MAX_BLOCK_BYTES >> 20))
        .hint("if the file is not damaged, write it with smaller blocks")
}

struct Source<R> {
    bytes: R,
    /// How many have been read.
    count: u64,
}

impl<R: BufRead> Source<R> {
    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if count > MAX_BLOCK_BYTES {
            return Err(too_large());
        } else if (&mut self.bytes).take(count).read_to_end(&mut bytes)? < count as usize {
            return Err(damaged("it ends inside a block"));
        }
        self.count += count;
        Ok(bytes)
    }

    fn long(&mut self) -> Result<i64> {
        let mut zigzag = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.bytes(1)?[0];
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        Err(damaged("a number has no end"))
    }

    fn counted_bytes(&mut self) -> Result<Vec<u8>> {
        let count = u64::try_from(self.long()?).map_err(|_| damaged("a length is negative"))?;
        self.bytes(count)
    }
}

struct Blocks<R> {
    source: Source<R>,
    codec: String,
    marker: Vec<u8>,
    /// That of a file with the same schema, and no compression.
    header: Vec<u8>,
    /// What the blocks so far have taken.
    unpacked: u64,
}

impl<R: BufRead> Blocks<R> {
    fn new(bytes: R) -> Result<Self> {
        let (mut source, mut codec, mut schema) = (Source { bytes, count: 0 }, "null".to_owned(), Vec::new());
        if source.bytes(4)? != b"Obj\x01" {
            return Err(damaged("it does not start as one"));
        }
        while let entries @ (..=-1 | 1..) = source.long()? {
            if entries < 0 {
                source.long()?;
            }
            for _ in 0..entries.unsigned_abs() {
                match (&source.counted_bytes()?[..], source.counted_bytes()?) {
                    (b"avro.codec", value) => codec = String::from_utf8_lossy(&value).into_owned(),
                    (b"avro.schema", value) => schema = value,
                    _ => {}
                }
            }
        }
        let marker = source.bytes(MARKER_BYTES as u64)?;
        Ok(Self { source, codec, marker, header: header_with("null", &schema), unpacked: 0 })
    }

    /// The rows of the next block, each of which has `width` plain values.
    fn next(&mut self, width: u64) -> Result<Option<RecordBatch>> {
        while !self.source.bytes.fill_buf()?.is_empty() {
            let rows = usize::try_from(self.source.long()?).map_err(damaged)?;
            let packed = self.source.counted_bytes()?;
            if self.source.bytes(MARKER_BYTES as u64)? != self.marker {
                return Err(damaged("a block has the wrong marker"));
            } else if rows == 0 {
                continue;
            }
            let block = unpack(&self.codec, packed)?;
            let least = (rows as u64).saturating_mul(width * LEAST_VALUE_BYTES);
            self.unpacked = self.unpacked.saturating_add(least.max(block.len() as u64));
            check_table(self.source.count, self.unpacked)?;

            let mut start = self.header.clone();
            [rows, block.len()].into_iter().for_each(|count| push_count(&mut start, count));
            let file = Read::chain(&start[..], &block[..]).chain(&MARKER[..]);
            let mut reader = ReaderBuilder::new().with_batch_size(rows).build(file).map_err(damaged)?;
            let batch = reader.next().transpose().map_err(damaged)?.filter(|batch| batch.num_rows() == rows);
            return batch.map(Some).ok_or_else(|| damaged("a block has too few rows"));
        }
        Ok(None)
    }
}

fn unpack(codec: &str, packed: Vec<u8>) -> Result<Vec<u8>> {
    let decoder: Box<dyn Read> = match codec {
        "null" | "" => return Ok(packed),
        "snappy" => return unpack_snappy(&packed),
        "deflate" => Box::new(flate2::bufread::DeflateDecoder::new(&packed[..])),
        "bzip2" => Box::new(bzip2::bufread::BzDecoder::new(&packed[..])),
        "xz" => Box::new(liblzma::bufread::XzDecoder::new(&packed[..])),
        "zstandard" => Box::new(zstd::Decoder::with_buffer(&packed[..])?),
        other => return Err(Error::new(format!("the Avro codec '{}' is not supported", other.escape_debug()))),
    };
    let mut block = Vec::new();
    let count = decoder.take(MAX_BLOCK_BYTES).read_to_end(&mut block).map_err(damaged)?;
    if count as u64 == MAX_BLOCK_BYTES { Err(too_large()) } else { Ok(block) }
}

fn unpack_snappy(packed: &[u8]) -> Result<Vec<u8>> {
    let (packed, expected) = packed.split_last_chunk().ok_or_else(|| damaged("a block has no checksum"))?;
    if snap::raw::decompress_len(packed).map_err(damaged)? as u64 > MAX_BLOCK_BYTES {
        return Err(too_large());
    }
    let (block, mut checksum) =
        (snap::raw::Decoder::new().decompress_vec(packed).map_err(damaged)?, flate2::Crc::new());
    checksum.update(&block);
    if checksum.sum() == u32::from_be_bytes(*expected) {
        Ok(block)
    } else {
        Err(damaged("a block has the wrong checksum"))
    }
}

pub(crate) fn open(location: &Location) -> Result<Typed> {
    let mut blocks = Blocks::new(BufReader::new(location.bytes()?))?;
    let unusable = |cause| Error::new(format!("its schema cannot be used: {cause}"));
    let schema = ReaderBuilder::new().build(&blocks.header[..]).map_err(unusable)?.schema();
    let (mut runs, width) = (BatchCoalescer::new(schema.clone(), BATCH_ROWS), schema.flattened_fields().len().max(1));
    let mut next = move || {
        while !runs.has_completed_batch() {
            let Some(block) = blocks.next(width as u64)? else {
                runs.finish_buffered_batch()?;
                break;
            };
            runs.push_batch(block)?;
        }
        Ok(runs.next_completed_batch())
    };
    Ok(Typed::new(schema, std::iter::from_fn(move || next().transpose())))
}
