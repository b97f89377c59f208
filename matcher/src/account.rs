//! What each comparison of a model makes of a pair.

use crate::pair::swapped;
use crate::program::{Program, Score};
use crate::scorer::levels::degrees;
use crate::{Pair, Result, Scorer, Tables};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weighed {
    /// The one after the last is `else`. `None` if a value is missing.
    pub level: Option<usize>,
    pub bits: f64,
}

/// For each pair, what each comparison adds, taken the way round that gives the score. Empty without a `compare`.
pub fn account(program: &Program, tables: &Tables, pairs: &[Pair]) -> Result<Vec<Vec<Weighed>>> {
    let total = |weighed: &[Weighed]| weighed.iter().map(|weighed| weighed.bits).sum::<f64>();
    let batches = tables.map_pairs(program, pairs, |scorer, pairs| {
        let forwards = one_way(scorer, pairs)?;
        if !scorer.has_two_way_score() {
            return Ok(forwards);
        }
        let both = forwards.into_iter().zip(one_way(scorer, &swapped(pairs))?);
        Ok(both.map(|(forwards, turned)| if total(&turned) > total(&forwards) { turned } else { forwards }).collect())
    })?;
    Ok(batches.concat())
}

fn one_way(scorer: &Scorer, pairs: &[Pair]) -> Result<Vec<Vec<Weighed>>> {
    let mut accounts = vec![Vec::new(); pairs.len()];
    let (Some(Score::Model(model)), Some(weighing)) = (&scorer.program.score, scorer.weighing()) else {
        return Ok(accounts);
    };
    for (place, comparison) in model.comparisons.iter().enumerate() {
        let found =
            degrees(comparison, scorer, pairs)?.into_iter().zip(weighing.weights(place, comparison, scorer, pairs)?);
        for (account, (degree, bits)) in accounts.iter_mut().zip(found) {
            account.push(Weighed { level: (!degree.is_nan()).then(|| degree.ceil() as usize), bits });
        }
    }
    Ok(accounts)
}
