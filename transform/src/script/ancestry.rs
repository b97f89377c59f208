//! Which relations stand on which, as far as the syntax says.

use hil_lang::ast::{self, ExprKind, FromSource, Query, QueryBody, RelationRef, StatementKind};
use hil_lang::names;
use itertools::Itertools;

use super::{Definition, Script};

/// The relations whose `_source` and `_key` are passed on to `start`, and that itself.
pub fn owners<'a>(script: &'a Script, start: &'a ast::Name) -> Vec<&'a ast::Name> {
    let (mut found, mut next) = (vec![start], 0);
    while let Some(name) = found.get(next) {
        let inputs: Vec<&ast::Name> = match script.definitions.get(&name.text).map(|(_, definition)| definition) {
            Some(Definition::Relation { rules, .. }) => rules.iter().flat_map(|rule| first_in(&rule.query)).collect(),
            Some(Definition::Link(link)) => [named(&link.left.relation), named(&link.right.relation)].concat(),
            Some(Definition::Entity(entity)) => entity.links.iter().collect(),
            Some(Definition::Pig(_)) | None => Vec::new(),
        };
        let new = inputs.into_iter().filter(|input| found.iter().all(|known| known.text != input.text));
        found.extend(new.unique_by(|name| &name.text).collect_vec());
        next += 1;
    }
    found
}

fn first_in(query: &Query) -> Vec<&ast::Name> {
    let items = match &query.body {
        QueryBody::Mapping(mapping) => &mapping.from[..mapping.from.len().min(1)],
        QueryBody::Fuse(fuse) => &fuse.from[..],
    };
    items
        .iter()
        .flat_map(|item| if let FromSource::Relation(own) = &item.source { named(own) } else { Vec::new() })
        .collect()
}

fn named(reference: &RelationRef) -> Vec<&ast::Name> {
    match reference {
        RelationRef::Named(name) => vec![name],
        RelationRef::Operator { arguments, .. } => arguments.iter().flat_map(named).collect(),
        RelationRef::Query(query) => first_in(query),
    }
}

impl Script {
    pub fn loads(&self) -> impl Iterator<Item = &ast::Load> {
        self.definitions.values().filter_map(|(_, definition)| match definition {
            Definition::Relation { load, .. } => load.as_ref(),
            _ => None,
        })
    }

    pub fn links(&self) -> impl Iterator<Item = &ast::Link> {
        self.definitions.values().filter_map(|(_, definition)| match definition {
            Definition::Link(link) => Some(&**link),
            _ => None,
        })
    }

    pub fn entities(&self) -> impl Iterator<Item = &ast::Entity> {
        self.definitions.values().filter_map(|(_, definition)| match definition {
            Definition::Entity(entity) => Some(entity),
            _ => None,
        })
    }

    /// Each with the name of the relation that it feeds.
    pub fn fusions(&self) -> impl Iterator<Item = (&str, &Query)> {
        let rules = self.definitions.iter().flat_map(|(name, (_, definition))| match definition {
            Definition::Relation { rules, .. } => rules.iter().map(|rule| (name.as_str(), &rule.query)).collect(),
            _ => Vec::new(),
        });
        let unnamed = self.outputs.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Select(query) => Some(("select", query)),
            StatementKind::Dump(RelationRef::Query(query))
            | StatementKind::Store(ast::Store { relation: RelationRef::Query(query), .. }) => {
                Some(("select", &**query))
            }
            _ => None,
        });
        rules.chain(unnamed).filter(|(_, query)| matches!(query.body, QueryBody::Fuse(_)))
    }

    /// The fusion of the entity by its id: the one called `Golden`, or else the first.
    pub fn fusion_of(&self, entity: &ast::Entity) -> Option<(&str, &Query)> {
        let id = entity.key.as_ref().map_or("entity_id", |key| &key.text);
        let fuses_it = |(_, query): &(&str, &Query)| {
            let QueryBody::Fuse(ast::Fuse { by, .. }) = &query.body else { return false };
            let is_id = |name: &str| names::loose(name) == names::loose(id);
            let is_by_id = match &by[..] {
                [ast::Expr { kind: ExprKind::Name(name), .. }] => is_id(name),
                [ast::Expr { kind: ExprKind::Field(_, name), .. }] => is_id(&name.text),
                _ => false,
            };
            is_by_id
                && first_in(query)
                    .into_iter()
                    .flat_map(|input| owners(self, input))
                    .any(|name| name.text == entity.name.text)
        };
        self.fusions().filter(fuses_it).min_by_key(|(name, _)| !name.eq_ignore_ascii_case("golden"))
    }
}
