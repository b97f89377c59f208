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

use super::access;
use super::problem::Problem;
use super::tokens::{Caller, Role, Tokens};

pub(crate) struct Guard {
    tokens: Tokens,
    /// Whether a request needs no token.
    is_public: fn(&Request) -> bool,
    origins: Vec<String>,
    /// Whether those may ask for a path.
    is_shared: fn(&str) -> bool,
}

impl Guard {
    pub fn new(tokens: Tokens, is_public: fn(&Request) -> bool) -> Self {
        Self { tokens, is_public, origins: Vec::new(), is_shared: |_| false }
    }

    pub fn sharing(self, origins: Vec<String>, is_shared: fn(&str) -> bool) -> Self {
        Self { origins, is_shared, ..self }
    }

    pub fn has_token(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// The origin of a request, if it is another site's that may make it.
    fn guest(&self, path: &str, headers: &HeaderMap) -> Option<HeaderValue> {
        let is_named = |origin: &&HeaderValue| self.origins.iter().any(|named| named.as_bytes() == origin.as_bytes());
        headers.get(header::ORIGIN).filter(is_named).filter(|_| (self.is_shared)(path)).cloned()
    }

    fn check(&self, request: &Request) -> Result<Caller, Problem> {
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
        if self.tokens.is_empty() {
            // Another site can point its own name at this machine.
            let refusal = Problem::new(
                StatusCode::FORBIDDEN,
                "this server answers to `localhost` and to loopback addresses only",
            );
            return if is_loopback(host) {
                Ok(Caller { name: None, role: Role::Admin })
            } else {
                Err(refusal.hint("under another name it needs a token"))
            };
        }
        let given = text(header::AUTHORIZATION).and_then(|given| given.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).unwrap_or_default().1;
        let (.., needed) = access::route(request.method(), path);
        match self.tokens.caller(given.trim()) {
            Some(caller) if caller.role >= needed => Ok(caller.clone()),
            Some(Caller { role, .. }) => {
                let refusal =
                    format!("this needs the role {}, and your token has the role {}", needed.name(), role.name());
                Err(Problem::new(StatusCode::FORBIDDEN, refusal))
            }
            None if (self.is_public)(request) => Ok(Caller { name: None, role: Role::ReadOnly }),
            None => Err(Problem::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong")
                .hint("send `Authorization: Bearer TOKEN`")),
        }
    }
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub(crate) async fn admit(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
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
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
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
