//! What is wrong, where, and what to do about it.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

use crate::secret::masked;
use crate::{Sources, Span, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Option<Span>,
    pub message: String,
    pub hints: Vec<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, span: None, message: masked(&message.into()), hints: Vec::new() }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Points at `span`, unless a more exact place is already known.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(masked(&hint.into()));
        self
    }

    /// Suggests the known name nearest to `wrong`, or else lists the names if they are few.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, wrong: &str, known: impl IntoIterator<Item = S>) -> Self {
        const FEW: usize = 20;
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        match names::nearest(wrong, &known) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None if known.is_empty() || known.len() > FEW => self,
            None => self.hint(format!("the choices are `{}`", known.join("`, `"))),
        }
    }

    /// The message with its file, line, marked excerpt and hints.
    pub fn render(&self, sources: &Sources) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = self.span.filter(|span| sources.text(span.file).get(span.range()).is_some()) {
            let snippet =
                Snippet::source(with_line_feeds(&masked(sources.text(span.file)))).path(sources.name(span.file));
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.range())));
        }
        let group = group.elements(self.hints.iter().map(|hint| Level::HELP.message(hint)));
        // With no excerpt, the margin that would lead to one is only noise.
        let text = Renderer::plain().render(&[group]);
        if self.span.is_some() { text } else { text.replacen("\n |\n", "\n", 1).replace("\n = help: ", "\n  = help: ") }
    }
}

/// The renderer takes no bare carriage return for a line end. Every offset stays as it is.
fn with_line_feeds(text: &str) -> String {
    text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}
