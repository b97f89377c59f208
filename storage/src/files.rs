//! Whole files, such as images, as rows of a name and bytes.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use arrow::datatypes::Schema;
use hil_columns::Batch;
use hil_locations::Draft;
use itertools::Itertools;

use crate::hadoop::datum::{self, Datum, each_row};
use crate::hadoop::types::{Column, Type};
use crate::limits::{MAX_RECORD_BYTES, too_long};
use crate::{Error, Location, Result, Typed, exists, identity, open_raw, parts};

pub(crate) const BYTES: &str = "bytes";

fn columns() -> Vec<Column> {
    vec![Column::new("name", Type::String), Column::new(BYTES, Type::Binary)]
}

/// A file's name is its path from the folder that is given, or else from the nearest one that holds all the files.
pub(crate) fn open(locations: &[Location]) -> Result<Typed> {
    let (mut files, mut top): (Vec<PathBuf>, Option<&Path>) = (Vec::new(), None);
    for location in locations {
        let Location::File(path) = location else { return Err(Error::new("this is not a file or a folder")) };
        let is_folder = exists(path)? && parts::is_folder(path)?;
        let folder = if is_folder { path } else { path.parent().unwrap_or(path) };
        top = top.unwrap_or(folder).ancestors().find(|outer| folder.starts_with(outer));
        files.extend(if is_folder { parts::within(path, &['.'])? } else { vec![path.clone()] });
    }
    let (top, mut files) = (top.unwrap_or(Path::new("")).to_owned(), files.into_iter());
    let row = move |path: &Path| {
        let mut names = path.strip_prefix(&top).unwrap_or(path).iter().map(|name| name.to_str());
        let name = names.by_ref().collect::<Option<Vec<_>>>().ok_or_else(|| Error::new("its name is not UTF-8"))?;
        let mut bytes = Vec::new();
        open_raw(path)?.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(too_long());
        }
        Ok(vec![Datum::Bytes(name.join("/").into()), Datum::Bytes(bytes)])
    };
    let next = move || files.next().map(|path| row(&path).map_err(|error| error.in_file(path.display()))).transpose();
    Ok(datum::typed(columns(), next))
}

pub(crate) fn check(folder: &Path, schema: &Schema) -> Result<()> {
    if schema.fields().len() != 2 {
        return Err(Error::new(format!("files take two columns, and the table has {}", schema.fields().len()))
            .hint("select a name and the bytes"));
    } else if exists(folder)? && !parts::is_folder(folder)? {
        return Err(Error::new("this is a file").hint("name a folder for the files"));
    }
    Ok(())
}

/// A file of the same name is replaced, and the folder's others stay.
pub(crate) fn write(folder: &Path, batches: &[Batch], mut create: impl FnMut(&Path) -> Result<Draft>) -> Result<()> {
    let (top, mut files, mut folders) = (identity(folder), HashSet::new(), HashSet::new());
    each_row(&columns(), batches, |row| {
        let name = String::from_utf8_lossy(row[0].bytes().ok_or_else(|| Error::new("a file has no name"))?);
        let refuse = |why: &str| Error::new(format!("the name '{}' {why}", name.escape_debug()));
        let inner: PathBuf = Path::new(&*name).components().filter(|part| *part != Component::CurDir).collect();
        let path = top.join(&inner);
        // A link in the folder may lead out of it too.
        let is_inside = inner.components().all(|part| matches!(part, Component::Normal(_)))
            && identity(&path).ancestors().skip(1).contains(top.as_path());
        if !is_inside {
            return Err(refuse("would lead out of the folder").hint("give each file a path from there, with no `..`"));
        }
        folders.extend(inner.ancestors().skip(1).map(Path::to_owned));
        if folders.contains(&inner) || inner.ancestors().any(|outer| files.contains(outer)) {
            return Err(refuse("is that of an earlier file or of its folder, or lies inside that file"));
        }
        if exists(&path)? && parts::is_folder(&path)? {
            return Err(refuse("is that of a folder"));
        }
        files.insert(inner);
        let mut out = create(&path).map_err(|cause| refuse(&format!("cannot be written: {cause}")))?;
        out.write_all(row[1].bytes().unwrap_or_default())?;
        out.finish()
    })
}
