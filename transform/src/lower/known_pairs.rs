//! `decisions` and `labels`: pairs that a person has called the same, or not.

use hil_lang::ast::{self, RelationRef};

use super::reference;
use crate::bind::{Binder, ItemKind};
use crate::compiler::Compiler;
use crate::failure::Result;
use crate::plan::{Check, Input, KnownPairs, Operator, TableRef};
use crate::query::Query;
use crate::reading::Target;
use crate::relation::PAIR_COLUMNS;
use crate::types::Type;

/// Messages call them `what`.
pub(super) fn lower(compiler: &Compiler, what: &str, syntax: &RelationRef) -> Result<KnownPairs> {
    Ok(KnownPairs { table: table(compiler, what, syntax)?.id, written: Some((what.to_owned(), syntax.span())) })
}

/// Those of an entity, unless the caller has others for it.
pub(super) fn decisions(compiler: &Compiler, entity: &ast::Entity) -> Result<Option<KnownPairs>> {
    if compiler.options.stored_entity.as_ref() == Some(&entity.name.text) {
        let table = compiler.add(Operator::Input(Input::Decisions, Vec::new()), types()).id;
        return Ok(Some(KnownPairs { table, written: None }));
    }
    entity.decisions.as_ref().map(|syntax| lower(compiler, "decisions", syntax)).transpose()
}

/// Of the [`PAIR_COLUMNS`].
pub(super) fn types() -> Vec<Type> {
    [vec![Type::text(); 4], vec![Type::Bool]].concat()
}

/// With just the [`PAIR_COLUMNS`].
pub fn table(compiler: &Compiler, what: &str, syntax: &RelationRef) -> Result<TableRef> {
    compiler.at(syntax.span(), || {
        let (relation, mut binder) = (reference::lower(compiler, syntax)?, Binder::new(compiler));
        binder.add_item(&[], ItemKind::Relation(relation.clone()))?;
        let shape = format!("{what} have the columns `{}`", PAIR_COLUMNS.join("`, `"));
        let exprs = PAIR_COLUMNS.into_iter().map(|name| {
            let column = binder.items[0].column(relation.require(name).map_err(|unknown| unknown.hint(&shape))?);
            if name == "same" { binder.convert(column, Target::Bool) } else { Ok(column.into_text()) }
        });
        let pairs = Query::scan(&relation.table, 0).project(&exprs.collect::<Result<Vec<_>>>()?).stream(compiler);
        let sources = compiler.sources.borrow();
        let changed = sources.iter().filter(|(_, (schema, _))| schema.has_changed).map(|(name, _)| name.clone());
        let check = Check::Unchanged { what: what.to_owned(), changed: changed.collect() };
        Ok(compiler.add(Operator::Check(pairs.id, check), pairs.types))
    })
}
