//! `create entity`.

use std::sync::Arc;

use hil_lang::{ast, names};
use hil_matcher::cluster::{Clustering, Linkage};

use super::{known_pairs, link, reference};
use crate::bind::{Binder, ItemKind};
use crate::compiler::Compiler;
use crate::failure::{Result, all, both, error, fail};
use crate::plan::{Entities, EntityLink, Operator, TableRef};
use crate::query::Query;
use crate::reading::Target;
use crate::relation::{KEY, Relation, SOURCE};
use crate::types::{Field, Type};

pub fn linkage(compiler: &Compiler, entity: &ast::Entity) -> Result<Linkage> {
    let mut binder = Binder::new(compiler);
    Ok(match &entity.linkage {
        ast::Linkage::Connected => Linkage::Connected,
        ast::Linkage::Average(least) => Linkage::Average(binder.constant_number(least)?),
        ast::Linkage::Consensus(least) => Linkage::Consensus(binder.constant_number(least)?),
    })
}

/// Those of `ids from`, each with its source and key.
pub fn earlier_ids(compiler: &Compiler, entity: &ast::Entity) -> Result<Option<TableRef>> {
    let table = |syntax: &ast::RelationRef| {
        let (relation, mut binder) = (reference::lower(compiler, syntax)?, Binder::new(compiler));
        binder.add_item(&[], ItemKind::Relation(relation.clone()))?;
        let id = entity.key.as_ref().map_or("entity_id", |key| &key.text);
        let shape = format!("earlier ids have the columns `{id}`, `{SOURCE}` and `{KEY}`, as `clusters.csv` has");
        let column = |name| {
            relation.require(name).map(|column| relation.table.expr(column)).map_err(|unknown| unknown.hint(&shape))
        };
        let columns =
            vec![binder.convert(column(id)?, Target::Int)?, column(SOURCE)?.into_text(), column(KEY)?.into_text()];
        Ok(Query::scan(&relation.table, 0).project(&columns).stream(compiler))
    };
    entity.earlier_ids.as_ref().map(|syntax| compiler.at(syntax.span(), || table(syntax))).transpose()
}

pub(super) fn lower(compiler: &Compiler, entity: &ast::Entity) -> Result<Relation> {
    let (compiled, linkage) =
        both(all(entity.links.iter().map(|link| compiler.link(link))), linkage(compiler, entity))?;
    let (mut sides, mut links) = (Vec::<Arc<Relation>>::new(), Vec::new());
    for (name, compiled) in entity.links.iter().zip(&compiled) {
        let mut link = EntityLink { link: compiled.id.clone(), sides: Vec::new(), guards: Vec::new() };
        for (number, side) in compiled.tables().iter().enumerate() {
            let place = sides.iter().position(|known| known.name == side.name).unwrap_or(sides.len());
            sides.extend((place == sides.len()).then(|| side.clone()));
            link.sides.push(place);
            if !compiled.link.is_one_table {
                let guard = link::checks_within(compiler, compiler.link_syntax(name)?, side, number)?;
                link.guards.extend(guard.map(|guard| (place, guard)));
            }
        }
        links.push(link);
    }
    let records = compiler.outer_union(&entity.name.text, &sides)?;
    let id = entity.key.as_ref().map_or("entity_id", |key| &key.text);
    if !names::find_columns(id, records.names()).is_empty() {
        let span = entity.key.as_ref().unwrap_or(&entity.name).span;
        let hint =
            format!("give the id another name, as in `create entity {} key cluster_id from …`", entity.name.text);
        return fail(error(format!("the linked records already have a column `{id}`"), span).hint(hint));
    }
    let entities = Entities {
        sides: sides.iter().map(|side| side.table.id.clone()).collect(),
        records: records.table.id,
        links,
        clustering: Clustering { linkage, one_per_source: entity.one_per_source, abstains: entity.abstains },
        decisions: known_pairs::decisions(compiler, entity)?,
    };
    let mut table = compiler.add(Operator::Entities(entities.into()), [vec![Type::Int], records.table.types].concat());
    // A store gives out its ids itself.
    if compiler.options.stored_entity.as_ref() != Some(&entity.name.text)
        && let Some((earlier, span)) =
            earlier_ids(compiler, entity)?.zip(entity.earlier_ids.as_deref().map(ast::RelationRef::span))
    {
        table = compiler.add_at(span, Operator::Renumber { entities: table.id, earlier: earlier.id }, table.types);
    }
    let fields = [Field::new(id, Type::Int)].into_iter().chain(records.fields).collect();
    Ok(Relation::new(&entity.name.text, fields, records.sources, table.id))
}
