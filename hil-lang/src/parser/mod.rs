//! A recursive-descent parser that skips to the next statement after an error.

mod expression;
mod jaql;
mod link;
mod query;
mod statement;
mod unsupported;

use std::collections::BTreeSet;

use crate::ast::{Expr, Name, Named, Script};
use crate::keywords::{CLAUSE_WORDS, STATEMENT_WORDS, is_keyword};
use crate::lexer::{Token, TokenKind, lex};
use crate::source::MAX_NESTING;
use crate::{Diagnostic, FileId, Span};

/// Parses a rule file. Statements with errors are left out of the tree.
pub fn parse(file: FileId, text: &str) -> (Script, Vec<Diagnostic>) {
    let (script, errors, _) = parse_marked(file, text);
    (script, errors)
}

/// What the parser has made of each token, for laying the text out.
pub(crate) struct Marks {
    pub tokens: Vec<Token>,
    pub comments: Vec<Span>,
    /// The places of the tokens that were read as keywords.
    pub keywords: BTreeSet<usize>,
    /// What a column or a relation is named after, as `count(*)` is, so that its spelling counts.
    pub verbatim: Vec<Span>,
}

pub(crate) fn parse_marked(file: FileId, text: &str) -> (Script, Vec<Diagnostic>, Marks) {
    let (mut parser, comments) = Parser::new(file, text);
    let mut statements = Vec::new();
    while !parser.at_end() {
        if parser.eat_symbol(";") {
            continue;
        }
        let start = parser.position;
        match parser.statement() {
            Ok(statement) => statements.push(statement),
            Err(error) => parser.recover(error, start),
        }
    }
    parser.errors.sort();
    let Parser { tokens, keywords, verbatim, errors, .. } = parser;
    (Script { statements }, errors, Marks { tokens, comments, keywords, verbatim })
}

/// Parses a chain of resolution functions on its own, such as `choose(crm), longest`.
pub fn parse_resolvers(file: FileId, text: &str) -> Result<Vec<Expr>, Diagnostic> {
    let (mut parser, _) = Parser::new(file, text);
    if let Some(error) = parser.errors.pop() {
        return Err(error);
    }
    let chain = parser.separated(Parser::expression)?;
    if parser.at_end() { Ok(chain) } else { Err(parser.expected("`,`")) }
}

type Parsed<T> = Result<T, Diagnostic>;

struct Parser {
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
    /// In a Jaql body, `(name = …, …)` is a block and not a comparison.
    in_jaql: bool,
    /// The keywords tried at `position`, as suggestions for a misspelt one.
    tried: Vec<&'static str>,
    errors: Vec<Diagnostic>,
    keywords: BTreeSet<usize>,
    verbatim: Vec<Span>,
}

impl Parser {
    fn new(file: FileId, text: &str) -> (Self, Vec<Span>) {
        let lexed = lex(file, text);
        let (tokens, errors) = (lexed.tokens, lexed.errors);
        let (tried, keywords, verbatim) = Default::default();
        (Self { tokens, position: 0, depth: 0, in_jaql: false, tried, errors, keywords, verbatim }, lexed.comments)
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &TokenKind {
        &self.token(0).kind
    }

    fn span(&self) -> Span {
        self.token(0).span
    }

    fn previous_span(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous_span())
    }

    fn at_end(&self) -> bool {
        *self.peek() == TokenKind::End
    }

    fn advance(&mut self) -> Span {
        let span = self.span();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        self.tried.clear();
        span
    }

    fn take_keyword(&mut self) -> Span {
        self.keywords.insert(self.position);
        self.advance()
    }

    fn is_word(&self, ahead: usize, word: &str) -> bool {
        matches!(&self.token(ahead).kind, TokenKind::Word(found) if found.eq_ignore_ascii_case(word))
    }

    fn is_symbol(&self, ahead: usize, symbol: &str) -> bool {
        matches!(self.token(ahead).kind, TokenKind::Symbol(found) if found == symbol)
    }

    fn at_any_word(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is_word(0, word))
    }

    fn at_clause(&self) -> bool {
        self.at_any_word(&CLAUSE_WORDS) || self.at_any_word(&STATEMENT_WORDS)
    }

    fn eat_word(&mut self, word: &'static str) -> bool {
        let found = self.is_word(0, word);
        if found {
            self.take_keyword();
        } else {
            self.tried.push(word);
        }
        found
    }

    /// Takes a phrase such as `block by`, whose first word commits to the rest.
    fn eat_phrase(&mut self, first: &'static str, rest: &[&'static str]) -> Parsed<bool> {
        if !self.eat_word(first) {
            return Ok(false);
        }
        rest.iter().try_for_each(|word| self.expect_word(word))?;
        Ok(true)
    }

    fn eat_symbol(&mut self, symbol: &str) -> bool {
        let found = self.is_symbol(0, symbol);
        if found {
            self.advance();
        }
        found
    }

    fn expect_word(&mut self, word: &'static str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expect_symbol(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat_symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        if let Some(error) = self.unsupported_sql() {
            return error;
        }
        let found = match self.peek() {
            TokenKind::Word(word) | TokenKind::Quoted(word) => format!("`{word}`"),
            TokenKind::Dollar(name) => format!("`${name}`"),
            TokenKind::Symbol(symbol) => format!("`{symbol}`"),
            TokenKind::Text(_) | TokenKind::Invalid => "a text in quotes".to_owned(),
            TokenKind::Int(_) | TokenKind::Number(_) => "a number".to_owned(),
            TokenKind::Pig(_) => "`@pig`".to_owned(),
            TokenKind::End => "the end of the file".to_owned(),
        };
        let error = Diagnostic::error(format!("expected {what}, found {found}")).at(self.span());
        match self.peek() {
            TokenKind::Word(word) => match crate::names::nearest(word, &self.tried).filter(|_| !is_keyword(word)) {
                Some(keyword) => error.hint(format!("did you mean `{keyword}`?")),
                None => error,
            },
            _ => error,
        }
    }

    fn name(&mut self, what: &str) -> Parsed<Name> {
        match self.peek().clone() {
            TokenKind::Word(text) | TokenKind::Quoted(text) => Ok(Name { text, span: self.advance() }),
            _ => Err(self.expected(what)),
        }
    }

    /// A name where a text in quotes means the same, as for a record's field.
    fn label(&mut self, what: &str) -> Parsed<Name> {
        match self.peek().clone() {
            TokenKind::Text(text) => Ok(Name { text, span: self.advance() }),
            _ => self.name(what),
        }
    }

    fn at_label(&self) -> bool {
        matches!(self.peek(), TokenKind::Word(_) | TokenKind::Quoted(_) | TokenKind::Text(_)) && self.is_symbol(1, ":")
    }

    fn named(&mut self) -> Parsed<Named> {
        let name = self.label("a name")?;
        self.expect_symbol(":")?;
        Ok(Named { name, value: self.expression()? })
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_symbol(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items up to and including the bracket `close`. There may be none, or a trailing comma.
    fn until<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat_symbol(close) {
            items.push(item(self)?);
            if !self.eat_symbol(",") && !self.is_symbol(0, close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// An expression after `word`, if that comes next.
    fn expression_after(&mut self, word: &'static str) -> Parsed<Option<Expr>> {
        self.eat_word(word).then(|| self.expression()).transpose()
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth <= MAX_NESTING {
            return Ok(());
        }
        let error = Diagnostic::error(format!("this is nested more than {MAX_NESTING} levels deep"));
        Err(error.at(self.span()).hint("give its parts names, with `define` or `insert into`"))
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| inner(self));
        self.depth = depth;
        parsed
    }

    /// Reports `error` and moves past the statement that began at `start`.
    fn recover(&mut self, error: Diagnostic, start: usize) {
        if *self.peek() != TokenKind::Invalid {
            self.errors.push(error);
        }
        self.in_jaql = false;
        self.position = start;
        let in_block = self.is_symbol(0, "@");
        let mut open_braces = 0_usize;
        while !self.at_end() {
            let last = match self.peek() {
                TokenKind::Symbol(";") => !in_block || open_braces == 0,
                TokenKind::Symbol("{") => {
                    open_braces += 1;
                    false
                }
                TokenKind::Symbol("}") => {
                    open_braces = open_braces.saturating_sub(1);
                    in_block && open_braces == 0
                }
                _ => false,
            };
            self.advance();
            if last || self.is_word(0, "insert") && self.is_word(1, "into") || self.at_create() {
                return;
            }
        }
    }

    fn at_create(&self) -> bool {
        self.is_word(0, "create") && (self.is_word(1, "link") || self.is_word(1, "entity"))
    }
}
