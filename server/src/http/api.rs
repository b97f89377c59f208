//! The routes. None takes rules or a path.

use std::collections::BTreeMap;

use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use hil_master_data::{Applied, Missing, RecordId, Store};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::problem::{Problem, messages_json};
use super::request::{Changing, RecordName, Records};
use super::{Answer, Body, answer, bulk};

const OPENAPI: &str = include_str!("openapi.json");

const USUAL_EVENTS: usize = 1_000;
const MOST_EVENTS: usize = 10_000;

type Named<T> = Result<Path<T>, PathRejection>;

pub(crate) fn routes(store: Store) -> Router {
    Router::new()
        .route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], OPENAPI)))
        .route("/api/v1/store", get(|State(store)| answer(store, Store::status)))
        .route("/api/v1/entities/{id}", get(entity))
        .route("/api/v1/entities/{id}/corrections", post(set))
        .route("/api/v1/entities/{id}/corrections/{column}", delete(unset))
        .route("/api/v1/entities/{id}/erase", post(erase))
        .route("/api/v1/erasures/{record}", delete(lift))
        .route("/api/v1/sources/{source}/records", post(upsert))
        .route("/api/v1/sources/{source}/records/{key}", get(entity_of).delete(remove))
        .route("/api/v1/sources/{source}/search", post(search))
        .route("/api/v1/decisions", get(decisions).post(decide))
        .route("/api/v1/splits", post(split))
        .route("/api/v1/changes", get(changes))
        .route("/api/v1/rebuild", post(|changing: Changing| change(changing.store, |store| store.rebuild(None))))
        .route("/api/v1/verify", get(|State(store)| answer(store, Store::verify)))
        .route("/api/v1/dump", get(bulk::dump))
        .route("/api/v1/tables/{name}", get(bulk::table))
        .with_state(store)
}

fn applied(
    store: &Store,
    Applied { added, replaced, unchanged, deleted, skipped, events, warnings, .. }: Applied,
) -> Value {
    json!({
        "added": added, "replaced": replaced, "unchanged": unchanged, "deleted": deleted, "skipped": skipped,
        "events": events, "warnings": messages_json(&warnings), "dry_run": store.is_dry_run,
    })
}

async fn change(
    store: Store,
    work: impl FnOnce(&Store) -> hil_master_data::Result<Applied> + Send + 'static,
) -> Answer {
    answer(store, |store| Ok(applied(store, work(store)?))).await
}

async fn entity(State(store): State<Store>, id: Named<String>) -> Answer {
    let Path(id) = id?;
    answer(store, move |store| store.get(store.parse_id(&id)?)).await
}

async fn entity_of(State(store): State<Store>, record: Named<RecordId>) -> Answer {
    let Path(record) = record?;
    answer(store, move |store| store.entity_of(&record)).await
}

async fn upsert(changing: Changing, source: Named<String>, records: Result<Records, Problem>) -> Answer {
    let (Path(source), records) = (source?, records?);
    let missing = match (changing.is_snapshot, changing.is_forced) {
        (false, _) => Missing::Keep,
        (true, false) => Missing::Delete,
        (true, true) => Missing::DeleteAny,
    };
    change(changing.store, move |store| records.with(|rows| store.upsert(&source, rows, missing))).await
}

async fn remove(changing: Changing, record: Named<RecordId>) -> Answer {
    let Path(record) = record?;
    change(changing.store, move |store| store.delete(&record.source, vec![record.key])).await
}

async fn search(State(store): State<Store>, source: Named<String>, record: Result<Records, Problem>) -> Answer {
    let (Path(source), record) = (source?, record?);
    let found = |(matches, warnings): (_, Vec<_>)| json!({"matches": matches, "warnings": messages_json(&warnings)});
    answer(store, move |store| record.with(|row| store.search(&source, row)).map(found)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `values`")]
struct Set {
    values: BTreeMap<String, Box<RawValue>>,
    by: Option<String>,
    reason: Option<String>,
}

async fn set(changing: Changing, id: Named<String>, body: Body<Set>) -> Answer {
    let (Path(id), Json(Set { values, by, reason })) = (id?, body?);
    let text = |value: &RawValue| {
        serde_json::from_str::<Option<String>>(value.get())
            .map_or_else(|_| value.get().to_owned(), Option::unwrap_or_default)
    };
    let values: Vec<_> = values.into_iter().map(|(column, value)| (column, text(&value))).collect();
    change(changing.signed(by, reason), move |store| store.set(store.parse_id(&id)?, &values)).await
}

async fn unset(changing: Changing, named: Named<(String, String)>) -> Answer {
    let Path((id, column)) = named?;
    change(changing.store, move |store| store.unset(store.parse_id(&id)?, &[column])).await
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object, which may have `by` and `reason`")]
struct Erase {
    by: Option<String>,
    reason: Option<String>,
}

async fn erase(changing: Changing, id: Named<String>, body: Result<Option<Json<Erase>>, JsonRejection>) -> Answer {
    let (Path(id), Json(Erase { by, reason })) = (id?, body?.unwrap_or_default());
    answer(changing.signed(by, reason), move |store| {
        let (receipt, done) = store.erase(store.id_to_erase(&id)?)?;
        let mut answer = applied(store, done);
        answer["receipt"] = json!(receipt);
        Ok(answer)
    })
    .await
}

async fn lift(changing: Changing, record: Named<String>) -> Answer {
    let Path(record) = record?;
    change(changing.store, move |store| store.lift(&[store.parse_record(&record)?])).await
}

async fn decisions(State(store): State<Store>) -> Answer {
    answer(store, |store| Ok(json!({"decisions": store.decisions()?}))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `left`, `right` and `answer`")]
struct Decide {
    left: RecordName,
    right: RecordName,
    answer: Verdict,
    by: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Same,
    Different,
    Undo,
}

impl Verdict {
    fn same(self) -> Option<bool> {
        (self != Self::Undo).then_some(self == Self::Same)
    }
}

async fn decide(changing: Changing, body: Body<Decide>) -> Answer {
    let Json(Decide { left, right, answer: verdict, by, reason }) = body?;
    change(changing.signed(by, reason), move |store| {
        store.decide(&[[&left.of(store)?, &right.of(store)?]], verdict.same(), None)
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `record`")]
struct Split {
    record: RecordName,
    by: Option<String>,
    reason: Option<String>,
}

async fn split(changing: Changing, body: Body<Split>) -> Answer {
    let Json(Split { record, by, reason }) = body?;
    change(changing.signed(by, reason), move |store| store.split(&record.of(store)?)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    #[serde(default)]
    after: u64,
    limit: Option<usize>,
}

async fn changes(State(store): State<Store>, page: Result<Query<Page>, QueryRejection>) -> Answer {
    let Query(Page { after, limit }) = page?;
    answer(store, move |store| {
        let events = store.changes(after, limit.unwrap_or(USUAL_EVENTS).min(MOST_EVENTS))?;
        Ok(json!({"cursor": events.last().map_or(after, |last| last.cursor), "events": events}))
    })
    .await
}
