//! Taking the words of a short text one by one, for Hive's types and for conditions on its partitions.

use std::iter::Peekable;

use regex::{Matches, Regex};

use crate::{Error, Result};

pub struct Tokens<'a> {
    rest: Peekable<Matches<'static, 'a>>,
    /// For errors: what the text is, and how to write one.
    subject: &'static str,
    hint: String,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, token: &'static Regex, subject: &'static str, hint: impl Into<String>) -> Self {
        Self { rest: token.find_iter(text).peekable(), subject, hint: hint.into() }
    }

    fn unexpected(&mut self, wanted: &str) -> Error {
        let found = self.rest.peek().map_or("the end".to_owned(), |token| format!("`{}`", token.as_str()));
        Error::new(format!("expected {wanted} in {}, and found {found}", self.subject)).hint(&self.hint)
    }

    /// Ignoring case.
    pub fn takes(&mut self, word: &str) -> bool {
        self.rest.next_if(|token| token.as_str().eq_ignore_ascii_case(word)).is_some()
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.takes(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    /// What `read` makes of the next one.
    pub fn read<T>(&mut self, wanted: &str, read: impl Fn(&str) -> Option<T>) -> Result<T> {
        let value = self.rest.peek().and_then(|token| read(token.as_str())).ok_or_else(|| self.unexpected(wanted))?;
        self.rest.next();
        Ok(value)
    }

    /// `wanted` is what alone could follow.
    pub fn end(mut self, wanted: &str) -> Result<()> {
        if self.rest.peek().is_none() { Ok(()) } else { Err(self.unexpected(wanted)) }
    }
}
