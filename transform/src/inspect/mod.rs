//! Questions about a script that a run does not answer. Each gives plain data, and none changes a file.

mod check;
pub(crate) mod comparison;
mod doubts;
mod entities;
mod expect;
mod hearing;
mod keys;
mod overview;
mod pair;
mod profile;
mod records;
mod study;
mod terms;

use hil_lang::ast;
use hil_lang::{Diagnostic, Severity};
use itertools::Itertools;

use crate::failure::{Failure, Result, fail};
use crate::plan::Engine;
use crate::script::{Definition, Job, Script, Session, Sourced, with_errors_of};
pub use check::{Checked, Columns};
pub use comparison::{Attribute, ComparisonWeight, PairComparison};
pub use doubts::Doubt;
pub use entities::{Origin, Story};
pub(crate) use expect::observation;
pub use hearing::{Fate, Hearing, KeyOutcome, Outcome, Weight};
pub use hil_matcher::blocking::Block;
pub use keys::{Blocking, KeyCount};
pub(crate) use overview::overview;
pub use overview::{EntityOverview, LinkOverview, Note, Overview, Report, Scale};
pub use pair::{Bond, Explanation, Obstacle, Tie, Traced};
pub use profile::{ColumnProfile, SourceProfile};
pub use records::{Cells, Record, RecordId};
pub use study::{StudiedLink, StudiedPair};
pub use terms::Term;

/// An answer with the warnings on the way to it, or else every error.
pub type Found<T> = std::result::Result<(T, Vec<Diagnostic>), Vec<Diagnostic>>;

impl Script {
    /// Checks the whole script, and then gives `question` a session that computes what it asks for.
    fn inspect<T: Send>(&self, job: &Job, question: impl FnOnce(&Session) -> Result<T> + Send) -> Found<T> {
        if !self.errors().is_empty() {
            return Err(self.errors().to_vec());
        }
        let answer = |engine: &Engine| {
            if self.is_pig {
                return fail(Diagnostic::error("this needs a rule file, and a Pig script is not one"));
            }
            let sourced = Sourced::default();
            let checker = Session::new(self, job, None, &sourced, None);
            with_errors_of(&checker, self.check(&checker, job, 0))?;
            let session = Session::new(self, job, Some(engine), &sourced, None);
            let answer = with_errors_of(&session, question(&session))?;
            Ok((answer, in_order([checker.diagnostics.take(), warnings(&session)].concat())))
        };
        Engine::run(job.thread_count(), &job.memory, true, answer).flatten().map_err(|Failure(all)| in_order(all))
    }

    fn links(&self) -> impl Iterator<Item = &ast::Link> {
        self.definitions.values().filter_map(|(_, definition)| match definition {
            Definition::Link(link) => Some(&**link),
            _ => None,
        })
    }
}

/// A run would try both answers to an open question. Here it has had its first.
fn warnings(session: &Session) -> Vec<Diagnostic> {
    let guessed = session.facts.guessed.take().into_iter().map(|question| question.doubt());
    let own = session.diagnostics.take().into_iter().filter(|own| own.severity == Severity::Warning);
    own.chain(session.facts.tally.warnings()).chain(guessed).collect()
}

fn in_order(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.into_iter().unique().sorted_by_key(|own| (own.severity, own.span)).collect()
}
