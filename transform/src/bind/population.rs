//! All the values that an expression takes over a whole relation, for the statistics that depend on them.

use arrow::array::AsArray;

use super::{Binder, ItemKind};
use crate::NodeId;
use crate::expr::{Aggregate, Expr, Late, Op};
use crate::failure::Result;
use crate::plan::{Operator, TableRef};
use crate::query::Query;
use crate::reading::profile::{Kind, KindCounts};
use crate::types::Type;

/// What a text mostly holds.
#[derive(Clone)]
pub(super) enum TextKind {
    /// `None` if it has no values to tell by.
    Known(Option<Kind>),
    Pending(NodeId),
}

impl Binder<'_> {
    pub(super) fn kind(&mut self, text: &Expr) -> Result<TextKind> {
        if let Some((_, kind)) = self.kinds.iter().find(|(known, _)| known == text) {
            return Ok(kind.clone());
        }
        // The keys of several sources may be of several kinds, and no value among them is a stray.
        let is_from_a_column = text.ty.origin().is_some_and(|origin| !origin.columns.is_empty());
        let kind = if let Some(values) = self.constant_values(text) {
            let values = values.evaluate(&[], 1)?.as_list::<i32>().value(0);
            TextKind::Known(KindCounts::of(values.as_string_view()).kind(is_from_a_column))
        } else if let Some(values) = self.population(text) {
            TextKind::Pending(self.compiler.add(Operator::Kind { input: values.id, is_from_a_column }, Vec::new()).id)
        } else {
            TextKind::Known(None)
        };
        self.note_offset("kind", if let TextKind::Pending(id) = &kind { Some(id) } else { None });
        self.kinds.push((text.clone(), kind.clone()));
        Ok(kind)
    }

    /// The list of its values, if it is a constant or runs over constants.
    fn constant_values(&self, expr: &Expr) -> Option<Expr> {
        let ty = Type::list(expr.ty.clone());
        let mut values = Expr::new(Op::List, [expr.clone()], ty.clone());
        while let Some(&variable) = values.free_variables().last() {
            let lists =
                Expr::new(Op::Map(variable), [self.variables[variable].clone(), values], Type::list(ty.clone()));
            values = Expr::new(Op::Flatten, [lists], ty.clone());
        }
        values.is_known().then_some(values)
    }

    /// The values over every row of the relation, list or index that `expr` draws on; `None` if it draws on several.
    pub(super) fn population(&self, expr: &Expr) -> Option<TableRef> {
        if expr.is_constant() {
            return Some(self.compiler.view(&self.compiler.one_row(), vec![expr.clone()]));
        }
        let is_root = |node: &Expr| match node.op {
            Op::Column(slot) => self.item_of(slot).is_some_and(|item| self.items[item].relation().is_none()),
            Op::Lookup(_) => node.ty.element().is_some(),
            Op::Variable(variable) => expr.free_variables().contains(&variable),
            Op::Aggregate(_) => true,
            _ => false,
        };
        let drawn = match expr.nodes().find(|node| is_root(node)) {
            Some(root) => self.through(root, expr),
            None => self.over_relation(expr),
        };
        if drawn.is_some() || !matches!(expr.op, Op::Coalesce | Op::Case | Op::List | Op::Pick(..)) {
            return drawn;
        }
        // Its value is one of its operands'.
        let operands = expr.args.iter().filter(|operand| operand.ty.data_type() == expr.ty.data_type());
        let mut parts: Vec<TableRef> = operands.filter_map(|operand| self.population(operand)).collect();
        if let Op::Pick(..) = expr.op {
            parts.extend(self.elements_of(&expr.args[0]));
        }
        Some(self.compiler.union(&parts, vec![expr.ty.clone()]))
    }

    fn over_relation(&self, expr: &Expr) -> Option<TableRef> {
        let item = &self.items[self.only_item(expr)?];
        Some(self.compiler.view(&item.relation()?.table, vec![expr.renumber(|slot| slot - item.slots.start)]))
    }

    fn elements_of(&self, list: &Expr) -> Option<TableRef> {
        if let Op::List = list.op {
            let parts: Vec<TableRef> = list.args.iter().filter_map(|element| self.population(element)).collect();
            return Some(self.compiler.union(&parts, vec![list.ty.element()?.clone()]));
        }
        Some(Query::scan(&self.population(list)?, 0).unnest(&[0]).stream(self.compiler))
    }

    /// The values of `expr` as its part `root` takes all of its own.
    fn through(&self, root: &Expr, expr: &Expr) -> Option<TableRef> {
        const ROOT: usize = usize::MAX;
        let rest = expr.replace(&mut |node| (node == root).then(|| Expr::column(ROOT, root.ty.clone()))).without_rows();
        if rest.slots().len() > 1 || rest.has_aggregate() || !rest.free_variables().is_empty() {
            return None;
        }
        let values = match &root.op {
            Op::Variable(variable) => self.elements_of(&self.variables[*variable])?,
            Op::Lookup(Late::Pending(table)) => TableRef { id: table.clone(), types: vec![root.ty.clone()] },
            Op::Aggregate(Aggregate::Count) => return None,
            Op::Aggregate(_) if root.ty == root.args[0].ty => self.population(&root.args[0])?,
            Op::Aggregate(_) if root.ty.element().is_some() => {
                let values = self.population(&root.args[0])?;
                self.compiler.view(&values, vec![Expr::new(Op::List, values.exprs(), root.ty.clone())])
            }
            _ => match &self.items[self.only_item(root)?].kind {
                ItemKind::Elements(list) => self.elements_of(list)?,
                ItemKind::Relation(_) => return None,
            },
        };
        Some(self.compiler.view(&values, vec![rest.renumber(|_| 0)]))
    }
}
