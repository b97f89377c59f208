//! What can stand where a relation does: a name, a query, or an operator on relations.

use std::sync::Arc;

use hil_fusion::union::Operator as Union;
use hil_lang::Span;
use hil_lang::ast::{Name, Query, QueryBody, RelationRef};
use hil_lang::names::function_key;

use super::{fuse, query, questions, review};
use crate::expr::Expr;
use crate::failure::{Result, all, error, fail};
use crate::operators::fuse::Report;
use crate::operators::unite::Unite;
use crate::relation::{Hidden, Relation};
use crate::script::Session;
use crate::types::{Field, align};

const OPERATORS: [&str; 12] = [
    "lineage",
    "merged_lineage",
    "conflicts",
    "accuracy",
    "review",
    "questions",
    "outer_union",
    "minimum_union",
    "complement_union",
    "full_disjunction",
    "merge",
    "prioritized_merge",
];

pub(crate) fn lower(session: &Session, reference: &RelationRef) -> Result<Arc<Relation>> {
    let label = session.script.sources().excerpt(reference.span());
    match reference {
        RelationRef::Named(name) => session.relation(name),
        RelationRef::Query(syntax) => {
            session.derived(&label, syntax.span, || query::lower(session, &label, syntax, &[]))
        }
        RelationRef::Operator { name, arguments, on, span } => session.derived(&label, *span, || {
            let key = function_key(&name.text);
            if let Some(column) = on.first().filter(|_| !key.ends_with("merge")) {
                return fail(error("only `merge` and `prioritized_merge` take `on`", column.span));
            }
            match (key.as_str(), &arguments[..]) {
                ("review", [RelationRef::Named(name)]) => review::lower(session, &label, name),
                ("questions", [RelationRef::Named(name)]) => questions::lower(session, &label, name),
                ("lineage", [fused]) => report(session, &label, fused, Report::Lineage),
                ("mergedlineage", [fused]) => report(session, &label, fused, Report::MergedLineage),
                ("conflicts", [fused]) => report(session, &label, fused, Report::Conflicts),
                ("accuracy", [fused]) => report(session, &label, fused, Report::Accuracy),
                ("review", _) => fail(error("`review` takes the name of one link or entity", *span)),
                ("questions", _) => fail(error("`questions` takes the name of one entity", *span)),
                ("lineage" | "mergedlineage" | "conflicts" | "accuracy", _) => {
                    fail(error(format!("`{}` takes one fused relation", name.text), *span))
                }
                _ => unite(session, &label, name, arguments, on, *span),
            }
        }),
    }
}

/// The report of each rule that fuses into `fused`.
fn report(session: &Session, label: &str, fused: &RelationRef, report: Report) -> Result<Relation> {
    let rules: Vec<&Query> = match fused {
        RelationRef::Named(name) => session.rules(name)?,
        RelationRef::Query(query) => vec![query],
        RelationRef::Operator { .. } => Vec::new(),
    };
    let reports = rules.into_iter().filter_map(|query| match &query.body {
        QueryBody::Fuse(body) => Some(fuse::lower(session, label, query, body, &[], report).map(Arc::new)),
        QueryBody::Mapping(_) => None,
    });
    match all(reports)?.as_slice() {
        [] => fail(error("this relation is not made by `fuse by`, so there is nothing to trace", fused.span())),
        [only] => Ok(Relation::clone(only)),
        several => {
            let union = Relation::outer_union(label, several)?;
            let (_, batches) = union.batches();
            Ok(Relation::standalone(label, union.fields, batches))
        }
    }
}

fn unite(
    session: &Session,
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
    let parts = all(arguments.iter().map(|argument| lower(session, argument)))?;
    let union = Relation::outer_union(label, &parts)?;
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
    let mut next = 0;
    let arguments = parts.iter().map(|part| {
        let rows = next..next + part.rows.len() as u32;
        next = rows.end;
        (rows, align(&part.fields, &fields).into_iter().flatten().collect())
    });
    let operator = session.sent(Unite { operator, arguments: arguments.collect() })?;
    let columns = content.iter().copied().chain(Hidden::ALL.map(|hidden| union.hidden(hidden)));
    let inputs: Vec<Expr> = columns.map(|column| Expr::column(column, union.rows.types[column].clone())).collect();
    let batches = operator.run(&union.rows.views(&inputs), session)?;
    Ok(if operator.keeps_rows() {
        Relation::new(label, fields, union.sources, batches)
    } else {
        Relation::standalone(label, fields, batches)
    })
}
