//! A rule file's statistics and records, for a new store or for one that is resolved again.

use std::sync::Arc;

use hil_columns::Memory;
use hil_engine::operators::renumber::EarlierIds;
use hil_lang::{Diagnostic, Sources};
use hil_runner::{Input, Job, Output, PreparedScript};
use hil_storage::Table;
use hil_transform::{Packs, Script};
use itertools::Itertools;

use crate::compiled::Compiled;
use crate::layout::StoredRecord;
use crate::present::Present;
use crate::rules::{Decided, Row, Seed};
use crate::{Decision, Error, RecordId, Result};

pub(crate) struct Rebuilt {
    pub compiled: Compiled,
    /// Sorted.
    pub records: Vec<StoredRecord>,
    pub decisions: Vec<Decided>,
    pub warnings: Vec<Diagnostic>,
    /// The texts that the warnings point into.
    pub sources: Option<Sources>,
    pub earlier_ids: Option<EarlierIds>,
    /// The records of its inputs that have been erased.
    pub skipped: Vec<RecordId>,
}

impl Rebuilt {
    /// `decisions` replace those of the rules.
    pub fn new(
        script: &Script,
        job: &Job,
        entity: Option<&str>,
        decisions: Option<&[Decided]>,
        packs: Packs,
    ) -> Result<Self> {
        let script = PreparedScript::new(script, job);
        let seed =
            Seed::new(&script, job, entity, decisions).map_err(|errors| Error::from(errors).within(script.sources()));
        let Seed { model, records, decisions, mut warnings, earlier_ids } = seed?;
        let compiled = Compiled::new(model, job, packs)?;
        warnings.extend(compiled.rules.remarks());
        let (by_source, mut records) = (records, Vec::new());
        records.reserve_exact(by_source.iter().map(Vec::len).sum());
        records.extend(by_source.into_iter().enumerate().flat_map(|(source, rows)| stored(source, rows)));
        compiled.sort(&mut records);
        Ok(Self {
            compiled,
            records,
            decisions,
            warnings,
            earlier_ids,
            skipped: Vec::new(),
            sources: Some(script.sources().clone()),
        })
    }

    /// By the rules and the tables that a store has, on these records.
    pub fn afresh(own: &Compiled, records: &[StoredRecord], decisions: &[Decision], job: &Job) -> Result<Self> {
        let packs = own.packs;
        let (model, decisions) = (&own.model, decisions.iter().map(Decision::decided).collect_vec());
        let mut job = Job { params: model.params().to_vec(), inputs: model.reference_inputs()?, ..job.clone() };
        for source in 0..model.sources().len() {
            job.inputs.push(input(own, source, records.iter(), &job.memory)?);
        }
        Self::new(&model.script(packs), &job, Some(model.entity()), Some(&decisions), packs)
    }

    /// By new rules. A source keeps its records, and takes those of the job's input as an upsert would, with its columns.
    pub fn anew(
        earlier: &Compiled,
        present: &Present,
        script: &Script,
        entity: Option<&str>,
        is_erased: impl Fn(&RecordId) -> Result<bool>,
        job: &Job,
    ) -> Result<Self> {
        let packs = earlier.packs;
        let (model, mut completed) = (&earlier.model, job.clone());
        let params = model.params().iter().filter(|(name, _)| script.params.contains_key(name));
        completed.params.splice(..0, params.cloned());
        for (place, source) in model.sources().iter().enumerate() {
            if script.loads().any(|load| load.name.text == source.name)
                && job.inputs.iter().all(|(name, _)| *name != source.name)
            {
                completed.inputs.push(input(earlier, place, present.records.iter(), &job.memory)?);
            }
        }
        let entity = entity.or(Some(model.entity()).filter(|name| script.entity_named(name).is_ok()));
        let decisions = present.decisions.iter().map(Decision::decided).collect_vec();
        let mut first = Self::new(script, &completed, entity, Some(&decisions), packs)?;

        let mut taken = Vec::with_capacity(first.records.len());
        for stored in std::mem::take(&mut first.records) {
            let id = first.compiled.id(&stored);
            if earlier.place_of(&present.records, &id).is_none() && is_erased(&id)? {
                first.skipped.push(id)
            } else {
                taken.push(stored)
            }
        }
        first.records = taken;

        let (compiled, mut kept) = (&first.compiled, Vec::new());
        let is_missing = |stored: &&StoredRecord| compiled.place_of(&first.records, &earlier.id(stored)).is_none();
        let missing = present.records.iter().filter(is_missing).collect_vec();
        for missing in missing.chunk_by(|a, b| a.source == b.source) {
            kept.extend(carried(missing, earlier, compiled)?);
        }
        if kept.is_empty() && first.skipped.is_empty() {
            return Ok(first);
        }
        kept.extend(first.records);
        let second = Self::afresh(&first.compiled, &kept, &present.decisions, job)?;
        Ok(Self { warnings: first.warnings, sources: first.sources, skipped: first.skipped, ..second })
    }
}

/// Those of `records` that are of one source, as they are given to a job.
pub(crate) fn input<'a>(
    compiled: &Compiled,
    source: usize,
    records: impl Iterator<Item = &'a StoredRecord>,
    memory: &Memory,
) -> Result<(String, Input)> {
    let rows = records.filter(|stored| stored.source == source).map(|stored| &stored.row).collect_vec();
    Ok(compiled.model.sources()[source].input(&rows, memory)?)
}

/// Records of one source, with the columns that it has under the new rules.
fn carried(records: &[&StoredRecord], earlier: &Compiled, compiled: &Compiled) -> Result<Vec<StoredRecord>> {
    let (shape, key) = (&earlier.model.sources()[records[0].source], earlier.rules.key_name(records[0].source));
    let name = &shape.name;
    let source = compiled.find_source(name).ok_or_else(|| {
        Diagnostic::error(format!("the store has records of `{name}`, and the new rules have no such source"))
            .hint("keep its `load` under that name, or delete its records first")
    })?;
    let Output { schema, batches, .. } =
        shape.table(&records.iter().map(|stored| &stored.row).collect_vec(), &Memory::default())?;
    let conformed =
        compiled.rules.sources[source].conform(&[Table::new(schema, batches)], "the records that the store has", true);
    let (rows, _) = conformed.map_err(|mut errors| {
        errors[0].hints =
            vec!["a file that `--input` names must have each column of the records that it does not replace".into()];
        errors
    })?;
    if rows.iter().zip(records).any(|((key, _), stored)| **key != *stored.key) {
        let error = Diagnostic::error(format!("the new rules give the records of `{name}` other keys"));
        return Err(error.hint(format!("keep `key {key}`, since ids and decisions rest on it")).into());
    }
    Ok(stored(source, rows.iter().map(|(key, row)| (key.as_str().into(), row.as_str().into())).collect()).collect())
}

fn stored(source: usize, rows: Vec<(Arc<str>, Row)>) -> impl Iterator<Item = StoredRecord> {
    rows.into_iter().map(move |(key, row)| StoredRecord { number: 0, source, key, row, entity: None, line: None })
}
