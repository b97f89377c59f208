//! Matching records, and fetching the rows of the pairs that result.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, StringViewArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{Float64Type, Int64Type};
use hil_lang::Diagnostic;
use hil_matcher::blocking::{Candidates, MAX_BLOCK, MAX_DERIVED_PAIRS, Share, Skipped};
use hil_matcher::learn::Learned;
use hil_matcher::program::{Operand, Side};
use hil_matcher::{Fallback, Identities, Link, LinkPlan, Linked, Pair, Records, Scorer};
use serde::{Deserialize, Serialize};

use super::learning::Learning;
use super::take_all;
use crate::expr::Expr;
use crate::failure::{Failure, Result};
use crate::types::Type;

/// The columns of a table of pairs. A last row, with no records, carries the [`Summary`].
pub(crate) mod pairs {
    pub const LEFT: usize = 0;
    pub const RIGHT: usize = 1;
    pub const SCORE: usize = 2;
    pub const RULE: usize = 3;
    /// False for a pair that is left for review.
    pub const LINKED: usize = 4;
    pub const SUMMARY: usize = 5;
}

pub(crate) fn pair_types() -> [Type; 6] {
    [Type::Int, Type::Int, Type::Number, Type::Int, Type::Bool, Type::text()]
}

/// Takes one or two tables of per-record columns, whose first two are the source and the key; and then, if it learns,
/// its labels, as a link's first four columns and `same`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Match {
    pub plan: LinkPlan,
    pub fallbacks: Fallbacks,
    /// The text of each key, for messages.
    pub key_names: Vec<String>,
    /// In a join every pair of rows counts, even two of one record, and the tables have no source and key.
    pub is_join: bool,
    pub share: Share,
    pub learning: Option<Learning>,
}

/// What the pair program leaves to expressions. Column `i` of each is `inputs[i]`, where `None` is the score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fallbacks {
    pub exprs: Vec<Expr>,
    pub inputs: Vec<Option<Operand>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub candidates: u64,
    pub links: usize,
    pub review: usize,
    pub skipped: Vec<Skipped>,
    pub learned: Option<Learned>,
}

pub(super) struct Evaluator<'a> {
    pub fallbacks: &'a Fallbacks,
    pub records: Records<'a>,
}

impl Fallback for Evaluator<'_> {
    fn evaluate(&self, id: usize, pairs: &[Pair]) -> hil_matcher::Result<ArrayRef> {
        let expr = &self.fallbacks.exprs[id];
        let slots: Vec<usize> = expr.slots().into_iter().collect();
        let column = |&slot: &usize| match self.fallbacks.inputs[slot] {
            Some(Operand { side, column }) => {
                let rows = UInt32Array::from_iter_values(
                    pairs.iter().map(|pair| if side == Side::Left { pair.left } else { pair.right }),
                );
                take(&self.records.columns(side)[column], &rows, None)
            }
            None => Ok(scores(pairs.iter().map(|pair| pair.score))),
        };
        let mut columns = vec![
            arrow::array::new_empty_array(&arrow::datatypes::DataType::Null);
            slots.last().map_or(0, |last| last + 1)
        ];
        for slot in &slots {
            columns[*slot] = column(slot)?;
        }
        expr.evaluate(&columns, pairs.len()).map_err(|failure| hil_matcher::Error::Fallback(Box::new(failure)))
    }
}

fn scores(scores: impl Iterator<Item = f64>) -> ArrayRef {
    Arc::new(scores.map(|score| (!score.is_nan()).then_some(score)).collect::<Float64Array>())
}

pub(super) fn records(tables: &[Vec<ArrayRef>]) -> Records<'_> {
    Records { left: &tables[0], right: tables.get(1).map(Vec::as_slice) }
}

impl Match {
    pub(super) fn run(&self, inputs: &[Vec<ArrayRef>]) -> Result<Vec<ArrayRef>> {
        let tables = &inputs[..inputs.len() - usize::from(self.learning.is_some())];
        let records = records(tables);
        let evaluator = Evaluator { fallbacks: &self.fallbacks, records };
        let identities = || {
            if self.is_join {
                return (0..records.total_rows() as u32).collect();
            }
            let tables: Vec<_> =
                tables.iter().map(|columns| (columns[0].as_string_view(), columns[1].as_string_view())).collect();
            Identities::new(&tables).records().to_vec()
        };
        let (scorer, identities): (_, Vec<u32>) =
            rayon::join(|| Scorer::new(&self.plan.program, records, &evaluator), identities);
        let (linked, learned) = self.link(scorer?, &identities, inputs).map_err(|error| self.explain(error))?;

        let (links, review) = (linked.links.len(), linked.review.len());
        let summary = Summary { candidates: linked.candidates, links, review, skipped: linked.skipped, learned };
        let summary = serde_json::to_string(&summary).map_err(Failure::internal)?;
        let rows = || linked.links.iter().chain(&linked.review).map(Some).chain([None]);
        let ints = |of: fn(&Link) -> Option<u32>| {
            Arc::new(rows().map(|link| of(link?).map(i64::from)).collect::<Int64Array>())
        };
        Ok(vec![
            ints(|link| Some(link.left)),
            ints(|link| Some(link.right)),
            scores(rows().map(|link| link.map_or(f64::NAN, |link| link.score))),
            ints(|link| link.rule),
            Arc::new(rows().enumerate().map(|(row, link)| link.map(|_| row < links)).collect::<BooleanArray>()),
            Arc::new(rows().map(|link| link.is_none().then_some(&summary)).collect::<StringViewArray>()),
        ])
    }

    fn link(
        &self,
        scorer: Scorer,
        records: &[u32],
        inputs: &[Vec<ArrayRef>],
    ) -> hil_matcher::Result<(Linked, Option<Learned>)> {
        let LinkPlan { program, keys, cardinality } = &self.plan;
        let (learned, candidates) = match &self.learning {
            Some(learning) => learning.run(keys, &scorer, records, inputs)?,
            None => (None, None),
        };
        if self.learning.as_ref().is_some_and(|learning| learning.and_stop) {
            return Ok((Linked::default(), learned));
        }
        let program = learned.as_ref().map(|learned| program.with_weights(learned));
        let scorer = if let Some(program) = &program { scorer.reweighed(program) } else { scorer };
        let candidates = candidates.map_or_else(|| Candidates::new(keys, &scorer, records), Ok)?;
        Ok((hil_matcher::link(&scorer, candidates, *cardinality, self.share)?, learned))
    }

    fn explain(&self, error: hil_matcher::Error) -> Failure {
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
            hil_matcher::Error::TooManyLinks => {
                Diagnostic::error(error.to_string()).hint("a rule holds for nearly every candidate; tighten it").into()
            }
            other => other.into(),
        }
    }
}

/// The linked pairs in a table of pairs, or else those for review.
pub(super) fn read_pairs(table: &[ArrayRef], linked: bool) -> Vec<Link> {
    let ints =
        |column: usize| table[column].as_primitive::<Int64Type>().iter().map(|value| value.map(|value| value as u32));
    let rows = itertools::izip!(
        ints(pairs::LEFT),
        ints(pairs::RIGHT),
        table[pairs::SCORE].as_primitive::<Float64Type>(),
        ints(pairs::RULE)
    );
    let wanted = rows.zip(table[pairs::LINKED].as_boolean()).filter(|(_, state)| *state == Some(linked));
    wanted
        .filter_map(|((left, right, score, rule), _)| {
            Some(Link { left: left?, right: right?, score: score.unwrap_or(f64::NAN), rule })
        })
        .collect()
}

/// The left row, the right row, the score and the rule of each pair.
pub(super) fn gather(linked: bool, inputs: &[Vec<ArrayRef>]) -> Result<Vec<ArrayRef>> {
    let links = read_pairs(&inputs[0], linked);
    let mut columns = take_all(&inputs[1], &links.iter().map(|link| link.left).collect())?;
    columns.extend(take_all(&inputs[2], &links.iter().map(|link| link.right).collect())?);
    columns.push(scores(links.iter().map(|link| link.score)));
    columns.push(Arc::new(links.iter().map(|link| link.rule.map(i64::from)).collect::<Int64Array>()));
    Ok(columns)
}
