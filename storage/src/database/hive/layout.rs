//! The files of a table or a partition, in the format that the metastore names.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::Schema;
use hil_columns::Batch;
use itertools::Itertools;

use super::parquet_file;
use super::table::{columns_in, properties};
use crate::charset::Charset;
use crate::database::thrift::Value;
use crate::hadoop::datum::{self, Datum, array, datums, each_row};
use crate::hadoop::types::{Column, Type, schema_of};
use crate::hadoop_formats::rcfile::{self, Cells};
use crate::hadoop_formats::sequence::{self, Writable};
use crate::hadoop_formats::text_cells::Dialect;
use crate::hadoop_formats::{codec, orc};
use crate::limits::{MAX_RECORD_BYTES, too_long};
use crate::typed::Misfits;
use crate::{Compression, Error, Format, Location, Result, Typed, exists, identity, open_raw, parquet, parts};

const TEXT_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
const RC_INPUT: &str = "org.apache.hadoop.hive.ql.io.RCFileInputFormat";

/// Each input format with its SerDe. Any other, such as Hudi's, may choose files or rows in a way of its own.
const FORMATS: [(&str, &str, Format); 8] = [
    ("org.apache.hadoop.mapred.TextInputFormat", TEXT_SERDE, Format::Lines),
    ("org.apache.hadoop.mapred.SequenceFileInputFormat", TEXT_SERDE, Format::Sequence),
    (RC_INPUT, "org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe", Format::Rc),
    (RC_INPUT, "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe", Format::RcBinary),
    ("org.apache.hadoop.hive.ql.io.orc.OrcInputFormat", "org.apache.hadoop.hive.ql.io.orc.OrcSerde", Format::Orc),
    (
        "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
        Format::Parquet,
    ),
    // Before Hive 0.13.
    ("parquet.hive.DeprecatedParquetInputFormat", "parquet.hive.serde.ParquetHiveSerDe", Format::Parquet),
    ("parquet.hive.MapredParquetInputFormat", "parquet.hive.serde.ParquetHiveSerDe", Format::Parquet),
];

pub(super) struct Layout {
    pub folder: PathBuf,
    /// A partition keeps those that its table had when it was made.
    pub columns: Vec<Column>,
    format: Format,
    /// Those of its table and of its SerDe.
    properties: HashMap<String, String>,
    is_bucketed: bool,
    /// Whether the rows with some values have folders of their own.
    is_skewed: bool,
}

impl Layout {
    /// From a `StorageDescriptor`, and the properties of its table.
    pub fn new(storage: &Value, table: &Value) -> Result<Self> {
        let [files, cells] = [storage.field(3), storage.field(7).field(2)].map(Value::text);
        let Some(&(_, _, format)) = FORMATS.iter().find(|known| known.0 == files && known.1 == cells) else {
            return Err(Error::new(format!("the table is stored by `{cells}` and `{files}`, which is not supported"))
                .hint("hil has TEXTFILE, SEQUENCEFILE, RCFILE, ORC and PARQUET, with Hive's own classes"));
        };
        let layout = Self {
            folder: parts::plain(&storage.field(2).text())?.into(),
            columns: columns_in(storage.field(1))?,
            format,
            properties: properties(storage.field(7).field(3)).into_iter().chain(properties(table)).collect(),
            is_bucketed: !storage.field(8).items().is_empty(),
            is_skewed: *storage.field(12) == Value::Bool(true),
        };
        let has_times = layout.columns.iter().any(|column| column.ty.to_string().contains("timestamp"));
        let base64 = "hive.serialization.decode.binary.as.base64";
        let unheeded = [
            ("textinputformat.record.delimiter", true),
            ("timestamp.formats", has_times),
            (base64, !layout.is_on(base64)),
        ];
        match unheeded.into_iter().find(|&(name, matters)| matters && layout.property(name).is_some()) {
            Some((name, _)) => Err(Error::new(format!("the table has the property `{name}`, which is not supported"))
                .hint("copy it in Hive with `CREATE EXTERNAL TABLE … AS SELECT`")),
            None => Ok(layout),
        }
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    fn is_on(&self, name: &str) -> bool {
        self.property(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// How many lines are skipped at the start of each file, and at its end.
    fn skipped(&self) -> [usize; 2] {
        ["skip.header.line.count", "skip.footer.line.count"]
            .map(|name| self.property(name).and_then(|value| value.parse().ok()).unwrap_or(0))
    }

    fn dialect(&self) -> Dialect {
        // A byte is given as its number, or as itself.
        let byte = |name: &str| {
            let own = self.property(name)?;
            own.parse::<i8>().map(|number| number as u8).ok().or(own.chars().next().map(|first| first as u8))
        };
        let mut dialect = Dialect {
            escape: byte("escape.delim"),
            escapes_line_ends: self.is_on("serialization.escape.crlf"),
            ..Dialect::default()
        };
        // Hive before version 3 misspelt the second.
        let given = [
            byte("field.delim").or(byte("serialization.format")),
            byte("collection.delim").or(byte("colelction.delim")),
            byte("mapkey.delim"),
        ];
        dialect
            .separators
            .iter_mut()
            .zip(given)
            .for_each(|(separator, given)| *separator = given.unwrap_or(*separator));
        dialect.null = self.property("serialization.null.format").map_or(dialect.null, Vec::from);
        dialect
    }

    fn cells(&self) -> Cells {
        if self.format == Format::RcBinary { Cells::Binary } else { Cells::Text(self.dialect()) }
    }

    /// In name order. As in Hive, a folder that is missing has none.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        if exists(&self.folder)? { parts::within(&self.folder, &parts::HIDDEN) } else { Ok(Vec::new()) }
    }

    /// Its files, unless one lies in a folder that may be another table's or another partition's.
    pub fn replaced(&self) -> Result<Vec<PathBuf>> {
        let is_own = |folder: &Path| {
            let is_of_union =
                folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("HIVE_UNION_SUBDIR_"));
            identity(folder) == identity(&self.folder) || is_of_union && !folder.is_symlink()
        };
        let files = self.files()?;
        match files.iter().filter_map(|file| file.parent()).dedup().find(|folder| !is_own(folder)) {
            Some(folder) => Err(Error::new(format!("replacing the rows would empty {}", folder.display()))
                .hint("that folder may be another table's; if it is not, remove it first")),
            None => Ok(files),
        }
    }

    /// A file's rows as `columns`. `None` if it has no bytes, which is how Hive writes an empty bucket.
    pub fn open(&self, path: PathBuf, columns: &[Column], misfits: &Misfits) -> Result<Option<Typed>> {
        let location = Location::File(path.clone());
        if open_raw(&path).and_then(|mut file| Ok(file.read(&mut [0])?)).map_err(|error| error.in_file(&location))? == 0
        {
            return Ok(None);
        }
        let open = || {
            let (rows, is_by_name) = match self.format {
                Format::Orc => orc::open_with_origin(&location).map(|(rows, is_from_hive)| {
                    let is_by_name = self.is_orc_by_name(&rows.schema, is_from_hive, columns);
                    (rows, is_by_name)
                })?,
                Format::Parquet => (parquet::open(&location, None)?, !self.is_on("parquet.column.index.access")),
                Format::Rc | Format::RcBinary => {
                    (rcfile::open(&location, Some(self.columns.clone()), self.cells(), Some(misfits.clone()))?, false)
                }
                _ => (self.delimited(&path, misfits.clone())?, false),
            };
            Ok(conformed(rows, columns, is_by_name))
        };
        Typed::guarded("in the table's format", &location, &open).map(Some)
    }

    /// Hive 3 and Spark go by name, which loses a renamed column. Hive 4 goes by position, which mixes up moved ones.
    /// Hive's own files had their table's names, so if none has moved, one that differs was renamed since.
    fn is_orc_by_name(&self, file: &Schema, is_from_hive: bool, columns: &[Column]) -> bool {
        let names = file.fields().iter().map(|field| field.name().as_str()).collect_vec();
        // Hive before version 2 did not write the names.
        let has_names =
            names.iter().any(|name| name.strip_prefix("_col").is_none_or(|rest| rest.parse::<u32>().is_err()));
        let has_moved = names.iter().enumerate().any(|(place, name)| {
            columns.iter().position(|column| column.name.eq_ignore_ascii_case(name)).is_some_and(|found| found != place)
        });
        let by_position = self.property("orc.force.positional.evolution");
        has_names && by_position.map_or(has_moved || !is_from_hive, |value| !value.eq_ignore_ascii_case("true"))
    }

    fn delimited(&self, path: &Path, misfits: Misfits) -> Result<Typed> {
        let mut next_line: Box<dyn FnMut() -> Result<Option<Vec<u8>>>> = if self.format == Format::Sequence {
            let mut reader = sequence::Reader::open(&Location::File(path.to_owned()))?;
            Box::new(move || Ok(reader.next()?.map(|[_, line]| line.bytes().unwrap_or_default().into())))
        } else {
            Box::new(lines(codec::open(path)?))
        };
        let charset = self.property("serialization.encoding").map(|label| Charset::named(Some(label))).transpose()?;
        let (dialect, columns, [header, footer]) = (self.dialect(), self.columns.clone(), self.skipped());
        let most = if self.is_on("serialization.last.column.takes.rest") { columns.len() } else { usize::MAX };
        let (mut ahead, mut numbers) = (VecDeque::new(), 1_usize..);
        Ok(datum::typed(self.columns.clone(), move || {
            while ahead.len() <= footer {
                let Some(numbered) = next_line()?.zip(numbers.next()) else { return Ok(None) };
                ahead.extend(Some(numbered).filter(|(_, number)| *number > header));
            }
            let Some((line, number)) = ahead.pop_front() else { return Ok(None) };
            let row = || {
                let decoded = charset.as_ref().map(|charset| {
                    charset.decode(&line).ok_or_else(|| Error::new("it is not in the table's encoding"))
                });
                let decoded = decoded.transpose()?;
                let cells = dialect.split(decoded.as_ref().map_or(&line, |text| text.as_bytes()), 0, most);
                cells.zip(&columns).map(|(cell, column)| dialect.read(cell, column, &misfits)).try_collect()
            };
            row().map(Some).map_err(|error: Error| error.at(format!("line {number}")))
        }))
    }

    pub fn check_writable(&self) -> Result<()> {
        let is_utf8 =
            self.property("serialization.encoding").is_none_or(|encoding| encoding.eq_ignore_ascii_case("utf-8"));
        let why = match () {
            () if self.is_bucketed => "is bucketed",
            () if self.property("spark.sql.sources.schema.numBuckets").is_some() => "is bucketed by Spark",
            () if self.is_skewed => "has folders for skewed values",
            () if self.skipped() != [0, 0] => "skips lines of its files",
            () if !is_utf8 => "is not in UTF-8",
            () => return Ok(()),
        };
        Err(Error::new(format!("the table {why}, so hil can read it but not store into it"))
            .hint("store into a plain table, and copy from that in Hive"))
    }

    /// `batches` have its columns, in any types that fit them.
    pub fn write(&self, out: &mut dyn Write, batches: &[Batch], is_hive_4: bool) -> Result<()> {
        let (columns, dialect) = (&self.columns, self.dialect());
        let line = |row: &[Datum]| {
            let mut line = Vec::new();
            for (place, (value, column)) in row.iter().zip(columns).enumerate() {
                line.extend((place > 0).then_some(dialect.separators[0]));
                dialect.write(value, column, true, &mut line)?;
            }
            Ok::<_, Error>(line)
        };
        match self.format {
            Format::Orc => orc::write(out, columns, batches),
            Format::Rc | Format::RcBinary => rcfile::write(out, columns, batches, &self.cells(), false),
            Format::Parquet => parquet_file::write(out, columns, batches, is_hive_4),
            Format::Sequence => {
                let mut writer = sequence::Writer::start(out, [Writable::Bytes, Writable::Text], Compression::None)?;
                each_row(columns, batches, |row| writer.push(&Datum::Null, &Datum::Bytes(line(row)?)))?;
                writer.flush()
            }
            _ => each_row(columns, batches, |row| Ok(out.write_all(&[line(row)?, vec![b'\n']].concat())?)),
        }
    }
}

/// As in Hadoop, `\r` alone ends a line too.
fn lines(source: Box<dyn Read>) -> impl FnMut() -> Result<Option<Vec<u8>>> {
    let (mut source, mut pending, mut is_first) = (BufReader::new(source), VecDeque::new(), true);
    move || {
        let mut bytes = Vec::new();
        if pending.is_empty() && source.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut bytes)? > 0 {
            if bytes.len() == MAX_RECORD_BYTES {
                return Err(too_long());
            }
            bytes.pop_if(|last| *last == b'\n');
            bytes.pop_if(|last| *last == b'\r');
            let marked = bytes.strip_prefix("\u{feff}".as_bytes()).filter(|_| is_first);
            pending.extend(marked.unwrap_or(&bytes).split(|&byte| byte == b'\r').map(Vec::from));
            is_first = false;
        }
        Ok(pending.pop_front())
    }
}

fn conform(values: &ArrayRef, column: &Column) -> Result<ArrayRef> {
    // A `char` may have padding to lose.
    if *values.data_type() == column.ty.arrow() && !matches!(column.ty, Type::Char(_)) {
        return Ok(values.clone());
    }
    array(&datums(values, &column.ty).map_err(|cause| column.misfit(cause))?.iter().collect_vec(), &column.ty)
}

/// A column that the file lacks is null.
fn conformed(rows: Typed, columns: &[Column], is_by_name: bool) -> Typed {
    let (fields, schema) = (rows.schema.fields(), schema_of(columns));
    let place = |(place, column): (usize, &Column)| match is_by_name {
        true => fields.iter().position(|field| field.name().eq_ignore_ascii_case(&column.name)),
        false => Some(place).filter(|&place| place < fields.len()),
    };
    let (places, own) = (columns.iter().enumerate().map(place).zip(columns.to_vec()).collect_vec(), schema.clone());
    let batch = move |batch: RecordBatch| {
        let column = |(place, column): &(Option<usize>, Column)| match place {
            Some(place) => conform(batch.column(*place), column),
            None => Ok(new_null_array(&column.ty.arrow(), batch.num_rows())),
        };
        Ok(RecordBatch::try_new(own.clone(), places.iter().map(column).try_collect()?)?)
    };
    Typed::new(schema, rows.map(move |rows| batch(rows?)))
}
