//! Reading a rule file's inputs for a store, and taking their statistics.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Schema;
use hil_lang::{Diagnostic, masked_in_servers};
use hil_storage::held::{Batch, Chunk, batch_len, load_all};
use hil_storage::{BATCH_ROWS, row};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::value::RawValue;

use super::keeping::{Keeping, Statistics, aside};
use super::model::{Model, Shape};
use super::outline::Outline;
use crate::failure::{Failure, Result, fail, in_order};
use crate::lower::known_pairs;
use crate::operators::link::Aim;
use crate::plan::Engine;
use crate::relation::{Hidden, Relation, identities};
use crate::script::{Definition, Input, Job, Output, Packs, Script, Session, Sourced, with_errors_of};

/// What a store starts from.
pub struct Survey {
    pub model: Model,
    /// Of each of the model's sources, the key and the row of each record.
    pub records: Vec<Vec<(String, String)>>,
    /// Those that the rules have.
    pub decisions: Vec<Decided>,
    pub warnings: Vec<Diagnostic>,
}

/// The source and key of two records, and whether they are the same.
pub type Decided = ([(String, String); 2], bool);

impl Script {
    /// It must have been [prepared](Self::prepared) for the job. `decisions` are a store's, and replace the rules' own.
    pub fn survey(&self, job: &Job, entity: Option<&str>, decisions: Option<&[Decided]>) -> super::Result<Survey> {
        if !self.errors().is_empty() {
            return Err(self.errors().to_vec());
        }
        let survey = |engine: &Engine| self.survey_on(engine, job, &Outline::new(self, entity)?, decisions);
        Ok(Engine::run(job.thread_count(), &job.memory, true, survey).flatten()?)
    }

    fn survey_on(&self, engine: &Engine, job: &Job, outline: &Outline, given: Option<&[Decided]>) -> Result<Survey> {
        let keeping = Keeping::new(&outline.entity.name.text, outline.source_names(), Statistics::new());
        let sourced = Sourced::for_store(keeping, given.unwrap_or_default().to_vec());
        let checker = Session::new(self, job, None, &sourced, None);
        let (_, golden) = with_errors_of(&checker, outline.lower(&checker))?;

        // The store finds the links itself. Only the accuracy of sources needs the entities now.
        let fusion = golden.flow.as_ref().and_then(|flow| flow.fusion());
        let job = &Job {
            aim: if fusion.is_some_and(|(_, operator)| operator.fusion.learns_trust()) {
                Aim::Links
            } else {
                Aim::Weights
            },
            report: None,
            ..job.clone()
        };
        let session = Session::new(self, job, Some(engine), &sourced, None);
        let mut decisions = given.map(<[_]>::to_vec);
        if let Some(syntax) = outline.entity.decisions.as_ref().filter(|_| given.is_none()) {
            let columns =
                aside(session.keeping(), syntax.span(), || known_pairs::columns(&session, "decisions", syntax));
            decisions = Some(decided(&with_errors_of(&session, columns)?));
            sourced.decisions.replace(decisions.clone().unwrap_or_default());
        }
        // A rebuild gives every table that the store keeps, and that of the rules' decisions is no longer read.
        let mut bound = job.clone();
        bound.inputs.retain(|(_, input)| given.is_none() || !matches!(input, Input::Table(_)));
        with_errors_of(&session, outline.lower(&session).and_then(|_| self.check_bindings(&session, &bound)))?;
        if let Some(question) = session.facts.guessed.take().first() {
            let load = self.definitions.get(question.source()).map(|(name, _)| name.span);
            return fail(Diagnostic { span: load, ..question.error() });
        }

        let mut warnings = [session.diagnostics.take(), session.facts.tally.warnings()].concat();
        let read =
            session.sources().into_iter().map(|source| source.relation.clone()).sorted_by(|a, b| a.name.cmp(&b.name));
        let (own, others): (Vec<_>, Vec<_>) =
            read.partition(|relation| outline.source_names().contains(&relation.name));
        let own = outline.loads.iter().filter_map(|load| own.iter().find(|relation| relation.name == load.name.text));
        let (mut sources, mut records, mut references) = (Vec::new(), Vec::new(), Vec::new());
        for relation in own {
            if relation.fields.is_empty() {
                return fail(Diagnostic::error(format!(
                    "a store needs the columns of `{}`, which has none",
                    relation.name
                )));
            }
            sources.push(shape(relation));
            records.push(rows(relation)?);
        }
        for relation in others {
            let is_decisions = outline
                .entity
                .decisions
                .as_ref()
                .is_some_and(|own| self.sources().excerpt(own.span()) == relation.name);
            if let Some((name, Definition::Relation { load: Some(load), .. })) = self.definitions.get(&relation.name)
                && load.key.is_some()
                && !is_decisions
            {
                let warning = Diagnostic::warning(format!(
                    "`{}` is only looked into, so the store keeps it as it is now",
                    name.text
                ));
                warnings.push(warning.at(name.span).hint("`hil store rebuild` with the rule file reads it again"));
            }
            let rows =
                rows(&relation)?.into_iter().map(|(_, row)| RawValue::from_string(row).map_err(Failure::internal));
            references.push((shape(&relation), rows.try_collect()?));
        }
        let model = Model {
            rules: self.texts(),
            params: job.params.iter().map(|(name, value)| (name.clone(), masked_in_servers(value))).collect(),
            entity: outline.entity.name.text.clone(),
            sources,
            references,
            statistics: sourced.keeping.as_ref().map(|keeping| keeping.statistics.take()).unwrap_or_default(),
        };
        Ok(Survey {
            model,
            records,
            decisions: decisions.unwrap_or_default(),
            warnings: warnings.into_iter().unique().collect(),
        })
    }

    pub fn has_param(&self, name: &str) -> bool {
        self.params.contains_key(name)
    }

    pub fn has_entity(&self, name: &str) -> bool {
        matches!(self.definitions.get(name), Some((_, Definition::Entity(_))))
    }

    /// Whether it has a `load` of this name.
    pub fn loads(&self, name: &str) -> bool {
        matches!(self.definitions.get(name), Some((_, Definition::Relation { load: Some(_), .. })))
    }
}

fn decided(columns: &[arrow::array::ArrayRef]) -> Vec<Decided> {
    let name = |(source, key): (Option<&str>, Option<&str>)| Some((source?.to_owned(), key?.to_owned()));
    let pairs = identities(&columns[..2]).zip(identities(&columns[2..])).zip(columns[4].as_boolean());
    pairs.filter_map(|((left, right), same)| Some(([name(left)?, name(right)?], same?))).collect()
}

fn shape(relation: &Relation) -> Shape {
    Shape { name: relation.name.clone(), columns: relation.fields.clone() }
}

/// Each with its key.
fn rows(source: &Relation) -> Result<Vec<(String, String)>> {
    let of_batch = |batch: &Batch| {
        let (columns, keys) = (load_all(&batch[..source.fields.len()])?, batch[source.hidden(Hidden::Key)].load()?);
        let keys = keys.as_string_view();
        Ok((0..batch_len(batch))
            .map(|place| (keys.value(place).to_owned(), row::encode(&columns, place)))
            .collect_vec())
    };
    Ok(in_order(source.rows.batches.par_iter().map(of_batch))?.concat())
}

impl Shape {
    /// Stored rows, as they are given to a job.
    pub fn input(&self, rows: &[&str]) -> super::Result<(String, Input)> {
        Ok((self.name.clone(), Input::Table(self.table(rows)?)))
    }

    pub fn table(&self, rows: &[&str]) -> super::Result<Output> {
        let fields = self.fields();
        let batch =
            |rows: &[&str]| Ok(row::decode(rows.iter().copied(), &fields)?.into_iter().map(Chunk::from).collect());
        let batches = in_order(rows.par_chunks(BATCH_ROWS).map(batch))?;
        Ok(Output { name: self.name.clone(), schema: Arc::new(Schema::new(fields)), batches, options: None })
    }
}

impl Model {
    /// The rules as they were given, with their imports.
    pub fn script(&self, packs: Packs) -> Script {
        Script::of_texts(&self.rules, packs)
    }

    /// The tables that do not change.
    pub fn reference_inputs(&self) -> super::Result<Vec<(String, Input)>> {
        self.references
            .iter()
            .map(|(shape, rows)| shape.input(&rows.iter().map(|row| row.get()).collect_vec()))
            .collect()
    }
}
