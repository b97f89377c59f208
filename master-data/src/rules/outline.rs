//! The parts of a rule file that a store is made of: one entity, the sources under it, and the fusion over it.

use std::rc::Rc;
use std::sync::Arc;

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Query};
use hil_runner::Session;
use hil_transform::failure::{Result, all, error, fail};
use hil_transform::lower::link::CompiledLink;
use hil_transform::lower::query;
use hil_transform::plan::{Entities, Input, Operator};
use hil_transform::relation::{Hidden, Relation};
use hil_transform::script::{Definition, owners};
use hil_transform::{NodeId, Script};

use super::incremental::{Changing, cannot_follow};

pub(super) struct Outline<'a> {
    pub entity: &'a ast::Entity,
    /// In the order of the rule file.
    pub loads: Vec<&'a ast::Load>,
    golden: (&'a str, &'a Query),
}

/// An outline's nodes.
pub(super) struct Nodes {
    pub entities: Entities,
    pub links: Vec<Rc<CompiledLink>>,
    pub golden: Arc<Relation>,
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
        if let Some(inner) = under[1..].iter().find(|name| script.entity_named(&name.text).is_ok()) {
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

    /// The ids of a store's statistics depend on the order in which this compiles things.
    pub fn compile(&self, session: &Session) -> Result<Nodes> {
        let (compiler, (name, query)) = (&session.compiler, self.golden);
        let members = compiler.defined(&self.entity.name.text)?;
        let links = all(self.entity.links.iter().map(|name| compiler.link(name)))?;
        let golden = compiler.derived(name, query.span, || query::lower(compiler, name, query, &[]))?;
        match session.executor.plan().behind_steps(&members.table.id) {
            Operator::Entities(entities) => Ok(Nodes { entities: (**entities).clone(), links, golden }),
            _ => Err(hil_transform::failure::Failure::internal("an entity has another node")),
        }
    }

    /// Says why a store cannot keep the nodes, if it cannot. `decisions` are those of the rules, if it takes them.
    pub fn check(&self, session: &Session, nodes: &Nodes, decisions: Option<&NodeId>) -> Result<()> {
        let (members, plan) = (session.compiler.defined(&self.entity.name.text)?, session.executor.plan());
        let (sources, last) = (self.source_names(), [&members.table.id, &nodes.golden.table.id]);
        let entities = plan[&members.table.id].operator.inputs()[0];
        let changing = Changing::new(&plan, &sources, entities, &last.into_iter().chain(decisions).collect::<Vec<_>>());
        changing.check(&session.compiler, &last)?;
        if let Some((table, syntax)) = decisions.zip(self.entity.decisions.as_ref()) {
            changing.refuse_lookup(table, Some(syntax.span()))?;
        }
        for (name, link) in self.entity.links.iter().zip(&nodes.links) {
            let syntax = session.compiler.link_syntax(name)?;
            if let Some(best) = &syntax.best {
                let problem = error("a store cannot keep a link with `best`", best.span);
                return fail(
                    problem
                        .hint("`hil store init DIR FILE` makes a store to look rows up in, from the reference alone"),
                );
            }
            for (side, relation) in [&syntax.left, &syntax.right].into_iter().zip(&link.sides) {
                let keeps = |hidden: Hidden| {
                    let is_of_a_source = |origin: &NodeId, column: usize| {
                        matches!(plan[origin].operator, Operator::Input(Input::Source(_), _))
                            && changing.contains(origin)
                            && column + Hidden::ALL.len() == plan[origin].types.len() + hidden as usize
                    };
                    changing.passes(&relation.table.id, relation.table.expr(relation.hidden(hidden)), is_of_a_source)
                };
                if !keeps(Hidden::Source) || !keeps(Hidden::Key) {
                    let problem =
                        format!("a store cannot link `{}`, whose rows are not records of its sources", relation.name);
                    let hint = "each row must come from one record of a `load`, and keep its `_source` and `_key`";
                    return fail(error(problem, side.relation.span()).hint(hint));
                }
            }
        }
        if !changing.is_fused_by_entity(&nodes.golden.table.id) {
            let (name, query) = self.golden;
            return fail(
                cannot_follow(name, query.span).hint("and the golden records are fused by the entity's id, as it is"),
            );
        }
        Ok(())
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
