//! Reconciliation queries: a name and some properties in, and ranked candidates out.

use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use hil_master_data::{Candidate, Error, Result, SourceInfo};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::catalog::{Catalog, Entry, text};

const USUAL_CANDIDATES: usize = 5;
const MOST_CANDIDATES: usize = 50;

/// Each choice among the values of its properties is looked up, so these are bounded.
const MOST_CHOICES: usize = 32;
const MOST_CHARACTERS: usize = 4096;

pub(super) type Batch = std::collections::BTreeMap<String, Query>;

#[derive(Deserialize)]
#[serde(expecting = "an object with `query` or `properties`")]
pub(super) struct Query {
    query: Option<Value>,
    #[serde(default, rename = "type")]
    types: Value,
    limit: Option<f64>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    pid: String,
    v: Value,
}

fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A value that is itself an entity goes by its name.
fn texts(value: &Value) -> Vec<String> {
    let plain = each(value).iter().map(|value| value.get("name").or_else(|| value.get("id")).unwrap_or(value));
    // A spreadsheet's whole numbers come as `1951.0`.
    let text =
        |value: &Value| value.as_f64().filter(|_| value.is_f64()).map(|number| number.to_string()).or(text(value));
    plain.filter_map(text).filter(|text| !text.trim().is_empty()).collect()
}

pub(super) fn results(catalog: &Catalog, batch: Batch) -> Result<Map<String, Value>> {
    let result = |(label, query): (String, Query)| {
        let found = query.candidates(catalog).map_err(|mut error| {
            error.diagnostics.iter_mut().for_each(|own| own.message = format!("query `{label}`: {}", own.message));
            error
        })?;
        Ok((label, json!({"result": found})))
    };
    batch.into_iter().map(result).collect()
}

/// Scores are from 0 to 100, since OpenRefine shows whole numbers.
fn candidate(entry: &Entry, score: f64, is_match: bool, features: Value) -> Value {
    let mut candidate = json!(entry);
    candidate["score"] = json!((score * 1e4).round() / 100.0);
    (candidate["match"], candidate["features"]) = (json!(is_match), features);
    candidate
}

impl Query {
    /// The place of a source that has all of its properties, and the column of each. One of its types goes first.
    fn source(&self, sources: &[SourceInfo]) -> Result<(usize, Vec<String>)> {
        let columns = |source: &SourceInfo| {
            let names = source.columns.iter().map(String::as_str);
            let column = |property: &Property| {
                Some(source.columns[*find_columns(&property.pid, names.clone()).first()?].clone())
            };
            self.properties.iter().map(column).collect::<Option<Vec<_>>>()
        };
        let is_asked =
            |source: &SourceInfo| each(&self.types).iter().any(|own| own.get("id").unwrap_or(own) == &source.name);
        let in_order = sources.iter().enumerate().sorted_by_key(|(_, source)| !is_asked(source));
        in_order.into_iter().find_map(|(place, source)| Some((place, columns(source)?))).ok_or_else(|| {
            let asked = self.properties.iter().map(|property| &property.pid).join("`, `");
            let known = |source: &SourceInfo| format!("`{}` has `{}`", source.name, source.columns.join("`, `"));
            sources
                .iter()
                .map(known)
                .fold(Diagnostic::error(format!("no one source has all of `{asked}`")), Diagnostic::hint)
                .into()
        })
    }

    fn candidates(&self, catalog: &Catalog) -> Result<Vec<Value>> {
        let count = match self.limit {
            Some(limit) if limit < 1.0 => return Err(Diagnostic::error("`limit` is 1 or more").into()),
            limit => limit.map_or(USUAL_CANDIDATES, |limit| (limit as usize).min(MOST_CANDIDATES)),
        };
        if self.query.is_none() && self.properties.is_empty() {
            return Err(Diagnostic::error("it has neither `query` nor `properties`").into());
        }
        let (sources, name) = (catalog.sources()?, self.query.as_ref().and_then(|query| texts(query).pop()));
        let (place, columns) = self.source(&sources)?;
        let mut given: IndexMap<String, Vec<String>> = IndexMap::new();
        for (column, values) in columns.into_iter().zip(self.properties.iter().map(|property| texts(&property.v))) {
            given.entry(column).or_default().extend(values);
        }
        let keys = given.get(&sources[place].key).filter(|_| sources.len() == 1).cloned().unwrap_or_default();
        if let Some(name) = &name {
            for (column, part) in name_parts(name, &catalog.names(false)?.columns[place]) {
                given.entry(column).or_default().insert(0, part);
            }
        }
        given.retain(|_, values| !values.is_empty());
        let best = best_of_choices(catalog, &sources[place].name, &given, count)?;

        // An id says which entity is meant: outright as a property, and as a query where no name does.
        let ids = keys.iter().chain(name.iter().filter(|_| best.iter().all(|own| !own.is_match)));
        let by_id: Vec<Entry> = ids.map(|id| catalog.find(id.trim())).flatten_ok().try_collect()?;
        let mut found = by_id.iter().map(|entry| candidate(entry, 1.0, by_id.len() == 1, json!([]))).collect_vec();
        for Candidate { entity_id, score, is_match, weights } in best {
            let features = weights.iter().filter(|weight| weight.level.is_some());
            let features =
                features.map(|weight| json!({"id": weight.comparison, "value": (weight.bits * 100.0).round() / 100.0}));
            let entry =
                catalog.get(entity_id)?.filter(|entry| by_id.iter().all(|known| known.entity_id != entry.entity_id));
            found.extend(entry.map(|entry| candidate(&entry, score, is_match && by_id.is_empty(), features.collect())));
        }
        // Rules that link by other columns compare no names.
        if let Some(name) = name.filter(|_| found.is_empty()) {
            let namesakes = catalog.names(false)?.entities_called(&name);
            for entry in namesakes.iter().take(count).map(|&id| catalog.get(id)).flatten_ok() {
                found.push(candidate(&entry?, 1.0 / (namesakes.len() + 1) as f64, false, json!([])));
            }
        }
        found.truncate(count);
        Ok(found)
    }
}

/// For a given and a family name, "Quill, Ada" and "Ada Quill" are both parted rightly.
fn name_parts(name: &str, columns: &[String]) -> Vec<(String, String)> {
    let parts = match (columns, name.split_once(','), name.trim().rsplit_once(' ')) {
        ([_, _], Some((family, given)), _) | ([_, _], None, Some((given, family))) => vec![given, family],
        _ => vec![name],
    };
    columns.iter().rev().cloned().zip(parts.into_iter().rev().map(|part| part.trim().to_owned())).collect()
}

/// Each entity at its best, over every choice of one value for each column. It is a match only if no other is.
fn best_of_choices(
    catalog: &Catalog,
    source: &str,
    given: &IndexMap<String, Vec<String>>,
    count: usize,
) -> Result<Vec<Candidate>> {
    if given
        .values()
        .try_fold(1_usize, |choices, values| choices.checked_mul(values.len()))
        .is_none_or(|choices| choices > MOST_CHOICES)
    {
        return Err(Diagnostic::error(format!(
            "its properties' values can be combined in more than {MOST_CHOICES} ways"
        ))
        .into());
    }
    if let Some((column, _)) =
        given.iter().find(|(_, values)| values.iter().any(|value| value.chars().count() > MOST_CHARACTERS))
    {
        return Err(
            Diagnostic::error(format!("a value of `{column}` has more than {MOST_CHARACTERS} characters")).into()
        );
    }
    let mut all = Vec::new();
    for values in given.values().multi_cartesian_product().filter(|values| !values.is_empty()) {
        let row: Map<String, Value> = given.keys().cloned().zip(values.into_iter().map(|value| json!(value))).collect();
        let row = hil_storage::json::parse(&Value::Object(row).to_string()).map_err(Error::of_file)?;
        all.extend(catalog.store.look_up(source, &row, count)?);
    }
    all.sort_by(|a, b| b.is_match.cmp(&a.is_match).then(b.score.total_cmp(&a.score)));
    let mut best = all.into_iter().unique_by(|own| own.entity_id).collect_vec();
    if best.iter().filter(|own| own.is_match).nth(1).is_some() {
        best.iter_mut().for_each(|own| own.is_match = false);
    }
    Ok(best)
}
