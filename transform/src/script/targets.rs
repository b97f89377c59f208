//! What a run outputs, and where to.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use hil_lang::ast::{Query, RelationRef, StatementKind};
use hil_lang::{Diagnostic, Span};
use hil_storage::held::Batch;
use hil_storage::{Format, Location, Staging, WriteOptions, housekeeping};

use super::results::Recipe;
use super::{Finished, Job, Output, Script, Session, Stored};
use crate::bind::Binder;
use crate::failure::{Failure, Result, all, both, fail, from_storage};
use crate::lower::{options, query, reference};
use crate::pig::{Action, ActionKind};
use crate::relation::Relation;

#[derive(Clone, PartialEq)]
pub(super) enum Destination {
    Dump,
    Table,
    Store(Location, WriteOptions),
    /// Of Pig's, and whether it may replace one.
    Folder(PathBuf, bool),
}

impl Destination {
    pub fn lines() -> Self {
        Self::Store(Location::Standard, WriteOptions { format: Some(Format::Lines), ..WriteOptions::default() })
    }
}

/// A target with its rows.
pub(super) struct Delivery {
    pub name: String,
    pub destination: Destination,
    pub relation: Arc<Relation>,
    /// What is written: the relation's own, unless one of Pig's storers has types for them.
    columns: (SchemaRef, Vec<Batch>),
    /// In a folder, these are not the relation's own.
    pub records: usize,
}

impl Delivery {
    pub fn new(destination: Destination, relation: Arc<Relation>) -> Self {
        Self {
            name: relation.name.clone(),
            destination,
            records: relation.rows.len(),
            columns: relation.batches(),
            relation,
        }
    }
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Reference(&'a RelationRef),
    Query(&'a Query),
    Named(&'a str),
    Pig(&'a Action),
    Result(Recipe<'a>),
}

pub(crate) struct Target<'a> {
    name: String,
    subject: Subject<'a>,
    destination: Destination,
    span: Option<Span>,
}

impl Target<'_> {
    pub(super) fn compute(&self, session: &Session) -> Result<Delivery> {
        let relation = match self.subject {
            Subject::Reference(syntax) => reference::lower(session, syntax),
            Subject::Query(syntax) => query::lower(session, &self.name, syntax, &[]).map(Arc::new),
            Subject::Named(name) => session.defined(name),
            Subject::Pig(action) => action.relation(session).map(Arc::new),
            Subject::Result(recipe) => recipe.compute(session, &self.name),
        }?;
        let records = match (self.subject, &self.destination) {
            (Subject::Pig(action), Destination::Folder(..)) => session.pig_table(action.node)?.rows.len(),
            _ => relation.rows.len(),
        };
        let columns = match self.subject {
            Subject::Pig(action) if let Some(columns) = action.typed_columns(session)? => columns,
            _ => relation.batches(),
        };
        Ok(Delivery { name: self.name.clone(), destination: self.destination.clone(), relation, columns, records })
    }
}

impl Script {
    fn pig_target<'a>(&self, session: &Session, action: &'a Action) -> Result<Target<'a>> {
        let destination = match &action.kind {
            ActionKind::Store(folder, storer, _) => Destination::Folder(folder.clone(), storer.overwrites()),
            ActionKind::Export(location, export) => Destination::Store(
                location.clone(),
                export.options(session).map_err(|failure| failure.at(action.span))?,
            ),
            ActionKind::Show(_) => Destination::lines(),
        };
        Ok(Target {
            name: self.program.alias(action.node).to_owned(),
            subject: Subject::Pig(action),
            destination,
            span: Some(action.span),
        })
    }

    /// Those of one segment. What the caller asks for comes with the last.
    pub(super) fn targets<'a>(&'a self, session: &Session, job: &'a Job, segment: usize) -> Result<Vec<Target<'a>>> {
        let actions = self.program.segments.get(segment).map_or(&[][..], |segment| &segment.actions);
        let label = |relation: &RelationRef| self.sources.excerpt(relation.span());
        let written = self.outputs.iter().flat_map(|statement| {
            let target = |name, subject, destination| Target { name, subject, destination, span: Some(statement.span) };
            vec![match &statement.kind {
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
                StatementKind::Pig(block) => {
                    let own = actions.iter().filter(|action| action.block == *block);
                    return own.map(|action| self.pig_target(session, action)).collect();
                }
                _ => return Vec::new(),
            }]
        });
        let mut targets = all(written)?;

        // The caller may name a relation, or anything that a statement outputs, such as `lineage(Golden)`.
        let asked = |name: &'a String, destination| {
            let subject = match targets
                .iter()
                .find(|target| target.name == *name && !matches!(target.subject, Subject::Pig(_)))
            {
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
        let mut added = all(stores.chain(job.tables.iter().map(|name| asked(name, Destination::Table))))?;
        if job.results {
            added.extend(self.results(job.entity.as_deref())?.into_iter().map(|(name, recipe)| Target {
                name: name.to_owned(),
                subject: Subject::Result(recipe),
                destination: Destination::Table,
                span: None,
            }));
        }
        targets.retain(|target| {
            [Destination::Dump, Destination::lines()].contains(&target.destination)
                || !job.outputs.iter().any(|(name, _)| *name == target.name)
        });
        targets.extend(added.into_iter().filter(|_| segment + 1 >= self.program.segments.len()));
        Ok(targets)
    }
}

/// Every output can be written, none takes the place of another, and rows that are set aside replace no input.
///
/// `empty` has each target's columns.
pub(super) fn check_paths(session: &Session, job: &Job, targets: &[Target], empty: &[Delivery]) -> Result<()> {
    let sources = session.sources();
    let mut written = Vec::new();
    let mut check = |location: &Location, name: &str, schema: &Schema, options: &WriteOptions| {
        let (place, identity, replaces) = match (Staging::check(location, name, schema, options)?, location) {
            (Some((table, replaces)), _) => (table.clone(), table.into(), replaces),
            (None, Location::File(path)) => (path.display().to_string(), identity(path), true),
            (None, _) => return Ok(()),
        };
        if replaces && written.contains(&identity) {
            return fail(Diagnostic::error(format!("{place} is stored into twice")));
        }
        written.push(identity);
        Ok(())
    };
    let stores = all(targets.iter().zip(empty).map(|(target, empty)| {
        match &target.destination {
            Destination::Store(location, options) => check(location, &target.name, &empty.columns.0, options),
            Destination::Folder(path, _) if let Err(error) = Staging::check_upload(path) => Err(error.into()),
            Destination::Folder(path, true) => Ok(housekeeping::check_removable(path)?),
            Destination::Folder(path, false) if hil_storage::exists(path)? => {
                let exists = Diagnostic::error(format!("the output folder {} already exists", path.display()));
                fail(exists.hint(format!("remove it first, as `rmf {}` does in a Pig script", path.display())))
            }
            _ => Ok(()),
        }
        .map_err(|failure: Failure| target.span.map_or(failure.clone(), |span| failure.at(span)))
    }));
    let set_aside = all(sources.iter().filter_map(|source| source.bad_rows.as_ref()).map(|(path, rows)| {
        if sources.iter().flat_map(|source| &source.files).any(|input| identity(input) == identity(path)) {
            return fail(Diagnostic::error(format!("`bad_rows` would replace {}, which is an input", path.display())));
        }
        check(&Location::File(path.clone()), &rows.name, &rows.batches().0, &WriteOptions::default())
    }));
    let script = PathBuf::from(session.script.sources().name(session.script.root));
    let inputs = sources.iter().flat_map(|source| &source.files).chain([&script]).map(|input| identity(input));
    written.extend(inputs);
    if let Some(path) = job.report.as_ref().and_then(|report| report.path.as_ref()) {
        if written.contains(&identity(path)) {
            let path = path.display();
            return fail(Diagnostic::error(format!("the report would replace {path}, which the run reads or writes")));
        }
        Staging::check_upload(path)?;
    }
    both(stores, set_aside).map(drop)
}

/// One spelling for a file, which need not exist yet.
pub(crate) fn identity(path: &Path) -> PathBuf {
    if let Some(object) = hil_storage::Object::at(path) {
        return object.path();
    }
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

/// `page` is a report, with its path.
pub(super) fn deliver(
    outputs: impl IntoIterator<Item = Delivery>,
    page: Option<(&Path, &str)>,
    job: &Job,
    finished: &mut Finished,
) -> Result<()> {
    let mut staging = Staging::default();
    for Delivery { name, destination, columns: (schema, batches), records, .. } in outputs {
        match destination {
            Destination::Table => finished.tables.push(Output { name, schema, batches, options: None }),
            Destination::Dump => finished.dumps.push(Output { name, schema, batches, options: None }),
            Destination::Store(location @ (Location::File(_) | Location::Url(_)), options) => {
                job.announce(&format!("writing {name}"));
                let warning = staging.stage(&location, &name, &schema, &batches, &options)?;
                finished.warnings.extend(warning.map(|warning| from_storage(&warning, Diagnostic::warning)));
                let path = if let Location::File(path) = location { path } else { location.to_string().into() };
                finished.stored.push(Stored { name, path, rows: records });
            }
            Destination::Folder(path, _) => {
                job.announce(&format!("writing {name}"));
                staging.stage_folder(&path, &batches)?;
                finished.stored.push(Stored { name, path, rows: records });
            }
            Destination::Store(_, options) => {
                finished.dumps.push(Output { name, schema, batches, options: Some(options) })
            }
        }
    }
    page.into_iter().try_for_each(|(path, text)| staging.stage_text(path, text))?;
    job.memory.proceed()?;
    Ok(staging.commit()?)
}
