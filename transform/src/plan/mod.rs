//! What both languages compile to: a typed, serialisable graph of operators.
//!
//! What depends on the data, such as a column's day order or a link's weights, is a node too. An expression names such
//! a node by its id, and is [resolved](crate::expr::Expr::resolve) once that has a value.

mod fusion;
mod link;
mod operator;
mod origins;
mod pair_program;
mod relational;
mod statistic;

use std::collections::{BTreeMap, HashSet};

pub use fusion::{Fuse, Label, Report};
use hil_lang::Span;
pub use link::{Best, BlockKey, Comparison, Entities, EntityLink, KnownPairs, Level, Link, Pairs, Scoring, Weights};
pub use operator::{Check, Input, Operator, Reported};
pub(crate) use pair_program::PairCompiler;
pub use pair_program::{Fallbacks, PairProgram};
pub use relational::{Aggregated, Aggregator, Join, JoinType, Pipeline, RowOperator};
use serde::{Deserialize, Serialize};
pub use statistic::{Ambiguity, Statistic};

use crate::NodeId;
use crate::expr::Expr;
use crate::types::Type;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    nodes: BTreeMap<NodeId, Node>,
    /// Those that read no other.
    leaves: Vec<NodeId>,
    /// How many ids have been given out for each owner and operator.
    counts: BTreeMap<(String, String), usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub operator: Operator,
    /// Of its columns, if it gives rows.
    pub types: Vec<Type>,
    /// What its errors point at.
    pub span: Option<Span>,
    /// The nodes that its expressions name.
    pub facts: Vec<NodeId>,
    /// The nodes that have it as an input.
    pub readers: Vec<NodeId>,
}

/// A node that gives rows, with the types of their columns.
#[derive(Clone, Debug, Default)]
pub struct TableRef {
    pub id: NodeId,
    pub types: Vec<Type>,
}

impl TableRef {
    pub fn expr(&self, column: usize) -> Expr {
        Expr::column(column, self.types[column].clone())
    }

    pub fn exprs(&self) -> Vec<Expr> {
        (0..self.types.len()).map(|column| self.expr(column)).collect()
    }
}

impl std::ops::Index<&NodeId> for Plan {
    type Output = Node;

    fn index(&self, id: &NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Plan {
    /// A node that does the same as one that is there is that one, so equal work is done once.
    pub(crate) fn add(&mut self, owner: &str, mut operator: Operator, types: Vec<Type>, span: Option<Span>) -> NodeId {
        let inputs: Vec<NodeId> = operator.inputs().into_iter().cloned().collect();
        let alike = inputs.first().map_or(&self.leaves, |input| &self[input].readers);
        if let Some(known) = alike.iter().find(|&id| self[id].operator == operator && self[id].types == types) {
            return known.clone();
        }
        let count = self.counts.entry((owner.to_owned(), operator.name().to_owned())).or_default();
        *count += 1;
        let (id, facts) = (NodeId::new(owner, operator.name(), *count), operator.facts());
        self.leaves.extend(inputs.is_empty().then(|| id.clone()));
        for input in inputs {
            self.nodes.entry(input).and_modify(|node| node.readers.push(id.clone()));
        }
        self.nodes.insert(id.clone(), Node { operator, types, span, facts, readers: Vec::new() });
        id
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&NodeId, &Node)> {
        self.nodes.iter()
    }

    pub fn readers(&self, id: &NodeId) -> impl DoubleEndedIterator<Item = (&NodeId, &Operator)> {
        self[id].readers.iter().map(|reader| (reader, &self[reader].operator))
    }

    /// The node that has the accuracy of the sources of a fusion, if that learns it.
    pub fn trust(&self, fuse: &NodeId) -> Option<&NodeId> {
        self.readers(fuse).find(|(_, reader)| matches!(reader, Operator::Trust(_))).map(|(id, _)| id)
    }

    /// The operator of a node, or of the one that a step names.
    pub fn behind_steps(&self, id: &NodeId) -> &Operator {
        match &self[id].operator {
            Operator::Step { input, .. } => self.behind_steps(input),
            operator => operator,
        }
    }

    /// These nodes and all that they depend on, each after what it reads.
    pub fn upstream<'a>(&'a self, last: impl IntoIterator<Item = &'a NodeId>) -> Vec<&'a NodeId> {
        fn visit<'a>(plan: &'a Plan, id: &'a NodeId, seen: &mut HashSet<&'a NodeId>, order: &mut Vec<&'a NodeId>) {
            if seen.insert(id) {
                let node = &plan[id];
                node.operator.inputs().into_iter().chain(&node.facts).for_each(|read| visit(plan, read, seen, order));
                order.push(id);
            }
        }
        let (mut seen, mut order) = (HashSet::new(), Vec::new());
        last.into_iter().for_each(|id| visit(self, id, &mut seen, &mut order));
        order
    }
}
