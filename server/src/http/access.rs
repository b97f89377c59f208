//! The role that each route needs.

use axum::http::Method;

use super::tokens::Role::{self, Admin, ReadOnly, Steward};

/// A `*` stands for one part of a path.
static ROUTES: [(Method, &str, Role); 27] = [
    (Method::GET, "/health", ReadOnly),
    (Method::GET, "/metrics", ReadOnly),
    (Method::GET, "/api/v1/store", ReadOnly),
    (Method::GET, "/api/v1/changes", ReadOnly),
    (Method::GET, "/api/v1/decisions", ReadOnly),
    (Method::GET, "/api/v1/entities/*", ReadOnly),
    (Method::GET, "/api/v1/sources/*/records/*", ReadOnly),
    (Method::POST, "/api/v1/sources/*/search", ReadOnly),
    (Method::POST, "/reconcile", ReadOnly),
    (Method::POST, "/review/pair", ReadOnly),
    (Method::POST, "/api/v1/decisions", Steward),
    (Method::POST, "/api/v1/splits", Steward),
    (Method::POST, "/api/v1/entities/*/corrections", Steward),
    (Method::DELETE, "/api/v1/entities/*/corrections/*", Steward),
    (Method::POST, "/review/decisions", Steward),
    (Method::POST, "/review/undo", Steward),
    (Method::POST, "/review/apply", Steward),
    (Method::POST, "/review/audit", Steward),
    (Method::POST, "/review/audit/answers", Steward),
    (Method::POST, "/api/v1/sources/*/records", Admin),
    (Method::DELETE, "/api/v1/sources/*/records/*", Admin),
    (Method::POST, "/api/v1/entities/*/erase", Admin),
    (Method::DELETE, "/api/v1/erasures/*", Admin),
    (Method::POST, "/api/v1/rebuild", Admin),
    (Method::GET, "/api/v1/verify", Admin),
    (Method::GET, "/api/v1/dump", Admin),
    (Method::GET, "/api/v1/tables/*", Admin),
];

/// Its name, which holds no key or id, and its role. Of the routes that are not listed, any role may only read.
pub(super) fn route(method: &Method, path: &str) -> (&'static str, &'static str, Role) {
    // A HEAD runs what the GET does.
    let method = if method == Method::HEAD { &Method::GET } else { method };
    let parts = || path.trim_end_matches('/').split('/');
    let fits = |pattern: &str| {
        pattern.split('/').count() == parts().count()
            && pattern.split('/').zip(parts()).all(|(own, part)| own == "*" || own == part)
    };
    match ROUTES.iter().find(|(own, pattern, _)| own == method && fits(pattern)) {
        Some((method, pattern, role)) => (method.as_str(), pattern, *role),
        None if method == Method::GET => ("GET", "other", ReadOnly),
        None => ("other", "other", Admin),
    }
}
