//! The routes. None takes rules or a path.

use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use hil_master_data::{Applied, Error, RecordId, Rows, Store};
use hil_storage::{Table, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::problem::{Problem, messages_json};

const OPENAPI: &str = include_str!("openapi.json");

const USUAL_EVENTS: usize = 1_000;
const MOST_EVENTS: usize = 10_000;

pub(crate) type Answer = Result<Response, Problem>;
type Named<T> = Result<Path<T>, PathRejection>;
pub(crate) type Body<T> = Result<Json<T>, JsonRejection>;

pub(crate) fn routes(store: Store) -> Router {
    Router::new()
        .route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], OPENAPI)))
        .route("/api/v1/store", get(|State(store)| answer(store, Store::status)))
        .route("/api/v1/entities/{id}", get(entity))
        .route("/api/v1/sources/{source}/records", post(upsert))
        .route("/api/v1/sources/{source}/records/{key}", get(entity_of).delete(delete))
        .route("/api/v1/sources/{source}/search", post(search))
        .route("/api/v1/decisions", get(decisions).post(decide))
        .route("/api/v1/changes", get(changes))
        .with_state(store)
}

/// The work blocks, so it is done on a thread for that.
pub(crate) async fn answer<S: Send + 'static, T: Serialize>(
    state: S,
    work: impl FnOnce(&S) -> Result<T, Error> + Send + 'static,
) -> Answer {
    let done = tokio::task::spawn_blocking(move || work(&state).map(|value| Json(value).into_response())).await;
    Ok(done.map_err(|cause| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))??)
}

fn applied(Applied { added, replaced, unchanged, deleted, events, warnings, .. }: Applied) -> Value {
    let warnings = messages_json(&warnings);
    json!({"added": added, "replaced": replaced, "unchanged": unchanged, "deleted": deleted, "events": events, "warnings": warnings})
}

/// From the text as it was sent, so that long numbers keep their digits.
fn table(body: &RawValue) -> Result<Table, Error> {
    json::parse(body.get()).map_err(Error::of_file)
}

async fn entity(State(store): State<Store>, id: Named<String>) -> Answer {
    let Path(id) = id?;
    let id = id
        .parse()
        .map_err(|_| Problem::new(StatusCode::BAD_REQUEST, format!("an entity's id is a number, and `{id}` is not")))?;
    answer(store, move |store| store.get(id)).await
}

async fn entity_of(State(store): State<Store>, record: Named<RecordId>) -> Answer {
    let Path(record) = record?;
    answer(store, move |store| store.entity_of(&record)).await
}

async fn upsert(State(store): State<Store>, source: Named<String>, body: Body<Box<RawValue>>) -> Answer {
    let (Path(source), Json(body)) = (source?, body?);
    answer(store, move |store| store.upsert(&source, Rows::Table(&table(&body)?, "the request")).map(applied)).await
}

async fn delete(State(store): State<Store>, record: Named<RecordId>) -> Answer {
    let Path(record) = record?;
    answer(store, move |store| store.delete(&record.source, vec![record.key]).map(applied)).await
}

async fn search(State(store): State<Store>, source: Named<String>, body: Body<Box<RawValue>>) -> Answer {
    let (Path(source), Json(body)) = (source?, body?);
    let found = |(matches, warnings): (_, Vec<_>)| json!({"matches": matches, "warnings": messages_json(&warnings)});
    answer(store, move |store| store.search(&source, &table(&body)?).map(found)).await
}

async fn decisions(State(store): State<Store>) -> Answer {
    answer(store, |store| Ok(json!({"decisions": store.decisions()?}))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `left`, `right` and `answer`")]
struct Decide {
    left: RecordId,
    right: RecordId,
    answer: Verdict,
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

async fn decide(State(store): State<Store>, body: Body<Decide>) -> Answer {
    let Json(Decide { left, right, answer: verdict }) = body?;
    answer(store, move |store| store.decide([&left, &right], verdict.same()).map(applied)).await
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
