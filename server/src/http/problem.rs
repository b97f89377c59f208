//! Every refusal has one shape: a status, and `errors` with their texts and hints.

use axum::Json;
use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hil_lang::Diagnostic;
use hil_master_data::ErrorKind;
use serde_json::{Value, json};

use super::MAX_BODY_BYTES;

pub(crate) struct Problem(StatusCode, Vec<Diagnostic>);

pub(crate) fn messages_json(messages: &[Diagnostic]) -> Value {
    messages.iter().map(|message| json!({"text": message.message, "hints": message.hints})).collect()
}

impl Problem {
    pub fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self(status, vec![Diagnostic::error(text)])
    }

    pub fn hint(self, hint: &str) -> Self {
        Self(self.0, self.1.into_iter().map(|error| error.hint(hint)).collect())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"errors": messages_json(&self.1)}))).into_response()
    }
}

impl From<hil_master_data::Error> for Problem {
    fn from(error: hil_master_data::Error) -> Self {
        let status = match error.kind {
            ErrorKind::Input => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.diagnostics)
    }
}

impl From<JsonRejection> for Problem {
    fn from(rejection: JsonRejection) -> Self {
        match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Self::new(status, format!("a request may have {} MiB at most", MAX_BODY_BYTES >> 20))
                    .hint("send the records in several parts")
            }
            status @ StatusCode::UNSUPPORTED_MEDIA_TYPE => Self::new(status, rejection.body_text()),
            _ => Self::new(StatusCode::BAD_REQUEST, rejection.body_text()),
        }
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for Problem {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}
