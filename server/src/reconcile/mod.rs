//! The Reconciliation Service API, version 0.2, by which OpenRefine and others look rows up in a store. It only reads.

mod catalog;
mod extend;
mod query;
mod suggest;

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use catalog::Catalog;
use hil_master_data::{Result, Store};
use hil_transform::Packs;
use maud::{DOCTYPE, html};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::http::problem::Problem;
use crate::http::{Answer, answer, blocking};

pub(crate) const PATH: &str = "/reconcile";

/// The most queries in one request, and the most entities to extend.
const MOST_QUERIES: usize = 100;
const MOST_EXTENDED: usize = 10_000;

pub(crate) struct Service {
    name: String,
    catalog: Catalog,
    /// The origins whose pages may show a preview in a frame.
    origins: Vec<String>,
    needs_token: bool,
}

type Shared = State<Arc<Service>>;
type Params<T> = std::result::Result<Query<T>, QueryRejection>;

pub(crate) fn is_route(path: &str) -> bool {
    path.strip_prefix(PATH).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// It holds no records, and is where a client learns that it needs a token.
pub(crate) fn asks_for_manifest(request: &Request) -> bool {
    request.method() == Method::GET
        && request.uri().path().trim_end_matches('/') == PATH
        && request.uri().query().is_none()
}

pub(crate) fn routes(name: String, store: Store, packs: Packs, origins: Vec<String>, needs_token: bool) -> Router {
    let service = Service { name, catalog: Catalog::new(store, packs), origins, needs_token };
    let endpoint = get(by_get).post(by_post);
    Router::new()
        .route(PATH, endpoint.clone())
        .route(&format!("{PATH}/"), endpoint)
        .route(&format!("{PATH}/preview"), get(preview))
        .route(&format!("{PATH}/properties"), get(extend::propose))
        .route(&format!("{PATH}/suggest/entity"), get(suggest::entities))
        .route(&format!("{PATH}/suggest/property"), get(suggest::properties))
        .route(&format!("{PATH}/suggest/type"), get(suggest::types))
        .with_state(Arc::new(service))
}

/// Each is JSON.
#[derive(Deserialize)]
struct Asked {
    queries: Option<String>,
    extend: Option<String>,
}

async fn by_get(State(service): Shared, headers: HeaderMap, asked: Params<Asked>) -> Answer {
    match asked?.0 {
        Asked { queries: None, extend: None } => answer(service, move |service| service.manifest(&headers)).await,
        asked => serve(service, asked).await,
    }
}

async fn by_post(
    State(service): Shared,
    in_url: Params<Asked>,
    body: std::result::Result<Bytes, BytesRejection>,
) -> Answer {
    let body = body.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?;
    let (Query(in_url), form): (_, Asked) = (in_url?, serde_urlencoded::from_bytes(&body).map_err(refused)?);
    serve(service, Asked { queries: form.queries.or(in_url.queries), extend: form.extend.or(in_url.extend) }).await
}

async fn serve(service: Arc<Service>, asked: Asked) -> Answer {
    let too_many = |most: usize, what: &str| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a request may have {most} {what} at most"))
    };
    match asked {
        Asked { queries: Some(queries), extend: None } => match parsed::<query::Batch>("queries", &queries)? {
            batch if batch.len() > MOST_QUERIES => Err(too_many(MOST_QUERIES, "queries")),
            batch => answer(service, |service| query::results(&service.catalog, batch)).await,
        },
        Asked { queries: None, extend: Some(extend) } => match parsed::<extend::Request>("extend", &extend)? {
            request if request.ids.len() > MOST_EXTENDED => Err(too_many(MOST_EXTENDED, "ids")),
            request => answer(service, |service| extend::rows(&service.catalog, request)).await,
        },
        _ => Err(refused("send a form with either `queries` or `extend`")),
    }
}

fn refused(cause: impl ToString) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, cause.to_string())
}

fn parsed<T: DeserializeOwned>(field: &str, json: &str) -> std::result::Result<T, Problem> {
    serde_json::from_str(json).map_err(|cause| refused(format!("`{field}` is not as the protocol has it: {cause}")))
}

impl Service {
    fn manifest(&self, headers: &HeaderMap) -> Result<Value> {
        let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let scheme = if text("x-forwarded-proto") == Some("https") { "https" } else { "http" };
        let url = format!("{scheme}://{}{PATH}", text("host").unwrap_or("localhost"));
        let (preview, at) =
            (format!("{url}/preview?id={{{{id}}}}"), |path: &str| json!({"service_url": url, "service_path": path}));
        let mut manifest = json!({
            "versions": ["0.2"],
            "name": format!("{} (hil)", self.name),
            "serviceVersion": env!("CARGO_PKG_VERSION"),
            "identifierSpace": format!("{url}/preview?id="),
            "schemaSpace": format!("{url}/properties"),
            "defaultTypes": self.catalog.types()?,
            "batchSize": MOST_QUERIES,
            "view": {"url": preview},
            "preview": {"url": preview, "width": 430, "height": 300},
            "suggest": {"entity": at("/suggest/entity"), "property": at("/suggest/property"), "type": at("/suggest/type")},
            "extend": {"propose_properties": at("/properties"), "property_settings": []},
        });
        if self.needs_token {
            manifest["authentication"] = json!({"type": "apiKey", "in": "header", "name": "Authorization"});
        }
        Ok(manifest)
    }
}

#[derive(Deserialize)]
struct Previewed {
    id: String,
}

/// `maud` escapes all that goes into it, and the policy lets nothing run.
async fn preview(State(service): Shared, asked: Params<Previewed>) -> Answer {
    let Query(Previewed { id }) = asked?;
    let policy =
        format!("default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self' {}", service.origins.join(" "));
    let missing = Problem::new(StatusCode::NOT_FOUND, format!("the store has no entity `{id}`"));
    let entry = blocking(move || service.catalog.find(&id)).await?.ok_or(missing)?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                title { (entry.name) }
                style { "body { font: 13px system-ui, sans-serif; margin: 8px; overflow-wrap: anywhere } h1 { font-size: 15px; margin: 0 0 6px } th { color: #555; font-weight: normal; padding-right: 10px; text-align: left; vertical-align: top }" }
            }
            body {
                h1 { bdi { (entry.name) } }
                table { @for (column, value) in entry.texts() { tr { th { (column) } td { bdi { (value) } } } } }
            }
        }
    };
    Ok(([(header::CONTENT_SECURITY_POLICY, policy.trim_end())], Html(page.into_string())).into_response())
}
