//! The operators that pick or order the rows of one table.

use hil_lang::Diagnostic;
use hil_lang::pig::Type;
use hil_lang::pig::ast::{self, SortKey};
use hil_matcher::program::Relation as Comparison;
use hil_transform::expr::{Direction, Expr, Op};
use hil_transform::failure::{Result, error, fail};
use hil_transform::plan::{Check, Operator};
use hil_transform::query::Query;
use hil_transform::types::Type as CoreType;
use itertools::Itertools;

use super::group::by_key;
use crate::bind::{Binder, check_fields};
use crate::compiler::PigCompiler;
use crate::program::Node;
use crate::table::Table;
use crate::typed::Typed;

fn keep(binder: &Binder, table: &Table, condition: Expr) -> Table {
    table.with_rows(binder.query().filter(vec![condition]).project(&table.rows.exprs()).collect(binder.compiler))
}

fn checked(compiler: &PigCompiler, table: &Table, check: Check) -> Table {
    table.with_rows(compiler.add(Operator::Check(table.rows.id.clone(), check), table.rows.types.clone()))
}

/// `table`, if a constant `condition` is not false. One that has a scalar in it is tried when the plan runs.
fn provided(compiler: &PigCompiler, table: &Table, condition: Expr, error: Diagnostic) -> Result<Table> {
    match condition.clone().folded() {
        Ok(known) if known == Expr::bool(true) => Ok(table.clone()),
        _ if condition.is_known() => fail(error),
        _ => Ok(checked(compiler, table, Check::Constant(condition, error))),
    }
}

pub(super) fn filter(compiler: &PigCompiler, node: &Node, table: &Table, condition: &ast::Expr) -> Result<Table> {
    let mut binder = Binder::new(compiler, node, table)?;
    let condition = binder.condition(condition)?;
    Ok(keep(&binder, table, condition))
}

/// Every run takes the same rows.
pub(super) fn sample(compiler: &PigCompiler, node: &Node, table: &Table, share: &ast::Expr) -> Result<Table> {
    let mut binder = Binder::new(compiler, node, table)?;
    let limit = binder.value_as(share, &Type::Double, "a number from 0 to 1")?.expr;
    let sample = keep(
        &binder,
        table,
        binder.random(node.scope.position as i64, false).expr.compare(Comparison::Less, limit.clone()),
    );
    if !limit.is_constant() {
        return Ok(sample);
    }
    let bounds = [(Comparison::GreaterEq, 0), (Comparison::LessEq, 1)];
    let bounds =
        bounds.map(|(comparison, bound)| limit.clone().compare(comparison, Expr::int(bound).cast(&CoreType::Number)));
    let is_share = Expr::new(Op::And, bounds, CoreType::Bool).or_else(Expr::bool(true));
    provided(compiler, &sample, is_share, error("the share to sample must be from 0 to 1", share.span))
}

/// A null condition fails too.
pub(super) fn assert(
    compiler: &PigCompiler,
    node: &Node,
    table: &Table,
    condition: &ast::Expr,
    message: Option<&str>,
) -> Result<Table> {
    let mut binder = Binder::new(compiler, node, table)?;
    let holds = binder.condition(condition)?.or_else(Expr::bool(false));
    let failing = compiler.view(&keep(&binder, table, holds.negated()).rows, vec![table.row().printed()]).id;
    let message = format!("assertion violated{}", message.map(|message| format!(": {message}")).unwrap_or_default());
    Ok(checked(compiler, table, Check::Assertion { failing, error: error(message, condition.span) }))
}

pub(super) fn limit(compiler: &PigCompiler, node: &Node, table: &Table, count: &ast::Expr) -> Result<Table> {
    let most = Binder::new(compiler, node, table)?.value_as(count, &Type::Long, "a whole number")?.expr;
    let is_count =
        if most.is_constant() { most.clone().compare(Comparison::GreaterEq, Expr::int(0)) } else { Expr::bool(false) };
    let refusal = error("`LIMIT` takes one number for all rows, which is neither null nor negative", count.span);
    let rows = provided(compiler, table, is_count, refusal)?.rows;
    Ok(table.with_rows(compiler.add(Operator::Limit(rows.id, most), rows.types)).reduced(true))
}

pub(super) fn distinct(compiler: &PigCompiler, node: &Node, table: &Table) -> Result<Table> {
    let (binder, row) = (Binder::new(compiler, node, table)?, table.written());
    let keys = if row.ty().fields().is_empty() { vec![row] } else { row.items() };
    let keys = binder.query().project(&keys.into_iter().map(|key| binder.key(key)).collect_vec()).stream(compiler);
    Ok(table
        .with_rows(compiler.fetch(&table.rows, &by_key(compiler, &keys, keys.types.len(), Vec::new())))
        .reduced(true))
}

/// The table's own columns, and then its keys, in the order of those.
fn sorted(binder: &mut Binder, table: &Table, keys: &[SortKey]) -> Result<Query> {
    let (keys, directions): (Vec<Expr>, Vec<Direction>) = binder.sort_keys(keys)?.into_iter().unzip();
    let query = binder.query().project(&[table.rows.exprs(), keys].concat());
    if directions.is_empty() {
        Ok(query)
    } else {
        Ok(query.sort((table.rows.types.len()..).zip(directions).collect(), None))
    }
}

pub(super) fn order(compiler: &PigCompiler, node: &Node, table: &Table, keys: &[SortKey]) -> Result<Table> {
    let query = sorted(&mut Binder::new(compiler, node, table)?, table, keys)?;
    Ok(table.with_rows(query.project(&table.rows.exprs()).collect(compiler)).reduced(true))
}

pub(super) fn rank(
    compiler: &PigCompiler,
    node: &Node,
    table: &Table,
    keys: &[SortKey],
    is_dense: bool,
) -> Result<Table> {
    if is_dense && keys.is_empty() {
        return fail(Diagnostic::error("`DENSE` needs a `BY`"));
    }
    let mut binder = Binder::new(compiler, node, table)?;
    let rows = sorted(&mut binder, table, keys)?.collect(compiler);
    let key_columns = rows.exprs().split_off(table.rows.types.len());
    let rows = if keys.is_empty() {
        compiler.numbered(&rows)
    } else {
        let key = Expr::new(Op::SortKey, key_columns, CoreType::Bytes);
        compiler.add(Operator::Rank { input: rows.id, key, is_dense }, [rows.types, vec![CoreType::Int]].concat())
    };
    let name = format!("rank_{}", compiler.program.alias(node.inputs[0]));
    let rank = Typed::new(rows.expr(rows.types.len() - 1), Type::Long).named(Some(name));
    let row = binder.joined(vec![Typed::tuple(vec![rank]), table.row()])?;
    check_fields(compiler, node, row.ty().fields())?;
    Ok(Table::collect(compiler, Query::scan(&rows, 0), &row, None, table.provenance()).reduced(!keys.is_empty()))
}
