//! Whether a plan can be kept up to date one record at a time.

use std::collections::HashSet;

use hil_lang::{Diagnostic, Span};
use hil_transform::NodeId;
use hil_transform::compiler::Compiler;
use hil_transform::expr::Expr;
use hil_transform::failure::{Result, all, error, fail};
use hil_transform::plan::{Input, JoinType, Operator, Plan};

/// The nodes whose rows change with the records of a store.
pub(super) struct Changing<'a> {
    plan: &'a Plan,
    nodes: HashSet<&'a NodeId>,
    /// That of the entity which the store keeps.
    pub entities: &'a NodeId,
}

pub(super) fn cannot_follow(name: &str, span: impl Into<Option<Span>>) -> Diagnostic {
    Diagnostic {
        span: span.into(),
        ..Diagnostic::error(format!("a store cannot keep `{name}` up to date one record at a time"))
    }
    .hint(
        "from its sources to its golden records, each `select` may filter, unnest, and join tables that do not change",
    )
    .hint("it may not group, sum up, or have `distinct`, `limit`, a right or full join, a second fusion or Pig Latin")
}

impl<'a> Changing<'a> {
    /// Among `last` and all that those depend on. `sources` are those of the store.
    pub fn new(plan: &'a Plan, sources: &[String], entities: &'a NodeId, last: &[&'a NodeId]) -> Self {
        let mut nodes = HashSet::new();
        for id in plan.upstream(last.iter().copied()) {
            let changes = match &plan[id].operator {
                Operator::Input(Input::Source(name), _) => sources.contains(name),
                // A store goes on with what it found when it was built.
                operator if operator.is_statistic() => false,
                operator => operator.inputs().iter().any(|input| nodes.contains(input)),
            };
            nodes.extend(changes.then_some(id));
        }
        Self { plan, nodes, entities }
    }

    pub fn contains(&self, id: &NodeId) -> bool {
        self.nodes.contains(id)
    }

    /// For a table that every record may read.
    pub fn refuse_lookup(&self, table: &NodeId, span: Option<Span>) -> Result<()> {
        if !self.contains(table) {
            return Ok(());
        }
        let problem = "a store cannot look into its own records here, since one change would then reach all of them";
        let hint = "a store's records come first in `from`; what they join or look up must come from other sources";
        fail(error(problem, span.unwrap_or_default()).hint(hint))
    }

    /// Whether a column of a node is passed on as it is from one that `is_wanted`.
    pub fn passes(&self, id: &NodeId, column: Expr, is_wanted: impl Fn(&NodeId, usize) -> bool) -> bool {
        let origins = self.plan.origins(id, column);
        origins.iter().all(|(origin, path)| path.as_column().is_some_and(|column| is_wanted(origin, column)))
    }

    /// Refuses each step on the way to `last` that is not done for one record, or one entity, on its own.
    pub fn check(&self, compiler: &Compiler, last: &[&NodeId]) -> Result<()> {
        let nodes = self.plan.upstream(last.iter().copied());
        all(nodes.iter().map(|&id| match (&self.plan[id].operator, self.plan[id].span) {
            (Operator::SideTable(table) | Operator::Index(table) | Operator::Taxonomy(table), span) => {
                self.refuse_lookup(table, span)
            }
            (Operator::Join { sides: [_, right], right_at: span @ Some(_), .. }, _) => self.refuse_lookup(right, *span),
            (Operator::Records { sides, is_join: true }, span) => self.refuse_lookup(&sides[1], span),
            _ => Ok(()),
        }))?;
        // Only the first is named, since those after it would fail because of it.
        for id in nodes.into_iter().filter(|id| self.contains(id)) {
            if let Operator::Step { input, name, .. } = &self.plan[id].operator
                && !matches!(self.plan[input].operator, Operator::Link { .. })
                && (compiler.is_pig_alias(name) || !self.follows(input))
            {
                return fail(cannot_follow(name, self.plan[id].span));
            }
        }
        Ok(())
    }

    /// Back to the steps before it.
    fn follows(&self, id: &NodeId) -> bool {
        let node = &self.plan[id];
        match &node.operator {
            _ if !self.contains(id) => false,
            Operator::Step { .. } | Operator::Input(Input::Source(_), _) => true,
            Operator::Entities(_) => id == self.entities,
            Operator::Project { input, .. }
            | Operator::Pipeline { input, .. }
            | Operator::Number(input)
            | Operator::Check(input, _)
            | Operator::Sort { input, limit: None, .. } => self.follows(input),
            Operator::Union(parts) => parts.iter().all(|part| self.follows(part)),
            Operator::Join { sides: [left, right], join, .. } => {
                matches!(join.kind, JoinType::Inner | JoinType::Left) && !self.contains(right) && self.follows(left)
            }
            Operator::Fuse(fuse) => self.follows(&fuse.input),
            _ => false,
        }
    }

    /// Whether the only fusion on the way to a node is by the id of the store's entity.
    pub fn is_fused_by_entity(&self, mut id: &'a NodeId) -> bool {
        loop {
            match &self.plan[id].operator {
                Operator::Fuse(fuse) => {
                    let column = fuse.columns[fuse.fusion.ids[0]].clone();
                    return column.is_path()
                        && self.passes(&fuse.input, column, |origin, column| origin == self.entities && column == 0);
                }
                operator => match operator.inputs().first() {
                    Some(input) => id = input,
                    None => return false,
                },
            }
        }
    }
}
