//! What `USING` can name in a `STORE`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, StringViewArray};
use arrow::buffer::OffsetBuffer;
use hil_lang::Diagnostic;
use hil_lang::pig::ast::Constructor;
use hil_lang::pig::{Field, Type};
use hil_pig::formats::{binary, json, stored_schema};
use hil_pig::{Reader, Value};
use hil_storage::held::{Batch, Chunk};
use hil_storage::xml::{self, Content};
use itertools::Itertools;

use super::export::{Columnar, Export};
use super::options::{Excel, Options, Plain, short_name, unknown_class};
use crate::expr::Direction;
use crate::failure::{Failure, Result, fail};
use crate::pig::table::Table;
use crate::plan::Plan;
use crate::rows::Rows;
use crate::script::Session;
use crate::types::Type as CoreType;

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
pub(crate) enum Storer {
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
    pub(in crate::pig) fn new(class: Option<&Constructor>) -> Result<Self> {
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

    /// The bytes of each row, which are worked out when they are loaded.
    pub(in crate::pig) fn records(&self, table: &Table) -> Result<Vec<Chunk>> {
        let names_fields =
            matches!(self, Self::Json | Self::Xml { .. } | Self::Excel(Excel { writes_header: true, .. }));
        if names_fields {
            table.require_schema()?;
        }
        let (row, storer) = (if names_fields { table.row() } else { table.written() }, Arc::new(self.clone()));
        let chunk = |tuples: Chunk| {
            let (storer, ty) = (storer.clone(), row.ty().clone());
            Chunk::deferred(tuples.rows(), move || {
                storer
                    .render(&tuples.load()?, &ty)
                    .map_err(|cause| arrow::error::ArrowError::ExternalError(Box::new(cause)))
            })
        };
        Ok(table.rows.view(&row.expr).into_iter().map(chunk).collect())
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
    pub(in crate::pig) fn files(&self, session: &Session, table: &Table, extension: &str) -> Result<Vec<Batch>> {
        let piece = |name: &str, bytes: &[u8]| {
            vec![Chunk::constant(1, text(name)), Chunk::constant(1, Arc::new(BinaryArray::from_vec(vec![bytes])))]
        };
        let (mut batches, part) =
            (Vec::new(), format!("part-{}-00000{extension}", if table.is_reduced { 'r' } else { 'm' }));
        let (header, footer) = match self {
            Self::Multi { keys, extension, .. } => {
                return Ok([self.by_key(session, table, keys, extension)?, vec![piece("_SUCCESS", &[])]].concat());
            }
            Self::Columnar(storer) => {
                let name = format!("{}.{}", part.trim_end_matches(extension), storer.extension());
                let pieces = storer
                    .bytes(table, session.memory())?
                    .into_iter()
                    .map(|bytes| vec![Chunk::constant(1, text(&name)), bytes]);
                return Ok([piece(&name, &[])].into_iter().chain(pieces).chain([piece("_SUCCESS", &[])]).collect());
            }
            Self::Excel(excel) if excel.writes_header => {
                let names = stored_schema::stored_names(&table.fields).into_iter().map(String::into_bytes);
                ([excel_line(&Excel { ends_as_windows: false, ..*excel }, names), vec![b'\n']].concat(), String::new())
            }
            Self::Xml { root, .. } => (format!("{}<{root}>\n", xml::DECLARATION).into_bytes(), format!("</{root}>\n")),
            _ => Default::default(),
        };
        batches.push(piece(&part, &header));
        batches.extend(
            self.records(table)?.into_iter().map(|records| vec![Chunk::constant(records.rows(), text(&part)), records]),
        );
        batches.extend([piece(&part, footer.as_bytes()), piece("_SUCCESS", &[])]);
        let delimiter = match self {
            Self::Plain(plain) if plain.writes_schema && !table.fields.is_empty() => plain.delimiter,
            Self::Json => b'\t',
            _ => return Ok(batches),
        };
        batches.push(piece(".pig_schema", stored_schema::write(&table.fields).as_bytes()));
        let names = table
            .fields
            .iter()
            .enumerate()
            .map(|(place, field)| field.name.clone().unwrap_or_else(|| format!("${place}")));
        batches.push(piece(
            ".pig_header",
            &[names.map(String::into_bytes).collect_vec().join(&delimiter), vec![b'\n']].concat(),
        ));
        Ok(batches)
    }

    fn by_key(&self, session: &Session, table: &Table, keys: &[usize], extension: &'static str) -> Result<Vec<Batch>> {
        if let Some(key) = keys.iter().find(|&&key| !table.fields.is_empty() && key >= table.fields.len()) {
            return fail(Diagnostic::error(format!(
                "`MultiStorage` divides by the field ${key}, and there are only {}",
                table.fields.len()
            )));
        }
        let row = table.row();
        let values = crate::pig::typed::Typed::tuple(keys.iter().map(|&key| row.item(key)).collect());
        let names =
            |chunk: Chunk| {
                let (tuples, part) = (chunk.load()?, |value: &Value| {
                    if value.is_null() { "null".to_owned() } else { value.to_string().replace('/', "-") }
                });
                let reader = Reader::new(&tuples, values.ty());
                let parts = (0..tuples.len()).map(|row| reader.get(row).items().iter().map(part).collect_vec());
                let names = StringViewArray::from_iter_values(
                    parts.map(|parts| format!("{}/{}-0,000{extension}", parts.join("/"), parts.join("-"))),
                );
                Ok::<_, Failure>(session.memory().keep(Arc::new(names))?)
            };
        let columns = [table.rows.view(&values.expr).into_iter().map(names).try_collect()?, self.records(table)?];
        let files = Plan::scan(&Rows::of_columns(vec![CoreType::text(), CoreType::Bytes], &columns), 0)?;
        Ok(session.collect(files.sort(session, &[(0, Direction::default())], None)?)?.batches)
    }
}

fn text(text: &str) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values([text]))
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
