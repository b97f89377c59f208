//! The closest calls among the pairs for review.

use arrow::array::AsArray;
use arrow::datatypes::{Float64Type, Int64Type};
use hil_lang::ast;
use hil_runner::{LinkStep, Session};
use hil_transform::failure::{Result, all};
use hil_transform::lower::review::open_pairs;
use itertools::Itertools;

use super::entities::Resolved;
use super::records::{self, Record};

const MOST_DOUBTS: usize = 12;

#[derive(Clone, Debug)]
pub struct Doubt {
    pub records: [Record; 2],
    pub score: Option<f64>,
    /// The rule that held, where a check, a tie or abstention kept its records apart.
    pub rule: Option<String>,
}

/// How many are [open](open_pairs), and the first of those.
pub(super) fn doubts(
    session: &Session,
    link: &ast::Link,
    step: &LinkStep,
    entity: Option<&Resolved>,
) -> Result<(usize, Vec<Doubt>)> {
    let open = session
        .executor
        .rows(&open_pairs(&session.compiler, &step.compiled, entity.map(|entity| entity.syntax))?.id)?;
    let (first, [left, right]) = (open.first(MOST_DOUBTS), &step.sides);
    let columns = all([2, 5, 6, 7].map(|column| first.column(column)))?;
    let [lefts, rights] = [0, 1].map(|side| {
        columns[side].as_primitive::<Int64Type>().values().iter().map(|&number| number as u32 - 1).collect_vec()
    });
    let records = match entity {
        Some(entity) => entity
            .show(&records::ids(left, &lefts)?.into_iter().interleave(records::ids(right, &rights)?).collect_vec())?,
        None => records::read(left, &left.content(), &lefts)?
            .into_iter()
            .interleave(records::read(right, &right.content(), &rights)?)
            .collect(),
    };
    let outcomes = columns[2].as_primitive::<Float64Type>().iter().zip(columns[3].as_primitive::<Int64Type>());
    let doubts = records.into_iter().tuples().zip(outcomes).map(|((a, b), (score, rule))| Doubt {
        records: [a, b],
        score: score.filter(|_| link.scoring.is_some()),
        rule: rule.map(|rule| link.rules[rule as usize].name.text.clone()),
    });
    Ok((open.len(), doubts.collect()))
}
