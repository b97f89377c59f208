//! What a run outputs, and where to.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use hil_engine::Rows;
use hil_lang::ast::{Query, RelationRef, StatementKind};
use hil_lang::{Diagnostic, Span};
use hil_pig::{Action, ActionKind, Finish, Program};
use hil_storage::{Location, WriteOptions, part_files};
use hil_transform::NodeId;
use hil_transform::bind::Binder;
use hil_transform::failure::{Result, all, both, fail};
use hil_transform::lower::results::Recipe;
use hil_transform::lower::{options, query, reference};
use hil_transform::types::arrow_fields;

use crate::delivery::{Delivery, Destination};
use crate::job::Output;
use crate::session::Session;

#[derive(Clone, Copy)]
enum Subject<'a> {
    Reference(&'a RelationRef),
    Query(&'a Query),
    Named(&'a str),
    Pig(&'a Action),
    Result(Recipe<'a>),
}

struct Target<'a> {
    name: String,
    subject: Subject<'a>,
    destination: Destination,
    span: Option<Span>,
}

/// An output, with the node that gives it.
pub(crate) struct CompiledTarget {
    pub name: String,
    pub destination: Destination,
    /// `None` if the caller asks for it.
    pub span: Option<Span>,
    pub node: NodeId,
    pub schema: SchemaRef,
    /// One of Pig's storers. Without it, the node's rows start with the columns of `schema`.
    finish: Option<Finish>,
}

impl<'a> Target<'a> {
    fn of_action(program: &Program, action: &'a Action) -> Self {
        let destination = match &action.kind {
            ActionKind::Store(folder, storer, _) => Destination::Folder(folder.clone(), storer.overwrites()),
            ActionKind::Export(location, _) => Destination::Store(location.clone(), WriteOptions::default()),
            ActionKind::Show(_) => Destination::lines(),
        };
        Self {
            name: program.alias(action.node).to_owned(),
            subject: Subject::Pig(action),
            destination,
            span: Some(action.span),
        }
    }

    fn compile(self, session: &Session) -> Result<CompiledTarget> {
        let (Self { name, subject, mut destination, span }, compiler) = (self, &session.compiler);
        let relation = match subject {
            Subject::Reference(syntax) => reference::lower(compiler, syntax)?,
            Subject::Query(syntax) => Arc::new(query::lower(compiler, &name, syntax, &[])?),
            Subject::Named(name) => compiler.defined(name)?,
            Subject::Result(recipe) => recipe.compile(compiler, &name)?,
            Subject::Pig(action) => {
                let hil_pig::Output { table, schema, finish, options } =
                    hil_pig::compile_action(&session.pig_compiler(), action)?;
                if let ActionKind::Export(location, _) = &action.kind {
                    destination = Destination::Store(location.clone(), options);
                }
                return Ok(CompiledTarget { name, destination, span, node: table.id, schema, finish });
            }
        };
        let schema = Arc::new(Schema::new(arrow_fields(&relation.fields)));
        Ok(CompiledTarget { name, destination, span, node: relation.table.id.clone(), schema, finish: None })
    }
}

impl CompiledTarget {
    /// The columns of its node that the output is made of.
    pub fn rows(&self, session: &Session) -> Result<Rows> {
        let rows = session.executor.rows(&self.node)?;
        Ok(if self.finish.is_some() { rows } else { rows.only(0..self.schema.fields().len()) })
    }

    pub fn delivery(&self, rows: Rows, session: &Session) -> Result<Delivery> {
        let records = rows.len();
        let job = &session.workspace.job;
        if let (Destination::Store(location, options), Some(cluster), None) =
            (&self.destination, &job.cluster, &self.finish)
            && let Some((folder, format)) = part_files::asked_for(location, options)
        {
            job.announce(&format!("writing {}", self.name));
            let batches = cluster.encode_parts(&self.schema, &rows, format, &job.memory)?;
            let output = Output { name: self.name.clone(), schema: self.schema.clone(), batches, options: None };
            return Ok(Delivery { output, destination: Destination::Folder(folder.to_owned(), true), records });
        }
        let batches = match &self.finish {
            Some(finish) => finish(rows.batches, session.executor.memory()).map_err(|failure| failure.at(self.span))?,
            None => rows.batches,
        };
        let output = Output { name: self.name.clone(), schema: self.schema.clone(), batches, options: None };
        Ok(Delivery { output, destination: self.destination.clone(), records })
    }
}

impl<'a> Session<'a> {
    pub(crate) fn compile_targets(&self, segment: usize) -> Result<Vec<CompiledTarget>> {
        all(self.targets(segment)?.into_iter().map(|target| target.compile(self)))
    }

    /// Compiles the outputs of every segment and nothing else, and counts them.
    pub fn compile_outputs(&self) -> Result<usize> {
        let segments = 0..self.pig.program.segments.len().max(1);
        Ok(all(segments.map(|segment| self.compile_targets(segment)))?.iter().map(Vec::len).sum())
    }

    /// Those of one segment. What the caller asks for comes with the last.
    fn targets(&self, segment: usize) -> Result<Vec<Target<'a>>> {
        let (script, program, compiler, job) = (self.script, self.pig.program, &self.compiler, &self.workspace.job);
        let actions = program.segments.get(segment).map_or(&[][..], |segment| &segment.actions);
        let label = |relation: &RelationRef| script.sources.excerpt(relation.span());
        let written = script.outputs.iter().flat_map(|statement| {
            let target = |name, subject, destination| Target { name, subject, destination, span: Some(statement.span) };
            vec![match &statement.kind {
                StatementKind::Dump(relation) => {
                    Ok(target(label(relation), Subject::Reference(relation), Destination::Dump))
                }
                StatementKind::Select(query) => {
                    Ok(target("select".to_owned(), Subject::Query(query), Destination::Dump))
                }
                StatementKind::Store(store) => {
                    let mut binder = Binder::new(compiler);
                    both(binder.constant_text(&store.path), options::for_store(&mut binder, &store.options)).map(
                        |(path, options)| {
                            let location = Location::new(script.folder(statement.span.file), path);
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
                    let in_block = actions.iter().filter(|action| action.block == *block);
                    return in_block.map(|action| Ok(Target::of_action(program, action))).collect();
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
                None if compiler.is_relation(name) && !compiler.is_index(name) => Subject::Named(name),
                None => {
                    return fail(
                        Diagnostic::error(format!("the rules have no relation `{name}`"))
                            .suggest(name, script.definitions.keys()),
                    );
                }
            };
            Ok(Target { name: name.clone(), subject, destination, span: None })
        };
        // The new path decides the format; what the rules say of formulas stays.
        let escaping = |name: &String| {
            targets.iter().find_map(|target| match &target.destination {
                Destination::Store(_, options) if target.name == *name => Some(options.escaping),
                _ => None,
            })
        };
        let stores = job.outputs.iter().map(|(name, path)| {
            let options = WriteOptions { escaping: escaping(name).unwrap_or(job.escaping), ..WriteOptions::default() };
            asked(name, Destination::Store(Location::new(Path::new(""), path), options))
        });
        let mut added = all(stores.chain(job.tables.iter().map(|name| asked(name, Destination::Table))))?;
        if job.results {
            added.extend(script.results(job.entity.as_deref())?.into_iter().map(|(name, recipe)| Target {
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
        targets.extend(added.into_iter().filter(|_| segment + 1 >= program.segments.len()));
        Ok(targets)
    }
}
