//! Data extension: the values of some properties, for entities that have been matched.

use axum::extract::{Query, State};
use hil_lang::Diagnostic;
use hil_master_data::Result;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::catalog::{Catalog, Term, text};
use super::{Params, Shared};
use crate::http::{Answer, answer};

#[derive(Deserialize)]
#[serde(expecting = "an object with `ids` and `properties`")]
pub(super) struct Request {
    pub ids: Vec<String>,
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    id: String,
}

#[derive(Deserialize)]
pub(super) struct Proposal {
    #[serde(default, rename = "type")]
    of_type: String,
    limit: Option<usize>,
}

pub(super) async fn propose(State(service): Shared, asked: Params<Proposal>) -> Answer {
    let Query(Proposal { of_type, limit }) = asked?;
    answer(service, move |service| {
        let properties = service.catalog.properties()?.into_iter().take(limit.unwrap_or(usize::MAX)).collect_vec();
        let mut proposal = json!({"type": of_type, "properties": properties});
        limit.into_iter().for_each(|limit| proposal["limit"] = json!(limit));
        Ok(proposal)
    })
    .await
}

/// An id that the store lacks has no values.
pub(super) fn rows(catalog: &Catalog, Request { ids, properties }: Request) -> Result<Value> {
    let (known, asked) =
        (catalog.properties()?, properties.iter().map(|property| property.id.as_str()).unique().collect_vec());
    if let Some(unknown) = asked.iter().find(|&&id| known.iter().all(|term| term.id != id)) {
        let error = Diagnostic::error(format!("there is no property `{unknown}`"));
        return Err(error.suggest(unknown, known.iter().map(|term| &term.id)).into());
    }
    let row = |id: String| {
        let values = catalog.find(&id)?.map(|entry| entry.values).unwrap_or_default();
        let row: Map<String, Value> = asked
            .iter()
            .map(|&column| (column.to_owned(), json!(values.get(column).map_or(Vec::new(), cells))))
            .collect();
        Ok((id, Value::Object(row)))
    };
    let rows = ids.into_iter().unique().map(row).collect::<Result<Map<_, _>>>()?;
    Ok(json!({"meta": asked.iter().map(|id| Term::new(id)).collect_vec(), "rows": rows}))
}

fn cells(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(values) => values.iter().flat_map(cells).collect(),
        Value::Number(number) if number.is_i64() => vec![json!({"int": number})],
        Value::Number(number) => vec![json!({"float": number})],
        other => text(other).map(|text| json!({"str": text})).into_iter().collect(),
    }
}
