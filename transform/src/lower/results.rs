//! The tables that `hil dedup` writes, as any rules have them.

use std::sync::Arc;

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Query, QueryBody};
use itertools::Itertools;

use super::{fuse, review};
use crate::compiler::Compiler;
use crate::failure::{Result, all};
use crate::plan::Report;
use crate::relation::{Hidden, KEY, Relation, SOURCE};
use crate::script::{Definition, Script};
use crate::types::{Field, Type};

pub const RESULTS: [&str; 7] = ["golden", "clusters", "links", "review", "lineage", "questions", "values"];

/// How one of them is made.
#[derive(Clone, Copy)]
pub enum Recipe<'a> {
    Named(&'a str),
    Golden(&'a str, &'a Query),
    Clusters(&'a ast::Entity),
    Links(&'a ast::Entity),
    Review(&'a ast::Entity),
    Lineage(&'a Query, &'a ast::Fuse),
    Questions(&'a ast::Entity),
}

impl Script {
    /// Those that the rules have. A relation that they compute under one of the names is that table.
    pub fn results(&self, entity: Option<&str>) -> Result<Vec<(&'static str, Recipe<'_>)>> {
        let entity = match entity {
            Some(wanted) => Some(self.entity_named(wanted)?),
            None => self.main_entity(),
        };
        let fusion = match entity {
            Some(entity) => self.fusion_of(entity),
            None => self.fusions().find(|(name, _)| is_golden(name)).or_else(|| self.fusions().exactly_one().ok()),
        };
        let derived = [
            fusion.map(|(name, query)| Recipe::Golden(name, query)),
            entity.map(Recipe::Clusters),
            entity.map(Recipe::Links),
            entity.map(Recipe::Review),
            fusion.and_then(|(_, query)| match &query.body {
                QueryBody::Fuse(body) => Some(Recipe::Lineage(query, body)),
                QueryBody::Mapping(_) => None,
            }),
            entity.map(Recipe::Questions),
            None,
        ];
        // Of several entities, a name does not say which it belongs to.
        let goes_by_name = entity.is_none() || self.entities().count() == 1;
        let named = |wanted: &str| {
            let (name, (_, definition)) =
                self.definitions.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            let is_computed = match definition {
                Definition::Relation { load, rules } => {
                    load.is_none() && rules.iter().all(|rule| rule.index_key.is_none())
                }
                Definition::Pig(_) => true,
                Definition::Link(_) => entity.is_none(),
                Definition::Entity(_) => false,
            };
            (goes_by_name && is_computed).then_some(Recipe::Named(name))
        };
        // Only rules that rank their candidates are a look-up, and others may use these names for anything.
        let is_lookup = self.links().any(|link| link.best.is_some());
        let of_lookup = ["matches", "candidates"].into_iter().filter(|_| is_lookup).map(|name| (name, None));
        Ok(of_lookup
            .chain(RESULTS.into_iter().zip(derived))
            .filter_map(|(name, recipe)| Some((name, named(name).or(recipe)?)))
            .collect())
    }

    pub fn entity_named(&self, wanted: &str) -> std::result::Result<&ast::Entity, Diagnostic> {
        self.entities().find(|entity| entity.name.text == wanted).ok_or_else(|| {
            let names = self.entities().map(|entity| &entity.name.text);
            Diagnostic::error(format!("the rules have no entity `{wanted}`")).suggest(wanted, names)
        })
    }

    /// The one that `Golden` fuses, or else the first.
    pub fn main_entity(&self) -> Option<&ast::Entity> {
        self.entities().min_by_key(|entity| !self.fusion_of(entity).is_some_and(|(name, _)| is_golden(name)))
    }
}

fn is_golden(name: &str) -> bool {
    name.eq_ignore_ascii_case("golden")
}

impl Recipe<'_> {
    pub fn compile(self, compiler: &Compiler, label: &str) -> Result<Arc<Relation>> {
        let united = |parts: Vec<Arc<Relation>>| compiler.outer_union(label, &parts);
        let relation = match self {
            Self::Named(name) => return compiler.defined(name),
            Self::Golden(name, query) => return compiler.fused(name, query),
            Self::Clusters(entity) => with_identities(compiler, label, &*compiler.defined(&entity.name.text)?),
            Self::Links(entity) => united(all(entity.links.iter().map(|name| compiler.relation(name)))?)?,
            Self::Review(entity) if entity.abstains => review::of_entity(compiler, label, entity)?,
            Self::Review(entity) => {
                united(all(entity.links.iter().map(|name| review::of_link(compiler, name).map(Arc::new)))?)?
            }
            Self::Questions(entity) => review::questions(compiler, label, &entity.name)?,
            Self::Lineage(query, body) => {
                // The kind that the rules themselves output, if they do.
                let kind = compiler.lineages.borrow().get(&query.span).copied().unwrap_or(Report::Lineage);
                fuse::lower(compiler, label, query, body, &[], kind)?
            }
        };
        Ok(Arc::new(relation))
    }
}

/// The records of an entity, with `_source` and `_key` after its id.
fn with_identities(compiler: &Compiler, label: &str, records: &Relation) -> Relation {
    let with_field = |column: usize| (column, records.fields[column].clone());
    let mut columns = records.content().into_iter().map(with_field).collect_vec();
    let identities = [(Hidden::Source, SOURCE), (Hidden::Key, KEY)];
    columns.splice(1..1, identities.map(|(hidden, name)| (records.hidden(hidden), Field::new(name, Type::text()))));
    let (exprs, fields): (Vec<_>, Vec<_>) =
        columns.into_iter().map(|(column, field)| (records.table.expr(column), field)).unzip();
    compiler.standalone(label, fields, &compiler.view(&records.table, exprs))
}
