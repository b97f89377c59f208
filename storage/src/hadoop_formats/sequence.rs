//! Hadoop's SequenceFile: pairs of a key and a value.

use std::borrow::Cow;
use std::io::Write;

use arrow::array::AsArray;
use arrow::datatypes::Schema;
use bytes::Bytes;
use hil_columns::Batch;

use super::codec::{self, Codec};
use super::wire::{self, Input, SYNC, SYNC_ESCAPE, Wire, check_used, fault, length, split};
use crate::hadoop::datum::{self, Datum, each_row};
use crate::hadoop::types::{Column, Type, columns_of};
use crate::import::unspelt;
use crate::render::as_texts;
use crate::{Compression, Error, Location, Result, Typed, files};

const PACKAGE: &str = "org.apache.hadoop.io.";

/// How many bytes of records go between two sync markers, and so into a block.
const BLOCK_BYTES: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writable {
    Text,
    Bytes,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    VInt,
    VLong,
    Float,
    Double,
    Null,
}

/// Of those with one type, the first is written.
const WRITABLES: [(Writable, &str, Type); 13] = [
    (Writable::Text, "Text", Type::String),
    (Writable::Bytes, "BytesWritable", Type::Binary),
    (Writable::Bytes, "org.apache.hadoop.hbase.io.ImmutableBytesWritable", Type::Binary),
    (Writable::Boolean, "BooleanWritable", Type::Boolean),
    (Writable::Byte, "ByteWritable", Type::TinyInt),
    (Writable::Short, "ShortWritable", Type::SmallInt),
    (Writable::Int, "IntWritable", Type::Int),
    (Writable::Long, "LongWritable", Type::BigInt),
    (Writable::VInt, "VIntWritable", Type::Int),
    (Writable::VLong, "VLongWritable", Type::BigInt),
    (Writable::Float, "FloatWritable", Type::Float),
    (Writable::Double, "DoubleWritable", Type::Double),
    (Writable::Null, "NullWritable", Type::String),
];

impl Writable {
    fn named(class: &str) -> Result<Self> {
        let found = WRITABLES.iter().find(|(_, name, _)| *name == class.strip_prefix(PACKAGE).unwrap_or(class));
        found.map(|(writable, ..)| *writable).ok_or_else(|| {
            let hint = match class.contains("RCFile") {
                true => "this is an RCFile; say so with `format: 'rc'`",
                false => "hil reads Text, BytesWritable, NullWritable, and the Writables of booleans and numbers",
            };
            Error::new(format!("the class `{}` is not supported", class.escape_debug())).hint(hint)
        })
    }

    fn entry(self) -> &'static (Self, &'static str, Type) {
        static ALL: [(Writable, &str, Type); 13] = WRITABLES;
        ALL.iter().find(|(writable, ..)| *writable == self).unwrap_or(&ALL[0])
    }

    fn read(self, mut bytes: &[u8]) -> Result<Datum> {
        let own = &mut bytes;
        let value = match self {
            Self::Text => Datum::Bytes(wire::counted(own)?.into()),
            Self::Bytes => Datum::Bytes(length(own.int()?).and_then(|count| split(own, count))?.into()),
            Self::Boolean => Datum::Int((own.byte()? != 0).into()),
            Self::Byte => Datum::Int((own.byte()? as i8).into()),
            Self::Short => Datum::Int(i16::from_be_bytes(own.fixed()?).into()),
            Self::Int => Datum::Int(own.int()?.into()),
            Self::Long => Datum::Int(i64::from_be_bytes(own.fixed()?).into()),
            Self::VInt => Datum::Int(i32::try_from(own.vlong()?).map_err(|_| fault("a number is too large"))?.into()),
            Self::VLong => Datum::Int(own.vlong()?.into()),
            Self::Float => Datum::Float(f32::from_be_bytes(own.fixed()?).into()),
            Self::Double => Datum::Float(f64::from_be_bytes(own.fixed()?)),
            Self::Null => Datum::Null,
        };
        check_used(bytes).map(|()| value)
    }

    fn write(self, value: &Datum) -> Result<Vec<u8>> {
        let (mut out, bytes) = (Vec::new(), value.bytes().unwrap_or_default());
        match (self, value) {
            (Self::Null, _) => {}
            (Self::Text, _) => wire::push_counted(bytes, &mut out),
            (Self::Bytes, _) => wire::push_length(bytes.len(), &mut out).map(|()| out.extend(bytes))?,
            (Self::Boolean | Self::Byte, Datum::Int(number)) => out.push(*number as u8),
            (Self::Short, Datum::Int(number)) => out.extend((*number as i16).to_be_bytes()),
            (Self::Int, Datum::Int(number)) => out.extend((*number as i32).to_be_bytes()),
            (Self::Long, Datum::Int(number)) => out.extend((*number as i64).to_be_bytes()),
            (Self::VInt | Self::VLong, Datum::Int(number)) => wire::push_vlong(*number as i64, &mut out),
            (Self::Float, Datum::Float(number)) => out.extend((*number as f32).to_be_bytes()),
            (Self::Double, Datum::Float(number)) => out.extend(number.to_be_bytes()),
            _ => {
                return Err(Error::new(format!("a value is null, which a {} cannot be", self.entry().1))
                    .hint("give it a value with `coalesce(…)`, or store the column as `text(…)`"));
            }
        }
        Ok(out)
    }
}

pub(crate) struct Reader {
    pub input: Input,
    classes: [Writable; 2],
    codec: Option<Codec>,
    is_in_blocks: bool,
    sync: [u8; 16],
    block: Block,
}

/// What is left of one.
#[derive(Default)]
struct Block {
    count: usize,
    /// The sizes of the keys, the keys, the sizes of the values, and the values.
    buffers: [Bytes; 4],
}

impl Reader {
    pub fn open(location: &Location) -> Result<Self> {
        let mut input = Input::new(location.bytes()?, "a SequenceFile");
        let mut header = || {
            let [b'S', b'E', b'Q', version] = input.fixed()? else { return Err(fault("it does not start with `SEQ`")) };
            if !(5..=6).contains(&version) {
                return Err(fault(format!("its version is {version}, and not 5 or 6")));
            }
            let classes = [Writable::named(&input.text()?)?, Writable::named(&input.text()?)?];
            let [is_compressed, is_in_blocks] = input.fixed()?.map(|flag: u8| flag != 0);
            let codec = is_compressed.then(|| Codec::of_class(&input.text()?)).transpose()?;
            (version == 6).then(|| input.metadata()).transpose()?;
            Ok((classes, codec, is_in_blocks, input.fixed()?))
        };
        let (classes, codec, is_in_blocks, sync) = header().map_err(|error| input.blame(error))?;
        Ok(Self { input, classes, codec, is_in_blocks, sync, block: Block::default() })
    }

    pub fn next(&mut self) -> Result<Option<[Datum; 2]>> {
        self.pair().map_err(|error| self.input.blame(error))
    }

    fn unpacked(&mut self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if let Some(codec) = &mut self.codec { codec.unpack(&bytes) } else { Ok(bytes) }
    }

    fn pair(&mut self) -> Result<Option<[Datum; 2]>> {
        while self.block.count == 0 {
            self.block.buffers.iter().try_for_each(|buffer| check_used(buffer))?;
            if !self.input.start_record()? {
                return Ok(None);
            }
            match (self.input.int()?, self.is_in_blocks) {
                (SYNC_ESCAPE, false) => self.input.check_sync(self.sync)?,
                (SYNC_ESCAPE, true) => self.block = self.input.check_sync(self.sync).and_then(|()| self.block())?,
                (_, true) => return Err(fault("a block has no sync marker")),
                (size, false) => return self.record(length(size)?).map(Some),
            }
        }
        self.block.count -= 1;
        let [key_sizes, keys, value_sizes, values] = &mut self.block.buffers;
        let next = |class: Writable, sizes: &mut Bytes, all: &mut Bytes| {
            let (mut rest, mut later) = (&sizes[..], &all[..]);
            let value = class.read(split(&mut later, rest.vlength()?)?)?;
            (*sizes, *all) = (sizes.slice_ref(rest), all.slice_ref(later));
            Ok::<_, Error>(value)
        };
        Ok(Some([next(self.classes[0], key_sizes, keys)?, next(self.classes[1], value_sizes, values)?]))
    }

    fn record(&mut self, size: usize) -> Result<[Datum; 2]> {
        let key_size = length(self.input.int()?)?;
        let value_size = size.checked_sub(key_size).ok_or_else(|| fault("a key is longer than its record"))?;
        let (key, value) = (self.input.bytes(key_size)?, self.input.bytes(value_size)?);
        let value = self.unpacked(value)?;
        Ok([self.classes[0].read(&key)?, self.classes[1].read(&value)?])
    }

    fn block(&mut self) -> Result<Block> {
        let count = self.input.vlength()?;
        let mut buffer = || self.input.counted().and_then(|bytes| self.unpacked(bytes)).map(Bytes::from);
        Ok(Block { count, buffers: [buffer()?, buffer()?, buffer()?, buffer()?] })
    }
}

pub(crate) fn open(location: &Location) -> Result<Typed> {
    let mut reader = Reader::open(location)?;
    let columns = ["key", "value"].into_iter().zip(reader.classes);
    let columns = columns.map(|(name, class)| Column::new(name, class.entry().2.clone())).collect();
    Ok(datum::typed(columns, move || {
        let Some(pair) = reader.next()? else { return Ok(None) };
        let mut texts = pair.iter().zip(reader.classes).filter(|(_, class)| *class == Writable::Text);
        if texts.any(|(text, _)| str::from_utf8(text.bytes().unwrap_or_default()).is_err()) {
            return Err(reader.input.blame(fault("a Text is not UTF-8")));
        }
        Ok(Some(pair.into()))
    }))
}

pub(crate) struct Writer<'a> {
    out: &'a mut dyn Write,
    classes: [Writable; 2],
    compression: Compression,
    /// As those of a [`Block`]. Whole records go in the first.
    buffers: [Vec<u8>; 4],
    count: i64,
}

impl<'a> Writer<'a> {
    pub fn start(out: &'a mut dyn Write, classes: [Writable; 2], compression: Compression) -> Result<Self> {
        let mut header = b"SEQ\x06".to_vec();
        classes
            .iter()
            .for_each(|class| wire::push_counted([PACKAGE, class.entry().1].concat().as_bytes(), &mut header));
        header.extend([compression != Compression::None, compression == Compression::Block].map(u8::from));
        if compression != Compression::None {
            wire::push_counted(codec::DEFAULT_CLASS.as_bytes(), &mut header);
        }
        wire::push_length(0, &mut header)?;
        out.write_all(&[&header[..], &SYNC].concat())?;
        Ok(Self { out, classes, compression, buffers: Default::default(), count: 0 })
    }

    pub fn push(&mut self, key: &Datum, value: &Datum) -> Result<()> {
        let (key, value) = (self.classes[0].write(key)?, self.classes[1].write(value)?);
        let value = if self.compression == Compression::Record { codec::pack(&value)? } else { value };
        let [first, keys, value_sizes, values] = &mut self.buffers;
        if self.compression == Compression::Block {
            wire::push_vlong(key.len() as i64, first);
            wire::push_vlong(value.len() as i64, value_sizes);
            keys.extend(key);
            values.extend(value);
        } else {
            wire::push_length(key.len() + value.len(), first)?;
            wire::push_length(key.len(), first)?;
            first.extend(key.into_iter().chain(value));
        }
        self.count += 1;
        if self.buffers.iter().map(Vec::len).sum::<usize>() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let (buffers, count) = (std::mem::take(&mut self.buffers), std::mem::take(&mut self.count));
        if count == 0 {
            return Ok(());
        }
        let mut bytes = Vec::new();
        wire::push_sync(&mut bytes);
        if self.compression == Compression::Block {
            wire::push_vlong(count, &mut bytes);
            buffers
                .iter()
                .try_for_each(|buffer| codec::pack(buffer).map(|packed| wire::push_counted(&packed, &mut bytes)))?;
        } else {
            bytes.extend(&buffers[0]);
        }
        Ok(self.out.write_all(&bytes)?)
    }
}

/// A table has bytes as text, so such a column is known by its name or by its values.
fn holds_bytes(name: &str, place: usize, batches: &[Batch]) -> Result<bool> {
    for batch in batches.iter().filter(|_| name != files::BYTES) {
        let values = as_texts(&batch[place].load()?);
        let mut texts = values.as_string_view().iter().flatten();
        if texts.any(|text| matches!(unspelt(text), Cow::Owned(_))) {
            return Ok(true);
        }
    }
    Ok(name == files::BYTES)
}

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch], compression: Compression) -> Result<()> {
    let (mut columns, mut classes) = (columns_of(schema.fields()), [Writable::Text; 2]);
    if columns.len() != 2 {
        return Err(Error::new(format!("a SequenceFile holds two columns, and the table has {}", columns.len()))
            .hint("select a key and a value"));
    }
    for (place, (column, class)) in columns.iter_mut().zip(&mut classes).enumerate() {
        if column.ty == Type::String && holds_bytes(&column.name, place, batches)? {
            column.ty = Type::Binary;
        }
        *class = WRITABLES.iter().find(|(.., ty)| *ty == column.ty).map_or(Writable::Text, |(class, ..)| *class);
        column.ty = class.entry().2.clone();
    }
    let mut writer = Writer::start(out, classes, compression)?;
    each_row(&columns, batches, |row| writer.push(&row[0], &row[1]))?;
    writer.flush()
}
