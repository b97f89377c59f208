//! The page's assets and its own routes, which change with it.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use hil_lang::Diagnostic;
use hil_master_data::{Author, Error, ErrorKind, RecordId, Result};
use serde::Deserialize;
use serde_json::json;

use super::{Folder, Review, Signature};
use crate::http::tokens::Caller;
use crate::http::{Answer, Body, answer};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const ASSETS: [(&str, &str, &str); 15] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/page/api.js", SCRIPT, include_str!("page/api.js")),
    ("/page/app.js", SCRIPT, include_str!("page/app.js")),
    ("/page/audit.js", SCRIPT, include_str!("page/audit.js")),
    ("/page/compare.js", SCRIPT, include_str!("page/compare.js")),
    ("/page/corrections.js", SCRIPT, include_str!("page/corrections.js")),
    ("/page/decisions.js", SCRIPT, include_str!("page/decisions.js")),
    ("/page/elements.js", SCRIPT, include_str!("page/elements.js")),
    ("/page/entities.js", SCRIPT, include_str!("page/entities.js")),
    ("/page/review.js", SCRIPT, include_str!("page/review.js")),
    ("/page/steward.js", SCRIPT, include_str!("page/steward.js")),
    ("/page/suspects.js", SCRIPT, include_str!("page/suspects.js")),
    ("/page/teaching.js", SCRIPT, include_str!("page/teaching.js")),
    ("/page/work.js", SCRIPT, include_str!("page/work.js")),
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const MOST_AUDITED: usize = 10_000;

type Shared = State<Arc<Review>>;
type Asked<T> = std::result::Result<Query<T>, QueryRejection>;

/// These hold no data, and a browser cannot send a token for them.
pub(crate) fn is_asset(path: &str) -> bool {
    ASSETS.iter().any(|(known, ..)| *known == path)
}

pub(crate) fn routes(review: Review) -> Router {
    let with_asset = |router: Router<_>, (path, kind, text)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], text)))
    };
    ASSETS
        .into_iter()
        .fold(Router::new(), with_asset)
        .route("/review/summary", get(summary))
        .route("/review/queue", get(queue))
        .route("/review/preview", get(|State(review): Shared| answer(review, |review| review.preview(folder(review)?))))
        .route("/review/pair", post(pair))
        .route(
            "/review/decisions",
            get(|State(review): Shared| answer(review, |review| review.decisions())).post(decide),
        )
        .route("/review/undo", post(undo))
        .route("/review/search", get(search))
        .route("/review/entity", get(entity))
        .route("/review/suspects", get(|State(review): Shared| answer(review, |review| review.suspects())))
        .route("/review/apply", post(apply))
        .route(
            "/review/audit",
            get(|State(review): Shared| answer(review, |review| review.audit(folder(review)?))).post(draw),
        )
        .route("/review/audit/answers", post(answer_audit))
        .with_state(Arc::new(review))
}

fn folder(review: &Review) -> Result<&Folder> {
    let error = || Error::new(ErrorKind::NotFound, Diagnostic::error("this needs an output folder, and not a store"));
    review.backend.as_folder().ok_or_else(error)
}

async fn summary(State(review): Shared, Extension(caller): Extension<Caller>) -> Answer {
    answer(review, move |review| {
        let mut summary = review.summary()?;
        summary["caller"] = json!(caller);
        Ok(summary)
    })
    .await
}

#[derive(Deserialize)]
struct Offset {
    #[serde(default)]
    offset: usize,
}

async fn queue(State(review): Shared, asked: Asked<Offset>) -> Answer {
    let Query(Offset { offset }) = asked?;
    answer(review, move |review| review.queue(offset)).await
}

async fn pair(State(review): Shared, body: Body<[RecordId; 2]>) -> Answer {
    let Json(pair) = body?;
    answer(review, move |review| review.pair(&pair)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `pairs` and `same`")]
struct Action {
    pairs: Vec<[RecordId; 2]>,
    same: bool,
    /// In an undo, the number that the decision was given.
    action: Option<u64>,
    by: Option<String>,
    reason: Option<String>,
    seen_at: Option<u64>,
}

impl Action {
    /// The name of a token counts before any other.
    fn signature(&self, caller: Caller) -> Signature {
        Signature {
            author: Author { by: caller.name.or(self.by.clone()), reason: self.reason.clone() },
            seen_at: self.seen_at,
        }
    }
}

async fn decide(State(review): Shared, Extension(caller): Extension<Caller>, body: Body<Action>) -> Answer {
    let Json(own) = body?;
    answer(review, move |review| Ok(json!({"action": review.decide(&own.pairs, own.same, own.signature(caller))?})))
        .await
}

async fn undo(State(review): Shared, Extension(caller): Extension<Caller>, body: Body<Action>) -> Answer {
    let Json(own) = body?;
    answer(review, move |review| {
        review.undo(&own.pairs, own.same, own.action, own.signature(caller)).map(|()| json!({}))
    })
    .await
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

async fn search(State(review): Shared, asked: Asked<Search>) -> Answer {
    let Query(Search { q }) = asked?;
    answer(review, move |review| review.search(&q)).await
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an entity is asked for by `id`, or by `source` and `key`")]
enum Which {
    Record(RecordId),
    Entity { id: String },
}

async fn entity(State(review): Shared, asked: Asked<Which>) -> Answer {
    let Query(which) = asked?;
    answer(review, move |review| match which {
        Which::Record(record) => review.entity(&record),
        Which::Entity { id } => review.entity(&review.first_record(&id)?),
    })
    .await
}

#[derive(Deserialize)]
struct Empty {}

/// It takes JSON as the others do, which no form on another site can send.
async fn apply(State(review): Shared, body: Body<Empty>) -> Answer {
    let Json(Empty {}) = body?;
    answer(review, |review| {
        let before = review.tables()?.clusters.members.len();
        let is_learned = folder(review)?.apply()?;
        Ok(json!({"is_learned": is_learned, "before": before, "after": review.tables()?.clusters.members.len()}))
    })
    .await
}

#[derive(Deserialize)]
struct Size {
    size: usize,
}

async fn draw(State(review): Shared, body: Body<Size>) -> Answer {
    let Json(Size { size }) = body?;
    answer(review, move |review| review.draw_audit(folder(review)?, size.clamp(1, MOST_AUDITED))).await
}

#[derive(Deserialize)]
struct AuditAnswer {
    pair: [RecordId; 2],
    same: Option<bool>,
}

async fn answer_audit(State(review): Shared, body: Body<AuditAnswer>) -> Answer {
    let Json(AuditAnswer { pair, same }) = body?;
    answer(review, move |review| review.answer_audit(folder(review)?, &pair, same)).await
}
