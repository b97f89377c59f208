//! Running a script: check all of it, compute what it outputs, and only then replace any file.

use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use hil_lang::ast::{Query, RelationRef, StatementKind};
use hil_lang::{Diagnostic, Severity, Span};
use hil_storage::held::{Batch, Memory};
use hil_storage::{Location, Staging, WriteOptions};
use itertools::Itertools;

use super::facts::Sourced;
use super::{Definition, Recall, Script, Session};
use crate::bind::Binder;
use crate::failure::{Failure, Result, all, both, fail, from_storage};
use crate::lower::compare::Lesson;
use crate::lower::{options, query, reference};
use crate::plan::Engine;
use crate::relation::Relation;

#[derive(Clone, Debug)]
pub enum Input {
    Path(PathBuf),
    Batches(SchemaRef, Vec<RecordBatch>),
    /// What an earlier job gave back.
    Table(Output),
}

/// What a caller adds to a script for one run.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub params: Vec<(String, String)>,
    pub inputs: Vec<(String, Input)>,
    /// Relations to store, in place of their `store` statements.
    pub outputs: Vec<(String, PathBuf)>,
    /// Relations to give back.
    pub tables: Vec<String>,
    pub threads: Option<NonZeroUsize>,
    /// Links learn their weights, and then link nothing.
    pub only_learn: bool,
    pub memory: Memory,
    pub recall: Recall,
    /// Is told of each step that is done.
    pub progress: Option<Progress>,
    /// Is told of each step that work turns to, and each file that it writes.
    pub activity: Option<Progress>,
    /// For tests: plans are not optimised, projections too are left to DataFusion, and operators go through their serialised form.
    pub plain: bool,
}

/// Is told the names of steps.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(&str) + Send + Sync>);

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

impl Job {
    /// One for each core by default, as far as the memory has room for their buffers.
    pub fn thread_count(&self) -> usize {
        let wanted = self.threads.or_else(|| std::thread::available_parallelism().ok());
        wanted.map_or(1, NonZeroUsize::get).min(self.memory.threads())
    }

    pub fn announce(&self, step: &str) {
        self.memory.enter(step);
        if let Some(Progress(tell)) = &self.activity {
            tell(step);
        }
    }

    pub(crate) fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.iter().rfind(|(given, _)| given == name).map(|(_, input)| input)
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub schema: SchemaRef,
    pub batches: Vec<Batch>,
    /// How a `store` into `-` wants it written; `None` for a `dump`.
    pub options: Option<WriteOptions>,
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub name: String,
    pub path: PathBuf,
    pub rows: usize,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub kind: StepKind,
    pub rows: usize,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Source,
    Relation,
    Link { candidates: u64, review: usize },
    Entity { entities: usize },
}

#[derive(Clone, Debug, Default)]
pub struct Finished {
    /// What goes to standard output, in order.
    pub dumps: Vec<Output>,
    pub tables: Vec<Output>,
    pub stored: Vec<Stored>,
    pub steps: Vec<Step>,
    pub warnings: Vec<Diagnostic>,
    pub lessons: Vec<Lesson>,
}

#[derive(Clone, PartialEq)]
enum Destination {
    Dump,
    Table,
    Store(Location, WriteOptions),
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Reference(&'a RelationRef),
    Query(&'a Query),
    Named(&'a str),
}

struct Target<'a> {
    name: String,
    subject: Subject<'a>,
    destination: Destination,
    span: Option<Span>,
}

impl Target<'_> {
    fn relation(&self, session: &Session) -> Result<Arc<Relation>> {
        match self.subject {
            Subject::Reference(syntax) => reference::lower(session, syntax),
            Subject::Query(syntax) => query::lower(session, &self.name, syntax, &[]).map(Arc::new),
            Subject::Named(name) => session.defined(name),
        }
    }
}

impl Script {
    /// An error has every mistake that was found.
    pub fn run(&self, job: &Job) -> std::result::Result<Finished, Vec<Diagnostic>> {
        if !self.errors.is_empty() {
            return Err(self.errors.clone());
        }
        let outcome = Engine::run(job.thread_count(), &job.memory, !job.plain, |engine| self.run_on(engine, job))
            .and_then(|outcome| outcome);
        outcome.map_err(|failure| failure.0.into_iter().unique().sorted_by_key(|error| error.span).collect())
    }

    fn run_on(&self, engine: &Engine, job: &Job) -> Result<Finished> {
        let sourced = Sourced::default();
        let checker = Session::new(self, job, None, &sourced, None);
        let targets = with_errors_of(&checker, self.check(&checker, job))?;
        let compute = |session: &Session| {
            let relations = targets.iter().map(|target| target.relation(session)).collect::<Result<Vec<_>>>();
            with_errors_of(session, relations)
        };
        let session = Session::new(self, job, Some(engine), &sourced, None);
        let relations = compute(&session)?;

        // A column that leaves its reading open matters only if the other reading gives another result.
        for question in session.facts.guessed.take() {
            let others = compute(&Session::new(self, job, Some(engine), &sourced, Some(&question))).unwrap_or_default();
            if others.len() != relations.len()
                || !all(relations.iter().zip(&others).map(|(a, b)| a.has_same_rows(b)))?.into_iter().all(|same| same)
            {
                let load = self.definitions.get(question.source()).map(|(name, _)| name.span);
                return fail(Diagnostic { span: load, ..question.error() });
            }
        }

        let sources = checker.steps.take().into_iter().filter(|step| step.kind == StepKind::Source);
        let warnings = checker
            .diagnostics
            .take()
            .into_iter()
            .chain(session.diagnostics.take())
            .chain(session.facts.tally.warnings());
        let mut finished = Finished {
            steps: sources.chain(session.steps.take()).collect(),
            warnings: warnings.unique().collect(),
            lessons: session.lessons.take(),
            ..Finished::default()
        };
        drop(session);
        let set_aside = sourced
            .sources
            .take()
            .into_values()
            .flatten()
            .filter_map(|source| source.bad_rows.clone())
            .sorted_by(|a, b| a.0.cmp(&b.0));
        let set_aside = set_aside.map(|(path, rows)| {
            (rows.name.clone(), Destination::Store(Location::File(path), WriteOptions::default()), rows)
        });
        let wanted =
            targets.into_iter().zip(relations).map(|(target, relation)| (target.name, target.destination, relation));
        deliver(wanted.chain(set_aside), job, &mut finished)?;
        Ok(finished)
    }

    /// Lowers every statement over empty relations, and returns what a run must compute.
    fn check<'a>(&'a self, session: &Session, job: &'a Job) -> Result<Vec<Target<'a>>> {
        let params = all(self.params.keys().map(|name| session.param(name)));
        let own = self.definitions.iter().filter(|(_, (name, _))| !self.is_pack(name.span.file));
        let definitions = all(own.map(|(name, _)| session.defined(name)));
        let targets = self
            .targets(session, job)
            .and_then(|targets| all(targets.iter().map(|target| target.relation(session))).map(|_| targets));
        let (_, (targets, ())) = both(both(params, definitions), both(targets, self.check_bindings(session, job)))?;
        check_paths(session, &targets)?;
        Ok(targets)
    }

    fn check_bindings(&self, session: &Session, job: &Job) -> Result<()> {
        let params = job.params.iter().filter(|(name, _)| !session.is_param(name));
        let params = params.map(|(name, _)| {
            Diagnostic::error(format!("the rules have no param `{name}`")).suggest(name, self.params.keys())
        });
        let loads = || {
            self.definitions
                .iter()
                .filter(|(_, (_, definition))| matches!(definition, Definition::Relation { load: Some(_), .. }))
                .map(|(name, _)| name)
        };
        let unused = job.inputs.iter().filter(|(name, _)| !session.has_read(name) && !loads().contains(name));
        let inputs = unused
            .map(|(name, _)| Diagnostic::error(format!("the rules have no input `{name}`")).suggest(name, loads()));
        let twice = job.inputs.iter().map(|(name, _)| name).duplicates();
        let twice = twice.map(|name| {
            Diagnostic::error(format!("the input `{name}` is given twice"))
                .hint("a pattern such as 'parts/*.csv' reads several files as one")
        });
        all(params.chain(inputs).chain(twice).map(fail::<()>)).map(drop)
    }

    fn targets<'a>(&'a self, session: &Session, job: &'a Job) -> Result<Vec<Target<'a>>> {
        let label = |relation: &RelationRef| self.sources.excerpt(relation.span());
        let written = self.outputs.iter().filter_map(|statement| {
            let target = |name, subject, destination| Target { name, subject, destination, span: Some(statement.span) };
            Some(match &statement.kind {
                StatementKind::Dump(relation) => {
                    Ok(target(label(relation), Subject::Reference(relation), Destination::Dump))
                }
                StatementKind::Select(query) => {
                    Ok(target("select".to_owned(), Subject::Query(query), Destination::Dump))
                }
                StatementKind::Store(store) => {
                    let mut binder = Binder::new(session);
                    both(binder.constant_text(&store.path), options::for_store(&mut binder, &store.options)).map(
                        |(path, options)| {
                            let location = Location::new(self.folder(statement.span.file), path);
                            Target {
                                span: Some(store.path.span),
                                ..target(
                                    label(&store.relation),
                                    Subject::Reference(&store.relation),
                                    Destination::Store(location, options),
                                )
                            }
                        },
                    )
                }
                _ => return None,
            })
        });
        let mut targets = all(written)?;

        // The caller may name a relation, or anything that a statement outputs, such as `lineage(Golden)`.
        let asked = |name: &'a String, destination| {
            let subject = match targets.iter().find(|target| target.name == *name) {
                Some(target) => target.subject,
                None if session.is_relation(name) && !session.is_index(name) => Subject::Named(name),
                None => {
                    return fail(
                        Diagnostic::error(format!("the rules have no relation `{name}`"))
                            .suggest(name, self.definitions.keys()),
                    );
                }
            };
            Ok(Target { name: name.clone(), subject, destination, span: None })
        };
        // The new path decides the format; a guard on formulas stays.
        let guarded = |name: &String| {
            targets.iter().any(|target| {
                target.name == *name
                    && matches!(&target.destination, Destination::Store(_, options) if options.escape_formulas)
            })
        };
        let stores = job.outputs.iter().map(|(name, path)| {
            asked(
                name,
                Destination::Store(
                    Location::new(Path::new(""), path),
                    WriteOptions { escape_formulas: guarded(name), ..WriteOptions::default() },
                ),
            )
        });
        let added = all(stores.chain(job.tables.iter().map(|name| asked(name, Destination::Table))))?;
        targets.retain(|target| {
            target.destination == Destination::Dump || !job.outputs.iter().any(|(name, _)| *name == target.name)
        });
        targets.extend(added);

        Ok(targets)
    }
}

/// Every file can be written, none is written twice, and rows that are set aside replace no input.
fn check_paths(session: &Session, targets: &[Target]) -> Result<()> {
    let sources = session.sources();
    let mut written = Vec::new();
    let mut check = |path: &Path, options: &WriteOptions| {
        if written.contains(&identity(path)) {
            return fail(Diagnostic::error(format!("{} is stored into twice", path.display())));
        }
        written.push(identity(path));
        Ok(Staging::check(path, options)?)
    };
    let stores = all(targets.iter().map(|target| match &target.destination {
        Destination::Store(Location::File(path), options) => check(path, options)
            .map_err(|failure: Failure| target.span.map_or(failure.clone(), |span| failure.at(span))),
        _ => Ok(()),
    }));
    let set_aside = all(sources.iter().filter_map(|source| source.bad_rows.as_ref()).map(|(path, _)| {
        if sources.iter().flat_map(|source| &source.files).any(|input| identity(input) == identity(path)) {
            return fail(Diagnostic::error(format!("`bad_rows` would replace {}, which is an input", path.display())));
        }
        check(path, &WriteOptions::default())
    }));
    both(stores, set_aside).map(drop)
}

/// One spelling for a file, which need not exist yet.
fn identity(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_default().components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
        whole = whole.canonicalize().unwrap_or(whole);
    }
    whole
}

/// Adds the errors that the session's steps have reported to those of `outcome`.
fn with_errors_of<T>(session: &Session, outcome: Result<T>) -> Result<T> {
    let reported = session
        .diagnostics
        .borrow()
        .iter()
        .filter(|diagnostic| diagnostic.severity == Severity::Error)
        .cloned()
        .collect_vec();
    both(outcome, if reported.is_empty() { Ok(()) } else { Err(Failure(reported)) }).map(|(value, ())| value)
}

fn deliver(
    outputs: impl Iterator<Item = (String, Destination, Arc<Relation>)>,
    job: &Job,
    finished: &mut Finished,
) -> Result<()> {
    let mut staging = Staging::default();
    for (name, destination, relation) in outputs {
        let (schema, batches) = relation.batches();
        match destination {
            Destination::Table => finished.tables.push(Output { name, schema, batches, options: None }),
            Destination::Dump => finished.dumps.push(Output { name, schema, batches, options: None }),
            Destination::Store(Location::File(path), options) => {
                job.announce(&format!("writing {name}"));
                let warning = staging.stage(&path, &schema, &batches, &options)?;
                finished.warnings.extend(warning.map(|warning| from_storage(&warning, Diagnostic::warning)));
                finished.stored.push(Stored { name, path, rows: relation.rows.len() });
            }
            Destination::Store(_, options) => {
                finished.dumps.push(Output { name, schema, batches, options: Some(options) })
            }
        }
    }
    Ok(staging.commit()?)
}
