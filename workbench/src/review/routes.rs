//! The page's assets and its own routes, which change with it.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::routing::{get, post};
use axum::{Json, Router};
use hil_lang::Diagnostic;
use hil_master_data::{Error, ErrorKind, RecordId, Result};
use serde::Deserialize;
use serde_json::json;

use super::{Desk, Folder};
use crate::http::{Answer, Body, answer};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const ASSETS: [(&str, &str, &str); 13] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/page/api.js", SCRIPT, include_str!("page/api.js")),
    ("/page/app.js", SCRIPT, include_str!("page/app.js")),
    ("/page/audit.js", SCRIPT, include_str!("page/audit.js")),
    ("/page/compare.js", SCRIPT, include_str!("page/compare.js")),
    ("/page/decisions.js", SCRIPT, include_str!("page/decisions.js")),
    ("/page/elements.js", SCRIPT, include_str!("page/elements.js")),
    ("/page/entities.js", SCRIPT, include_str!("page/entities.js")),
    ("/page/review.js", SCRIPT, include_str!("page/review.js")),
    ("/page/suspects.js", SCRIPT, include_str!("page/suspects.js")),
    ("/page/teaching.js", SCRIPT, include_str!("page/teaching.js")),
    ("/page/work.js", SCRIPT, include_str!("page/work.js")),
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const MOST_AUDITED: usize = 10_000;

type Shared = State<Arc<Desk>>;
type Asked<T> = std::result::Result<Query<T>, QueryRejection>;

/// These hold no data, and a browser cannot send a token for them.
pub(crate) fn is_asset(path: &str) -> bool {
    ASSETS.iter().any(|(own, ..)| *own == path)
}

pub(crate) fn routes(desk: Desk) -> Router {
    let with_asset = |router: Router<_>, (path, kind, text)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], text)))
    };
    ASSETS
        .into_iter()
        .fold(Router::new(), with_asset)
        .route("/review/summary", get(|State(desk): Shared| answer(desk, |desk| desk.summary())))
        .route("/review/queue", get(queue))
        .route("/review/preview", get(|State(desk): Shared| answer(desk, |desk| desk.preview(folder(desk)?))))
        .route("/review/pair", post(pair))
        .route("/review/decisions", get(|State(desk): Shared| answer(desk, |desk| desk.decisions())).post(decide))
        .route("/review/undo", post(undo))
        .route("/review/search", get(search))
        .route("/review/entity", get(entity))
        .route("/review/suspects", get(|State(desk): Shared| answer(desk, |desk| desk.suspects())))
        .route("/review/apply", post(apply))
        .route("/review/audit", get(|State(desk): Shared| answer(desk, |desk| desk.audit(folder(desk)?))).post(draw))
        .route("/review/audit/answers", post(answer_audit))
        .with_state(Arc::new(desk))
}

fn folder(desk: &Desk) -> Result<&Folder> {
    let error = || Error::new(ErrorKind::NotFound, Diagnostic::error("this needs an output folder, and not a store"));
    desk.backend.as_folder().ok_or_else(error)
}

#[derive(Deserialize)]
struct Offset {
    #[serde(default)]
    offset: usize,
}

async fn queue(State(desk): Shared, asked: Asked<Offset>) -> Answer {
    let Query(Offset { offset }) = asked?;
    answer(desk, move |desk| desk.queue(offset)).await
}

async fn pair(State(desk): Shared, body: Body<[RecordId; 2]>) -> Answer {
    let Json(pair) = body?;
    answer(desk, move |desk| desk.pair(&pair)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `pairs` and `same`")]
struct Action {
    pairs: Vec<[RecordId; 2]>,
    same: bool,
    /// In an undo, the number that the decision was given.
    action: Option<u64>,
}

async fn decide(State(desk): Shared, body: Body<Action>) -> Answer {
    let Json(Action { pairs, same, .. }) = body?;
    answer(desk, move |desk| desk.decide(&pairs, same).map(|action| json!({"action": action}))).await
}

async fn undo(State(desk): Shared, body: Body<Action>) -> Answer {
    let Json(Action { pairs, same, action }) = body?;
    answer(desk, move |desk| desk.undo(&pairs, same, action).map(|()| json!({}))).await
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

async fn search(State(desk): Shared, asked: Asked<Search>) -> Answer {
    let Query(Search { q }) = asked?;
    answer(desk, move |desk| desk.search(&q)).await
}

async fn entity(State(desk): Shared, asked: Asked<RecordId>) -> Answer {
    let Query(record) = asked?;
    answer(desk, move |desk| desk.entity(&record)).await
}

#[derive(Deserialize)]
struct Empty {}

/// It takes JSON as the others do, which no form on another site can send.
async fn apply(State(desk): Shared, body: Body<Empty>) -> Answer {
    let Json(Empty {}) = body?;
    answer(desk, |desk| {
        let before = desk.ledger()?.clusters.members.len();
        let is_learned = folder(desk)?.apply()?;
        Ok(json!({"is_learned": is_learned, "before": before, "after": desk.ledger()?.clusters.members.len()}))
    })
    .await
}

#[derive(Deserialize)]
struct Size {
    size: usize,
}

async fn draw(State(desk): Shared, body: Body<Size>) -> Answer {
    let Json(Size { size }) = body?;
    answer(desk, move |desk| desk.draw_audit(folder(desk)?, size.clamp(1, MOST_AUDITED))).await
}

#[derive(Deserialize)]
struct AuditAnswer {
    pair: [RecordId; 2],
    same: Option<bool>,
}

async fn answer_audit(State(desk): Shared, body: Body<AuditAnswer>) -> Answer {
    let Json(AuditAnswer { pair, same }) = body?;
    answer(desk, move |desk| desk.answer_audit(folder(desk)?, &pair, same)).await
}
