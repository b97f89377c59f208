//! From files and databases to tables.

use arrow::datatypes::SchemaRef;

use crate::database::Database;
use crate::document::Documents;
use crate::guard::guarded;
use crate::held::{Batch, Memory};
use crate::text::Text;
use crate::{
    Error, Format, Location, ReadOptions, Result, Typed, bson, copybook, delimited, json, patterned, workbook, xml,
};

/// Rows that were read together. Column names may repeat.
#[derive(Clone, Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<Batch>,
    pub delimiter: Option<u8>,
    pub warnings: Vec<Error>,
    /// The rows that were set aside: why each was, and its text.
    pub bad_rows: Vec<(Error, String)>,
}

impl Table {
    pub fn new(schema: SchemaRef, batches: Vec<Batch>) -> Self {
        Self { schema, batches, delimiter: None, warnings: Vec::new(), bad_rows: Vec::new() }
    }
}

/// A table for each location; but XML and BSON files give one together, so that what repeats in any is a list in all.
/// So do files that are each a row.
pub fn read_all(locations: &[Location], options: &ReadOptions, memory: &Memory) -> Result<Vec<Table>> {
    let format = |location: &Location| location.format(options.format).ok().flatten();
    let is_shared = |a: &Location, b: &Location| {
        matches!(format(a), Some(Format::Xml | Format::Bson | Format::Files)) && format(a) == format(b)
    };
    let table = |files: &[Location]| {
        let mut table = read(files, options, memory).map_err(|error| error.in_file(&files[0]))?;
        for remark in table.warnings.iter_mut().chain(table.bad_rows.iter_mut().map(|(why, _)| why)) {
            remark.file.get_or_insert_with(|| files[0].to_string());
        }
        Ok(table)
    };
    locations.chunk_by(is_shared).map(table).collect()
}

fn read(files: &[Location], options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let location = &files[0];
    let format = location.format(options.format)?;
    options.check_for(location, format)?;
    if let Some(database) = Database::at(location, format, options.table.as_deref())? {
        return database.read(options, memory);
    } else if let Some(path) = &options.copybook {
        return copybook::read(location, format, path, options, memory);
    }
    let documents = |add: &dyn Fn(&Location, &mut Documents) -> Result<()>| {
        let mut documents = Documents::new([], memory);
        files.iter().try_for_each(|file| add(file, &mut documents).map_err(|error| error.in_file(file)))?;
        documents.table(&options.nulls)
    };
    let text = || Text::new(location.bytes()?, options.encoding.as_deref());
    match format {
        Some(Format::Xlsx | Format::Workbook) => {
            guarded("a workbook", || workbook::read(location.seekable()?, options, memory))
        }
        Some(Format::Parquet | Format::Avro | Format::Orc | Format::Sequence | Format::Rc | Format::RcBinary) => {
            Typed::open(location, options)?.table(&options.nulls, memory)
        }
        Some(Format::Files) => crate::files::open(files)?.table(&options.nulls, memory),
        Some(Format::Json | Format::JsonLines) => documents(&|file, documents| json::read(file, options, documents)),
        Some(Format::Xml) => documents(&|file, documents| xml::read(file, options, documents)),
        Some(Format::Bson) => documents(&bson::read),
        Some(format @ (Format::Log | Format::Lines)) => patterned::read(text()?, format, options, memory),
        Some(format @ (Format::Csv | Format::Tsv)) => delimited::read(text()?, format, options, memory),
        Some(Format::Fixed | Format::Variable) => {
            Err(Error::new("such records need a copybook").hint("name its file with `copybook:`"))
        }
        Some(Format::Sqlite) => Err(Error::new("a database must be a file")),
        None => {
            let mut text = text()?;
            if options.pattern.is_some() || options.delimiter.is_none() && patterned::is_log(&mut text) {
                patterned::read(text, Format::Log, options, memory)
            } else {
                delimited::read(text, Format::Csv, options, memory)
            }
        }
    }
}
