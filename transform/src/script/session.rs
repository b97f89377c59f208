//! One pass over the graph of steps. A step is built when another first needs it, and only once.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::Int64Array;
use hil_lang::ast::{self, Name};
use hil_lang::{Diagnostic, Span};

use super::facts::{Facts, Question, Sourced};
use super::lineages::Lineages;
use super::run::{Job, Progress, Step, StepKind};
use super::{Definition, Recall, Script};
use crate::bind::Binder;
use crate::expr::{Expr, Op, SideTable};
use crate::failure::{Failure, Result, all, error, fail};
use crate::functions::user::Function;
use crate::live::Decided;
use crate::live::flow::Flow;
use crate::live::keeping::{Keeping, cannot_follow};
use crate::lower::compare::Lesson;
use crate::lower::index::Index;
use crate::lower::link::LinkStep;
use crate::lower::load::Source;
use crate::lower::{entity, link, load, query};
use crate::operators::link::Aim;
use crate::pig::{self, Grouping, Table};
use crate::plan::Engine;
use crate::relation::Relation;
use crate::runner::Runner;
use crate::types::Type;

/// How long a chain of steps may be, each waiting for the next.
const MAX_CHAIN: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Param,
    Relation,
    Pairs,
    Index,
    /// With the node of Pig Latin's, whose name need not be its own.
    Table(usize),
    Grouping(usize),
}

/// `None` for a step that failed.
type Built = Option<Rc<dyn Any>>;

pub(crate) struct Session<'a> {
    pub script: &'a Script,
    job: &'a Job,
    runner: Runner<'a>,
    sourced: &'a Sourced,
    /// It checks a Pig script before its earlier segments have made the files that later ones read.
    pub is_blind: bool,
    pub facts: Facts<'a>,
    pub lineages: Lineages<'a>,
    /// Each with whether it drew on the records of a store.
    built: RefCell<HashMap<(Kind, String), (Built, bool)>>,
    building: RefCell<Vec<(Kind, String)>>,
    used: RefCell<HashSet<String>>,
    pub diagnostics: RefCell<Vec<Diagnostic>>,
    pub steps: RefCell<Vec<Step>>,
    pub lessons: RefCell<Vec<Lesson>>,
}

impl<'a> Deref for Session<'a> {
    type Target = Runner<'a>;

    fn deref(&self) -> &Runner<'a> {
        &self.runner
    }
}

impl<'a> Session<'a> {
    pub fn new(
        script: &'a Script,
        job: &'a Job,
        engine: Option<&'a Engine>,
        sourced: &'a Sourced,
        flipped: Option<&'a Question>,
    ) -> Self {
        // A column that is recalled gave its warnings in the job that made it.
        let tally = job.recall.tally().filter(|_| engine.is_some() && flipped.is_none()).unwrap_or_default();
        let runner = Runner::new(job, engine, &tally);
        let (facts, lineages) = (Facts::new(sourced, flipped, tally), Lineages::new(&sourced.traced));
        let (built, building, used, diagnostics, steps, lessons) = Default::default();
        Self {
            script,
            job,
            runner,
            sourced,
            is_blind: false,
            facts,
            lineages,
            built,
            building,
            used,
            diagnostics,
            steps,
            lessons,
        }
    }

    /// A pass that only checks, unless this is one.
    pub fn checker(&self) -> Option<Self> {
        self.engine.map(|_| Self::new(self.script, self.job, None, self.sourced, None))
    }

    /// Another pass, in which an open question gets its second answer.
    pub fn flipped<'b>(&'b self, question: &'b Question) -> Session<'b> {
        Session::new(self.script, self.job, self.engine, self.sourced, Some(question))
    }

    pub fn functions(&self) -> &'a [Function] {
        &self.job.functions
    }

    /// How long the steps took that were recorded after the first `count`.
    pub fn waited_since(&self, count: usize) -> Duration {
        self.steps.borrow()[count..].iter().map(|step| step.elapsed).sum()
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.diagnostics.borrow_mut().push(warning);
    }

    pub fn aim(&self) -> Aim {
        if self.job.report.is_some() { Aim::LinksAndScores } else { self.job.aim }
    }

    pub fn reads_only_files(&self) -> bool {
        self.job.only_files
    }

    /// Whether anything so far has needed a name that the script defines.
    pub fn has_used(&self, name: &str) -> bool {
        self.used.borrow().contains(name)
    }

    /// A pack's own steps are none of the user's business.
    pub fn record(&self, name: &str, kind: StepKind, rows: usize, started: Instant) {
        if self.script.definitions.get(name).is_some_and(|(name, _)| self.script.is_pack(name.span.file)) {
            return;
        }
        if let Some(Progress(tell)) = self.job.progress.as_ref().filter(|_| self.engine.is_some()) {
            tell(name);
        }
        self.steps.borrow_mut().push(Step { name: name.to_owned(), kind, rows, elapsed: started.elapsed() });
    }

    pub fn pig_sources(&self) -> Recall {
        self.sourced.tables.borrow_mut().get_or_insert_with(Recall::everything).clone()
    }

    pub fn keeping(&self) -> Option<&'a Keeping> {
        self.sourced.keeping.as_ref()
    }

    pub fn stored_decisions(&self) -> Vec<Decided> {
        self.sourced.decisions.borrow().clone()
    }

    /// With whether it drew on the records of a store.
    fn watch<T>(&self, build: impl FnOnce() -> T) -> (T, bool) {
        match self.keeping() {
            Some(keeping) => keeping.watch(build),
            None => (build(), false),
        }
    }

    /// Refuses a relation that draws on the records of a store, and not on one at a time.
    fn followed(&self, span: Span, build: impl FnOnce() -> Result<Arc<Relation>>) -> Result<Arc<Relation>> {
        match self.watch(build) {
            (Ok(relation), true) if relation.flow.is_none() => fail(cannot_follow(&relation.name, span)),
            (built, _) => built,
        }
    }

    /// Says which step the work is on now.
    fn announce(&self) {
        let building = self.building.borrow();
        if let Some((_, name)) =
            building.iter().rfind(|(kind, _)| *kind != Kind::Param).filter(|_| self.engine.is_some())
        {
            self.job.announce(name);
        }
    }

    /// Builds a step once. Its errors are reported here, so that the steps which need it stay quiet.
    fn step<T: Clone + 'static>(
        &self,
        kind: Kind,
        name: &str,
        span: Option<Span>,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = (kind, name.to_owned());
        self.used.borrow_mut().extend((kind != Kind::Param).then(|| name.to_owned()));
        if let Some((built, is_live)) = self.built.borrow().get(&key) {
            self.keeping().filter(|_| *is_live).into_iter().for_each(Keeping::touch);
            return built.as_ref().and_then(|built| built.downcast_ref().cloned()).ok_or_else(Failure::default);
        }
        if let Some(start) = self.building.borrow().iter().position(|open| *open == key) {
            let open = self.building.borrow();
            let others = open[start..].iter().map(|(_, other)| other.as_str()).filter(|&other| other != name);
            let cycle = [name]
                .into_iter()
                .chain(itertools::Itertools::dedup(others))
                .chain([name])
                .collect::<Vec<_>>()
                .join(" -> ");
            return fail(Diagnostic::error(format!("`{name}` depends on itself: {cycle}")));
        }
        if self.building.borrow().len() >= MAX_CHAIN {
            return fail(Diagnostic::error(format!(
                "more than {MAX_CHAIN} relations depend on each other in one chain"
            )));
        }
        self.building.borrow_mut().push(key.clone());
        self.announce();
        let (built, is_live) = self.watch(|| self.memory().proceed().map_err(Failure::from).and_then(|()| build()));
        let built = built.map_err(|failure| span.map_or(failure.clone(), |span| failure.at(span)));
        self.building.borrow_mut().pop();
        self.announce();
        self.built.borrow_mut().insert(key, (built.clone().ok().map(|built| Rc::new(built) as Rc<dyn Any>), is_live));
        built.map_err(|failure| {
            self.diagnostics.borrow_mut().extend(failure.0);
            Failure::default()
        })
    }

    pub fn is_param(&self, name: &str) -> bool {
        self.script.params.contains_key(name)
    }

    pub fn param(&self, name: &str) -> Result<Expr> {
        let Some(param) = self.script.params.get(name) else {
            let unknown =
                Diagnostic::error(format!("there is no param `${name}`")).suggest(name, self.script.params.keys());
            return fail(if unknown.hints.is_empty() {
                unknown.hint(format!("`param {name} = '…';` declares it"))
            } else {
                unknown
            });
        };
        self.step(Kind::Param, name, Some(param.name.span), || {
            let mut binder = Binder::new(self);
            let default = binder.value(&param.value)?;
            let Some((_, text)) = self.job.params.iter().rfind(|(given, _)| given == name) else { return Ok(default) };
            // What the caller gives takes the type of the default.
            let target = match default.ty {
                Type::Bool => crate::reading::Target::Bool,
                Type::Int if text.trim().parse::<i64>().is_ok() => crate::reading::Target::Int,
                Type::Int | Type::Number => crate::reading::Target::Number,
                _ => return Ok(Expr::text(text)),
            };
            match binder.convert(Expr::text(text), target)? {
                value if value == Expr::null(value.ty.clone()) => {
                    fail(Diagnostic::error(format!("`${name}` must be {}, and '{text}' is not", default.ty)))
                }
                value => Ok(value),
            }
        })
    }

    pub fn is_relation(&self, name: &str) -> bool {
        self.script.definitions.contains_key(name) || self.job.input(name).is_some()
    }

    /// All that has been read.
    pub fn sources(&self) -> Vec<Rc<Source>> {
        self.sourced.sources.borrow().values().flatten().cloned().collect()
    }

    pub fn has_read(&self, source: &str) -> bool {
        self.sourced.sources.borrow().contains_key(source)
    }

    fn unknown(&self, what: &str, name: &Name) -> Diagnostic {
        let known = self
            .script
            .definitions
            .iter()
            .filter(|(_, (name, _))| !self.script.is_pack(name.span.file))
            .map(|(name, _)| name);
        let known: Vec<&str> = known.chain(self.job.inputs.iter().map(|(name, _)| name)).map(String::as_str).collect();
        let unknown = error(format!("there is no {what} `{}`", name.text), name.span);
        match hil_lang::names::nearest(&name.text, &known) {
            None if what == "relation" => unknown.hint(format!(
                "`load {0} from '…';` defines it, and `--input {0}=PATH` binds it for one run",
                name.text
            )),
            _ => unknown.suggest(&name.text, known),
        }
    }

    pub fn is_index(&self, name: &str) -> bool {
        matches!(self.script.definitions.get(name), Some((_, Definition::Relation { rules, .. })) if rules.iter().any(|rule| rule.index_key.is_some()))
    }

    pub fn relation(&self, name: &Name) -> Result<Arc<Relation>> {
        if self.is_index(&name.text) {
            return fail(error(format!("`{0}` is an index; look into it with `{0}![…]`", name.text), name.span));
        }
        if !self.is_relation(&name.text) {
            return fail(self.unknown("relation", name));
        }
        self.defined(&name.text).map_err(|failure| failure.at(name.span))
    }

    /// A name that [`Self::is_relation`].
    pub fn defined(&self, name: &str) -> Result<Arc<Relation>> {
        let definition = self.script.definitions.get(name);
        // A fault in a file is not one in the statement that loads it.
        let span = definition
            .filter(|(_, definition)| !matches!(definition, Definition::Relation { .. }))
            .map(|(name, _)| name.span);
        let build = || match definition {
            None => self.source(name, None),
            Some((_, Definition::Pig(node))) => pig::relation(self, *node).map(Arc::new),
            Some((_, Definition::Entity(syntax))) => entity::lower(self, syntax).map(Arc::new),
            Some((name, Definition::Link(syntax))) => {
                link::relation(self, syntax, &*self.link(name)?, true).map(Arc::new)
            }
            Some((_, Definition::Relation { load, rules })) if rules.is_empty() => self.source(name, load.as_ref()),
            Some((target, Definition::Relation { load, rules })) => {
                let (started, earlier_steps) = (Instant::now(), self.steps.borrow().len());
                let loaded = load.as_ref().map(|load| self.source(name, Some(load)));
                let rules = rules.iter().map(|rule| {
                    query::lower(self, name, &rule.query, rule.index_key.as_deref().unwrap_or_default()).map(Arc::new)
                });
                let union = Relation::outer_union(name, &all(loaded.into_iter().chain(rules))?)
                    .map_err(|failure| failure.at(target.span))?;
                self.record(name, StepKind::Relation, union.rows.len(), started + self.waited_since(earlier_steps));
                Ok(Arc::new(union))
            }
        };
        self.step(Kind::Relation, name, span, || {
            self.followed(definition.map(|(name, _)| name.span).unwrap_or_default(), build)
        })
    }

    /// A relation that an expression makes, known by that expression's text.
    pub fn derived(&self, text: &str, span: Span, build: impl FnOnce() -> Result<Relation>) -> Result<Arc<Relation>> {
        let exact = self.script.sources().text(span.file).get(span.range()).unwrap_or(text);
        self.step(Kind::Relation, exact, Some(span), || self.followed(span, || build().map(Arc::new)))
    }

    /// Files are read in the first pass, since their headers are needed to check the rules.
    pub fn source(&self, name: &str, load: Option<&ast::Load>) -> Result<Arc<Relation>> {
        let known = self.sourced.sources.borrow().get(name).cloned();
        let source = known.unwrap_or_else(|| {
            let started = Instant::now();
            self.job.announce(name);
            let source = load::read(self, name, load, self.job.input(name)).map(Rc::new);
            if let Ok(source) = &source {
                self.record(name, StepKind::Source, source.relation.rows.len(), started);
            }
            self.sourced.sources.borrow_mut().insert(name.to_owned(), source.clone());
            source
        })?;
        let Source { relation, warnings, .. } = &*source;
        self.diagnostics.borrow_mut().extend(warnings.iter().cloned());
        let relation = match self.engine {
            Some(_) => relation.clone(),
            None => Arc::new(Relation::new(name, relation.fields.clone(), relation.sources.clone(), Vec::new())),
        };
        let Some(keeping) = self.keeping().filter(|keeping| keeping.sources.iter().any(|own| own == name)) else {
            return Ok(relation);
        };
        keeping.touch();
        let flow = Flow::Source(name.to_owned(), relation.fields.len());
        Ok(Arc::new(Relation { flow: Some(Arc::new(flow)), ..Relation::clone(&relation) }))
    }

    pub fn is_pig_alias(&self, name: &str) -> bool {
        matches!(self.script.definitions.get(name), Some((_, Definition::Pig(_))))
    }

    pub fn pig_table(&self, node: usize) -> Result<Rc<Table>> {
        let program = &self.script.program;
        self.step(Kind::Table(node), program.alias(node), Some(program.span(node)), || {
            pig::lower(self, node).map(Rc::new)
        })
    }

    pub fn pig_grouping(&self, node: usize) -> Result<Rc<Grouping>> {
        let program = &self.script.program;
        self.step(Kind::Grouping(node), program.alias(node), Some(program.span(node)), || {
            Grouping::new(self, node).map(Rc::new)
        })
    }

    pub fn link_syntax(&self, name: &Name) -> Result<&'a ast::Link> {
        match self.script.definitions.get(&name.text) {
            Some((_, Definition::Link(link))) => Ok(link),
            Some(_) => {
                fail(error(format!("`{}` is not a link", name.text), name.span).hint("a link is made by `create link`"))
            }
            None => fail(self.unknown("link", name)),
        }
    }

    pub fn link(&self, name: &Name) -> Result<Rc<LinkStep>> {
        let syntax = self.link_syntax(name)?;
        self.step(Kind::Pairs, &name.text, Some(syntax.name.span), || link::lower(self, syntax).map(Rc::new))
            .map_err(|failure| failure.at(name.span))
    }

    pub fn index(&self, name: &Name) -> Result<Rc<Index>> {
        if !self.is_index(&name.text) {
            let not_one = || {
                error(format!("`{0}` is not an index", name.text), name.span)
                    .hint(format!("`insert into {}![id: …] select …` makes one", name.text))
            };
            return fail(if self.is_relation(&name.text) { not_one() } else { self.unknown("index", name) });
        }
        self.step(Kind::Index, &name.text, Some(name.span), || {
            Index::new(self, &*self.defined(&name.text)?).map(Rc::new)
        })
    }

    /// The queries that feed a relation.
    pub fn rules(&self, name: &Name) -> Result<Vec<&'a ast::Query>> {
        self.used.borrow_mut().insert(name.text.clone());
        match self.script.definitions.get(&name.text) {
            Some((_, Definition::Relation { rules, .. })) => Ok(rules.iter().map(|rule| &rule.query).collect()),
            None if !self.is_relation(&name.text) => fail(self.unknown("relation", name)),
            _ => Ok(Vec::new()),
        }
    }

    /// The place of a source among the `load` statements, and then the caller's inputs. Any other comes last.
    pub fn source_rank(&self, source: Expr) -> Expr {
        let loads = self.script.definitions.values().filter_map(|(_, definition)| match definition {
            Definition::Relation { load, .. } => load.as_ref().map(|load| &load.name),
            _ => None,
        });
        let loads = itertools::Itertools::sorted_by_key(loads, |name| name.span).map(|name| &name.text);
        let names: arrow::array::StringViewArray =
            loads.chain(self.job.inputs.iter().map(|(name, _)| name)).map(Some).collect();
        let count = names.iter().len() as i64;
        Expr::new(
            Op::Lookup(SideTable::new(names, Arc::new(Int64Array::from_iter_values(0..count)))),
            [source],
            Type::Int,
        )
        .or_else(Expr::int(count))
    }
}
