//! `FOREACH`.

use hil_lang::ast::Name;
use hil_lang::pig::Type;
use hil_lang::pig::ast::{Item, Nested};
use hil_transform::expr::{Expr, Op};
use hil_transform::failure::Result;
use hil_transform::query::Query;
use itertools::Itertools;

use super::group::Grouping;
use super::summarise;
use crate::bind::{Binder, Generated};
use crate::compiler::PigCompiler;
use crate::program::Node;
use crate::table::Table;
use crate::typed::Typed;

pub(super) fn lower(compiler: &PigCompiler, node: &Node, nested: &[(Name, Nested)], items: &[Item]) -> Result<Table> {
    let bind = |table: &Table| {
        let mut binder = Binder::new(compiler, node, table)?;
        nested.iter().try_for_each(|(alias, value)| binder.assign(alias, value))?;
        let items = binder.generate(items)?;
        binder.check_generated(&items).map(|()| (binder, items))
    };
    if compiler.program.groups(node.inputs[0]) {
        let grouping = Grouping::of(compiler, node.inputs[0])?;
        let (mut binder, mut items) = bind(&Table::empty(compiler, grouping.fields.clone()))?;
        if let Some(query) = summarise::without_bags(&mut binder, &grouping, &mut items) {
            return Ok(generate(&mut binder, query, &items)?.reduced(true));
        }
    }
    let input = compiler.pig_table(node.inputs[0])?;
    let (mut binder, items) = bind(&input)?;
    let query = binder.query();
    Ok(generate(&mut binder, query, &items)?.reduced(input.is_reduced))
}

fn generate(binder: &mut Binder, mut query: Query, items: &[Generated]) -> Result<Table> {
    let (mut tuples, mut provenance) =
        (items.iter().map(|item| item.value.clone()).collect_vec(), binder.provenance.clone());
    // What is flattened is worked out once, and only the items are repeated for each tuple of a bag.
    if tuples.iter().any(|tuple| tuple.expr.op != Op::Record) {
        let hidden = provenance.iter().flat_map(|(columns, _)| columns.clone());
        query = query.project(&tuples.iter().map(|tuple| tuple.expr.clone()).chain(hidden).collect_vec());
        query = items.iter().positions(Generated::is_bag).fold(query, |query, slot| query.unnest(&[slot]));
        let mut columns = query.column_exprs();
        provenance.iter_mut().for_each(|(hidden, _)| *hidden = columns.split_off(items.len()));
        let tuple =
            |(item, column): (&Generated, Expr)| Typed::new(column, Type::Tuple(item.value.ty().fields().to_vec()));
        tuples = items.iter().zip(columns).map(tuple).collect();
    }
    let (row, ragged) = binder.assemble(items, tuples)?;
    Ok(Table::collect(binder.compiler, query, &row, ragged, provenance))
}
