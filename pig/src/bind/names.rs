//! What names, positions and ranges of fields mean.

use hil_lang::Diagnostic;
use hil_lang::ast::Name;
use hil_lang::names::find_columns;
use hil_lang::pig::ast::{self, Column, ExprKind};
use hil_lang::pig::{Field, Type, find_field};
use hil_transform::expr::{Expr, Late, Op};
use hil_transform::failure::{Result, all, fail};
use hil_transform::plan::{Check, Operator, TableRef};
use hil_transform::relation::Hidden;
use itertools::Itertools;

use super::{Binder, check_fields};
use crate::bind::bridge;
use crate::table::Table;
use crate::typed::{RAGGED, Typed};

impl Binder<'_> {
    /// The tuple that positions and `*` are in.
    fn current(&self) -> &Typed {
        self.tuples.last().unwrap_or(&self.row)
    }

    fn find(&self, fields: &[Field], name: &str) -> Result<Option<usize>> {
        // In a macro, any part of the name may be one of its own aliases.
        let scope = &self.node.scope;
        let part = |part: &str| {
            if self.program.node_named(scope, part).is_some() { scope.masked(part) } else { part.to_owned() }
        };
        let found = find_field(fields, &name.split("::").map(part).join("::"))?;
        if found.is_some() {
            return Ok(found);
        }
        // A rule file's columns keep its rule for names.
        let loosely = || {
            find_columns(name, fields.iter().map(|field| field.short_name().unwrap_or("")))
                .into_iter()
                .exactly_one()
                .ok()
        };
        Ok(find_field(fields, name)?.or_else(|| self.program.is_embedded.then(loosely).flatten()))
    }

    fn place(&self, fields: &[Field], column: &Column) -> Result<usize> {
        match column {
            Column::Name(name) => self.find(fields, name)?.ok_or_else(|| unknown(name, fields.iter(), &[]).into()),
            &Column::Position(place) if fields.is_empty() || place < fields.len() => Ok(place),
            Column::Position(place) => {
                fail(Diagnostic::error(format!("there is no field `${place}`: the last is `${}`", fields.len() - 1)))
            }
        }
    }

    fn named(&self, name: &str) -> Result<Option<Typed>> {
        let alias = self.aliases.iter().rfind(|(alias, _)| alias == name).map(|(_, value)| value.clone());
        let in_tuple = |tuple: &Typed| {
            Ok::<_, hil_transform::failure::Failure>(
                self.find(tuple.ty().fields(), name)?.map(|place| tuple.item(place)),
            )
        };
        for tuple in self.tuples.iter().rev() {
            if let Some(field) = in_tuple(tuple)? {
                return Ok(Some(field));
            }
        }
        let hidden = Hidden::named(name).zip(self.provenance.as_ref());
        let hidden = hidden.map(|(hidden, (columns, _))| Typed {
            expr: columns[hidden as usize].clone(),
            field: Field::named(name, Type::Text),
        });
        let Some(alias) = alias else { return Ok(in_tuple(&self.row)?.or(hidden)) };
        // Pig checks a nested statement only if something uses it.
        if matches!(alias.ty(), Type::Bag(_)) && alias.field.name.as_deref() == Some(name) {
            check_fields(self.compiler, self.node, alias.ty().fields())?;
        }
        Ok(Some(alias))
    }

    pub(super) fn column(&mut self, column: &Column) -> Result<Typed> {
        let Column::Name(name) = column else {
            return Ok(self.current().item(self.place(self.current().ty().fields(), column)?));
        };
        self.named(name)?.ok_or_else(|| {
            if self.program.node_named(&self.node.scope, name).is_some() {
                let misuse = Diagnostic::error(format!("`{name}` is a relation, and not a field here"));
                return misuse
                    .hint(format!("`GROUP` it to get a bag; `{name}.field` is a value if it has one row"))
                    .into();
            }
            let fields = self.tuples.iter().rev().chain([&self.row]).flat_map(|tuple| tuple.ty().fields());
            unknown(name, fields, &self.aliases).into()
        })
    }

    /// The one row of a relation that is used as a value.
    fn scalar(&self, syntax: &ast::Expr) -> Result<Option<Typed>> {
        let ExprKind::Column(Column::Name(name)) = &syntax.kind else { return Ok(None) };
        let table = match self.program.node_named(&self.node.scope, name) {
            _ if self.named(name)?.is_some() => return Ok(None),
            Some(node) => Table::clone(&*self.compiler.pig_table(node)?),
            None if self.compiler.is_relation(name) && !self.compiler.is_pig_alias(name) => bridge::table(
                self.compiler,
                self.node,
                &*self.compiler.relation(&Name { text: name.clone(), span: syntax.span })?,
            )?,
            None => return Ok(None),
        };
        let one = Operator::Check(table.rows.id.clone(), Check::Scalar(name.clone()));
        let row = self.first_value(&self.compiler.add_at(self.span, one, table.rows.types.clone()), table.row());
        Ok(Some(if table.fields.is_empty() { row } else { Typed::tuple(row.items()) }))
    }

    /// A constant: `value` on the first row of `table`, or null if that has none.
    pub(super) fn first_value(&self, table: &TableRef, value: Typed) -> Typed {
        let (key, ty) = (Expr::text("value"), value.expr.ty.clone());
        let keyed = self.compiler.view(table, vec![key.clone(), value.expr]);
        let table = self.compiler.add(Operator::SideTable(keyed.id), vec![ty.clone()]);
        Typed { expr: Expr::new(Op::Lookup(Late::Pending(table.id)), [key], ty), field: value.field }
    }

    pub(super) fn project(&mut self, base: &ast::Expr, columns: &[Column]) -> Result<Typed> {
        let base = self.scalar(base)?.map_or_else(|| self.value(base), Ok)?;
        if !matches!(base.ty(), Type::Tuple(_) | Type::Bag(_) | Type::Bytes) {
            let hint = if matches!(base.ty(), Type::Map(_)) {
                "a map's value is written `m#'key'`"
            } else {
                "only a tuple or a bag has"
            };
            return fail(Diagnostic::error(format!("this is {}, which has no fields", base.ty().name())).hint(hint));
        }
        let places = all(columns.iter().map(|column| self.place(base.ty().fields(), column)))?;
        let picked = |tuple: &Typed| Typed::tuple(places.iter().map(|&place| tuple.item(place)).collect());
        match base.ty() {
            Type::Bag(_) => self.map_bag(base, |_, tuple| Ok(picked(&tuple))),
            Type::Tuple(_) if places.len() == 1 => Ok(base.item(places[0])),
            Type::Tuple(_) => {
                let tuple = picked(&self.shared(base.clone()));
                let names = [&base.field]
                    .into_iter()
                    .chain(tuple.ty().fields())
                    .map(|field| field.name.as_deref().unwrap_or("null"));
                let name = { names }.join("_");
                Ok(tuple.named(Some(name)))
            }
            _ => {
                let operands = [base].into_iter().chain(places.iter().map(|&place| Typed::long(place as i64)));
                Ok(self.operator(".", operands.collect(), Type::Bytes))
            }
        }
    }

    /// The fields of a range as a tuple, and any other value as a tuple of one.
    pub fn spread(&mut self, syntax: &ast::Expr) -> Result<Typed> {
        let ExprKind::Range(first, last) = &syntax.kind else { return Ok(Typed::tuple(vec![self.value(syntax)?])) };
        let (tuple, fields) = (self.current(), self.current().ty().fields());
        let place = |column: &Option<Column>| column.as_ref().map(|column| self.place(fields, column)).transpose();
        let (first, last) =
            hil_transform::failure::both(place(first), place(last)).map_err(|failure| failure.at(syntax.span))?;
        match (first.unwrap_or(0), last.or(fields.len().checked_sub(1))) {
            (0, None) => Ok(tuple.clone().named(None)),
            (first, None) => Ok(self.operator("..", vec![tuple.clone(), Typed::long(first as i64)], RAGGED)),
            (first, Some(last)) if first <= last => {
                Ok(Typed::tuple((first..=last).map(|place| tuple.item(place)).collect()))
            }
            _ => fail(Diagnostic::error("this range ends before it starts").at(syntax.span)),
        }
    }

    /// One value for each field, or for each range of unknown width.
    pub fn keys(&mut self, keys: &[ast::Expr]) -> Result<Vec<Typed>> {
        let tuples = all(keys.iter().map(|key| self.spread(key)))?;
        Ok(tuples
            .into_iter()
            .flat_map(|tuple| if tuple.ty().fields().is_empty() { vec![tuple] } else { tuple.items() })
            .collect())
    }
}

fn unknown<'a>(name: &str, fields: impl Iterator<Item = &'a Field>, aliases: &'a [(String, Typed)]) -> Diagnostic {
    let fields = fields.collect_vec();
    let known =
        fields.iter().filter_map(|field| if name.contains("::") { field.name.as_deref() } else { field.short_name() });
    let unknown = Diagnostic::error(format!("there is no field `{name}` here"));
    if fields.is_empty() {
        return unknown.hint("the schema is unknown; name the fields with `AS`, or write `$0`, `$1` and so on");
    }
    unknown.suggest(name, known.chain(aliases.iter().map(|(alias, _)| alias.as_str())).unique())
}
