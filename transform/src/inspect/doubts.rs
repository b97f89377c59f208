//! The closest calls among the pairs for review.

use hil_lang::ast;
use itertools::Itertools;

use super::entities::Resolved;
use super::records::{self, Record};
use crate::failure::Result;
use crate::lower::link::LinkStep;
use crate::lower::review::open_pairs;
use crate::script::Session;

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
    let open = open_pairs(session, step, entity.map(|entity| entity.syntax))?;
    let (first, [left, right]) = (&open[..open.len().min(MOST_DOUBTS)], &step.sides);
    let (lefts, rights): (Vec<u32>, Vec<u32>) = first.iter().map(|pair| (pair.left, pair.right)).unzip();
    let records = match entity {
        Some(entity) => entity
            .show(&records::ids(left, &lefts)?.into_iter().interleave(records::ids(right, &rights)?).collect_vec())?,
        None => records::read(left, &left.content(), &lefts)?
            .into_iter()
            .interleave(records::read(right, &right.content(), &rights)?)
            .collect(),
    };
    let doubts = records.into_iter().tuples().zip(first).map(|((a, b), pair)| Doubt {
        records: [a, b],
        score: Some(pair.score).filter(|score| link.scoring.is_some() && !score.is_nan()),
        rule: pair.rule.map(|rule| link.rules[rule as usize].name.text.clone()),
    });
    Ok((open.len(), doubts.collect()))
}
