//! Statements, but for the queries and links inside them.

use super::{Parsed, Parser, STATEMENT_WORDS};
use crate::ast::{Function, Insert, Load, Named, Statement, StatementKind, Store};
use crate::lexer::TokenKind;
use crate::{Diagnostic, Span};

impl Parser {
    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        let start = self.span();
        if let TokenKind::Pig(opening) = *self.peek() {
            let text = Span { start: start.start + opening, end: start.end - 1, ..start };
            return Ok(Statement { kind: StatementKind::Pig(text), span: self.advance() });
        }
        if self.eat_symbol("@") {
            let kind = self.embedded_block()?;
            return Ok(Statement { kind, span: self.since(start) });
        }
        let kind = self.plain_statement()?;
        let span = self.since(start);
        let is_ended = self.at_end() || self.is_symbol(0, ";");
        if !is_ended && let Some(error) = self.unsupported_sql() {
            return Err(error);
        } else if self.at_any_word(&STATEMENT_WORDS) {
            self.errors.push(Diagnostic::error("a `;` is missing after this").at(self.previous_span()));
        } else if !self.at_end() {
            let is_query = matches!(kind, StatementKind::Select(_) | StatementKind::Insert(_));
            let hint = match self.peek() {
                _ if self.is_word(0, "fuse") => Some("a fusion starts its relations with `fuse from`"),
                TokenKind::Word(_)
                    if is_query && (self.is_word(1, "from") || self.is_symbol(1, ",") || self.is_symbol(1, ";")) =>
                {
                    Some("a column is named with `as`")
                }
                _ => None,
            };
            self.expect_symbol(";").map_err(|error| hint.into_iter().fold(error, Diagnostic::hint))?;
        }
        Ok(Statement { kind, span })
    }

    fn plain_statement(&mut self) -> Parsed<StatementKind> {
        Ok(if self.is_symbol(1, "=") && self.is_word(2, "fn") {
            StatementKind::Jaql(vec![self.jaql_function()?])
        } else if self.eat_word("param") {
            let name = self.variable()?;
            self.expect_symbol("=")?;
            StatementKind::Param(Named { name, value: self.expression()? })
        } else if self.eat_word("import") {
            if !matches!(self.peek(), TokenKind::Text(_)) {
                return Err(self.expected("a pack or a path in quotes"));
            }
            StatementKind::Import(self.label("a pack")?)
        } else if self.eat_word("define") {
            StatementKind::Define(self.define()?)
        } else if self.eat_word("load") {
            StatementKind::Load(self.load()?)
        } else if self.eat_word("store") {
            let relation = self.relation()?;
            self.expect_word("into")?;
            StatementKind::Store(Store { relation, path: self.expression()?, options: self.options()? })
        } else if self.eat_word("dump") {
            StatementKind::Dump(self.relation()?)
        } else if self.eat_phrase("insert", &["into"])? {
            StatementKind::Insert(self.insert()?)
        } else if self.eat_word("create") {
            if self.eat_word("link") {
                StatementKind::Link(Box::new(self.link()?))
            } else if self.eat_word("entity") {
                StatementKind::Entity(self.entity()?)
            } else {
                return Err(self.expected("`link` or `entity`"));
            }
        } else if self.eat_word("expect") {
            StatementKind::Expect(self.expression()?)
        } else if self.is_word(0, "select") {
            StatementKind::Select(self.query()?)
        } else {
            self.tried.push("select");
            return Err(self.expected("a statement"));
        })
    }

    fn embedded_block(&mut self) -> Parsed<StatementKind> {
        self.expect_word("jaql")?;
        self.expect_symbol("{")?;
        let mut functions = Vec::new();
        while !self.eat_symbol("}") {
            functions.push(self.jaql_function()?);
            if !self.is_symbol(0, "}") {
                self.expect_symbol(";")?;
            }
        }
        Ok(StatementKind::Jaql(functions))
    }

    fn define(&mut self) -> Parsed<Function> {
        let name = self.name("the function's name")?;
        self.expect_symbol("(")?;
        let parameters = self.until(")", Self::variable)?;
        self.expect_symbol("=")?;
        Ok(Function { name, parameters, body: self.expression()? })
    }

    fn load(&mut self) -> Parsed<Load> {
        let name = self.name("a name for the source")?;
        self.expect_word("from")?;
        let path = self.expression()?;
        let key = self.eat_word("key").then(|| self.label("the key column")).transpose()?;
        Ok(Load { name, path, key, options: self.options()? })
    }

    fn options(&mut self) -> Parsed<Vec<Named>> {
        if !self.eat_word("with") {
            return Ok(Vec::new());
        }
        self.expect_symbol("(")?;
        self.until(")", Self::named)
    }

    fn insert(&mut self) -> Parsed<Insert> {
        let target = self.name("a relation")?;
        let index_key = self.eat_symbol("!").then(|| self.index_key()).transpose()?;
        Ok(Insert { target, index_key, query: self.query()? })
    }

    /// The `[id: e]` after `Index!`.
    pub(super) fn index_key(&mut self) -> Parsed<Vec<Named>> {
        self.expect_symbol("[")?;
        let key = self.separated(Self::named)?;
        self.expect_symbol("]")?;
        Ok(key)
    }
}
