//! `$name`, `%declare` and `%default`: text that is replaced before it is parsed.

use std::collections::BTreeMap;

use super::lexer::{
    Token, block_length, comment_length, gap_length, line_length, name_length, quoted_length, scan, unescaped,
};
use crate::{Diagnostic, Span};

/// How long a text may be once its parameters are in.
const MAX_BYTES: usize = 16 << 20;

/// Runs a command in backticks, and gives its output.
pub type Shell<'a> = &'a dyn Fn(&str) -> Result<String, Diagnostic>;

#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// Pig's own kind: it becomes part of the script.
    Source(String),
    /// A rule file's `param`, which never does. Outside quotes a text gets them.
    Value { text: String, is_text: bool },
}

#[derive(Clone, Debug, Default)]
pub struct Parameters(BTreeMap<String, Setting>);

/// A text with its parameters in, which knows where each part of it was written.
#[derive(Clone, Debug, Default)]
pub struct Expanded {
    pub(super) text: String,
    /// Where each piece starts in `text`, its span, and whether it is there as it was written.
    pieces: Vec<(usize, Span, bool)>,
}

impl Expanded {
    pub(super) fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), pieces: Vec::new() }
    }

    fn push(&mut self, text: &str, span: Span, is_verbatim: bool) {
        match self.pieces.last_mut() {
            Some((_, last, true)) if is_verbatim && last.end == span.start => last.end = span.end,
            _ => self.pieces.push((self.text.len(), span, is_verbatim)),
        }
        self.text.push_str(text);
    }

    /// Where the bytes from `start` to `end` were written.
    pub(super) fn span(&self, start: usize, end: usize) -> Span {
        let piece = |offset| self.pieces.get(self.pieces.partition_point(|piece| piece.0 <= offset).saturating_sub(1));
        let (Some(first), Some(last)) = (piece(start), piece(end.saturating_sub(1).max(start))) else {
            return Span::default();
        };
        let start = if first.2 { first.1.start + start - first.0 } else { first.1.start };
        Span { start, end: if last.2 { last.1.start + end - last.0 } else { last.1.end }, ..first.1 }
    }
}

/// The name in the `$name` or `${name}` that `rest` starts with, and the length of that.
fn reference(rest: &str) -> Option<(&str, usize)> {
    let after = rest.strip_prefix('$')?;
    let braced = after.strip_prefix('{');
    let name = braced.unwrap_or(after);
    let name = &name[..name.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_')).unwrap_or(name.len())];
    let is_whole = braced.is_none_or(|inner| inner[name.len()..].starts_with('}'));
    (is_whole && name.trim_start_matches('_').starts_with(|c: char| c.is_ascii_alphabetic()))
        .then(|| (name, name.len() + if braced.is_some() { 3 } else { 1 }))
}

/// Of the definition of a macro that `rest` starts with. Its body is left until it is called.
fn macro_length(rest: &str) -> Option<usize> {
    let (mut offset, mut count, mut returns) = (0, 0, false);
    loop {
        offset += gap_length(&rest[offset..]);
        let (token, length) = scan(&rest[offset..]);
        match (count, token) {
            (0, Token::Word(word)) if word.eq_ignore_ascii_case("define") => {}
            (1, Token::Word(_)) | (2, Token::Symbol("(")) | (3.., Token::Symbol("," | ")")) => {}
            (3.., Token::Word(word)) => returns |= word.eq_ignore_ascii_case("returns"),
            (_, Token::Symbol("{")) if returns => return Some(offset + block_length(&rest[offset..])?),
            _ => return None,
        }
        (offset, count) = (offset + length, count + 1);
    }
}

impl Parameters {
    pub fn set(&mut self, name: &str, setting: Setting) {
        self.0.insert(name.to_owned(), setting);
    }

    /// As `-param` does: quotes around the value are dropped.
    pub fn set_given(&mut self, name: &str, value: &str) {
        let is_quoted = !value.starts_with('`') && quoted_length(value) == Some(value.len());
        self.set(name, Setting::Source(if is_quoted { &value[1..value.len() - 1] } else { value }.replace("\\$", "$")));
    }

    /// Reads the `name = value` lines of a parameter file, whose text is at `span`.
    pub fn read_file(&mut self, text: &str, span: Span, shell: Shell) -> Result<(), Diagnostic> {
        let mut start = 0;
        for line in text.split_inclusive(['\n', '\r']) {
            let at = Span { start, end: start + line.trim_end().len(), ..span };
            start += line.len();
            let line = line.trim();
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let setting = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
            let Some((name, value)) = setting.filter(|(name, _)| !name.is_empty() && name_length(name) == name.len())
            else {
                return Err(Diagnostic::error("expected a name, `=` and a value").at(at));
            };
            let value = self.evaluate(&value[..quoted_length(value).unwrap_or(value.len())], at, shell)?;
            self.set(name, value);
        }
        Ok(())
    }

    /// What a value that was written in quotes, in backticks or bare comes to.
    fn evaluate(&self, written: &str, span: Span, shell: Shell) -> Result<Setting, Diagnostic> {
        let content = quoted_length(written).map_or(written, |length| &written[1..length - 1]);
        let (mut value, is_command) = (Expanded::default(), written.starts_with('`'));
        self.fill(content, span, Some(if is_command { '`' } else { '\'' }), &mut value)
            .map_err(|error| Diagnostic { span: Some(span), ..error })?;
        if is_command {
            return shell(&value.text).map(Setting::Source).map_err(|error| error.at(span));
        }
        // What is made of a value stays one.
        if !self.holds_text_value(content) {
            return Ok(Setting::Source(value.text));
        }
        Ok(Setting::Value { text: unescaped(&value.text).map_err(|error| error.at(span))?, is_text: true })
    }

    fn holds_text_value(&self, text: &str) -> bool {
        let mut settings = text.match_indices('$').filter_map(|(start, _)| self.0.get(reference(&text[start..])?.0));
        settings.any(|setting| matches!(setting, Setting::Value { is_text: true, .. }))
    }

    /// Appends `text`, which starts at `span` and stands in `quote`s, with its parameters replaced.
    fn fill(&self, text: &str, span: Span, quote: Option<char>, out: &mut Expanded) -> Result<(), Diagnostic> {
        let at = |start: usize, end: usize| Span { start: span.start + start, end: span.start + end, ..span };
        let mut done = 0;
        for (start, _) in text.match_indices('$') {
            let (start, length, value) = if text[..start].ends_with('\\') {
                (start - 1, 1, String::new())
            } else if let Some((name, length)) = reference(&text[start..]) {
                (start, length, self.spelling(name, quote).map_err(|error| error.at(at(start, start + length)))?)
            } else {
                continue;
            };
            out.push(&text[done..start], at(done, start), true);
            done = start + length;
            out.push(&value, at(start, done), false);
            if out.text.len() > MAX_BYTES {
                let message = format!("with its parameters in, this is over {} MB long", MAX_BYTES >> 20);
                return Err(Diagnostic::error(message).at(at(start, done)));
            }
        }
        out.push(&text[done..], at(done, text.len()), true);
        Ok(())
    }

    fn spelling(&self, name: &str, quote: Option<char>) -> Result<String, Diagnostic> {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('\'', "\\'");
        match (self.0.get(name), quote) {
            (None, _) => Err(Diagnostic::error(format!("the parameter `${name}` has no value"))
                .suggest(name, self.0.keys())
                .hint(format!(
                    "give it one with `-p {name}=…` or `%default {name} …`; a dollar sign is written `\\$`"
                ))),
            (Some(Setting::Source(text) | Setting::Value { text, is_text: false }), _) => Ok(text.clone()),
            (Some(Setting::Value { text, .. }), Some('\'')) => Ok(escaped(text)),
            (Some(Setting::Value { .. }), Some('`')) => {
                Err(Diagnostic::error(format!("`${name}` is a text, which cannot become part of a command")))
            }
            (Some(Setting::Value { text, .. }), _) => Ok(format!("'{}'", escaped(text))),
        }
    }

    /// Obeys the `%declare` or `%default` that `rest` starts with, and gives its length.
    fn directive(&mut self, rest: &str, span: Span, shell: Shell) -> Result<Option<usize>, Diagnostic> {
        let Some(word) = rest.strip_prefix('%').map(|rest| rest[..name_length(rest)].to_ascii_lowercase()) else {
            return Ok(None);
        };
        if word != "declare" && word != "default" {
            return Ok(None);
        }
        let named = rest[1 + word.len()..].trim_start_matches([' ', '\t']);
        let (name, valued) = named.split_at(name_length(named));
        let valued = valued.trim_start_matches([' ', '\t']);
        let bare = valued.find(char::is_whitespace).unwrap_or(valued.len());
        let written = quoted_length(valued).map_or(valued[..bare].trim_end_matches(';'), |length| &valued[..length]);
        let length = rest.len() - valued.len() + written.len();
        if name.is_empty() || written.is_empty() {
            let line = Span { end: span.start + line_length(rest), ..span };
            return Err(Diagnostic::error(format!("`%{word}` takes a name and a value")).at(line));
        }
        if word == "declare" || !self.0.contains_key(name) {
            let at = Span { end: span.start + length, ..span };
            let value = self.evaluate(written, at, shell)?;
            self.set(name, value);
        }
        Ok(Some(length))
    }

    /// Replaces the parameters in `text`, which is written at `span`. Comments and macros stay as they are.
    pub fn expand(&mut self, text: &str, span: Span, shell: Shell) -> Result<Expanded, Diagnostic> {
        let (mut out, mut offset) = (Expanded::default(), 0);
        out.push("", Span { end: span.start, ..span }, true);
        while let Some(next) = text[offset..].chars().next() {
            let rest = &text[offset..];
            let at = |length| Span { start: span.start + offset, end: span.start + offset + length, ..span };
            let kept = comment_length(rest).or_else(|| next.eq_ignore_ascii_case(&'d').then(|| macro_length(rest))?);
            offset += if let Some(length) = kept {
                out.push(&rest[..length], at(length), true);
                length
            } else if let Some(length) = self.directive(rest, at(0), shell)? {
                out.push(" ", at(length), false);
                length
            } else {
                let quoted = quoted_length(rest);
                let unit = if rest.starts_with("\\$") { 2 } else { name_length(rest).max(next.len_utf8()) };
                let length = quoted.or(reference(rest).map(|(_, length)| length)).unwrap_or(unit);
                self.fill(&rest[..length], at(length), quoted.map(|_| next), &mut out)?;
                length
            };
        }
        Ok(out)
    }
}
