//! Expressions.

use super::{Parsed, Parser};
use crate::Diagnostic;
use crate::ast::Name;
use crate::pig::Type;
use crate::pig::ast::{Column, Expr, ExprKind};
use crate::pig::lexer::Token;

/// Each spelling, and the operator that it means.
const COMPARISONS: [(&str, &str); 13] = [
    ("==", "=="),
    ("!=", "!="),
    ("<", "<"),
    ("<=", "<="),
    (">", ">"),
    (">=", ">="),
    ("eq", "=="),
    ("neq", "!="),
    ("lt", "<"),
    ("lte", "<="),
    ("gt", ">"),
    ("gte", ">="),
    ("MATCHES", "matches"),
];

/// The words that can follow an expression, and so are never a field.
const RESERVED: [&str; 14] = [
    "as", "and", "or", "not", "by", "generate", "using", "parallel", "asc", "desc", "into", "is", "matches", "flatten",
];

impl Parser<'_> {
    fn node(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    /// An expression, `*` or a range of fields.
    pub(super) fn argument(&mut self) -> Parsed<Expr> {
        let start = self.start;
        if self.eat("*") {
            return Ok(self.node(start, ExprKind::Range(None, None)));
        }
        let first = (self.at_column() && self.next().at("..")).then(|| self.column()).transpose()?;
        if !self.eat("..") {
            return self.expression();
        }
        let last = (first.is_none() || self.at_column()).then(|| self.column()).transpose()?;
        Ok(self.node(start, ExprKind::Range(first, last)))
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let start = parser.start;
            let condition = parser.junction("OR")?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let branches = vec![(condition, parser.expression()?)];
            parser.expect(":")?;
            let otherwise = Some(Box::new(parser.expression()?));
            Ok(parser.node(start, ExprKind::Case { subject: None, branches, otherwise }))
        })
    }

    fn junction(&mut self, word: &'static str) -> Parsed<Expr> {
        let operand = |parser: &mut Self| if word == "OR" { parser.junction("AND") } else { parser.negation() };
        let (start, mut operands) = (self.start, vec![operand(self)?]);
        while self.eat(word) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 {
            return Ok(operands.remove(0));
        }
        Ok(self.node(start, if word == "OR" { ExprKind::Or(operands) } else { ExprKind::And(operands) }))
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let start = self.start;
        if self.eat("NOT") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.node(start, ExprKind::Not(Box::new(operand))));
        }
        let left = Box::new(self.arithmetic(&["+", "-"])?);
        let kind = if self.eat("IS") {
            let is_negated = self.eat("NOT");
            self.expect("NULL")?;
            let test = ExprKind::IsNull(left);
            if is_negated { ExprKind::Not(Box::new(self.node(start, test))) } else { test }
        } else if self.eat("IN") {
            self.expect("(")?;
            let values = self.separated(Self::expression)?;
            self.expect(")").map(|()| ExprKind::In(left, values))?
        } else if let Some((_, operator)) = COMPARISONS.into_iter().find(|(spelling, _)| self.eat(spelling)) {
            ExprKind::Binary(operator, left, Box::new(self.arithmetic(&["+", "-"])?))
        } else {
            return Ok(*left);
        };
        Ok(self.node(start, kind))
    }

    fn arithmetic(&mut self, operators: &[&'static str]) -> Parsed<Expr> {
        let operand =
            |parser: &mut Self| if operators[0] == "+" { parser.arithmetic(&["*", "/", "%"]) } else { parser.unary() };
        let (start, depth, mut left) = (self.start, self.depth, operand(self)?);
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.deepen()?;
            let kind = ExprKind::Binary(operator, Box::new(left), Box::new(operand(self)?));
            left = self.node(start, kind);
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.start;
        let kind = if self.eat("-") {
            match self.nested(Self::unary)? {
                Expr { kind: ExprKind::Literal(digits, ty), .. } if ty.rank().is_some() && !digits.starts_with('-') => {
                    ExprKind::Literal(format!("-{digits}"), ty)
                }
                operand => ExprKind::Negate(Box::new(operand)),
            }
        } else if let Some(ty) = self.cast() {
            ExprKind::Cast(ty, Box::new(self.nested(Self::unary)?))
        } else {
            return self.projection();
        };
        Ok(self.node(start, kind))
    }

    /// Takes a type in brackets, if one comes next.
    fn cast(&mut self) -> Option<Type> {
        let mut ahead = self.at("(").then(|| self.next()).filter(|ahead| ahead.at_explicit_type() || ahead.at("["))?;
        let is_implicit = ahead.at("[");
        let ty = ahead.ty().ok().filter(|_| ahead.eat(")"))?;
        // `([])` alone is a tuple that holds an empty map.
        if is_implicit && !(ahead.at_column() || ahead.at("(")) {
            return None;
        }
        *self = ahead;
        Some(ty)
    }

    pub(super) fn projection(&mut self) -> Parsed<Expr> {
        let (start, depth) = (self.start, self.depth);
        let kind = self.primary()?;
        let mut value = self.node(start, kind);
        loop {
            let kind = if self.eat(".") {
                let columns = if self.eat("(") {
                    self.separated(Self::column).and_then(|columns| self.expect(")").map(|()| columns))?
                } else {
                    vec![self.column()?]
                };
                ExprKind::Project(Box::new(value), columns)
            } else if self.eat("#") {
                let key = if self.eat("NULL") { None } else { Some(self.quoted("a key")?.text) };
                ExprKind::Lookup(Box::new(value), key)
            } else {
                self.depth = depth;
                return Ok(value);
            };
            self.deepen()?;
            value = self.node(start, kind);
        }
    }

    fn at_column(&self) -> bool {
        matches!(self.token, Token::Word(_) | Token::Position(_)) && !RESERVED.iter().any(|word| self.at(word))
    }

    fn column(&mut self) -> Parsed<Column> {
        let column = match &self.token {
            Token::Position(position) => Column::Position(*position),
            Token::Word(_) if self.at("group") => Column::Name("group".to_owned()),
            Token::Word(name) if self.at_column() => Column::Name(name.clone()),
            _ => return Err(self.expected("a field")),
        };
        self.advance();
        Ok(column)
    }

    /// A name such as `com.acme.Clean`.
    pub(super) fn class_name(&mut self) -> Parsed<Name> {
        let (start, mut text) = (self.start, self.word("the name of a function")?.text);
        while let Some(separator) = [".", "$"].into_iter().find(|separator| self.eat(separator)) {
            text = format!("{text}{separator}{}", self.word("the rest of the name")?.text);
        }
        Ok(Name { text, span: self.since(start) })
    }

    fn primary(&mut self) -> Parsed<ExprKind> {
        let literal = match self.token.clone() {
            Token::Text(text) => ExprKind::Literal(text, Type::Text),
            Token::Number(digits, ty) => ExprKind::Literal(digits, ty),
            Token::Word(word) if self.at("true") || self.at("false") => ExprKind::Literal(word, Type::Boolean),
            _ if self.at("null") => ExprKind::Null,
            _ => return self.compound(),
        };
        self.advance();
        Ok(literal)
    }

    fn compound(&mut self) -> Parsed<ExprKind> {
        if self.eat("(") {
            let mut values = self.until(")", Self::argument)?;
            // Pig reads `(1)` as a tuple, and `(a)` as `a`.
            let is_tuple = match &values[..] {
                [Expr { kind: ExprKind::Literal(digits, ty), .. }] => ty.rank().is_none() || !digits.starts_with('-'),
                [only] => only.is_constant() || matches!(only.kind, ExprKind::Range(..)),
                _ => true,
            };
            return Ok(if is_tuple { ExprKind::Tuple(values) } else { values.remove(0).kind });
        } else if self.eat("{") {
            return self.until("}", Self::argument).map(ExprKind::Bag);
        } else if self.eat("[") {
            return self.until("]", Self::map_entry).map(|entries| ExprKind::Map(entries.concat()));
        } else if self.at("CASE") {
            return self.case();
        } else if self.at("INVOKE") && (self.next().at("&") || self.next().at("(")) {
            return self.unsupported("calling Java with `INVOKE`", "register a Rust function in its place");
        } else if self.at("FLATTEN") {
            return Err(Diagnostic::error("`FLATTEN` stands only straight after `GENERATE` or a comma").at(self.span()));
        } else if !self.at_column() {
            return Err(self.expected("a value"));
        }
        let mut ahead = self.clone();
        match ahead.class_name() {
            Ok(name) if ahead.eat("(") => {
                *self = ahead;
                self.calls.borrow_mut().push(name.clone());
                Ok(ExprKind::Call(name, self.until(")", Self::argument)?))
            }
            _ => self.column().map(ExprKind::Column),
        }
    }

    /// `'key'#value`, or else a key or a value alone.
    fn map_entry(&mut self) -> Parsed<Vec<Expr>> {
        if !(matches!(self.token, Token::Text(_)) && self.next().at("#")) {
            return Ok(vec![self.argument()?]);
        }
        let key = self.quoted("a key")?;
        self.advance();
        Ok(vec![Expr { kind: ExprKind::Literal(key.text, Type::Text), span: key.span }, self.expression()?])
    }

    fn case(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let subject = (!self.at("WHEN")).then(|| self.expression().map(Box::new)).transpose()?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.at("WHEN") {
            self.expect("WHEN")?;
            let condition = self.expression()?;
            self.expect("THEN")?;
            branches.push((condition, self.expression()?));
        }
        let otherwise = self.after("ELSE", Self::expression)?.map(Box::new);
        self.expect("END").map(|()| ExprKind::Case { subject, branches, otherwise })
    }
}

impl Expr {
    /// Whether it is made of literals alone.
    pub fn is_constant(&self) -> bool {
        match &self.kind {
            ExprKind::Tuple(values) | ExprKind::Bag(values) | ExprKind::Map(values) => {
                values.iter().all(Self::is_constant)
            }
            kind => matches!(kind, ExprKind::Null | ExprKind::Literal(..)),
        }
    }
}
