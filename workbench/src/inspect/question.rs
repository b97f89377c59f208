//! What every question starts with.

use hil_lang::Diagnostic;
use hil_runner::{Job, PreparedScript, Session, Workspace};
use hil_transform::failure::{Failure, Result, fail};
use itertools::Itertools;

/// An answer with the warnings on the way to it, or else every error.
pub type Found<T> = std::result::Result<(T, Vec<Diagnostic>), Vec<Diagnostic>>;

/// Checks the whole script, and then gives `question` a session that computes what it asks for.
pub(super) fn inspect<T: Send>(
    script: &PreparedScript,
    job: &Job,
    question: impl FnOnce(&Session) -> Result<T> + Send,
) -> Found<T> {
    if !script.errors().is_empty() {
        return Err(script.errors().to_vec());
    }
    let answer = || {
        if script.is_pig {
            return fail(Diagnostic::error("this needs a rule file, and a Pig script is not one"));
        }
        let workspace = Workspace::new(job);
        let session = script.session(&workspace);
        session.check()?;
        Ok((session.with_errors(question(&session))?, sorted(warnings(&session))))
    };
    job.on_threads(answer).map_err(|Failure(errors)| sorted(errors))
}

/// A run would try both readings of an ambiguous column. Here it has had its first.
pub(super) fn warnings(session: &Session) -> Vec<Diagnostic> {
    session.warnings().into_iter().chain(session.guesses().iter().map(|(ambiguity, _)| ambiguity.warning())).collect()
}

pub(super) fn sorted(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.into_iter().unique().sorted_by_key(|diagnostic| (diagnostic.severity, diagnostic.span)).collect()
}
