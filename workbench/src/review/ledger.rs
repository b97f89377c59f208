//! The tables of one resolution, arranged for review.

use foldhash::{HashMap, HashSet};
use hil_lang::Diagnostic;
use hil_master_data::{Error, ErrorKind, RecordId, Result};
use hil_transform::PAIR_COLUMNS;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::Decision;
use crate::clusters::Clusters;
use crate::sheet::Sheet;

pub(crate) struct Ledger {
    pub clusters: Clusters,
    pub golden: Sheet,
    pub lineage: Sheet,
    /// By source: those of the clusters that it fills.
    columns: HashMap<String, Vec<usize>>,
    links: Vec<Pair>,
    /// The most useful first.
    doubts: Vec<Pair>,
}

pub(super) struct Pair {
    pub rows: [usize; 2],
    pub score: Option<f64>,
    pub rule: Option<Box<str>>,
}

fn pairs(sheet: &Sheet, clusters: &Clusters) -> Result<Vec<Pair>> {
    let [a, b, c, d, _] = PAIR_COLUMNS;
    let ([a, b, c, d], score, rule) = (sheet.require([a, b, c, d])?, sheet.find("score"), sheet.find("rule"));
    let pair = |row: usize| {
        let end = |columns| clusters.rows.get(&sheet.record(columns, row)).copied();
        let cell = |column: Option<usize>| sheet.cell(column?, row);
        let score = cell(score).and_then(|score| score.parse().ok());
        Some(Pair { rows: [end([a, b])?, end([c, d])?], score, rule: cell(rule).map(Box::from) })
    };
    Ok((0..sheet.len()).into_par_iter().filter_map(pair).collect())
}

impl Ledger {
    pub fn new(clusters: Clusters, [golden, lineage, links, review]: [Sheet; 4]) -> Result<Self> {
        // An answer is worth most where it is least foreseeable, and settles most pairs. A high score that has been
        // overruled is no certainty.
        let worth = |pair: &Pair| {
            let chance = pair.score.unwrap_or(0.5).clamp(0.0, 0.9);
            let [a, b] = pair.rows.map(|row| clusters.members[clusters.entities[row]].len() as f64);
            chance * (1.0 - chance) * (a * b).ln_1p()
        };
        let mut doubts = pairs(&review, &clusters)?;
        doubts.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        // A link with `as select` has columns of its own, and the page does without it.
        let links = pairs(&links, &clusters).unwrap_or_default();
        Ok(Self { columns: clusters.columns_by_source(), clusters, golden, lineage, links, doubts })
    }

    pub fn row(&self, record: &RecordId) -> Result<usize> {
        self.clusters.rows.get(record).copied().ok_or_else(|| {
            let sources = self.clusters.rows.keys().map(|known| &known.source).unique().sorted().join("`, `");
            let error =
                Diagnostic::error(format!("there is no record {record}")).hint(format!("the sources are `{sources}`"));
            Error::new(ErrorKind::NotFound, error)
        })
    }

    pub fn members(&self, row: usize) -> &[usize] {
        &self.clusters.members[self.clusters.entities[row]]
    }

    pub fn record(&self, row: usize) -> Value {
        let RecordId { source, key, .. } = self.clusters.record(row);
        let (id, cells) =
            (self.clusters.id(row), self.clusters.sheet.cells(self.columns[&source].iter().copied(), row));
        json!({"source": source, "key": key, "entity_id": id, "entity_size": self.members(row).len(), "cells": cells})
    }

    /// One pair for each two entities that no decision has yet joined or parted.
    pub(super) fn pending(&self, decisions: &[Decision]) -> Vec<&Pair> {
        let entities = |own: &Decision| {
            let [a, b] =
                [&own.left, &own.right].map(|record| Some(self.clusters.entities[*self.clusters.rows.get(record)?]));
            Some([a?, b?])
        };
        let mut joined = HashMap::<usize, usize>::default();
        let roots = |joined: &HashMap<usize, usize>, ends: [usize; 2]| {
            let [a, b] =
                ends.map(|end| std::iter::successors(Some(end), |own| joined.get(own).copied()).last().unwrap_or(end));
            (a.min(b), a.max(b))
        };
        for ends in decisions.iter().filter(|own| own.same).filter_map(entities) {
            let (first, second) = roots(&joined, ends);
            joined.extend((first != second).then_some((second, first)));
        }
        let parted = decisions.iter().filter(|own| !own.same).filter_map(entities);
        let mut settled: HashSet<_> = parted.map(|ends| roots(&joined, ends)).collect();
        let is_open = |pair: &&Pair| {
            let (a, b) = roots(&joined, pair.rows.map(|row| self.clusters.entities[row]));
            a != b && settled.insert((a, b))
        };
        self.doubts.iter().filter(is_open).collect()
    }

    pub fn links_among(&self, records: &[RecordId]) -> Value {
        let rows: HashSet<usize> =
            records.iter().filter_map(|record| self.clusters.rows.get(record).copied()).collect();
        let link = |Pair { rows, score, rule }: &Pair| {
            let [left, right] = rows.map(|row| self.clusters.record(row));
            json!({"left": left, "right": right, "score": score, "rule": rule})
        };
        self.links.iter().filter(|pair| pair.rows.iter().all(|row| rows.contains(row))).map(link).collect()
    }

    /// A row of each entity with a record that has all the words, or whose name the query is.
    pub fn search(&self, query: &str) -> Vec<usize> {
        let (query, clusters) = (query.trim(), &self.clusters);
        let names = query.match_indices(':').map(|(place, _)| RecordId::new(&query[..place], &query[place + 1..]));
        let words = query.split_whitespace().map(str::to_lowercase).collect_vec();
        let has_all = |&row: &usize| {
            let text = clusters.values(row).join("\n").to_lowercase();
            !words.is_empty() && words.iter().all(|word| text.contains(word))
        };
        let found: Vec<usize> = (0..clusters.sheet.len()).into_par_iter().filter(has_all).collect();
        let named = names.filter_map(|name| clusters.rows.get(&name).copied());
        named.chain(found).unique_by(|&row| clusters.entities[row]).collect()
    }
}
