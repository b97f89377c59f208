//! Writing ORC. The writer of `orc-rust` has no decimals, lists, maps or structs.

use std::collections::BTreeMap;
use std::io::Write;

use arrow::array::BooleanBufferBuilder;
use hil_columns::Batch;
use orc_rust::proto::stream::Kind as Stream;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, CalendarKind, CompressionKind};
use prost::Message;

use super::MAGIC;
use crate::hadoop::datum::{Datum, each_row};
use crate::hadoop::types::{Column, Type};
use crate::{Error, Result};

const STRIPE_BYTES: usize = 64 << 20;
const BLOCK_BYTES: usize = 256 << 10;

/// The start of 2015, which ORC counts seconds from.
const EPOCH: i128 = 1_420_070_400;

/// The version that readers take as free of the known faults of Java's earlier writers.
const WRITER_VERSION: u32 = 6;

/// Values in runs of literals. Finding repeats is left to zlib.
#[derive(Default)]
struct Literals {
    bytes: Vec<u8>,
    /// Where the open run has its count.
    header: Option<usize>,
}

impl Literals {
    /// Where the next value goes.
    fn next(&mut self) -> &mut Vec<u8> {
        let header = self.header.filter(|&header| self.bytes[header] as i8 != i8::MIN).unwrap_or_else(|| {
            self.bytes.push(0);
            self.bytes.len() - 1
        });
        (self.header, self.bytes[header]) = (Some(header), self.bytes[header].wrapping_sub(1));
        &mut self.bytes
    }

    fn of_bits(bits: &mut BooleanBufferBuilder) -> Self {
        let mut own = Self::default();
        bits.finish().values().iter().for_each(|byte| own.next().push(byte.reverse_bits()));
        own
    }
}

fn push_unsigned(mut number: u128, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn push_signed(number: i128, out: &mut Vec<u8>) {
    push_unsigned((number << 1 ^ number >> 127) as u128, out)
}

/// One of the file's types, with its streams in the open stripe.
struct Node {
    ty: Type,
    /// The places of the types that it holds.
    inner: Vec<u32>,
    present: BooleanBufferBuilder,
    truths: BooleanBufferBuilder,
    streams: BTreeMap<Stream, Literals>,
    /// In the whole file.
    values: u64,
    has_null: bool,
}

/// Adds `ty`, and then the types that it holds. Returns its place.
fn add(nodes: &mut Vec<Node>, ty: &Type) -> u32 {
    let (place, [present, truths]) = (nodes.len(), [0; 2].map(BooleanBufferBuilder::new));
    nodes.push(Node {
        ty: ty.clone(),
        inner: Vec::new(),
        present,
        truths,
        streams: BTreeMap::new(),
        values: 0,
        has_null: false,
    });
    nodes[place].inner = match ty {
        Type::Array(element) => vec![add(nodes, element)],
        Type::Map(pair) => pair.iter().map(|ty| add(nodes, ty)).collect(),
        Type::Struct(columns) => columns.iter().map(|column| add(nodes, &column.ty)).collect(),
        _ => Vec::new(),
    };
    place as u32
}

fn push_fields(nodes: &mut [Node], place: usize, fields: &[Datum]) -> Result<()> {
    fields.iter().enumerate().try_for_each(|(number, value)| push(nodes, nodes[place].inner[number] as usize, value))
}

fn push(nodes: &mut [Node], place: usize, value: &Datum) -> Result<()> {
    nodes[place].push(value);
    match nodes[place].ty {
        Type::Timestamp if let Datum::Int(-999_000..0) = value => {
            Err(Error::new("ORC cannot hold a fraction of the last second of 1969").hint("Parquet can"))
        }
        Type::Struct(_) => push_fields(nodes, place, value.items()),
        Type::Map(_) => value.items().iter().try_for_each(|pair| push_fields(nodes, place, pair.items())),
        _ => value.items().iter().try_for_each(|element| push(nodes, place + 1, element)),
    }
}

impl Node {
    fn stream(&mut self, kind: Stream) -> &mut Literals {
        self.streams.entry(kind).or_default()
    }

    /// Leaves out the values that it holds.
    fn push(&mut self, value: &Datum) {
        self.present.append(!value.is_null());
        (self.values, self.has_null) = (self.values + u64::from(!value.is_null()), self.has_null || value.is_null());
        match (value, &self.ty) {
            (Datum::Null, _) | (_, Type::Struct(_)) => {}
            (Datum::List(items), _) => push_unsigned(items.len() as u128, self.stream(Stream::Length).next()),
            (Datum::Bytes(bytes), _) => {
                push_unsigned(bytes.len() as u128, self.stream(Stream::Length).next());
                self.stream(Stream::Data).bytes.extend(bytes);
            }
            (Datum::Float(number), Type::Float) => {
                self.stream(Stream::Data).bytes.extend((*number as f32).to_le_bytes())
            }
            (Datum::Float(number), _) => self.stream(Stream::Data).bytes.extend(number.to_le_bytes()),
            (Datum::Int(number), Type::Boolean) => self.truths.append(*number != 0),
            (Datum::Int(number), Type::TinyInt) => self.stream(Stream::Data).next().push(*number as u8),
            (Datum::Int(number), &Type::Decimal(_, scale)) => {
                push_signed(*number, &mut self.stream(Stream::Data).bytes);
                push_signed(scale.into(), self.stream(Stream::Secondary).next());
            }
            (Datum::Int(micros), Type::Timestamp) => {
                let (seconds, micros) = (micros.div_euclid(1_000_000), micros.rem_euclid(1_000_000));
                // Readers take a second off here, since Java's writer rounds milliseconds towards zero.
                let seconds = seconds + i128::from(seconds < 0 && micros >= 1000);
                push_signed(seconds - EPOCH, self.stream(Stream::Data).next());
                // The low bits say that three zeros follow.
                push_unsigned((micros as u128) << 3 | 2, self.stream(Stream::Secondary).next());
            }
            (Datum::Int(number), _) => push_signed(*number, self.stream(Stream::Data).next()),
        }
    }

    /// Readers expect each stream of a type, even if it is empty.
    fn take_streams(&mut self) -> BTreeMap<Stream, Literals> {
        let kinds: &[Stream] = match &self.ty {
            Type::Struct(_) => &[],
            Type::Array(_) | Type::Map(_) => &[Stream::Length],
            Type::Decimal(..) | Type::Timestamp => &[Stream::Data, Stream::Secondary],
            ty if ty.is_text() || *ty == Type::Binary => &[Stream::Data, Stream::Length],
            _ => &[Stream::Data],
        };
        let mut streams: BTreeMap<_, _> = kinds.iter().map(|&kind| (kind, std::mem::take(self.stream(kind)))).collect();
        let present = Literals::of_bits(&mut self.present);
        streams.extend(self.has_null.then_some((Stream::Present, present)));
        streams.extend((self.ty == Type::Boolean).then(|| (Stream::Data, Literals::of_bits(&mut self.truths))));
        streams
    }

    fn described(&self) -> proto::Type {
        let mut own = proto::Type { subtypes: self.inner.clone(), ..Default::default() };
        match &self.ty {
            Type::Decimal(precision, scale) => {
                (own.precision, own.scale) = (Some((*precision).into()), Some(*scale as u32))
            }
            Type::Varchar(length) | Type::Char(length) => own.maximum_length = Some(*length),
            Type::Struct(columns) => own.field_names = columns.iter().map(|column| column.name.clone()).collect(),
            _ => {}
        }
        own.set_kind(match self.ty {
            Type::Boolean => Kind::Boolean,
            Type::TinyInt => Kind::Byte,
            Type::SmallInt => Kind::Short,
            Type::Int => Kind::Int,
            Type::BigInt => Kind::Long,
            Type::Float => Kind::Float,
            Type::Double => Kind::Double,
            Type::Decimal(..) => Kind::Decimal,
            Type::String => Kind::String,
            Type::Varchar(_) => Kind::Varchar,
            Type::Char(_) => Kind::Char,
            Type::Binary => Kind::Binary,
            Type::Date => Kind::Date,
            Type::Timestamp => Kind::Timestamp,
            Type::Array(_) => Kind::List,
            Type::Map(_) => Kind::Map,
            Type::Struct(_) => Kind::Struct,
        });
        own
    }
}

/// Returns how many bytes it took.
fn write_packed(out: &mut dyn Write, bytes: &[u8]) -> Result<u64> {
    let mut size = 0;
    for block in bytes.chunks(BLOCK_BYTES) {
        let mut packed = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
        packed.write_all(block)?;
        let packed = packed.finish()?;
        let (chunk, is_as_it_was) = if packed.len() < block.len() { (&packed[..], 0) } else { (block, 1) };
        out.write_all(&(chunk.len() << 1 | is_as_it_was).to_le_bytes()[..3])?;
        out.write_all(chunk)?;
        size += 3 + chunk.len() as u64;
    }
    Ok(size)
}

fn write_stripe(out: &mut dyn Write, nodes: &mut [Node], file: &mut proto::Footer) -> Result<()> {
    let rows = nodes[0].present.len() as u64;
    if rows == 0 {
        return Ok(());
    }
    let mut footer = proto::StripeFooter { writer_timezone: Some("UTC".to_owned()), ..Default::default() };
    for (node, column) in nodes.iter_mut().zip(0..) {
        for (kind, stream) in node.take_streams() {
            let length = Some(write_packed(out, &stream.bytes)?);
            footer.streams.push(proto::Stream { kind: Some(kind.into()), column: Some(column), length });
        }
        footer.columns.push(proto::ColumnEncoding {
            kind: Some(proto::column_encoding::Kind::Direct.into()),
            ..Default::default()
        });
    }
    let (data, tail) =
        (footer.streams.iter().map(proto::Stream::length).sum(), write_packed(out, &footer.encode_to_vec())?);
    file.stripes.push(proto::StripeInformation {
        offset: file.content_length,
        index_length: Some(0),
        data_length: Some(data),
        footer_length: Some(tail),
        number_of_rows: Some(rows),
        ..Default::default()
    });
    (file.content_length, file.number_of_rows) =
        (Some(file.content_length() + data + tail), Some(file.number_of_rows() + rows));
    Ok(())
}

pub(crate) fn write(out: &mut dyn Write, columns: &[Column], batches: &[Batch]) -> Result<()> {
    let (mut nodes, mut size, start) = (Vec::new(), 0, Some(MAGIC.len() as u64));
    add(&mut nodes, &Type::Struct(columns.to_vec()));
    let mut footer = proto::Footer {
        header_length: start,
        content_length: start,
        types: nodes.iter().map(Node::described).collect(),
        number_of_rows: Some(0),
        row_index_stride: Some(0),
        calendar: Some(CalendarKind::ProlepticGregorian.into()),
        ..Default::default()
    };
    out.write_all(MAGIC.as_bytes())?;
    each_row(columns, batches, |row| {
        nodes[0].push(&Datum::List(Vec::new()));
        push_fields(&mut nodes, 0, row)?;
        size += row.iter().map(Datum::size).sum::<usize>();
        if size >= STRIPE_BYTES {
            size = 0;
            write_stripe(out, &mut nodes, &mut footer)?;
        }
        Ok(())
    })?;
    write_stripe(out, &mut nodes, &mut footer)?;
    let counts = |node: &Node| proto::ColumnStatistics {
        number_of_values: Some(node.values),
        has_null: Some(node.has_null),
        ..Default::default()
    };
    footer.statistics = nodes.iter().map(counts).collect();
    let postscript = proto::PostScript {
        footer_length: Some(write_packed(out, &footer.encode_to_vec())?),
        compression: Some(CompressionKind::Zlib.into()),
        compression_block_size: Some(BLOCK_BYTES as u64),
        version: vec![0, 12],
        metadata_length: Some(0),
        writer_version: Some(WRITER_VERSION),
        stripe_statistics_length: None,
        magic: Some(MAGIC.to_owned()),
    };
    let postscript = postscript.encode_to_vec();
    Ok(out.write_all(&[&postscript[..], &[postscript.len() as u8]].concat())?)
}
