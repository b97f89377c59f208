//! Jaql's blocks, loops and pipelines, as operations on lists.

use hil_lang::ast::{self, Name, Stage};
use hil_matcher::program::Relation as Comparison;

use super::scope::flat;
use super::{Binder, Bound};
use crate::expr::{Expr, Op};
use crate::failure::Result;
use crate::functions::Shape;
use crate::types::Type;

impl Binder<'_> {
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.locals.len();
        let result = inner(self);
        self.locals.truncate(outer);
        result
    }

    pub(super) fn block(&mut self, bindings: &[ast::Named], result: &ast::Expr) -> Result<Expr> {
        self.scoped(|binder| {
            for binding in bindings {
                let bound = binder.argument(&binding.value)?;
                binder.locals.push((binding.name.text.clone(), bound));
            }
            binder.value(result)
        })
    }

    fn list(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let value = self.value(syntax)?;
        self.fit(value, Shape::AnyList).map_err(|failure| failure.at(syntax.span))
    }

    /// Maps over `list`, whose element `body` knows as `name`.
    fn each_as(&mut self, list: &Expr, name: &str, body: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.map(list.clone(), |binder, element| {
            binder.scoped(|binder| {
                binder.locals.push((name.to_owned(), Bound::Value(element)));
                body(binder)
            })
        })
    }

    pub(super) fn comprehension(&mut self, variable: &Name, list: &ast::Expr, body: &ast::Expr) -> Result<Expr> {
        let list = self.list(list)?;
        self.each_as(&list, &variable.text, |binder| binder.value(body)).map(flat)
    }

    pub(super) fn pipe(&mut self, input: &ast::Expr, each: Option<&Name>, stage: &Stage) -> Result<Expr> {
        let (list, name) = (self.list(input)?, each.map_or("", |name| &name.text));
        let keep = |list: Expr, flags: Expr| Expr::new(Op::Keep, [list.clone(), flags], list.ty);
        match stage {
            Stage::Filter(condition) => {
                Ok(keep(list.clone(), self.each_as(&list, name, |binder| binder.condition(condition))?))
            }
            Stage::Transform(value) => self.each_as(&list, name, |binder| binder.stored(value)),
            Stage::Expand(None) => Ok(flat(list)),
            Stage::Expand(Some(value)) => self.each_as(&list, name, |binder| binder.value(value)).map(flat),
            Stage::Sort(keys) => self.sorted(list, name, keys),
            Stage::Top { count, by } => {
                let count = self.value(count).and_then(|count| self.fit(count, Shape::Int))?;
                let list = self.sorted(list, name, by)?;
                let positions = Expr::new(Op::Positions, [list.clone()], Type::list(Type::Int));
                Ok(keep(list, self.map(positions, |_, position| Ok(position.compare(Comparison::Less, count)))?))
            }
        }
    }

    fn sorted(&mut self, list: Expr, name: &str, keys: &[ast::SortKey]) -> Result<Expr> {
        if keys.is_empty() {
            return Ok(list);
        }
        let mut lists = vec![list.clone()];
        for key in keys {
            lists.push(
                self.each_as(&list, name, |binder| binder.value(&key.value).and_then(|value| binder.order_key(value)))?,
            );
        }
        Ok(Expr::new(
            Op::Sort(keys.iter().map(|key| crate::expr::Direction::nulls_last(key.descending)).collect()),
            lists,
            list.ty,
        ))
    }
}
