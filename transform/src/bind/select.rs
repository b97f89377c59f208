//! The columns that a `select` lists.

use hil_lang::Span;
use hil_lang::ast::{self, ExprKind, SelectItem};
use hil_lang::names::{find_columns, function_key};

use super::convert::builtin;
use super::{Binder, Bound};
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, error, fail};
use crate::types::Type;

#[derive(Clone)]
pub struct Selected {
    pub name: String,
    pub value: Expr,
    pub span: Span,
    /// Whether a `*` brought it.
    pub starred: bool,
}

/// The fields of a record; any other value alone, under `name`.
pub(super) fn spread(value: Expr, name: &str) -> Vec<(String, Expr)> {
    match &value.ty {
        Type::Record(fields) => {
            fields.iter().enumerate().map(|(place, field)| (field.name.clone(), value.clone().field(place))).collect()
        }
        _ => vec![(name.to_owned(), value)],
    }
}

impl Binder<'_> {
    /// A value that goes into a column or a field, where a blank that the rule wrote must become null.
    pub fn stored(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        fn may_be_blank(value: &Expr) -> bool {
            value.as_text().is_some_and(hil_storage::is_blank)
                || matches!(value.op, Op::Case | Op::Coalesce) && value.args.iter().any(may_be_blank)
        }
        let value = self.value(syntax)?;
        if !value.ty.is_text() || !may_be_blank(&value) {
            return Ok(value);
        }
        builtin("||", [value.clone()], value.ty)
    }

    pub fn select(&mut self, items: &[SelectItem]) -> Result<Vec<Selected>> {
        let columns = all(items.iter().map(|item| {
            let (named, span, starred) = match item {
                SelectItem::Star { of: None, span } if self.items.is_empty() => {
                    return fail(error("`*` needs a `from`", *span));
                }
                SelectItem::Star { of: None, span } => {
                    (self.items.iter().flat_map(super::Item::content).collect(), *span, true)
                }
                SelectItem::Star { of: Some(record), span } => (self.starred(record)?, *span, true),
                SelectItem::Value { value, alias: Some(alias) } => {
                    (vec![(alias.text.clone(), self.stored(value)?)], alias.span, false)
                }
                SelectItem::Value { value: syntax, alias: None } => {
                    let value = self.stored(syntax)?;
                    let name = self.column_name(syntax, &value);
                    (if items.len() == 1 { spread(value, &name) } else { vec![(name, value)] }, syntax.span, false)
                }
            };
            Ok(named.into_iter().map(|(name, value)| Selected { name, value, span, starred }).collect::<Vec<_>>())
        }))?;
        self.without_repeats(columns.concat())
    }

    fn starred(&mut self, syntax: &ast::Expr) -> Result<Vec<(String, Expr)>> {
        match self.bind(syntax)? {
            Bound::Row(item) => Ok(self.items[item].content()),
            Bound::Value(record) if matches!(record.ty, Type::Record(_)) => Ok(spread(record, "")),
            _ => fail(error("`.*` needs an alias or a record before it", syntax.span)),
        }
    }

    /// A column keeps the name that its relation gives it. Any other expression is named by its text.
    fn column_name(&self, syntax: &ast::Expr, value: &Expr) -> String {
        let own_name = || {
            let item = &self.items[self.only_item(value).filter(|_| matches!(value.op, Op::Column(_)))?];
            item.relation()?.fields.get(value.slots().first()? - item.slots.start).map(|field| field.name.clone())
        };
        match &syntax.kind {
            ExprKind::Name(name) => own_name().unwrap_or_else(|| name.clone()),
            ExprKind::Field(_, name) => own_name().unwrap_or_else(|| name.text.clone()),
            ExprKind::Call { name, arguments, .. }
                if function_key(&name.text) == "resolve" && !arguments.is_empty() =>
            {
                // The column is under the resolver, and perhaps under a conversion too.
                let resolved = value.nodes().find(|node| matches!(node.op, Op::Aggregate(_))).unwrap_or(value);
                self.column_name(
                    &arguments[0],
                    resolved.nodes().find(|node| matches!(node.op, Op::Column(_))).unwrap_or(value),
                )
            }
            _ => self.compiler.script.text_of(syntax),
        }
    }

    /// A column that is listed takes the place of the same name under `*`. Other repeats are errors, but for a file's own.
    fn without_repeats(&self, columns: Vec<Selected>) -> Result<Vec<Selected>> {
        let starred: Vec<&str> =
            columns.iter().filter(|column| column.starred).map(|column| column.name.as_str()).collect();
        let replaced = columns
            .iter()
            .filter(|column| !column.starred)
            .flat_map(|column| find_columns(&column.name, starred.iter().copied()));
        let replaced: Vec<&str> = replaced.map(|place| starred[place]).collect();
        let is_listed = |name: &str| replaced.contains(&name);
        let kept: Vec<Selected> =
            columns.iter().filter(|column| !(column.starred && is_listed(&column.name))).cloned().collect();
        for (place, column) in kept.iter().enumerate() {
            let is_clash = |earlier: &&Selected| {
                earlier.name == column.name
                    && !(column.starred && self.only_item(&earlier.value) == self.only_item(&column.value))
            };
            if kept[..place].iter().any(|earlier| is_clash(&earlier)) {
                let hint = if column.starred {
                    "list that column yourself, or give one another name with `as`"
                } else {
                    "give one another name with `as`"
                };
                return fail(error(format!("two columns would be named `{}`", column.name), column.span).hint(hint));
            }
        }
        Ok(kept)
    }
}
