//! Comparisons, arithmetic, `||`, `in` and `case`.

use hil_lang::Diagnostic;
use hil_lang::ast::{self, BinaryOp, ExprKind};
use hil_matcher::program::{Arithmetic, Relation as Comparison};

use super::Binder;
use super::convert::{builtin, united};
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, both, fail};
use crate::functions::Shape;
use crate::reading::Target;
use crate::types::Type;

impl Binder<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        let is_null = |side: &ast::Expr| side.kind == ExprKind::Null;
        if matches!(op, BinaryOp::Eq | BinaryOp::NotEq) && (is_null(left) || is_null(right)) {
            let warning =
                Diagnostic::warning("a comparison with `null` is never true").hint("write `is null` or `is not null`");
            self.compiler.warn(warning.at(left.span.to(right.span)));
        }
        let (left, right) = both(self.value(left), self.value(right))?;
        let comparison = match op {
            BinaryOp::Eq => Comparison::Eq,
            BinaryOp::NotEq => Comparison::NotEq,
            BinaryOp::Less => Comparison::Less,
            BinaryOp::LessEq => Comparison::LessEq,
            BinaryOp::Greater => Comparison::Greater,
            BinaryOp::GreaterEq => Comparison::GreaterEq,
            BinaryOp::Concat => return self.concatenate(left, right),
            BinaryOp::In => return self.membership(left, right),
            BinaryOp::Like => {
                return builtin("like", [self.fit(left, Shape::Text)?, self.fit(right, Shape::Text)?], Type::Bool);
            }
            _ => return self.arithmetic(op, left, right),
        };
        self.compare(comparison, left, right)
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
        let mut sides = match comparison {
            Comparison::Eq | Comparison::NotEq if is_text_and_int(&left.ty, &right.ty) => {
                vec![self.digits(left)?, self.digits(right)?]
            }
            _ => self.comparable(left, right)?,
        };
        if !matches!(comparison, Comparison::Eq | Comparison::NotEq) {
            sides = self.order_keys(sides)?;
        }
        Ok(Expr::new(Op::Compare(comparison), sides, Type::Bool))
    }

    /// Two values in one type, where text beside a number, a date or a truth value is read as one.
    pub(super) fn comparable(&mut self, left: Expr, right: Expr) -> Result<Vec<Expr>> {
        let mismatch = Diagnostic::error(format!("{} cannot be compared with {}", left.ty, right.ty));
        let sides = vec![self.read_like(left.clone(), &right.ty)?, self.read_like(right, &left.ty)?];
        match united(sides.clone()) {
            Ok((_, Type::Text(_))) if sides.iter().any(|side| !side.ty.is_text() && side.ty != Type::Null) => {
                fail(mismatch)
            }
            Ok((sides, _)) => Ok(sides),
            Err(_) if sides.iter().any(|side| side.ty.element().is_some()) => {
                fail(mismatch.hint("`x in list` looks for a value in a list"))
            }
            Err(_) => fail(mismatch),
        }
    }

    /// As floating-point numbers, two long ids could be equal.
    fn digits(&mut self, value: Expr) -> Result<Expr> {
        if value.ty.is_text() { self.convert(value, Target::Digits) } else { Ok(value.into_text()) }
    }

    fn read_like(&mut self, value: Expr, other: &Type) -> Result<Expr> {
        let target = match other {
            _ if !value.ty.is_text() => return Ok(value),
            Type::Int | Type::Number => Target::Number,
            Type::Date => Target::Date(None),
            Type::Timestamp => Target::Timestamp(None),
            Type::Bool => Target::Bool,
            _ => return Ok(value),
        };
        self.convert(value, target)
    }

    /// One value after `in` is a list of one.
    pub(super) fn membership(&mut self, value: Expr, list: Expr) -> Result<Expr> {
        let Some(element) = list.ty.element().cloned() else { return self.compare(Comparison::Eq, value, list) };
        if is_text_and_int(&value.ty, &element) {
            return Ok(Expr::new(Op::In, [self.digits(value)?, self.map(list, Self::digits)?], Type::Bool));
        }
        let list = self.map(list, |binder, element| binder.read_like(element, &value.ty))?;
        let value = self.read_like(value, &element)?;
        let ty = list.ty.element().and_then(|element| element.unite(&value.ty));
        let ty = ty.ok_or_else(|| Diagnostic::error(format!("{} cannot be compared with {element}", value.ty)))?;
        Ok(Expr::new(Op::In, [value.cast(&ty), list.cast(&Type::list(ty))], Type::Bool))
    }

    fn concatenate(&mut self, left: Expr, right: Expr) -> Result<Expr> {
        if left.ty.element().is_some() && right.ty.element().is_some() {
            let (lists, ty) = united(vec![left, right])?;
            return Ok(Expr::new(Op::Flatten, [Expr::new(Op::List, lists, Type::list(ty.clone()))], ty));
        }
        let is_chain = matches!(left.op, Op::Call(function) if function.name() == "||");
        let parts = if is_chain { left.args } else { vec![left] }.into_iter().chain([right]);
        self.call_builtin_named("||", parts.collect())
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
        let operation = match op {
            BinaryOp::Add => Op::Arithmetic(Arithmetic::Add),
            BinaryOp::Subtract => Op::Arithmetic(Arithmetic::Subtract),
            BinaryOp::Multiply => Op::Arithmetic(Arithmetic::Multiply),
            BinaryOp::Divide => Op::Arithmetic(Arithmetic::Divide),
            _ => Op::Remainder,
        };
        if left.ty == Type::Date && matches!(op, BinaryOp::Add | BinaryOp::Subtract) {
            // Dates differ by days, and move by them.
            let is_difference = op == BinaryOp::Subtract && right.ty == Type::Date;
            let days = if is_difference { right.cast(&Type::Int) } else { self.convert(right, Target::Int)? };
            let result = Expr::new(operation, [left.cast(&Type::Int), days], Type::Int);
            return Ok(if is_difference { result } else { result.cast(&Type::Date) });
        }
        if let Some(text) = [&left, &right]
            .into_iter()
            .find_map(Expr::as_text)
            .filter(|text| !text.contains(|c: char| c.is_ascii_digit()))
        {
            return fail(Diagnostic::error(format!("'{text}' is not a number")).hint("`||` joins texts"));
        }
        let (left, right) = both(self.numeric(left), self.numeric(right))?;
        let ty = if left.ty == Type::Int && right.ty == Type::Int && op != BinaryOp::Divide {
            Type::Int
        } else {
            Type::Number
        };
        Ok(Expr::new(operation, [left.cast(&ty), right.cast(&ty)], ty))
    }

    pub(super) fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let conditions = all(branches.iter().map(|(condition, _)| match subject {
            Some(subject) => self.binary(BinaryOp::Eq, subject, condition),
            None => self.condition(condition),
        }));
        let values = all(branches.iter().map(|(_, value)| value).chain(otherwise).map(|value| self.value(value)));
        let (conditions, mut values) = both(conditions, values)?;
        values.resize(branches.len() + 1, Expr::null(Type::Null));
        let (values, ty) = united(values)?;
        Ok(Expr::new(Op::Case, itertools::interleave(conditions, values).collect::<Vec<_>>(), ty))
    }

    pub(super) fn element(&mut self, list: &ast::Expr, position: &ast::Expr) -> Result<Expr> {
        let (list, position) = both(self.value(list), self.value(position))?;
        let (list, position) = (self.fit(list, Shape::AnyList)?, self.fit(position, Shape::Int)?);
        let ty = list.ty.element().cloned().unwrap_or(Type::Null);
        Ok(Expr::new(Op::Element, [list, position], ty))
    }
}

fn is_text_and_int(a: &Type, b: &Type) -> bool {
    a.is_text() && *b == Type::Int || *a == Type::Int && b.is_text()
}
