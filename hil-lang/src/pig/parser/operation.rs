//! The operators that make a relation, and those inside a `FOREACH`.

use super::{Parsed, Parser};
use crate::Diagnostic;
use crate::ast::Name;
use crate::pig::ast::{
    Constructor, Dimensions, Expr, ExprKind, Item, JoinSide, Nested, Operation, OperationKind, SortKey, Source, Through,
};
use crate::pig::lexer::Token;

pub(super) const OPERATORS: [&str; 15] = [
    "LOAD", "FILTER", "FOREACH", "GROUP", "COGROUP", "JOIN", "CROSS", "UNION", "DISTINCT", "ORDER", "LIMIT", "SAMPLE",
    "RANK", "CUBE", "STREAM",
];

impl Parser<'_> {
    pub(super) fn source(&mut self) -> Parsed<Source> {
        if self.at("@") {
            Ok(Source::Alias(Name { text: "@".to_owned(), span: self.advance() }))
        } else if self.eat("(") {
            let inner = self.nested(Self::operation)?;
            self.expect(")").map(|()| inner)
        } else {
            self.word("the alias of a relation").map(Source::Alias)
        }
    }

    pub(super) fn constructor(&mut self) -> Parsed<Constructor> {
        let name = self.class_name()?;
        let options = self.after("(", |parser| parser.until(")", |parser| Ok(parser.quoted("an option")?.text)))?;
        Ok(Constructor { name, options: options.unwrap_or_default() })
    }

    pub(super) fn operation(&mut self) -> Parsed<Source> {
        let start = self.start;
        if self.at("MAPREDUCE") || self.at("NATIVE") {
            return self.unsupported("running a MapReduce job", "`STREAM` sends rows through a program");
        }
        let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) else {
            return Err(self.expected("an operator, such as `LOAD`, `FILTER` or `FOREACH`"));
        };
        let mut inputs = Vec::new();
        let kind = match operator {
            "LOAD" => OperationKind::Load {
                path: self.quoted("a path")?,
                loader: self.after("USING", Self::constructor)?,
                schema: self.after("AS", Self::schema)?,
            },
            "GROUP" | "COGROUP" => self.group(&mut inputs)?,
            "JOIN" => self.join(&mut inputs)?,
            "CROSS" | "UNION" => {
                let on_schema = operator == "UNION" && self.eat("ONSCHEMA");
                inputs = self.separated(Self::source)?;
                if operator == "CROSS" { OperationKind::Cross } else { OperationKind::Union { on_schema } }
            }
            _ => {
                inputs.push(self.source()?);
                self.of_one_input(operator)?
            }
        };
        // Neither changes the rows, only how Hadoop spreads them.
        self.after("PARTITION", |parser| parser.expect("BY").and_then(|()| parser.class_name()))?;
        self.after("PARALLEL", Self::expression)?;
        Ok(Source::Inline(Box::new(Operation { inputs, kind }), self.since(start)))
    }

    fn of_one_input(&mut self, operator: &str) -> Parsed<OperationKind> {
        Ok(match operator {
            "FILTER" => OperationKind::Filter(self.by(Self::expression)?),
            "FOREACH" => self.foreach()?,
            "ORDER" => OperationKind::Order(self.by(Self::sort_keys)?),
            "LIMIT" => OperationKind::Limit(self.expression()?),
            "SAMPLE" => OperationKind::Sample(self.expression()?),
            "RANK" => OperationKind::Rank {
                keys: self.after("BY", Self::sort_keys)?.unwrap_or_default(),
                dense: self.eat("DENSE"),
            },
            "CUBE" => OperationKind::Cube(self.by(|parser| parser.separated(Self::dimensions))?),
            "STREAM" => {
                self.expect("THROUGH")?;
                let through = match self.command_line() {
                    Some(line) => Through::Line(line),
                    None => Through::Named(self.word("a command in backticks, or its name")?),
                };
                OperationKind::Stream { through, schema: self.after("AS", Self::schema)? }
            }
            _ => OperationKind::Distinct,
        })
    }

    pub(super) fn command_line(&mut self) -> Option<String> {
        let Token::Command(line) = self.token.clone() else { return None };
        self.advance();
        Some(line)
    }

    pub(super) fn by<T>(&mut self, item: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("BY")?;
        item(self)
    }

    fn keys(&mut self) -> Parsed<Vec<Expr>> {
        Ok(match self.by(Self::argument)? {
            Expr { kind: ExprKind::Tuple(keys), .. } if !keys.is_empty() => keys,
            key => vec![key],
        })
    }

    /// What follows `USING`, which says how to do the work and must be one of `known`.
    fn method(&mut self, known: &[&str]) -> Parsed<Option<Name>> {
        match self.after("USING", |parser| parser.quoted("a method"))? {
            Some(method) if !known.contains(&method.text.to_lowercase().as_str()) => {
                let error = Diagnostic::error(format!("there is no method '{}'", method.text));
                Err(error.at(method.span).suggest(&method.text, known))
            }
            method => Ok(method.map(|method| Name { text: method.text.to_lowercase(), ..method })),
        }
    }

    fn group(&mut self, inputs: &mut Vec<Source>) -> Parsed<OperationKind> {
        let keys = self.separated(|parser| {
            inputs.push(parser.source()?);
            if parser.at("ANY") {
                return parser.unsupported("`GROUP … ANY`", "group by `ALL`, or by `(int)(RANDOM() * n)`");
            }
            let keys = if parser.eat("ALL") { Vec::new() } else { parser.keys()? };
            Ok((keys, !parser.eat("OUTER") && parser.eat("INNER")))
        })?;
        self.method(&["collected", "merge", "regular"]).map(|_| OperationKind::Group(keys))
    }

    fn join(&mut self, inputs: &mut Vec<Source>) -> Parsed<OperationKind> {
        let mut input = |parser: &mut Self| {
            inputs.push(parser.source()?);
            parser.keys()
        };
        let mut keys = vec![input(self)?];
        let sides = [("LEFT", JoinSide::Left), ("RIGHT", JoinSide::Right), ("FULL", JoinSide::Both)];
        let side = sides.into_iter().find(|(word, _)| self.eat(word)).map_or(JoinSide::Neither, |(_, side)| side);
        let _ = side != JoinSide::Neither && self.eat("OUTER");
        self.expect(",")?;
        keys.extend(self.separated(input)?);
        if side != JoinSide::Neither && keys.len() > 2 {
            return Err(Diagnostic::error("an outer join takes two relations").at(self.since(self.previous_end - 1)));
        }
        let methods = ["replicated", "repl", "skewed", "merge", "merge-sparse", "bloom", "hash", "default"];
        Ok(OperationKind::Join { keys, side, method: self.method(&methods)? })
    }

    fn sort_keys(&mut self) -> Parsed<Vec<SortKey>> {
        let key = |parser: &mut Self| {
            Ok(SortKey { value: parser.argument()?, descending: !parser.eat("ASC") && parser.eat("DESC") })
        };
        let keys = self.separated(|parser| {
            if parser.eat("(") { key(parser).and_then(|key| parser.expect(")").map(|()| key)) } else { key(parser) }
        })?;
        if self.at("USING") {
            return self
                .unsupported("ordering by a Java comparator", "work out a key with `FOREACH`, and order by that");
        }
        Ok(keys)
    }

    fn dimensions(&mut self) -> Parsed<Dimensions> {
        let is_rollup = self.eat("ROLLUP");
        if !is_rollup && !self.eat("CUBE") {
            return Err(self.expected("`CUBE` or `ROLLUP`"));
        }
        self.expect("(")?;
        let fields = self.separated(Self::argument)?;
        self.expect(")").map(|()| Dimensions { is_rollup, fields })
    }

    fn foreach(&mut self) -> Parsed<OperationKind> {
        let (is_block, mut nested) = (self.eat("{"), Vec::new());
        while is_block && self.next().at("=") {
            let alias = self.word("an alias")?;
            self.advance();
            nested.push((alias, self.nested_operation()?));
            self.expect(";")?;
        }
        let items = self.generate()?;
        if is_block {
            self.eat(";");
            self.expect("}")?;
        }
        Ok(OperationKind::Foreach { nested, items })
    }

    fn generate(&mut self) -> Parsed<Vec<Item>> {
        self.expect("GENERATE")?;
        self.separated(|parser| {
            let flatten = parser.eat("FLATTEN");
            let value = if flatten {
                parser.expect("(")?;
                parser.expression().and_then(|value| parser.expect(")").map(|()| value))?
            } else {
                parser.argument()?
            };
            Ok(Item { value, flatten, schema: parser.after("AS", Self::schema)? })
        })
    }

    fn nested_operation(&mut self) -> Parsed<Nested> {
        let has_operand = matches!(self.next().token, Token::Word(_) | Token::Position(_));
        let operators = ["FILTER", "ORDER", "DISTINCT", "LIMIT", "CROSS", "FOREACH"];
        let Some(operator) = operators.into_iter().find(|operator| self.eat(operator)) else {
            if let Some(other) = OPERATORS.into_iter().find(|operator| has_operand && self.at(operator)) {
                let hint = format!("there, the operators are {}", operators.join(", "));
                return self.unsupported(&format!("`{other}` inside a `FOREACH`"), &hint);
            }
            return self.expression().map(Nested::Value);
        };
        if operator == "CROSS" {
            return self.separated(Self::projection).map(Nested::Cross);
        }
        // In `LIMIT bag (n)`, the bag is no function.
        let bag = match self.token.clone() {
            Token::Word(name) if self.next().at("(") => {
                Expr { kind: ExprKind::Column(crate::pig::ast::Column::Name(name)), span: self.advance() }
            }
            _ => self.projection()?,
        };
        Ok(match operator {
            "FILTER" => Nested::Filter(bag, self.by(Self::expression)?),
            "ORDER" => Nested::Order(bag, self.by(Self::sort_keys)?),
            "LIMIT" => Nested::Limit(bag, self.expression()?),
            "FOREACH" => Nested::Foreach(bag, self.generate()?),
            _ => Nested::Distinct(bag),
        })
    }
}
