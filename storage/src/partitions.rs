//! A table that is a folder of part files, as Spark, Hive and pandas write it, with columns in names like `town=Bath`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use arrow::datatypes::{DataType, Field, Schema};
use hil_columns::{Memory, batch_len};
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use crate::grid::find_column;
use crate::{Error, Format, Location, Object, Result, Table, exists, is_blank, parts};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The folders of formats in which only a log says which files are current.
const LOGS: [(&str, &str); 2] = [("_delta_log", "Delta"), (".hoodie", "Hudi")];

/// How many levels of folders a pattern matches above each file.
pub fn pattern_depth(path: &Path) -> usize {
    let folders = path.parent().into_iter().flatten().map(|name| name.to_string_lossy());
    let matched = folders.skip_while(|name| !name.contains(['*', '?', '['])).collect_vec();
    if matched.iter().any(|name| name == "**") { usize::MAX } else { matched.len() }
}

/// The files of a table, each with how many levels of folders are above it there; and their format.
pub(crate) struct Parts {
    pub files: Vec<(Location, usize)>,
    pub format: Option<Format>,
}

/// `None` unless it is a folder.
pub(crate) fn parts_of(location: &Location, format: Option<Format>) -> Result<Option<Parts>> {
    let Location::File(folder) = location else { return Ok(None) };
    let is_folder = |object: Object| object.is_file() == Ok(false) && object.is_folder() == Ok(true);
    if format == Some(Format::Files) || !Object::at(folder).map_or_else(|| folder.is_dir(), is_folder) {
        return Ok(None);
    }
    for (log, name) in LOGS {
        if exists(&folder.join(log))? {
            return Err(Error::new(format!("this is a {name} table, whose folder also has rows that were replaced"))
                .hint("export its rows to Parquet with a program that reads its log"));
        }
    }
    let paths = parts::within(folder, &parts::HIDDEN)?;
    let top = Object::at(folder).map_or_else(|| folder.clone(), |object| object.path());
    let depth = |path: &PathBuf| path.components().count().saturating_sub(top.components().count() + 1);
    let of_files = paths.iter().map(|path| Format::of(path).ok().flatten()).all_equal_value();
    let found = format.or(of_files.ok().and_then(|found| found.or(Format::of(folder).ok().flatten())));
    let is_table = format.is_some()
        || found.is_some_and(|found| crate::part_files::FORMATS.contains(&found))
        || found.is_some() && paths.iter().all(|path| !columns(path, depth(path)).is_empty());
    if paths.is_empty() || !is_table {
        return Err(Error::new("this is a folder, and not one of a table's part files")
            .hint("name a file in it, or several by a pattern such as 'FOLDER/*.csv'"));
    }
    let files = paths.into_iter().map(|path| (depth(&path), path)).map(|(depth, path)| (Location::File(path), depth));
    Ok(Some(Parts { files: files.collect(), format: found }))
}

/// The names and values in the `depth` folders above a file, outermost first.
fn columns(file: &Path, depth: usize) -> Vec<(String, Option<String>)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let column = |folder: &Path| {
        let (name, value) = folder.file_name()?.to_str()?.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some((decoded(name), Some(decoded(value)).filter(|value| value != NULL && !is_blank(value))))
    };
    let mut columns = file.ancestors().skip(1).take(depth).filter_map(column).collect_vec();
    columns.reverse();
    columns
}

/// Adds those columns, as text, unless the file has them itself.
pub(crate) fn add_columns(table: &mut Table, file: &Location, depth: usize, memory: &Memory) -> Result<()> {
    let Location::File(path) = file else { return Ok(()) };
    for (name, value) in columns(path, depth) {
        let fields = table.schema.fields();
        if find_column(&name, &fields.iter().map(|field| field.name().clone()).collect_vec()).is_some() {
            continue;
        }
        let field = Arc::new(Field::new(name, DataType::Utf8View, true));
        table.schema = Arc::new(Schema::new(fields.iter().cloned().chain([field]).collect_vec()));
        for batch in &mut table.batches {
            let values: StringViewArray = std::iter::repeat_n(value.as_deref(), batch_len(batch)).collect();
            batch.extend(memory.keep_all([Arc::new(values) as ArrayRef])?);
        }
    }
    Ok(())
}
