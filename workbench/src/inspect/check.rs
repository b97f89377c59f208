//! Every mistake in a script that shows without scoring a pair.

use std::collections::HashSet;

use hil_engine::Aim;
use hil_lang::ast::{self, StatementKind};
use hil_lang::{Diagnostic, Severity};
use hil_matcher::Unsatisfiable;
use hil_runner::{Job, PreparedScript, Session, Workspace};
use hil_transform::Script;
use hil_transform::failure::{Result, all, both};
use hil_transform::lower::link::CompiledLink;
use hil_transform::lower::{known_pairs, query, reference};
use hil_transform::script::Definition;
use itertools::Itertools;

use super::expect;
use super::keys::Blocking;
use super::question::{sorted, warnings};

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
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }
}

/// With `counts_pairs`, it goes on to compute the sides of the links, and their blocks.
pub fn examine(script: &PreparedScript, job: &Job, counts_pairs: bool) -> Checked {
    let mut checked = Checked::default();
    let examine = || {
        let workspace = Workspace::new(job);
        let session = script.session(&workspace);
        if script.is_pig {
            return if script.errors().is_empty() { session.check_ahead() } else { Ok(()) };
        }
        examine_rules(&session, &mut checked)?;
        if !counts_pairs || !script.errors().is_empty() {
            return Ok(());
        }
        session.executor.aim.set(Aim::Blocks);
        let counted = all(script.links().map(|link| count_pairs(&session, link, &mut checked)));
        let decisions = script.entities().filter_map(|entity| entity.decisions.as_ref());
        let decided = all(decisions
            .map(|syntax| session.executor.rows(&known_pairs::table(&session.compiler, "decisions", syntax)?.id)));
        session.with_errors(both(counted, decided)).map(|_| checked.diagnostics.extend(warnings(&session)))
    };
    let errors = job.on_threads(examine).err().unwrap_or_default().0;
    let broken = broken_names(script);
    let is_echo = |error: &Diagnostic| {
        let is_missing = error.message.starts_with("there is no ") && !error.message.starts_with("there is no column");
        broken.iter().any(|name| error.message.starts_with(name) || is_missing && error.message.ends_with(name))
    };
    let errors = errors.into_iter().filter(|error| !is_echo(error)).collect_vec();
    let diagnostics = [script.errors(), &errors, &script.program.warnings, &checked.diagnostics].concat();
    Checked { diagnostics: sorted(diagnostics), ..checked }
}

fn examine_rules(session: &Session, checked: &mut Checked) -> Result<()> {
    let (script, compiler) = (session.script, &session.compiler);
    let expectations = all(script.expectations.iter().map(|condition| expect::check(session, condition)));
    // A run gets to these only if every path is sound.
    let outputs = all(script.outputs.iter().map(|statement| match &statement.kind {
        StatementKind::Dump(relation) | StatementKind::Store(ast::Store { relation, .. }) => {
            reference::lower(compiler, relation).map(drop)
        }
        StatementKind::Select(syntax) => query::lower(compiler, "select", syntax, &[]).map(drop),
        _ => Ok(()),
    }));
    let outcome = session.with_errors(both(session.check(), both(outputs, expectations)));
    for name in script.definitions.keys().filter(|name| compiler.has_used(name)) {
        let Ok(relation) = compiler.defined(name) else { continue };
        let columns = relation.fields.iter().map(|field| (field.name.clone(), field.ty.to_string())).collect();
        checked.relations.push(Columns { relation: name.clone(), columns });
    }
    for link in script.links() {
        checked
            .diagnostics
            .extend(compiler.link(&link.name).iter().flat_map(|compiled| unsatisfiable_rules(link, compiled)));
    }
    checked.diagnostics.extend(session.warnings());
    outcome?;
    if script.errors().is_empty() {
        checked.diagnostics.extend(unused(&session.fresh())?);
    }
    Ok(())
}

/// A file with no outputs is one to import, or to run with `--output`. The session must have compiled nothing yet.
fn unused(session: &Session) -> Result<Vec<Diagnostic>> {
    let script = session.script;
    if session.compile_outputs()? == 0 {
        return Ok(Vec::new());
    }
    all(script.expectations.iter().map(|condition| expect::check(session, condition)))?;
    let own = script.definitions.values().filter(|(name, _)| name.span.file == script.root);
    let unused = own.filter(|(name, definition)| {
        !matches!(definition, Definition::Pig(_)) && !session.compiler.has_used(&name.text)
    });
    let warning = |(name, _): &(ast::Name, _)| {
        let warning = Diagnostic::warning(format!("no output depends on `{}`", name.text)).at(name.span);
        warning.hint("use it, store it or remove it")
    };
    Ok(unused.map(warning).collect())
}

/// What the statements that do not parse would have defined, as messages quote it.
fn broken_names(script: &Script) -> HashSet<String> {
    const DEFINING: [&str; 6] = ["load", "into", "link", "entity", "define", "param"];
    let mut names = HashSet::new();
    for file in script.errors().iter().filter_map(|error| Some(error.span?.file)).unique() {
        let text = script.sources().text(file);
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

fn count_pairs(session: &Session, link: &ast::Link, checked: &mut Checked) -> Result<()> {
    let blocking = Blocking::of(link, &session.link(&link.name)?)?;
    let keys = blocking.keys.iter().zip(&link.blocks);
    checked.diagnostics.extend(keys.filter_map(|(count, block)| Some(count.placeholders()?.at(block.key.span))));
    checked.links.push(blocking);
    Ok(())
}

fn unsatisfiable_rules(link: &ast::Link, compiled: &CompiledLink) -> Vec<Diagnostic> {
    let warning = |(rule, cause): (&ast::Named, Option<Unsatisfiable>)| {
        let warning = |cause: &str| Diagnostic::warning(format!("the rule `{}` cannot fire: {cause}", rule.name.text));
        Some(
            match cause? {
                Unsatisfiable::NeverHolds(None) => warning("no pair can meet its condition")
                    .hint("look for two parts that exclude each other; a similarity is from 0 to 1"),
                Unsatisfiable::NeverHolds(Some(best)) => {
                    warning(&format!("no pair can score more than {}", rounded_up(best)))
                }
                Unsatisfiable::FailsCheck(place) => warning(&format!("whatever it accepts fails check {}", place + 1)),
                Unsatisfiable::Follows(place) => {
                    let earlier = &link.rules[place].name.text;
                    warning(&format!("`{earlier}` comes first, and accepts all that it does"))
                        .hint(format!("remove it, or move it before `{earlier}` to have its name on its links"))
                }
            }
            .at(rule.value.span),
        )
    };
    let has_weights = compiled.weights.as_ref().is_none_or(|(_, is_complete)| *is_complete);
    let unsatisfiable = compiled.link.program().plan.program.unsatisfiable(has_weights);
    link.rules.iter().zip(unsatisfiable).filter_map(warning).collect()
}

fn rounded_up(score: f64) -> f64 {
    (score * 1e4 - 1e-6).ceil() / 1e4
}
