//! Following a column back to where its values are made.

use super::{JoinType, Operator, Plan, RowOperator};
use crate::NodeId;
use crate::expr::Expr;

impl Plan {
    /// `path` is a column of the node, or a field of one. Each origin is a node that does not merely pass its values on,
    /// with the expression that makes them there, or else their path among its own columns.
    pub fn origins<'a>(&'a self, id: &'a NodeId, path: Expr) -> Vec<(&'a NodeId, Expr)> {
        let column = path.slots().first().copied().unwrap_or_default();
        let width = |input: &NodeId| self[input].types.len();
        let through = |input, expr: Expr| if expr.is_path() { self.origins(input, expr) } else { vec![(id, expr)] };
        match &self[id].operator {
            Operator::Step { input, .. } | Operator::Check(input, _) | Operator::Sort { input, .. } => {
                through(input, path)
            }
            Operator::Number(input) if column < width(input) => through(input, path),
            Operator::Union(inputs) => inputs.iter().flat_map(|input| through(input, path.clone())).collect(),
            Operator::Project { input, exprs, .. } => through(input, path.substitute(exprs)),
            Operator::Pipeline { input, pipeline } => {
                let mut expr = path.clone();
                for operator in pipeline.0.iter().rev() {
                    match operator {
                        _ if !expr.is_path() => break,
                        RowOperator::Project(exprs) => expr = expr.substitute(exprs),
                        RowOperator::Unnest(lists) if expr.slots().iter().any(|column| lists.contains(column)) => {
                            return vec![(id, path)];
                        }
                        RowOperator::Filter(_) | RowOperator::Unnest(_) => {}
                    }
                }
                through(input, expr)
            }
            Operator::Join { sides: [left, _], join, .. }
                if matches!(join.kind, JoinType::Inner | JoinType::Left) && join.outputs[column] < width(left) =>
            {
                through(left, path.renumber(|column| join.outputs[column]))
            }
            Operator::Entities(entities) if column > 0 => {
                through(&entities.records, path.renumber(|column| column - 1))
            }
            _ => vec![(id, path)],
        }
    }
}
