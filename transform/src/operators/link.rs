//! Matching records, and fetching the rows of the pairs that result.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use hil_lang::Diagnostic;
use hil_matcher::blocking::{Candidates, MAX_BLOCK, MAX_DERIVED_PAIRS};
use hil_matcher::program::Program;
use hil_matcher::sample::{Pool, Sampler, keys_to_learn_by};
use hil_matcher::{Identities, Keys, Link, LinkPlan, Linked, Tables};
use hil_model::{Label, Learned, Tunables, Written};
use hil_storage::BATCH_ROWS;
use hil_storage::held::Memory;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::features::{Features, scores};
use super::keys;
use crate::cluster::PartedLinks;
use crate::failure::{Failure, Result};
use crate::rows::{Rows, in_batches};
use crate::runner::Runner;
use crate::script::Recall;
use crate::types::Type;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Match {
    pub plan: LinkPlan,
    /// The text of each key, for messages.
    pub key_names: Vec<String>,
    /// In a join every pair of rows counts, even two of one record, and the sides have no hidden columns.
    pub is_join: bool,
    pub learning: Option<Learning>,
    pub aim: Aim,
}

/// What is wanted of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aim {
    /// The size of its blocks, and no links.
    Blocks,
    /// Its weights and frequencies, and no links.
    Weights,
    #[default]
    Links,
    /// With a sample of the scores of all candidates.
    LinksAndScores,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Learning {
    pub written: Written,
    pub labels: Vec<Label>,
}

impl Learning {
    /// Learns what the model of `program` leaves open. `seeds` has a hash of each row's key.
    pub fn run(
        &self,
        program: &Program,
        tables: &Tables,
        candidates: &dyn Pool,
        seeds: &[u64],
    ) -> hil_matcher::Result<Option<Learned>> {
        let observed =
            Sampler::new(program, tables, candidates, seeds).map(|own| own.observe(&self.written, &self.labels));
        Ok(observed.transpose()?.map(|observed| hil_model::fit(&observed, &Tunables::default())))
    }
}

/// A link that has run.
pub(crate) struct Matched {
    /// With its weights and frequencies.
    pub program: Program,
    pub features: Features,
    pub identities: Identities,
    pub linked: Linked,
    pub learned: Option<Learned>,
    /// On a cluster, this stands in for `identities` and for the pairs of `linked`.
    pub parted: Option<PartedLinks>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pairs {
    Links,
    Review,
}

impl Matched {
    fn held(&self, pairs: Pairs) -> &[Link] {
        if pairs == Pairs::Links { &self.linked.links } else { &self.linked.review }
    }

    pub fn count(&self, pairs: Pairs) -> usize {
        self.parted.as_ref().map_or(self.held(pairs).len(), |parted| parted.pairs[pairs as usize].len())
    }

    pub fn each(&self, pairs: Pairs) -> impl Iterator<Item = Result<Link>> {
        let parted = self.parted.iter().flat_map(move |parted| parted.each(pairs));
        self.held(pairs).iter().copied().map(Ok).chain(parted.flatten_ok())
    }

    /// How many links each rule is the first to make.
    pub fn links_by_rule(&self) -> Result<Vec<usize>> {
        let mut counts = vec![0; self.program.rules.len()];
        self.linked.links.iter().filter_map(|link| link.rule).for_each(|rule| counts[rule as usize] += 1);
        for rules in self.parted.iter().flat_map(PartedLinks::rules) {
            rules.load()?.as_primitive::<Int64Type>().iter().flatten().for_each(|rule| counts[rule as usize] += 1);
        }
        Ok(counts)
    }

    pub fn record_count(&self) -> usize {
        self.parted.as_ref().map_or(self.identities.sources().len(), |parted| parted.records.count)
    }

    /// The left row, the right row, the score and the rule of each pair.
    pub fn gather(&self, runner: &Runner, pairs: Pairs, sides: [&Rows; 2]) -> Result<Rows> {
        match runner.remote().zip(self.parted.as_ref()) {
            Some((remote, parted)) => parted.gather(remote, pairs, sides),
            None => gather(self.held(pairs), sides, runner.memory()),
        }
    }
}

impl Match {
    /// What a link gives in a pass that only checks.
    pub fn skip(self, features: Features) -> Matched {
        let (identities, linked) = (Identities::distinct(0), Linked::default());
        Matched { program: self.plan.program, features, identities, linked, learned: None, parted: None }
    }

    /// `sides` are the rows that `features` is made from.
    pub fn run(&self, sides: &[&Rows], features: Features, runner: &Runner) -> Result<Matched> {
        if let Some(remote) = runner.remote_for(sides) {
            return remote.link(runner, self, sides, features);
        }
        let (memory, recall) = (runner.memory(), runner.recall());
        features.require_room(&self.plan.keys, memory)?;
        let (identities, seeds) = if self.is_join {
            (Identities::distinct(sides.iter().map(|rows| rows.len()).sum()), Vec::new())
        } else {
            let keys = keys(sides, memory)?;
            let seeds = || keys.iter().filter(|_| self.learning.is_some()).flat_map(Keys::seeds).collect();
            rayon::join(|| Identities::new(&keys), seeds)
        };
        let (program, linked, learned) =
            self.link(&features, identities.records(), seeds, recall).map_err(|error| self.explain(error))?;
        Ok(Matched { program, features, identities, linked, learned, parted: None })
    }

    fn link(
        &self,
        features: &Features,
        records: &[u32],
        seeds: Vec<u64>,
        recall: &Recall,
    ) -> hil_matcher::Result<(Program, Linked, Option<Learned>)> {
        let (LinkPlan { program, keys, cardinality }, tables) = (&self.plan, features.tables());
        let mut program = program.clone().with_frequencies(&tables)?;
        if self.aim == Aim::Blocks {
            let blocked = Candidates::new(keys, &program, &tables, records)?.unscored();
            return Ok((program, blocked, None));
        }
        let recalled = recall.take_candidates(&features.of_keys(keys));
        let (mut candidates, mut learned) = (recalled.filter(|candidates| candidates.records() == records), None);
        if let Some(learning) = &self.learning {
            let own = if keys.is_empty() { &keys_to_learn_by(&program, &tables) } else { keys };
            let found = candidates.map_or_else(|| Candidates::new(own, &program, &tables, records), Ok)?;
            learned = learning.run(&program, &tables, &found, &{ seeds })?;
            if let Some(learned) = &learned {
                program = program.with_weights(learned);
            }
            candidates = Some(found).filter(|_| !keys.is_empty());
        }
        if self.aim == Aim::Weights {
            candidates.into_iter().for_each(|found| recall.keep_candidates(features.of_keys(keys), found));
            return Ok((program, Linked::default(), learned));
        }
        let candidates = candidates.map_or_else(|| Candidates::new(keys, &program, &tables, records), Ok)?;
        let linked =
            hil_matcher::link(&program, &tables, candidates.sampled(self.aim == Aim::LinksAndScores), *cardinality)?;
        Ok((program, linked, learned))
    }

    pub fn explain(&self, error: hil_matcher::Error) -> Failure {
        let narrow = if self.is_join {
            "add an equality between the two sides, or write it as a link with `block by`"
        } else {
            "add `block by`, or give every rule an equality or a higher threshold on a similarity"
        };
        match error {
            hil_matcher::Error::BlockTooLarge { key, value, size } => {
                let key = &self.key_names[key];
                Diagnostic::error(format!("the key `{key}` has a block of {size} records, for the value '{value}'; the limit is {MAX_BLOCK}"))
                    .hint(format!("`{key} max 1000` skips such blocks"))
                    .hint("or add a part to the key; or, if the value is a placeholder, declare it with `nulls:` on the `load`")
                    .into()
            }
            hil_matcher::Error::TooManyPairs { pairs } => Diagnostic::error(format!(
                "this would compare {pairs} pairs; the limit without `block by` is {MAX_DERIVED_PAIRS}"
            ))
            .hint(narrow)
            .into(),
            hil_matcher::Error::TooManyBlocks => {
                Diagnostic::error(error.to_string()).hint("use fewer keys, or shorter lists as keys").into()
            }
            other => other.into(),
        }
    }
}

/// As [`Matched::gather`].
pub(crate) fn gather(links: &[Link], sides: [&Rows; 2], memory: &Memory) -> Result<Rows> {
    let left = sides[0].gather(&in_batches(links.iter().map(|link| link.left)), memory);
    let right = sides[1].gather(&in_batches(links.iter().map(|link| link.right)), memory);
    let own = |links: &[Link]| {
        let rules: ArrayRef = Arc::new(links.iter().map(|link| link.rule.map(i64::from)).collect::<Int64Array>());
        Ok(memory.keep_all([scores(links.iter().map(|link| link.score)), rules])?)
    };
    let batches = links.chunks(BATCH_ROWS).map(own).collect::<Result<_>>()?;
    Ok(left.beside(right).beside(Rows { types: vec![Type::Number, Type::Int], batches }))
}
