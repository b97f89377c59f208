//! One pass over the graph of steps. A step is built when another first needs it, and only once.

mod names;
mod params;

use std::any::Any;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hil_lang::{Diagnostic, Span};
use hil_storage::{Escaping, Location, ReadOptions, ReadSet};
use itertools::Itertools;

use super::facts::{Facts, Question, Sourced};
use super::lineages::Lineages;
use super::{Job, Progress, Recall, Script, Step, StepKind};
use crate::failure::{Failure, Result, fail};
use crate::functions::user::Function;
use crate::live::Decided;
use crate::live::keeping::{Keeping, cannot_follow};
use crate::lower::compare::Lesson;
use crate::operators::link::Aim;
use crate::plan::Engine;
use crate::relation::Relation;
use crate::runner::Runner;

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

    /// Of the files whose options do not say.
    pub fn escaping(&self) -> Escaping {
        self.job.escaping
    }

    pub fn note_read(&self, locations: &[Location], options: &ReadOptions) {
        self.sourced.read.borrow_mut().add(locations, options);
    }

    /// What this job has read so far, and those before it.
    pub fn read_set(&self) -> ReadSet {
        let mut read = self.job.protected.clone();
        read.extend(&self.sourced.read.borrow());
        read
    }

    pub fn aim(&self) -> Aim {
        let wants_samples = self.job.aim == Aim::Links && self.sourced.wants_samples.get();
        if self.job.report.is_some() || wants_samples { Aim::LinksAndScores } else { self.job.aim }
    }

    /// The pass that checks says so in time for the one that runs.
    pub fn want_samples(&self) {
        self.sourced.wants_samples.set(true);
    }

    pub fn reads_only_files(&self) -> bool {
        self.job.only_files
    }

    /// Whether anything so far has needed a name that the script defines.
    pub fn has_used(&self, name: &str) -> bool {
        self.used.borrow().contains(name)
    }

    /// Has the summary of a link give the count that its entity's review has.
    pub fn count_doubts(&self, link: &str, count: usize) {
        for step in self.steps.borrow_mut().iter_mut().filter(|step| step.name == link) {
            if let StepKind::Link { review, .. } = &mut step.kind {
                *review = count;
            }
        }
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
            let cycle = [name].into_iter().chain(others.dedup()).chain([name]).join(" -> ");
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
}
