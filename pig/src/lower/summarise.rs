//! A `FOREACH` that only sums up the bags of a `GROUP`, as an aggregation that builds none.

use std::collections::HashMap;

use hil_lang::pig::Type;
use hil_pig_values::Summary;
use hil_transform::expr::pig::Work;
use hil_transform::expr::{Expr, Op, place_in};
use hil_transform::functions::user::Function;
use hil_transform::plan::Aggregator;
use hil_transform::query::Query;
use hil_transform::types::Type as CoreType;
use itertools::Itertools;

use super::group::Grouping;
use crate::bind::{Binder, Generated};

/// The slots of `group` and of the bag, and the first of the aggregates, which is past any other.
const GROUP: usize = 0;
const BAG: usize = 1;
const AGGREGATES: usize = 1 << 40;

/// Past so many nodes, an element is left to be worked out in its bag.
const MAX_NODES: usize = 10_000;

/// A list as the rows of the group's input give it: its element, for the rows that meet the conditions.
#[derive(Clone)]
struct Members {
    element: Expr,
    conditions: Vec<Expr>,
}

#[derive(PartialEq)]
enum Aggregate {
    /// DataFusion's own gives Pig's result.
    Native(Summary),
    Registered(Function),
    /// Only the values are gathered, for Pig's own kernel.
    Values,
}

struct Rewriter {
    lists: HashMap<usize, Members>,
    aggregates: Vec<(Aggregate, Expr)>,
}

impl Rewriter {
    fn members(&self, list: &Expr) -> Option<Members> {
        match list.op {
            Op::Column(slot) => self.lists.get(&slot).cloned(),
            Op::Map(variable) if list.args[1].slots().is_empty() => {
                let Members { element, conditions } = self.members(&list.args[0])?;
                let element = substituted(&list.args[1], variable, &element);
                let is_small = element.nodes().nth(MAX_NODES).is_none();
                (is_small && element.free_variables().is_empty()).then_some(Members { element, conditions })
            }
            Op::Keep => {
                let (mut kept, flags) = (self.members(&list.args[0])?, self.members(&list.args[1])?);
                kept.conditions.push(flags.element);
                Some(kept)
            }
            _ => None,
        }
    }

    /// `expr` with a slot in place of each summary of the bag.
    fn rewrite(&mut self, expr: &Expr) -> Expr {
        expr.replace(&mut |node| {
            let aggregate = match &node.op {
                Op::User(function) if function.stages().is_some() => Aggregate::Registered(function.clone()),
                Op::Pig(kernel) if let Work::Summary { summary, operand, .. } = &kernel.work => {
                    match (summary, operand) {
                        (Summary::Count, _) | (Summary::Sum, Type::Int | Type::Long) => Aggregate::Native(*summary),
                        (Summary::Min | Summary::Max, Type::Int | Type::Long | Type::Text) => {
                            Aggregate::Native(*summary)
                        }
                        _ => Aggregate::Values,
                    }
                }
                _ => return None,
            };
            let Members { element, conditions } = self.members(&node.args[0])?;
            let (ty, gathers) = (element.ty.clone(), aggregate == Aggregate::Values);
            let value = Expr::conjunction(conditions)
                .map_or(element.clone(), |condition| Expr::new(Op::Case, [condition, element], ty));
            let slot = AGGREGATES + place_in(&mut self.aggregates, (aggregate, value));
            Some(if gathers {
                Expr::new(node.op.clone(), [Expr::column(slot, node.args[0].ty.clone())], node.ty.clone())
            } else {
                Expr::column(slot, node.ty.clone())
            })
        })
    }
}

fn substituted(body: &Expr, variable: usize, element: &Expr) -> Expr {
    body.replace(&mut |node| match node.op {
        Op::Variable(own) if own == variable => Some(element.clone()),
        Op::Field(place) => Some(substituted(&node.args[0], variable, element).field(place)),
        Op::Map(own) if own == variable => Some(Expr::new(
            node.op.clone(),
            [substituted(&node.args[0], variable, element), node.args[1].clone()],
            node.ty.clone(),
        )),
        _ => None,
    })
}

/// The rows that `items` are then over; `None` if they need the bags.
pub(super) fn without_bags(binder: &mut Binder, grouping: &Grouping, items: &mut [Generated]) -> Option<Query> {
    let ([input], false) = (&grouping.inputs[..], binder.needs_rows) else { return None };
    let bag = Members { element: input.table.row().expr, conditions: Vec::new() };
    let (mut rewriter, mut prelude) = (Rewriter { lists: [(BAG, bag)].into(), aggregates: Vec::new() }, Vec::new());
    for (slot, value) in binder.prelude.iter().map(|(slot, value)| (*slot, value.without_rows())) {
        match rewriter.members(&value) {
            Some(members) => drop(rewriter.lists.insert(slot, members)),
            None => prelude.push((slot, rewriter.rewrite(&value))),
        }
    }
    items.iter_mut().for_each(|item| item.value.expr = rewriter.rewrite(&item.value.expr.without_rows()));
    let mut slots =
        prelude.iter().map(|(_, value)| value).chain(items.iter().map(|item| &item.value.expr)).flat_map(Expr::slots);
    if !slots.all(|slot| slot == GROUP || slot >= AGGREGATES || prelude.iter().any(|(known, _)| *known == slot)) {
        return None;
    }

    let values = rewriter.aggregates.iter().map(|(_, value)| value.clone()).collect_vec();
    let function = |place: usize, slot: usize| match (&rewriter.aggregates[place].0, values[place].ty.clone()) {
        (Aggregate::Native(Summary::Count), _) => Aggregator::Count.of(slot, CoreType::Int),
        (Aggregate::Native(Summary::Sum), ty) => Aggregator::Sum.of(slot, ty),
        (Aggregate::Native(Summary::Min), ty) => Aggregator::Min.of(slot, ty),
        (Aggregate::Native(_), ty) => Aggregator::Max.of(slot, ty),
        (Aggregate::Registered(function), _) => Aggregator::Registered(function.clone()).of(slot, function.result()),
        (Aggregate::Values, ty) => Aggregator::List.of(slot, CoreType::list(ty)),
    };
    let groups = Query::scan(&grouping.summarised(binder.compiler, &values, function), 0);
    let slots = [GROUP].into_iter().chain(AGGREGATES..).zip(groups.column_exprs()).collect();
    Some(prelude.into_iter().fold(groups.project_into(slots), |query, value| query.extend(vec![value])))
}
