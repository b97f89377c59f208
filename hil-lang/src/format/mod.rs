//! Laying a rule file out. Only white space and the case of keywords change, and the writer's line breaks are kept.
//!
//! It moves tokens, and does not print the tree. The result is lexed again, and refused unless it has the same tokens
//! and comments.

mod columns;
mod lines;
mod pieces;

use crate::lexer::{TokenKind, lex};
use crate::parser::parse_marked;
use crate::{Diagnostic, FileId};

const WIDTH: usize = 120;

/// The errors are those of syntax.
pub fn format(file: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let (script, errors, marks) = parse_marked(file, text);
    if !errors.is_empty() {
        return Err(errors);
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let formatted = lines::lay_out(pieces::of(text, &script, &marks), line_end);
    if essence(&formatted) != essence(text) {
        return Err(vec![Diagnostic::error(
            "this file cannot be formatted without changing it, so it is left as it is",
        )]);
    }
    Ok(formatted)
}

/// Its tokens and comments.
fn essence(text: &str) -> Vec<String> {
    let lexed = lex(FileId::default(), text);
    let tokens = lexed.tokens.into_iter().map(|token| match token.kind {
        TokenKind::Word(word) => word.to_lowercase(),
        _ => text[token.span.range()].to_owned(),
    });
    tokens.chain(lexed.comments.iter().map(|comment| text[comment.range()].trim_end().to_owned())).collect()
}
