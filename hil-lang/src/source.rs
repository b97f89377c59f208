//! The texts of a script and its imports, and positions in them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One text in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId(usize);

impl FileId {
    /// How many texts were added before it.
    pub fn number(self) -> usize {
        self.0
    }
}

/// A range of bytes in one text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Every text that a span can point into.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<(String, String)>,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        self.files.push((name.into(), text.into()));
        FileId(self.files.len() - 1)
    }

    pub fn name(&self, file: FileId) -> &str {
        self.files.get(file.0).map_or("", |(name, _)| name)
    }

    pub fn text(&self, file: FileId) -> &str {
        self.files.get(file.0).map_or("", |(_, text)| text)
    }

    /// The file and the line, from 1, where a span starts.
    pub fn position(&self, span: Span) -> (&str, usize) {
        (self.name(span.file), line_starts(self.text(span.file).get(..span.start).unwrap_or_default()).count())
    }

    /// The text under a span, on one line and with no password.
    pub fn excerpt(&self, span: Span) -> String {
        let text = self.text(span.file).get(span.range()).unwrap_or_default();
        crate::secret::masked(text).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// The offset of each line. One ends in a line feed, a carriage return, or both.
pub fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|&(offset, _)| !text[offset..].starts_with("\r\n"));
    std::iter::once(0).chain(ends.map(|(offset, _)| offset + 1))
}

/// How deeply expressions and relations may nest. Deeper text is refused, to protect the stack.
pub(crate) const MAX_NESTING: usize = 100;
