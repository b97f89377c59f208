//! Writing Parquet in the types that every Hive reads.
//!
//! Hive 3 takes times only as `INT96`, and decimals only as bytes. Arrow's writer has no `INT96`.

use std::io::Write;
use std::sync::Arc;

use hil_columns::{BATCH_ROWS, Batch, batch_len};
use itertools::Itertools;
use parquet::basic::{Compression, ConvertedType, Repetition, Type as PhysicalType};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type as Node, TypePtr};

use crate::hadoop::calendar::{DAY_MICROS, FIRST_GREGORIAN_DAY, to_julian};
use crate::hadoop::datum::{Datum, of_column};
use crate::hadoop::parquet_times::{IS_GREGORIAN, ZONE};
use crate::hadoop::types::{Column, Type};
use crate::{Error, Result};

const GROUP_ROWS: usize = 8 * BATCH_ROWS;

/// Without these, Hive goes by its own time zone and settings.
const NOTES: [(&str, &str); 3] = [(IS_GREGORIAN, "true"), (ZONE, "UTC"), ("writer.zone.conversion.legacy", "false")];

/// `batches` have `columns`, in any types that fit them.
pub(super) fn write(out: &mut dyn Write, columns: &[Column], batches: &[Batch], is_hive_4: bool) -> Result<()> {
    let schema = Node::group_type_builder("hive_schema").with_fields(nodes(columns).map_err(Error::new)?).build();
    let notes = NOTES.map(|(key, value)| KeyValue::new(key.to_owned(), value.to_owned()));
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_key_value_metadata(Some(notes.into()));
    let (schema, properties) = (Arc::new(schema.map_err(Error::new)?), Arc::new(properties.build()));
    let mut file = SerializedFileWriter::new(Vec::<u8>::new(), schema, properties).map_err(Error::new)?;
    let (mut start, mut rows) = (0, 0);
    for (place, batch) in batches.iter().enumerate() {
        rows += batch_len(batch);
        if rows >= GROUP_ROWS || (rows > 0 && place + 1 == batches.len()) {
            write_group(&mut file, columns, &batches[start..=place], is_hive_4)?;
            out.write_all(&std::mem::take(file.inner_mut()))?;
            (start, rows) = (place + 1, 0);
        }
    }
    Ok(out.write_all(&file.into_inner().map_err(Error::new)?)?)
}

fn write_group(
    file: &mut SerializedFileWriter<Vec<u8>>,
    columns: &[Column],
    batches: &[Batch],
    is_hive_4: bool,
) -> Result<()> {
    let mut group = file.next_row_group().map_err(Error::new)?;
    for (place, column) in columns.iter().enumerate() {
        let mut chunks: Vec<Vec<Datum>> = Vec::new();
        for batch in batches {
            chunks.push(of_column(&batch[place].load()?, column)?);
        }
        for (path, ty) in leaves(&column.ty, vec![Step::Optional]) {
            let writer = group.next_column().map_err(Error::new)?;
            let mut writer = writer.ok_or_else(|| Error::new("the file's schema lacks a column"))?;
            for chunk in &chunks {
                let mut leaf = Leaf::default();
                chunk.iter().for_each(|value| leaf.push(value, &path, Levels::default()));
                leaf.write(writer.untyped(), ty, is_hive_4).map_err(|cause| {
                    Error::new(format!("a value of `{}` cannot be stored as Hive's Parquet: {cause}", column.name))
                        .hint("a text table can hold it")
                })?;
            }
            writer.close().map_err(Error::new)?;
        }
    }
    group.close().map(drop).map_err(Error::new)
}

fn nodes(columns: &[Column]) -> std::result::Result<Vec<TypePtr>, ParquetError> {
    columns.iter().map(|column| node(&column.name, &column.ty, Repetition::OPTIONAL)).collect()
}

fn node(name: &str, ty: &Type, repetition: Repetition) -> std::result::Result<TypePtr, ParquetError> {
    let plain = |physical: PhysicalType| Node::primitive_type_builder(name, physical).with_repetition(repetition);
    let group = Node::group_type_builder(name).with_repetition(repetition);
    let repeated = |name: &str, fields: Vec<TypePtr>| {
        Node::group_type_builder(name).with_repetition(Repetition::REPEATED).with_fields(fields).build().map(Arc::new)
    };
    let built = match ty {
        Type::Boolean => plain(PhysicalType::BOOLEAN).build(),
        Type::TinyInt => plain(PhysicalType::INT32).with_converted_type(ConvertedType::INT_8).build(),
        Type::SmallInt => plain(PhysicalType::INT32).with_converted_type(ConvertedType::INT_16).build(),
        Type::Int => plain(PhysicalType::INT32).build(),
        Type::BigInt => plain(PhysicalType::INT64).build(),
        Type::Float => plain(PhysicalType::FLOAT).build(),
        Type::Double => plain(PhysicalType::DOUBLE).build(),
        Type::Decimal(precision, scale) => plain(PhysicalType::FIXED_LEN_BYTE_ARRAY)
            .with_converted_type(ConvertedType::DECIMAL)
            .with_length(decimal_bytes(*precision) as i32)
            .with_precision(i32::from(*precision))
            .with_scale(i32::from(*scale))
            .build(),
        Type::String | Type::Varchar(_) | Type::Char(_) => {
            plain(PhysicalType::BYTE_ARRAY).with_converted_type(ConvertedType::UTF8).build()
        }
        Type::Binary => plain(PhysicalType::BYTE_ARRAY).build(),
        Type::Date => plain(PhysicalType::INT32).with_converted_type(ConvertedType::DATE).build(),
        Type::Timestamp => plain(PhysicalType::INT96).build(),
        Type::Array(element) => {
            let items = repeated("list", vec![node("element", element, Repetition::OPTIONAL)?])?;
            group.with_converted_type(ConvertedType::LIST).with_fields(vec![items]).build()
        }
        Type::Map(pair) => {
            let key = node("key", &pair[0], Repetition::REQUIRED)?;
            let pairs = repeated("key_value", vec![key, node("value", &pair[1], Repetition::OPTIONAL)?])?;
            group.with_converted_type(ConvertedType::MAP).with_fields(vec![pairs]).build()
        }
        Type::Struct(columns) => group.with_fields(nodes(columns)?).build(),
    };
    built.map(Arc::new)
}

/// The fewest that hold so many digits and a sign.
fn decimal_bytes(precision: u8) -> usize {
    let limit = 10_u128.saturating_pow(u32::from(precision));
    (1..16_usize).find(|&bytes| limit <= 1_u128 << (8 * bytes - 1)).unwrap_or(16)
}

/// One step from a column's value towards the plain values in it.
#[derive(Clone, Copy)]
enum Step {
    Optional,
    Repeated,
    Field(usize),
}

/// The plain types within `ty`, in the order of the file's columns, each with the steps that lead to it.
fn leaves(ty: &Type, path: Vec<Step>) -> Vec<(Vec<Step>, &Type)> {
    let parts: Vec<(&Type, Vec<Step>)> = match ty {
        Type::Array(element) => vec![(&**element, vec![Step::Repeated, Step::Optional])],
        Type::Map(pair) => vec![
            (&pair[0], vec![Step::Repeated, Step::Field(0)]),
            (&pair[1], vec![Step::Repeated, Step::Field(1), Step::Optional]),
        ],
        Type::Struct(columns) => {
            let fields = columns.iter().enumerate();
            fields.map(|(place, column)| (&column.ty, vec![Step::Field(place), Step::Optional])).collect()
        }
        _ => return vec![(path, ty)],
    };
    parts.into_iter().flat_map(|(part, steps)| leaves(part, [path.clone(), steps].concat())).collect()
}

/// Parquet's definition and repetition levels.
#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    /// How many lists are around the value.
    depth: i16,
}

/// Some rows of one of the file's columns.
#[derive(Default)]
struct Leaf<'a> {
    values: Vec<&'a Datum>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl<'a> Leaf<'a> {
    fn push(&mut self, value: &'a Datum, path: &[Step], levels: Levels) {
        let definition = levels.definition + 1;
        match path {
            [Step::Field(place), rest @ ..] => self.push(value.item(*place), rest, levels),
            [Step::Optional, rest @ ..] if !value.is_null() => self.push(value, rest, Levels { definition, ..levels }),
            [Step::Repeated, rest @ ..] if !value.items().is_empty() => {
                let depth = levels.depth + 1;
                for (place, item) in value.items().iter().enumerate() {
                    let repetition = if place == 0 { levels.repetition } else { depth };
                    self.push(item, rest, Levels { definition, repetition, depth });
                }
            }
            _ => {
                // A null or an empty list on the way has levels, but no value.
                self.values.extend(path.is_empty().then_some(value));
                self.definitions.push(levels.definition);
                self.repetitions.push(levels.repetition);
            }
        }
    }

    fn write(&self, writer: &mut ColumnWriter, ty: &Type, is_hive_4: bool) -> Result<()> {
        let (definitions, repetitions) = (Some(&self.definitions[..]), Some(&self.repetitions[..]));
        let ints = self.values.iter().filter_map(|value| value.int());
        let floats = self.values.iter().filter_map(|value| value.float());
        let written = match writer {
            ColumnWriter::BoolColumnWriter(writer) => {
                writer.write_batch(&ints.map(|number| number != 0).collect_vec(), definitions, repetitions)
            }
            ColumnWriter::Int32ColumnWriter(writer) => {
                writer.write_batch(&ints.map(|number| number as i32).collect_vec(), definitions, repetitions)
            }
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&ints.map(|number| number as i64).collect_vec(), definitions, repetitions)
            }
            ColumnWriter::Int96ColumnWriter(writer) => {
                let times = ints.map(|micros| int96(micros as i64, is_hive_4)).collect::<Result<Vec<Int96>>>()?;
                writer.write_batch(&times, definitions, repetitions)
            }
            ColumnWriter::FloatColumnWriter(writer) => {
                writer.write_batch(&floats.map(|number| number as f32).collect_vec(), definitions, repetitions)
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                writer.write_batch(&floats.collect_vec(), definitions, repetitions)
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                let all = self.values.iter().filter_map(|value| value.bytes());
                writer.write_batch(
                    &all.map(|bytes| ByteArray::from(bytes.to_vec())).collect_vec(),
                    definitions,
                    repetitions,
                )
            }
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                let unused = if let Type::Decimal(precision, _) = ty { 16 - decimal_bytes(*precision) } else { 0 };
                let decimals = ints.map(|number| FixedLenByteArray::from(number.to_be_bytes()[unused..].to_vec()));
                writer.write_batch(&decimals.collect_vec(), definitions, repetitions)
            }
        };
        written.map(drop).map_err(Error::new)
    }
}

/// The nanoseconds of the day, and its Julian day number.
///
/// Before October 1582, Hive 4 shows that day in the Julian calendar and Hive 3.1 in the Gregorian one, whatever the
/// file says. An older metastore does not tell 3.1 from the versions before it.
fn int96(micros: i64, is_hive_4: bool) -> Result<Int96> {
    const DAY_NUMBER_OF_1970: i64 = 2_440_588;
    let day = micros.div_euclid(DAY_MICROS);
    if day < FIRST_GREGORIAN_DAY && !is_hive_4 {
        return Err(Error::new("a time before 15 October 1582 needs Hive 4"));
    }
    let day = to_julian(day).and_then(|day| u32::try_from(day + DAY_NUMBER_OF_1970).ok());
    let day = day.ok_or_else(|| Error::new("its times skip 5 to 14 October 1582, and start in 4713 BC"))?;
    let nanos = micros.rem_euclid(DAY_MICROS) as u64 * 1000;
    let mut time = Int96::new();
    time.set_data(nanos as u32, (nanos >> 32) as u32, day);
    Ok(time)
}
