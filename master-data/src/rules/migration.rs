//! The model of store formats 1 and 2, and of dump format 1, whose statistics go by byte offsets in the rules.

use std::collections::BTreeMap;

use hil_runner::{Job, PreparedScript};
use hil_transform::Packs;
use hil_transform::failure::{Failure, Result};
use hil_transform::script::Texts;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::compile::in_stored_rules;
use super::model::{Model, Shape};
use super::outline::Outline;

#[derive(Deserialize)]
pub struct OffsetModel {
    rules: Texts,
    params: Vec<(String, String)>,
    entity: String,
    sources: Vec<Shape>,
    references: Vec<(Shape, Vec<Box<RawValue>>)>,
    /// A key is `FILE:OFFSET KIND NUMBER`, or `SOURCE PATH dates` or `decimal`.
    statistics: BTreeMap<String, Box<RawValue>>,
}

impl OffsetModel {
    /// Compiles the rules, to find the node of each statistic. Nothing is learned again.
    pub fn migrate(self, job: &Job, packs: Packs) -> super::Result<Model> {
        let Self { rules, params, entity, sources, references, statistics } = self;
        let mut model = Model { rules, params, entities: [entity], sources, references, statistics: BTreeMap::new() };
        let migrate = || {
            let (workspace, script) = (model.workspace(job, Vec::new())?, model.script(packs));
            let script = PreparedScript::new(&script, &workspace.job);
            let session = script.session(&workspace);
            session.with_errors(Outline::new(&script, Some(model.entity()))?.compile(&session))?;
            for (key, id) in session.compiler.statistics_by_offset.take() {
                model.statistics.extend(
                    statistics.get(&key).map(|value| tagged(&key, value)).transpose()?.map(|value| (id, value)),
                );
            }
            Ok(())
        };
        job.on_threads(migrate).map_err(in_stored_rules).map(|()| model)
    }
}

/// A [`Statistic`](hil_transform::plan::Statistic) says its own kind, which was in the key.
fn tagged(key: &str, value: &RawValue) -> Result<Box<RawValue>> {
    let kind = match key.rsplit(' ').collect::<Vec<_>>()[..] {
        ["dates" | "decimal", ..] => "convention",
        [_, kind, ..] => kind,
        _ => key,
    };
    serde_json::value::to_raw_value(&BTreeMap::from([(kind, value)])).map_err(Failure::internal)
}
