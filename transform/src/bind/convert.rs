//! Conversions that the types call for: text read as a number or a date, and the keys that order text.

use std::sync::Arc;

use hil_lang::Diagnostic;

use super::{Binder, ItemKind};
use crate::expr::{Expr, Literal, Op};
use crate::failure::{Result, fail};
use crate::functions::{Function, Shape};
use crate::reading::profile::Kind;
use crate::reading::{Reading, Tally, Target};
use crate::relation::Hidden;
use crate::types::Type;

/// The values in the one type that holds them all.
pub(crate) fn united(values: Vec<Expr>) -> Result<(Vec<Expr>, Type)> {
    let mut ty = Type::Null;
    for value in &values {
        ty = ty
            .unite(&value.ty)
            .ok_or_else(|| Diagnostic::error(format!("{ty} and {} cannot be mixed here", value.ty)))?;
    }
    Ok((values.into_iter().map(|value| value.cast(&ty)).collect(), ty))
}

/// A call of a function that the catalogue is known to have.
pub(crate) fn builtin(name: &str, args: impl Into<Vec<Expr>>, ty: Type) -> Result<Expr> {
    let function =
        Function::named(name).ok_or_else(|| crate::failure::Failure::internal(format!("`{name}` is missing")))?;
    Ok(Expr::new(Op::Call(function), args, ty))
}

impl Binder<'_> {
    /// `value` as `target`, reading it if it is text.
    pub fn convert(&mut self, value: Expr, target: Target) -> Result<Expr> {
        let ty = target.ty();
        match (&value.ty, &target) {
            (Type::Text(_), _) => self.read(value, target),
            (Type::Int, Target::Date(_) | Target::Timestamp(_)) => self.read(value.into_text(), target),
            (Type::Null, _) | (Type::Bool | Type::Int | Type::Number, Target::Bool | Target::Int | Target::Number) => {
                Ok(value.cast(&ty))
            }
            (Type::Date | Type::Timestamp, Target::Date(_) | Target::Timestamp(_)) => Ok(value.cast(&ty)),
            (found, _) => fail(Diagnostic::error(format!("expected {ty}, found {found}"))),
        }
    }

    /// An integer stays one.
    pub fn numeric(&mut self, value: Expr) -> Result<Expr> {
        if value.ty == Type::Int { Ok(value) } else { self.convert(value, Target::Number) }
    }

    pub(super) fn fit(&mut self, value: Expr, shape: Shape) -> Result<Expr> {
        let mismatch = |wanted: &str| fail(Diagnostic::error(format!("expected {wanted}, found {}", value.ty)));
        match shape {
            Shape::Bool => self.convert(value, Target::Bool),
            Shape::Int => self.convert(value, Target::Int),
            Shape::Number => self.convert(value, Target::Number),
            Shape::Timestamp => self.convert(value, Target::Timestamp(None)),
            Shape::Text if value.ty.is_nested() => mismatch("text"),
            Shape::Text => Ok(value.into_text()),
            Shape::Texts | Shape::AnyList if value.ty.element().is_none() && value.ty != Type::Null => {
                mismatch("a list")
            }
            Shape::AnyList if value.ty != Type::Null => Ok(value),
            Shape::Texts | Shape::AnyList => Ok(value.cast(&Type::list(Type::text()))),
        }
    }

    fn read(&mut self, text: Expr, target: Target) -> Result<Expr> {
        let ty = target.ty();
        let wanted = target.description();
        let origin = text.ty.origin().cloned().unwrap_or_default();
        let reading = self.session.facts.reading(&origin, target)?;
        if let Some(written) = text.as_text() {
            // What the rule itself spells out must be readable.
            let quiet = Arc::new(Reading { tally: Tally::default(), ..reading });
            let value = Expr::new(Op::Read(quiet), [text.clone()], ty.clone()).folded()?;
            if value.as_literal() == Some(&Literal::Null) && !hil_storage::is_blank(written) && self.calls.is_empty() {
                self.session
                    .warn(Diagnostic::warning(format!("'{written}' cannot be read as {wanted}, and counts as null")));
            }
            return Ok(value);
        }
        let row = self.row_of(&text);
        Ok(Expr::new(Op::Read(Arc::new(reading)), [text].into_iter().chain(row).collect::<Vec<_>>(), ty))
    }

    /// The source and number of the row that `value` comes from, if it comes from one.
    pub fn row_of(&self, value: &Expr) -> Vec<Expr> {
        if value.nodes().any(|node| matches!(node.op, Op::Lookup(_) | Op::Aggregate(_))) {
            return Vec::new();
        }
        if let Some(&variable) = value.free_variables().first() {
            return self.row_of(&self.variables[variable]);
        }
        match self.only_item(value).map(|item| &self.items[item]) {
            Some(super::Item { kind: ItemKind::Elements(list), .. }) => self.row_of(list),
            item => [Hidden::Source, Hidden::Row].into_iter().filter_map(|hidden| item?.hidden(hidden)).collect(),
        }
    }

    pub fn order_key(&mut self, value: Expr) -> Result<Expr> {
        Ok(self.order_keys(vec![value])?.remove(0))
    }

    /// Keys that order `values` among each other: by number or by time where text holds such, and else as they are.
    pub fn order_keys(&mut self, values: Vec<Expr>) -> Result<Vec<Expr>> {
        let mut kinds = Vec::new();
        for value in values.iter().filter(|value| value.ty.is_text()) {
            kinds.extend(self.kind(value)?);
        }
        let target = match kinds.first() {
            _ if kinds.contains(&Kind::Text) => return Ok(values),
            Some(Kind::Dates) if kinds.iter().all(|&kind| kind == Kind::Dates) => Target::Timestamp(None),
            Some(_) if !kinds.contains(&Kind::Dates) => Target::Number,
            _ => return Ok(values),
        };
        // A date that the rule spells out follows the column that it is compared with.
        let column = values
            .iter()
            .find(|value| value.as_literal().is_none())
            .map(|value| value.ty.clone())
            .filter(Type::is_text);
        let key = |mut value: Expr| {
            if let Some(column) = column.clone().filter(|_| value.as_text().is_some() && target != Target::Number) {
                value.ty = column;
            }
            let key = self.convert(value.clone(), target.clone())?;
            if !kinds.contains(&Kind::LongIntegers) {
                return Ok(key);
            }
            // Where the numbers round to one, the digits decide.
            let exact = Expr::new(Op::SortKey, [key.clone(), value.into_text()], Type::Bytes);
            Ok(Expr::new(Op::Case, [key.null_test(), Expr::null(Type::Bytes), exact], Type::Bytes))
        };
        values.into_iter().map(key).collect()
    }

    /// A whole number of at least `least` that a rule gives as a constant.
    pub fn count(&mut self, syntax: &hil_lang::ast::Expr, least: i64) -> Result<usize> {
        match self.constant_number(syntax)? {
            count if count.fract() == 0.0 && count >= least as f64 => Ok(count as usize),
            _ => fail(Diagnostic::error(format!("expected a whole number, {least} or more")).at(syntax.span)),
        }
    }

    pub fn constant_number(&mut self, syntax: &hil_lang::ast::Expr) -> Result<f64> {
        let value = self.value(syntax)?;
        match self.convert(value, Target::Number).and_then(Expr::folded).map_err(|failure| failure.at(syntax.span))?.op
        {
            Op::Literal(Literal::Number(number)) => Ok(number),
            _ => fail(Diagnostic::error("expected a number that does not depend on the data").at(syntax.span)),
        }
    }

    pub fn constant_text(&mut self, syntax: &hil_lang::ast::Expr) -> Result<String> {
        let value = Some(self.value(syntax)?).filter(|value| !value.ty.is_nested());
        match value.map(|value| value.into_text().folded()).transpose()?.map(|value| value.op) {
            Some(Op::Literal(Literal::Text(text))) => Ok(text),
            _ => fail(Diagnostic::error("expected a text that does not depend on the data").at(syntax.span)),
        }
    }
}
