//! Text to tokens.

use crate::{Diagnostic, FileId, Span};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TokenKind {
    Word(String),
    /// A name in backticks, which is never a keyword.
    Quoted(String),
    Dollar(String),
    Text(String),
    Int(i64),
    Number(f64),
    Symbol(&'static str),
    /// `@pig{ … }`, with the length of what comes before the text in its braces.
    Pig(usize),
    /// Something that the lexer has already reported.
    Invalid,
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

pub(crate) struct Lexed {
    /// Ends in [`TokenKind::End`].
    pub tokens: Vec<Token>,
    pub comments: Vec<Span>,
    pub errors: Vec<Diagnostic>,
}

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 29] = [
    "->", "=>", "==", "!=", "<>", "<=", ">=", "||", "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "=", "<", ">",
    "+", "-", "*", "/", "%", "|", "!", "@",
];

pub(crate) fn lex(file: FileId, text: &str) -> Lexed {
    let mut lexed = Lexed { tokens: Vec::new(), comments: Vec::new(), errors: Vec::new() };
    let mut start = 0;
    loop {
        let rest = text[start..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        start = text.len() - rest.len();
        let Some(first) = rest.chars().next() else { break };
        let (length, outcome) = scan(first, rest);
        let span = Span { file, start, end: start + length };
        match outcome {
            Ok(Some(kind)) => lexed.tokens.push(Token { kind, span }),
            Ok(None) => lexed.comments.push(span),
            Err(error) => {
                lexed.errors.push(error.at(Span { end: start + first.len_utf8(), ..span }));
                lexed.tokens.push(Token { kind: TokenKind::Invalid, span });
            }
        }
        start += length;
    }
    let end = lexed.tokens.last().map_or(0, |token| token.span.end);
    lexed.tokens.push(Token { kind: TokenKind::End, span: Span { file, start: end, end } });
    lexed
}

/// The names and keywords of a text that need not parse, and each `.` and `;`.
pub fn words(text: &str) -> Vec<(String, Span)> {
    let word = |Token { kind, span }| match kind {
        TokenKind::Word(word) | TokenKind::Quoted(word) => Some((word, span)),
        TokenKind::Dollar(name) => Some((format!("${name}"), span)),
        TokenKind::Symbol(symbol @ ("." | ";")) => Some((symbol.to_owned(), span)),
        _ => None,
    };
    lex(FileId::default(), text).tokens.into_iter().filter_map(word).collect()
}

/// The length of what `rest` starts with, and its token; a comment has none.
fn scan(first: char, rest: &str) -> (usize, Result<Option<TokenKind>, Diagnostic>) {
    let line_length = || rest.find(['\n', '\r']).unwrap_or(rest.len());
    match first {
        '-' if rest.starts_with("--") => (line_length(), Ok(None)),
        '/' if rest.starts_with("/*") => match rest[2..].find("*/") {
            Some(end) => (end + 4, Ok(None)),
            None => (rest.len(), Err(Diagnostic::error("this comment is never closed").hint("end it with `*/`"))),
        },
        '\'' | '"' | '`' => match quoted(first, rest) {
            Some((length, name)) if first == '`' => (length, Ok(Some(TokenKind::Quoted(name)))),
            Some((length, text)) => (length, Ok(Some(TokenKind::Text(text)))),
            None => {
                let hint = format!("end it with {first}; write {first}{first} for a quote inside it");
                (line_length(), Err(Diagnostic::error("this quote is never closed").hint(hint)))
            }
        },
        '@' if let Some(block) = pig_block(rest) => match crate::pig::block_length(block) {
            Some(length) => (rest.len() - block.len() + length, Ok(Some(TokenKind::Pig(rest.len() - block.len() + 1)))),
            None => (rest.len(), Err(Diagnostic::error("this block is never closed").hint("end it with `}`"))),
        },
        '$' => {
            let length = 1 + word_length(&rest[1..]);
            (length, Ok(Some(TokenKind::Dollar(rest[1..length].to_owned()))))
        }
        '0'..='9' => number(rest),
        '.' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => number(rest),
        _ if first.is_alphabetic() || first == '_' => {
            let length = word_length(rest);
            (length, Ok(Some(TokenKind::Word(rest[..length].to_owned()))))
        }
        _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => (symbol.len(), Ok(Some(TokenKind::Symbol(symbol)))),
            None => (first.len_utf8(), Err(stray(first))),
        },
    }
}

/// What follows `@pig`, if `rest` starts such a block.
fn pig_block(rest: &str) -> Option<&str> {
    let after = rest[1..].trim_start();
    after.get(..3).filter(|word| word.eq_ignore_ascii_case("pig"))?;
    Some(after[3..].trim_start()).filter(|block| block.starts_with('{'))
}

fn stray(character: char) -> Diagnostic {
    let error = Diagnostic::error(format!("unexpected character `{}`", character.escape_debug()));
    match character {
        '‘' | '’' | '“' | '”' => error.hint("use straight quotes: ' or \""),
        '#' => error.hint("a comment starts with `--`"),
        '&' => error.hint("write `and`"),
        _ => error.hint("a name with such characters goes in backticks"),
    }
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !(c.is_alphanumeric() || c == '_')).unwrap_or(text.len())
}

/// The length and content of a quoted run, in which a doubled quote stands for one.
fn quoted(quote: char, rest: &str) -> Option<(usize, String)> {
    let mut content = String::new();
    let mut position = 1;
    loop {
        let end = position + rest[position..].find(quote)?;
        content.push_str(&rest[position..end]);
        if !rest[end + 1..].starts_with(quote) {
            return Some((end + 1, content));
        }
        content.push(quote);
        position = end + 2;
    }
}

fn number(rest: &str) -> (usize, Result<Option<TokenKind>, Diagnostic>) {
    let digits = |from: usize| rest[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut length = digits(0);
    if rest[length..].starts_with('.') && digits(length + 1) > 0 {
        length += 1 + digits(length + 1);
    }
    if rest[length..].starts_with(['e', 'E']) {
        let exponent = length + 1 + usize::from(rest[length + 1..].starts_with(['+', '-']));
        if digits(exponent) > 0 {
            length = exponent + digits(exponent);
        }
    }
    let text = &rest[..length];
    let kind = if text.bytes().all(|byte| byte.is_ascii_digit()) {
        text.parse().ok().map(TokenKind::Int)
    } else {
        text.parse().ok().filter(|number: &f64| number.is_finite()).map(TokenKind::Number)
    };
    let too_large = || Diagnostic::error("this number is too large").hint("put a long identifier in quotes");
    (length, kind.map(Some).ok_or_else(too_large))
}
