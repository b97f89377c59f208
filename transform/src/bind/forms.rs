//! Built-in functions whose types depend on their arguments.

use hil_lang::ast;
use hil_matcher::program::{Arithmetic, Relation as Comparison};

use super::Binder;
use super::call::{check_arity, find};
use super::convert::{builtin, united};
use crate::NodeId;
use crate::expr::{Expr, Late, Op};
use crate::failure::{Result, all, error, fail};
use crate::functions::{Shape, check_format};
use crate::plan::Operator;
use crate::reading::Target;
use crate::types::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Int,
    Number,
    Text,
    Boolean,
    Date,
    Timestamp,
    Coalesce,
    NullIf,
    IsNull,
    Least,
    Greatest,
    Concat,
    Size,
    Contains,
    Distinct,
    Flatten,
    Sort,
    Translate,
    Frequency,
}

const FORMS: &[(&[&str], Form)] = &[
    (&["int", "integer"], Form::Int),
    (&["number"], Form::Number),
    (&["text", "string"], Form::Text),
    (&["boolean"], Form::Boolean),
    (&["date"], Form::Date),
    (&["timestamp", "datetime"], Form::Timestamp),
    (&["coalesce", "ifnull"], Form::Coalesce),
    (&["nullif"], Form::NullIf),
    (&["isnull"], Form::IsNull),
    (&["least", "min"], Form::Least),
    (&["greatest", "max"], Form::Greatest),
    (&["concat"], Form::Concat),
    (&["size"], Form::Size),
    (&["contains"], Form::Contains),
    (&["distinct"], Form::Distinct),
    (&["flatten"], Form::Flatten),
    (&["sort"], Form::Sort),
    (&["translate"], Form::Translate),
    (&["frequency"], Form::Frequency),
];

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        find(FORMS, name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        FORMS.iter().map(|(names, _)| names[0])
    }
}

impl Binder<'_> {
    pub(super) fn form(&mut self, form: Form, name: &str, arguments: &[ast::Expr]) -> Result<Expr> {
        let allowed = match form {
            Form::Date | Form::Timestamp => 1..=2,
            Form::NullIf | Form::Contains | Form::Translate => 2..=2,
            Form::Coalesce | Form::Least | Form::Greatest | Form::Concat => 1..=usize::MAX,
            _ => 1..=1,
        };
        check_arity(name, arguments.len(), allowed)?;
        let first = self.value(&arguments[0])?;
        let rest = &arguments[1..];
        let with_rest =
            |binder: &mut Self| Ok::<_, crate::failure::Failure>([vec![first.clone()], binder.values(rest)?].concat());
        match form {
            Form::Int => self.each(first, &|binder, value| binder.convert(value, Target::Int)),
            Form::Number => self.each(first, &|binder, value| binder.convert(value, Target::Number)),
            Form::Boolean => self.each(first, &|binder, value| binder.convert(value, Target::Bool)),
            Form::Text => self.each(first, &|_, value| Ok(value.into_text())),
            Form::Date | Form::Timestamp => {
                let format = rest.first().map(|format| self.constant_text(format)).transpose()?;
                format.as_deref().map(check_format).transpose()?;
                let target = if form == Form::Date { Target::Date(format) } else { Target::Timestamp(format) };
                self.each(first, &|binder, value| binder.convert(value, target.clone()))
            }
            Form::Coalesce => united(with_rest(self)?).map(|(values, ty)| Expr::new(Op::Coalesce, values, ty)),
            Form::NullIf => {
                let other = self.value(&rest[0])?;
                let (equal, ty) = (self.compare(Comparison::Eq, first.clone(), other)?, first.ty.clone());
                Ok(Expr::new(Op::Case, [equal, Expr::null(ty.clone()), first], ty))
            }
            Form::IsNull => Ok(first.null_test()),
            Form::Least | Form::Greatest => {
                with_rest(self).and_then(|values| self.extreme(values, form == Form::Greatest))
            }
            Form::Concat => {
                let parts = all(with_rest(self)?.into_iter().map(|part| self.fit(part, Shape::Text)))?;
                let (parts, ty) = united(parts)?;
                self.call_builtin_named("join", vec![Expr::new(Op::List, parts, Type::list(ty)), Expr::text("")])
            }
            Form::Size => self.call_builtin_named(if first.ty.is_text() { "length" } else { "size" }, vec![first]),
            Form::Contains if first.ty.element().is_some() => {
                self.value(&rest[0]).and_then(|value| self.membership(value, first))
            }
            Form::Contains => with_rest(self).and_then(|values| self.call_builtin_named("contains", values)),
            Form::Distinct => {
                self.fit(first, Shape::AnyList).map(|list| Expr::new(Op::Distinct, [list.clone()], list.ty))
            }
            Form::Flatten => self.fit(first, Shape::AnyList).map(super::scope::flat),
            Form::Sort => {
                let list = self.fit(first, Shape::AnyList)?;
                let keys = self.map(list.clone(), Self::order_key)?;
                Ok(Expr::new(Op::Sort(vec![crate::expr::Direction::default()]), [list.clone(), keys], list.ty))
            }
            Form::Translate => {
                let table = Late::Pending(self.translations(&rest[0])?);
                self.each(first, &|binder, value| {
                    Ok(Expr::new(Op::Translate(table.clone()), [binder.fit(value, Shape::Text)?], Type::text()))
                })
            }
            Form::Frequency => self.frequency(first),
        }
    }

    /// Applies to a value, or to each element of a list.
    fn each(&mut self, value: Expr, apply: &dyn Fn(&mut Self, Expr) -> Result<Expr>) -> Result<Expr> {
        if value.ty.element().is_some() {
            self.map(value, |binder, element| binder.each(element, apply))
        } else {
            apply(self, value)
        }
    }

    /// The least or greatest of several values, skipping nulls.
    fn extreme(&mut self, values: Vec<Expr>, greatest: bool) -> Result<Expr> {
        if values.iter().any(|value| value.ty.is_numeric()) {
            let (numbers, ty) = united(all(values.into_iter().map(|value| self.numeric(value)))?)?;
            let op = Op::Arithmetic(if greatest { Arithmetic::Greatest } else { Arithmetic::Least });
            return Ok(numbers
                .into_iter()
                .reduce(|a, b| Expr::new(op.clone(), [a, b], ty.clone()))
                .unwrap_or(Expr::null(ty)));
        }
        let (values, ty) = united(values)?;
        let (keys, key_type) = united(self.order_keys(values.clone())?)?;
        let lists =
            [Expr::new(Op::List, values, Type::list(ty.clone())), Expr::new(Op::List, keys, Type::list(key_type))];
        let function =
            if greatest { hil_fusion::resolve::Function::Greatest } else { hil_fusion::resolve::Function::Least };
        Ok(Expr::new(Op::Pick(function(1), None), lists, ty))
    }

    fn translations(&mut self, syntax: &ast::Expr) -> Result<NodeId> {
        let relation = self.relation_argument(syntax)?;
        let [from, to, ..] = relation.content()[..] else {
            let problem = error(format!("`{}` needs two columns to translate by", relation.name), syntax.span);
            return fail(problem.hint("the first is what to replace, and the second what to put in its place"));
        };
        let [from, to] = [from, to].map(|column| relation.table.expr(column).into_text());
        let key = builtin("lower", [builtin("trim", [from], Type::text())?], Type::text())?;
        let table = Operator::SideTable(self.compiler.view(&relation.table, vec![key, to]).id);
        Ok(self.compiler.add_at(syntax.span, table, vec![Type::text()]).id)
    }
}
