//! The parts of a request that several routes take, and how their work is done.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRef, FromRequest, FromRequestParts, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hil_master_data::{Author, Error, RecordId, Rows, Store};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::problem::Problem;
use super::tokens::Caller;

pub(crate) type Answer = Result<Response, Problem>;
pub(crate) type Body<T> = Result<Json<T>, JsonRejection>;

/// The work blocks, so it is done on a thread for that.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Problem> {
    Ok(tokio::task::spawn_blocking(work)
        .await
        .map_err(|cause| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))??)
}

pub(crate) async fn answer<S: Send + 'static, T: Serialize>(
    state: S,
    work: impl FnOnce(&S) -> Result<T, Error> + Send + 'static,
) -> Answer {
    blocking(move || work(&state).map(|value| Json(value).into_response())).await
}

/// What the query of any change may say.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    by: Option<String>,
    reason: Option<String>,
    dry_run: Option<Flag>,
    snapshot: Option<Flag>,
    force: Option<Flag>,
    seen_at: Option<u64>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Flag {
    #[serde(alias = "1", alias = "", alias = "True")]
    True,
    #[serde(alias = "0", alias = "False")]
    False,
}

/// A handle to the store that makes changes as the request says.
pub(super) struct Changing {
    pub store: Store,
    pub is_snapshot: bool,
    pub is_forced: bool,
    has_named_token: bool,
}

impl<S: Sync> FromRequestParts<S> for Changing
where
    Store: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(Options { by, reason, dry_run, snapshot, force, seen_at }) = Query::try_from_uri(&parts.uri)?;
        let (mut store, name) =
            (Store::from_ref(state), parts.extensions.get::<Caller>().and_then(|caller| caller.name.clone()));
        let [is_dry_run, is_snapshot, is_forced] = [dry_run, snapshot, force].map(|flag| flag == Some(Flag::True));
        (store.is_dry_run, store.seen_at) = (is_dry_run, seen_at);
        store.author = Author { by: name.clone().or(by), reason };
        Ok(Self { store, is_snapshot, is_forced, has_named_token: name.is_some() })
    }
}

impl Changing {
    /// With what a body says. The name of a token counts before any other.
    pub fn signed(mut self, by: Option<String>, reason: Option<String>) -> Store {
        let Author { by: own_by, reason: own_reason } = std::mem::take(&mut self.store.author);
        self.store.author =
            Author { by: by.filter(|_| !self.has_named_token).or(own_by), reason: reason.or(own_reason) };
        self.store
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a record is `source:key`, or an object with `source` and `key`")]
pub(super) enum RecordName {
    Parts(RecordId),
    Text(String),
}

impl RecordName {
    pub fn of(self, store: &Store) -> Result<RecordId, Error> {
        match self {
            Self::Parts(record) => Ok(record),
            Self::Text(text) => store.parse_record(&text),
        }
    }
}

pub(super) enum Records {
    /// As it was sent, so that long numbers keep their digits.
    Json(Box<RawValue>),
    Csv(Bytes),
}

impl<S: Send + Sync> FromRequest<S> for Records {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if kind.split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("text/csv")) {
            return Ok(Self::Csv(Bytes::from_request(request, state).await.map_err(JsonRejection::from)?));
        }
        match Json::from_request(request, state).await {
            Ok(Json(records)) => Ok(Self::Json(records)),
            Err(rejection @ JsonRejection::MissingJsonContentType(_)) => {
                Err(Problem::from(rejection).hint("or `text/csv`"))
            }
            Err(rejection) => Err(rejection.into()),
        }
    }
}

impl Records {
    pub fn with<T>(&self, work: impl FnOnce(Rows) -> Result<T, Error>) -> Result<T, Error> {
        const NAME: &str = "the request";
        match self {
            Self::Json(text) => work(Rows::Table(&hil_storage::json::parse(text.get()).map_err(Error::of_file)?, NAME)),
            Self::Csv(bytes) => work(Rows::Csv(bytes, NAME)),
        }
    }
}
