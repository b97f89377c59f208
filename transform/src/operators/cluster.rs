//! Giving each record its entity.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, UInt32Array};
use hil_lang::Diagnostic;
use hil_matcher::cluster::{Clustering, Decision, Evidence, cluster};
use hil_matcher::program::Program;
use hil_matcher::{Identities, Scorer};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::link::{Evaluator, Fallbacks, read_pairs, records};
use super::take_all;
use crate::failure::{Failure, Result};
use crate::relation::batch_len;

/// Takes the records, which end in their hidden columns; the decisions, as a link's first four columns and `same`;
/// and then, for each link, its pairs and its tables of per-record columns.
///
/// Gives the entity and then the records' columns, ordered by entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cluster {
    pub clustering: Clustering,
    pub links: Vec<ClusterLink>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClusterLink {
    /// Where the rows of each of its one or two tables start among the records.
    pub starts: Vec<usize>,
    pub program: Program,
    pub fallbacks: Fallbacks,
}

impl Cluster {
    pub(super) fn run(&self, inputs: &[Vec<ArrayRef>]) -> Result<Vec<ArrayRef>> {
        let (rows, decided) = (&inputs[0], &inputs[1]);
        let identity = |columns: &'_ [ArrayRef], source: usize| {
            (columns[source].as_string_view().clone(), columns[source + 1].as_string_view().clone())
        };
        let tables = [identity(rows, rows.len() - 3), identity(decided, 0), identity(decided, 2)];
        let identities = Identities::new(&tables.iter().map(|(sources, keys)| (sources, keys)).collect::<Vec<_>>());
        let (of_rows, of_decisions) = identities.records().split_at(batch_len(rows));
        let (lefts, rights) = of_decisions.split_at(batch_len(decided));
        let decisions = itertools::izip!(lefts, rights, decided[4].as_boolean().values());
        let decisions: Vec<Decision> =
            decisions.map(|(&left, &right, same)| Decision { records: (left, right), same }).collect();

        let mut rest = &inputs[2..];
        let parts: Vec<_> =
            self.links.iter().filter_map(|link| Some((link, rest.split_off(..link.starts.len() + 1)?))).collect();
        let pairs: Vec<_> = parts.iter().map(|(_, inputs)| read_pairs(&inputs[0], true)).collect();
        let evaluators: Vec<_> = parts
            .iter()
            .map(|(link, inputs)| Evaluator { fallbacks: &link.fallbacks, records: records(&inputs[1..]) })
            .collect();
        let scorers = self.links.iter().zip(&evaluators).map(|(link, evaluator)| {
            let is_needed = self.clustering.average.is_some() || !link.program.checks.is_empty();
            is_needed.then(|| Scorer::new(&link.program, evaluator.records, evaluator)).transpose()
        });
        let scorers = scorers.collect::<hil_matcher::Result<Vec<_>>>()?;
        let evidence = itertools::izip!(&parts, &pairs, &scorers).map(|((link, inputs), links, scorer)| {
            let side = |table: usize| &of_rows[link.starts[table]..][..batch_len(&inputs[1 + table])];
            Evidence {
                links,
                left_records: side(0),
                right_records: side(link.starts.len() - 1),
                scorer: scorer.as_ref(),
            }
        });
        let entities = cluster(self.clustering, &evidence.collect::<Vec<_>>(), &decisions, identities.sources())
            .map_err(|error| match error {
                hil_matcher::Error::Contradiction(row) => {
                    let [left, right] = [&tables[1], &tables[2]]
                        .map(|(sources, keys)| format!("{}:{}", sources.value(row), keys.value(row)));
                    let error = Diagnostic::error(format!(
                        "a decision keeps {left} and {right} apart, but other decisions join them"
                    ));
                    error.hint("remove one of those decisions").into()
                }
                other => Failure::from(other),
            })?;

        let mut order: Vec<(u32, u32, u32)> =
            of_rows.iter().zip(0..).map(|(&record, row)| (entities[record as usize], record, row)).collect();
        order.par_sort_unstable();
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(order.iter().map(|&(entity, ..)| entity.into())));
        Ok([vec![ids], take_all(rows, &UInt32Array::from_iter_values(order.iter().map(|&(.., row)| row)))?].concat())
    }
}
