//! Running a rule file on its inputs, for the records and the statistics that a store starts from.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, StringViewArray};
use hil_columns::{Batch, Chunk, Memory, batch_len, load_all};
use hil_engine::Aim;
use hil_engine::operators::known_pairs::answered;
use hil_engine::operators::renumber::{EarlierIds, earlier_ids};
use hil_lang::{Diagnostic, masked_in_servers};
use hil_runner::{Dataset, Input, Job, PreparedScript, Session, Workspace};
use hil_storage::row;
use hil_transform::failure::{Failure, Result, fail, in_order};
use hil_transform::lower::{entity, known_pairs};
use hil_transform::plan::{Operator, Statistic};
use hil_transform::relation::Hidden;
use hil_transform::{NodeId, RecordId};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::value::{RawValue, to_raw_value};

use super::model::{Model, Shape};
use super::outline::Outline;
use super::row::Row;

pub struct Seed {
    pub model: Model,
    /// Of each of the model's sources, the key and the row of each record.
    pub records: Vec<Vec<(Arc<str>, Row)>>,
    /// Those that the rules have.
    pub decisions: Vec<Decided>,
    pub warnings: Vec<Diagnostic>,
    /// For a new store, those of `ids from` that are of its records.
    pub earlier_ids: Option<EarlierIds>,
}

/// The source and key of two records, and whether they are the same.
pub type Decided = ([(String, String); 2], bool);

impl Seed {
    /// `decisions` are a store's, and replace the rules' own.
    pub fn new(
        script: &PreparedScript,
        job: &Job,
        entity: Option<&str>,
        decisions: Option<&[Decided]>,
    ) -> super::Result<Self> {
        if !script.errors().is_empty() {
            return Err(script.errors().to_vec());
        }
        Ok(job.on_threads(|| {
            let (outline, mut workspace) = (Outline::new(script, entity)?, Workspace::new(job));
            workspace.options.stored_entity = Some(outline.entity.name.text.clone());
            let session = script.session(&workspace);
            let mut seed = Self::of_run(&session, &outline, session.with_errors(run(&session, &outline, decisions))?)?;
            // Read last, so that the store does not keep them as a table.
            if decisions.is_none() {
                seed.earlier_ids = session.with_errors(seed.read_earlier_ids(&session, &outline))?;
            }
            Result::Ok(seed)
        })?)
    }

    fn read_earlier_ids(&self, session: &Session, outline: &Outline) -> Result<Option<EarlierIds>> {
        let Some(table) = entity::earlier_ids(&session.compiler, outline.entity)? else { return Ok(None) };
        let (mut ids, last_id) = earlier_ids(&session.executor.rows(&table.id)?, session.executor.memory())?;
        let sources = self.model.sources.iter().zip(&self.records);
        let records =
            sources.flat_map(|(source, rows)| rows.iter().map(|(key, _)| RecordId::new(&source.name, &**key)));
        Ok(Some((records.filter_map(|record| ids.remove_entry(&record)).collect(), last_id)))
    }

    fn of_run(session: &Session, outline: &Outline, decisions: Vec<Decided>) -> Result<Self> {
        if let Some((ambiguity, _)) = session.guesses().first() {
            return Err(session.refuse_guess(ambiguity));
        }
        let (script, names, read) = (session.script, outline.source_names(), session.workspace.sources());
        let mut warnings = [session.warnings(), columns_without_values(session, &names)].concat();
        let (mut sources, mut records, mut references) = (Vec::new(), Vec::new(), Vec::new());
        for source in names.iter().filter_map(|name| read.iter().find(|source| source.name == *name)) {
            if source.fields.is_empty() {
                return fail(Diagnostic::error(format!(
                    "a store needs the columns of `{}`, which has none",
                    source.name
                )));
            }
            sources.push(shape(source));
            records.push(rows(source, session.executor.memory())?);
        }
        let decisions_name = outline.entity.decisions.as_ref().map(|syntax| script.sources().excerpt(syntax.span()));
        for reference in read.iter().filter(|source| !names.contains(&source.name)) {
            let load = script.loads().find(|load| load.name.text == reference.name && load.key.is_some());
            if let Some(load) = load.filter(|_| decisions_name.as_ref() != Some(&reference.name)) {
                let warning = format!("`{}` is only looked into, so the store keeps it as it is now", reference.name);
                warnings.push(
                    Diagnostic::warning(warning)
                        .at(load.name.span)
                        .hint("`hil store rebuild` with the rule file reads it again"),
                );
            }
            let as_json =
                |(_, row): (_, Row)| RawValue::from_string(row.text()?.into_owned()).map_err(Failure::internal);
            references
                .push((shape(reference), rows(reference, &Memory::default())?.into_iter().map(as_json).try_collect()?));
        }
        let statistics = session
            .executor
            .statistics()
            .into_iter()
            .map(|(id, statistic)| to_raw_value(&statistic).map(|text| (id, text)));
        let params = session.workspace.job.params.iter().map(|(name, value)| (name.clone(), masked_in_servers(value)));
        let model = Model {
            rules: script.texts(),
            params: params.collect(),
            entities: [outline.entity.name.text.clone()],
            sources,
            references,
            statistics: statistics.try_collect().map_err(Failure::internal)?,
        };
        Ok(Self { model, records, decisions, warnings: warnings.into_iter().unique().collect(), earlier_ids: None })
    }
}

/// Works out every statistic that the golden records depend on, and returns the decisions.
fn run(session: &Session, outline: &Outline, given: Option<&[Decided]>) -> Result<Vec<Decided>> {
    let (executor, nodes) = (session.executor, outline.compile(session)?);
    let written = outline.entity.decisions.as_ref().filter(|_| given.is_none());
    let written = written.map(|syntax| known_pairs::table(&session.compiler, "decisions", syntax)).transpose()?;
    outline.check(session, &nodes, written.as_ref().map(|table| &table.id))?;
    let decisions = match written {
        Some(table) => decided(&executor.rows(&table.id)?.whole(executor.memory(), "to hold its decisions")?),
        None => given.unwrap_or_default().to_vec(),
    };
    session.workspace.set_decisions(Chunk::batches(&pair_columns(&decisions)));

    let (plan, golden) = (executor.plan(), &nodes.golden.table.id);
    let trusts: Vec<&NodeId> = plan.upstream([golden]).into_iter().filter_map(|id| plan.trust(id)).collect();
    // The store finds the links itself. Only the accuracy of sources needs the entities now.
    executor.aim.set(if trusts.is_empty() { Aim::Weights } else { Aim::Links });
    trusts.into_iter().try_for_each(|trust| executor.statistic(trust).map(drop))?;
    executor.rows(golden)?;
    // A rebuild gives every table that the store keeps, and that of the rules' decisions is no longer read.
    session.check_bindings(|input| given.is_none() || !matches!(input, Input::Table(_))).map(|()| decisions)
}

/// A store goes on with the kind of value that it found when it was built.
fn columns_without_values(session: &Session, sources: &[String]) -> Vec<Diagnostic> {
    let (plan, mut warnings) = (session.executor.plan(), Vec::new());
    for (id, statistic) in session.executor.statistics() {
        let (Statistic::Kind(None), Operator::Kind { input, .. }) = (statistic, &plan[&id].operator) else { continue };
        let columns = plan[input].types[0].origin().into_iter().flat_map(|origin| &origin.columns);
        for column in columns.filter(|column| sources.contains(&column.source)) {
            let warning = format!(
                "`{}.{}` has no values yet, so until a rebuild the store orders it as text",
                column.source, column.name
            );
            warnings.push(
                Diagnostic::warning(warning)
                    .hint("if it is to hold numbers or dates, convert it in the rules with `number` or `date`"),
            );
        }
    }
    warnings
}

fn decided(columns: &[ArrayRef]) -> Vec<Decided> {
    let name = |(source, key): (Option<&str>, Option<&str>)| Some((source?.to_owned(), key?.to_owned()));
    answered(columns).filter_map(|([left, right], same)| Some(([name(left)?, name(right)?], same))).collect()
}

fn pair_columns(decisions: &[Decided]) -> [ArrayRef; 5] {
    let texts = |part: fn(&[(String, String); 2]) -> &str| -> ArrayRef {
        Arc::new(StringViewArray::from_iter_values(decisions.iter().map(|(records, _)| part(records))))
    };
    let same: BooleanArray = decisions.iter().map(|(_, same)| Some(*same)).collect();
    [
        texts(|[left, _]| &left.0),
        texts(|[left, _]| &left.1),
        texts(|[_, right]| &right.0),
        texts(|[_, right]| &right.1),
        Arc::new(same),
    ]
}

fn shape(source: &Dataset) -> Shape {
    Shape { name: source.name.clone(), columns: source.fields.clone() }
}

/// Each with its key.
fn rows(source: &Dataset, memory: &Memory) -> Result<Vec<(Arc<str>, Row)>> {
    let of_batch = |batch: &Batch| {
        let (columns, keys) = (load_all(&batch[..source.fields.len()])?, batch[source.hidden(Hidden::Key)].load()?);
        let rows = Row::keep_all((0..batch_len(batch)).map(|place| row::encode(&columns, place)).collect(), memory)?;
        Ok(keys.as_string_view().iter().map(|key| key.unwrap_or_default().into()).zip(rows).collect_vec())
    };
    Ok(in_order(source.rows.batches.par_iter().map(of_batch))?.into_iter().flatten().collect())
}
