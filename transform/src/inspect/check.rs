//! Every mistake in a script that shows without scoring a pair.

use std::collections::HashSet;

use hil_lang::ast::{self, StatementKind};
use hil_lang::{Diagnostic, Severity};
use hil_matcher::program::Futility;
use itertools::Itertools;

use super::keys::Blocking;
use super::{expect, in_order, warnings};
use crate::failure::{Result, all, both};
use crate::lower::link::LinkStep;
use crate::lower::{known_pairs, query, reference};
use crate::operators::link::Aim;
use crate::plan::Engine;
use crate::script::{Definition, Finished, Job, Script, Session, Sourced, with_errors_of};

#[derive(Debug, Default)]
pub struct Checked {
    /// The errors, and then the warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// Those that are free of errors.
    pub relations: Vec<Columns>,
    pub links: Vec<Blocking>,
}

#[derive(Clone, Debug)]
pub struct Columns {
    pub relation: String,
    /// The name and the type of each.
    pub columns: Vec<(String, String)>,
}

impl Checked {
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|own| own.severity == severity).count()
    }
}

impl Script {
    /// With `counts_pairs`, it goes on to compute the sides of the links, and their blocks.
    pub fn examine(&self, job: &Job, counts_pairs: bool) -> Checked {
        let (job, mut checked) = (&Job { aim: Aim::Blocks, ..job.clone() }, Checked::default());
        let examine = |engine: &Engine| {
            let sourced = Sourced::default();
            if self.is_pig {
                let ahead = self.errors().is_empty().then(|| self.check_ahead(job, &sourced, &mut Finished::default()));
                return ahead.unwrap_or(Ok(()));
            }
            self.examine_rules(job, &sourced, &mut checked)?;
            if !counts_pairs || !self.errors().is_empty() {
                return Ok(());
            }
            let session = Session::new(self, job, Some(engine), &sourced, None);
            let counted = all(self.links().map(|link| count_pairs(&session, link, &mut checked)));
            let decisions = self.entities().filter_map(|entity| entity.decisions.as_ref());
            let decided = all(decisions.map(|syntax| known_pairs::columns(&session, "decisions", syntax)));
            with_errors_of(&session, both(counted, decided)).map(|_| checked.diagnostics.extend(warnings(&session)))
        };
        let errors = Engine::run(job.thread_count(), &job.memory, true, examine).flatten().err().unwrap_or_default().0;
        let broken = self.broken_names();
        let is_echo = |error: &Diagnostic| {
            let is_missing =
                error.message.starts_with("there is no ") && !error.message.starts_with("there is no column");
            broken.iter().any(|name| error.message.starts_with(name) || is_missing && error.message.ends_with(name))
        };
        let errors = errors.into_iter().filter(|error| !is_echo(error)).collect_vec();
        let diagnostics = [self.errors(), &errors, &self.program.warnings, &checked.diagnostics].concat();
        Checked { diagnostics: in_order(diagnostics), ..checked }
    }

    fn examine_rules(&self, job: &Job, sourced: &Sourced, checked: &mut Checked) -> Result<()> {
        let checker = Session::new(self, job, None, sourced, None);
        let expectations = all(self.expectations.iter().map(|condition| expect::bind(&checker, condition)));
        // A run gets to these only if every path is sound.
        let outputs = all(self.outputs.iter().map(|statement| match &statement.kind {
            StatementKind::Dump(relation) | StatementKind::Store(ast::Store { relation, .. }) => {
                reference::lower(&checker, relation).map(drop)
            }
            StatementKind::Select(syntax) => query::lower(&checker, "select", syntax, &[]).map(drop),
            _ => Ok(()),
        }));
        let outcome = with_errors_of(&checker, both(self.check(&checker, job, 0), both(outputs, expectations)));
        for name in self.definitions.keys().filter(|name| checker.has_used(name)) {
            let Ok(relation) = checker.defined(name) else { continue };
            let columns = relation.fields.iter().map(|field| (field.name.clone(), field.ty.to_string())).collect();
            checked.relations.push(Columns { relation: name.clone(), columns });
        }
        for link in self.links() {
            checked.diagnostics.extend(checker.link(&link.name).iter().flat_map(|step| futile_rules(link, step)));
        }
        checked
            .diagnostics
            .extend(checker.diagnostics.take().into_iter().filter(|own| own.severity == Severity::Warning));
        outcome?;
        if self.errors().is_empty() {
            checked.diagnostics.extend(self.unused(job, sourced)?);
        }
        Ok(())
    }

    /// A file with no outputs is one to import, or to run with `--output`.
    fn unused(&self, job: &Job, sourced: &Sourced) -> Result<Vec<Diagnostic>> {
        let session = Session::new(self, job, None, sourced, None);
        if self.compute_outputs(&session, job)? == 0 {
            return Ok(Vec::new());
        }
        all(self.expectations.iter().map(|condition| expect::bind(&session, condition)))?;
        let own = self.definitions.values().filter(|(name, _)| name.span.file == self.root);
        let unused = own.filter(|(name, own)| !matches!(own, Definition::Pig(_)) && !session.has_used(&name.text));
        let warning = |(name, _): &(ast::Name, _)| {
            let warning = Diagnostic::warning(format!("no output depends on `{}`", name.text)).at(name.span);
            warning.hint("use it, store it or remove it")
        };
        Ok(unused.map(warning).collect())
    }

    /// What the statements that do not parse would have defined, as messages quote it.
    fn broken_names(&self) -> HashSet<String> {
        const DEFINING: [&str; 6] = ["load", "into", "link", "entity", "define", "param"];
        let mut names = HashSet::new();
        for file in self.errors().iter().filter_map(|error| Some(error.span?.file)).unique() {
            let text = self.sources().text(file);
            let parsed = hil_lang::parse(file, text).0.statements;
            for ((before, _), (name, span)) in hil_lang::words(text).into_iter().tuple_windows() {
                let around = parsed.get(parsed.partition_point(|statement| statement.span.end <= span.start));
                let is_parsed = around.is_some_and(|statement| statement.span.start <= span.start);
                if !is_parsed && DEFINING.contains(&before.to_lowercase().as_str()) {
                    names.extend([format!("`{name}`"), format!("`${name}`")]);
                }
            }
        }
        names
    }
}

fn count_pairs(session: &Session, link: &ast::Link, checked: &mut Checked) -> Result<()> {
    let blocking = Blocking::of(link, &*session.link(&link.name)?)?;
    let keys = blocking.keys.iter().zip(&link.blocks);
    checked.diagnostics.extend(keys.filter_map(|(count, block)| Some(count.placeholders()?.at(block.key.span))));
    checked.links.push(blocking);
    Ok(())
}

fn futile_rules(link: &ast::Link, step: &LinkStep) -> Vec<Diagnostic> {
    let warning = |(rule, futility): (&ast::Named, Option<Futility>)| {
        let warning = |cause: &str| Diagnostic::warning(format!("the rule `{}` cannot fire: {cause}", rule.name.text));
        Some(
            match futility? {
                Futility::NeverHolds(None) => warning("no pair can meet its condition")
                    .hint("look for two parts that exclude each other; a similarity is from 0 to 1"),
                Futility::NeverHolds(Some(best)) => {
                    warning(&format!("no pair can score more than {}", rounded_up(best)))
                }
                Futility::FailsCheck(place) => warning(&format!("whatever it accepts fails check {}", place + 1)),
                Futility::Follows(place) => {
                    let earlier = &link.rules[place].name.text;
                    warning(&format!("`{earlier}` comes first, and accepts all that it does"))
                        .hint(format!("remove it, or move it before `{earlier}` to have its name on its links"))
                }
            }
            .at(rule.value.span),
        )
    };
    let futilities = step.operator.plan.program.futilities(step.operator.learning.is_none());
    link.rules.iter().zip(futilities).filter_map(warning).collect()
}

fn rounded_up(score: f64) -> f64 {
    (score * 1e4 - 1e-6).ceil() / 1e4
}
