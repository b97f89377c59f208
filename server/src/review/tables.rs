//! The tables of one resolution, arranged for review.

use std::sync::OnceLock;

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_master_data::{Error, ErrorKind, RecordId, Result};
use hil_model::{Answer, Pool, PoolPair, Status};
use hil_workbench::clusters::{Clusters, Pair};
use hil_workbench::sheet::Sheet;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::Decision;
use super::search::{search, searchable_row};

/// A link without a score counts as this sure.
const BY_RULE: f64 = 0.99;

/// A list shows no more values of a record than these.
const LABEL_VALUES: usize = 10;

#[derive(Clone)]
pub(crate) struct ReviewTables {
    pub clusters: Clusters,
    pub golden: Sheet,
    pub lineage: Sheet,
    /// By source: those of the clusters that it fills.
    columns: HashMap<String, Vec<usize>>,
    pub links: Vec<Pair>,
    /// The most useful first.
    pub doubts: Vec<Pair>,
    pub questions: Vec<Pair>,
    /// For each row, its values as a search reads them.
    searchable: OnceLock<Vec<String>>,
}

impl ReviewTables {
    pub fn new(clusters: Clusters, [golden, lineage, links, review, questions]: [Sheet; 5]) -> Result<Self> {
        // A link with `as select` has columns of its own, and the page does without it.
        let (links, doubts, questions) =
            (clusters.pairs(&links).unwrap_or_default(), clusters.pairs(&review)?, clusters.pairs(&questions)?);
        let (columns, searchable) = (clusters.columns_by_source(0), OnceLock::new());
        let mut tables = Self { columns, clusters, golden, lineage, links, doubts, questions, searchable };
        tables.sort_doubts();
        Ok(tables)
    }

    /// An answer is worth most where it is least foreseeable, and settles most pairs. A high score that has been
    /// overruled is no certainty.
    fn sort_doubts(&mut self) {
        let worth = |pair: &Pair| {
            let chance = pair.score.unwrap_or(0.5).clamp(0.0, 0.9);
            let [a, b] = pair.rows.map(|row| self.clusters.members[self.clusters.entities[row]].len() as f64);
            chance * (1.0 - chance) * (a * b).ln_1p()
        };
        self.doubts.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    }

    /// The sheets have the entities with these ids as they are now, and all their pairs.
    pub fn update(&mut self, ids: &[u64], [clusters, links, review]: &[Sheet; 3]) -> Result<()> {
        let start = self.clusters.sheet.len();
        self.clusters.replace(&ids.iter().map(u64::to_string).collect(), clusters);
        for (pairs, now) in [(&mut self.links, links), (&mut self.doubts, review)] {
            pairs.retain(|pair| pair.rows.iter().all(|&row| self.clusters.is_current(row)));
            pairs.extend(self.clusters.pairs(now)?);
        }
        for (source, filled) in self.clusters.columns_by_source(start) {
            let known = self.columns.entry(source).or_default();
            *known =
                self.clusters.content().filter(|column| known.contains(column) || filled.contains(column)).collect();
        }
        if let Some(texts) = self.searchable.get_mut() {
            texts.extend((start..self.clusters.sheet.len()).map(|row| searchable_row(&self.clusters, row)));
        }
        self.sort_doubts();
        Ok(())
    }

    pub fn row(&self, record: &RecordId) -> Result<usize> {
        self.clusters.rows.get(record).copied().ok_or_else(|| {
            let sources = self.clusters.rows.keys().map(|known| &known.source).unique().sorted().join("`, `");
            let error =
                Diagnostic::error(format!("there is no record {record}")).hint(format!("the sources are `{sources}`"));
            Error::new(ErrorKind::NotFound, error)
        })
    }

    /// A record of each entity that a query finds.
    pub fn search(&self, query: &str) -> Vec<usize> {
        let rows = (0..self.clusters.sheet.len()).into_par_iter();
        search(
            &self.clusters,
            self.searchable.get_or_init(|| rows.map(|row| searchable_row(&self.clusters, row)).collect()),
            query,
        )
    }

    pub fn members(&self, row: usize) -> &[usize] {
        &self.clusters.members[self.clusters.entities[row]]
    }

    pub fn record(&self, row: usize) -> Value {
        let RecordId { source, key, .. } = self.clusters.record(row);
        let (id, cells) =
            (self.clusters.id(row), self.clusters.sheet.cells(self.columns[&source].iter().copied(), row));
        let label = self.clusters.telling_values(row).take(LABEL_VALUES).collect_vec();
        json!({"source": source, "key": key, "entity_id": id, "entity_size": self.members(row).len(), "cells": cells, "label": label})
    }

    /// With a few values to know it by, if it is still there.
    pub fn named(&self, record: &RecordId) -> Value {
        let label = self.clusters.rows.get(record).map(|&row| self.clusters.telling_values(row).take(3).collect_vec());
        json!({"source": record.source, "key": record.key, "label": label.unwrap_or_default()})
    }

    /// By their rows. Those about a record that is gone are left out.
    pub(super) fn answers<'a>(&self, decisions: impl IntoIterator<Item = &'a Decision>) -> Vec<Answer> {
        let row = |record: &RecordId| Some(*self.clusters.rows.get(record)? as u32);
        decisions
            .into_iter()
            .filter_map(|decision| Some(([row(&decision.records[0])?, row(&decision.records[1])?], decision.same)))
            .collect()
    }

    /// Its records are the rows, and its pairs the links.
    pub fn pool_of_links(&self) -> Pool {
        let pair = |link: &Pair| PoolPair {
            records: link.rows.map(|row| row as u32),
            // A rule may link a pair whatever it scores.
            score: link.score.filter(|&score| score >= 0.05).map_or(BY_RULE, |score| score.min(1.0)),
            status: Status::Linked,
        };
        Pool { records: self.clusters.pool_records(), pairs: self.links.iter().map(pair).collect() }
    }
}
