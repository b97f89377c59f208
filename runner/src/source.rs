//! From files, or a caller's batches, to a source with a key for each row.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use arrow::datatypes::{Int64Type, SchemaRef};
use hil_columns::{Batch, Chunk, batch_len};
use hil_engine::Backend;
use hil_lang::Diagnostic;
use hil_storage::{Location, ReadOptions, Table, import, row};
use hil_transform::catalog::{SourceRequest, SourceSchema};
use hil_transform::failure::{Failure, Result, fail, from_storage, in_order};
use hil_transform::relation::Hidden;
use hil_transform::types::{Field, Origin, SourceColumn, Type, align};
use itertools::Itertools;
use rayon::prelude::*;

use crate::checksum::has_checksum;
use crate::dataset::Dataset;
use crate::job::{Input, Job, Output};
use crate::keys::{key_of, rounded_identifiers};

/// What was read under one name.
pub(crate) struct Source {
    pub dataset: Dataset,
    pub schema: Rc<SourceSchema>,
    /// Where the rows that were set aside go, and those rows.
    pub bad_rows: Option<(PathBuf, Output)>,
}

/// The files of the caller's input if there is one, and else those of the request.
fn locate(request: &SourceRequest, input: Option<&Input>) -> hil_storage::Result<(Vec<Location>, ReadOptions)> {
    let (locations, pattern) = match (input, &request.path) {
        (Some(Input::Path(path)), _) => (hil_storage::expand(Path::new(""), path)?, path.as_path()),
        (None, Some(path)) if let Some(embedded) = &path.embedded => (vec![embedded.clone()], Path::new("")),
        (None, Some(path)) => (hil_storage::expand(&path.folder, Path::new(&path.text))?, Path::new(&path.text)),
        _ => (Vec::new(), Path::new("")),
    };
    Ok((locations, ReadOptions { pattern_depth: hil_storage::pattern_depth(pattern), ..request.options.read.clone() }))
}

/// Whether reading it neither waits for a service nor uses up a stream.
fn is_plain_file(location: &Location) -> bool {
    match location {
        _ if location.is_remote() => false,
        Location::File(path) => path.metadata().map_or(true, |found| found.is_file() || found.is_dir()),
        other => matches!(other, Location::Embedded(..)),
    }
}

/// The rows that a caller has in memory, with the `nulls` of a `load`.
fn given(name: &str, table: &Output, options: &ReadOptions) -> Result<Dataset> {
    let dataset = part(name, &table.schema, table.batches.clone())?;
    if options.nulls == ReadOptions::default().nulls {
        return Ok(dataset);
    }
    let Output { schema, batches, .. } = dataset.output();
    let (batches, _) = row::conform(&Table::new(schema.clone(), batches), schema.fields(), &options.nulls)?;
    Ok(Dataset::of_arrays(name, schema.fields(), batches))
}

impl Source {
    pub fn read(
        request: &SourceRequest,
        job: &Job,
        backend: &dyn Backend,
        note_read: impl FnOnce(&[Location], &ReadOptions),
    ) -> Result<Self> {
        let (name, input) = (&request.name, job.input(&request.name));
        let path_span = request.path.as_ref().filter(|_| input.is_none()).map(|path| path.span);
        let (locations, options) = locate(request, input).map_err(|error| Failure::from(error).at(path_span))?;
        if job.only_files && !locations.iter().all(is_plain_file) {
            return Err(Failure::default());
        }
        let tables =
            job.files.clone().unwrap_or_default().tables(&locations, &options, || job.read(&locations, &options));
        let tables = tables.map_err(|failure| failure.at(path_span))?;
        note_read(&locations, &options);
        let parts = match input {
            Some(Input::Batches(schema, batches)) => {
                vec![given(name, &imported(name, schema, batches).map_err(Failure)?, &options)?]
            }
            Some(Input::Table(table)) => vec![given(name, table, &options)?],
            _ => tables.iter().map(|table| part(name, &table.schema, table.batches.clone())).try_collect()?,
        };
        let union = united(name, &parts).map_err(|failure| failure.at(path_span))?;
        let mut batches = union.output().batches;
        if matches!(input, Some(Input::Batches(..) | Input::Table(_))) && job.cluster.is_some() {
            // Otherwise every job would copy them to the work folder again.
            let memory = &job.memory;
            batches = in_order(batches.par_iter().map(|batch| Ok(memory.store(batch)?)))?;
        }
        let field = |(place, field): (usize, &Field)| {
            Field::new(&field.name, traced(&field.ty, name, vec![place], &field.name))
        };
        let mut dataset = Dataset::standalone(name, union.fields.iter().enumerate().map(field).collect(), batches);
        let place = match &locations[..] {
            [only] => only.to_string(),
            _ => format!("`{name}`"),
        };
        // An empty JSON array names no columns.
        if let Some(key) = request.key.as_ref().filter(|_| !dataset.fields.is_empty()) {
            let (keys, column) = (key_of(&dataset, key, &place, backend)?, dataset.hidden(Hidden::Key));
            dataset.rows.batches.iter_mut().zip(keys).for_each(|(batch, keys)| batch[column] = keys);
        }
        let warnings = tables.iter().flat_map(|table| &table.warnings);
        let mut warnings = warnings.map(|warning| from_storage(warning, Diagnostic::warning)).collect_vec();
        warnings.extend(rounded_identifiers(&dataset, &place, backend)?);
        let bad_rows =
            request.options.bad_rows.as_ref().map(|path| (path.clone(), bad_rows(path, &tables, &mut warnings)));
        let cells = (0..dataset.fields.len()).map(|column| dataset.rows.chunks(column)).collect_vec();
        let is_unchanged =
            request.options.checksum.as_ref().map(|written| has_checksum(&cells, written)).transpose()?;
        let schema = SourceSchema {
            fields: dataset.fields.clone(),
            convention: request.options.convention,
            points_may_group: tables.iter().any(|table| table.delimiter == Some(b';')),
            has_changed: is_unchanged == Some(false),
            warnings,
        };
        Ok(Self { dataset, schema: Rc::new(schema), bad_rows })
    }
}

fn unusable(column: &str, name: &str, cause: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the column `{column}` of `{name}` cannot be used: {cause}"))
}

/// One file's rows, or a caller's.
fn part(name: &str, schema: &SchemaRef, batches: Vec<Batch>) -> Result<Dataset> {
    let field = |field: &arrow::datatypes::FieldRef| {
        let empty = import(&arrow::array::new_empty_array(field.data_type()), &[])
            .map_err(|cause| unusable(field.name(), name, &cause))?;
        Ok(Field::new(field.name(), Type::of_imported(empty.data_type())))
    };
    let fields = schema.fields().iter().map(field).collect::<Result<Vec<_>>>()?;
    Ok(Dataset::standalone(name, fields, batches.into_iter().filter(|batch| batch_len(batch) > 0).collect()))
}

/// As in one file, a column that has both fractions and integers too long for those is text.
fn united(name: &str, parts: &[Dataset]) -> Result<Dataset> {
    let union = Dataset::outer_union(name, parts)?;
    let mut texts = Vec::new();
    for part in parts {
        for (column, place) in align(&part.fields, &union.fields).into_iter().enumerate() {
            let field = place.map(|place| &union.fields[place]).filter(|field| field.ty == Type::Number);
            if let Some(field) = field.filter(|_| part.fields[column].ty == Type::Int) {
                let values = part.rows.column(column)?;
                let is_long =
                    values.as_primitive::<Int64Type>().iter().flatten().any(|int| int.unsigned_abs() > 1 << 53);
                texts.extend(is_long.then_some(&field.name));
            }
        }
    }
    if texts.is_empty() {
        return Ok(union);
    }
    let field = |field: &Field| {
        if texts.contains(&&field.name) { Field::new(&field.name, Type::text()) } else { field.clone() }
    };
    let header = Dataset::standalone(name, union.fields.iter().map(field).collect(), Vec::new());
    Dataset::outer_union(name, &[&[header], parts].concat())
}

/// A caller's rows, in our types.
pub fn imported(
    name: &str,
    schema: &SchemaRef,
    batches: &[RecordBatch],
) -> std::result::Result<Output, Vec<Diagnostic>> {
    let batch = |batch: &RecordBatch| {
        if schema.fields().is_empty() && batch.num_rows() > 0 {
            return fail(Diagnostic::error(format!("`{name}` has no columns")));
        }
        let types = batch.columns().iter().map(|column| column.data_type());
        if !types.eq(schema.fields().iter().map(|field| field.data_type())) {
            return fail(Diagnostic::error(format!("the batches of `{name}` do not all have the same columns")));
        }
        let columns = batch.columns().iter().zip(schema.fields());
        columns
            .map(|(column, field)| Ok(import(column, &[]).map_err(|cause| unusable(field.name(), name, &cause))?))
            .collect()
    };
    let empty: Vec<ArrayRef> = batch(&RecordBatch::new_empty(schema.clone()))?;
    let fields = schema.fields().iter().zip(empty);
    let fields =
        fields.map(|(field, values)| arrow::datatypes::Field::new(field.name(), values.data_type().clone(), true));
    let batches =
        batches.par_iter().map(|given| Ok(Chunk::batches(&batch(given)?))).collect::<Result<Vec<_>>>()?.concat();
    Ok(Output {
        name: name.to_owned(),
        schema: Arc::new(arrow::datatypes::Schema::new(fields.collect_vec())),
        batches,
        options: None,
    })
}

/// The type with each text in it marked as coming from this source.
fn traced(ty: &Type, source: &str, path: Vec<usize>, name: &str) -> Type {
    match ty {
        Type::Text(_) => {
            let column = SourceColumn { source: source.to_owned(), path, name: name.to_owned() };
            Type::Text(Origin { columns: [Arc::new(column)].into(), ..Origin::default() })
        }
        Type::List(element) => Type::list(traced(element, source, path, name)),
        Type::Record(fields) => {
            let inner = |(place, field): (usize, &Field)| {
                Field::new(
                    &field.name,
                    traced(&field.ty, source, [&path[..], &[place]].concat(), &format!("{name}.{}", field.name)),
                )
            };
            Type::Record(fields.iter().enumerate().map(inner).collect())
        }
        other => other.clone(),
    }
}

fn bad_rows(path: &Path, tables: &[Table], warnings: &mut Vec<Diagnostic>) -> Output {
    let rows: Vec<_> = tables.iter().flat_map(|table| &table.bad_rows).collect();
    if let Some((first, _)) = rows.first() {
        let count = if rows.len() == 1 { "1 row is".to_owned() } else { format!("{} rows are", rows.len()) };
        warnings.push(
            Diagnostic::warning(format!("{count} set aside in {}", path.display()))
                .hint(format!("the first is {first}")),
        );
    }
    let column = |of: fn(&(hil_storage::Error, String)) -> Option<&str>| {
        Arc::new(rows.iter().map(|row| of(row)).collect::<StringViewArray>()) as ArrayRef
    };
    let columns = vec![
        column(|row| row.0.file.as_deref()),
        column(|row| row.0.place.as_deref()),
        column(|row| Some(&row.0.message)),
        column(|row| Some(&row.1)),
    ];
    let fields = ["file", "place", "problem", "text"].map(|name| Field::new(name, Type::text())).to_vec();
    Dataset::standalone("bad_rows", fields, Chunk::batches(&columns)).output()
}
