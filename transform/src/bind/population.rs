//! All the values that an expression takes over a whole relation, for the facts that depend on them.

use arrow::array::ArrayRef;

use super::{Binder, ItemKind};
use crate::expr::{Aggregate, Expr, Op, lists};
use crate::failure::Result;
use crate::reading::profile::Kind;
use crate::relation::Rows;

impl Binder<'_> {
    /// What a text mostly holds. `None` if it has no values to tell by.
    pub(super) fn kind(&self, text: &Expr) -> Result<Option<Kind>> {
        // The keys of several sources may be of several kinds, and no value among them is a stray.
        let is_from_a_column = text.ty.origin().is_some_and(|origin| !origin.columns.is_empty());
        Ok(Kind::of(&self.population(text)?.unwrap_or_default(), is_from_a_column))
    }

    /// The values over every row of the relation, list or index that `expr` draws on; `None` if it draws on several.
    pub(super) fn population(&self, expr: &Expr) -> Result<Option<Vec<ArrayRef>>> {
        if expr.is_constant() {
            return Ok(Some(vec![expr.evaluate(&[], 1)?]));
        }
        let is_root = |node: &Expr| match node.op {
            Op::Column(slot) => self.item_of(slot).is_some_and(|item| self.items[item].relation().is_none()),
            Op::Lookup(_) => node.ty.element().is_some(),
            Op::Variable(variable) => expr.free_variables().contains(&variable),
            Op::Aggregate(_) => true,
            _ => false,
        };
        let drawn = match expr.nodes().find(|node| is_root(node)) {
            Some(root) => self.through(root, expr)?,
            None => self.over_relation(expr)?,
        };
        if drawn.is_some() || !matches!(expr.op, Op::Coalesce | Op::Case | Op::List | Op::Pick(_)) {
            return Ok(drawn);
        }
        // Its value is one of its operands'.
        let mut values = Vec::new();
        for operand in expr.args.iter().filter(|operand| operand.ty.data_type() == expr.ty.data_type()) {
            values.extend(self.population(operand)?.unwrap_or_default());
        }
        if let Op::Pick(_) = expr.op {
            values.extend(self.elements_of(&expr.args[0])?.unwrap_or_default());
        }
        Ok(Some(values))
    }

    fn over_relation(&self, expr: &Expr) -> Result<Option<Vec<ArrayRef>>> {
        let Some(item) = self.only_item(expr).map(|item| &self.items[item]) else { return Ok(None) };
        item.relation()
            .map(|relation| relation.rows.evaluate(&expr.renumber(|slot| slot - item.slots.start)))
            .transpose()
    }

    fn elements_of(&self, list: &Expr) -> Result<Option<Vec<ArrayRef>>> {
        if let Op::List = list.op {
            let parts = list.args.iter().map(|element| self.population(element)).collect::<Result<Vec<_>>>()?;
            return Ok(Some(parts.into_iter().flatten().flatten().collect()));
        }
        let elements =
            |lists: Vec<ArrayRef>| lists.iter().map(|list| Ok(lists::compact(list)?.values().clone())).collect();
        self.population(list)?.map(elements).transpose()
    }

    /// The values of `expr` as its part `root` takes all of its own.
    fn through(&self, root: &Expr, expr: &Expr) -> Result<Option<Vec<ArrayRef>>> {
        const ROOT: usize = usize::MAX;
        let values = match &root.op {
            Op::Variable(variable) => self.elements_of(&self.variables[*variable])?,
            Op::Lookup(table) => Some(vec![table.values().clone()]),
            Op::Aggregate(Aggregate::Count) => None,
            Op::Aggregate(_) if root.ty == root.args[0].ty => self.population(&root.args[0])?,
            Op::Aggregate(_) => {
                let as_lists = |values: Vec<ArrayRef>| {
                    values.into_iter().map(|values| lists::build([values.len()], values, None)).collect()
                };
                self.population(&root.args[0])?.map(as_lists).transpose()?
            }
            _ => match self.only_item(root).map(|item| &self.items[item].kind) {
                Some(ItemKind::Elements(list)) => self.elements_of(list)?,
                _ => None,
            },
        };
        let rest = without_rows(&expr.replace(&mut |node| (node == root).then(|| Expr::column(ROOT, root.ty.clone()))));
        if rest.slots().len() > 1 || rest.has_aggregate() || !rest.free_variables().is_empty() {
            return Ok(None);
        }
        let rows = |values: Vec<ArrayRef>| Rows {
            types: vec![root.ty.clone()],
            batches: values.into_iter().map(|values| vec![values]).collect(),
        };
        values.map(|values| rows(values).evaluate(&rest.renumber(|_| 0))).transpose()
    }
}

/// The expression with its readings no longer asking which row they are on.
fn without_rows(expr: &Expr) -> Expr {
    expr.replace(&mut |node| {
        matches!(node.op, Op::Read(_))
            .then(|| Expr::new(node.op.clone(), [without_rows(&node.args[0])], node.ty.clone()))
    })
}
