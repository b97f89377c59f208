//! Who may ask: without a token, only this machine's programs, and no page of another site in its browser.
//!
//! The origins that are named get in too, but only to some routes.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::problem::Problem;

pub(crate) struct Guard {
    token: Option<String>,
    /// Whether a request needs no token.
    is_public: fn(&Request) -> bool,
    origins: Vec<String>,
    /// Whether those may ask for a path.
    is_shared: fn(&str) -> bool,
}

impl Guard {
    pub fn new(token: Option<String>, is_public: fn(&Request) -> bool) -> Result<Self, String> {
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err("a token goes in a header, so it must be ASCII with no spaces".to_owned());
        }
        Ok(Self { token, is_public, origins: Vec::new(), is_shared: |_| false })
    }

    pub fn sharing(self, origins: Vec<String>, is_shared: fn(&str) -> bool) -> Self {
        Self { origins, is_shared, ..self }
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// The origin of a request, if it is another site's that may make it.
    fn guest(&self, path: &str, headers: &HeaderMap) -> Option<HeaderValue> {
        let is_named = |origin: &&HeaderValue| self.origins.iter().any(|named| named.as_bytes() == origin.as_bytes());
        headers.get(header::ORIGIN).filter(is_named).filter(|_| (self.is_shared)(path)).cloned()
    }

    fn check(&self, request: &Request) -> Result<(), Problem> {
        let (path, headers) = (request.uri().path(), request.headers());
        let text = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let is_own = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, origin_host)| origin_host.eq_ignore_ascii_case(host))
        };
        if !text(header::ORIGIN).is_none_or(is_own) && self.guest(path, headers).is_none() {
            let refusal = Problem::new(StatusCode::FORBIDDEN, "requests from the pages of other sites are refused");
            let hint = format!(
                "`hil serve --allow-origin {}` lets that site reconcile",
                text(header::ORIGIN).unwrap_or_default()
            );
            return Err(if (self.is_shared)(path) { refusal.hint(&hint) } else { refusal });
        }
        let Some(token) = &self.token else {
            // Another site can point its own name at this machine.
            let refusal = Problem::new(
                StatusCode::FORBIDDEN,
                "this server answers to `localhost` and to loopback addresses only",
            );
            return if is_loopback(host) { Ok(()) } else { Err(refusal.hint("under another name it needs a token")) };
        };
        let given = text(header::AUTHORIZATION).and_then(|given| given.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).unwrap_or_default().1;
        if (self.is_public)(request) || given.trim().as_bytes().ct_eq(token.as_bytes()).into() {
            return Ok(());
        }
        Err(Problem::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong")
            .hint("send `Authorization: Bearer TOKEN`"))
    }
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub(crate) async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let guest = guard.guest(request.uri().path(), request.headers());
    let mut response = match guard.check(&request) {
        // A browser asks first whether it may send a token, and does so without one.
        _ if guest.is_some() && request.method() == Method::OPTIONS => {
            let allowed = [
                (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
                (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
            ];
            (StatusCode::NO_CONTENT, allowed).into_response()
        }
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().extend(guest.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    let challenge = (response.status() == StatusCode::UNAUTHORIZED).then_some((header::WWW_AUTHENTICATE, "Bearer"));
    for (name, value) in
        [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")].into_iter().chain(challenge)
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
