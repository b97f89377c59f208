//! Learning the weights and prior of a `compare` from the data, with or without labels.
//!
//! A model-free likeness gives first guesses, which are corrected by how matches hang together: in clusters, or as
//! pairs that stand out from their rivals. A logistic regression on the levels, which allows for columns that agree
//! together, is trained on the guesses, and its scores give the next ones.

mod cut;
mod fit;
mod likeness;
mod observations;
mod pattern;
mod regression;
mod sample;
mod structure;
mod trainer;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::blocking::{Key, KeyKind};
use crate::program::{Node, Number, Program, Score, Side, Test};
use crate::{Result, Tables};
pub use fit::{FEW_RECORDS, Learned};
use observations::Ladder;
pub use pattern::Pattern;
pub use sample::Pool;
use sample::Sampler;

/// A link with no keys learns from all pairs up to this many, and else from each record's nearest neighbours.
const ALL_PAIRS_UP_TO: u64 = 20_000;
const NEIGHBOURS: usize = 15;

/// What a `compare` has written, and so what is left to learn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    /// For each comparison, of each level and then `else`.
    pub weights: Vec<Vec<Option<f64>>>,
    pub prior: Option<f64>,
}

impl Written {
    pub fn is_complete(&self) -> bool {
        self.prior.is_some() && self.weights.iter().flatten().all(Option::is_some)
    }
}

/// A known pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// Numbered straight through both sides.
    pub rows: (u32, u32),
    pub same: bool,
}

/// Learns what the model of `program` leaves open. `seeds` has a hash of each row's key.
pub fn learn(
    written: &Written,
    program: &Program,
    tables: &Tables,
    candidates: &dyn Pool,
    seeds: &[u64],
    labels: &[Label],
) -> Result<Option<Learned>> {
    let Some(Score::Model(model)) = &program.score else { return Ok(None) };
    let ladders = written.weights.iter().map(|written| Ladder { written: written.clone() }).collect();
    let seen = Sampler { program, model, tables, candidates, seeds }.observe(ladders, labels)?;
    Ok(Some(fit::fit(&seen, written.prior)))
}

/// Keys to find likely matches by, for a link that has none: its own blocks follow from the weights.
pub fn keys_to_learn_by(program: &Program, tables: &Tables) -> Vec<Key> {
    let compared = program.nodes().into_iter().filter_map(|node| match node {
        Node::Test(&Test::Equal(a, b))
        | Node::Number(&(Number::Texts(_, a, b) | Number::Wording(_, a, b) | Number::Sets(_, _, a, b))) => Some((a, b)),
        _ => None,
    });
    let across = compared.filter(|(a, b)| (a.side, b.side) == (Side::Left, Side::Right));
    let alike = across.filter(|(a, b)| a.column == b.column || !tables.sizes.is_one_table());
    let parts = alike.map(|(a, b)| (a.column, b.column)).unique().collect_vec();
    vec![if parts.is_empty() || tables.sizes.possible_pairs() <= ALL_PAIRS_UP_TO {
        Key { parts: Vec::new(), kind: KeyKind::Exact { max: Some(usize::MAX) } }
    } else {
        Key { parts, kind: KeyKind::Nearest(NEIGHBOURS) }
    }]
}

impl Program {
    #[must_use]
    pub fn with_weights(&self, learned: &Learned) -> Self {
        let mut program = self.clone();
        if let Some(Score::Model(model)) = &mut program.score {
            model.prior = learned.prior;
            for (comparison, weights) in model.comparisons.iter_mut().zip(&learned.weights) {
                comparison.set_weights(weights);
            }
        }
        program
    }
}
