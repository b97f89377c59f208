//! Matching records, and fetching the rows of the pairs that result.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StringViewArray};
use arrow::datatypes::{Float64Type, Int64Type};
use hil_columns::{BATCH_ROWS, Memory, load_all};
use hil_lang::Diagnostic;
use hil_matcher::blocking::{MAX_BLOCK, MAX_DERIVED_PAIRS, Pool};
use hil_matcher::program::Program;
use hil_matcher::sample::Sampler;
use hil_matcher::{Identities, Link, LinkPlan, Linked, Ranked, Tables};
use hil_model::{Label, Learned, Tunables, Written};
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::Pairs;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::features::{LinkColumns, scores};
use crate::rows::{Rows, in_batches};

/// A link as the matcher runs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub plan: LinkPlan,
    /// The text of each key, for messages.
    pub key_names: Vec<String>,
    /// In a join every pair of rows counts, even two of one record, and the sides have no hidden columns.
    pub is_join: bool,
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
pub struct Learning {
    pub written: Written,
    pub labels: Vec<Label>,
}

impl Learning {
    /// Learns what the model of `program` leaves open. `seeds` has a hash of each row's key.
    ///
    /// Fitting keeps few threads busy, so `meanwhile` runs beside it.
    pub fn run(
        &self,
        program: &Program,
        tables: &Tables,
        candidates: &dyn Pool,
        seeds: &[u64],
        meanwhile: impl FnOnce() -> hil_matcher::Result<()> + Send,
    ) -> hil_matcher::Result<Option<Learned>> {
        let Some(sampler) = Sampler::new(program, tables, candidates, seeds) else { return Ok(None) };
        let observed = sampler.observe(&self.written, &self.labels)?;
        let (learned, outcome) = rayon::join(|| hil_model::fit(&observed, &Tunables::default()), meanwhile);
        outcome.map(|()| Some(learned))
    }
}

/// A link that has run.
pub struct Matched {
    /// With its weights and frequencies.
    pub program: Program,
    pub columns: LinkColumns,
    pub identities: Arc<Identities>,
    pub linked: Linked,
    /// On a cluster, this stands in for `identities` and for the pairs of `linked`.
    pub stored: Option<StoredPairs>,
}

/// What a link has left in a cluster's work folder.
pub struct StoredPairs {
    /// The links, and the pairs for review. Each starts with the columns of [`links_in`].
    pub pairs: [Rows; 2],
    pub records: StoredRecords,
}

/// As [`Identities`]: records are numbered from 0, in the order of their source and then key.
#[derive(Clone)]
pub struct StoredRecords {
    pub count: usize,
    pub of_rows: Rows,
}

/// From the left and the right row, each within its side; the score; and the rule.
pub fn links_in(columns: &[ArrayRef]) -> Vec<Link> {
    let [lefts, rights, rules] = [0, 1, 3].map(|column| columns[column].as_primitive::<Int64Type>());
    let link = |(&left, &right, score, rule): (&i64, &i64, Option<f64>, Option<i64>)| Link {
        left: left as u32,
        right: right as u32,
        score: score.unwrap_or(f64::NAN),
        rule: rule.map(|rule| rule as u32),
    };
    itertools::izip!(lefts.values(), rights.values(), columns[2].as_primitive::<Float64Type>(), rules)
        .map(link)
        .collect()
}

impl Matched {
    pub(crate) fn held(&self, pairs: Pairs) -> &[Link] {
        if pairs == Pairs::Links { &self.linked.links } else { &self.linked.review }
    }

    pub fn count(&self, pairs: Pairs) -> usize {
        self.stored.as_ref().map_or(self.held(pairs).len(), |stored| stored.pairs[pairs as usize].len())
    }

    pub fn each(&self, pairs: Pairs) -> impl Iterator<Item = Result<Link>> {
        let batches = self.stored.iter().flat_map(move |stored| &stored.pairs[pairs as usize].batches);
        let stored = batches.map(|batch| Ok(links_in(&load_all(&batch[..4])?)));
        self.held(pairs).iter().copied().map(Ok).chain(stored.flatten_ok())
    }

    /// How many links each rule is the first to make.
    pub fn links_by_rule(&self) -> Result<Vec<usize>> {
        let mut counts = vec![0; self.program.rules.len()];
        self.each(Pairs::Links)
            .process_results(|links| links.filter_map(|link| link.rule).for_each(|rule| counts[rule as usize] += 1))?;
        Ok(counts)
    }

    pub fn record_count(&self) -> usize {
        self.stored.as_ref().map_or(self.identities.sources().len(), |stored| stored.records.count)
    }
}

impl Match {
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

/// The left row, the right row, the score and the rule of each pair.
pub fn gather(links: &[Link], sides: [&Rows; 2], memory: &Memory) -> Result<Rows> {
    let left = sides[0].gather(&in_batches(links.iter().map(|link| link.left)), memory);
    let right = sides[1].gather(&in_batches(links.iter().map(|link| link.right)), memory);
    let own = |links: &[Link]| {
        let rules: ArrayRef = Arc::new(links.iter().map(|link| link.rule.map(i64::from)).collect::<Int64Array>());
        Ok(memory.keep_all([scores(links.iter().map(|link| link.score)), rules])?)
    };
    let batches = links.chunks(BATCH_ROWS).map(own).collect::<Result<_>>()?;
    Ok(left.beside(right).beside(Rows { types: vec![Type::Number, Type::Int], batches }))
}

/// The same, and then the rank, the lead and the status.
pub fn gather_ranked(ranked: &[Ranked], sides: [&Rows; 2], memory: &Memory) -> Result<Rows> {
    let own = |ranked: &[Ranked]| {
        let columns: [ArrayRef; 3] = [
            Arc::new(Int64Array::from_iter_values(ranked.iter().map(|ranked| ranked.rank.into()))),
            scores(ranked.iter().map(|ranked| ranked.lead)),
            Arc::new(StringViewArray::from_iter_values(ranked.iter().map(|ranked| ranked.verdict.name()))),
        ];
        Ok(memory.keep_all(columns)?)
    };
    let batches = ranked.chunks(BATCH_ROWS).map(own).collect::<Result<_>>()?;
    let pairs = gather(&ranked.iter().map(|ranked| ranked.link).collect_vec(), sides, memory)?;
    Ok(pairs.beside(Rows { types: vec![Type::Int, Type::Number, Type::text()], batches }))
}
