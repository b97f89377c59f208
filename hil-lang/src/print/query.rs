//! `select`, with `from` or `fuse from`.

use super::expression::sort_keys;
use super::{Printer, clause, listed, name, names};
use crate::ast::{Expr, ExprKind, FromItem, FromSource, JoinKind, Query, QueryBody, RelationRef, SelectItem};

impl Printer<'_> {
    pub(super) fn query(&self, query: &Query) -> String {
        let values = |values: &[Expr]| listed(values, ", ", Expr::to_string);
        let body = match &query.body {
            QueryBody::Mapping(mapping) => [
                clause("\nfrom ", Some(self.joined(&mapping.from))),
                clause("\nwhere ", mapping.filter.as_ref()),
                clause("\ngroup by ", Some(values(&mapping.group_by))),
                clause("\nhaving ", mapping.having.as_ref()),
            ],
            QueryBody::Fuse(fuse) => [
                format!("\nfuse {}from {}", if fuse.keep_all { "all " } else { "" }, self.joined(&fuse.from)),
                clause("\nwhere ", fuse.filter.as_ref()),
                format!("\nfuse by ({})", values(&fuse.by)),
                clause("\non order ", Some(sort_keys(&fuse.on_order))),
            ],
        };
        format!(
            "select {}{}{}{}{}",
            if query.distinct { "distinct " } else { "" },
            select_items(&query.items),
            body.concat(),
            clause("\norder by ", Some(sort_keys(&query.order_by))),
            clause("\nlimit ", query.limit.as_ref())
        )
    }

    fn joined(&self, items: &[FromItem]) -> String {
        let mut text = String::new();
        for item in items {
            text += match item.join {
                _ if text.is_empty() => "",
                JoinKind::Inner if item.on.is_none() => ", ",
                JoinKind::Inner => " join ",
                JoinKind::Left => " left join ",
                JoinKind::Right => " right join ",
                JoinKind::Full => " full join ",
            };
            text += &match &item.source {
                FromSource::Relation(relation) => self.relation(relation),
                FromSource::Elements(list) => wrapped(list),
            };
            text.extend([clause(" ", item.alias.as_ref().map(name)), clause(" on ", item.on.as_ref())]);
        }
        text
    }

    pub(super) fn relation(&self, relation: &RelationRef) -> String {
        match relation {
            RelationRef::Named(own) => name(own),
            RelationRef::Operator { name: operator, arguments, on, .. } => {
                let arguments = listed(arguments, ", ", |argument| self.relation(argument));
                format!("{}({arguments}{})", crate::quote::function(&operator.text), clause(" on ", Some(names(on))))
            }
            RelationRef::Query(query) => format!("({})", self.query(query)),
        }
    }
}

/// Each on a line of its own, if several are more than a column.
pub(super) fn select_items(items: &[SelectItem]) -> String {
    let is_call = |item: &&SelectItem| {
        matches!(
            item,
            SelectItem::Value { value: Expr { kind: ExprKind::Call { .. } | ExprKind::Case { .. }, .. }, .. }
        )
    };
    let separator = if 2 * items.iter().filter(is_call).count() >= items.len() { ",\n" } else { ", " };
    listed(items, separator, |item| match item {
        SelectItem::Star { of: None, .. } => "*".to_owned(),
        SelectItem::Star { of: Some(record), .. } => format!("{record}.*"),
        SelectItem::Value { value, alias } => format!("{}{}", wrapped(value), clause(" as ", alias.as_ref().map(name))),
    })
}

/// A long call or list is broken between its parts.
fn wrapped(value: &Expr) -> String {
    const WIDTH: usize = 100;
    let whole = value.to_string();
    let (mut text, parts, end) = match &value.kind {
        _ if whole.len() <= WIDTH => return whole,
        ExprKind::Call { name, arguments, distinct: false } => {
            (format!("{}(", crate::quote::function(&name.text)), arguments, ")")
        }
        ExprKind::List(elements) => ("[".to_owned(), elements, "]"),
        _ => return whole,
    };
    for (place, part) in parts.iter().map(wrapped).enumerate() {
        let line = text.rsplit('\n').next().unwrap_or_default();
        text += match place {
            0 => "",
            _ if line.len() + part.len() > WIDTH => ",\n  ",
            _ => ", ",
        };
        text += &part;
    }
    text + end
}
