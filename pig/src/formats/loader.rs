//! What `USING` can name in a `LOAD`.

use std::io::Read;
use std::path::{Path, PathBuf};

use hil_columns::{BATCH_ROWS, Batch};
use hil_lang::Diagnostic;
use hil_lang::pig::ast::Constructor;
use hil_lang::pig::{Field, Type};
use hil_pig_values::formats::{binary, stored_schema};
use hil_pig_values::{Regex, Value};
use hil_storage::json::Value as Json;
use hil_storage::log::Log;
use hil_storage::{Location, identity, lines, xml};
use hil_transform::failure::{Failure, Result, fail};

use super::options::{Excel, Options, Plain, Tag, short_name, unknown_class};
use super::sink::{Filling, Sink};
use super::{Tabular, json};

const NAMES: [&str; 21] = [
    "PigStorage",
    "TextLoader",
    "JsonLoader",
    "BinStorage",
    "CSVLoader",
    "CSVExcelStorage",
    "XMLLoader",
    "MyRegExLoader",
    "CommonLogLoader",
    "CombinedLogLoader",
    "AvroStorage",
    "ParquetLoader",
    "OrcStorage",
    "SequenceFileLoader",
    "HiveColumnarLoader",
    "HCatLoader",
    "HBaseStorage",
    "MongoLoader",
    "BSONLoader",
    "VSAMLoader",
    "HilStorage",
];

#[derive(Clone, Debug)]
pub(crate) enum Loader {
    Plain(Plain),
    Text,
    /// With its schema, unless that is stored beside the files.
    Json(Option<Vec<Field>>),
    /// Elephant Bird's: each line is one map.
    JsonMap {
        is_nested: bool,
    },
    Binary,
    Csv,
    Excel(Excel),
    /// With the name of a record's element.
    Xml(String),
    Pattern(Regex),
    Log(Log),
    Tabular(Tabular),
}

impl Loader {
    pub fn new(class: Option<&Constructor>) -> Result<Self> {
        let Some(class) = class else { return Ok(Self::Plain(Plain::default())) };
        let options = Options(class);
        let bare = |loader| options.count(0, 0).map(|()| loader);
        match (short_name(&class.name.text), options.get(0)) {
            ("PigStorage" | "PigStreaming", _) => options.of_pig_storage().map(Self::Plain),
            ("CSVExcelStorage", _) => options.of_excel_storage().map(Self::Excel),
            ("TextLoader", _) => bare(Self::Text),
            ("BinStorage", _) => options.count(0, 1).map(|()| Self::Binary),
            ("CSVLoader", _) => bare(Self::Csv),
            ("CommonLogLoader", _) => bare(Self::Log(Log::Common)),
            ("CombinedLogLoader", _) => bare(Self::Log(Log::Combined)),
            ("JsonLoader", flag @ (None | Some("-nestedLoad" | "-nestedLoad=true")))
                if flag.is_some() || class.name.text.starts_with("com.") =>
            {
                options.count(0, 1).map(|()| Self::JsonMap { is_nested: flag.is_some() })
            }
            ("JsonLoader", _) => options.count(0, 1).and_then(|()| options.schema(0)).map(Self::Json),
            ("XMLLoader", name) => options.count(0, 1).map(|()| Self::Xml(name.unwrap_or("document").to_owned())),
            ("MyRegExLoader", pattern) => {
                match options.count(1, 1).map(|()| Regex::new(pattern.unwrap_or_default(), false))? {
                    Ok(pattern) => Ok(Self::Pattern(pattern)),
                    Err(cause) => options.refuse(format!("cannot use its pattern: {cause}")),
                }
            }
            (name, _) if let Some(loader) = Tabular::new(name, &options)? => Ok(Self::Tabular(loader)),
            _ => fail(unknown_class(class, "loader", &NAMES)),
        }
    }

    pub fn looks_for_schema(&self) -> bool {
        matches!(self, Self::Json(None) | Self::Plain(Plain { ignores_schema: false, .. }))
    }

    /// The schema that is stored beside `file`, if it looks for one.
    pub fn own_schema(&self, file: Option<&Location>) -> Result<Option<Vec<Field>>> {
        let beside = |file: &Path| {
            let own = format!(".pig_schema.{}", file.file_name().unwrap_or_default().display());
            [file.with_file_name(own), file.with_file_name(".pig_schema")]
                .into_iter()
                .find(|path| hil_storage::exists(path) != Ok(false))
        };
        let path =
            if let Some(Location::File(file)) = file.filter(|_| self.looks_for_schema()) { beside(file) } else { None };
        let read = |path: PathBuf| {
            let bytes = hil_storage::housekeeping::contents(std::slice::from_ref(&path))?;
            stored_schema::read(&bytes).ok_or_else(|| -> hil_transform::failure::Failure {
                Diagnostic::error(format!("{} does not hold a schema", path.display()))
                    .hint("the option '-noschema' passes it over")
                    .into()
            })
        };
        match (self, path.map(read).transpose()?) {
            (Self::Json(None), None) => fail(
                Diagnostic::error("`JsonLoader` needs a schema")
                    .hint("give it one, as in JsonLoader('id:int, name:chararray')"),
            ),
            (Self::Plain(Plain { tag: Some(tag), .. }), Some(fields)) => {
                let name = if *tag == Tag::File { "INPUT_FILE_NAME" } else { "INPUT_FILE_PATH" };
                Ok(Some([vec![Field::named(name, Type::Text)], fields].concat()))
            }
            (_, fields) => Ok(fields),
        }
    }

    /// What it reads rows as, given any schema that was stored and that of its `AS`.
    pub fn fields(&self, stored: Option<Vec<Field>>, written: Option<&[Field]>) -> Vec<Field> {
        match self {
            Self::Json(Some(fields)) => fields.clone(),
            Self::JsonMap { .. } => vec![Field::named("json", Type::map(Type::Bytes))],
            Self::Binary => Vec::new(),
            _ => stored.unwrap_or_else(|| written.unwrap_or_default().to_vec()),
        }
    }

    pub fn read_file(&self, file: &Location, sink: &Sink) -> Result<Vec<Batch>> {
        let path = PathBuf::from(file.to_string());
        if let Self::Binary = self {
            self.read(hil_storage::open(file)?, &path, sink)
        } else {
            self.read(hil_storage::open_text(file)?, &path, sink)
        }
    }

    pub fn read(&self, source: impl Read, path: &Path, sink: &Sink) -> Result<Vec<Batch>> {
        let tag = match self {
            Self::Binary => return read_binary(source, path, sink),
            Self::Xml(name) => return read_xml(source, path, name, sink),
            Self::Plain(Plain { tag: Some(Tag::File), .. }) => {
                path.file_name().map(|name| name.as_encoded_bytes().to_vec())
            }
            Self::Plain(Plain { tag: Some(Tag::Path), .. }) => {
                let scheme = if hil_storage::Object::at(path).is_some() { "" } else { "file:" };
                Some(format!("{scheme}{}", identity(path).display()).into_bytes())
            }
            _ => None,
        };
        let is_multiline = matches!(self, Self::Excel(Excel { is_multiline: true, .. }));
        let batches = lines::read(source, &path.to_string_lossy(), is_multiline, |lines, first| {
            let mut filling = sink.start(lines.len());
            // As in Piggybank, a header is skipped wherever it is repeated.
            let skips_header = matches!(self, Self::Excel(Excel { skips_header: true, .. }));
            let mut rows = lines.iter().filter(|&&line| !(skips_header && line == first));
            rows.try_for_each(|line| self.read_line(line, tag.as_deref(), sink, &mut filling))?;
            filling.finish()
        })?;
        Ok(batches.into_iter().flatten().collect())
    }

    fn read_line(&self, line: &[u8], tag: Option<&[u8]>, sink: &Sink, filling: &mut Filling) -> Result<()> {
        let unmatched = || sink.note("left out, for not matching the pattern", line);
        match self {
            Self::Plain(Plain { delimiter, .. }) => {
                filling.cells(
                    tag.into_iter()
                        .chain(line.split(|byte| byte == delimiter))
                        .map(|cell| Some(cell).filter(|cell| !cell.is_empty())),
                );
            }
            Self::Csv | Self::Excel(_) => {
                let mut cells =
                    lines::quoted_cells(line, if let Self::Excel(excel) = self { excel.delimiter } else { b',' });
                cells.pop_if(|last| last.is_empty() && matches!(self, Self::Csv));
                filling.cells(cells.iter().map(|cell| Some(&cell[..])));
            }
            Self::Log(log) => {
                log.cells(line).map_or_else(unmatched, |cells| filling.cells(cells.into_iter().map(Some)))
            }
            Self::Pattern(pattern) => {
                match pattern.groups(&String::from_utf8_lossy(line)).map_err(Diagnostic::error)? {
                    Some(groups) => filling.cells(groups.into_iter().skip(1).map(|group| group.map(str::as_bytes))),
                    None => unmatched(),
                }
            }
            Self::Json(_) => {
                let entries = match str::from_utf8(line).ok().and_then(Json::of_text) {
                    Some(Json::Record(entries)) => entries,
                    _ => {
                        sink.note("read as a row of nulls, for not being a JSON object", line);
                        Vec::new()
                    }
                };
                let fit = entries
                    .iter()
                    .zip(&sink.fields)
                    .take_while(|((_, value), field)| json::suits(value, &field.ty))
                    .count();
                if fit < entries.len().min(sink.fields.len()) {
                    sink.note("read as null from the first field that is not of its type, as in Pig", line);
                }
                let values = itertools::izip!(&entries[..fit], &sink.fields, &mut filling.casters);
                let tuple = Value::Tuple(
                    values.map(|((_, value), field, caster)| json::typed(value, &field.ty, caster)).collect(),
                );
                filling.tuple(&tuple);
            }
            Self::JsonMap { is_nested } => match str::from_utf8(line).ok().and_then(Json::of_text) {
                Some(object @ Json::Record(_)) => {
                    filling.tuple(&Value::Tuple(vec![json::untyped(&object, *is_nested)]))
                }
                _ => sink.note("left out, for not being a JSON object", line),
            },
            Self::Text | Self::Binary | Self::Xml(_) | Self::Tabular(_) => filling.cells([Some(line)].into_iter()),
        }
        Ok(())
    }
}

/// Each element is one cell, with its lines joined.
fn read_xml(source: impl Read, path: &Path, name: &str, sink: &Sink) -> Result<Vec<Batch>> {
    let (mut batches, mut filling, mut rows) = (Vec::new(), sink.start(0), 0);
    xml::elements(source, &path.to_string_lossy(), name, |mut element| {
        element.retain(|byte| !b"\r\n".contains(byte));
        filling.cells([Some(&element[..])].into_iter());
        rows += 1;
        if rows % BATCH_ROWS == 0 {
            batches.extend(std::mem::replace(&mut filling, sink.start(0)).finish()?);
        }
        Ok::<_, Failure>(())
    })?;
    Ok(batches.into_iter().chain(filling.finish()?).collect())
}

fn read_binary(mut source: impl Read, path: &Path, sink: &Sink) -> Result<Vec<Batch>> {
    let (mut bytes, mut batches) = (Vec::new(), Vec::new());
    source.read_to_end(&mut bytes).map_err(|cause| hil_storage::Error::from(cause).in_file(path.display()))?;
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let mut filling = sink.start(0);
        if std::iter::from_fn(|| binary::read(&mut rest)).take(BATCH_ROWS).map(|tuple| filling.tuple(&tuple)).count()
            == 0
        {
            let place = bytes.len() - rest.len();
            return fail(Diagnostic::error(format!(
                "{}: from byte {place} on, this is not what `BinStorage` writes",
                path.display()
            )));
        }
        batches.extend(filling.finish()?);
    }
    Ok(batches)
}
