//! Conversions that the types call for: text read as a number or a date, and the keys that order text.

use std::sync::Arc;

use hil_lang::Diagnostic;

use super::population::TextKind;
use super::{Binder, ItemKind};
use crate::expr::{Expr, Literal, Op, Resolving, TextOrder};
use crate::failure::{Failure, Result, fail};
use crate::functions::{Function, Shape};
use crate::plan::{Ambiguity, Operator};
use crate::reading::profile::Kind;
use crate::reading::{Column, Convention, Reading, Target};
use crate::relation::Hidden;
use crate::types::Type;

/// The values in the one type that holds them all.
pub fn united(values: Vec<Expr>) -> Result<(Vec<Expr>, Type)> {
    let mut ty = Type::Null;
    for value in &values {
        ty = ty
            .unite(&value.ty)
            .ok_or_else(|| Diagnostic::error(format!("{ty} and {} cannot be mixed here", value.ty)))?;
    }
    Ok((values.into_iter().map(|value| value.cast(&ty)).collect(), ty))
}

/// A call of a function that the catalogue is known to have.
pub fn builtin(name: &str, args: impl Into<Vec<Expr>>, ty: Type) -> Result<Expr> {
    let function = Function::named(name).ok_or_else(|| Failure::internal(format!("`{name}` is missing")))?;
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
        let (ty, reading) = (target.ty(), self.reading(&text.ty, target));
        if text.as_text().is_none() || reading.pending().next().is_some() {
            return Ok(Expr::new(Op::Read(Arc::new(reading)), self.with_row(text), ty));
        }
        let (value, warning) = text.read_literal(reading)?;
        warning.into_iter().filter(|_| self.calls.is_empty()).for_each(|warning| self.compiler.warn(warning));
        Ok(value)
    }

    /// By the conventions of the source columns that a text of this type comes from.
    fn reading(&self, ty: &Type, target: Target) -> Reading {
        let origin = ty.origin().cloned().unwrap_or_default();
        let columns = origin.columns.iter().map(|column| {
            let (source, label) = (column.source.clone(), format!("`{}.{}`", column.source, column.name));
            let Some((schema, input)) = self.compiler.sources.borrow().get(&source).cloned() else {
                return Column { source, label, convention: Convention::default(), pending: None };
            };
            let (mut convention, is_numeric) =
                (schema.convention, matches!(target, Target::Int | Target::Number | Target::Digits));
            convention.decimal.take_if(|_| is_numeric && origin.marks_rewritten);
            let is_open = match target {
                Target::Date(None) | Target::Timestamp(None) => convention.order.is_none(),
                _ => is_numeric && !origin.marks_rewritten && convention.decimal.is_none(),
            };
            let pending = is_open.then(|| {
                let (path, column) = (column.path.clone(), column.name.clone());
                let offset = format!("{source} {path:?} {}", if is_numeric { "decimal" } else { "dates" });
                let (source, points_may_group) = (source.clone(), schema.points_may_group);
                let ambiguity = Ambiguity { source, path, column, is_about_dates: !is_numeric, points_may_group };
                let id = self.compiler.add(Operator::Convention(input, ambiguity.into()), Vec::new()).id;
                self.compiler.statistics_by_offset.borrow_mut().insert(offset, id.clone());
                id
            });
            Column { source, label, convention, pending }
        });
        let columns = columns.collect();
        Reading::new(target, columns, !origin.detached, self.compiler.options.tally.clone())
    }

    /// The arguments of [`Op::Read`].
    fn with_row(&self, text: Expr) -> Vec<Expr> {
        let row = self.row_of(&text);
        [text].into_iter().chain(row).collect()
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
        let (mut kinds, mut pending_kinds) = (Vec::new(), Vec::new());
        for value in values.iter().filter(|value| value.ty.is_text()) {
            match self.kind(value)? {
                TextKind::Known(kind) => kinds.extend(kind),
                TextKind::Pending(id) => pending_kinds.push(id),
            }
        }
        if kinds.contains(&Kind::Text) || kinds.is_empty() && pending_kinds.is_empty() {
            return Ok(values);
        }
        // A date that the rule spells out follows the column that it is compared with.
        let column = values.iter().find(|value| value.as_literal().is_none()).map(|value| value.ty.clone());
        let key = |value: Expr| {
            let text = value.into_text();
            let dated = column.as_ref().filter(|_| text.as_text().is_some()).unwrap_or(&text.ty);
            let (as_number, as_time) =
                (self.reading(&text.ty, Target::Number), self.reading(dated, Target::Timestamp(None)));
            let order = TextOrder { kinds: kinds.clone(), pending_kinds: pending_kinds.clone(), as_number, as_time };
            let mut key = Expr::new(Op::TextOrder(order.into()), self.with_row(text), Type::Bytes);
            // Constants are ordered now, since a rule may need the result as one.
            if key.op.facts().is_empty() && key.args[0].nodes().all(|node| node.op.facts().is_empty()) {
                key.resolve(&mut Resolving { fact: &|id| Err(Failure::internal(id)), warnings: Vec::new() })?;
            }
            Ok(key)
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
