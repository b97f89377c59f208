//! `hil eval`.

use foldhash::{HashMap, HashMapExt};
use std::io::Write;
use std::path::{Path, PathBuf};

use hil::arrow::array::{AsArray, RecordBatch};
use hil::arrow::compute::{cast, concat_batches};
use hil::arrow::datatypes::DataType;
use hil_lang::names::find_columns;
use hil_matcher::evaluation::{Accuracy, evaluate};
use serde_json::json;

use crate::report::{count, say};
use crate::{Common, Fault};

#[derive(clap::Args)]
pub struct Arguments {
    /// A table with `entity_id`, and `_key` or else `id`
    clusters: PathBuf,
    /// A table with `id` and `entity`; an id may be `source:key`
    truth: PathBuf,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let script = hil::Script::parse("")?;
    let job = common.job(&script).input_path("clusters", &arguments.clusters).input_path("truth", &arguments.truth);
    let outcome = job.collect("clusters").collect("truth").run()?;
    outcome.warnings().iter().for_each(say);
    let clusters = File::new(&outcome, "clusters", &arguments.clusters)?;
    let truth = File::new(&outcome, "truth", &arguments.truth)?;

    // The clusters of another run can serve as the truth.
    let ids =
        clusters.qualified_keys().and(truth.qualified_keys()).map_or_else(|| truth.column(&["id", "_key"]), Ok)?;
    let true_entities = truth.entities(ids, truth.column(&["entity", "entity_id"])?)?;
    let qualified = clusters.qualified_keys().filter(|keys| keys.iter().any(|key| true_entities.contains_key(key)));
    let keys = qualified.map_or_else(|| clusters.column(&["_key", "id"]), Ok)?;
    let found = clusters.entities(keys, clusters.column(&["entity_id"])?)?;
    let missing = true_entities.keys().filter(|id| !found.contains_key(*id)).count();
    if missing == true_entities.len() {
        return Err(Fault::Other(format!(
            "no id in {} is a key in {}",
            arguments.truth.display(),
            arguments.clusters.display()
        )));
    }
    if missing > 0 {
        say(format_args!(
            "warning: {} of the truth not in the clusters; each counts as an entity of its own",
            count(missing, "record", "records")
        ));
    }
    if let unlabelled @ 1.. = found.len() - (true_entities.len() - missing) {
        say(format_args!(
            "warning: {} of the clusters not in the truth, and left out",
            count(unlabelled, "record", "records")
        ));
    }

    let alone = found.len()..;
    let records: Vec<_> = true_entities
        .iter()
        .zip(alone)
        .map(|((id, &entity), alone)| (found.get(id).copied().unwrap_or(alone), entity))
        .collect();
    let scores = evaluate(&records);
    let mut out = std::io::stdout().lock();
    if common.json {
        let of = |accuracy: Accuracy| json!({"precision": accuracy.precision, "recall": accuracy.recall, "f1": accuracy.f1()});
        let summary = json!({
            "records": records.len(), "entities": scores.found_entities, "true_entities": scores.true_entities,
            "pairwise": of(scores.pairwise), "b_cubed": of(scores.b_cubed),
        });
        return Ok(writeln!(out, "{summary}")?);
    }
    writeln!(out, "{:8}  precision  recall      F1", "")?;
    for (name, accuracy) in [("pairwise", scores.pairwise), ("B-cubed", scores.b_cubed)] {
        writeln!(out, "{name:8}  {:9.4}  {:6.4}  {:6.4}", accuracy.precision, accuracy.recall, accuracy.f1())?;
    }
    if !common.quiet {
        let (records, entities) =
            (count(records.len(), "record", "records"), count(scores.found_entities, "entity", "entities"));
        say(format_args!(
            "{records} in {entities}; the truth has {}",
            count(scores.true_entities, "entity", "entities")
        ));
    }
    Ok(())
}

struct File<'a> {
    path: &'a Path,
    rows: RecordBatch,
}

impl<'a> File<'a> {
    fn new(outcome: &hil::Outcome, name: &str, path: &'a Path) -> Result<Self, Fault> {
        let table = outcome.table(name).ok_or_else(|| Fault::Other(format!("{} was not read", path.display())))?;
        Ok(Self {
            path,
            rows: concat_batches(&table.schema(), &table.batches()?)
                .map_err(|error| Fault::Other(error.to_string()))?,
        })
    }

    fn fault(&self, problem: impl std::fmt::Display) -> Fault {
        Fault::Other(format!("{}: {problem}", self.path.display()))
    }

    /// The first of `names` that is a column, as text.
    fn column(&self, names: &[&str]) -> Result<Vec<String>, Fault> {
        let columns = self.rows.schema_ref().fields().iter().map(|field| field.name().as_str());
        let found = names.iter().find_map(|name| Some((name, *find_columns(name, columns.clone()).first()?)));
        let (name, place) =
            found.ok_or_else(|| self.fault(format_args!("there is no column `{}`", names.join("` or `"))))?;
        let texts = cast(self.rows.column(place), &DataType::Utf8).map_err(|error| self.fault(error))?;
        let cell = |(text, row): (Option<&str>, usize)| {
            text.map(str::to_owned).ok_or_else(|| self.fault(format_args!("row {row} has no `{name}`")))
        };
        texts.as_string::<i32>().iter().zip(1..).map(cell).collect()
    }

    /// Each `source:key`, if the file has both.
    fn qualified_keys(&self) -> Option<Vec<String>> {
        let (sources, keys) = (self.column(&["_source"]).ok()?, self.column(&["_key"]).ok()?);
        Some(sources.iter().zip(keys).map(|(source, key)| format!("{source}:{key}")).collect())
    }

    /// A number for the entity of each key.
    fn entities(&self, keys: Vec<String>, entities: Vec<String>) -> Result<HashMap<String, usize>, Fault> {
        let (mut numbers, mut by_key) = (HashMap::new(), HashMap::new());
        for (key, entity) in keys.into_iter().zip(entities) {
            let next = numbers.len();
            let number = *numbers.entry(entity).or_insert(next);
            if *by_key.entry(key.clone()).or_insert(number) != number {
                return Err(self.fault(format_args!("the key '{key}' is in two entities; where sources share keys, the truth names records as `source:key`")));
            }
        }
        Ok(by_key)
    }
}
