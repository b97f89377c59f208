//! Two fields of one name, which Pig refuses.

use hil_lang::Diagnostic;
use hil_lang::pig::Field;
use hil_lang::pig::ast::{Expr, ExprKind};
use hil_transform::failure::{Result, fail};
use itertools::Itertools;

use crate::compiler::PigCompiler;
use crate::formats::short_name;
use crate::program::Node;

/// Checks fields that `node` has taken over from its inputs.
pub(crate) fn check_fields(compiler: &PigCompiler, node: &Node, fields: &[Field]) -> Result<()> {
    match comparable_names(fields, true).duplicates().next() {
        Some(name) => refuse_duplicate(compiler, node, name),
        None => Ok(()),
    }
}

/// An error, unless nothing needs `node`: Pig checks only what leads to an output.
pub(super) fn refuse_duplicate(compiler: &PigCompiler, node: &Node, name: &str) -> Result<()> {
    // Only the blind pass lowers the nodes that nothing needs.
    if compiler.pig.is_blind && !compiler.program.leads_to(node, |_| true) {
        return Ok(());
    }
    let duplicate = Diagnostic::error(format!("duplicate schema alias: two fields are named `{name}`"));
    fail(duplicate.hint("give one of them another name with `AS`"))
}

/// Pig makes up a unique name for the result of many functions, where hil has `null`. If that may have happened,
/// the names that are built on `null` are left out.
pub(super) fn comparable_names(fields: &[Field], may_be_generated: bool) -> impl Iterator<Item = &str> {
    let is_built_on_null = |name: &str| name.contains("null::") || name.ends_with("_from_null");
    let names = fields.iter().filter_map(|field| field.name.as_deref());
    names.filter(move |name| !(may_be_generated && is_built_on_null(name)))
}

/// Whether Pig may have made up the name of this value.
pub(super) fn may_have_generated_name(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Null | ExprKind::Project(..) | ExprKind::Bag(_) => false,
        ExprKind::Call(name, _) => short_name(&name.text) != "TOBAG",
        ExprKind::Case { branches, .. } => branches.iter().any(|(_, value)| may_have_generated_name(value)),
        _ => true,
    }
}
