//! The compiled rules.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use hil_engine::operators::features::LinkColumns;
use hil_engine::operators::link::Match;
use hil_lang::{Diagnostic, Sources};
use hil_matcher::blocking::{Key, KeyKind, lossless_keys};
use hil_matcher::cluster::Clustering;
use hil_matcher::program::Program;
use hil_runner::{Job, PreparedScript, Session};
use hil_transform::Packs;
use hil_transform::failure::{Failure, Result, all, fail};
use hil_transform::lower::link::CompiledLink;
use hil_transform::plan::{Comparison, EntityLink, Operator};
use hil_transform::reading::Tally;
use hil_transform::relation::Relation;
use hil_transform::types::arrow_fields;
use itertools::Itertools;

use super::flow::Flow;
use super::model::Model;
use super::outline::{Nodes, Outline};
use super::pair::Pair;
use super::source::Source;

pub struct Rules {
    texts: Sources,
    pub sources: Vec<Source>,
    pub(super) flow: Flow,
    pub(super) sides: Vec<Side>,
    pub(super) links: Vec<Link>,
    pub(super) clustering: Clustering,
    /// The places in the flow of the entity's relation without its id, and of the golden records.
    pub(super) members: usize,
    pub(super) golden: usize,
    golden_schema: SchemaRef,
    id_name: String,
    tally: Tally,
}

/// A relation that the links read, with its place in the flow.
pub(super) struct Side {
    pub relation: Arc<Relation>,
    pub place: usize,
}

pub(super) struct Link {
    name: String,
    rule_names: Vec<String>,
    pub comparisons: Vec<Comparison>,
    /// With its weights and frequencies.
    pub operator: Match,
    /// Those of the operator or, if it has none, some that lose no pair.
    pub keys: Vec<Key>,
    /// One in deduplication.
    pub sides: Vec<usize>,
    pub columns: LinkColumns,
    pub judge: Program,
    /// Its checks as they apply within one of its two sides.
    pub within: Vec<(usize, Program, LinkColumns)>,
}

/// Which others in its block a row is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All, unless they are more than `max`.
    All { max: Option<usize> },
    /// So many of those that share most of its blocks.
    Closest(usize),
    /// So many of those that follow it.
    Next(usize),
}

/// The user has no file for these errors to point into.
pub(super) fn in_stored_rules(failure: Failure) -> Vec<Diagnostic> {
    let unplaced = |error| Diagnostic { span: None, ..error }.hint("this is in the rules that the store keeps");
    Vec::from(failure).into_iter().map(unplaced).collect()
}

impl Link {
    fn new(
        session: &Session,
        name: &str,
        compiled: &CompiledLink,
        link: &EntityLink,
        clustering: Clustering,
    ) -> Result<Self> {
        let result = session.executor.link(&compiled.id)?;
        let (mut operator, program) = (result.operator.clone(), &result.matched.program);
        operator.plan.program = program.clone();
        let guard = |(side, guard): &(usize, _)| {
            session.executor.prepare(guard).map(|(guard, columns)| (*side, guard.plan.program, columns))
        };
        Ok(Self {
            name: name.to_owned(),
            rule_names: compiled.link.rules.iter().map(|(name, _)| name.clone()).collect(),
            comparisons: compiled.link.comparisons().to_vec(),
            keys: if operator.plan.keys.is_empty() { lossless_keys(program) } else { operator.plan.keys.clone() },
            operator,
            sides: link.sides.clone(),
            columns: result.matched.columns.clone(),
            judge: program.for_clustering(clustering.linkage),
            within: link.guards.iter().map(guard).try_collect()?,
        })
    }
}

impl Rules {
    /// Of the job, only its functions and threads count.
    pub fn compile(model: &Model, job: &Job, packs: Packs) -> super::Result<Self> {
        let compile = || {
            let (workspace, script) =
                (model.workspace(&Job { memory: Default::default(), ..job.clone() }, Vec::new())?, model.script(packs));
            let script = PreparedScript::new(&script, &workspace.job);
            script.errors().iter().cloned().try_for_each(fail)?;
            let (session, outline) = (script.session(&workspace), Outline::new(&script, Some(model.entity()))?);
            let rules = session.with_errors(
                outline.compile(&session).and_then(|nodes| Self::new(model, &session, &outline, &nodes)),
            )?;
            if workspace.executor.statistics().len() > model.statistics.len() {
                return Err(hil_storage::store::damaged("some statistics of its rules are missing").into());
            }
            Ok(rules)
        };
        job.on_threads(compile).map_err(in_stored_rules)
    }

    fn new(model: &Model, session: &Session, outline: &Outline, nodes: &Nodes) -> Result<Self> {
        let (executor, mut flow, mut sides) = (session.executor, Flow::default(), Vec::new());
        for relation in nodes.links.iter().flat_map(|link| link.tables()).unique_by(|relation| &relation.name) {
            sides.push(Side { relation: relation.clone(), place: flow.add(executor, &relation.table.id)? });
        }
        let (members, golden) =
            (flow.add(executor, &nodes.entities.records)?, flow.add(executor, &nodes.golden.table.id)?);
        let Operator::Entities(entities) = executor.resolved(Operator::Entities(nodes.entities.clone().into()))? else {
            return Err(Failure::internal("an entity has another node"));
        };
        let links = itertools::izip!(&outline.entity.links, &nodes.links, &entities.links);
        let links = all(
            links.map(|(name, compiled, link)| Link::new(session, &name.text, compiled, link, entities.clustering))
        )?;
        let sources = all(outline.loads.iter().zip(&model.sources).map(|(load, shape)| {
            Ok(Source::new(
                session.compiler.source_request(load)?,
                load.key.clone().unwrap_or(load.name.clone()),
                shape.fields(),
            ))
        }))?;
        let tally = session.workspace.options.tally.clone();
        tally.keep_to_numbered_rows();
        Ok(Self {
            texts: session.script.sources().clone(),
            sources,
            flow,
            sides,
            links,
            clustering: entities.clustering,
            members,
            golden,
            golden_schema: Arc::new(Schema::new(arrow_fields(&nodes.golden.fields))),
            id_name: outline.entity.key.as_ref().map_or("entity_id", |key| &key.text).to_owned(),
            tally,
        })
    }

    /// The texts that errors point into.
    pub fn sources(&self) -> &Sources {
        &self.texts
    }

    pub fn golden_schema(&self) -> &SchemaRef {
        &self.golden_schema
    }

    /// Whether the links that do not join their records go to review.
    pub fn abstains(&self) -> bool {
        self.clustering.abstains
    }

    pub fn id_name(&self) -> &str {
        &self.id_name
    }

    pub fn key_name(&self, source: usize) -> &str {
        &self.sources[source].key.text
    }

    pub fn program(&self, link: usize) -> &Program {
        &self.links[link].operator.plan.program
    }

    pub fn link_name(&self, link: usize) -> &str {
        self.links.get(link).map_or("", |link| &link.name)
    }

    pub fn rule_name(&self, pair: &Pair) -> Option<&str> {
        self.links.get(pair.link)?.rule_names.get(pair.rule? as usize).map(String::as_str)
    }

    /// As the rules write it.
    pub fn block_name(&self, link: usize, key: usize) -> &str {
        self.links[link].operator.key_names.get(key).map_or("", String::as_str)
    }

    pub fn reach(&self, link: usize, key: usize) -> Reach {
        match self.links[link].keys[key].kind {
            KeyKind::Exact { max } => Reach::All { max },
            KeyKind::Nearest(count) | KeyKind::NearestRight(count) => Reach::Closest(count),
            KeyKind::Window(count) => Reach::Next(count),
        }
    }

    /// Whether a record's candidates depend on when it came.
    pub fn is_approximate(&self, link: usize) -> bool {
        self.links.get(link).is_some_and(|link| link.keys.iter().any(|key| !matches!(key.kind, KeyKind::Exact { .. })))
    }

    /// What a maker of a store should know of these rules.
    pub fn remarks(&self) -> Vec<Diagnostic> {
        let unblocked = self.links.iter().filter(|link| link.keys.iter().any(|key| key.parts.is_empty()));
        let remark = |link: &Link| {
            Diagnostic::warning(format!(
                "`{}` has no `block by`, so each change is compared with every record",
                link.name
            ))
            .hint("add one before the store grows past a few thousand")
        };
        unblocked.map(remark).collect()
    }

    /// About the cells of numbered records that could not be read, since the last call.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.tally.take()
    }
}
