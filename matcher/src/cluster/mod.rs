//! Links to entities, strongest link first, one connected component at a time.
//!
//! Only the records of components that are not wholly linked are fetched.

mod checker;
mod component;
mod cut;
mod decisions;
mod growth;
mod guard;

use checker::{LinkChecker, PairChecker};
use component::Component;
use growth::Start;
use guard::Guard;
use hil_model::UnionFind;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::pair::strongest_first;
use crate::program::{Program, Test};
use crate::{Link, Result, Tables};

/// Components are scored together, so many at a time, since a pair program is quick only on many pairs.
const BATCH_COMPONENTS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clustering {
    pub linkage: Linkage,
    pub one_per_source: bool,
    /// Whether a record that fits two conflicting groups about equally well joins neither.
    pub abstains: bool,
}

/// What the pairs across two groups must show for a link to join them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Linkage {
    #[default]
    Connected,
    /// The least mean score.
    Average(f64),
    /// The least share of pairs that meet a rule. A link that meets more than a threshold on the score is exempt.
    Consensus(f64),
}

impl Linkage {
    pub fn least(self) -> Option<f64> {
        match self {
            Self::Connected => None,
            Self::Average(least) | Self::Consensus(least) => Some(least),
        }
    }

    fn is_consensus(self) -> bool {
        matches!(self, Self::Consensus(_))
    }
}

/// The result of one `create link`.
pub struct Evidence<'a> {
    pub links: &'a [Link],
    /// The record of each row of the left side, and of the right.
    pub left_records: &'a [u32],
    pub right_records: &'a [u32],
    /// Needed if the link has checks, or the linkage a threshold.
    pub judge: Option<(&'a Program, &'a Tables<'a>)>,
}

/// A steward's word on two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub records: (u32, u32),
    pub same: bool,
}

#[derive(Clone, Copy)]
struct Edge {
    component: u32,
    score: f64,
    link: u16,
    rule: u32,
    records: (u32, u32),
}

/// The entity of each record. Entities are numbered from 1, in the order of their first records.
///
/// `sources` has the source of each record.
pub fn cluster(
    clustering: Clustering,
    evidence: &[Evidence],
    decisions: &[Decision],
    sources: &[u32],
) -> Result<Vec<u32>> {
    decisions::check(decisions, sources.len())?;
    let mut groups = UnionFind::new(sources.len());
    let mut edges = Vec::with_capacity(evidence.iter().map(|evidence| evidence.links.len()).sum());
    for (place, evidence) in (0..).zip(evidence) {
        for link in evidence.links {
            let records = (evidence.left_records[link.left as usize], evidence.right_records[link.right as usize]);
            groups.join(records.0, records.1);
            edges.push(Edge { component: 0, score: link.score, link: place, rule: link.rule.unwrap_or(0), records });
        }
    }
    let (same, different) = (decisions::pairs(decisions, true), decisions::pairs(decisions, false));
    let is_guarded = clustering.one_per_source || evidence.iter().any(|evidence| evidence.judge.is_some());
    if is_guarded {
        sort_by_component(&mut edges, &mut groups);
        let guard = Guard::new(clustering, &[], sources);
        let components = edges.par_chunk_by(|a, b| a.component == b.component).map(Component::new);
        let doubtful: Vec<Component> =
            components.filter(|component| evidence.len() > 1 || !guard.lets_one_link_hold(component)).collect();
        regrow(&mut groups, &doubtful, &guard, evidence, &Start::default())?;
    }
    let divided = decisions::separate(&mut groups, &edges, &[], &different);
    if is_guarded && !different.is_empty() {
        // What a "different" has set free may now join an entity that it was kept from.
        let (start, components) = Start::after_cuts(&mut groups, &edges, divided, &different);
        regrow(&mut groups, &components, &Guard::new(clustering, &different, sources), evidence, &start)?;
    }
    same.iter().for_each(|&(a, b)| groups.join(a, b));
    decisions::separate(&mut groups, &edges, &same, &different);
    Ok(groups.numbered())
}

/// Within each of the connected components, which `groups` has, the strongest come first.
fn sort_by_component(edges: &mut [Edge], groups: &mut UnionFind) {
    edges.iter_mut().for_each(|edge| edge.component = groups.root(edge.records.0));
    edges.par_sort_unstable_by(|a, b| {
        let equal_scores = || (a.link, a.rule, a.records).cmp(&(b.link, b.rule, b.records));
        a.component.cmp(&b.component).then_with(|| strongest_first(a.score, b.score).then_with(equal_scores))
    });
}

/// Takes some components apart, and joins them again link by link, as far as `guard` allows.
fn regrow(
    groups: &mut UnionFind,
    doubtful: &[Component],
    guard: &Guard,
    evidence: &[Evidence],
    start: &Start,
) -> Result<()> {
    if doubtful.is_empty() {
        return Ok(());
    }
    let link_checkers: Vec<_> =
        evidence.iter().map(|evidence| LinkChecker::new(evidence, guard.sources.len())).collect();
    let partition_rows = evidence.iter().filter_map(|evidence| Some(evidence.judge?.1.partition_rows)).min();
    let mut records = 0;
    let is_full = |component: &Component| {
        records += component.records.len();
        let is_full = partition_rows.is_some_and(|most| records >= most);
        records *= usize::from(!is_full);
        is_full
    };
    for components in doubtful.split_inclusive(is_full) {
        let checker = PairChecker::new(&link_checkers, components, guard.clustering.linkage)?;
        let joins = components.par_chunks(BATCH_COMPONENTS).map(|components| {
            let all_checks = checker.check_all(components)?;
            let joins = components
                .iter()
                .zip(all_checks)
                .map(|(component, checks)| growth::joins(component, guard, &checks, start));
            joins.collect::<Result<Vec<_>>>()
        });
        let joins = joins.collect::<Result<Vec<_>>>()?;
        components.iter().flat_map(|component| &component.records).for_each(|&record| groups.isolate(record));
        joins.into_iter().flatten().flatten().for_each(|(a, b)| groups.join(a, b));
    }
    Ok(())
}

impl Program {
    /// Only what clustering runs, so that it prepares no column in vain.
    #[must_use]
    pub fn for_clustering(&self, linkage: Linkage) -> Self {
        let score =
            self.score.clone().filter(|_| linkage.least().is_some() || self.checks.iter().any(Test::uses_score));
        let rules = match linkage {
            Linkage::Average(_) if score.is_none() => self.rules.clone(),
            Linkage::Consensus(_) => self.rules.clone(),
            _ => Vec::new(),
        };
        Self { score, rules, checks: self.checks.clone(), review: None }
    }
}
