//! A table as a folder of part files, as Spark and Hive write one. Each can be encoded by another thread or machine.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringViewArray};
use arrow::datatypes::Schema;
use hil_columns::{Batch, Chunk, batch_len};
use serde::{Deserialize, Serialize};

use crate::{Error, Format, Location, Object, Result, WriteOptions, exists, parts, write};

/// Every part but the last has so many rows, so that the files are the same wherever they are made.
const PART_ROWS: usize = 1 << 17;

pub(crate) const FORMATS: [Format; 3] = [Format::Parquet, Format::Avro, Format::Orc];

const PREFIX: &str = "part-";

/// As in Hadoop, it tells that a folder is whole.
const SUCCESS: &str = "_SUCCESS";

/// The folder and the format, if the path ends in a slash and so asks for parts.
pub fn asked_for<'a>(location: &'a Location, options: &WriteOptions) -> Option<(&'a Path, Format)> {
    let Location::File(folder) = location else { return None };
    let format = location.format(options.format).ok()??;
    (FORMATS.contains(&format) && ends_in_slash(folder)).then_some((folder, format))
}

fn ends_in_slash(path: &Path) -> bool {
    path.to_string_lossy().ends_with(std::path::is_separator)
}

/// For an output of one file whose path is that of a folder.
pub(crate) fn not_a_file(path: &Path) -> Error {
    match Format::of(path).ok().flatten() {
        Some(format) if FORMATS.contains(&format) => {
            Error::new("this is a folder").hint("remove it, or ask for a folder of parts with a `/` at the end")
        }
        Some(_) if ends_in_slash(path) && !path.is_dir() => {
            Error::new("only Parquet, Avro and ORC are written as a folder of parts").hint("leave out the last `/`")
        }
        _ => Error::new("this is a folder").hint("name a file in it"),
    }
}

/// The folder is replaced, so it must be new or have only what an earlier run wrote.
pub(crate) fn check(folder: &Path) -> Result<()> {
    let plain = Object::at(folder).map_or_else(|| folder.components().collect(), |object| object.path());
    if !exists(&plain)? {
        return Ok(());
    } else if !parts::is_folder(&plain)? {
        return Err(Error::new("this is a file, and parts need a folder").hint("remove it, or name another place"));
    }
    let other = parts::entries(&plain)?.into_iter().find(|path| !is_ours(path));
    other.map_or(Ok(()), |other| {
        let error = Error::new(format!("this folder would be replaced, and {} is no part file", other.display()));
        Err(error.hint("move that, or name another folder"))
    })
}

/// A row for each file, with its name and its bytes, which are encoded on demand.
pub(crate) fn encode_all(schema: &Schema, batches: &[Batch], format: Format) -> Vec<Batch> {
    let schema = Arc::new(schema.clone());
    let of_part = |(part, batches): (Part, &[Batch])| {
        let (schema, batches, name) = (schema.clone(), batches.to_vec(), part.name(format));
        vec![name.into(), Chunk::deferred(1, move || Ok(part.encode(&schema, &batches, format)?))]
    };
    cut(batches).into_iter().map(of_part).chain([success()]).collect()
}

fn text(name: &str) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values([name]))
}

/// The last file of a folder.
pub fn success() -> Batch {
    vec![text(SUCCESS).into(), Chunk::from(Arc::new(BinaryArray::from_iter_values([b""])) as ArrayRef)]
}

fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_part = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.')).is_some_and(|(number, extension)| {
        number.parse::<u64>().is_ok() && FORMATS.iter().any(|format| format.name() == extension)
    });
    (name == SUCCESS || is_part) && !path.is_dir()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    number: usize,
    /// Among those of its batches.
    rows: Range<usize>,
}

/// Each with the batches that have its rows. A table with no rows has one part, for its columns.
pub fn cut(batches: &[Batch]) -> Vec<(Part, &[Batch])> {
    let ends: Vec<usize> = batches
        .iter()
        .scan(0, |end, batch| {
            *end += batch_len(batch);
            Some(*end)
        })
        .collect();
    let total = ends.last().copied().unwrap_or(0);
    let count = total.div_ceil(PART_ROWS).max(1);
    let part = |number: usize| {
        let (start, end) = (number * PART_ROWS, total.min((number + 1) * PART_ROWS));
        let first = ends.partition_point(|&own| own <= start);
        let after = (ends.partition_point(|&own| own < end) + 1).clamp(first, batches.len());
        let before = first.checked_sub(1).map_or(0, |previous| ends[previous]);
        (Part { number, rows: start - before..end - before }, &batches[first..after])
    };
    (0..count).map(part).collect()
}

impl Part {
    pub fn name(&self, format: Format) -> ArrayRef {
        text(&format!("{PREFIX}{:06}.{}", self.number, format.name()))
    }

    /// Its file's bytes, as one value.
    pub fn encode(&self, schema: &Schema, batches: &[Batch], format: Format) -> Result<ArrayRef> {
        let (mut own, mut start) = (Vec::new(), 0);
        for batch in batches {
            let [from, to] =
                [self.rows.start, self.rows.end].map(|row| row.saturating_sub(start).min(batch_len(batch)));
            let slice = |chunk: Chunk| Chunk::deferred(to - from, move || Ok(chunk.load()?.slice(from, to - from)));
            own.push(batch.iter().cloned().map(slice).collect());
            start += batch_len(batch);
        }
        let mut bytes = Vec::new();
        write(&mut bytes, schema, &own, &WriteOptions { format: Some(format), ..WriteOptions::default() })?;
        if i32::try_from(bytes.len()).is_err() {
            return Err(Error::new("a part would have over 2 GB").hint("store the table as one file"));
        }
        Ok(Arc::new(BinaryArray::from_iter_values([bytes])))
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::NullArray;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn parts_have_each_row_once_however_the_batches_are_cut(quarters in prop::collection::vec(0..7_usize, 0..8)) {
            let batch = |quarters: &usize| vec![Chunk::from(Arc::new(NullArray::new(quarters * PART_ROWS / 4)) as ArrayRef)];
            let (batches, mut next): (Vec<Batch>, _) = (quarters.iter().map(batch).collect(), 0);
            let rows = |batches: &[Batch]| batches.iter().map(|batch| batch_len(batch)).sum::<usize>();
            for (part, own) in cut(&batches) {
                let first = (own.as_ptr().addr() - batches.as_ptr().addr()) / size_of::<Batch>();
                prop_assert_eq!(rows(&batches[..first]) + part.rows.start, next);
                prop_assert!(part.rows.end <= rows(own) && part.rows.len() == PART_ROWS.min(rows(&batches) - next));
                next += part.rows.len();
            }
            prop_assert_eq!(next, rows(&batches));
        }
    }
}
