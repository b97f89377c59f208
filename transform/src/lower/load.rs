//! `load`, and inputs that the caller binds: from files or batches to a relation with its keys checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use arrow::datatypes::SchemaRef;
use hil_lang::ast::{self, Name};
use hil_lang::{Diagnostic, Span};
use hil_storage::render::Renderer;
use hil_storage::{Location, Table};
use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::options::{self, LoadOptions};
use crate::bind::Binder;
use crate::expr::{Expr, import};
use crate::failure::{Failure, Result, both, error, fail, from_storage};
use crate::reading::Convention;
use crate::relation::{Hidden, Relation, SourceNames};
use crate::script::{Input, Session};
use crate::types::{Field, Origin, SourceColumn, Type};

/// What was read under one name.
pub(crate) struct Source {
    pub relation: Arc<Relation>,
    pub files: Vec<PathBuf>,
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
    let options = options::for_load(&mut binder, load.map_or(&[], |load| &load.options));
    let path = load.map(|load| binder.constant_text(&load.path)).transpose();
    let (options, path) = both(options, path)?;
    let file = load.map(|load| load.name.span.file).unwrap_or_default();
    let at_path =
        |failure: Failure| load.filter(|_| input.is_none()).map_or(failure.clone(), |load| failure.at(load.path.span));
    let locations = match (input, path) {
        (Some(Input::Path(path)), _) => hil_storage::expand(Path::new(""), path).map_err(Failure::from),
        (None, Some(path)) => session.script.locate(file, &path),
        _ => Ok(Vec::new()),
    };
    let locations = locations.map_err(at_path)?;
    let read = |location: &Location| hil_storage::read(location, &options.read).map_err(Failure::from);
    let tables = locations.iter().map(read).collect::<Result<Vec<Table>>>().map_err(at_path)?;

    let parts = match input {
        Some(Input::Batches(schema, batches)) => vec![part(name, schema, batches, true)?],
        _ => tables.iter().map(|table| part(name, &table.schema, &table.batches, false)).collect::<Result<_>>()?,
    };
    let union = Relation::outer_union(name, &parts).map_err(at_path)?;
    let batches = union.rows.batches.iter().map(|columns| columns[..union.fields.len()].to_vec()).collect();
    let fields = union
        .fields
        .iter()
        .enumerate()
        .map(|(place, field)| Field::new(&field.name, traced(&field.ty, name, vec![place], &field.name)));
    let mut relation = Relation::standalone(name, fields.collect(), batches)?;
    let place = match &locations[..] {
        [only] => only.to_string(),
        _ => format!("`{name}`"),
    };
    if let Some(key) = load.and_then(|load| load.key.as_ref()) {
        set_key(&mut relation, key, &place)?;
    }

    let mut warnings: Vec<Diagnostic> = tables
        .iter()
        .flat_map(|table| &table.warnings)
        .map(|warning| from_storage(warning, Diagnostic::warning))
        .collect();
    warnings.extend(rounded_identifiers(&relation, &place));
    let bad_rows = bad_rows(session, load.map(|load| load.name.span), &options, &tables, &mut warnings)?;
    let points_may_group = tables.iter().any(|table| table.delimiter == Some(b';'));
    let files = locations
        .into_iter()
        .filter_map(|location| if let Location::File(path) = location { Some(path) } else { None })
        .collect();
    let cells = || (0..relation.fields.len()).map(|column| relation.rows.chunks(column)).collect::<Vec<_>>();
    let has_changed = options.checksum.is_some_and(|written| written != checksum(&cells()));
    Ok(Source {
        has_changed,
        relation: Arc::new(relation),
        files,
        convention: options.convention,
        points_may_group,
        warnings,
        bad_rows,
    })
}

/// Of the cells in these columns, each given in chunks.
pub fn checksum(columns: &[Vec<ArrayRef>]) -> String {
    let of_column = |chunks: &Vec<ArrayRef>| {
        let (mut hasher, mut scratch) = (Xxh3::new(), String::new());
        for chunk in chunks {
            let renderer = Renderer::new(chunk);
            for row in 0..chunk.len() {
                hasher.update(renderer.text(row, &mut scratch).unwrap_or_default().as_bytes());
                hasher.update(&[0xff]);
            }
        }
        hasher.digest().to_le_bytes()
    };
    format!("{:016x}", xxh3_64(&columns.par_iter().map(of_column).collect::<Vec<_>>().concat()))
}

/// One file's rows, or a caller's, whose types are `foreign`. Its hidden columns are placeholders.
fn part(name: &str, schema: &SchemaRef, batches: &[RecordBatch], foreign: bool) -> Result<Arc<Relation>> {
    let unusable = |column: &str, cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("the column `{column}` of `{name}` cannot be used: {cause}"))
    };
    let field = |field: &arrow::datatypes::FieldRef| {
        let (_, ty) = import(&arrow::array::new_empty_array(field.data_type()))
            .map_err(|cause| unusable(field.name(), &cause))?;
        Ok(Field::new(field.name(), ty))
    };
    let fields = schema.fields().iter().map(field).collect::<Result<Vec<_>>>()?;
    if fields.is_empty() && batches.iter().any(|batch| batch.num_rows() > 0) {
        return fail(Diagnostic::error(format!("`{name}` has no columns")));
    }
    let batch = |batch: &RecordBatch| {
        if !batch
            .columns()
            .iter()
            .map(|column| column.data_type())
            .eq(schema.fields().iter().map(|field| field.data_type()))
        {
            return fail(Diagnostic::error(format!("the batches of `{name}` do not all have the same columns")));
        }
        let column = |(column, field): (&ArrayRef, &Field)| {
            if foreign {
                Ok(import(column).map_err(|cause| unusable(&field.name, &cause))?.0)
            } else {
                Ok(column.clone())
            }
        };
        let hidden = Hidden::ALL.map(|hidden| Expr::null(hidden.ty()).evaluate(&[], batch.num_rows()));
        batch.columns().iter().zip(&fields).map(column).chain(hidden).collect()
    };
    let batches = batches.par_iter().map(batch).collect::<Result<_>>()?;
    Ok(Arc::new(Relation::new(name, fields, SourceNames::one(name), batches)))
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

fn set_key(relation: &mut Relation, key: &Name, place: &str) -> Result<()> {
    // An empty JSON array names no columns.
    if relation.fields.is_empty() {
        return Ok(());
    }
    let column = relation.require(&key.text).map_err(|unknown| unknown.at(key.span))?;
    let hint = "rows are counted from the first record; without `key`, that number is the key";
    if let Some(row) = relation.first_null(column) {
        return fail(
            error(format!("{place}: row {row} has no value in the key column `{}`", key.text), key.span).hint(hint),
        );
    }
    let keys = relation.rows.evaluate(&Expr::column(column, relation.rows.types[column].clone()).into_text())?;
    if let Some((value, first, second)) = first_repeat(&keys) {
        return fail(
            error(format!("{place}: rows {first} and {second} have the same key, '{value}'"), key.span).hint(hint),
        );
    }
    let target = relation.hidden(Hidden::Key);
    relation.rows.batches.iter_mut().zip(keys).for_each(|(columns, keys)| columns[target] = keys);
    Ok(())
}

/// The first value to occur again, with the numbers of its first two rows.
fn first_repeat(chunks: &[ArrayRef]) -> Option<(&str, usize, usize)> {
    let texts = |chunk| AsArray::as_string_view(chunk).iter().flatten();
    let hash = |text: &str| xxh3_64(text.as_bytes());
    let mut hashes: Vec<u64> = chunks.par_iter().flat_map_iter(|chunk| texts(chunk).map(hash)).collect();
    hashes.par_sort_unstable();
    hashes.windows(2).any(|pair| pair[0] == pair[1]).then_some(())?;
    let mut rows = foldhash::HashMap::default();
    chunks.iter().flat_map(texts).zip(1..).find_map(|(text, row)| Some((text, rows.insert(text, row)?, row)))
}

/// A spreadsheet shows a long number as `7.1E+16`, and saves it so.
fn rounded_identifiers(relation: &Relation, place: &str) -> Vec<Diagnostic> {
    let is_rounded = |text: &str| matches!(text.as_bytes(), [b'1'..=b'9', digits @ .., b'E', b'+', b'1' | b'2', b'0'..=b'9'] if digits.iter().all(|byte| b"0123456789.,".contains(byte)));
    let warning = |(column, field): (usize, &Field)| {
        let chunks = relation.rows.chunks(column);
        let cells = chunks.iter().filter_map(|chunk| chunk.as_string_view_opt()).flatten().zip(1..);
        let mut rounded =
            cells.filter_map(|(text, row): (_, usize)| Some((text.filter(|text| is_rounded(text))?, row)));
        let (text, row) = rounded.next()?;
        let message = format!(
            "{place}: `{}` has values such as '{text}' ({} in all, first in row {row})",
            field.name,
            rounded.count() + 1
        );
        Some(
            Diagnostic::warning(message)
                .hint("if these are identifiers, a spreadsheet has rounded them; export the column again as text"),
        )
    };
    relation.fields.par_iter().enumerate().filter_map(warning).collect()
}

fn bad_rows(
    session: &Session,
    load: Option<Span>,
    options: &LoadOptions,
    tables: &[Table],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<(PathBuf, Arc<Relation>)>> {
    let Some((path, load)) = options.bad_rows.as_ref().zip(load) else { return Ok(None) };
    let path = session.script.folder(load.file).join(path);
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
    Ok(Some((path, Arc::new(Relation::standalone("bad_rows", fields, vec![columns])?))))
}
