//! `load`, and inputs that the caller binds: from files or batches to a relation with a key for each row.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use arrow::datatypes::{Fields, Int64Type, SchemaRef};
use hil_lang::ast::{self};
use hil_lang::{Diagnostic, Span};
use hil_storage::held::{Batch, Chunk, Loaded, batch_len};
use hil_storage::render::Renderer;
use hil_storage::{Location, ReadOptions, Table, import, row};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::keys::{rounded_identifiers, set_key};
use super::options::{self, LoadOptions};
use crate::bind::Binder;
use crate::failure::{Failure, Result, both, fail, from_storage, in_order};
use crate::reading::Convention;
use crate::relation::Relation;
use crate::script::{Input, Output, Session};
use crate::types::{Field, Origin, SourceColumn, Type, align};

/// What was read under one name.
pub(crate) struct Source {
    pub relation: Arc<Relation>,
    /// What its options say.
    pub convention: Convention,
    /// Semicolons between cells suggest a decimal comma, so that `1.250` may be over a thousand.
    pub points_may_group: bool,
    /// Its cells do not have the `checksum` that its options give.
    pub has_changed: bool,
    pub warnings: Vec<Diagnostic>,
    /// Where the rows that were set aside go, and those rows.
    pub bad_rows: Option<(PathBuf, Arc<Relation>)>,
}

/// Reads `input` if the caller gave one, and else the path of `load`.
pub(crate) fn read(session: &Session, name: &str, load: Option<&ast::Load>, input: Option<&Input>) -> Result<Source> {
    let mut binder = Binder::new(session);
    let file = load.map(|load| load.name.span.file).unwrap_or_default();
    let options = options::for_load(&mut binder, load.map_or(&[], |load| &load.options), session.script.folder(file));
    let path = load.map(|load| binder.constant_text(&load.path)).transpose();
    let (mut options, path) = both(options, path)?;
    let at_path =
        |failure: Failure| load.filter(|_| input.is_none()).map_or(failure.clone(), |load| failure.at(load.path.span));
    let pattern =
        if let Some(Input::Path(given)) = input { Some(given.as_path()) } else { path.as_ref().map(Path::new) };
    options.read.pattern_depth = pattern.map_or(0, hil_storage::pattern_depth);
    let locations = match (input, path) {
        (Some(Input::Path(path)), _) => hil_storage::expand(Path::new(""), path).map_err(Failure::from),
        (None, Some(path)) => session.script.locate(file, &path),
        _ => Ok(Vec::new()),
    };
    let locations = locations.map_err(at_path)?;
    let is_at_hand = |location: &Location| match location {
        _ if location.is_remote() => false,
        Location::File(path) => path.metadata().map_or(true, |own| own.is_file() || own.is_dir()),
        other => matches!(other, Location::Embedded(..)),
    };
    if session.reads_only_files() && !locations.iter().all(is_at_hand) {
        return Err(Failure::default());
    }
    let tables = session.recall().tables(&locations, &options.read, session.memory()).map_err(at_path)?;
    session.note_read(&locations, &options.read);

    let parts = match input {
        Some(Input::Batches(schema, batches)) => {
            let table = imported(name, schema, batches).map_err(Failure)?;
            vec![part(name, &table.schema, table.batches)?]
        }
        Some(Input::Table(table)) => vec![part(name, &table.schema, table.batches.clone())?],
        _ => tables.iter().map(|table| part(name, &table.schema, table.batches.clone())).collect::<Result<_>>()?,
    };
    let parts = match (input, &parts[..]) {
        (Some(Input::Batches(..) | Input::Table(_)), [given]) if options.read.nulls != ReadOptions::default().nulls => {
            let (schema, batches) = given.batches();
            let (batches, _) =
                row::conform(&Table::new(schema.clone(), batches), schema.fields(), &options.read.nulls)?;
            vec![Arc::new(table_relation(name, schema.fields(), batches))]
        }
        _ => parts,
    };
    let union = united(name, &parts).map_err(at_path)?;
    let (_, mut batches) = union.batches();
    if matches!(input, Some(Input::Batches(..) | Input::Table(_))) && session.remote().is_some() {
        // Otherwise every job would copy them to the work folder again.
        let memory = session.memory();
        batches = in_order(batches.par_iter().map(|batch| Ok(memory.store(batch)?)))?;
    }
    let fields = union
        .fields
        .iter()
        .enumerate()
        .map(|(place, field)| Field::new(&field.name, traced(&field.ty, name, vec![place], &field.name)));
    let mut relation = Relation::standalone(name, fields.collect(), batches);
    let place = match &locations[..] {
        [only] => only.to_string(),
        _ => format!("`{name}`"),
    };
    if let Some(key) = load.and_then(|load| load.key.as_ref()) {
        set_key(session, &mut relation, key, &place)?;
    }

    let mut warnings: Vec<Diagnostic> = tables
        .iter()
        .flat_map(|table| &table.warnings)
        .map(|warning| from_storage(warning, Diagnostic::warning))
        .collect();
    warnings.extend(rounded_identifiers(&relation, &place)?);
    let bad_rows = bad_rows(session, load.map(|load| load.name.span), &options, &tables, &mut warnings)?;
    let points_may_group = tables.iter().any(|table| table.delimiter == Some(b';'));
    let cells = || (0..relation.fields.len()).map(|column| relation.rows.chunks(column)).collect::<Vec<_>>();
    let has_changed = options.checksum.map(|written| has_checksum(&cells(), &written)).transpose()? == Some(false);
    Ok(Source {
        has_changed,
        relation: Arc::new(relation),
        convention: options.convention,
        points_may_group,
        warnings,
        bad_rows,
    })
}

/// The number of rows, a colon, and a hash of the cells in these columns, each given in chunks.
pub fn checksum(columns: &[Vec<Chunk>]) -> Loaded<String> {
    let rows = columns.iter().take(1).flatten().map(Chunk::rows).sum();
    Ok(format!("{rows}:{}", hash_of_rows(columns, rows)?))
}

/// Rows that come after those of the checksum do not count. One without a number of rows is of them all.
pub fn has_checksum(columns: &[Vec<Chunk>], written: &str) -> Loaded<bool> {
    let counted = written.split_once(':').and_then(|(rows, hash)| Some((rows.parse().ok()?, hash)));
    let (rows, hash) = counted.unwrap_or((usize::MAX, written));
    Ok(hash_of_rows(columns, rows)? == hash)
}

fn hash_of_rows(columns: &[Vec<Chunk>], rows: usize) -> Loaded<String> {
    let of_column = |chunks: &Vec<Chunk>| {
        let (mut hasher, mut scratch, mut left) = (Xxh3::new(), String::new(), rows);
        for chunk in chunks {
            let chunk = chunk.load()?;
            let renderer = Renderer::new(&chunk);
            for row in 0..chunk.len().min(left) {
                hasher.update(renderer.text(row, &mut scratch).unwrap_or_default().as_bytes());
                hasher.update(&[0xff]);
            }
            left = left.saturating_sub(chunk.len());
        }
        Ok(hasher.digest().to_le_bytes())
    };
    Ok(format!("{:016x}", xxh3_64(&columns.par_iter().map(of_column).collect::<Loaded<Vec<_>>>()?.concat())))
}

fn unusable(column: &str, name: &str, cause: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the column `{column}` of `{name}` cannot be used: {cause}"))
}

/// One file's rows, or a caller's.
fn part(name: &str, schema: &SchemaRef, batches: Vec<Batch>) -> Result<Arc<Relation>> {
    let field = |field: &arrow::datatypes::FieldRef| {
        let empty = import(&arrow::array::new_empty_array(field.data_type()), &[])
            .map_err(|cause| unusable(field.name(), name, &cause))?;
        Ok(Field::new(field.name(), Type::of_imported(empty.data_type())))
    };
    let fields = schema.fields().iter().map(field).collect::<Result<Vec<_>>>()?;
    Ok(Arc::new(Relation::standalone(name, fields, batches.into_iter().filter(|batch| batch_len(batch) > 0).collect())))
}

/// As in one file, a column that has both fractions and integers too long for those is text.
fn united(name: &str, parts: &[Arc<Relation>]) -> Result<Relation> {
    let union = Relation::outer_union(name, parts)?;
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
    let header = Relation::standalone(name, union.fields.iter().map(field).collect(), Vec::new());
    Relation::outer_union(name, &[&[Arc::new(header)], parts].concat())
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
    let fields = fields.map(|(field, own)| arrow::datatypes::Field::new(field.name(), own.data_type().clone(), true));
    let batches = batches.par_iter().map(|own| Ok(Chunk::batches(&batch(own)?))).collect::<Result<Vec<_>>>()?.concat();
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

/// Of columns that are in our types.
pub(crate) fn table_relation(name: &str, fields: &Fields, batches: Vec<Vec<ArrayRef>>) -> Relation {
    let fields = fields.iter().map(|field| Field::new(field.name(), Type::of_imported(field.data_type())));
    let batches = batches.into_iter().map(|columns| columns.into_iter().map(Chunk::from).collect());
    Relation::standalone(name, fields.collect(), batches.collect())
}

fn bad_rows(
    session: &Session,
    load: Option<Span>,
    options: &LoadOptions,
    tables: &[Table],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<(PathBuf, Arc<Relation>)>> {
    let Some((path, load)) = options.bad_rows.as_ref().zip(load) else { return Ok(None) };
    let path = hil_storage::joined(session.script.folder(load.file), path);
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
    Ok(Some((path, Arc::new(Relation::standalone("bad_rows", fields, Chunk::batches(&columns))))))
}
