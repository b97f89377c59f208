//! From a node to its table.

mod combine;
mod foreach;
mod group;
mod load;
mod pick;
mod stream;
mod summarise;

pub use bridge::relation;
use group::Grouping;
use hil_lang::pig::ast::OperationKind;
use hil_transform::compiler::Compiler;
use hil_transform::failure::{Failure, Result, all, both};
use hil_transform::plan::{Operator, Reported};

use crate::bind::{self, bridge};
use crate::compiler::{Pig, PigCompiler};
use crate::program::{Node, NodeKind};
use crate::table::Table;

pub fn compiler<'a>(rules: &'a Compiler<'a>, pig: &'a Pig<'a>) -> PigCompiler<'a> {
    PigCompiler { rules, pig, program: pig.program, lower }
}

/// Compiles every statement, whether or not anything outputs it.
pub fn check(compiler: &PigCompiler) -> Result<()> {
    both(bind::check_calls(compiler), all((0..compiler.program.nodes.len()).map(|node| compiler.pig_table(node))))
        .map(drop)
}

fn lower(compiler: &PigCompiler, place: usize) -> Result<Table> {
    let node = &compiler.program.nodes[place];
    let table = build(compiler, place, node).and_then(|table| bind::check_size(table.row().ty()).map(|()| table));
    let table = table.map_err(|failure| node.scope.blame(failure))?;
    let reported = match node.kind {
        _ if node.alias.starts_with("1-") => Reported::Never,
        NodeKind::Relation(_) | NodeKind::Assert { .. } => Reported::Never,
        NodeKind::Load { .. } => Reported::Source,
        _ => Reported::Relation,
    };
    let step =
        Operator::Step { input: table.rows.id.clone(), name: node.alias.clone(), reported, hints: node.scope.trail() };
    Ok(table.with_rows(compiler.add(step, table.rows.types.clone())))
}

fn build(compiler: &PigCompiler, place: usize, node: &Node) -> Result<Table> {
    let inputs = || all(node.inputs.iter().map(|&input| compiler.pig_table(input)));
    let input = || compiler.pig_table(node.inputs[0]);
    match &node.kind {
        NodeKind::Relation(name) => bridge::table(compiler, node, &*compiler.relation(name)?),
        NodeKind::Load { origin, schema } => load::load(compiler, node, origin, schema.as_deref()),
        NodeKind::Stream { command, schema } => stream::lower(compiler, node, &*input()?, command, schema.as_deref()),
        NodeKind::Assert { condition, message } => {
            pick::assert(compiler, node, &*input()?, condition, message.as_deref())
        }
        NodeKind::Operation(operation) => match operation {
            OperationKind::Filter(condition) => match load::pruned(compiler, node, condition)? {
                Some(table) => pick::filter(compiler, node, &table, condition),
                None => pick::filter(compiler, node, &*input()?, condition),
            },
            OperationKind::Sample(share) => pick::sample(compiler, node, &*input()?, share),
            OperationKind::Limit(count) => pick::limit(compiler, node, &*input()?, count),
            OperationKind::Distinct => pick::distinct(compiler, node, &*input()?),
            OperationKind::Order(keys) => pick::order(compiler, node, &*input()?, keys),
            OperationKind::Rank { keys, dense } => pick::rank(compiler, node, &*input()?, keys, *dense),
            OperationKind::Foreach { nested, items } => foreach::lower(compiler, node, nested, items),
            OperationKind::Group(_) | OperationKind::Cube(_) => Ok(Grouping::of(compiler, place)?.with_bags(compiler)),
            OperationKind::Join { keys, side, method } => {
                let keeps_order = method.as_ref().is_some_and(|method| method.text.starts_with("repl"));
                combine::join(compiler, node, &inputs()?, keys, *side, keeps_order)
            }
            OperationKind::Cross => {
                combine::join(compiler, node, &inputs()?, &[], hil_lang::pig::ast::JoinSide::Neither, false)
            }
            OperationKind::Union { on_schema } => combine::union(compiler, node, &inputs()?, *on_schema),
            OperationKind::Load { .. } | OperationKind::Stream { .. } => {
                Err(Failure::internal("a source was not resolved"))
            }
        },
    }
}
