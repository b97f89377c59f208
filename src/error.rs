//! Errors and warnings as callers see them.

use std::fmt;

use hil_lang::{Diagnostic, Sources};

use crate::ErrorKind;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// One error or warning. It displays with its file, line, a marked excerpt and hints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    text: String,
    hints: Vec<String>,
    position: Option<(String, usize)>,
    rendered: String,
}

impl Message {
    pub(crate) fn new(diagnostic: &Diagnostic, sources: &Sources) -> Self {
        let position = diagnostic.span.map(|span| sources.position(span)).map(|(file, line)| (file.to_owned(), line));
        Self {
            text: diagnostic.message.clone(),
            hints: diagnostic.hints.clone(),
            position,
            rendered: diagnostic.render(sources),
        }
    }

    /// What is wrong, in one sentence.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What to do about it.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    /// The rule file and the line, from 1, that this is about, if any.
    pub fn position(&self) -> Option<(&str, usize)> {
        self.position.as_ref().map(|(file, line)| (file.as_str(), *line))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

/// Why something could not be done: every mistake that was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    messages: Vec<Message>,
}

impl Error {
    pub(crate) fn new(diagnostics: &[Diagnostic], sources: &Sources) -> Self {
        let messages = diagnostics.iter().map(|diagnostic| Message::new(diagnostic, sources)).collect();
        Self { kind: hil_master_data::kind_of(diagnostics), messages }
    }

    pub(crate) fn of_store(error: hil_master_data::Error) -> Self {
        Self { kind: error.kind, ..Self::new(&error.diagnostics, &error.sources.unwrap_or_default()) }
    }

    pub(crate) fn of_file(error: hil_storage::Error) -> Self {
        Self::plain(hil_transform::from_storage(&error, Diagnostic::error))
    }

    pub(crate) fn plain(diagnostic: Diagnostic) -> Self {
        Self::new(&[diagnostic], &Sources::default())
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The mistakes, in the order of the rule file.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 20;
        for (place, message) in self.messages.iter().take(SHOWN).enumerate() {
            write!(f, "{}{message}", if place == 0 { "" } else { "\n\n" })?;
        }
        match self.messages.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\n… and {more} more"),
        }
    }
}

impl std::error::Error for Error {}
