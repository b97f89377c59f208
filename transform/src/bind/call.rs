//! Calls: of a user's function, which is expanded in place, or of a built-in one.

use std::ops::RangeInclusive;

use hil_lang::ast::{self, ExprKind, Name};
use hil_lang::names::function_key;
use hil_lang::{Diagnostic, Span};
use hil_matcher::program::Relation as Comparison;

use super::aggregate::{Summary, Values};
use super::forms::Form;
use super::measure::Likeness;
use super::{Aggregates, Binder, Bound, OBSERVATIONS};
use crate::expr::{Expr, Op};
use crate::failure::{Failure, Result, all, error, fail};
use crate::functions::{Arity, Function, Shape};
use crate::types::{Origin, Type};

/// How deeply users' functions may call each other.
const MAX_CALL_DEPTH: usize = 32;

/// The name of every built-in function and resolver, without its other spellings.
pub fn function_names() -> Vec<&'static str> {
    let fixed = Function::all().map(Function::name).filter(|&name| name != "||" && name != "like");
    let names = fixed
        .chain(Form::names())
        .chain(Summary::names())
        .chain(Likeness::names())
        .chain(super::resolve::ROW_FUNCTIONS);
    itertools::Itertools::unique(names).collect()
}

/// The entry of `table` that `name` means.
pub(super) fn find<T: Copy>(table: &[(&[&str], T)], name: &str) -> Option<T> {
    let key = function_key(name);
    table.iter().find(|(names, _)| names.iter().any(|name| function_key(name) == key)).map(|&(_, entry)| entry)
}

pub fn check_arity(name: &str, given: usize, allowed: RangeInclusive<usize>) -> Result<()> {
    let wanted = match (*allowed.start(), *allowed.end()) {
        _ if allowed.contains(&given) => return Ok(()),
        (0, 0) => "no arguments".to_owned(),
        (1, 1) => "1 argument".to_owned(),
        (least, usize::MAX) => format!("{least} or more arguments"),
        (least, most) if least == most => format!("{least} arguments"),
        (least, most) if least + 1 == most => format!("{least} or {most} arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    fail(Diagnostic::error(format!("`{name}` takes {wanted}, not {given}")))
}

impl<'a> Binder<'a> {
    pub fn has_function(&self, name: &Name) -> bool {
        let is_built_in = Summary::named(&name.text).is_some()
            || Form::named(&name.text).is_some()
            || Likeness::named(&name.text).is_some()
            || Function::named(&name.text).is_some();
        is_built_in || self.user_function(name).is_some() || self.registered(name).is_some()
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[ast::Expr], distinct: bool) -> Result<Expr> {
        let summary = Summary::named(&name.text).filter(|summary| summary.applies_to(arguments));
        let own = self.user_function(name);
        let registered = self.registered(name);
        if distinct && (own.is_some() || registered.is_some() || summary.is_none()) {
            return fail(error(format!("`distinct` does not go with `{}`", name.text), name.span));
        }
        if let Some(function) = own {
            let arguments = all(arguments.iter().map(|argument| self.argument(argument)))?;
            return self.expand(function, arguments, name.span);
        }
        if let Some(function) = registered {
            return self.registered_call(function, arguments);
        }
        if let Some(summary) = summary {
            return self.summary_call(summary, &name.text, arguments, distinct);
        }
        if let Some(form) = Form::named(&name.text) {
            return self.form(form, &name.text, arguments);
        }
        if let Some(likeness) = Likeness::named(&name.text) {
            return self.likeness_call(likeness, &name.text, arguments);
        }
        if let Some(function) = Function::named(&name.text) {
            let values = self.values(arguments)?;
            return self.call_builtin(
                function,
                values,
                &arguments.iter().map(|argument| argument.span).collect::<Vec<_>>(),
            );
        }
        if function_key(&name.text) == "resolve" {
            return self.resolve(arguments, name.span);
        }
        match (OBSERVATIONS.iter().any(|(known, _)| *known == function_key(&name.text)), self.observer) {
            (true, Some(observe)) => observe(self, name, arguments),
            (true, None) => fail(error(format!("`{}` works only inside `expect`", name.text), name.span)),
            (false, _) => fail(self.unknown_function(name)),
        }
    }

    pub(super) fn unknown_function(&self, name: &Name) -> Diagnostic {
        if super::resolve::ROW_FUNCTIONS.iter().any(|known| function_key(known) == function_key(&name.text)) {
            return error(format!("`{}` works only inside `resolve(…)`", name.text), name.span);
        }
        if self.compiler.script.function(name).is_some() {
            return error(format!("functions cannot be recursive: {0} -> {0}", name.text), name.span);
        }
        let unknown = error(format!("there is no function `{}`", name.text), name.span);
        match self.compiler.script.pack_defining(&name.text) {
            Some(pack) => unknown.hint(format!("`import '{pack}';` provides it")),
            None => {
                let own = self
                    .compiler
                    .script
                    .function_names()
                    .chain(self.compiler.options.functions.iter().map(|function| function.name()));
                unknown.suggest(&name.text, own.chain(function_names().into_iter().map(|name| name as &str)))
            }
        }
    }

    /// In a function's own body, its name means the built-in one.
    pub(super) fn user_function(&self, name: &Name) -> Option<&'a ast::Function> {
        let function = self.compiler.script.function(name)?;
        self.calls.last().is_none_or(|current| !std::ptr::eq(*current, function)).then_some(function)
    }

    /// A row, a value or, failing those, a relation.
    pub(super) fn argument(&mut self, syntax: &ast::Expr) -> Result<Bound> {
        self.bind(syntax).or_else(|failure| match &syntax.kind {
            ExprKind::Name(name) if self.compiler.is_relation(name) => {
                self.relation_argument(syntax).map(Bound::Relation)
            }
            _ => Err(failure),
        })
    }

    pub(super) fn expand(&mut self, function: &'a ast::Function, arguments: Vec<Bound>, call: Span) -> Result<Expr> {
        let (name, count) = (&function.name.text, function.parameters.len());
        check_arity(name, arguments.len(), count..=count)?;
        if let Some(first) = self.calls.iter().position(|open| std::ptr::eq(*open, function)) {
            let cycle: Vec<&str> =
                self.calls[first..].iter().map(|open| open.name.text.as_str()).chain([name.as_str()]).collect();
            return fail(error(format!("functions cannot be recursive: {}", cycle.join(" -> ")), call));
        }
        if self.calls.len() >= MAX_CALL_DEPTH {
            return fail(error(format!("functions call each other more than {MAX_CALL_DEPTH} levels deep"), call));
        }
        let parameters = function.parameters.iter().map(|parameter| parameter.text.clone());
        let outer = std::mem::replace(&mut self.locals, parameters.zip(arguments).collect());
        self.calls.push(function);
        let body = self.value(&function.body);
        self.calls.pop();
        self.locals = outer;
        // A fault inside a pack is the caller's to mend.
        let is_packed = self.compiler.script.is_pack(function.name.span.file);
        let blame = |diagnostic: Diagnostic| {
            Diagnostic { span: Some(call), ..diagnostic }.hint(format!("this happens inside `{name}`"))
        };
        body.map_err(|failure| if is_packed { Failure(failure.0.into_iter().map(blame).collect()) } else { failure })
    }

    pub(super) fn call_builtin_named(&mut self, name: &str, values: Vec<Expr>) -> Result<Expr> {
        self.call_builtin(
            Function::named(name).ok_or_else(|| Failure::internal(format!("`{name}` is missing")))?,
            values,
            &[],
        )
    }

    fn call_builtin(&mut self, function: Function, mut values: Vec<Expr>, spans: &[Span]) -> Result<Expr> {
        let (parameters, name) = (function.0.parameters, function.name());
        let allowed = match function.0.arity {
            Arity::Fixed => parameters.len()..=parameters.len(),
            Arity::Optional(count) => parameters.len() - count..=parameters.len(),
            Arity::Repeating => parameters.len()..=usize::MAX,
        };
        check_arity(name, values.len(), allowed)?;
        if values[0].ty.element().is_some() && !matches!(parameters[0], Shape::Texts | Shape::AnyList) {
            let list = values.remove(0);
            return self.map(list, |binder, element| {
                binder.call_builtin(function, [element].into_iter().chain(values).collect(), spans)
            });
        }
        if values[0].ty == Type::Int && ["abs", "floor", "ceil", "round"].contains(&name) {
            values[0] = Expr::new(Op::ExactCast, [values[0].clone()], Type::Number);
        }
        let fitted = all(values.into_iter().enumerate().map(|(place, value)| {
            let fitted = self.fit(value, parameters[place.min(parameters.len() - 1)]).and_then(Expr::folded);
            fitted.map_err(|failure| spans.get(place).map_or(failure.clone(), |&span| failure.at(span)))
        }))?;
        let mut origin = Origin::default();
        for value in &fitted {
            value.ty.origin().inspect(|other| origin.merge(other));
            origin.marks_rewritten |=
                value.as_text().is_some_and(|text| text.contains(['.', ','])) && name.contains("replace");
        }
        let ty = match function.0.result {
            Shape::Bool => Type::Bool,
            Shape::Int => Type::Int,
            Shape::Number => Type::Number,
            Shape::Timestamp => Type::Timestamp,
            Shape::Text => Type::Text(origin),
            Shape::Texts | Shape::AnyList => Type::list(Type::Text(origin)),
        };
        let call = Expr::new(Op::Call(function), fitted, ty);
        // A dry run on nulls finds a bad pattern, format or region before any data is read.
        let unknown = |arg: &Expr| if arg.as_literal().is_some() { arg.clone() } else { Expr::null(arg.ty.clone()) };
        Expr::new(call.op.clone(), call.args.iter().map(unknown).collect::<Vec<_>>(), call.ty.clone())
            .evaluate(&[], 2)?;
        Ok(call)
    }

    /// A call of any function on values that have no syntax of the rule language's, as Pig Latin's have none.
    pub fn call_on(&mut self, name: &Name, values: Vec<(Expr, Span)>) -> Result<Expr> {
        let outer = self.locals.len();
        let argument = |(place, (value, span)): (usize, (Expr, Span))| {
            // No script can spell these names, so they hide nothing.
            let kind =
                value.as_text().map_or(ExprKind::Name(format!(" {place}")), |text| ExprKind::Text(text.to_owned()));
            self.locals.push((format!(" {place}"), Bound::Value(value)));
            ast::Expr { kind, span }
        };
        let arguments: Vec<_> = values.into_iter().enumerate().map(argument).collect();
        let call = self.call(name, &arguments, false);
        self.locals.truncate(outer);
        call
    }

    /// In a level of `compare`: `exact`, a measure of the two values, or a key that they must share.
    pub(super) fn bare_measure(&mut self, name: &str) -> Option<Result<Expr>> {
        let [a, b] = self.subject.clone()?;
        if function_key(name) == "exact" {
            return Some(self.compare(Comparison::Eq, a, b));
        }
        let name = Name { text: name.to_owned(), span: Span::default() };
        let takes_two = match self.user_function(&name) {
            Some(function) => function.parameters.len() == 2,
            None if let Some(function) = self.registered(&name) => function.parameters().len() == 2,
            None if Likeness::named(&name.text).is_some() => true,
            None => Function::named(&name.text)
                .map(|function| function.0.arity == Arity::Fixed && function.0.parameters.len() == 2)
                .or(Form::named(&name.text).map(|_| false))?,
        };
        // No script can spell these names, so they hide nothing.
        let [first, second] =
            [" a", " b"].map(|local| ast::Expr { kind: ExprKind::Name(local.to_owned()), span: Span::default() });
        self.locals.extend([(" a".to_owned(), Bound::Value(a)), (" b".to_owned(), Bound::Value(b))]);
        let level = if takes_two {
            self.call(&name, &[first, second], false)
        } else {
            let keys = all([first, second].map(|side| self.call(&name, &[side], false)));
            keys.and_then(|keys| self.compare(Comparison::Eq, keys[0].clone(), keys[1].clone()))
        };
        self.locals.truncate(self.locals.len() - 2);
        let unplaced = |diagnostic: Diagnostic| Diagnostic {
            span: diagnostic.span.filter(|span| *span != Span::default()),
            ..diagnostic
        };
        Some(level.map_err(|failure| Failure(failure.0.into_iter().map(unplaced).collect())))
    }

    fn summary_call(&mut self, summary: Summary, name: &str, arguments: &[ast::Expr], distinct: bool) -> Result<Expr> {
        check_arity(name, arguments.len(), summary.arity())?;
        let value = if summary == Summary::Count && arguments[0].kind == ExprKind::Star {
            Expr::bool(true)
        } else {
            self.value(&arguments[0])?
        };
        // Outside a `group by`, `concat(name, ' Ltd')` can only mean the two end to end.
        if summary == Summary::Concat
            && arguments.len() == 2
            && value.ty.element().is_none()
            && self.aggregates != Aggregates::OverGroup
        {
            return self.form(Form::Concat, name, arguments);
        }
        let values = if value.ty.element().is_some() { Values::List(value) } else { self.grouped(value, name)? };
        let values = if distinct { Values::List(self.distinct_values(&values)?) } else { values };
        self.summarise(summary, &values, &arguments[1..])
    }
}
