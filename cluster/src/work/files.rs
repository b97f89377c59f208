//! Reading inputs, and encoding part files, on the executors.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use arrow::array::new_empty_array;
use arrow::datatypes::{Field, Schema};
use hil_columns::{Batch, decode_all, encode_all};
use hil_engine::Rows;
use hil_storage::part_files::{self, Part};
use hil_storage::{Error, Format, Location, ReadOptions, Split, Table};
use hil_transform::failure::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::job::{Remote, Stage};
use crate::task::Task;

/// The names of some columns, and a batch with their types and no rows.
#[derive(Serialize, Deserialize)]
struct Columns(Vec<String>, Vec<u8>);

impl Columns {
    fn of(schema: &Schema) -> Result<Self> {
        let fields = schema.fields().iter();
        let empty = fields.clone().map(|field| new_empty_array(field.data_type())).collect_vec();
        Ok(Self(fields.map(|field| field.name().clone()).collect(), encode_all(&empty)?))
    }

    fn schema(&self) -> Result<Schema> {
        let columns = self.0.iter().zip(decode_all(self.1.clone())?);
        Ok(Schema::new(columns.map(|(name, values)| Field::new(name, values.data_type().clone(), true)).collect_vec()))
    }
}

/// The size and time of a file on a disk. Another machine may have another file at the same path.
fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    path.metadata().ok().and_then(|found| Some((found.len(), found.modified().ok()?)))
}

#[derive(Serialize, Deserialize)]
struct Assignment {
    path: PathBuf,
    stamp: Option<(u64, SystemTime)>,
    options: ReadOptions,
}

/// All of a [`Table`] but its rows.
#[derive(Serialize, Deserialize)]
struct Outline {
    columns: Columns,
    delimiter: Option<u8>,
    warnings: Vec<Error>,
    bad_rows: Vec<(Error, String)>,
    partial_columns: Vec<String>,
}

/// For each part, what it reads. It notes an [`Outline`] of each, or none where it fails.
#[derive(Serialize, Deserialize)]
pub(crate) struct ReadFiles(Vec<Vec<Assignment>>);

impl ReadFiles {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let mut outlines = Vec::new();
        for (place, Assignment { path, stamp: expected, options }) in self.0[task.part].iter().enumerate() {
            let split = Split { files: vec![Location::File(path.clone())], options: options.clone() };
            let table = (stamp(path) == *expected).then(|| split.read(&task.shelving.memory).ok()).flatten();
            let Some(Table { schema, batches, delimiter, warnings, bad_rows, partial_columns }) =
                table.filter(|table| !table.schema.fields().is_empty())
            else {
                outlines.push(None);
                continue;
            };
            batches.iter().try_for_each(|batch| task.keep_stored(place, batch))?;
            outlines.push(Some(Outline {
                columns: Columns::of(&schema)?,
                delimiter,
                warnings,
                bad_rows,
                partial_columns,
            }));
        }
        task.note(&outlines)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct EncodeParts(Columns, Format, Vec<Part>);

impl EncodeParts {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let Self(columns, format, parts) = self;
        let part = &parts[task.part];
        let bytes = part.encode(&columns.schema()?, &task.own[0].batches, *format)?;
        task.keep_batch(0, &[part.name(*format).into(), bytes.into()])
    }
}

impl Remote {
    /// What no executor can read is read here, so an input need only be in the driver's reach, and errors are the same.
    pub fn read(&self, splits: Vec<Split>) -> Result<Vec<Table>> {
        let splits = splits.into_iter().flat_map(|split| split.in_pieces(self.sizing().part_rows)).collect_vec();
        let assign = |split: &Split| {
            let path = split.only_path()?;
            let path = if split.files[0].is_remote() { path.to_owned() } else { std::path::absolute(path).ok()? };
            path.to_str().is_some().then(|| Assignment { stamp: stamp(&path), path, options: split.options.clone() })
        };
        let (places, assignments): (Vec<usize>, Vec<Assignment>) =
            splits.iter().enumerate().filter_map(|(place, split)| Some((place, assign(split)?))).unzip();
        // A job takes longer to start than small files take to read. The size of an object is not known.
        let bytes =
            assignments.iter().map(|own| own.stamp.map_or(u64::MAX, |(bytes, _)| bytes)).fold(0, u64::saturating_add);
        let mut tables = vec![None; splits.len()];
        if bytes > 16 * self.sizing().part_rows as u64 {
            let each = assignments.len().div_ceil(Self::allowed(assignments.len()));
            let shares = assignments.into_iter().chunks(each).into_iter().map(Vec::from_iter).collect_vec();
            let [done] = self.run([Stage::receiving(ReadFiles(shares), places.len().div_ceil(each))])?;
            for (part, (outlines, places)) in
                done.notes::<Vec<Option<Outline>>>()?.into_iter().zip(places.chunks(each)).enumerate()
            {
                for (table, (outline, &place)) in outlines.into_iter().zip(places).enumerate() {
                    let whole = |outline: Outline| outline.with(done.batches(part, table), &splits[place].files[0]);
                    tables[place] = outline.map(whole).transpose()?;
                }
            }
        }
        splits
            .iter()
            .zip(tables)
            .map(|(split, table)| table.map_or_else(|| Ok(split.read(self.memory())?), Ok))
            .collect()
    }

    /// A row for each file of a folder of parts, with its name and its bytes.
    pub fn encode_parts(&self, schema: &Schema, rows: &Rows, format: Format) -> Result<Vec<Batch>> {
        let table = |batches: &[Batch]| vec![Rows { types: rows.types.clone(), batches: batches.to_vec() }];
        let (parts, tables) =
            part_files::cut(&rows.batches).into_iter().map(|(part, batches)| (part, table(batches))).unzip();
        let [done] = self.run([Stage::with(EncodeParts(Columns::of(schema)?, format, parts), tables)])?;
        Ok([done.rows(0, &[]).batches, vec![part_files::success()]].concat())
    }
}

impl Outline {
    /// Messages name the file as the driver was given it.
    fn with(self, batches: Vec<Batch>, file: &Location) -> Result<Table> {
        let Self { columns, delimiter, mut warnings, mut bad_rows, partial_columns } = self;
        warnings
            .iter_mut()
            .chain(bad_rows.iter_mut().map(|(why, _)| why))
            .for_each(|error| error.file = Some(file.to_string()));
        Ok(Table { schema: Arc::new(columns.schema()?), batches, delimiter, warnings, bad_rows, partial_columns })
    }
}
