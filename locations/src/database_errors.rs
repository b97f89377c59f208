//! The errors of database drivers, in our words.

#[cfg(feature = "postgres")]
use itertools::Itertools;

use crate::Error;

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(format!("SQLite says: {error}"))
    }
}

#[cfg(feature = "postgres")]
impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            let message = causes.map(ToString::to_string).dedup().join(": ");
            let hint = message.contains("password missing").then(|| "put it in PGPASSWORD, or in the URL".to_owned());
            return Self { hint, ..Self::new(message) };
        };
        let remarks = refusal.detail().into_iter().chain(refusal.where_()).join("; ");
        Self {
            hint: Some(remarks).filter(|text| !text.is_empty()),
            ..Self::new(format!("PostgreSQL says: {}", refusal.message()))
        }
    }
}

#[cfg(feature = "mongodb")]
impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Self {
        match &*error.kind {
            mongodb::error::ErrorKind::Command(refusal) => Self::new(format!("MongoDB says: {}", refusal.message)),
            mongodb::error::ErrorKind::InsertMany(failure)
                if let Some(refusal) = failure.write_errors.iter().flatten().next() =>
            {
                Self::new(format!("MongoDB says: {}", refusal.message))
            }
            mongodb::error::ErrorKind::ServerSelection { message, .. } => {
                let cause = message.rsplit_once("Kind: ").and_then(|(_, cause)| cause.split(", labels").next());
                Self::new(format!("cannot reach the server: {}", cause.unwrap_or(message)))
            }
            other => Self::new(other),
        }
    }
}
