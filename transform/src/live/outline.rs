//! The parts of a rule file that a store is made of: one entity, the sources under it, and the fusion over it.

use std::sync::Arc;

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Query};

use super::flow::Flow;
use super::keeping::cannot_follow;
use crate::failure::{Result, all, error, fail};
use crate::lower::entity::{self, Evidence};
use crate::lower::query;
use crate::relation::{Hidden, Relation};
use crate::script::{Definition, Script, Session, owners};

pub(super) struct Outline<'a> {
    pub entity: &'a ast::Entity,
    /// In the order of the rule file.
    pub loads: Vec<&'a ast::Load>,
    golden: (&'a str, &'a Query),
}

impl<'a> Outline<'a> {
    pub fn new(script: &'a Script, wanted: Option<&str>) -> Result<Self> {
        let (entities, names): (Vec<_>, Vec<_>) =
            script.entities().map(|entity| (entity, entity.name.text.as_str())).unzip();
        let entity = match (wanted, &entities[..]) {
            (_, []) => return fail(Diagnostic::error("a store needs rules that have a `create entity`")),
            (None, [only]) => only,
            (None, _) => {
                let error = Diagnostic::error(format!("the rules have several entities: `{}`", names.join("`, `")));
                return fail(error.hint("a store keeps one, which `--entity` names"));
            }
            (Some(wanted), _) => script.entity_named(wanted)?,
        };
        let under = owners(script, &entity.name);
        if let Some(inner) = under[1..].iter().find(|name| script.has_entity(&name.text)) {
            let problem =
                format!("a store cannot keep `{}`, which is made from the entity `{}`", entity.name.text, inner.text);
            return fail(
                error(problem, inner.span)
                    .hint(format!("keep `{}` in a store, and `hil run` the rest on its export", inner.text)),
            );
        }
        let load = |name: &ast::Name| match script.definitions.get(&name.text) {
            Some((_, Definition::Relation { load: Some(load), .. })) if load.key.is_some() => Some(Ok(load)),
            Some((_, Definition::Relation { load: Some(load), .. })) => Some(fail(needs_key(&load.name))),
            Some(_) => None,
            None => Some(fail(needs_key(name))),
        };
        let mut loads = all(under.iter().copied().filter_map(load))?;
        loads.sort_by_key(|load| load.name.span);
        let golden = golden(script, entity)?;
        if let Some((name, Definition::Relation { load, rules })) = script.definitions.get(golden.0)
            && rules.len() + usize::from(load.is_some()) > 1
        {
            let problem =
                format!("a store's golden records come from one fusion, and several statements feed `{}`", name.text);
            return fail(error(problem, name.span).hint("give the others a relation of their own"));
        }
        Ok(Self { entity, loads, golden })
    }

    pub fn source_names(&self) -> Vec<String> {
        self.loads.iter().map(|load| load.name.text.clone()).collect()
    }

    /// The links and the golden records, or the reason that a store cannot keep them.
    pub fn lower(&self, session: &Session) -> Result<(Evidence, Arc<Relation>)> {
        session.defined(&self.entity.name.text)?;
        let evidence = entity::evidence(session, self.entity)?;
        for (name, step) in self.entity.links.iter().zip(&evidence.steps) {
            let syntax = session.link_syntax(name)?;
            for (side, relation) in [&syntax.left, &syntax.right].into_iter().zip(&step.sides) {
                let keeps = |hidden: Hidden| {
                    let is_own = |root: &Flow, column| matches!(root, Flow::Source(_, width) if column == width + hidden as usize);
                    relation.flow.as_ref().is_some_and(|flow| flow.passes(relation.hidden(hidden), &is_own))
                };
                if !keeps(Hidden::Source) || !keeps(Hidden::Key) {
                    let problem =
                        format!("a store cannot link `{}`, whose rows are not records of its sources", relation.name);
                    return fail(
                        error(problem, side.relation.span())
                            .hint("each row must come from one record of a `load`, and keep its `_source` and `_key`"),
                    );
                }
            }
        }
        let (name, query) = self.golden;
        let golden = session.derived(name, query.span, || query::lower(session, name, query, &[]))?;
        let fusion = golden.flow.as_ref().and_then(|flow| flow.fusion());
        let is_id = |root: &Flow, column| matches!(root, Flow::Entities) && column == 0;
        if !fusion.is_some_and(|(input, operator)| input.passes(operator.fusion.ids[0], &is_id)) {
            return fail(
                cannot_follow(name, query.span).hint("and the golden records are fused by the entity's id, as it is"),
            );
        }
        Ok((evidence, golden))
    }
}

fn needs_key(name: &ast::Name) -> Diagnostic {
    error(format!("a store needs a key for the source `{}`, to know its records again", name.text), name.span)
        .hint(format!("name that column, as in `load {} from '…' key id`; `hil dedup` takes `--key`", name.text))
        .hint("a table that is only looked into needs none, and comes after the store's records in `from`")
}

fn golden<'a>(script: &'a Script, entity: &'a ast::Entity) -> Result<(&'a str, &'a Query)> {
    let id = entity.key.as_ref().map_or("entity_id", |key| &key.text);
    script.fusion_of(entity).ok_or_else(|| {
        let name = &entity.name.text;
        error(format!("a store needs golden records, and nothing fuses `{name}` by `{id}`"), entity.name.span)
            .hint(format!("add `insert into Golden select * fuse from {name} fuse by ({id});`"))
            .into()
    })
}
