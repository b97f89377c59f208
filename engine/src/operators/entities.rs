//! Giving each record its entity.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_matcher::Identities;
use hil_matcher::cluster::{Clustering, Decision, Evidence, cluster};
use hil_matcher::program::Program;
use hil_transform::failure::{Failure, Result};
use hil_transform::types::Type;
use itertools::Itertools;
use rayon::prelude::*;

use super::features::LinkColumns;
use super::known_pairs::KnownPair;
use super::link::Matched;
use super::number_records;
use crate::rows::{Rows, in_whole_groups};

pub struct EntityBuilder<'a> {
    pub clustering: Clustering,
    pub links: Vec<LinkEvidence<'a>>,
    pub decisions: &'a [KnownPair],
    /// A link whose tables are all the records.
    pub numbered_by: Option<&'a Matched>,
}

pub struct LinkEvidence<'a> {
    /// The rows of each of its one or two tables among the records.
    pub tables: Vec<std::ops::Range<usize>>,
    /// `None` if it only guards the links after it.
    pub matched: Option<&'a Matched>,
    pub program: Program,
    pub columns: LinkColumns,
}

impl LinkEvidence<'_> {
    pub fn needs_judge(&self, clustering: Clustering) -> bool {
        clustering.linkage.least().is_some() || !self.program.checks.is_empty()
    }
}

impl EntityBuilder<'_> {
    /// The entity and then the columns of `records`, ordered by entity.
    pub fn run(&self, records: &Rows, memory: &Memory) -> Result<Rows> {
        let identities = match self.numbered_by {
            Some(link) => &link.identities,
            None => &number_records(std::slice::from_ref(records), memory)?,
        };
        let (entities, of_rows) = (self.entities(identities)?, identities.records());
        let mut sorted: Vec<(u32, u32, u32)> =
            of_rows.iter().zip(0..).map(|(&record, row)| (entities[record as usize], record, row)).collect();
        sorted.par_sort_unstable();
        // Fusion can then take a batch at a time.
        let order = in_whole_groups(sorted.chunk_by(|a, b| a.0 == b.0).map(|rows| rows.iter().map(|&(.., row)| row)));
        let mut ids = sorted.iter().map(|&(entity, ..)| i64::from(entity));
        let ids =
            order.iter().map(|rows| Arc::new(Int64Array::from_iter_values(ids.by_ref().take(rows.len()))) as ArrayRef);
        let ids = Rows::of_columns(vec![Type::Int], &[memory.keep_all(ids)?]);
        Ok(ids.beside(records.gather(&order, memory)))
    }

    fn entities(&self, identities: &Identities) -> Result<Vec<u32>> {
        let of_rows = identities.records();
        let decision = |known: &KnownPair| Decision {
            records: known.rows.map(|row| of_rows[row as usize]).into(),
            same: known.same,
        };
        let tables = self.links.iter().map(|link| link.columns.tables()).collect_vec();
        let evidence = self.links.iter().zip(&tables).map(|(link, tables)| Evidence {
            links: link.matched.map_or(&[], |matched| &matched.linked.links),
            left_records: &of_rows[link.tables[0].clone()],
            right_records: &of_rows[link.tables[link.tables.len() - 1].clone()],
            judge: link.needs_judge(self.clustering).then_some((&link.program, tables)),
        });
        let decisions = self.decisions.iter().map(decision).collect_vec();
        cluster(self.clustering, &evidence.collect_vec(), &decisions, identities.sources())
            .map_err(|error| self.explain(error))
    }

    pub fn explain(&self, error: hil_matcher::Error) -> Failure {
        match error {
            hil_matcher::Error::Contradiction(place) => {
                let [left, right] = &self.decisions[place].names;
                let error = Diagnostic::error(format!(
                    "a decision keeps {left} and {right} apart, but other decisions join them"
                ));
                error.hint("remove one of those decisions").into()
            }
            other => Failure::from(other),
        }
    }
}
