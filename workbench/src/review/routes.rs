//! The page's assets and its own routes, which change with it.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::routing::get;
use axum::{Json, Router};
use hil_master_data::{RecordId, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Desk;
use super::ledger::Pair;
use crate::http::{Answer, Body, Verdict, answer};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const ASSETS: [(&str, &str, &str); 7] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/page/api.js", SCRIPT, include_str!("page/api.js")),
    ("/page/app.js", SCRIPT, include_str!("page/app.js")),
    ("/page/entities.js", SCRIPT, include_str!("page/entities.js")),
    ("/page/pairs.js", SCRIPT, include_str!("page/pairs.js")),
    ("/page/table.js", SCRIPT, include_str!("page/table.js")),
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const PAGE: usize = 50;
const MOST_DECISIONS: usize = 500;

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
        .route("/review/summary", get(|State(desk)| answer(desk, summary)))
        .route("/review/pairs", get(pairs))
        .route("/review/decisions", get(|State(desk)| answer(desk, decisions)).post(decide))
        .route("/review/search", get(search))
        .route("/review/entity", get(entity))
        .with_state(Arc::new(desk))
}

fn summary(desk: &Arc<Desk>) -> Result<Value> {
    let (ledger, decisions) = (desk.ledger()?, desk.keeper.decisions()?);
    let mut summary = desk.keeper.summary(&ledger)?;
    (summary["name"], summary["pending"], summary["decided"]) =
        (json!(desk.name), json!(ledger.pending(&decisions).len()), json!(decisions.len()));
    Ok(summary)
}

#[derive(Deserialize)]
struct Offset {
    #[serde(default)]
    offset: usize,
}

async fn pairs(State(desk): State<Arc<Desk>>, asked: Asked<Offset>) -> Answer {
    let Query(Offset { offset }) = asked?;
    answer(desk, move |desk| {
        let ledger = desk.ledger()?;
        let pending = ledger.pending(&desk.keeper.decisions()?);
        let pair = |Pair { rows: [left, right], score, rule }: &Pair| {
            json!({"left": ledger.record(*left), "right": ledger.record(*right), "score": score, "rule": rule})
        };
        Ok(json!({"pending": pending.len(), "pairs": pending.into_iter().skip(offset).take(PAGE).map(pair).collect::<Value>()}))
    })
    .await
}

fn decisions(desk: &Arc<Desk>) -> Result<Value> {
    Ok(json!({"decisions": desk.keeper.decisions()?.iter().rev().take(MOST_DECISIONS).collect::<Vec<_>>()}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `pairs` and `answer`")]
struct Decide {
    pairs: Vec<[RecordId; 2]>,
    answer: Verdict,
}

async fn decide(State(desk): State<Arc<Desk>>, body: Body<Decide>) -> Answer {
    let Json(Decide { pairs, answer: verdict }) = body?;
    answer(desk, move |desk| desk.decide(&pairs, verdict.same()).map(|()| json!({}))).await
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

async fn search(State(desk): State<Arc<Desk>>, asked: Asked<Search>) -> Answer {
    let Query(Search { q }) = asked?;
    answer(desk, move |desk| {
        let ledger = desk.ledger()?;
        let rows = ledger.search(&q);
        Ok(json!({"records": rows.iter().take(PAGE).map(|&row| ledger.record(row)).collect::<Value>(), "more": rows.len() > PAGE}))
    })
    .await
}

async fn entity(State(desk): State<Arc<Desk>>, asked: Asked<RecordId>) -> Answer {
    let Query(record) = asked?;
    answer(desk, move |desk| {
        let (ledger, mut decisions) = (desk.ledger()?, desk.keeper.decisions()?);
        let (mut entity, members) = desk.keeper.entity(&ledger, &record)?;
        decisions.retain(|own| members.contains(&own.left) || members.contains(&own.right));
        decisions.reverse();
        (entity["links"], entity["decisions"]) = (ledger.links_among(&members), json!(decisions));
        Ok(entity)
    })
    .await
}
