//! What `USING` can name in a `STORE`.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, StringViewArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field as ArrowField, Schema};
use hil_columns::{BATCH_ROWS, Batch, Chunk, Memory, Order};
use hil_lang::Diagnostic;
use hil_lang::pig::ast::Constructor;
use hil_lang::pig::{Field, Type};
use hil_pig_values::formats::{binary, json, stored_schema};
use hil_pig_values::{Reader, Value};
use hil_storage::xml::{self, Content};
use hil_transform::failure::{Result, fail};
use itertools::Itertools;

use super::export::{Columnar, Columns, Export};
use super::options::{Excel, Options, Plain, short_name, unknown_class};
use crate::table::Table;
use crate::typed::Typed;

const NAMES: [&str; 14] = [
    "PigStorage",
    "JsonStorage",
    "BinStorage",
    "CSVExcelStorage",
    "MultiStorage",
    "XMLStorage",
    "AvroStorage",
    "ParquetStorer",
    "OrcStorage",
    "HCatStorer",
    "HBaseStorage",
    "MongoStorage",
    "BSONStorage",
    "HilStorage",
];

#[derive(Clone, Debug)]
pub enum Storer {
    Plain(Plain),
    Json,
    Binary,
    Excel(Excel),
    /// A folder for each value of the fields at `keys`.
    Multi {
        keys: Vec<usize>,
        extension: &'static str,
        delimiter: u8,
        drops_keys: bool,
    },
    Xml {
        root: String,
        record: String,
    },
    Columnar(Columnar),
    Export(Export),
    /// As `DUMP` prints.
    Dump,
}

impl Storer {
    pub(crate) fn new(class: Option<&Constructor>) -> Result<Self> {
        let Some(class) = class else { return Ok(Self::Plain(Plain::default())) };
        let options = Options(class);
        match short_name(&class.name.text) {
            "PigStorage" | "PigStreaming" => options.of_pig_storage().map(Self::Plain),
            "CSVExcelStorage" => options.of_excel_storage().map(Self::Excel),
            "JsonStorage" => options.count(0, 0).map(|()| Self::Json),
            "BinStorage" => options.count(0, 0).map(|()| Self::Binary),
            "PigDump" => options.count(0, 0).map(|()| Self::Dump),
            "XMLStorage" => options.count(0, 2).map(|()| {
                let [root, record] = [(0, "records"), (1, "record")]
                    .map(|(place, name)| xml::element_name(options.get(place).unwrap_or(name)));
                Self::Xml { root, record }
            }),
            "MultiStorage" => {
                options.count(2, 5)?;
                let written = options.get(1).unwrap_or_default();
                let Ok(keys) = written.split(',').map(|place| place.trim().parse()).try_collect() else {
                    return options
                        .refuse(format!("takes the positions of fields, such as '0' or '0,2', and not '{written}'"));
                };
                let extension = match options.choice(2, &["none", "gz", "bz2", "bz"])? {
                    "none" => "",
                    "gz" => ".gz",
                    _ => ".bz2",
                };
                Ok(Self::Multi {
                    keys,
                    extension,
                    delimiter: options.delimiter(3, b'\t')?,
                    drops_keys: options.choice(4, &["false", "true"])? == "true",
                })
            }
            name if let Some(storer) = Columnar::new(name, &options)? => Ok(Self::Columnar(storer)),
            name if let Some(storer) = Export::new(name, &options)? => Ok(Self::Export(storer)),
            _ => fail(unknown_class(class, "storer", &NAMES)),
        }
    }

    pub fn overwrites(&self) -> bool {
        matches!(self, Self::Plain(Plain { overwrites: true, .. }))
    }

    /// What it writes of each row.
    pub(crate) fn tuple(&self, table: &Table) -> Result<Typed> {
        match self {
            Self::Json | Self::Xml { .. } | Self::Excel(Excel { writes_header: true, .. }) => {
                table.require_schema().map(|()| table.row())
            }
            _ => Ok(table.written()),
        }
    }

    /// The bytes of each tuple in the first column of `batches`, which are worked out when they are loaded.
    pub(crate) fn records(&self, batches: &[Batch], ty: &Type) -> Vec<Chunk> {
        let shared = Arc::new((self.clone(), ty.clone()));
        let chunk = |batch: &Batch| {
            let (shared, tuples) = (shared.clone(), batch[0].clone());
            Chunk::deferred(tuples.rows(), move || Ok(shared.0.render(&tuples.load()?, &shared.1)?))
        };
        batches.iter().map(chunk).collect()
    }

    fn render(&self, tuples: &ArrayRef, ty: &Type) -> hil_storage::Result<ArrayRef> {
        let (reader, mut out, mut lengths) = (Reader::new(tuples, ty), Vec::new(), Vec::with_capacity(tuples.len()));
        for row in 0..tuples.len() {
            let start = out.len();
            match self {
                Self::Plain(Plain { delimiter, .. }) | Self::Multi { delimiter, drops_keys: false, .. } => {
                    reader.write_fields(row, *delimiter, &mut out)
                }
                Self::Multi { keys, delimiter, .. } => {
                    let tuple = reader.get(row);
                    let kept = tuple.items().iter().enumerate().filter(|(place, _)| !keys.contains(place));
                    out.extend(kept.map(|(_, value)| value.to_bytes()).collect_vec().join(delimiter));
                }
                Self::Excel(excel) => out.extend(excel_line(excel, reader.get(row).items().iter().map(excel_cell))),
                Self::Json => json::write(&reader.get(row), ty, &mut out),
                Self::Dump | Self::Columnar(_) | Self::Export(_) => reader.write(row, &mut out),
                Self::Binary => binary::write(&reader.get(row), &mut out),
                Self::Xml { record, .. } => xml::write(record, &xml_content(&reader.get(row), ty), 1, &mut out)?,
            }
            out.extend((!matches!(self, Self::Binary | Self::Xml { .. })).then_some(b'\n'));
            lengths.push(out.len() - start);
        }
        if i32::try_from(out.len()).is_err() {
            return Err(std::io::Error::other("one batch of rows takes over 2 GB as text").into());
        }
        Ok(Arc::new(BinaryArray::new(OffsetBuffer::from_lengths(lengths), out.into(), None)))
    }

    /// The folder that holds a table, as rows of a file's name and some of its bytes.
    pub(crate) fn files(&self, table: &Table, extension: &str) -> Result<Columns> {
        let part = format!("part-{}-00000{extension}", if table.is_reduced { 'r' } else { 'm' });
        let schema = Arc::new(Schema::new(
            [("file", DataType::Utf8View), ("bytes", DataType::Binary)]
                .map(|(name, ty)| ArrowField::new(name, ty, true))
                .to_vec(),
        ));
        if let Self::Columnar(storer) = self.clone() {
            let Columns { exprs, schema: stored, finish } = storer.columns(table)?;
            let name = format!("{}.{}", part.trim_end_matches(extension), storer.extension());
            let finish = move |batches, memory: &Memory| {
                let pieces = storer
                    .bytes(&stored, &finish(batches, memory)?, memory)?
                    .into_iter()
                    .map(|bytes| of_file(&name, bytes));
                Ok([piece(&name, &[])].into_iter().chain(pieces).chain([piece("_SUCCESS", &[])]).collect())
            };
            return Ok(Columns { exprs, schema, finish: Rc::new(finish) });
        }
        let (storer, Typed { expr, field }) = (self.clone(), self.tuple(table)?);
        if let Self::Multi { keys, extension, .. } = storer.clone() {
            if let Some(key) = keys.iter().find(|&&key| !table.fields.is_empty() && key >= table.fields.len()) {
                let width = table.fields.len();
                return fail(Diagnostic::error(format!(
                    "`MultiStorage` divides by the field ${key}, and there are only {width}"
                )));
            }
            let keys = Typed::tuple(keys.iter().map(|&key| table.row().item(key)).collect());
            let finish = move |batches: Vec<Batch>, memory: &Memory| {
                let files = by_key(&storer.records(&batches, &field.ty), &batches, &keys.field.ty, extension, memory)?;
                Ok([files, vec![piece("_SUCCESS", &[])]].concat())
            };
            return Ok(Columns { exprs: vec![expr, keys.expr], schema, finish: Rc::new(finish) });
        }
        let [before, after] = self.around(&part, &table.fields);
        let finish = move |batches: Vec<Batch>, _: &Memory| {
            let records = storer.records(&batches, &field.ty).into_iter().map(|records| of_file(&part, records));
            Ok([before.clone(), records.collect(), after.clone()].concat())
        };
        Ok(Columns { exprs: vec![expr], schema, finish: Rc::new(finish) })
    }

    /// The pieces that come before the records of the file `part`, and those after them.
    fn around(&self, part: &str, fields: &[Field]) -> [Vec<Batch>; 2] {
        let (header, footer) = match self {
            Self::Excel(excel) if excel.writes_header => {
                let names = stored_schema::stored_names(fields).into_iter().map(String::into_bytes);
                ([excel_line(&Excel { ends_as_windows: false, ..*excel }, names), vec![b'\n']].concat(), String::new())
            }
            Self::Xml { root, .. } => (format!("{}<{root}>\n", xml::DECLARATION).into_bytes(), format!("</{root}>\n")),
            _ => Default::default(),
        };
        let (before, mut after) =
            (vec![piece(part, &header)], vec![piece(part, footer.as_bytes()), piece("_SUCCESS", &[])]);
        let delimiter = match self {
            Self::Plain(plain) if plain.writes_schema && !fields.is_empty() => plain.delimiter,
            Self::Json => b'\t',
            _ => return [before, after],
        };
        let names =
            fields.iter().enumerate().map(|(place, field)| field.name.clone().unwrap_or_else(|| format!("${place}")));
        let header = [names.map(String::into_bytes).collect_vec().join(&delimiter), vec![b'\n']].concat();
        after.extend([piece(".pig_schema", stored_schema::write(fields).as_bytes()), piece(".pig_header", &header)]);
        [before, after]
    }
}

/// The `records` in files that are named after their keys, which are the tuples in the second column of `batches`.
fn by_key(records: &[Chunk], batches: &[Batch], keys: &Type, extension: &str, memory: &Memory) -> Result<Vec<Batch>> {
    let (mut files, mut numbers) = (BTreeMap::<String, Vec<u32>>::new(), 0..);
    let part = |value: &Value| if value.is_null() { "null".to_owned() } else { value.to_string().replace('/', "-") };
    for batch in batches {
        let tuples = batch[1].load()?;
        let reader = Reader::new(&tuples, keys);
        for (row, number) in (0..tuples.len()).zip(&mut numbers) {
            let parts = reader.get(row).items().iter().map(part).collect_vec();
            files.entry(format!("{}/{}-0,000{extension}", parts.join("/"), parts.join("-"))).or_default().push(number);
        }
    }
    let stored: Vec<Chunk> = records.iter().map(|records| memory.keep(records.load()?)).try_collect()?;
    let pieces = files.iter().flat_map(|(name, rows)| rows.chunks(BATCH_ROWS).map(move |rows| (name, rows.to_vec())));
    let gathered = hil_columns::gather(&stored, &pieces.clone().map(|(_, rows)| rows).collect::<Order>(), memory);
    Ok(pieces.zip(gathered).map(|((name, _), bytes)| of_file(name, bytes)).collect())
}

fn piece(name: &str, bytes: &[u8]) -> Batch {
    of_file(name, Chunk::constant(1, Arc::new(BinaryArray::from_vec(vec![bytes]))))
}

fn of_file(name: &str, bytes: Chunk) -> Batch {
    vec![Chunk::constant(bytes.rows(), Arc::new(StringViewArray::from_iter_values([name]))), bytes]
}

/// Piggybank writes a map as Java does.
fn excel_cell(value: &Value) -> Vec<u8> {
    let Value::Map(entries) = value else { return value.to_bytes() };
    format!("{{{}}}", entries.iter().map(|(key, value)| format!("{key}={}", value.spelt_out())).join(", ")).into_bytes()
}

/// Without its last byte. As in Piggybank, a line break is quoted only if that is asked for.
fn excel_line(excel: &Excel, cells: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let cell = |cell: Vec<u8>| {
        if !cell.iter().any(|&byte| byte == excel.delimiter || byte == b'"' || excel.is_multiline && byte == b'\n') {
            return cell;
        }
        [&b"\""[..], &cell.split(|&byte| byte == b'"').collect_vec().join(&b"\"\""[..]), b"\""].concat()
    };
    cells
        .map(cell)
        .collect_vec()
        .join(&excel.delimiter)
        .into_iter()
        .chain(excel.ends_as_windows.then_some(b'\r'))
        .collect()
}

/// A null is left out, and the element of a bag is repeated for each of its tuples.
fn xml_content(value: &Value, ty: &Type) -> Content {
    let elements = |name: String, value: &Value, ty: &Type| match (value, ty.fields()) {
        (Value::Null, _) => Vec::new(),
        (Value::Bag(tuples), [only]) => {
            tuples.iter().map(|tuple| (name.clone(), xml_content(tuple.item(0), &only.ty))).collect()
        }
        (Value::Bag(tuples), _) => tuples.iter().map(|tuple| (name.clone(), xml_content(tuple, ty))).collect(),
        _ => vec![(name, xml_content(value, ty))],
    };
    let field = |(place, value): (usize, &Value)| {
        let field: Field = ty.fields().get(place).cloned().unwrap_or_default();
        elements(field.short_name().map_or_else(|| format!("field{place}"), str::to_owned), value, &field.ty)
    };
    match value {
        Value::Tuple(values) => Content::Elements(values.iter().enumerate().flat_map(field).collect()),
        Value::Bag(_) => Content::Elements(elements("item".to_owned(), value, ty)),
        Value::Map(entries) => {
            let ty = if let Type::Map(values) = ty { values } else { &Type::Bytes };
            Content::Elements(entries.iter().flat_map(|(key, value)| elements(key.clone(), value, ty)).collect())
        }
        _ => Content::Text(value.to_string()),
    }
}
