//! What a monitor asks: whether the server works, and its figures in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hil_master_data::{Result, Status, Store};
use serde_json::json;

use super::{access, answer, blocking};

pub(crate) const HEALTH: &str = "/health";

/// In seconds.
const BUCKETS: [f64; 11] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 10.0, f64::INFINITY];

#[derive(Default)]
struct RouteFigures {
    by_status: BTreeMap<u16, u64>,
    /// How many took at most each of the [`BUCKETS`].
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

/// By method and route.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<(&'static str, &'static str), RouteFigures>>);

pub(crate) async fn measure(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let ((method, route, _), started) = (access::route(request.method(), request.uri().path()), Instant::now());
    let (response, seconds) = (next.run(request).await, started.elapsed().as_secs_f64());
    let mut all = metrics.0.lock().unwrap_or_else(PoisonError::into_inner);
    let figures = all.entry((method, route)).or_default();
    *figures.by_status.entry(response.status().as_u16()).or_default() += 1;
    figures.within.iter_mut().zip(BUCKETS).for_each(|(count, most)| *count += u64::from(seconds <= most));
    figures.seconds += seconds;
    response
}

pub(crate) fn routes(metrics: Arc<Metrics>, store: Option<Store>) -> Router {
    let is_healthy = |store: &Option<Store>| {
        store.iter().try_for_each(|store| store.status().map(drop)).map(|()| json!({"status": "ok"}))
    };
    let figures = async move |State(store): State<Option<Store>>| {
        let text = blocking(move || metrics.text(store.as_ref())).await;
        text.map(|text| ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
    };
    Router::new()
        .route(HEALTH, get(move |State(store)| answer(store, is_healthy)))
        .route("/metrics", get(figures))
        .with_state(store)
}

impl Metrics {
    fn text(&self, store: Option<&Store>) -> Result<String> {
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
            let _ = writeln!(text, "# HELP hil_{name} {help}\n# TYPE hil_{name} {kind}");
            samples.iter().for_each(|(rest, value)| _ = writeln!(text, "hil_{name}{rest} {value}"));
        };
        if let Some(store) = store {
            let (Status { records, entities, cursor, .. }, alone) =
                (store.status()?, |value: u64| vec![(String::new(), value as f64)]);
            family("records", "gauge", "Records in the store.", alone(records));
            family("entities", "gauge", "Entities in the store.", alone(entities));
            family("events_total", "counter", "Events in the change feed.", alone(cursor));
            family(
                "store_bytes",
                "gauge",
                "What the store takes on disk.",
                store.bytes_on_disk().map(alone).unwrap_or_default(),
            );
        }
        let (mut counts, mut times) = (Vec::new(), Vec::new());
        for ((method, route), figures) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let labels = format!(r#"method="{method}",route="{route}""#);
            counts.extend(
                figures
                    .by_status
                    .iter()
                    .map(|(status, &count)| (format!(r#"{{{labels},status="{status}"}}"#), count as f64)),
            );
            for (most, count) in BUCKETS.into_iter().zip(figures.within) {
                let most = if most.is_finite() { most.to_string() } else { "+Inf".to_owned() };
                times.push((format!(r#"_bucket{{{labels},le="{most}"}}"#), count as f64));
            }
            times.push((format!("_sum{{{labels}}}"), figures.seconds));
            times.push((format!("_count{{{labels}}}"), figures.within[BUCKETS.len() - 1] as f64));
        }
        family("http_requests_total", "counter", "Requests that have been answered.", counts);
        family("http_request_duration_seconds", "histogram", "How long they took.", times);
        Ok(text)
    }
}
