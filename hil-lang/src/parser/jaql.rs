//! Jaql's notation: functions, blocks, `for`, `if`, `{ }` records and `->` pipelines.

use super::{Parsed, Parser};
use crate::ast::{Expr, ExprKind, Function, Name, Named, SortKey, Stage};
use crate::lexer::TokenKind;

impl Parser {
    pub(super) fn jaql_function(&mut self) -> Parsed<Function> {
        let name = self.variable()?;
        self.expect_symbol("=")?;
        self.expect_word("fn")?;
        self.expect_symbol("(")?;
        let parameters = self.until(")", Self::variable)?;
        self.in_jaql = true;
        let body = self.expression()?;
        self.in_jaql = false;
        Ok(Function { name, parameters, body })
    }

    /// A name being declared; `a` and `$a` are the same.
    pub(super) fn variable(&mut self) -> Parsed<Name> {
        match self.peek().clone() {
            TokenKind::Dollar(text) => Ok(Name { text, span: self.advance() }),
            _ => self.name("a name"),
        }
    }

    pub(super) fn at_binding(&self) -> bool {
        self.in_jaql && matches!(self.peek(), TokenKind::Word(_) | TokenKind::Dollar(_)) && self.is_symbol(1, "=")
    }

    /// `name = value, …, result)`.
    pub(super) fn block(&mut self) -> Parsed<ExprKind> {
        let mut bindings = Vec::new();
        while self.at_binding() {
            let name = self.variable()?;
            self.advance();
            bindings.push(Named { name, value: self.expression()? });
            self.expect_symbol(",")
                .map_err(|error| error.hint("a block ends with its result; to compare, write `==`"))?;
        }
        let result = Box::new(self.expression()?);
        self.expect_symbol(")")?;
        Ok(ExprKind::Block { bindings, result })
    }

    /// `{a: 1, x.b}`, where a path alone keeps its last name.
    pub(super) fn braced(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let field = |parser: &mut Self| {
            if parser.at_label() {
                return parser.named();
            }
            let value = parser.expression()?;
            let name = match &value.kind {
                ExprKind::Field(_, name) => name.clone(),
                ExprKind::Name(text) | ExprKind::Dollar(text) => Name { text: text.clone(), span: value.span },
                _ => return Err(parser.expected("`name: value`")),
            };
            Ok(Named { name, value })
        };
        self.until("}", field).map(ExprKind::Record)
    }

    /// `if (test) value else value`, or `if(test, value, value)` as in a spreadsheet.
    pub(super) fn conditional(&mut self) -> Parsed<ExprKind> {
        self.take_keyword();
        self.advance();
        let condition = self.expression()?;
        let (value, otherwise) = if self.eat_symbol(",") {
            let value = self.expression()?;
            let otherwise = self.eat_symbol(",").then(|| self.expression()).transpose()?;
            self.expect_symbol(")")?;
            (value, otherwise)
        } else {
            self.expect_symbol(")")?;
            (self.expression()?, self.expression_after("else")?)
        };
        Ok(ExprKind::Case { subject: None, branches: vec![(condition, value)], otherwise: otherwise.map(Box::new) })
    }

    /// `for (x in xs, y in ys) body`.
    pub(super) fn comprehension(&mut self) -> Parsed<ExprKind> {
        let start = self.take_keyword();
        self.advance();
        let loops = self.separated(|parser| {
            parser.deepen()?;
            let variable = parser.variable()?;
            parser.expect_word("in")?;
            Ok((variable, Box::new(parser.expression()?)))
        })?;
        self.expect_symbol(")")?;
        let body = self.disjunction()?;
        let wrap = |body, (variable, list)| self.finish(start, ExprKind::For { variable, list, body: Box::new(body) });
        Ok(loops.into_iter().rev().fold(body, wrap).kind)
    }

    /// What follows `input ->`.
    pub(super) fn pipe(&mut self, input: Expr) -> Parsed<Expr> {
        let start = input.span;
        let name = self.name("`filter`, `transform`, `expand`, `sort by`, `top` or a function")?;
        let word = name.text.to_lowercase();
        let count = (word == "top").then(|| self.arithmetic(0)).transpose()?;
        let each = self.eat_word("each").then(|| self.variable()).transpose()?;
        let stage = match (word.as_str(), count) {
            (_, Some(count)) => {
                Stage::Top { count, by: if self.eat_word("by") { self.comparators()? } else { Vec::new() } }
            }
            ("filter", _) => Stage::Filter(self.disjunction()?),
            ("transform", _) => Stage::Transform(self.disjunction()?),
            ("expand", _) => Stage::Expand(self.at_value().then(|| self.disjunction()).transpose()?),
            ("sort", _) if self.eat_word("by") => Stage::Sort(self.comparators()?),
            _ => {
                let call = if self.eat_symbol("(") {
                    self.call(name, vec![input])?
                } else {
                    ExprKind::Call { name, arguments: vec![input], distinct: false }
                };
                return Ok(self.finish(start, call));
            }
        };
        Ok(self.finish(start, ExprKind::Pipe { input: Box::new(input), each, stage: Box::new(stage) }))
    }

    fn at_value(&self) -> bool {
        match self.peek() {
            TokenKind::Symbol(symbol) => ["(", "[", "{"].contains(symbol),
            TokenKind::End => false,
            _ => !self.at_clause() && !self.at_any_word(&["as", "else", "end", "then", "when"]),
        }
    }

    /// `[$.a desc, $.b]`, or one key without brackets.
    fn comparators(&mut self) -> Parsed<Vec<SortKey>> {
        for (open, close) in [("[", "]"), ("(", ")")] {
            if self.eat_symbol(open) {
                return self.until(close, Self::sort_key);
            }
        }
        Ok(vec![self.sort_key()?])
    }
}
