//! A store over HTTP and JSON. `openapi.json` describes the routes, which are kept for ever.

mod api;
mod guard;
mod problem;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use guard::Guard;
use hil_master_data::Store;
pub use problem::messages_json;

const MAX_BODY_BYTES: usize = 16 << 20;

/// Requests past these wait their turn.
const MOST_AT_WORK: usize = 64;

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
}

impl Server {
    /// With a `token`, every request must have it.
    pub fn bind(address: SocketAddr, token: Option<String>) -> Result<Self, String> {
        let guard = Guard::new(token)?;
        let bound = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            bound.map_err(|cause| format!("cannot listen on {address}: {}", hil_storage::Error::from(cause)))?;
        Ok(Self { listener, address, guard })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Until the process ends.
    pub fn run(self, store: Store) -> io::Result<()> {
        let routes = api::routes(store).layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
        let routes = routes.layer(from_fn_with_state(Arc::new(self.guard), guard::admit));
        let runtime =
            tokio::runtime::Builder::new_multi_thread().max_blocking_threads(MOST_AT_WORK).enable_all().build()?;
        self.listener.set_nonblocking(true)?;
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await })
    }
}
