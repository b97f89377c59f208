//! All that a program says of a pair, where linking stops at the first rule that holds.

use crate::program::{Program, Test};
use crate::{Pair, Result, Tables};

#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// NaN stands for null.
    pub score: f64,
    pub rules: Vec<Option<bool>>,
    pub checks: Vec<Option<bool>>,
}

impl Trial {
    pub fn first_rule(&self) -> Option<usize> {
        self.rules.iter().position(|&holds| holds == Some(true))
    }

    pub fn failed_check(&self) -> Option<usize> {
        self.checks.iter().position(|&passes| passes == Some(false))
    }
}

/// The pairs need not be candidates.
pub fn try_pairs(program: &Program, tables: &Tables, pairs: &[Pair]) -> Result<Vec<Trial>> {
    let batches = tables.map_pairs(program, pairs, |scorer, pairs| {
        let mut pairs = pairs.to_vec();
        scorer.score(&mut pairs)?;
        let outcomes = |decisive: bool, tests: &[Test]| {
            tests.iter().map(|test| scorer.outcomes(decisive, test, &pairs)).collect::<Result<Vec<_>>>()
        };
        let (rules, checks) = (outcomes(true, &program.rules)?, outcomes(false, &program.checks)?);
        let trial = |(place, pair): (usize, &Pair)| {
            let own = |tests: &[Vec<Option<bool>>]| tests.iter().map(|outcomes| outcomes[place]).collect();
            Trial { score: pair.score, rules: own(&rules), checks: own(&checks) }
        };
        Ok(pairs.iter().enumerate().map(trial).collect::<Vec<_>>())
    })?;
    Ok(batches.concat())
}
