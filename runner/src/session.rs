//! One script in a workspace: its names are compiled, and then run, when they are asked for.

use std::rc::Rc;
use std::sync::Arc;

use hil_engine::operators::link::{Match, Matched};
use hil_engine::{Executor, LinkResult};
use hil_lang::ast::{Name, Query};
use hil_lang::{Diagnostic, Severity};
use hil_pig::{Pig, PigCompiler, Program};
use hil_transform::compiler::Compiler;
use hil_transform::failure::{Failure, Result, both};
use hil_transform::lower::link::CompiledLink;
use hil_transform::lower::names::RuleFile;
use hil_transform::plan::{Ambiguity, Statistic};
use hil_transform::reading::profile::Verdict;
use hil_transform::relation::Relation;
use hil_transform::{NodeId, Script};
use itertools::Itertools;

use crate::dataset::Dataset;
use crate::workspace::Workspace;

pub struct Session<'a> {
    pub script: &'a Script,
    pub workspace: &'a Workspace,
    pub compiler: Compiler<'a>,
    pub executor: &'a Executor,
    pub(crate) pig: Rc<Pig<'a>>,
}

/// A link that has run.
pub struct LinkStep {
    pub compiled: Rc<CompiledLink>,
    pub sides: [Dataset; 2],
    result: Rc<LinkResult>,
}

impl LinkStep {
    pub fn operator(&self) -> &Match {
        &self.result.operator
    }

    pub fn matched(&self) -> &Matched {
        &self.result.matched
    }
}

impl<'a> Session<'a> {
    /// `program` is the Pig Latin of `script`.
    pub fn new(workspace: &'a Workspace, script: &'a Script, program: &'a Program) -> Self {
        let (files, reads) = (&*workspace.sources, &workspace.sources.pig_reads);
        let pig = Pig { program, files, reads, is_blind: false, assumptions: Default::default(), refuted: Vec::new() };
        Self::with(workspace, script, pig)
    }

    pub(crate) fn with(workspace: &'a Workspace, script: &'a Script, pig: Pig<'a>) -> Self {
        let pig = Rc::new(pig);
        let shared = pig.clone();
        let definitions = RuleFile(move |rules: &Compiler, statement| {
            hil_pig::relation(&hil_pig::compiler(rules, &shared), statement)
        });
        let compiler = Compiler::new(script, &workspace.options, &*workspace.sources, definitions, &workspace.plan);
        Self { script, workspace, compiler, executor: &workspace.executor, pig }
    }

    /// One that has compiled nothing yet.
    pub fn fresh(&self) -> Self {
        Self { executor: self.executor, ..Self::with(self.workspace, self.script, self.fresh_pig()) }
    }

    pub(crate) fn fresh_pig(&self) -> Pig<'a> {
        Pig { assumptions: Default::default(), refuted: self.pig.refuted.clone(), ..*self.pig }
    }

    pub(crate) fn pig_compiler(&self) -> PigCompiler<'_> {
        hil_pig::compiler(&self.compiler, &self.pig)
    }

    pub fn dataset(&self, relation: impl Into<Arc<Relation>>) -> Result<Dataset> {
        let relation = relation.into();
        Ok(Dataset { rows: self.executor.rows(&relation.table.id)?, relation, scanner: self.executor.scanner() })
    }

    pub fn defined(&self, name: &str) -> Result<Dataset> {
        self.dataset(self.compiler.defined(name)?)
    }

    pub fn fused(&self, name: &str, query: &Query) -> Result<Dataset> {
        self.dataset(self.compiler.fused(name, query)?)
    }

    pub fn link(&self, name: &Name) -> Result<LinkStep> {
        let compiled = self.compiler.link(name)?;
        let result = self.executor.link(&compiled.id)?;
        let [left, right] = compiled.sides.clone().map(|side| self.dataset(side));
        Ok(LinkStep { sides: [left?, right?], compiled, result })
    }

    fn diagnostics(&self, severity: Severity) -> Vec<Diagnostic> {
        let (compiled, run) = (self.compiler.diagnostics.borrow(), self.executor.diagnostics.borrow());
        compiled.iter().chain(run.iter()).filter(|diagnostic| diagnostic.severity == severity).cloned().collect()
    }

    /// Adds the errors that its steps have reported to those of `outcome`.
    pub fn with_errors<T>(&self, outcome: Result<T>) -> Result<T> {
        let reported = self.diagnostics(Severity::Error);
        both(outcome, if reported.is_empty() { Ok(()) } else { Err(Failure(reported)) }).map(|(value, ())| value)
    }

    /// Those of compiling, of running, and about cells.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.diagnostics(Severity::Warning)
            .into_iter()
            .chain(self.workspace.options.tally.warnings())
            .unique()
            .collect()
    }

    /// The source columns that leave their reading open, and have been given the first of their two.
    pub fn guesses(&self) -> Vec<(Arc<Ambiguity>, NodeId)> {
        self.executor.guesses.borrow().clone().into_iter().collect()
    }

    /// For a result that depends on a guess.
    pub fn refuse_guess(&self, ambiguity: &Ambiguity) -> Failure {
        let load = self.script.definitions.get(&ambiguity.source).map(|(name, _)| name.span);
        Diagnostic { span: load, ..ambiguity.error() }.into()
    }

    /// Asks `question` of a session in which one of the [guesses](Self::guesses) goes the other way.
    pub fn with_other_guess<T>(&self, guess: &NodeId, question: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let executor = self.workspace.executor_with([(guess.clone(), Statistic::Convention(Verdict::Second))]);
        self.workspace.quietly(|| question(&Session { executor: &executor, ..self.fresh() }))
    }
}
