//! `from` and `where`: scans, joins and unnesting.

use hil_lang::ast::{self, FromSource, JoinKind, Mapping, RelationRef};
use hil_matcher::LinkPlan;
use hil_matcher::program::{Program, Relation as Comparison};

use super::pair_program::Compiler;
use super::reference;
use crate::bind::{Binder, ItemKind};
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, both, error, fail};
use crate::live::flow::Stage;
use crate::live::keeping::aside;
use crate::operators::link::{Match, Pairs};
use crate::plan::{JoinType, Plan};
use crate::rows::Rows;
use crate::script::Session;
use crate::types::Type;

/// How an item joins those before it.
pub(super) struct Join {
    item: usize,
    kind: JoinKind,
    on: Vec<Expr>,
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
        steps.push(on.map(|on| Join { item, kind: syntax.join, on: on.unwrap_or_default() }));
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
        FromSource::Relation(relation) => {
            let keeping = binder.session.keeping().filter(|_| !binder.items.is_empty());
            ItemKind::Relation(aside(keeping, relation.span(), || reference::lower(binder.session, relation))?)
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
                        .session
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
pub(super) fn join_all(binder: &mut Binder, mut steps: Vec<Join>, mut conditions: Vec<Expr>) -> Result<Plan> {
    // A right or full join brings back rows that an earlier filter would have removed.
    let is_outer = steps.iter().any(|step| matches!(step.kind, JoinKind::Right | JoinKind::Full));
    let mut last = if is_outer { std::mem::take(&mut conditions) } else { Vec::new() };
    let may_reorder =
        steps.iter().all(|step| step.kind == JoinKind::Inner && binder.items[step.item].relation().is_some());
    if may_reorder {
        conditions.splice(..0, steps.iter_mut().flat_map(|step| std::mem::take(&mut step.on)));
    }
    let mut plan: Option<Plan> = None;
    while !steps.is_empty() {
        let is_connected = |step: &Join| {
            let slots = &binder.items[step.item].slots;
            let joins = |condition: &Expr| {
                let (own, others): (Vec<usize>, Vec<usize>) =
                    condition.slots().into_iter().partition(|slot| slots.contains(slot));
                !own.is_empty()
                    && !others.is_empty()
                    && others.iter().all(|&slot| plan.as_ref().is_some_and(|plan| plan.has(slot)))
            };
            may_reorder && conditions.iter().any(joins)
        };
        let Join { item, kind, mut on } = steps.remove(steps.iter().position(is_connected).unwrap_or(0));
        let slots = binder.items[item].slots.clone();
        let joined = match (&binder.items[item].kind, plan) {
            (ItemKind::Relation(relation), None) => Plan::scan(&relation.rows.clone().numbered(), slots.start)?
                .following(relation.flow.as_ref().map(|flow| flow.then(Stage::Number))),
            (ItemKind::Relation(relation), Some(left)) => {
                let right = Plan::scan(&relation.rows.clone().numbered(), slots.start)?;
                if kind == JoinKind::Inner {
                    on.extend(conditions.extract_if(.., |condition| {
                        condition.slots().iter().all(|&slot| left.has(slot) || right.has(slot))
                    }));
                }
                join(binder, left, right, kind, on)?
            }
            (ItemKind::Elements(list), plan) => {
                let list = list.clone();
                let plan = plan.map_or_else(|| one_row(binder), Ok)?;
                unnest(binder, plan, list, slots.start, kind, on)?
            }
        };
        let ready = conditions.extract_if(.., |condition| joined.covers(condition)).collect();
        plan = Some(joined.filter(ready)?);
    }
    last.extend(conditions);
    plan.map_or_else(|| one_row(binder), Ok)?.filter(last)
}

fn one_row(binder: &mut Binder) -> Result<Plan> {
    Plan::scan(
        &Rows { types: vec![Type::Int], batches: vec![vec![Expr::int(1).evaluate(&[], 1)?.into()]] },
        binder.new_slot(),
    )
}

/// Puts each element in `slot`, and its position in the next.
fn unnest(
    binder: &mut Binder,
    plan: Plan,
    mut list: Expr,
    slot: usize,
    kind: JoinKind,
    mut on: Vec<Expr>,
) -> Result<Plan> {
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
    plan.extend(vec![(slot, list)])?.extend(vec![(slot + 1, positions)])?.unnest(&[slot, slot + 1])?.filter(on)
}

fn join(binder: &mut Binder, mut left: Plan, mut right: Plan, kind: JoinKind, mut on: Vec<Expr>) -> Result<Plan> {
    if matches!(kind, JoinKind::Inner | JoinKind::Left) {
        let own = on.extract_if(.., |condition| right.covers(condition)).collect();
        right = right.filter(own)?;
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
        (left, right) = (left.extend(vec![(slots.0, flat(a))])?, right.extend(vec![(slots.1, flat(b))])?);
        keys.push(slots);
    }
    let kind = match kind {
        JoinKind::Inner if keys.is_empty() && !others.is_empty() => {
            return similarity_join(binder.session, left, right, others);
        }
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Right => JoinType::Right,
        JoinKind::Full => JoinType::Full,
    };
    left.join(binder.session, right, kind, &keys, others)
}

/// A join with no equality runs on the matcher, which derives blocks from the conditions.
fn similarity_join(session: &Session, left: Plan, right: Plan, conditions: Vec<Expr>) -> Result<Plan> {
    let slots: [Vec<usize>; 2] = [left.slots().collect(), right.slots().collect()];
    let sides = [session.collect(left)?, session.collect(right)?];
    let mut compiler = Compiler::new(slots.clone(), false);
    let rules = Expr::conjunction(conditions).iter().map(|condition| compiler.test(condition)).collect();
    let plan = LinkPlan { program: Program { rules, ..Program::default() }, ..LinkPlan::default() };
    let matched = compiler.run(session, [&sides[0], &sides[1]], Match { plan, is_join: true, ..Match::default() })?;
    let rows = Plan::scan(&matched.gather(session, Pairs::Links, [&sides[0], &sides[1]])?, 0)?;
    let columns = rows.column_exprs();
    rows.project_into(slots.concat().into_iter().zip(columns).collect())
}
