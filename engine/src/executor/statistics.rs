//! The operators that take something from whole relations, and what expressions make of that.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use hil_columns::Chunk;
use hil_fusion::{Reputation, Taxonomy};
use hil_transform::NodeId;
use hil_transform::expr::{Fact, SideTable};
use hil_transform::failure::{Result, all};
use hil_transform::plan::{Node, Operator, Report, Statistic};
use hil_transform::reading::profile::Verdict;

use super::{Executor, Value, mismatch};
use crate::operators::index;
use crate::rows::same_values;
use crate::statistics;

impl Executor {
    pub fn statistic(&self, id: &NodeId) -> Result<Statistic> {
        if let Value::Statistic(statistic) = self.value(id)? { Ok(statistic) } else { mismatch(id) }
    }

    /// Those that have been given or worked out.
    pub fn statistics(&self) -> BTreeMap<NodeId, Statistic> {
        let statistic = |(id, value): (&NodeId, &Option<Value>)| match value {
            Some(Value::Statistic(statistic)) => Some((id.clone(), statistic.clone())),
            _ => None,
        };
        self.results.borrow().iter().filter_map(statistic).collect()
    }

    /// A fusion learns its own unless this has been asked for.
    pub(super) fn known_reputation(&self, trust: &NodeId) -> Option<Reputation> {
        match self.results.borrow().get(trust) {
            Some(Some(Value::Statistic(Statistic::Trust(reputation)))) => Some(reputation.clone()),
            _ => None,
        }
    }

    pub(super) fn statistic_of(&self, node: &Node) -> Result<Statistic> {
        Ok(match &node.operator {
            Operator::Convention(input, ambiguity) => {
                let rows = self.rows(input)?;
                Statistic::Convention(statistics::convention(&rows, ambiguity, self.backend([&rows]))?)
            }
            Operator::Kind { input, is_from_a_column } => {
                let rows = self.rows(input)?;
                Statistic::Kind(statistics::kind(&rows, *is_from_a_column, self.backend([&rows]))?)
            }
            Operator::Corpus(inputs) => Statistic::Tokens(statistics::corpus(&self.documents(inputs)?)?.into()),
            Operator::Vocabulary(inputs) => {
                Statistic::Terms(statistics::vocabulary(&self.documents(inputs)?, self.any_backend())?.into())
            }
            Operator::WordIndex(inputs) => Statistic::Words(statistics::word_index(&self.documents(inputs)?)?.into()),
            Operator::Counts(input) => {
                let rows = self.rows(input)?;
                Statistic::Frequency(self.backend([&rows]).shared_values(&rows)?.into())
            }
            Operator::Trust(fuse) => {
                let (fuser, rows) = self.fusion_input(fuse, Report::Golden)?;
                Statistic::Trust(fuser.reputation(&rows, self.memory())?)
            }
            _ => Statistic::Weights(self.weights(node)?),
        })
    }

    fn documents(&self, inputs: &[(Option<String>, NodeId)]) -> Result<Vec<Chunk>> {
        let mut columns: Vec<(&Option<String>, &NodeId, Vec<Chunk>)> = Vec::new();
        for (relation, id) in inputs {
            let documents = self.rows(id)?.chunks(0);
            let alike = columns.iter().filter(|(other, ..)| *other == relation && relation.is_some());
            if !all(alike.map(|(_, other, known)| Ok(*other == id || same_values(known, &documents)?)))?.contains(&true)
            {
                columns.push((relation, id, documents));
            }
        }
        Ok(columns.into_iter().flat_map(|(.., documents)| documents).collect())
    }

    pub(super) fn side_table(&self, input: &NodeId) -> Result<Arc<SideTable>> {
        let rows = self.rows(input)?;
        Ok(SideTable::new(rows.column(0)?.as_string_view().clone(), rows.column(1)?))
    }

    pub(super) fn index(&self, input: &NodeId) -> Result<Arc<SideTable>> {
        index::build(&self.rows(input)?, self.memory())
    }

    pub(super) fn taxonomy(&self, input: &NodeId) -> Result<Arc<Taxonomy>> {
        let rows = self.rows(input)?;
        let (children, parents) = (rows.column(0)?, rows.column(1)?);
        let edges = children.as_string_view().iter().zip(parents.as_string_view());
        Ok(Arc::new(Taxonomy::new(edges.filter_map(|(child, parent)| Some((child?, parent))))?))
    }

    pub(super) fn fact(&self, id: &NodeId) -> Result<Fact> {
        Ok(match self.value(id)? {
            Value::Table(table) => Fact::Table(table),
            Value::Taxonomy(taxonomy) => Fact::Taxonomy(taxonomy),
            Value::Statistic(Statistic::Kind(kind)) => Fact::Kind(kind),
            Value::Statistic(Statistic::Tokens(corpus)) => Fact::Corpus(corpus),
            Value::Statistic(Statistic::Terms(vocabulary)) => Fact::Vocabulary(vocabulary),
            Value::Statistic(Statistic::Words(index)) => Fact::WordIndex(index),
            Value::Statistic(Statistic::Frequency(shared)) => {
                let table = || {
                    let counts = Int64Array::from_iter_values(shared.iter().map(|&(_, count)| count));
                    SideTable::new(shared.iter().map(|(hash, _)| Some(hash.to_string())).collect(), Arc::new(counts))
                };
                Fact::Table(self.count_tables.borrow_mut().entry(id.clone()).or_insert_with(table).clone())
            }
            Value::Statistic(Statistic::Convention(verdict)) => {
                if let (Verdict::Unsettled, Operator::Convention(_, ambiguity)) = (verdict, &self.plan()[id].operator) {
                    self.guesses.borrow_mut().insert(ambiguity.clone(), id.clone());
                }
                Fact::Convention((verdict != Verdict::Moot).then_some(verdict != Verdict::Second))
            }
            _ => return mismatch(id),
        })
    }
}
