//! From files and databases to tables.

use std::path::Path;

use hil_columns::Memory;
use hil_locations::zipped::unzip;

use crate::database::Database;
use crate::document::Documents;
use crate::guard::guarded;
use crate::partitions::{Parts, add_columns, parts_of};
use crate::text::Text;
use crate::{
    Error, Format, Location, ReadOptions, Result, Table, Typed, avro, bson, copybook, delimited, hadoop_formats, json,
    parquet, patterned, workbook, xml,
};

/// A table for each location; but XML and BSON files give one together, so that what repeats in any is a list in all.
/// So do files that are each a row. A folder of part files gives a table for each of those.
pub fn read_all(locations: &[Location], options: &ReadOptions, memory: &Memory) -> Result<Vec<Table>> {
    splits(locations, options)?.iter().map(|split| split.read(memory)).collect()
}

/// What gives one table, whatever else is read.
#[derive(Clone, Debug)]
pub struct Split {
    pub files: Vec<Location>,
    pub options: ReadOptions,
}

impl Split {
    pub fn read(&self, memory: &Memory) -> Result<Table> {
        read_part(&self.files, &self.options, memory)
    }

    /// The one file or object that is all that it reads.
    pub fn only_path(&self) -> Option<&Path> {
        let [location @ Location::File(path)] = &self.files[..] else { return None };
        let is_plain = !matches!(location.format(self.options.format), Ok(Some(Format::Sqlite | Format::Files)));
        (is_plain && self.options.copybook.is_none() && (location.is_remote() || path.is_file())).then_some(path)
    }

    /// A Parquet file in runs of row groups, each of at least so many rows. An object would be fetched whole for each.
    pub fn in_pieces(self, rows: usize) -> Vec<Self> {
        let is_parquet = |path: &Path| path.is_file() && path.extension().is_some_and(|own| own == "parquet");
        let is_parquet = self.only_path().is_some_and(is_parquet)
            && self.options.format.is_none_or(|format| format == Format::Parquet);
        let sizes = is_parquet.then(|| guarded("Parquet", || parquet::group_sizes(&self.files[0])).ok()).flatten();
        let (sizes, mut pieces, mut start) = (sizes.unwrap_or_default(), Vec::new(), 0);
        for end in 1..=sizes.len() {
            if end == sizes.len() || sizes[start..end].iter().sum::<usize>() >= rows {
                let row_groups = Some(std::mem::replace(&mut start, end)..end);
                pieces.push(Self { options: ReadOptions { row_groups, ..self.options.clone() }, ..self.clone() });
            }
        }
        if pieces.is_empty() { vec![self] } else { pieces }
    }
}

/// One for each table of [`read_all`].
pub fn splits(locations: &[Location], options: &ReadOptions) -> Result<Vec<Split>> {
    let format = |location: &Location| location.format(options.format).ok().flatten();
    let is_shared = |a: &Location, b: &Location| {
        matches!(format(a), Some(Format::Xml | Format::Bson | Format::Files)) && format(a) == format(b)
    };
    let mut splits = Vec::new();
    for files in locations.chunk_by(is_shared) {
        match parts_of(&files[0], options.format).map_err(|error| error.in_file(&files[0]))? {
            Some(Parts { files, format }) => {
                for (file, pattern_depth) in files {
                    splits.push(Split {
                        files: vec![file],
                        options: ReadOptions { format, pattern_depth, ..options.clone() },
                    });
                }
            }
            None => splits.push(Split { files: files.to_vec(), options: options.clone() }),
        }
    }
    Ok(splits)
}

/// With the columns of its partition, and its name in all that is said of it.
fn read_part(files: &[Location], options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let (location, name) = (&files[0], files[0].to_string());
    let unzipped = unzip(location, options.format).map_err(|error| error.in_file(location))?;
    let copy = unzipped.as_ref().map(|unzipped| unzipped.location.to_string());
    let named = |error: &mut Error| {
        if error.file.is_none() || error.file == copy {
            error.file = Some(name.clone());
        }
    };
    let own = unzipped.as_ref().map_or(files, |unzipped| std::slice::from_ref(&unzipped.location));
    let mut table = read(own, options, memory).map_err(|mut error| {
        named(&mut error);
        error
    })?;
    table.warnings.iter_mut().chain(table.bad_rows.iter_mut().map(|(why, _)| why)).for_each(named);
    if files.len() == 1 && options.format != Some(Format::Files) {
        add_columns(&mut table, location, options.pattern_depth, memory)?;
    }
    Ok(table)
}

/// The names of a file's columns, without reading all its rows where the format allows that.
pub fn column_names(location: &Location) -> Result<Vec<String>> {
    if let Some(Parts { files, .. }) = parts_of(location, None)? {
        return column_names(&files[0].0);
    }
    let schema = match location.format(None)? {
        Some(format @ (Format::Csv | Format::Tsv)) => {
            return delimited::column_names(Text::new(location.bytes()?, None)?, format);
        }
        Some(Format::Xlsx) => return guarded("a workbook", || workbook::column_names(&location.seekable()?)),
        Some(Format::Parquet | Format::Avro | Format::Orc) => Typed::open(location, &ReadOptions::default())?.schema,
        _ => read(std::slice::from_ref(location), &ReadOptions::default(), &Memory::default())?.schema,
    };
    Ok(schema.fields().iter().map(|field| field.name().clone()).collect())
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

impl Typed {
    /// Reads no rows yet.
    pub fn open(location: &Location, options: &ReadOptions) -> Result<Self> {
        let named = |error: Error| error.in_file(location);
        if let Some(database) = Database::at(location, None, options.table.as_deref()).map_err(named)? {
            return Self::guarded("a table", location, &|| database.open(options));
        }
        match location.format(options.format).map_err(named)? {
            Some(Format::Avro) => Self::guarded("Avro", location, &|| avro::open(location)),
            Some(format @ (Format::Orc | Format::Sequence | Format::Rc | Format::RcBinary)) => {
                hadoop_formats::open(location, format, options)
            }
            _ => Self::guarded("Parquet", location, &|| parquet::open(location, options.row_groups.clone())),
        }
    }
}
