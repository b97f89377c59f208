//! `LOAD`.

use std::rc::Rc;

use hil_lang::pig::Field;
use hil_lang::pig::ast::Expr;
use hil_lang::{Diagnostic, Span};
use hil_storage::{Location, ReadOptions, parts};
use hil_transform::failure::{Failure, Result, all, fail};
use itertools::Itertools;

use crate::bind::{Binder, bridge};
use crate::compiler::PigCompiler;
use crate::files::Read;
use crate::formats::{Loader, Tabular};
use crate::program::{Node, NodeKind, Origin};
use crate::table::Table;
use crate::typed::{Typed, declared};

/// Whether earlier segments are yet to make or change what it reads.
fn is_ahead(compiler: &PigCompiler, node: &Node) -> bool {
    compiler.pig.is_blind && node.segment > compiler.program.first_to_write()
}

pub(super) fn load(compiler: &PigCompiler, node: &Node, origin: &Origin, schema: Option<&[Field]>) -> Result<Table> {
    let table = match origin {
        Origin::Given(name) => bridge::table(compiler, node, &*compiler.source(name, None)?)?,
        Origin::Service { location, loader, span } => {
            compiler.pig.files.note_read(std::slice::from_ref(location), &ReadOptions::default());
            tabular(compiler, node, loader, (!is_ahead(compiler, node)).then(|| vec![location.clone()]), *span, None)?
        }
        Origin::Files { folder, patterns, loader } => {
            let locations = match parts::files(folder, &patterns.text) {
                _ if patterns.text == "-" => Some(vec![Location::Standard]),
                found if is_ahead(compiler, node) || compiler.pig.is_blind && found.is_err() => None,
                // `DESCRIBE` needs no file, unless only that has the schema.
                Err(cause) if compiler.program.only_describes(node) => match loader {
                    Loader::Tabular(tabular) if tabular.fields().is_some() => None,
                    Loader::Tabular(_) | Loader::Json(None) => return Err(Failure::from(cause).at(patterns.span)),
                    _ => Some(Vec::new()),
                },
                found => Some(
                    found
                        .map_err(|cause| Failure::from(cause).at(patterns.span))?
                        .into_iter()
                        .map(Location::File)
                        .collect(),
                ),
            };
            compiler.pig.files.note_read(locations.as_deref().unwrap_or_default(), &ReadOptions::default());
            match loader {
                Loader::Tabular(loader) => tabular(compiler, node, loader, locations, patterns.span, None)?,
                _ => lines(compiler, node, loader, locations, patterns.span, schema)?,
            }
        }
    };
    with_schema(compiler, node, table, schema)
}

/// `locations` is `None` if they are not known yet.
fn lines(
    compiler: &PigCompiler,
    node: &Node,
    loader: &Loader,
    locations: Option<Vec<Location>>,
    span: Span,
    schema: Option<&[Field]>,
) -> Result<Table> {
    if locations.is_none() && schema.is_none() && loader.looks_for_schema() {
        return Err(Failure::default());
    }
    let stored = locations.as_ref().map_or(Ok(None), |locations| loader.own_schema(locations.first()));
    let fields = loader.fields(stored.map_err(|failure| failure.at(span))?, schema);
    let (loader, sink) = (loader.clone(), compiler.sink(node, fields.clone()));
    let read: Rc<Read> = Rc::new(move |_, _, _| {
        locations.iter().flatten().map(|file| loader.read_file(file, &sink)).flatten_ok().collect()
    });
    Ok(compiler.read(node.scope.position.to_string(), span, &fields, None, read))
}

/// The same for a loader whose data names its columns. `filter` is a `FILTER` of it, with that's condition.
fn tabular(
    compiler: &PigCompiler,
    node: &Node,
    loader: &Tabular,
    locations: Option<Vec<Location>>,
    span: Span,
    filter: Option<(&Node, &Expr)>,
) -> Result<Table> {
    let Some(locations) = locations else {
        return Ok(Table::empty(compiler, loader.fields().ok_or_else(Failure::default)?));
    };
    let (options, fields) = compiler.at(span, || {
        let options = loader.options(compiler, &node.scope.folder, locations.first())?;
        loader.schema(&locations, &options, compiler.pig.files).map(|fields| (options, fields))
    })?;
    let name = filter.map_or(node, |(filter, _)| filter).scope.position.to_string();
    let (loader, sink, condition) =
        (loader.clone(), compiler.sink(node, fields.clone()), filter.map(|(_, condition)| condition.clone()));
    let read: Rc<Read> = Rc::new(move |files, _, warn| {
        let pruned =
            condition.as_ref().map(|condition| loader.pruned(&locations[0], &options, condition)).transpose()?;
        loader.read(&locations, pruned.as_ref().unwrap_or(&options), files, &sink, warn)
    });
    Ok(compiler.read(name, span, &fields, None, read))
}

/// What a `FILTER` needs of its input, if that is a Hive table of which it may need only some partitions.
pub(super) fn pruned(compiler: &PigCompiler, filter: &Node, condition: &Expr) -> Result<Option<Table>> {
    let input = &compiler.program.nodes[filter.inputs[0]];
    match &input.kind {
        NodeKind::Load { origin: Origin::Service { location, loader, span }, schema: None }
            if loader.is_partitioned(location) && !compiler.pig.is_blind =>
        {
            compiler.pig.files.note_read(std::slice::from_ref(location), &ReadOptions::default());
            tabular(compiler, input, loader, Some(vec![location.clone()]), *span, Some((filter, condition))).map(Some)
        }
        _ => Ok(None),
    }
}

/// A table with the names and types of its `AS`.
pub(super) fn with_schema(
    compiler: &PigCompiler,
    node: &Node,
    table: Table,
    schema: Option<&[Field]>,
) -> Result<Table> {
    let Some(schema) = schema.filter(|schema| !schema.is_empty() && **schema != table.fields) else { return Ok(table) };
    if !table.fields.is_empty() && table.fields.len() != schema.len() {
        let found = hil_lang::pig::Schema(&table.fields);
        return fail(Diagnostic::error(format!("`AS` names {} fields, and the data has these: {found}", schema.len())));
    }
    let binder = Binder::new(compiler, node, &table)?;
    let field = |(place, written): (usize, &Field)| {
        let value = binder.row.item(place);
        let field = declared(&value.field, written);
        Ok(binder.checked_cast(value, &field.ty)?.named(field.name))
    };
    Ok(Table::collect(
        compiler,
        binder.query(),
        &Typed::tuple(all(schema.iter().enumerate().map(field))?),
        None,
        table.provenance(),
    ))
}
