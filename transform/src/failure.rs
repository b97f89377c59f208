//! Errors as the core passes them around.

use arrow::error::ArrowError;
use hil_lang::{Diagnostic, Span};

pub type Result<T> = std::result::Result<T, Failure>;

/// Empty if its cause has been reported already.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Failure(pub Vec<Diagnostic>);

impl Failure {
    /// Points at `span`, unless a more exact place is known.
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        let Some(span) = span.into() else { return self };
        Self(self.0.into_iter().map(|diagnostic| diagnostic.at(span)).collect())
    }

    /// For what no script or data should be able to cause.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Diagnostic::error(format!("internal error: {cause}"))
            .hint("this is a fault in hil, not in your rules or data")
            .into()
    }
}

pub fn error(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::error(message).at(span)
}

pub fn fail<T>(diagnostic: Diagnostic) -> Result<T> {
    Err(diagnostic.into())
}

pub fn overflow(what: impl std::fmt::Display) -> Failure {
    Diagnostic::error(format!("{what} is too large for an integer"))
        .hint(format!("integers go up to {}; `number(…)` gives a value that is larger, and rounded", i64::MAX))
        .into()
}

/// Every value, or every error.
pub fn all<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut failure) = (Vec::new(), None);
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Failure(errors)) => failure.get_or_insert_with(Failure::default).0.extend(errors),
        }
    }
    failure.map_or(Ok(values), Err)
}

/// Every value, or the first error: rayon's own `collect` gives whichever is met first.
pub fn in_order<T: Send>(results: impl rayon::iter::ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Both values, or the errors of both.
pub fn both<A, B>(a: Result<A>, b: Result<B>) -> Result<(A, B)> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok((a, b)),
        (a, b) => Err(Failure(a.err().into_iter().chain(b.err()).flat_map(|failure| failure.0).collect())),
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(f, "{}", diagnostic.message))
    }
}

impl std::error::Error for Failure {}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Failure {
    /// An error of ours that has passed through another crate as its own, or else an internal one.
    pub fn unwrapped(cause: &(dyn std::error::Error + 'static)) -> Self {
        let own = |cause: &(dyn std::error::Error + 'static)| {
            cause.downcast_ref().cloned().or_else(|| Some(hil_storage::Error::wrapped_in(cause)?.into()))
        };
        std::iter::successors(Some(cause), |cause| cause.source())
            .find_map(own)
            .unwrap_or_else(|| Self::internal(cause))
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::unwrapped(&error)
    }
}

impl From<Failure> for ArrowError {
    fn from(failure: Failure) -> Self {
        Self::ExternalError(Box::new(failure))
    }
}

impl From<hil_storage::Error> for Failure {
    fn from(error: hil_storage::Error) -> Self {
        from_storage(&error, Diagnostic::error).into()
    }
}

impl From<hil_columns::Error> for Failure {
    fn from(error: hil_columns::Error) -> Self {
        hil_storage::Error::from(error).into()
    }
}

impl From<Failure> for Vec<Diagnostic> {
    fn from(failure: Failure) -> Self {
        itertools::Itertools::unique(failure.0.into_iter()).collect()
    }
}

pub fn from_storage(error: &hil_storage::Error, severity: fn(String) -> Diagnostic) -> Diagnostic {
    Diagnostic { hints: error.hint.iter().cloned().collect(), ..severity(error.to_string()) }
}

/// The operators explain the other variants themselves, since only they know the names involved.
impl From<hil_matcher::Error> for Failure {
    fn from(error: hil_matcher::Error) -> Self {
        match error {
            hil_matcher::Error::Fallback(cause) => Self::unwrapped(&*cause),
            hil_matcher::Error::Arrow(cause) => cause.into(),
            hil_matcher::Error::TooManyLinks => {
                Diagnostic::error(error.to_string()).hint("a rule holds for nearly every candidate; tighten it").into()
            }
            other => Self::internal(other),
        }
    }
}

impl From<hil_fusion::Error> for Failure {
    fn from(error: hil_fusion::Error) -> Self {
        match error {
            hil_fusion::Error::Cycle(_) => Diagnostic::error(error.to_string()).into(),
            other => Self::internal(other),
        }
    }
}
