//! What `STORE`, `DUMP`, `DESCRIBE`, `EXPLAIN` and `ILLUSTRATE` give, as relations.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use arrow::datatypes::SchemaRef;
use hil_lang::pig::Schema;
use hil_lang::pig::ast::Show;
use hil_storage::held::{Batch, Chunk};

use super::formats::Storer;
use super::program::{Action, ActionKind};
use super::table::Table;
use crate::failure::Result;
use crate::relation::Relation;
use crate::rows::in_batches;
use crate::script::Session;
use crate::types::{Field, Type};

const ILLUSTRATED_ROWS: usize = 5;

/// One column of text, to be printed a value to a line.
pub(crate) fn lines(name: &str, chunks: Vec<Chunk>) -> Relation {
    Relation::standalone(
        name,
        vec![Field::new("line", Type::text())],
        chunks.into_iter().map(|chunk| vec![chunk]).collect(),
    )
}

pub(crate) fn chunk_of<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> Chunk {
    (Arc::new(StringViewArray::from_iter_values(lines)) as ArrayRef).into()
}

fn dumped(table: &Table) -> Result<Vec<Chunk>> {
    let chunk = |records: Chunk| {
        Chunk::deferred(records.rows(), move || {
            let records = records.load()?;
            chunk_of(
                records
                    .as_binary::<i32>()
                    .iter()
                    .flatten()
                    .map(|line| String::from_utf8_lossy(&line[..line.len() - 1])),
            )
            .load()
        })
    };
    Ok(Storer::Dump.records(table)?.into_iter().map(chunk).collect())
}

fn described(alias: &str, table: &Table) -> String {
    if table.fields.is_empty() {
        format!("Schema for {alias} unknown.")
    } else {
        format!("{alias}: {{{}}}", Schema(&table.fields))
    }
}

impl Action {
    /// What it stores, where its relation would lose some of that. The relation is then empty.
    pub fn typed_columns(&self, session: &Session) -> Result<Option<(SchemaRef, Vec<Batch>)>> {
        let ActionKind::Export(location, export) = &self.kind else { return Ok(None) };
        let columns = export.is_typed(session, location).then(|| export.columns(&*session.pig_table(self.node)?));
        columns.transpose().map_err(|failure| failure.at(self.span))
    }

    /// Its lines or, for a `STORE`, the names of its files with their bytes.
    pub fn relation(&self, session: &Session) -> Result<Relation> {
        let (program, checker) = (&session.script.program, session.checker());
        let (alias, mut chunks) = (program.alias(self.node), Vec::new());
        match &self.kind {
            ActionKind::Store(_, storer, extension) => {
                let fields = vec![Field::new("file", Type::text()), Field::new("bytes", Type::Bytes)];
                let files = storer.files(session, &*session.pig_table(self.node)?, extension);
                return Ok(Relation::standalone(alias, fields, files.map_err(|failure| failure.at(self.span))?));
            }
            ActionKind::Export(location, export) if export.is_typed(session, location) => {}
            ActionKind::Export(..) => {
                return super::relation(session, self.node).map_err(|failure| failure.at(self.span));
            }
            ActionKind::Show(Show::Dump) => chunks = dumped(&*session.pig_table(self.node)?)?,
            // A schema takes no data, so nothing is run for it.
            ActionKind::Show(Show::Describe) => {
                chunks.push(chunk_of([described(alias, &*checker.as_ref().unwrap_or(session).pig_table(self.node)?)]));
            }
            ActionKind::Show(Show::Explain) => {
                for node in program.lineage([self.node]) {
                    let schema = described(program.alias(node), &*checker.as_ref().unwrap_or(session).pig_table(node)?);
                    chunks
                        .push(chunk_of([session.script.sources().excerpt(program.span(node)), format!("  {schema}")]));
                }
            }
            ActionKind::Show(Show::Illustrate) => {
                for node in program.lineage([self.node]) {
                    let table = session.pig_table(node)?;
                    let first = table
                        .rows
                        .gather(&in_batches(0..ILLUSTRATED_ROWS.min(table.rows.len()) as u32), session.memory());
                    chunks.push(chunk_of([described(program.alias(node), &table)]));
                    chunks.extend(dumped(&table.with_rows(first))?);
                }
            }
        }
        Ok(lines(alias, chunks))
    }
}
