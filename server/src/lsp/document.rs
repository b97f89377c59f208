//! A rule file that is open in an editor, and what is known of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hil_lang::{FileId, Severity, line_starts};
use hil_runner::{FileCache, Job, PreparedScript};
use hil_transform::{Packs, Script};
use lsp_types::{Diagnostic, DiagnosticSeverity, Position, Range, TextEdit, Uri};

pub(super) struct Document {
    pub uri: Uri,
    pub text: String,
    /// The names and types of each one's columns. They outlast an error, as there is one for most of the time of typing.
    pub relations: BTreeMap<String, Vec<(String, String)>>,
    /// With their definitions.
    pub functions: Vec<(String, String)>,
    files: FileCache,
    is_examined: bool,
}

impl Document {
    pub fn new(uri: Uri, text: String) -> Self {
        let (relations, functions) = Default::default();
        Self { uri, text, relations, functions, files: FileCache::default(), is_examined: false }
    }

    pub fn replace(&mut self, text: String) {
        (self.text, self.is_examined) = (text, false);
    }

    pub fn forget_files(&mut self) {
        (self.files, self.is_examined) = (FileCache::default(), false);
    }

    fn path(&self) -> PathBuf {
        let path = self.uri.path().as_estr().decode().into_string_lossy();
        // A drive's letter comes after a slash.
        path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
    }

    /// `None` if nothing has changed.
    pub fn examine(&mut self, packs: Packs) -> Option<Vec<Diagnostic>> {
        if std::mem::replace(&mut self.is_examined, true) {
            return None;
        }
        let path = self.path();
        let script = Script::parse(&path.to_string_lossy(), &self.text, path.parent().unwrap_or(Path::new("")), packs);
        self.functions = script.function_texts().collect();
        // Reading Pig Latin can run its commands, which typing must not.
        let found = if script.has_pig() {
            script.errors().to_vec()
        } else {
            let job = Job { only_files: true, files: Some(self.files.clone()), ..Job::default() };
            let checked = hil_workbench::inspect::examine(&PreparedScript::new(&script, &job), &job, false);
            if checked.count(Severity::Error) == 0 {
                self.relations.clear();
            }
            self.relations.extend(checked.relations.into_iter().map(|listed| (listed.relation, listed.columns)));
            checked.diagnostics
        };
        let diagnostic = |found: hil_lang::Diagnostic| {
            let (own, other): (Vec<_>, Vec<_>) =
                found.span.into_iter().partition(|span| span.file == FileId::default());
            let place =
                other.first().map_or(String::new(), |span| format!("in {}: ", script.sources().name(span.file)));
            let is_error = found.severity == Severity::Error;
            Diagnostic {
                range: own.first().map(|span| self.range(span.range())).unwrap_or_default(),
                severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
                source: Some("hil".to_owned()),
                message: [vec![place + &found.message], found.hints].concat().join("\n"),
                ..Diagnostic::default()
            }
        };
        Some(found.into_iter().map(diagnostic).collect())
    }

    /// `None` if it does not parse.
    pub fn format(&self) -> Option<Vec<TextEdit>> {
        let formatted = hil_lang::format(FileId::default(), &self.text).ok()?;
        Some(Vec::from_iter((formatted != self.text).then(|| TextEdit::new(self.range(0..self.text.len()), formatted))))
    }

    /// The protocol counts UTF-16 units.
    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        let position = |offset: usize| {
            let before = &self.text[..self.text.floor_char_boundary(offset)];
            let (line, start) = line_starts(before).enumerate().last().unwrap_or_default();
            Position::new(line as u32, before[start..].encode_utf16().count() as u32)
        };
        Range::new(position(bytes.start), position(bytes.end))
    }

    pub fn offset(&self, position: Position) -> usize {
        let start = line_starts(&self.text).nth(position.line as usize).unwrap_or(self.text.len());
        let (line, mut units) = (self.text[start..].split(['\n', '\r']).next().unwrap_or_default(), 0);
        let is_before = |character: &char| {
            units += character.len_utf16();
            units <= position.character as usize
        };
        start + line.chars().take_while(is_before).map(char::len_utf8).sum::<usize>()
    }
}
