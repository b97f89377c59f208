//! The server: the review page, a store over JSON, and reconciliation. `openapi.json` describes the store's routes, which are kept for ever.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use hil_master_data::Store;
use hil_transform::Packs;

use crate::http::guard::{self, Guard};
use crate::http::metrics::{self, Metrics};
use crate::http::problem::Problem;
use crate::http::tokens::Tokens;
use crate::http::{MAX_BODY_BYTES, api, connections};
use crate::reconcile;
use crate::review::{self, Folder, Review, StoreReview};

/// How long a client may take over the head of a request, and then to start on its body.
const PATIENCE: Duration = Duration::from_secs(15);

/// Requests past these wait their turn. Changes that wait for a long one count among them, and must leave room for reads.
const MOST_AT_WORK: usize = 512;

pub enum Served {
    /// With the origins of other sites that may reconcile against it.
    Store(Store, Vec<String>),
    Folder(Folder),
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
}

impl Server {
    /// If there are `tokens`, each request for data must have one.
    pub fn bind(address: SocketAddr, tokens: Tokens) -> Result<Self, String> {
        let guard = Guard::new(tokens, |request| {
            let path = request.uri().path();
            review::is_asset(path) || path == metrics::HEALTH || reconcile::asks_for_manifest(request)
        });
        let bound = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            bound.map_err(|cause| format!("cannot listen on {address}: {}", hil_storage::Error::from(cause)))?;
        Ok(Self { listener, address, guard })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Until the process ends. The page calls it `name`.
    pub fn run(self, name: String, served: Served, packs: Packs) -> io::Result<()> {
        let (mut guard, figures) = (self.guard, Arc::new(Metrics::default()));
        let monitoring = metrics::routes(
            figures.clone(),
            if let Served::Store(store, _) = &served { Some(store.clone()) } else { None },
        );
        let (routes, hint) = match served {
            Served::Store(store, origins) => {
                let reconciling =
                    reconcile::routes(name.clone(), store.clone(), packs, origins.clone(), guard.has_token());
                guard = guard.sharing(origins, reconcile::is_route);
                let routes = review::routes(Review::new(name, StoreReview::new(store.clone())))
                    .merge(api::routes(store))
                    .merge(reconciling);
                (routes, "`/openapi.json` describes the routes, and `/reconcile` is the reconciliation service")
            }
            Served::Folder(folder) => (
                review::routes(Review::new(name, folder)),
                "on an output folder there is only the review page; the API needs a store",
            ),
        };
        let routes = routes
            .merge(monitoring)
            .fallback(async move || Problem::new(StatusCode::NOT_FOUND, "there is no such route").hint(hint))
            .method_not_allowed_fallback(async move || {
                Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method").hint(hint)
            })
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
        let routes = routes
            .layer(from_fn_with_state(Arc::new(guard), guard::admit))
            .layer(from_fn_with_state(figures, metrics::measure));
        let runtime =
            tokio::runtime::Builder::new_multi_thread().max_blocking_threads(MOST_AT_WORK).enable_all().build()?;
        runtime.block_on(connections::serve(self.listener, routes, PATIENCE))
    }
}
