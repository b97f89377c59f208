//! A rule file's statistics and records, for a new store or for one that is resolved again.

use hil_lang::{Diagnostic, Sources};
use hil_transform::live::{Decided, Survey};
use hil_transform::{Job, Packs, Script};
use itertools::Itertools;

use crate::compiled::Compiled;
use crate::layout::Held;
use crate::snapshot::Snapshot;
use crate::{Error, Result};

pub(crate) struct Surveyed {
    pub compiled: Compiled,
    pub records: Vec<Held>,
    pub decisions: Vec<Decided>,
    pub warnings: Vec<Diagnostic>,
    /// The texts that the warnings point into.
    pub sources: Option<Sources>,
}

impl Surveyed {
    /// `decisions` replace those of the rules.
    pub fn new(
        script: &Script,
        job: &Job,
        entity: Option<&str>,
        decisions: Option<&[Decided]>,
        packs: Packs,
    ) -> Result<Self> {
        let script = script.prepared(job);
        let survey =
            script.survey(job, entity, decisions).map_err(|errors| Error::from(errors).within(script.sources()));
        let Survey { model, records, decisions, mut warnings } = survey?;
        let compiled = Compiled::new(model, job, packs)?;
        warnings.extend(compiled.rules.remarks());
        let held = |(source, rows): (usize, Vec<(String, String)>)| {
            let held = move |(key, row): (String, String)| Held {
                number: 0,
                source,
                key: key.into(),
                row: row.into(),
                entity: None,
                line: None,
            };
            rows.into_iter().map(held)
        };
        let records = records.into_iter().enumerate().flat_map(held).collect();
        Ok(Self { compiled, records, decisions, warnings, sources: Some(script.sources().clone()) })
    }

    /// Of a store's own records, but for the sources that the job reads anew. Without a script, by the store's own rules.
    pub fn again(
        earlier: &Compiled,
        snapshot: &Snapshot,
        script: Option<&Script>,
        entity: Option<&str>,
        job: &Job,
        packs: Packs,
    ) -> Result<Self> {
        let (model, mut job, own) = (&earlier.model, job.clone(), earlier.model.script(packs));
        if script.is_none() {
            (job.params, job.inputs) = (model.params().to_vec(), model.reference_inputs()?);
        }
        let (script, mut kept) = (script.unwrap_or(&own), Vec::new());
        for (place, source) in model.sources().iter().enumerate() {
            if job.inputs.iter().any(|(name, _)| *name == source.name) {
                continue;
            }
            let rows = snapshot.records.iter().filter(|held| held.source == place).map(|held| &*held.row).collect_vec();
            job.inputs.extend(script.loads(&source.name).then(|| source.input(&rows)).transpose()?);
            kept.push(place);
        }
        let entity = entity.or(Some(model.entity()).filter(|name| script.has_entity(name)));
        let decisions = snapshot.decisions.iter().map(|decision| decision.decided()).collect_vec();
        let mut surveyed = Self::new(script, &job, entity, Some(&decisions), packs)?;

        // Nothing but `--input` may take records away.
        let Self { compiled, records, .. } = &mut surveyed;
        compiled.sort(records);
        let is_lost = |held: &&Held| {
            let id = earlier.id(held);
            compiled.find_source(&id.source).is_none()
                || kept.contains(&held.source) && compiled.place_of(records, &id).is_none()
        };
        let Some(lost) = snapshot.records.iter().find(is_lost) else { return Ok(surveyed) };
        let (name, _) = earlier.name(lost);
        let error = match compiled.find_source(name) {
            None => {
                Diagnostic::error(format!("the store has records of `{name}`, and the new rules have no such source"))
                    .hint("keep its `load` under that name, or delete its records first")
            }
            Some(_) => Diagnostic::error(format!("the new rules give the records of `{name}` other keys")).hint(
                format!("keep `key {}`, since ids and decisions rest on it", earlier.rules.key_name(lost.source)),
            ),
        };
        Err(error.into())
    }
}
