//! Taking connections, and giving up on a request that does not arrive. `axum::serve` would wait for ever.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use futures::{StreamExt, stream};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::time::{Instant, timeout_at};

use super::problem::Problem;

/// A body earns a second more for this much of it.
const LEAST_BYTES_PER_SECOND: f64 = 8192.0;

pub(crate) async fn serve(listener: std::net::TcpListener, routes: Router, patience: Duration) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let mut listener = tokio::net::TcpListener::from_std(listener)?;
    let service = TowerToHyperService::new(routes.layer(from_fn_with_state(patience, limit_body)));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    loop {
        let (connection, _) = Listener::accept(&mut listener).await;
        tokio::spawn(http.serve_connection(TokioIo::new(connection), service.clone()));
    }
}

async fn limit_body(State(patience): State<Duration>, request: Request, next: Next) -> Response {
    let is_late = Arc::new(AtomicBool::new(false));
    let request = request.map(|body| {
        let start = (body.into_data_stream(), Instant::now() + patience, is_late.clone());
        Body::from_stream(stream::try_unfold(start, move |(mut pieces, deadline, is_late)| async move {
            let Ok(piece) = timeout_at(deadline, pieces.next()).await else {
                is_late.store(true, Relaxed);
                return Err(axum::Error::new("the body did not arrive"));
            };
            Ok(piece.transpose()?.map(|piece| {
                let earned = Duration::from_secs_f64(piece.len() as f64 / LEAST_BYTES_PER_SECOND);
                (piece, (pieces, (deadline + earned).min(Instant::now() + patience), is_late))
            }))
        }))
    });
    let response = next.run(request).await;
    match is_late.load(Relaxed) {
        true => {
            Problem::new(StatusCode::REQUEST_TIMEOUT, "the rest of the request did not arrive in time").into_response()
        }
        false => response,
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn a_request_that_is_half_sent_is_given_up() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, runtime) = (listener.local_addr().unwrap(), tokio::runtime::Runtime::new().unwrap());
        let routes = Router::new().route("/", axum::routing::post(async |body: String| body));
        runtime.spawn(serve(listener, routes, Duration::from_millis(500)));
        let answer = |request: &str| {
            let (mut connection, mut answer) = (std::net::TcpStream::connect(address).unwrap(), String::new());
            connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            connection.write_all(request.as_bytes()).unwrap();
            connection.read_to_string(&mut answer).expect("the server closes the connection");
            answer
        };
        assert_eq!(answer(""), "");
        assert_eq!(answer("POST / HTTP/1.1\r\nHost: loc"), "");
        assert!(answer("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf").starts_with("HTTP/1.1 408"));
        assert!(answer("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nwhole").ends_with("whole"));
    }
}
