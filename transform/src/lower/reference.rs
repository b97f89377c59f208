//! What can stand where a relation does: a name, a query, or an operator on relations.

use std::sync::Arc;

use hil_fusion::union::Operator as Union;
use hil_lang::Span;
use hil_lang::ast::{Expr, ExprKind, Name, Query, QueryBody, RelationRef};
use hil_lang::names::function_key;

use super::{best, fuse, query, review};
use crate::compiler::Compiler;
use crate::failure::{Result, all, error, fail};
use crate::plan::{Operator, Report};
use crate::relation::{Hidden, Relation, align_relations};
use crate::types::{Field, align};

const OPERATORS: [&str; 13] = [
    "lineage",
    "merged_lineage",
    "conflicts",
    "accuracy",
    "review",
    "questions",
    "best",
    "outer_union",
    "minimum_union",
    "complement_union",
    "full_disjunction",
    "merge",
    "prioritized_merge",
];

pub fn lower(compiler: &Compiler, reference: &RelationRef) -> Result<Arc<Relation>> {
    let label = compiler.script.sources().excerpt(reference.span());
    match reference {
        RelationRef::Named(name) => compiler.relation(name),
        RelationRef::Query(syntax) => {
            compiler.derived(&label, syntax.span, || query::lower(compiler, &label, syntax, &[]))
        }
        RelationRef::Operator { name, arguments, on, span } => compiler.derived(&label, *span, || {
            let key = function_key(&name.text);
            if let Some(column) = on.first().filter(|_| !key.ends_with("merge")) {
                return fail(error("only `merge` and `prioritized_merge` take `on`", column.span));
            }
            match (key.as_str(), &arguments[..]) {
                ("review", [RelationRef::Named(name)]) => review::lower(compiler, &label, name),
                ("questions", [RelationRef::Named(name)]) => review::questions(compiler, &label, name),
                ("best", [RelationRef::Named(name)]) => best::relation(compiler, name),
                ("lineage", [fused]) => report(compiler, &label, fused, Report::Lineage),
                ("mergedlineage", [fused]) => report(compiler, &label, fused, Report::MergedLineage),
                ("conflicts", [fused]) => report(compiler, &label, fused, Report::Conflicts),
                ("accuracy", [fused]) => report(compiler, &label, fused, Report::Accuracy),
                ("review", _) => fail(error("`review` takes the name of one link or entity", *span)),
                ("best", _) => fail(error("`best` takes the name of one link", *span)),
                ("questions", _) => fail(error("`questions` takes the name of one entity", *span)),
                ("lineage" | "mergedlineage" | "conflicts" | "accuracy", _) => {
                    fail(error(format!("`{}` takes one fused relation", name.text), *span))
                }
                _ => unite(compiler, &label, name, arguments, on, *span),
            }
        }),
    }
}

/// The parser reads `best(L)` and `questions(E)` in `from` as lists, since the rules may have functions of those names.
pub(super) fn as_operator(compiler: &Compiler, syntax: &Expr) -> Option<RelationRef> {
    let ExprKind::Call { name, arguments, .. } = &syntax.kind else { return None };
    let [Expr { kind: ExprKind::Name(text), span }] = &arguments[..] else { return None };
    let is_operator = ["best", "questions"].contains(&function_key(&name.text).as_str());
    let arguments = vec![RelationRef::Named(Name { text: text.clone(), span: *span })];
    (is_operator && compiler.script.function(name).is_none()).then(|| RelationRef::Operator {
        name: name.clone(),
        arguments,
        on: Vec::new(),
        span: syntax.span,
    })
}

/// The report of each rule that fuses into `fused`.
fn report(compiler: &Compiler, label: &str, fused: &RelationRef, report: Report) -> Result<Relation> {
    let rules: Vec<&Query> = match fused {
        RelationRef::Named(name) => compiler.rules(name)?,
        RelationRef::Query(query) => vec![query],
        RelationRef::Operator { .. } => Vec::new(),
    };
    let reports = rules.into_iter().filter_map(|query| match &query.body {
        QueryBody::Fuse(body) => Some(fuse::lower(compiler, label, query, body, &[], report).map(Arc::new)),
        QueryBody::Mapping(_) => None,
    });
    match all(reports)?.as_slice() {
        [] => fail(error("this relation is not made by `fuse by`, so there is nothing to trace", fused.span())),
        [only] => Ok(Relation::clone(only)),
        several => {
            let union = compiler.outer_union(label, several)?;
            Ok(compiler.standalone(label, union.fields, &union.table))
        }
    }
}

fn unite(
    compiler: &Compiler,
    label: &str,
    name: &Name,
    arguments: &[RelationRef],
    on: &[Name],
    span: Span,
) -> Result<Relation> {
    let key = function_key(&name.text);
    if !OPERATORS.iter().any(|known| function_key(known) == key) {
        return fail(error(format!("there is no operator `{}`", name.text), name.span).suggest(&name.text, OPERATORS));
    }
    let parts = all(arguments.iter().map(|argument| lower(compiler, argument)))?;
    let union = compiler.outer_union(label, &parts)?;
    let content = union.content();
    let fields: Vec<Field> = content.iter().map(|&column| union.fields[column].clone()).collect();
    let operator = match key.as_str() {
        "outerunion" => return Ok(union),
        "minimumunion" => Union::Minimum,
        "complementunion" => Union::Complement,
        "fulldisjunction" => Union::FullDisjunction,
        _ if on.is_empty() => {
            return fail(error(format!("`{0}` needs a column to join on, as in `{0}(A, B on id)`", name.text), span));
        }
        _ => {
            let column = |name: &Name| {
                let found = parts
                    .iter()
                    .map(Arc::as_ref)
                    .chain([&union])
                    .map(|part| part.require(&name.text))
                    .collect::<std::result::Result<Vec<_>, _>>();
                let place =
                    content.iter().position(|column| found.as_ref().is_ok_and(|found| found.last() == Some(column)));
                place.ok_or_else(|| {
                    found
                        .err()
                        .unwrap_or_else(|| error("merge on a column that `*` includes", name.span))
                        .at(name.span)
                        .into()
                })
            };
            Union::Merge { on: all(on.iter().map(column))?, prioritized: key != "merge" }
        }
    };
    let kept = content.iter().copied().chain(Hidden::ALL.map(|hidden| union.hidden(hidden)));
    let inputs = parts.iter().zip(align_relations(label, &parts)?.2).map(|(part, columns)| {
        let view = compiler.view(&part.table, kept.clone().map(|column| columns[column].clone()).collect());
        (view.id, align(&part.fields, &fields).into_iter().flatten().collect())
    });
    // Only the minimum union gives rows of its input, which so keep their sources and keys.
    let (keeps_rows, mut types) = (operator == Union::Minimum, Hidden::after(&fields));
    types.truncate(if keeps_rows { types.len() } else { fields.len() });
    let united = compiler.add(Operator::Unite { inputs: inputs.collect(), operator }, types);
    Ok(match keeps_rows {
        true => Relation::new(label, fields, union.sources, united.id),
        false => compiler.standalone(label, fields, &united),
    })
}
