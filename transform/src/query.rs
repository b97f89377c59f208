//! Filters, projections, joins and grouping over numbered slots, which become nodes of the plan when they are complete.
//!
//! Only then is it known which columns are needed, so that no node carries the others.

use std::collections::BTreeSet;
use std::rc::Rc;

use hil_lang::Span;
use itertools::Itertools;

use crate::compiler::Compiler;
use crate::expr::{Direction, Expr};
use crate::plan::{Aggregated, Join, JoinType, Operator, Pipeline, RowOperator, TableRef};
use crate::types::Type;

type Slots = BTreeSet<usize>;

/// Scans, filters and projections keep the order of rows. After anything else, sort.
#[derive(Clone)]
pub struct Query {
    clause: Rc<Clause>,
    /// The slot and type of each.
    columns: Vec<(usize, Type)>,
}

enum Clause {
    Scan(TableRef),
    Filter(Query, Expr),
    Project(Query, Vec<Expr>),
    Unnest(Query, Vec<usize>),
    Join { sides: [Query; 2], kind: JoinType, keys: Vec<(usize, usize)>, conditions: Vec<Expr>, right_at: Option<Span> },
    Aggregate(Query, usize, Vec<Aggregated>),
    Sort(Query, Vec<(usize, Direction)>, Option<usize>),
}

impl Query {
    fn new(clause: Clause, columns: Vec<(usize, Type)>) -> Self {
        Self { clause: Rc::new(clause), columns }
    }

    /// The columns of `table` in the slots from `first_slot`.
    pub fn scan(table: &TableRef, first_slot: usize) -> Self {
        Self::new(Clause::Scan(table.clone()), (first_slot..).zip(table.types.iter().cloned()).collect())
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|(slot, _)| *slot)
    }

    pub fn has(&self, slot: usize) -> bool {
        self.slots().contains(&slot)
    }

    /// Whether every column that `expr` reads is here.
    pub fn covers(&self, expr: &Expr) -> bool {
        expr.slots().into_iter().all(|slot| self.has(slot))
    }

    pub fn column_exprs(&self) -> Vec<Expr> {
        self.columns.iter().map(|(slot, ty)| Expr::column(*slot, ty.clone())).collect()
    }

    pub fn filter(self, conditions: Vec<Expr>) -> Self {
        let Some(condition) = Expr::conjunction(conditions) else { return self };
        let columns = self.columns.clone();
        Self::new(Clause::Filter(self, condition), columns)
    }

    /// Only `exprs`, in the slots from 0.
    pub fn project(self, exprs: &[Expr]) -> Self {
        self.project_into(exprs.iter().cloned().enumerate().collect())
    }

    pub fn project_into(self, outputs: Vec<(usize, Expr)>) -> Self {
        let (columns, exprs) = outputs.into_iter().map(|(slot, expr)| ((slot, expr.ty.clone()), expr)).unzip();
        Self::new(Clause::Project(self, exprs), columns)
    }

    /// These columns and `more`.
    pub fn extend(self, more: Vec<(usize, Expr)>) -> Self {
        let outputs = self.slots().zip(self.column_exprs()).chain(more).collect();
        self.project_into(outputs)
    }

    /// One row for each element of the lists in `slots`, which run side by side. An empty list gives none.
    pub fn unnest(self, slots: &[usize]) -> Self {
        let mut columns = self.columns.clone();
        for (_, ty) in columns.iter_mut().filter(|(slot, _)| slots.contains(slot)) {
            *ty = ty.element().cloned().unwrap_or(Type::Null);
        }
        Self::new(Clause::Unnest(self, slots.to_vec()), columns)
    }

    /// `keys` are the slots of a left and a right column that must be equal. `right_at` is where `right` is written.
    pub fn join(
        self,
        right: Self,
        kind: JoinType,
        keys: Vec<(usize, usize)>,
        conditions: Vec<Expr>,
        right_at: Option<Span>,
    ) -> Self {
        let columns = [&self.columns[..], &right.columns].concat();
        Self::new(Clause::Join { sides: [self, right], kind, keys, conditions, right_at }, columns)
    }

    /// One row for each distinct value of the first `keys` columns: those, and then `aggregates`, in the slots from 0.
    pub fn aggregate(self, keys: usize, aggregates: Vec<Aggregated>) -> Self {
        let types = self.columns[..keys].iter().map(|(_, ty)| ty).chain(aggregates.iter().map(|result| &result.ty));
        let columns = types.cloned().enumerate().collect();
        Self::new(Clause::Aggregate(self, keys, aggregates), columns)
    }

    /// By slots. Ties keep their order.
    pub fn sort(self, keys: Vec<(usize, Direction)>, limit: Option<usize>) -> Self {
        let columns = self.columns.clone();
        Self::new(Clause::Sort(self, keys, limit), columns)
    }

    /// Its rows, worked out once and kept.
    pub fn collect(&self, compiler: &Compiler) -> TableRef {
        self.with_columns(compiler, &self.slots().collect_vec()).finish(compiler, true)
    }

    /// For rows that are read once: where it can, the work is left until then.
    pub fn stream(&self, compiler: &Compiler) -> TableRef {
        self.with_columns(compiler, &self.slots().collect_vec()).finish(compiler, false)
    }

    /// With just these slots, in this order.
    fn with_columns(&self, compiler: &Compiler, slots: &[usize]) -> Draft {
        let draft = self.draft(compiler, &slots.iter().copied().collect());
        let columns = slots.iter().map(|&slot| (slot, draft.column(slot))).collect();
        draft.project(columns)
    }

    /// With at least the `needed` slots.
    fn draft(&self, compiler: &Compiler, needed: &Slots) -> Draft {
        let needed_and =
            |more: &mut dyn Iterator<Item = usize>| more.chain(needed.clone()).sorted().dedup().collect_vec();
        match &*self.clause {
            Clause::Scan(table) => Draft::of(table.clone(), self.slots()),
            Clause::Filter(input, condition) => {
                let mut draft = input.with_columns(compiler, &needed_and(&mut condition.slots().into_iter()));
                draft.operators.push(RowOperator::Filter(draft.positional(condition)));
                draft
            }
            Clause::Project(input, exprs) => {
                let outputs = self.slots().zip(exprs).filter(|(slot, _)| needed.contains(slot)).collect_vec();
                let draft = input.draft(compiler, &outputs.iter().flat_map(|(_, expr)| expr.slots()).collect());
                let outputs = outputs.into_iter().map(|(slot, expr)| (slot, draft.positional(expr))).collect();
                draft.project(outputs)
            }
            Clause::Unnest(input, lists) => {
                let mut draft = input.with_columns(compiler, &needed_and(&mut lists.iter().copied()));
                draft.operators.push(RowOperator::Unnest(lists.iter().map(|&slot| draft.position(slot)).collect()));
                draft.columns = draft
                    .columns
                    .iter()
                    .map(|&(slot, _)| self.columns[position(&self.columns, slot)].clone())
                    .collect();
                draft
            }
            Clause::Join { sides, kind, keys, conditions, right_at } => {
                let condition = Expr::conjunction(conditions.clone());
                let compared = keys.iter().flat_map(|&(left, right)| [left, right]);
                let read = needed_and(&mut compared.chain(condition.iter().flat_map(Expr::slots)));
                let [left, right] = sides.each_ref().map(|side| {
                    side.with_columns(compiler, &read.iter().copied().filter(|&slot| side.has(slot)).collect_vec())
                });
                let both = [&left.columns[..], &right.columns].concat();
                let mut outputs = needed.iter().map(|&slot| position(&both, slot)).sorted().collect_vec();
                outputs.extend(outputs.is_empty().then_some(0));
                let (slots, types): (Vec<_>, _) = outputs.iter().map(|&column| both[column].clone()).unzip();
                let join = Join {
                    kind: *kind,
                    keys: keys.iter().map(|&(a, b)| (left.position(a), right.position(b))).collect(),
                    condition: condition.map(|condition| condition.renumber(|slot| position(&both, slot))),
                    outputs,
                };
                let sides = [left, right].map(|side| side.finish(compiler, false).id);
                Draft::of(compiler.add(Operator::Join { sides, join, right_at: *right_at }, types), slots)
            }
            Clause::Aggregate(input, keys, aggregates) => {
                let read = input.slots().take(*keys).chain(aggregates.iter().flat_map(Aggregated::columns));
                let draft = input.with_columns(compiler, &read.unique().collect_vec());
                let aggregates = aggregates.iter().map(|result| result.renumber(|slot| draft.position(slot))).collect();
                let aggregate =
                    Operator::Aggregate { input: draft.finish(compiler, false).id, keys: *keys, aggregates };
                let types = self.columns.iter().map(|(_, ty)| ty.clone()).collect();
                Draft::of(compiler.add(aggregate, types), self.slots())
            }
            Clause::Sort(input, keys, limit) => {
                let slots = needed_and(&mut keys.iter().map(|(slot, _)| *slot));
                let draft = input.with_columns(compiler, &slots);
                let keys = keys.iter().map(|&(slot, direction)| (draft.position(slot), direction)).collect();
                let input = draft.finish(compiler, true);
                Draft::of(compiler.add(Operator::Sort { input: input.id, keys, limit: *limit }, input.types), slots)
            }
        }
    }
}

/// A node, and what is yet to be done with each of its rows.
struct Draft {
    input: TableRef,
    operators: Vec<RowOperator>,
    /// The slot and type of each column after those.
    columns: Vec<(usize, Type)>,
}

fn position(columns: &[(usize, Type)], slot: usize) -> usize {
    columns.iter().position(|(other, _)| *other == slot).unwrap_or(usize::MAX)
}

impl Draft {
    fn of(input: TableRef, slots: impl IntoIterator<Item = usize>) -> Self {
        Self { columns: slots.into_iter().zip(input.types.clone()).collect(), operators: Vec::new(), input }
    }

    fn position(&self, slot: usize) -> usize {
        position(&self.columns, slot)
    }

    fn column(&self, slot: usize) -> Expr {
        Expr::column(self.position(slot), self.columns[self.position(slot)].1.clone())
    }

    fn positional(&self, expr: &Expr) -> Expr {
        expr.renumber(|slot| self.position(slot))
    }

    /// Each expression is over its columns by position, and comes with the slot that it goes into.
    fn project(mut self, mut outputs: Vec<(usize, Expr)>) -> Self {
        // Rows need a column to have a length.
        outputs.extend(outputs.is_empty().then(|| (usize::MAX, Expr::bool(true))));
        let mut exprs: Vec<Expr>;
        (self.columns, exprs) = outputs.into_iter().map(|(slot, expr)| ((slot, expr.ty.clone()), expr)).unzip();
        // Putting one projection into another must not repeat any work.
        let are_columns = exprs.iter().all(|expr| expr.as_column().is_some());
        let can_merge = |last: &mut RowOperator| matches!(last, RowOperator::Project(inner) if are_columns || inner.iter().all(Expr::is_path));
        if let Some(RowOperator::Project(inner)) = self.operators.pop_if(can_merge) {
            exprs = exprs.iter().map(|expr| expr.substitute(&inner)).collect();
        }
        self.operators.push(RowOperator::Project(exprs));
        self
    }

    fn finish(self, compiler: &Compiler, is_stored: bool) -> TableRef {
        if let [RowOperator::Project(exprs)] = &self.operators[..] {
            return compiler.project(&self.input, exprs.clone(), is_stored);
        }
        let types = self.columns.into_iter().map(|(_, ty)| ty).collect();
        compiler.add(Operator::Pipeline { input: self.input.id, pipeline: Pipeline(self.operators) }, types)
    }
}
