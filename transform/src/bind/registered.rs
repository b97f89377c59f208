//! Calls of the functions that the caller has registered.

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Name};
use hil_lang::names::function_key;

use super::Binder;
use super::aggregate::Values;
use super::call::check_arity;
use crate::expr::{Aggregate, Expr, Op};
use crate::failure::{Result, all, fail};
use crate::functions::Shape;
use crate::functions::user::{Function, ValueType};
use crate::types::Type;

impl<'a> Binder<'a> {
    /// By its whole name, or else by what follows the last dot of that. A pack never sees these.
    pub fn registered(&self, name: &Name) -> Option<&'a Function> {
        let (key, functions) = (function_key(&name.text), &self.compiler.options.functions);
        let find = |spelling: fn(&str) -> &str| {
            functions.iter().rfind(|function| function_key(spelling(function.name())) == key)
        };
        let found = find(|whole| whole).or_else(|| find(|whole| whole.rsplit('.').next().unwrap_or(whole)));
        found.filter(|_| !self.compiler.script.is_pack(name.span.file))
    }

    fn check_local(&self, function: &Function) -> Result<()> {
        if !self.compiler.options.is_distributed {
            return Ok(());
        }
        let name = function.name();
        let refusal =
            Diagnostic::error(format!("`{name}` is registered only in this process, so executors cannot call it"));
        fail(refusal.hint("write it with `define`, or run the job without a cluster"))
    }

    pub(super) fn registered_call(&mut self, function: &Function, arguments: &[ast::Expr]) -> Result<Expr> {
        self.check_local(function)?;
        let count = function.parameters().len();
        check_arity(function.name(), arguments.len(), count..=count)?;
        if function.takes_many() {
            let value = self.value(&arguments[0])?;
            let depth = |ty: &Type| std::iter::successors(Some(ty), |ty| ty.element()).count();
            let is_list = depth(&value.ty) > depth(&function.parameters()[0].ty());
            let values = if is_list { Values::List(value) } else { self.grouped(value, function.name())? };
            return self.registered_summary(function, &values);
        }
        let fitted = all(arguments.iter().zip(function.parameters()).map(|(argument, wanted)| {
            let value = self.value(argument)?;
            self.fit_value(value, wanted).map_err(|failure| failure.at(argument.span))
        }))?;
        Ok(Expr::new(Op::User(function.clone()), fitted, function.result()))
    }

    pub(super) fn registered_summary(&mut self, function: &Function, values: &Values) -> Result<Expr> {
        self.check_local(function)?;
        let wanted = &function.parameters()[0];
        if let (Values::Group(value), Some(_)) = (values, function.stages()) {
            let value = self.fit_value(value.clone(), wanted)?;
            return Ok(Expr::new(Op::Aggregate(Aggregate::User(function.clone())), [value], function.result()));
        }
        let list = self.gather(values, true, |binder, value| binder.fit_value(value, wanted))?;
        Ok(Expr::new(Op::User(function.clone()), [list], function.result()))
    }

    fn fit_value(&mut self, value: Expr, wanted: &ValueType) -> Result<Expr> {
        match wanted {
            ValueType::Bool => self.fit(value, Shape::Bool),
            ValueType::Int => self.fit(value, Shape::Int),
            ValueType::Number => self.fit(value, Shape::Number),
            ValueType::Text => self.fit(value, Shape::Text),
            ValueType::List(_) if value.ty == Type::Null => Ok(Expr::null(wanted.ty())),
            ValueType::List(element) if value.ty.element().is_some() => {
                self.map(value, |binder, value| binder.fit_value(value, element))
            }
            ValueType::List(_) => fail(Diagnostic::error(format!("expected a list, found {}", value.ty))),
        }
    }
}
