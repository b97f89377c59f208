//! What names mean: aliases, columns, fields, params and indexes.

use std::ops::Range;
use std::sync::Arc;

use hil_lang::ast::{self, Name};
use hil_lang::{Diagnostic, names};

use super::{Binder, Bound};
use crate::expr::{Expr, Late, Op};
use crate::failure::{Result, all, error, fail};
use crate::relation::{Hidden, Relation, find_field};
use crate::types::Type;

/// One thing in a `from`.
pub struct Item {
    pub aliases: Vec<String>,
    pub kind: ItemKind,
    /// Its columns, and last a number that orders its rows.
    pub slots: Range<usize>,
    /// Whether an outer join can leave it without a row.
    pub optional: bool,
}

pub enum ItemKind {
    Relation(Arc<Relation>),
    /// The elements of a list.
    Elements(Expr),
}

impl Item {
    pub fn relation(&self) -> Option<&Arc<Relation>> {
        if let ItemKind::Relation(relation) = &self.kind { Some(relation) } else { None }
    }

    pub fn column(&self, column: usize) -> Expr {
        let ty = match &self.kind {
            ItemKind::Relation(relation) => &relation.table.types[column],
            ItemKind::Elements(list) => list.ty.element().unwrap_or(&Type::Null),
        };
        Expr::column(self.slots.start + column, ty.clone())
    }

    pub fn hidden(&self, hidden: Hidden) -> Option<Expr> {
        self.relation().map(|relation| self.column(relation.hidden(hidden)))
    }

    pub fn position(&self) -> Expr {
        Expr::column(self.slots.end - 1, Type::Int)
    }

    /// What `alias.*` stands for.
    pub fn content(&self) -> Vec<(String, Expr)> {
        match &self.kind {
            ItemKind::Relation(relation) => relation
                .content()
                .into_iter()
                .map(|column| (relation.fields[column].name.clone(), self.column(column)))
                .collect(),
            ItemKind::Elements(_) => {
                super::select::spread(self.column(0), self.aliases.first().map_or("value", String::as_str))
            }
        }
    }

    fn find(&self, name: &str) -> std::result::Result<Option<Expr>, Diagnostic> {
        Ok(match (&self.kind, &self.column(0).ty) {
            (ItemKind::Relation(relation), _) => relation.find(name)?.map(|column| self.column(column)),
            (_, Type::Record(fields)) => find_field(fields, name, "the list")?.map(|place| self.column(0).field(place)),
            _ => None,
        })
    }
}

impl Binder<'_> {
    pub fn new_slot(&mut self) -> usize {
        self.next_slot += 1;
        self.next_slot - 1
    }

    pub fn add_item(&mut self, aliases: &[&Name], kind: ItemKind) -> Result<()> {
        if let Some(alias) =
            aliases.iter().find(|alias| self.items.iter().any(|item| item.aliases.contains(&alias.text)))
        {
            return fail(
                error(format!("`{}` names two things in this `from`", alias.text), alias.span)
                    .hint("give each an alias of its own"),
            );
        }
        let width = if let ItemKind::Relation(relation) = &kind { relation.table.types.len() } else { 1 };
        let slots = self.next_slot..self.next_slot + width + 1;
        self.next_slot = slots.end;
        self.items.push(Item {
            aliases: aliases.iter().map(|alias| alias.text.clone()).collect(),
            kind,
            slots,
            optional: false,
        });
        Ok(())
    }

    pub fn item_of(&self, slot: usize) -> Option<usize> {
        self.items.iter().position(|item| item.slots.contains(&slot))
    }

    /// The one item that all the columns of `expr` belong to.
    pub fn only_item(&self, expr: &Expr) -> Option<usize> {
        let slots = expr.slots();
        self.item_of(*slots.first()?)
            .filter(|&item| slots.last().is_some_and(|last| self.items[item].slots.contains(last)))
    }

    fn local(&mut self, name: &str) -> Option<Result<Bound>> {
        let bound = self.locals.iter().rfind(|(local, _)| local == name)?.1.clone();
        Some(self.copied(bound))
    }

    pub(super) fn dollar(&mut self, name: &str) -> Result<Bound> {
        match self.local(name) {
            Some(local) => local,
            None if name.is_empty() => fail(Diagnostic::error("`$` means the current element, and there is none here")),
            None => self.compiler.param(name).map(Bound::Value),
        }
    }

    pub(super) fn name(&mut self, name: &str) -> Result<Bound> {
        if let Some(local) = self.local(name) {
            return local;
        }
        // A function's body sees only its arguments.
        let in_scope = if self.calls.is_empty() { self.name_in_scope(name)? } else { None };
        in_scope.ok_or_else(|| self.unknown(name).into())
    }

    fn name_in_scope(&mut self, name: &str) -> Result<Option<Bound>> {
        let among = |named: &[(String, Expr)]| {
            let found = names::find_columns(name, named.iter().map(|(name, _)| name.as_str()));
            found.first().map(|&place| Bound::Value(named[place].1.clone()))
        };
        if let Some(place) = self.items.iter().position(|item| item.aliases.iter().any(|alias| alias == name)) {
            let place = self.focus.unwrap_or(place);
            let item = &self.items[place];
            return Ok(Some(if item.relation().is_some() { Bound::Row(place) } else { Bound::Value(item.column(0)) }));
        }
        if let Some(preferred) = among(&self.preferred) {
            return Ok(Some(preferred));
        }
        let mut found = Vec::new();
        for (place, item) in
            self.items.iter().enumerate().filter(|&(place, _)| self.focus.is_none_or(|focus| focus == place))
        {
            found.extend(item.find(name)?.map(|column| (place, column)));
        }
        match found.len() {
            0 => {
                among(&self.fallbacks).map(Ok).or_else(|| Some(self.bare_measure(name)?.map(Bound::Value))).transpose()
            }
            1 => Ok(found.pop().map(|(_, column)| Bound::Value(column))),
            _ => {
                let choices: Vec<_> = found
                    .iter()
                    .filter_map(|(item, _)| Some(format!("`{}.{name}`", self.items[*item].aliases.first()?)))
                    .collect();
                fail(
                    Diagnostic::error(format!("`{name}` is a column of more than one thing here"))
                        .hint(format!("write {}", choices.join(" or "))),
                )
            }
        }
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        let mut known: Vec<String> = self.locals.iter().map(|(local, _)| local.clone()).collect();
        if let Some(function) = self.calls.last() {
            return Diagnostic::error(format!("`{name}` is not an argument of `{}`", function.name.text))
                .suggest(name, known);
        }
        if let Some(relation) = self.focus.and_then(|item| self.items[item].relation()) {
            let error = Diagnostic::error(format!("`{}` has no column `{name}`", relation.name))
                .suggest(name, relation.names());
            let two_relations = self.items.iter().filter_map(Item::relation).any(|other| other.name != relation.name);
            return if two_relations {
                error.hint("where the two sides name it differently, write `a.x = b.y`")
            } else {
                error
            };
        }
        known.extend(
            self.items
                .iter()
                .flat_map(|item| item.aliases.iter().cloned().chain(item.content().into_iter().map(|(name, _)| name))),
        );
        known.extend(self.preferred.iter().map(|(name, _)| name.clone()));
        if self.subject.is_some() {
            known.extend(super::function_names().into_iter().chain(["exact"]).map(str::to_owned));
        }
        let error = Diagnostic::error(format!("there is no column or alias `{name}` here"));
        if self.compiler.is_param(name) {
            error.hint(format!("the param is written `${name}`"))
        } else if known.is_empty() {
            error.hint(format!("a text goes in quotes: '{name}'"))
        } else {
            error.suggest(name, itertools::Itertools::unique(known.into_iter()))
        }
    }

    pub(super) fn field(&mut self, base: Bound, name: &Name) -> Result<Expr> {
        let at_name = |diagnostic: Diagnostic| diagnostic.at(name.span);
        if let Bound::Row(item) = base
            && let Some(relation) = self.items[item].relation()
        {
            return Ok(self.items[item].column(relation.require(&name.text).map_err(at_name)?));
        }
        let base = self.to_value(base, name.span)?;
        match &base.ty {
            Type::Null => Ok(base),
            Type::Record(fields) => match find_field(fields, &name.text, "the record").map_err(at_name)? {
                Some(place) => Ok(base.field(place)),
                None => {
                    let error = error(format!("this record has no field `{}`", name.text), name.span);
                    fail(error.suggest(&name.text, fields.iter().map(|field| &field.name)))
                }
            },
            Type::List(_) => Ok(flat(self.map(base, |binder, element| binder.field(Bound::Value(element), name))?)),
            ty => fail(error(format!("only a record has fields, and this is {ty}"), name.span)),
        }
    }

    pub(super) fn fields(&mut self, fields: &[ast::Named]) -> Result<Vec<(String, Expr)>> {
        all(fields.iter().enumerate().map(|(place, ast::Named { name, value })| {
            if fields[..place].iter().any(|earlier| earlier.name.text == name.text) {
                return fail(error(format!("`{}` is given twice", name.text), name.span));
            }
            Ok((name.text.clone(), self.stored(value)?))
        }))
    }

    /// A relation that an argument names, directly or through a function's parameter.
    pub(super) fn relation_argument(&mut self, syntax: &ast::Expr) -> Result<Arc<Relation>> {
        let (ast::ExprKind::Name(name) | ast::ExprKind::Dollar(name)) = &syntax.kind else {
            return fail(error("expected the name of a relation", syntax.span));
        };
        match self.local(name).transpose()? {
            Some(Bound::Relation(relation)) => Ok(relation),
            _ => self.compiler.definitions.relation(self.compiler, &Name { text: name.clone(), span: syntax.span }),
        }
    }

    /// The key of an index as one text, which is null if a part is.
    pub fn index_key(parts: Vec<Expr>) -> Expr {
        let mut parts: Vec<Expr> = parts.into_iter().map(Expr::into_text).collect();
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let missing = Expr::new(Op::Or, parts.iter().cloned().map(Expr::null_test).collect::<Vec<_>>(), Type::Bool);
        let joined = Expr::new(Op::List, parts, Type::list(Type::text())).into_text();
        Expr::new(Op::Case, [missing, Expr::null(Type::text()), joined], Type::text())
    }

    pub(super) fn lookup(&mut self, name: &Name, key: &[ast::Named]) -> Result<Expr> {
        let index = self.compiler.definitions.index(self.compiler, name)?;
        let mut parts = self.fields(key)?;
        index.arrange(&mut parts, name)?;
        let key = Self::index_key(parts.into_iter().map(|(_, part)| part).collect());
        let entries = Expr::new(Op::Lookup(Late::Pending(index.table.clone())), [key], index.entries.clone());
        Ok(entries.or_else(Expr::new(Op::List, [], index.entries.clone())))
    }
}

/// A list of lists as one list; any other list as it is.
pub(super) fn flat(list: Expr) -> Expr {
    match list.ty.element() {
        Some(inner @ Type::List(_)) => {
            let ty = inner.clone();
            Expr::new(Op::Flatten, [list], ty)
        }
        _ => list,
    }
}
