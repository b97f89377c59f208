//! The compiled rules.

use std::path::Path;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{Fields, Schema, SchemaRef};
use hil_lang::ast::{self, Scoring};
use hil_lang::{Diagnostic, Sources};
use hil_matcher::blocking::{Key, KeyKind, lossless_keys};
use hil_matcher::cluster::Clustering;
use hil_matcher::program::Program;
use hil_storage::held::Memory;
use hil_storage::{Location, ReadOptions, Table, row};
use itertools::Itertools;

use super::flow::Flow;
use super::keeping::Keeping;
use super::model::Model;
use super::outline::Outline;
use super::pair::Pair;
use crate::bind::Binder;
use crate::failure::{Failure, Result, fail, from_storage};
use crate::lower::entity::Evidence;
use crate::lower::keys::{key_of, rounded_identifiers};
use crate::lower::load::table_relation;
use crate::lower::options::for_load;
use crate::operators::features::Features;
use crate::operators::link::Match;
use crate::plan::Engine;
use crate::reading::Tally;
use crate::relation::Relation;
use crate::script::{Job, Packs, Script, Session, Sourced, with_errors_of};
use crate::types::{Field, Type, arrow_fields};

pub struct Rules {
    texts: Sources,
    pub(super) sources: Vec<Source>,
    /// The relations that the links read, each with the types of its columns.
    pub(super) sides: Vec<(Arc<Flow>, Vec<Type>)>,
    pub(super) side_fields: Vec<Vec<Field>>,
    pub(super) links: Vec<Link>,
    pub(super) clustering: Clustering,
    /// The entity's relation, without its id.
    pub(super) members: Arc<Flow>,
    pub(super) golden: Arc<Flow>,
    golden_schema: SchemaRef,
    id_name: String,
    tally: Tally,
}

pub(super) struct Source {
    pub name: String,
    pub fields: Fields,
    key: ast::Name,
    /// The path in the rules, which `options` are for.
    path: String,
    options: ReadOptions,
}

pub(super) struct Link {
    name: String,
    rule_names: Vec<String>,
    /// Each with the text of its levels.
    pub comparisons: Vec<(String, Vec<String>)>,
    /// With its weights and frequencies.
    pub operator: Match,
    /// Those of the operator or, if it has none, some that lose no pair.
    pub keys: Vec<Key>,
    /// One in deduplication.
    pub sides: Vec<usize>,
    pub features: Features,
    pub judge: Program,
    /// Its checks as they apply within one of its two sides.
    pub within: Vec<(usize, Program, Features)>,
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

impl Model {
    /// Of the job, only its functions and threads count.
    pub fn compile(&self, job: &Job, packs: Packs) -> super::Result<Rules> {
        let mut inputs = self.reference_inputs()?;
        inputs.extend(self.sources.iter().map(|shape| shape.input(&[])).collect::<super::Result<Vec<_>>>()?);
        let (params, functions) = (self.params.clone(), job.functions.clone());
        let job = Job { params, functions, inputs, threads: job.threads, ..Job::default() };
        let script = self.script(packs);
        let script = script.prepared(&job);
        let compile = |engine: &Engine| {
            script.errors().iter().cloned().try_for_each(fail)?;
            let outline = Outline::new(&script, Some(&self.entity))?;
            let keeping = Keeping::new(&self.entity, outline.source_names(), self.statistics.clone());
            let sourced = Sourced::for_store(keeping, Vec::new());
            let session = Session::new(&script, &job, Some(engine), &sourced, None);
            let (evidence, golden) = with_errors_of(&session, outline.lower(&session))?;
            if session.keeping().is_some_and(|keeping| keeping.statistics.borrow().len() > self.statistics.len()) {
                return Err(hil_storage::store::damaged("some statistics of its rules are missing").into());
            }
            Rules::new(self, &session, &outline, evidence, &golden)
        };
        let unplaced =
            |error: Diagnostic| Diagnostic { span: None, ..error }.hint("this is in the rules that the store keeps");
        let compiled = Engine::run(job.thread_count(), &job.memory, true, compile).flatten();
        compiled.map_err(|failure| Vec::from(failure).into_iter().map(unplaced).collect())
    }
}

fn flow(relation: &Relation) -> Result<Arc<Flow>> {
    relation.flow.clone().ok_or_else(|| Failure::internal(format!("`{}` has no flow", relation.name)))
}

fn comparisons(script: &Script, link: &ast::Link) -> Vec<(String, Vec<String>)> {
    let Some(Scoring::Compare(compare)) = &link.scoring else { return Vec::new() };
    let levels = |comparison: &ast::Comparison| {
        let conditions = comparison.levels.iter().filter_map(|level| level.condition.as_ref());
        conditions.map(|condition| script.sources().excerpt(condition.span)).chain(["else".to_owned()]).collect()
    };
    compare.comparisons.iter().map(|comparison| (comparison.name.text.clone(), levels(comparison))).collect()
}

impl Rules {
    fn new(model: &Model, session: &Session, outline: &Outline, evidence: Evidence, golden: &Relation) -> Result<Self> {
        let Evidence { relations, records, steps, within, clustering } = evidence;
        let place = |side: &Relation| relations.iter().position(|known| known.name == side.name).unwrap_or_default();
        let mut links = Vec::new();
        for ((name, step), within) in outline.entity.links.iter().zip(steps).zip(within) {
            let (syntax, program) = (session.link_syntax(name)?, &step.matched.program);
            let mut operator = Match { learning: None, ..step.operator.clone() };
            operator.plan.program = program.clone();
            links.push(Link {
                name: name.text.clone(),
                rule_names: syntax.rules.iter().map(|rule| rule.name.text.clone()).collect(),
                comparisons: comparisons(session.script, syntax),
                keys: if operator.plan.keys.is_empty() { lossless_keys(program) } else { operator.plan.keys.clone() },
                operator,
                sides: step.sides[..step.matched.features.side_count()].iter().map(|side| place(side)).collect(),
                features: step.matched.features.clone(),
                judge: program.for_clustering(clustering.linkage),
                within: within.into_iter().map(|(side, program, features)| (place(&side), program, features)).collect(),
            });
        }
        let mut sources = Vec::new();
        for (load, shape) in outline.loads.iter().zip(&model.sources) {
            let mut binder = Binder::new(session);
            let options =
                ReadOptions { keep_bad_rows: false, ..for_load(&mut binder, &load.options, Path::new(""))?.read };
            let (key, path) = (load.key.clone().unwrap_or(load.name.clone()), binder.constant_text(&load.path)?);
            sources.push(Source { name: shape.name.clone(), fields: shape.fields(), key, path, options });
        }
        let tally = session.facts.tally.clone();
        tally.keep_to_numbered_rows();
        Ok(Self {
            texts: session.script.sources().clone(),
            sources,
            sides: relations.iter().map(|side| Ok((flow(side)?, side.rows.types.clone()))).collect::<Result<_>>()?,
            side_fields: relations.iter().map(|side| side.fields.clone()).collect(),
            links,
            clustering,
            members: flow(&records)?,
            golden: flow(golden)?,
            golden_schema: Arc::new(Schema::new(arrow_fields(&golden.fields))),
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
            KeyKind::Nearest(count) => Reach::Closest(count),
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

    /// The tables in a file. The options of the source's `load` apply if it is of the same kind, and else only `nulls`.
    pub fn read(&self, source: usize, path: &Path, memory: &Memory) -> super::Result<Vec<Table>> {
        let Source { path: own, options, .. } = &self.sources[source];
        let kind = |path: &Path| match Location::new(Path::new(""), path) {
            Location::Url(url) => url.to_string().split(':').next().map(str::to_owned),
            _ => path.extension().map(|extension| extension.to_string_lossy().to_lowercase()),
        };
        let is_alike =
            kind(path) == kind(Path::new(own)) || path == "-" && options.table.is_none() && options.query.is_none();
        // The file need not have each column that `nulls` names, so that applies later.
        let plain = ReadOptions::default();
        let options = if is_alike { ReadOptions { nulls: plain.nulls, ..options.clone() } } else { plain };
        let options = ReadOptions { pattern_depth: hil_storage::pattern_depth(path), ..options };
        let read =
            hil_storage::expand(Path::new(""), path).and_then(|files| hil_storage::read_all(&files, &options, memory));
        Ok(read.map_err(Failure::from)?)
    }

    /// The rows of some tables as a source keeps them, and warnings. Messages call the tables `place`.
    ///
    /// Each row comes with its key; unless it is only to be searched for, and so needs none.
    pub fn conform(&self, source: usize, tables: &[Table], place: &str, needs_keys: bool) -> super::Result<Conformed> {
        let Source { name, fields, key, options, .. } = &self.sources[source];
        let (mut batches, mut warnings) = (Vec::new(), Vec::new());
        for table in tables.iter().filter(|table| !table.schema.fields().is_empty()) {
            let conformed = row::conform(table, fields, &options.nulls);
            let (own, lacking) = conformed.map_err(|error| {
                let remedy =
                    format!("`hil store rebuild DIR SCRIPT --input {name}=FILE` gives it the columns of a file");
                let error = from_storage(&error.in_file(place), Diagnostic::error);
                vec![if needs_keys { error.hint(remedy) } else { error }]
            })?;
            batches.extend(own);
            warnings.extend(table.warnings.iter().map(|warning| from_storage(warning, Diagnostic::warning)));
            if needs_keys && !lacking.is_empty() {
                let warning = format!("{place} has no `{}`, so those values are null", lacking.join("`, `"));
                warnings.push(Diagnostic::warning(warning).hint("a record replaces the one with its key, whole"));
            }
        }
        let rows = batches
            .iter()
            .flat_map(|columns| (0..columns[0].len()).map(|place| row::encode(columns, place)))
            .collect_vec();
        let mut keys = Vec::new();
        if needs_keys {
            let relation = table_relation(name, fields, batches);
            let unplaced = |failure: Failure| {
                failure.0.into_iter().map(|error| Diagnostic { span: None, hints: Vec::new(), ..error }).collect_vec()
            };
            for chunk in key_of(&relation, key, place, &Memory::default(), None).map_err(unplaced)? {
                keys.extend(chunk.load().map_err(Failure::from)?.as_string_view().iter().flatten().map(str::to_owned));
            }
            warnings.extend(rounded_identifiers(&relation, place)?);
        }
        keys.resize(rows.len(), String::new());
        Ok((keys.into_iter().zip(rows).collect(), warnings))
    }
}

pub type Conformed = (Vec<(String, String)>, Vec<Diagnostic>);
