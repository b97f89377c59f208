//! `decisions` and `labels`: pairs that a person has called the same, or not.

use arrow::array::{AsArray, BooleanArray};
use arrow::compute::filter;
use foldhash::HashSet;
use hil_lang::Diagnostic;
use hil_lang::ast::RelationRef;

use super::reference;
use crate::bind::{Binder, ItemKind};
use crate::failure::{Result, fail};
use crate::plan::Plan;
use crate::reading::Target;
use crate::relation::{Hidden, Relation, Rows, identities};
use crate::script::Session;
use crate::types::Type;

pub const PAIR_COLUMNS: [&str; 5] = ["left_source", "left_key", "right_source", "right_key", "same"];

/// The pairs that have an answer, and are about records that exist. Messages call them `what`.
pub(super) fn lower(
    session: &Session,
    what: &str,
    syntax: Option<&RelationRef>,
    records: &[&Relation],
) -> Result<Rows> {
    match syntax {
        Some(syntax) => usable(session, what, syntax, records).map_err(|failure| failure.at(syntax.span())),
        None => Ok(Rows {
            types: vec![Type::text(), Type::text(), Type::text(), Type::text(), Type::Bool],
            batches: Vec::new(),
        }),
    }
}

fn usable(session: &Session, what: &str, syntax: &RelationRef, records: &[&Relation]) -> Result<Rows> {
    let relation = reference::lower(session, syntax)?;
    let mut binder = Binder::new(session);
    binder.add_item(&[], ItemKind::Relation(relation.clone()))?;
    let shape = format!("{what} have the columns `{}`", PAIR_COLUMNS.join("`, `"));
    let exprs = PAIR_COLUMNS.into_iter().map(|name| {
        let column = binder.items[0].column(relation.require(name).map_err(|unknown| unknown.hint(&shape))?);
        if name == "same" { binder.convert(column, Target::Bool) } else { Ok(column.into_text()) }
    });
    let rows = session.collect(Plan::scan(&relation.rows, 0)?.project(&exprs.collect::<Result<Vec<_>>>()?)?)?;

    let columns = rows.columns()?;
    let mut missing: HashSet<_> = identities(&columns[..2]).chain(identities(&columns[2..])).collect();
    let named = |source: &str| missing.iter().any(|(named, _)| *named == Some(source));
    let sources = session.sources();
    let changed = sources.iter().filter(|source| source.has_changed).map(|source| &source.relation.name);
    if let Some(source) = changed.filter(|source| named(source)).min() {
        return fail(
            Diagnostic::error(format!(
                "`{source}` has changed since these {what} were made, so their row numbers may mean other records"
            ))
            .hint(format!("restore that input, or remove the {what} about it"))
            .hint(format!("with a key column, {what} outlast changes to the input")),
        );
    }
    for records in records.iter().filter(|_| !rows.batches.is_empty()) {
        let source = records.hidden(Hidden::Source);
        for record in records.rows.batches.iter().flat_map(|columns| identities(&columns[source..])) {
            missing.remove(&record);
        }
    }
    if let Some((source, key)) = missing.iter().min() {
        let (source, key) = (source.unwrap_or_default(), key.unwrap_or_default());
        let warning = Diagnostic::warning(format!(
            "{what} name records that do not exist, such as {source}:{key} ({} in all)",
            missing.len()
        ));
        session.warn(warning.at(syntax.span()).hint(format!("those {what} are ignored")));
    }
    let usable = itertools::izip!(identities(&columns[..2]), identities(&columns[2..]), columns[4].as_boolean());
    let usable: BooleanArray = usable
        .map(|(left, right, same)| Some(same.is_some() && !missing.contains(&left) && !missing.contains(&right)))
        .collect();
    let kept = columns.iter().map(|column| Ok(filter(column, &usable)?)).collect::<Result<_>>()?;
    Ok(Rows { types: rows.types, batches: vec![kept] })
}
