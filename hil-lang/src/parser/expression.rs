//! Expressions, from the loosest operator to the tightest.

use super::{Parsed, Parser};
use crate::Span;
use crate::ast::{BinaryOp, Expr, ExprKind, Name};
use crate::lexer::TokenKind;

const COMPARISONS: [(&str, BinaryOp); 8] = [
    ("=", BinaryOp::Eq),
    ("==", BinaryOp::Eq),
    ("!=", BinaryOp::NotEq),
    ("<>", BinaryOp::NotEq),
    ("<", BinaryOp::Less),
    ("<=", BinaryOp::LessEq),
    (">", BinaryOp::Greater),
    (">=", BinaryOp::GreaterEq),
];

/// Each with how tightly it binds.
const ARITHMETIC: [(&str, BinaryOp, u8); 6] = [
    ("||", BinaryOp::Concat, 0),
    ("+", BinaryOp::Add, 1),
    ("-", BinaryOp::Subtract, 1),
    ("*", BinaryOp::Multiply, 2),
    ("/", BinaryOp::Divide, 2),
    ("%", BinaryOp::Remainder, 2),
];

impl Parser {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let mut value = parser.disjunction()?;
            while parser.eat_symbol("->") {
                parser.deepen()?;
                value = parser.pipe(value)?;
            }
            Ok(value)
        })
    }

    pub(super) fn finish(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    pub(super) fn disjunction(&mut self) -> Parsed<Expr> {
        self.junction("or", ExprKind::Or, |parser| parser.junction("and", ExprKind::And, Self::negation))
    }

    fn junction(
        &mut self,
        word: &'static str,
        combine: fn(Vec<Expr>) -> ExprKind,
        operand: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let first = operand(self)?;
        if !self.is_word(0, word) {
            return Ok(first);
        }
        let start = first.span;
        let mut operands = vec![first];
        while self.eat_word(word) {
            operands.push(operand(self)?);
        }
        Ok(self.finish(start, combine(operands)))
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let start = self.span();
        if self.eat_word("not") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.finish(start, ExprKind::Not(Box::new(operand))));
        }
        let left = self.arithmetic(0)?;
        self.predicate(left)
    }

    /// Whatever tests `left`, if anything does.
    fn predicate(&mut self, left: Expr) -> Parsed<Expr> {
        let start = left.span;
        let left = Box::new(left);
        let mut negated = self.is_word(0, "not") && ["in", "like", "between"].iter().any(|word| self.is_word(1, word));
        if negated {
            self.take_keyword();
        }
        let kind = if let Some(&(_, op)) = COMPARISONS.iter().find(|(symbol, _)| self.is_symbol(0, symbol)) {
            self.advance();
            ExprKind::Binary(op, left, Box::new(self.arithmetic(0)?))
        } else if self.eat_word("is") {
            negated = self.eat_word("not");
            self.expect_word("null")?;
            ExprKind::IsNull(left)
        } else if self.eat_word("in") {
            ExprKind::Binary(BinaryOp::In, left, Box::new(self.arithmetic(0)?))
        } else if self.eat_word("like") {
            ExprKind::Binary(BinaryOp::Like, left, Box::new(self.arithmetic(0)?))
        } else if self.eat_word("between") {
            let low = Box::new(self.arithmetic(0)?);
            self.expect_word("and")?;
            ExprKind::Between { value: left, low, high: Box::new(self.arithmetic(0)?) }
        } else {
            return Ok(*left);
        };
        let test = self.finish(start, kind);
        Ok(if negated { self.finish(start, ExprKind::Not(Box::new(test))) } else { test })
    }

    pub(super) fn arithmetic(&mut self, weakest: u8) -> Parsed<Expr> {
        let depth = self.depth;
        let mut left = self.signed()?;
        while let Some(&(_, op, strength)) =
            ARITHMETIC.iter().find(|(symbol, _, strength)| *strength >= weakest && self.is_symbol(0, symbol))
        {
            self.advance();
            self.deepen()?;
            let right = self.arithmetic(strength + 1)?;
            left = self.finish(left.span, ExprKind::Binary(op, Box::new(left), Box::new(right)));
        }
        self.depth = depth;
        Ok(left)
    }

    fn signed(&mut self) -> Parsed<Expr> {
        let start = self.span();
        if self.eat_symbol("-") {
            let operand = self.nested(Self::signed)?;
            return Ok(self.finish(start, ExprKind::Negate(Box::new(operand))));
        }
        self.eat_symbol("+");
        let value = self.primary()?;
        self.path(value)
    }

    fn path(&mut self, mut value: Expr) -> Parsed<Expr> {
        let (start, depth) = (value.span, self.depth);
        loop {
            let kind = if self.is_symbol(0, ".") && !self.is_symbol(1, "*") {
                self.advance();
                ExprKind::Field(Box::new(value), self.label("a column")?)
            } else if self.eat_symbol("[") {
                // A path already runs through lists, so Jaql's `[*]` adds nothing.
                if self.eat_symbol("*") {
                    self.expect_symbol("]")?;
                    continue;
                }
                let position = self.expression()?;
                self.expect_symbol("]")?;
                ExprKind::Element(Box::new(value), Box::new(position))
            } else {
                self.depth = depth;
                return Ok(value);
            };
            self.deepen()?;
            value = self.finish(start, kind);
        }
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let kind = match self.peek().clone() {
            TokenKind::Int(value) => self.take(ExprKind::Int(value)),
            TokenKind::Number(value) => self.take(ExprKind::Number(value)),
            TokenKind::Text(value) => self.take(ExprKind::Text(value)),
            TokenKind::Dollar(name) => self.take(ExprKind::Dollar(name)),
            TokenKind::Symbol("(") => self.parenthesised()?,
            TokenKind::Symbol("[") => self.bracketed()?,
            TokenKind::Symbol("{") => self.braced()?,
            TokenKind::Word(word) => self.worded(&word.to_lowercase())?,
            TokenKind::Quoted(_) => self.reference()?,
            _ => return Err(self.expected("a value")),
        };
        Ok(self.finish(start, kind))
    }

    fn take(&mut self, kind: ExprKind) -> ExprKind {
        if matches!(self.peek(), TokenKind::Word(_)) {
            self.take_keyword()
        } else {
            self.advance()
        };
        kind
    }

    fn worded(&mut self, word: &str) -> Parsed<ExprKind> {
        Ok(match word {
            "null" => self.take(ExprKind::Null),
            "true" | "false" => self.take(ExprKind::Bool(word == "true")),
            "case" if !self.is_symbol(1, ",") && !self.is_word(1, "from") => self.case()?,
            "if" if self.is_symbol(1, "(") => self.conditional()?,
            "for" if self.is_symbol(1, "(") => self.comprehension()?,
            "from" | "where" | "select" | "and" | "or" | "then" | "else" | "when" => {
                return Err(self.expected("a value"));
            }
            _ => self.reference()?,
        })
    }

    /// A name, a call or an index lookup.
    fn reference(&mut self) -> Parsed<ExprKind> {
        let name = self.name("a name")?;
        if self.eat_symbol("(") {
            return self.call(name, Vec::new());
        }
        if self.eat_symbol("!") {
            return Ok(ExprKind::Lookup { index: name, key: self.index_key()? });
        }
        Ok(ExprKind::Name(name.text))
    }

    /// The rest of a call, after its `(`.
    pub(super) fn call(&mut self, name: Name, mut arguments: Vec<Expr>) -> Parsed<ExprKind> {
        let distinct = !self.is_symbol(1, "(") && !self.is_symbol(1, ")") && self.eat_word("distinct");
        arguments.extend(self.until(")", |parser| {
            let span = parser.span();
            if parser.eat_symbol("*") { Ok(Expr { kind: ExprKind::Star, span }) } else { parser.expression() }
        })?);
        Ok(ExprKind::Call { name, arguments, distinct })
    }

    fn parenthesised(&mut self) -> Parsed<ExprKind> {
        self.advance();
        if self.at_binding() {
            return self.block();
        }
        let mut values = self.separated(Self::expression)?;
        self.expect_symbol(")")?;
        Ok(if values.len() == 1 { values.remove(0).kind } else { ExprKind::Tuple(values) })
    }

    fn bracketed(&mut self) -> Parsed<ExprKind> {
        self.advance();
        if self.at_label() {
            return self.until("]", Self::named).map(ExprKind::Record);
        }
        self.until("]", Self::expression).map(ExprKind::List)
    }

    fn case(&mut self) -> Parsed<ExprKind> {
        self.take_keyword();
        let subject = (!self.is_word(0, "when")).then(|| self.expression()).transpose()?.map(Box::new);
        let mut branches = Vec::new();
        self.expect_word("when")?;
        loop {
            let condition = self.expression()?;
            self.expect_word("then")?;
            branches.push((condition, self.expression()?));
            if !self.eat_word("when") {
                break;
            }
        }
        let otherwise = self.expression_after("else")?.map(Box::new);
        self.expect_word("end")?;
        Ok(ExprKind::Case { subject, branches, otherwise })
    }
}
