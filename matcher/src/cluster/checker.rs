//! Running the links' programs on any two records of a component.

use itertools::Itertools;
use rayon::prelude::*;

use super::component::Component;
use super::{Edge, Evidence, Linkage};
use crate::limits::BATCH_PAIRS;
use crate::program::Program;
use crate::tables::Partition;
use crate::{Pair, Result, Tables};

/// All pairs of a component of up to this many records are tried beforehand. A larger one asks as it goes.
const SMALL_COMPONENT: usize = 12;

/// One link's program, with the rows of each record.
pub(super) struct LinkChecker<'a> {
    program: &'a Program,
    tables: &'a Tables<'a>,
    left: RowsByRecord,
    /// `None` in deduplication.
    right: Option<RowsByRecord>,
}

impl<'a> LinkChecker<'a> {
    pub fn new(evidence: &Evidence<'a>, records: usize) -> Option<Self> {
        let (program, tables) = evidence.judge?;
        let left = RowsByRecord::new(evidence.left_records, records);
        let right = tables.sizes.right.map(|_| RowsByRecord::new(evidence.right_records, records));
        Some(Self { program, tables, left, right })
    }

    fn partition(&self, components: &[Component]) -> Result<Partition<'a>> {
        let (mut rows, right_start) = (self.tables.no_rows(), self.tables.sizes.right_start() as u32);
        for &record in components.iter().flat_map(|component| &component.records) {
            self.left.of(record).iter().for_each(|&row| rows.insert(row));
            self.right.iter().flat_map(|right| right.of(record)).for_each(|&row| rows.insert(right_start + row));
        }
        self.tables.partition(self.program, rows)
    }

    /// The pairs of rows behind pairs of records, and the place among those that each is for.
    fn pairs(&self, partition: &Partition, records: &[(u32, u32)]) -> (Vec<Pair>, Vec<usize>) {
        let (mut pairs, mut places) = (Vec::new(), Vec::new());
        for (place, &(x, y)) in records.iter().enumerate() {
            let mut push = |left: &[u32], right: &[u32]| {
                pairs.extend(
                    left.iter().cartesian_product(right).map(|(&left, &right)| partition.own(Pair::new(left, right))),
                );
            };
            match &self.right {
                None => push(self.left.of(x.min(y)), self.left.of(x.max(y))),
                Some(right) => {
                    push(self.left.of(x), right.of(y));
                    push(self.left.of(y), right.of(x));
                }
            }
            places.resize(pairs.len(), place);
        }
        (pairs, places)
    }
}

/// The links that have a judge, each with its place in `from`, ready for the records of some components.
pub(super) struct PairChecker<'a> {
    links: Vec<(u16, &'a LinkChecker<'a>, Partition<'a>)>,
    linkage: Linkage,
}

impl<'a> PairChecker<'a> {
    pub fn new(
        link_checkers: &'a [Option<LinkChecker<'a>>],
        components: &[Component],
        linkage: Linkage,
    ) -> Result<Self> {
        let link_checkers = (0..).zip(link_checkers).filter_map(|(link, judge)| Some((link, judge.as_ref()?)));
        let links = link_checkers
            .map(|(link, judge)| Ok((link, judge, judge.partition(components)?)))
            .collect::<Result<_>>()?;
        Ok(Self { links, linkage })
    }

    pub fn check_all<'h>(&'h self, components: &'h [Component]) -> Result<Vec<ComponentChecks<'h>>> {
        let is_small = |component: &Component| component.records.len() <= SMALL_COMPONENT;
        let small = components.iter().filter(|component| is_small(component));
        let pairs = small.flat_map(|component| component.records.iter().copied().tuple_combinations()).collect_vec();
        let scores = if self.linkage.least().is_some() { self.scores(&pairs)? } else { vec![f64::NAN; pairs.len()] };
        let mut findings = self.first_failures(&pairs, u16::MAX)?.into_iter().zip(scores);
        let edges = components.iter().flat_map(|component| component.edges).collect_vec();
        let exempt =
            if self.linkage.is_consensus() { self.meet_explicit_rule(&edges)? } else { vec![false; edges.len()] };
        let mut exempt = exempt.into_iter();
        let checks = |component: &'h Component| {
            let known = is_small(component).then(|| findings.by_ref().take(component.pair_count()).collect());
            ComponentChecks {
                checker: self,
                component,
                known,
                exempt: exempt.by_ref().take(component.edges.len()).collect(),
            }
        };
        Ok(components.iter().map(checks).collect())
    }

    /// For each pair of records, the first link up to `last` whose checks it fails.
    fn first_failures(&self, records: &[(u32, u32)], last: u16) -> Result<Vec<Option<u16>>> {
        let mut failures = vec![None; records.len()];
        for (link, judge, partition) in
            self.links.iter().filter(|(link, judge, _)| *link <= last && !judge.program.checks.is_empty())
        {
            let (pairs, places) = judge.pairs(partition, records);
            let passes = places.into_iter().zip(partition.scorer.check(pairs)?).collect_vec();
            // As in the link itself, two records pass if any pair of their rows does.
            for rows in passes.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.iter().all(|(_, passes)| !passes)) {
                failures[rows[0].0].get_or_insert(*link);
            }
        }
        Ok(failures)
    }

    /// The best score that any link gives each pair of records; NaN if none can compare them.
    ///
    /// A null score counts as 0. A link with no score, or any under consensus, gives 1 where a rule holds, and else 0.
    fn scores(&self, records: &[(u32, u32)]) -> Result<Vec<f64>> {
        let mut best = vec![f64::NAN; records.len()];
        for (_, judge, partition) in &self.links {
            let (mut pairs, places) = judge.pairs(partition, records);
            let scores = if judge.program.score.is_some() && !self.linkage.is_consensus() {
                partition.scorer.score(&mut pairs)?;
                pairs.into_iter().map(|pair| if pair.score.is_nan() { 0.0 } else { pair.score }).collect()
            } else if judge.program.rules.is_empty() {
                Vec::new()
            } else {
                partition.scorer.score(&mut pairs)?;
                partition.scorer.first_rules(&pairs)?.into_iter().map(|rule| f64::from(rule.is_some())).collect()
            };
            places.into_iter().zip(scores).for_each(|(place, score)| best[place] = best[place].max(score));
        }
        Ok(best)
    }

    /// Whether each edge meets a rule of its link that is more than a threshold on the score.
    fn meet_explicit_rule(&self, edges: &[&Edge]) -> Result<Vec<bool>> {
        let mut meets = vec![false; edges.len()];
        for (link, judge, partition) in self.links.iter().filter(|(_, judge, _)| judge.program.score.is_some()) {
            let own = edges.iter().positions(|edge| edge.link == *link).collect_vec();
            let (mut pairs, places) =
                judge.pairs(partition, &own.iter().map(|&edge| edges[edge].records).collect_vec());
            pairs.iter_mut().zip(&places).for_each(|(pair, &place)| pair.score = edges[own[place]].score);
            for (place, holds) in places.into_iter().zip(partition.scorer.meet_explicit_rule(&pairs)?) {
                meets[own[place]] |= holds;
            }
        }
        Ok(meets)
    }
}

/// What the checker says about the records of one component.
pub(super) struct ComponentChecks<'a> {
    checker: &'a PairChecker<'a>,
    component: &'a Component<'a>,
    /// In a small component, the first failure and the score of every pair.
    known: Option<Vec<(Option<u16>, f64)>>,
    /// For each edge, whether it joins its groups whatever the linkage says.
    pub exempt: Vec<bool>,
}

impl ComponentChecks<'_> {
    /// Whether all pairs across `a` and `b` pass the checks of the links up to `last`.
    pub fn pass_checks(&self, last: u16, a: &[u32], b: &[u32]) -> Result<bool> {
        let pairs = a.iter().copied().cartesian_product(b.iter().copied());
        if let Some(known) = &self.known {
            return Ok(pairs.filter_map(|pair| known[self.place(pair)].0).all(|link| link > last));
        }
        if self.checker.links.iter().all(|(link, judge, _)| *link > last || judge.program.checks.is_empty()) {
            return Ok(true);
        }
        // In waves, so that a failure ends the work early.
        for wave in &pairs.chunks(4 * BATCH_PAIRS * rayon::current_num_threads()) {
            let wave = wave.collect_vec();
            let failures = wave.par_chunks(BATCH_PAIRS).map(|pairs| self.checker.first_failures(pairs, last));
            if failures.collect::<Result<Vec<_>>>()?.iter().flatten().any(Option::is_some) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The share of the pairs across `a` and `b` that fail a check of the links up to `last`.
    pub fn share_failing(&self, last: u16, a: &[u32], b: &[u32]) -> Result<f64> {
        let pairs = a.iter().copied().cartesian_product(b.iter().copied()).collect_vec();
        Ok(self.checker.first_failures(&pairs, last)?.into_iter().flatten().count() as f64 / pairs.len() as f64)
    }

    /// Of each record of `a` with each of `b`.
    pub fn scores(&self, a: &[u32], b: &[u32]) -> Result<Vec<f64>> {
        let pairs = a.iter().copied().cartesian_product(b.iter().copied());
        match &self.known {
            Some(known) => Ok(pairs.map(|pair| known[self.place(pair)].1).collect()),
            None => self.checker.scores(&pairs.collect_vec()),
        }
    }

    /// Among all pairs of the component, in the order of their first and then second record.
    fn place(&self, (x, y): (u32, u32)) -> usize {
        let [first, second] = [x.min(y), x.max(y)].map(|record| self.component.place(record));
        first * (2 * self.component.records.len() - first - 1) / 2 + second - first - 1
    }
}

struct RowsByRecord {
    bounds: Vec<u32>,
    rows: Vec<u32>,
}

impl RowsByRecord {
    fn new(record_of_row: &[u32], records: usize) -> Self {
        let mut bounds = vec![0; records + 1];
        record_of_row.iter().for_each(|&record| bounds[record as usize] += 1);
        (1..=records).for_each(|record| bounds[record] += bounds[record - 1]);
        let mut rows = vec![0; record_of_row.len()];
        for (row, &record) in record_of_row.iter().enumerate().rev() {
            bounds[record as usize] -= 1;
            rows[bounds[record as usize] as usize] = row as u32;
        }
        Self { bounds, rows }
    }

    fn of(&self, record: u32) -> &[u32] {
        &self.rows[self.bounds[record as usize] as usize..self.bounds[record as usize + 1] as usize]
    }
}
