//! A recursive-descent parser for Pig Latin, which skips to the next statement after an error.

mod expression;
mod operation;
mod schema;
mod statement;

use std::cell::RefCell;
use std::rc::Rc;

use super::ast::Statement;
use super::lexer::{Token, gap_length, scan};
use super::{Expanded, Field};
use crate::ast::Name;
use crate::source::MAX_NESTING;
use crate::{Diagnostic, Span};

/// Statements with errors are left out.
pub fn parse(text: &Expanded) -> (Vec<Statement>, Vec<Diagnostic>) {
    let (mut parser, mut statements, mut errors) = (Parser::new(text), Vec::new(), Vec::new());
    while parser.token != Token::End {
        if parser.eat(";") {
            continue;
        }
        let start = parser.start;
        match parser.statement() {
            Ok(kind) => statements.push(Statement { kind, calls: parser.calls.take(), span: parser.since(start) }),
            Err(error) => {
                errors.push(error);
                parser.skip_statement(start);
            }
        }
    }
    (statements, errors)
}

/// A schema on its own, such as `id: int, tags: {(tag: chararray)}`. An error has no span.
pub fn parse_schema(text: &str) -> Result<Vec<Field>, Diagnostic> {
    let text = Expanded::plain(text);
    let mut parser = Parser::new(&text);
    let fields = if parser.token == Token::End { Ok(Vec::new()) } else { parser.fields() };
    let whole =
        fields.and_then(|fields| if parser.token == Token::End { Ok(fields) } else { Err(parser.expected("`,`")) });
    whole.map_err(|error| Diagnostic { span: None, ..error })
}

type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone)]
struct Parser<'a> {
    source: &'a Expanded,
    token: Token,
    /// Where `token` starts and ends, and where the one before it ended.
    start: usize,
    end: usize,
    previous_end: usize,
    depth: usize,
    /// The keywords tried on `token`, as suggestions for a misspelt one.
    tried: Vec<&'static str>,
    /// Of the statement so far. Looking ahead does not copy them.
    calls: Rc<RefCell<Vec<Name>>>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Expanded) -> Self {
        let mut parser = Self {
            source,
            token: Token::End,
            start: 0,
            end: 0,
            previous_end: 0,
            depth: 0,
            tried: Vec::new(),
            calls: Rc::default(),
        };
        parser.advance();
        parser
    }

    fn text(&self) -> &'a str {
        &self.source.text
    }

    /// Goes on from `offset`, as if a token had ended there.
    fn seek(&mut self, offset: usize) {
        (self.previous_end, self.start) = (offset, offset + gap_length(&self.text()[offset..]));
        let (token, length) = scan(&self.text()[self.start..]);
        (self.token, self.end) = (token, self.start + length);
        self.tried.clear();
    }

    fn advance(&mut self) -> Span {
        let span = self.span();
        self.seek(self.end);
        span
    }

    /// The parser as it would be one token on.
    fn next(&self) -> Self {
        let mut next = self.clone();
        next.advance();
        next
    }

    fn span(&self) -> Span {
        let start = if self.token == Token::End { self.previous_end } else { self.start };
        self.source.span(start, start + self.end - self.start)
    }

    /// From `start` to the last token taken.
    fn since(&self, start: usize) -> Span {
        self.source.span(start, self.previous_end.max(start))
    }

    /// Whether the token is this symbol or keyword.
    fn at(&self, wanted: &str) -> bool {
        match &self.token {
            Token::Word(word) => word.eq_ignore_ascii_case(wanted),
            token => matches!(token, Token::Symbol(symbol) if *symbol == wanted),
        }
    }

    fn eat(&mut self, wanted: &'static str) -> bool {
        let found = self.at(wanted);
        if found {
            self.advance();
        } else if wanted.starts_with(char::is_alphabetic) {
            self.tried.push(wanted);
        }
        found
    }

    fn expect(&mut self, wanted: &'static str) -> Parsed<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match &self.token {
            Token::Invalid(error) => return error.clone().at(self.span()),
            Token::Text(_) => "a text in quotes".to_owned(),
            Token::End => "the end of the script".to_owned(),
            _ => format!("`{}`", &self.text()[self.start..self.end]),
        };
        let error = Diagnostic::error(format!("expected {what}, found {found}")).at(self.span());
        match &self.token {
            Token::Word(word) if let Some(keyword) = crate::names::nearest(word, &self.tried) => {
                error.hint(format!("did you mean `{keyword}`?"))
            }
            Token::Symbol("=") => error.hint("a comparison is written `==`"),
            _ => error,
        }
    }

    fn unsupported<T>(&self, what: &str, hint: &str) -> Parsed<T> {
        Err(Diagnostic::error(format!("{what} is not supported")).at(self.span()).hint(hint))
    }

    fn word(&mut self, what: &str) -> Parsed<Name> {
        match self.token.clone() {
            Token::Word(text) => Ok(Name { text, span: self.advance() }),
            _ => Err(self.expected(what)),
        }
    }

    fn quoted(&mut self, what: &str) -> Parsed<Name> {
        match self.token.clone() {
            Token::Text(text) => Ok(Name { text, span: self.advance() }),
            _ => Err(self.expected(&format!("{what} in quotes"))),
        }
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items up to and including the bracket `close`. There may be none.
    fn until<T>(&mut self, close: &'static str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    /// What `item` reads after `keyword`, if that comes next.
    fn after<T>(&mut self, keyword: &'static str, item: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| item(self)).transpose()
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth <= MAX_NESTING {
            return Ok(());
        }
        let error = Diagnostic::error(format!("this is nested more than {MAX_NESTING} levels deep"));
        Err(error.at(self.span()).hint("work out its parts in statements of their own"))
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| inner(self));
        self.depth = depth;
        parsed
    }

    /// Moves past the statement that began at `start`.
    fn skip_statement(&mut self, start: usize) {
        let (fault, mut open_braces) = (self.start, 0_usize);
        self.seek(start);
        while self.token != Token::End {
            open_braces = (open_braces + usize::from(self.at("{"))).saturating_sub(usize::from(self.at("}")));
            let ends_block = self.at("}") && self.text()[..self.start].trim_end().ends_with(';');
            let is_last = open_braces == 0 && self.start >= fault && (self.at(";") || ends_block);
            self.advance();
            if is_last {
                return;
            }
        }
    }
}
