//! All the values that an expression takes over a whole relation, for the facts that depend on them.

use arrow::array::ArrayRef;
use hil_lang::Diagnostic;
use hil_storage::held::Chunk;

use super::{Binder, ItemKind};
use crate::expr::{Aggregate, Expr, Op, lists};
use crate::failure::Result;
use crate::reading::profile::Kind;
use crate::rows::Rows;

impl Binder<'_> {
    /// What a text mostly holds. `None` if it has no values to tell by.
    pub(super) fn kind(&mut self, text: &Expr) -> Result<Option<Kind>> {
        if let Some((_, kind)) = self.kinds.iter().find(|(known, _)| known == text) {
            return Ok(*kind);
        }
        // The keys of several sources may be of several kinds, and no value among them is a stray.
        let is_from_a_column = text.ty.origin().is_some_and(|origin| !origin.columns.is_empty());
        let kind = self.statistic("kind", |binder| {
            let kind = Kind::of(&binder.population(text)?.unwrap_or_default(), is_from_a_column)?;
            binder.warn_of_no_kind(text, kind);
            Ok(kind)
        })?;
        self.kinds.push((text.clone(), kind));
        Ok(kind)
    }

    /// A store goes on with what it found when it was built.
    fn warn_of_no_kind(&self, text: &Expr, kind: Option<Kind>) {
        let Some(keeping) = self.session.keeping().filter(|_| kind.is_none() && !self.session.only_checks()) else {
            return;
        };
        let columns = text.ty.origin().into_iter().flat_map(|origin| &origin.columns);
        for column in columns.filter(|column| keeping.sources.contains(&column.source)) {
            let (source, name) = (&column.source, &column.name);
            let warning =
                format!("`{source}.{name}` has no values yet, so until a rebuild the store orders it as text");
            let hint = "if it is to hold numbers or dates, convert it in the rules with `number` or `date`";
            self.session.warn(Diagnostic::warning(warning).hint(hint));
        }
    }

    /// The values over every row of the relation, list or index that `expr` draws on; `None` if it draws on several.
    pub(super) fn population(&self, expr: &Expr) -> Result<Option<Vec<Chunk>>> {
        if expr.is_constant() {
            return Ok(Some(vec![expr.evaluate(&[], 1)?.into()]));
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
            None => self.over_relation(expr),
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

    fn over_relation(&self, expr: &Expr) -> Option<Vec<Chunk>> {
        let item = &self.items[self.only_item(expr)?];
        Some(item.relation()?.rows.view(&expr.renumber(|slot| slot - item.slots.start)))
    }

    fn elements_of(&self, list: &Expr) -> Result<Option<Vec<Chunk>>> {
        if let Op::List = list.op {
            let parts = list.args.iter().map(|element| self.population(element)).collect::<Result<Vec<_>>>()?;
            return Ok(Some(parts.into_iter().flatten().flatten().collect()));
        }
        let elements = |lists: Vec<Chunk>| reshaped(lists, |list| Ok(lists::compact(&list)?.values().clone()));
        self.population(list)?.map(elements).transpose()
    }

    /// The values of `expr` as its part `root` takes all of its own.
    fn through(&self, root: &Expr, expr: &Expr) -> Result<Option<Vec<Chunk>>> {
        const ROOT: usize = usize::MAX;
        let values = match &root.op {
            Op::Variable(variable) => self.elements_of(&self.variables[*variable])?,
            Op::Lookup(table) => Some(vec![table.values().clone().into()]),
            Op::Aggregate(Aggregate::Count) => None,
            Op::Aggregate(_) if root.ty == root.args[0].ty => self.population(&root.args[0])?,
            Op::Aggregate(_) => {
                let as_lists = |values| reshaped(values, |values| lists::build([values.len()], values, None));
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
        Ok(values.map(|values| Rows::of_columns(vec![root.ty.clone()], &[values]).view(&rest.renumber(|_| 0))))
    }
}

/// The expression with its readings no longer asking which row they are on.
pub(crate) fn without_rows(expr: &Expr) -> Expr {
    expr.replace(&mut |node| {
        matches!(node.op, Op::Read(_))
            .then(|| Expr::new(node.op.clone(), [without_rows(&node.args[0])], node.ty.clone()))
    })
}

/// Each chunk made into one of another length.
fn reshaped(chunks: Vec<Chunk>, reshape: fn(ArrayRef) -> Result<ArrayRef>) -> Result<Vec<Chunk>> {
    let chunk = |chunk: Chunk| Ok(Chunk::deferred(reshape(chunk.load()?)?.len(), move || Ok(reshape(chunk.load()?)?)));
    chunks.into_iter().map(chunk).collect()
}
