//! `from` and `where`: scans, joins and unnesting.

use hil_lang::Span;
use hil_lang::ast::{self, FromSource, JoinKind, Mapping, RelationRef};
use hil_matcher::program::Relation as Comparison;

use super::{link, reference};
use crate::bind::{Binder, ItemKind};
use crate::compiler::Compiler;
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, both, error, fail};
use crate::plan::{JoinType, Link, Operator, Pairs};
use crate::query::Query;
use crate::types::Type;

/// How an item joins those before it.
pub(super) struct Join {
    item: usize,
    kind: JoinKind,
    on: Vec<Expr>,
    /// Where its relation is written.
    span: Option<Span>,
}

pub(super) struct Joined {
    pub steps: Vec<Join>,
    pub conditions: Vec<Expr>,
}

/// Puts the items in scope. The inner result has the errors that leave the scope usable.
pub(super) fn bind(binder: &mut Binder, mapping: &Mapping) -> Result<Result<Joined>> {
    let mut steps = Vec::new();
    for (item, syntax) in mapping.from.iter().enumerate() {
        add_item(binder, syntax)?;
        let on = syntax.on.as_ref().map(|on| binder.condition(on).map(Expr::into_conjuncts)).transpose();
        for (place, known) in binder.items.iter_mut().enumerate() {
            known.optional |= syntax.join == JoinKind::Full
                || syntax.join == if place == item { JoinKind::Left } else { JoinKind::Right };
        }
        let span = if let FromSource::Relation(relation) = &syntax.source { Some(relation.span()) } else { None };
        steps.push(on.map(|on| Join { item, kind: syntax.join, on: on.unwrap_or_default(), span }));
    }
    let filter = mapping.filter.as_ref().map(|filter| binder.condition(filter).map(Expr::into_conjuncts)).transpose();
    Ok(both(all(steps), filter).map(|(steps, filter)| Joined { steps, conditions: filter.unwrap_or_default() }))
}

/// The alias of an item, or else the name of its relation.
pub(super) fn alias(item: &ast::FromItem) -> Option<&ast::Name> {
    let own = if let FromSource::Relation(RelationRef::Named(name)) = &item.source { Some(name) } else { None };
    item.alias.as_ref().or(own)
}

fn add_item(binder: &mut Binder, item: &ast::FromItem) -> Result<()> {
    let kind = match &item.source {
        FromSource::Relation(relation) => ItemKind::Relation(reference::lower(binder.compiler, relation)?),
        FromSource::Elements(syntax) if let Some(relation) = reference::as_operator(binder.compiler, syntax) => {
            ItemKind::Relation(reference::lower(binder.compiler, &relation)?)
        }
        FromSource::Elements(syntax) if matches!(item.join, JoinKind::Right | JoinKind::Full) => {
            return fail(error("a list can be joined only by `join` or `left join`", syntax.span));
        }
        FromSource::Elements(syntax) => match binder.value(syntax)? {
            list if list.ty.element().is_some() => ItemKind::Elements(list),
            // One value is a list of one, and null a list of none.
            value => {
                if let ast::ExprKind::Text(text) = &syntax.kind {
                    let warning =
                        hil_lang::Diagnostic::warning("this is one row that holds the text, and no file is read")
                            .at(syntax.span);
                    binder
                        .compiler
                        .warn(warning.hint(format!("`load t from {};` reads a file", hil_lang::quote::text(text))));
                }
                let ty = Type::list(value.ty.clone());
                let lists =
                    [value.clone().null_test(), Expr::null(ty.clone()), Expr::new(Op::List, [value], ty.clone())];
                ItemKind::Elements(Expr::new(Op::Case, lists, ty))
            }
        },
    };
    binder.add_item(alias(item).as_slice(), kind)
}

/// The rows of all items that meet `conditions`, each of which is applied as early as it can be.
pub(super) fn join_all(binder: &mut Binder, mut steps: Vec<Join>, mut conditions: Vec<Expr>) -> Result<Query> {
    // A right or full join brings back rows that an earlier filter would have removed.
    let is_outer = steps.iter().any(|step| matches!(step.kind, JoinKind::Right | JoinKind::Full));
    let mut last = if is_outer { std::mem::take(&mut conditions) } else { Vec::new() };
    let may_reorder =
        steps.iter().all(|step| step.kind == JoinKind::Inner && binder.items[step.item].relation().is_some());
    if may_reorder {
        conditions.splice(..0, steps.iter_mut().flat_map(|step| std::mem::take(&mut step.on)));
    }
    let mut rows: Option<Query> = None;
    while !steps.is_empty() {
        let is_connected = |step: &Join| {
            let slots = &binder.items[step.item].slots;
            let joins = |condition: &Expr| {
                let (own, others): (Vec<usize>, Vec<usize>) =
                    condition.slots().into_iter().partition(|slot| slots.contains(slot));
                !own.is_empty()
                    && !others.is_empty()
                    && others.iter().all(|&slot| rows.as_ref().is_some_and(|rows| rows.has(slot)))
            };
            may_reorder && conditions.iter().any(joins)
        };
        let Join { item, kind, mut on, span } = steps.remove(steps.iter().position(is_connected).unwrap_or(0));
        let slots = binder.items[item].slots.clone();
        let joined = match (&binder.items[item].kind, rows) {
            (ItemKind::Relation(relation), None) => {
                Query::scan(&binder.compiler.numbered(&relation.table), slots.start)
            }
            (ItemKind::Relation(relation), Some(left)) => {
                let right = Query::scan(&binder.compiler.numbered(&relation.table), slots.start);
                if kind == JoinKind::Inner {
                    on.extend(conditions.extract_if(.., |condition| {
                        condition.slots().iter().all(|&slot| left.has(slot) || right.has(slot))
                    }));
                }
                join(binder, left, right, kind, on, span)
            }
            (ItemKind::Elements(list), rows) => {
                let list = list.clone();
                let rows = rows.unwrap_or_else(|| one_row(binder));
                unnest(binder, rows, list, slots.start, kind, on)?
            }
        };
        let ready = conditions.extract_if(.., |condition| joined.covers(condition)).collect();
        rows = Some(joined.filter(ready));
    }
    last.extend(conditions);
    Ok(rows.unwrap_or_else(|| one_row(binder)).filter(last))
}

fn one_row(binder: &mut Binder) -> Query {
    Query::scan(&binder.compiler.one_row(), binder.new_slot())
}

/// Puts each element in `slot`, and its position in the next.
fn unnest(
    binder: &mut Binder,
    rows: Query,
    mut list: Expr,
    slot: usize,
    kind: JoinKind,
    mut on: Vec<Expr>,
) -> Result<Query> {
    if kind == JoinKind::Left {
        let ty = list.ty.clone();
        if let Some(condition) = Expr::conjunction(std::mem::take(&mut on)) {
            let flags = binder.map(list.clone(), |_, element| {
                Ok(condition.replace(&mut |node| (node.op == Op::Column(slot)).then(|| element.clone())))
            })?;
            list = Expr::new(Op::Keep, [list, flags], ty.clone());
        }
        let is_filled =
            crate::bind::builtin("size", [list.clone()], Type::Int)?.compare(Comparison::Greater, Expr::int(0));
        let one_null = Expr::new(Op::List, [Expr::null(ty.element().cloned().unwrap_or(Type::Null))], ty.clone());
        list = Expr::new(Op::Case, [is_filled, list, one_null], ty);
    }
    let positions = Expr::new(Op::Positions, [Expr::column(slot, list.ty.clone())], Type::list(Type::Int));
    Ok(rows.extend(vec![(slot, list)]).extend(vec![(slot + 1, positions)]).unnest(&[slot, slot + 1]).filter(on))
}

fn join(
    binder: &mut Binder,
    mut left: Query,
    mut right: Query,
    kind: JoinKind,
    mut on: Vec<Expr>,
    span: Option<Span>,
) -> Query {
    if matches!(kind, JoinKind::Inner | JoinKind::Left) {
        let of_right = on.extract_if(.., |condition| right.covers(condition)).collect();
        right = right.filter(of_right);
    }
    let (mut keys, mut others) = (Vec::new(), Vec::new());
    for condition in on {
        let is_key = |a: &Expr, b: &Expr| left.covers(a) && right.covers(b) && !a.is_constant() && !b.is_constant();
        let (a, b) = match (&condition.op, &condition.args[..]) {
            (Op::Compare(Comparison::Eq), [a, b]) if is_key(a, b) => (a, b),
            (Op::Compare(Comparison::Eq), [a, b]) if is_key(b, a) => (b, a),
            _ => {
                others.push(condition);
                continue;
            }
        };
        let flat = |key: &Expr| if key.ty.is_nested() { key.clone().into_text() } else { key.clone() };
        let slots = (binder.new_slot(), binder.new_slot());
        (left, right) = (left.extend(vec![(slots.0, flat(a))]), right.extend(vec![(slots.1, flat(b))]));
        keys.push(slots);
    }
    let kind = match kind {
        JoinKind::Inner if keys.is_empty() && !others.is_empty() => {
            return similarity_join(binder.compiler, [left, right], others, span);
        }
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Right => JoinType::Right,
        JoinKind::Full => JoinType::Full,
    };
    left.join(right, kind, keys, others, span)
}

/// A join with no equality runs on the matcher, which derives blocks from the conditions.
fn similarity_join(compiler: &Compiler, sides: [Query; 2], conditions: Vec<Expr>, right_at: Option<Span>) -> Query {
    let slots: [Vec<usize>; 2] = sides.each_ref().map(|side| side.slots().collect());
    let tables = sides.map(|side| side.collect(compiler));
    let records = Operator::Records { sides: tables.iter().map(|table| table.id.clone()).collect(), is_join: true };
    let rules = Expr::conjunction(conditions).into_iter().map(|condition| (String::new(), condition)).collect();
    let link = Link {
        records: compiler.add_at(right_at, records, Vec::new()).id,
        slots: slots.clone(),
        rules,
        ..Link::default()
    };
    let link = compiler.add(Operator::Link { link: link.into(), weights: None }, Vec::new());
    let rows = link::pairs(compiler, &link.id, Pairs::Links, &tables);
    Query::scan(&rows, 0).project_into(slots.concat().into_iter().zip(rows.exprs()).collect())
}
