//! What `STORE`, `DUMP`, `DESCRIBE`, `EXPLAIN` and `ILLUSTRATE` give.

use std::sync::Arc;

use arrow::datatypes::{Schema as ArrowSchema, SchemaRef};
use hil_lang::pig::Schema;
use hil_lang::pig::ast::Show;
use hil_storage::WriteOptions;
use hil_transform::expr::Expr;
use hil_transform::failure::Result;
use hil_transform::plan::{Operator, TableRef};
use hil_transform::types::{Field, Type, arrow_fields};

use crate::compiler::PigCompiler;
use crate::formats::{Columns, Finish};
use crate::lower::relation;
use crate::program::{Action, ActionKind};
use crate::table::Table;

const ILLUSTRATED_ROWS: i64 = 5;

pub struct Output {
    /// Without `finish`, it starts with the columns of `schema`.
    pub table: TableRef,
    pub schema: SchemaRef,
    pub finish: Option<Finish>,
    /// Of an export.
    pub options: WriteOptions,
}

impl Output {
    fn new(table: TableRef, fields: &[Field]) -> Self {
        Self {
            table,
            schema: Arc::new(ArrowSchema::new(arrow_fields(fields))),
            finish: None,
            options: WriteOptions::default(),
        }
    }

    fn stored(compiler: &PigCompiler, table: &Table, Columns { exprs, schema, finish }: Columns) -> Self {
        Self {
            table: compiler.view(&table.rows, exprs),
            schema,
            finish: Some(finish),
            options: WriteOptions::default(),
        }
    }
}

/// Its lines or its rows; for a `STORE` into a folder, the names of its files with their bytes.
pub fn compile_action(compiler: &PigCompiler, action: &Action) -> Result<Output> {
    let table = compiler.pig_table(action.node);
    compiler.at(action.span, || match &action.kind {
        ActionKind::Store(_, storer, extension) => {
            Ok(Output::stored(compiler, &*table.clone()?, storer.files(&*table?, extension)?))
        }
        ActionKind::Export(location, export) => {
            let options = export.options(compiler)?;
            let output = if export.is_typed(location, &options) {
                Output::stored(compiler, &*table.clone()?, export.columns(&*table?)?)
            } else {
                relation(compiler, action.node).map(|relation| Output::new(relation.table, &relation.fields))?
            };
            Ok(Output { options, ..output })
        }
        ActionKind::Show(show) => {
            let lines = compiler.union(&lines(compiler, action.node, *show)?, vec![Type::text()]);
            Ok(Output::new(lines, &[Field::new("line", Type::text())]))
        }
    })
}

/// A schema takes no data, so nothing is run for it.
fn lines(compiler: &PigCompiler, last: usize, show: Show) -> Result<Vec<TableRef>> {
    let line = |text: String| compiler.view(&compiler.one_row(), vec![Expr::text(&text)]);
    let dumped = |table: &Table, rows: &TableRef| compiler.view(rows, vec![table.written().printed()]);
    let nodes = if matches!(show, Show::Dump | Show::Describe) { vec![last] } else { compiler.program.lineage([last]) };
    let mut parts = Vec::new();
    for node in nodes {
        let (table, alias) = (compiler.pig_table(node)?, compiler.program.alias(node));
        let schema = match &table.fields[..] {
            [] => format!("Schema for {alias} unknown."),
            fields => format!("{alias}: {{{}}}", Schema(fields)),
        };
        match show {
            Show::Dump => parts.push(dumped(&table, &table.rows)),
            Show::Describe => parts.push(line(schema)),
            Show::Explain => {
                parts.extend(
                    [compiler.script.sources().excerpt(compiler.program.span(node)), format!("  {schema}")].map(line),
                );
            }
            Show::Illustrate => {
                let first = Operator::Limit(table.rows.id.clone(), Expr::int(ILLUSTRATED_ROWS));
                parts.extend([line(schema), dumped(&table, &compiler.add(first, table.rows.types.clone()))]);
            }
        }
    }
    Ok(parts)
}
