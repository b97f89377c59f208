//! Expressions, with brackets only where the parser needs them.

use std::fmt;

use super::{clause, listed, name, wrapped};
use crate::ast::{BinaryOp, Expr, ExprKind, Named, SortKey, Stage};
use crate::quote;

/// From the loosest operator to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Pipe,
    Or,
    And,
    Not,
    Comparison,
    Concat,
    Sum,
    Product,
    Sign,
    Path,
}

/// The symbol, its precedence, and the least precedence of its left and right operand.
fn operator(op: BinaryOp) -> (&'static str, [Precedence; 3]) {
    use Precedence::{Comparison, Concat, Product, Sign, Sum};
    let comparison = [Comparison, Concat, Concat];
    match op {
        BinaryOp::Eq => ("=", comparison),
        BinaryOp::NotEq => ("!=", comparison),
        BinaryOp::Less => ("<", comparison),
        BinaryOp::LessEq => ("<=", comparison),
        BinaryOp::Greater => (">", comparison),
        BinaryOp::GreaterEq => (">=", comparison),
        BinaryOp::In => ("in", comparison),
        BinaryOp::Like => ("like", comparison),
        BinaryOp::Concat => ("||", [Concat, Concat, Sum]),
        BinaryOp::Add => ("+", [Sum, Sum, Product]),
        BinaryOp::Subtract => ("-", [Sum, Sum, Product]),
        BinaryOp::Multiply => ("*", [Product, Product, Sign]),
        BinaryOp::Divide => ("/", [Product, Product, Sign]),
        BinaryOp::Remainder => ("%", [Product, Product, Sign]),
    }
}

impl Expr {
    fn precedence(&self) -> Precedence {
        match &self.kind {
            ExprKind::Pipe { .. } | ExprKind::For { .. } => Precedence::Pipe,
            ExprKind::Or(_) => Precedence::Or,
            ExprKind::And(_) => Precedence::And,
            ExprKind::Not(_) => Precedence::Not,
            ExprKind::IsNull(_) | ExprKind::Between { .. } => Precedence::Comparison,
            ExprKind::Binary(op, ..) => operator(*op).1[0],
            ExprKind::Negate(_) => Precedence::Sign,
            _ => Precedence::Path,
        }
    }

    fn at_least(&self, least: Precedence) -> String {
        if self.precedence() < least { format!("({self})") } else { self.to_string() }
    }

    /// A condition with each of its alternatives on a line of its own.
    pub(super) fn by_alternatives(&self) -> String {
        match &self.kind {
            ExprKind::Or(operands) => listed(operands, "\nor ", |operand| operand.at_least(Precedence::And)),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let values = |values: &[Expr]| listed(values, ", ", Expr::to_string);
        let operand = |operand: &Expr| operand.at_least(Precedence::Concat);
        match &self.kind {
            ExprKind::Null => write!(out, "null"),
            ExprKind::Bool(value) => write!(out, "{value}"),
            ExprKind::Int(value) => write!(out, "{value}"),
            ExprKind::Number(value) => write!(out, "{value:?}"),
            ExprKind::Text(value) => write!(out, "{}", quote::text(value)),
            // It starts a clause, but is also a link's score.
            ExprKind::Name(text) if text == "score" => write!(out, "{text}"),
            ExprKind::Name(text) => write!(out, "{}", quote::name(text)),
            ExprKind::Dollar(text) => write!(out, "${text}"),
            ExprKind::Star => write!(out, "*"),
            ExprKind::Field(record, field) => write!(out, "{}.{}", record.at_least(Precedence::Path), name(field)),
            ExprKind::Element(list, position) => write!(out, "{}[{position}]", list.at_least(Precedence::Path)),
            ExprKind::Record(own) if own.is_empty() => write!(out, "{{}}"),
            ExprKind::Record(own) => write!(out, "[{}]", fields(own)),
            ExprKind::List(elements) => write!(out, "[{}]", values(elements)),
            ExprKind::Tuple(elements) => write!(out, "({})", values(elements)),
            ExprKind::Call { name: function, arguments, distinct } => {
                let distinct = if *distinct { "distinct " } else { "" };
                write!(out, "{}({distinct}{})", quote::function(&function.text), values(arguments))
            }
            ExprKind::Lookup { index, key } => write!(out, "{}![{}]", name(index), fields(key)),
            ExprKind::Negate(value) => write!(out, "-{}", value.at_least(Precedence::Path)),
            ExprKind::Not(condition) => match &condition.kind {
                ExprKind::IsNull(value) => write!(out, "{} is not null", operand(value)),
                _ => write!(out, "not {}", condition.at_least(Precedence::Concat)),
            },
            ExprKind::And(operands) => {
                write!(out, "{}", listed(operands, " and ", |operand| operand.at_least(Precedence::Not)))
            }
            ExprKind::Or(operands) => {
                write!(out, "{}", listed(operands, " or ", |operand| operand.at_least(Precedence::Not)))
            }
            ExprKind::Binary(op, left, right) => {
                let (symbol, [_, least_left, least_right]) = operator(*op);
                // In a Jaql block, `name = value` is a binding.
                let is_bare = matches!(left.kind, ExprKind::Name(_) | ExprKind::Dollar(_));
                let symbol = if *op == BinaryOp::Eq && is_bare { "==" } else { symbol };
                write!(out, "{} {symbol} {}", left.at_least(least_left), right.at_least(least_right))
            }
            ExprKind::IsNull(value) => write!(out, "{} is null", operand(value)),
            ExprKind::Between { value, low, high } => {
                write!(out, "{} between {} and {}", operand(value), operand(low), operand(high))
            }
            ExprKind::Case { subject, branches, otherwise } => {
                let branches = listed(branches, " ", |(condition, value)| {
                    wrapped(format!("when {condition}"), format!("then {value}"))
                });
                write!(
                    out,
                    "case{} {branches}{} end",
                    clause(" ", subject.as_ref()),
                    clause(" else ", otherwise.as_ref())
                )
            }
            ExprKind::Block { bindings, result } => {
                let bindings =
                    listed(bindings, "", |binding| format!("{} = {},\n", name(&binding.name), binding.value));
                write!(out, "(\n{bindings}{result}\n)")
            }
            ExprKind::For { variable, list, body } => {
                write!(out, "for ({} in {list}) {}", name(variable), body.at_least(Precedence::Or))
            }
            ExprKind::Pipe { input, each, stage } => {
                let each = clause(" each ", each.as_ref().map(name));
                match &input.kind {
                    ExprKind::Pipe { .. } => write!(out, "{input} -> {}", pipe_stage(stage, &each)),
                    _ => write!(out, "{} -> {}", input.at_least(Precedence::Or), pipe_stage(stage, &each)),
                }
            }
        }
    }
}

fn pipe_stage(stage: &Stage, each: &str) -> String {
    let body = |body: &Expr| body.at_least(Precedence::Or);
    match stage {
        Stage::Filter(condition) => format!("filter{each} {}", body(condition)),
        Stage::Transform(value) => format!("transform{each} {}", body(value)),
        Stage::Expand(list) => format!("expand{each}{}", clause(" ", list.as_ref().map(body))),
        Stage::Sort(keys) => format!("sort{each} by [{}]", sort_keys(keys)),
        Stage::Top { count, by } => {
            let by = if by.is_empty() { String::new() } else { format!(" by [{}]", sort_keys(by)) };
            format!("top {}{each}{by}", count.at_least(Precedence::Concat))
        }
    }
}

pub(super) fn fields(fields: &[Named]) -> String {
    listed(fields, ", ", |field| format!("{}: {}", name(&field.name), field.value))
}

pub(super) fn sort_keys(keys: &[SortKey]) -> String {
    listed(keys, ", ", |key| key.value.at_least(Precedence::Or) + if key.descending { " desc" } else { "" })
}
