//! Work on the tuples of a bag, and the statements in the braces of a `FOREACH`.

use hil_lang::ast::Name;
use hil_lang::pig::ast::{self, Nested, SortKey};
use hil_lang::pig::{Field, Type};
use hil_transform::expr::{Direction, Expr, Op};
use hil_transform::failure::{Result, all, error, fail};
use itertools::Itertools;

use super::Binder;
use crate::typed::Typed;

/// A value with more nodes is not copied into each place that uses it.
const MOST_COPIED: usize = 100;

impl Binder<'_> {
    /// The value in a slot of its own, unless it depends on a tuple of a bag or takes no work.
    pub(super) fn hoisted(&mut self, value: Typed) -> Typed {
        if value.expr.is_path() || value.expr.as_literal().is_some() || !value.expr.free_variables().is_empty() {
            return value;
        }
        let known = self.prelude.iter().find(|(_, known)| *known == value.expr).map(|(slot, _)| *slot);
        let slot = known.unwrap_or_else(|| self.rules.new_slot());
        let column = Expr::column(slot, value.expr.ty.clone());
        self.prelude.extend(known.is_none().then_some((slot, value.expr)));
        Typed { expr: column, field: value.field }
    }

    /// A value that is about to be used several times. A small one stays behind whatever guards it.
    pub(super) fn shared(&mut self, value: Typed) -> Typed {
        if value.expr.nodes().nth(MOST_COPIED).is_some() { self.hoisted(value) } else { value }
    }

    /// The list of what `body` makes of each element of `list`, which is a `field`.
    pub fn map(
        &mut self,
        list: Expr,
        field: Field,
        body: impl FnOnce(&mut Self, Typed) -> Result<Expr>,
    ) -> Result<Expr> {
        let element = self.rules.enter(&list);
        let body = body(self, Typed { expr: element.clone(), field });
        self.rules.leave(list, &element, body)
    }

    /// The same for the tuples of a bag, whose fields names and positions then mean.
    pub(super) fn map_tuples(
        &mut self,
        bag: &Typed,
        body: impl FnOnce(&mut Self, Typed) -> Result<Expr>,
    ) -> Result<Expr> {
        self.map(bag.expr.clone(), Type::Tuple(bag.ty().fields().to_vec()).into(), |binder, tuple| {
            binder.tuples.push(tuple.clone());
            let value = body(binder, tuple);
            binder.tuples.pop();
            value
        })
    }

    /// The bag of the tuples that `body` makes.
    pub(super) fn map_bag(
        &mut self,
        bag: Typed,
        body: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
    ) -> Result<Typed> {
        let mut fields = Vec::new();
        let tuples = self.map_tuples(&bag, |binder, tuple| {
            body(binder, tuple).inspect(|tuple| fields = tuple.ty().fields().to_vec()).map(|tuple| tuple.expr)
        })?;
        Ok(Typed::new(tuples, Type::bag(fields)))
    }

    /// One bag of what `body` makes of each tuple, which is a bag.
    pub(super) fn flat_map(
        &mut self,
        bag: Typed,
        body: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
    ) -> Result<Typed> {
        let bags = self.map_bag(bag, body)?;
        let ty = bags.expr.ty.element().cloned().unwrap_or(bags.expr.ty.clone());
        Ok(Typed { expr: Expr::new(Op::Flatten, [bags.expr], ty), ..bags })
    }

    /// Of a bag that a `GROUP` or a nested statement has made.
    fn is_never_null(&self, bag: &Expr) -> bool {
        match bag.op {
            Op::Column(slot) if let Some((_, value)) = self.prelude.iter().find(|(known, _)| *known == slot) => {
                self.is_never_null(value)
            }
            Op::Column(slot) => slot > 0 && self.program.groups(self.node.inputs[0]),
            Op::Map(_) => self.is_never_null(&bag.args[0]),
            _ => matches!(bag.op, Op::Keep | Op::Sort(_) | Op::Unique | Op::Take),
        }
    }

    /// To a nested statement, a null bag is empty.
    fn bag(&mut self, syntax: &ast::Expr) -> Result<Typed> {
        let bag = self.value(syntax).and_then(|bag| self.untyped_as(bag, &Type::bag([])))?;
        if !matches!(bag.ty(), Type::Bag(_)) {
            return fail(error(format!("expected a bag, and this is {}", bag.ty().name()), syntax.span));
        }
        let empty = Expr::new(Op::List, [], bag.expr.ty.clone());
        Ok(if self.is_never_null(&bag.expr) {
            self.hoisted(bag)
        } else {
            self.hoisted(Typed { expr: bag.expr.or_else(empty), ..bag })
        })
    }

    pub fn assign(&mut self, alias: &Name, nested: &Nested) -> Result<()> {
        let value = match nested {
            Nested::Value(syntax) => self.value(syntax).map(|value| self.shared(value))?,
            operation => self.bag_operation(operation).map(|bag| self.hoisted(bag))?,
        };
        // In Pig the alias of an expression only stands for it, and names no field. That of a part of a bag does.
        let is_substitute = matches!(nested, Nested::Value(syntax)
            if !matches!((&syntax.kind, value.ty()), (ast::ExprKind::Project(..), Type::Bag(_))));
        let value = if is_substitute { value } else { value.named(Some(alias.text.clone())) };
        self.aliases.push((alias.text.clone(), value));
        Ok(())
    }

    fn bag_operation(&mut self, nested: &Nested) -> Result<Typed> {
        let rearranged = |bag: Typed, op, more: Vec<Expr>| {
            let (ty, args) = (bag.expr.ty.clone(), [bag.expr].into_iter().chain(more).collect_vec());
            Ok(Typed { expr: Expr::new(op, args, ty), field: bag.field })
        };
        match nested {
            Nested::Value(bag) => self.bag(bag),
            Nested::Filter(bag, condition) => {
                let bag = self.bag(bag)?;
                let flags = self.map_tuples(&bag, |binder, _| binder.condition(condition))?;
                rearranged(bag, Op::Keep, vec![flags])
            }
            Nested::Order(bag, keys) => {
                let (bag, mut directions) = (self.bag(bag)?, Vec::new());
                let keys = self.map_tuples(&bag, |binder, _| {
                    let keys = binder.sort_keys(keys)?.into_iter().enumerate();
                    let keys = keys.inspect(|(_, (_, direction))| directions.push(*direction));
                    Ok(Expr::record(keys.map(|(place, (key, _))| (place.to_string(), key)).collect()))
                })?;
                let variable = keys.op.clone();
                let list = |key: &Expr| {
                    Expr::new(
                        variable.clone(),
                        [bag.expr.clone(), key.clone()],
                        hil_transform::types::Type::list(key.ty.clone()),
                    )
                };
                let lists = keys.args[1].args.iter().map(list).collect();
                rearranged(bag, Op::Sort(directions), lists)
            }
            Nested::Distinct(bag) => self.bag(bag).and_then(|bag| self.distinct(bag)),
            Nested::Limit(bag, count) => {
                let bag = self.bag(bag)?;
                rearranged(bag, Op::Take, vec![self.value_as(count, &Type::Long, "a whole number")?.expr])
            }
            Nested::Cross(bags) => {
                let owned = all(bags.iter().map(|syntax| {
                    let bag = self.bag(syntax)?;
                    let alias = match &syntax.kind {
                        ast::ExprKind::Column(ast::Column::Name(alias)) => Some(alias.clone()),
                        _ => None,
                    };
                    Ok((bag.field.name.clone().or(alias), bag))
                }))?;
                self.product(&owned, Vec::new(), &|binder, tuples| binder.joined(tuples))
            }
            Nested::Foreach(bag, items) => {
                let bag = self.bag(bag)?;
                self.flat_map(bag, |binder, _| {
                    binder.generate(items).and_then(|generated| binder.generated_bag(&generated))
                })
            }
        }
    }

    /// Its tuples come in order, as they do in Pig.
    fn distinct(&mut self, bag: Typed) -> Result<Typed> {
        let keys = self.map_tuples(&bag, |binder, tuple| {
            let items = if tuple.ty().fields().is_empty() { vec![tuple] } else { tuple.items() };
            Ok(Expr::record(
                items.into_iter().enumerate().map(|(place, item)| (place.to_string(), binder.key(item))).collect(),
            ))
        })?;
        let ty = bag.expr.ty.clone();
        Ok(Typed { expr: Expr::new(Op::Unique, [bag.expr, keys], ty), field: bag.field })
    }

    /// The bag of what `combine` makes of each choice of one tuple from each of `bags`, after those `chosen`.
    ///
    /// The fields of a tuple are named as coming from the owner beside its bag.
    pub(super) fn product(
        &mut self,
        bags: &[(Option<String>, Typed)],
        mut chosen: Vec<Typed>,
        combine: &dyn Fn(&mut Self, Vec<Typed>) -> Result<Typed>,
    ) -> Result<Typed> {
        let Some(((owner, bag), rest)) = bags.split_first() else {
            let tuple = combine(self, chosen)?;
            let list = hil_transform::types::Type::list(tuple.expr.ty.clone());
            return Ok(Typed::new(Expr::new(Op::List, [tuple.expr], list), Type::bag(tuple.field.ty.fields())));
        };
        self.flat_map(bag.clone(), |binder, tuple| {
            let fields = tuple
                .ty()
                .fields()
                .iter()
                .map(|field| owner.as_ref().map_or(field.clone(), |owner| field.within(owner)));
            chosen.push(Typed::new(tuple.expr.clone(), Type::Tuple(fields.collect())));
            binder.product(rest, chosen, combine)
        })
    }

    /// Nulls are least.
    pub fn sort_keys(&mut self, keys: &[SortKey]) -> Result<Vec<(Expr, Direction)>> {
        let of_key = |SortKey { value, descending }: &SortKey| {
            let direction = Direction { descending: *descending, nulls_first: !descending };
            Ok(self.keys(std::slice::from_ref(value))?.into_iter().map(|key| (self.key(key), direction)).collect_vec())
        };
        Ok(all(keys.iter().map(of_key))?.concat())
    }
}
