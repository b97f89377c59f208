//! Finding the level of a comparison that each pair is on.

use crate::Result;
use crate::measure::dictionary::NULL;
use crate::pair::Pair;
use crate::program::{Comparison, Number};
use crate::scorer::{Scorer, Selection};

/// Each pair's level, counted from 0 with `else` last. It is a fraction between two levels that go by degree, and NaN
/// where a value is missing.
pub(crate) fn degrees(comparison: &Comparison, scorer: &Scorer, pairs: &[Pair]) -> Result<Vec<f64>> {
    let last = comparison.levels.len();
    let mut degrees = vec![f64::NAN; pairs.len()];
    let mut open = Selection::of(pairs);
    // The measure of the level before, by position: a run of thresholds on one measure works it out once.
    let (mut measured, mut values) = (None, Vec::new());
    let degree_at = |level: usize, slope: Option<(&Number, f64, f64)>, values: &[f64], position: usize| match slope {
        Some((_, lower, upper)) => level as f64 - ((values[position] - lower) / (upper - lower)).max(0.0),
        None => level as f64,
    };
    for (number, level) in comparison.levels.iter().enumerate() {
        // An edit measure is quicker with its cutoff each time than once in full.
        let threshold =
            level.threshold().filter(|(measure, _)| comparison.by_degree || !matches!(measure, Number::Texts(..)));
        let truths = match threshold {
            None => scorer.test(&level.test, &open.pairs)?,
            Some((measure, least)) => {
                if measured.replace(measure) != Some(measure) {
                    values.resize(pairs.len(), f64::NAN);
                    for (&position, value) in open.positions.iter().zip(scorer.number(measure, &open.pairs)?) {
                        values[position as usize] = value;
                    }
                }
                let values = open.positions.iter().map(|&position| values[position as usize]);
                values.map(|value| (!value.is_nan()).then_some(value >= least)).collect()
            }
        };
        let slope = comparison.slope(number);
        open.settle(truths, |position, truth| {
            if let Some(holds) = truth {
                degrees[position] = if holds { degree_at(number, slope, &values, position) } else { last as f64 };
            }
            truth == Some(true)
        });
    }
    if let Some((a, b)) = comparison.subject {
        for (&position, (a, b)) in open.positions.iter().zip(scorer.codes(a, b, &open.pairs)) {
            degrees[position as usize] = if a == NULL || b == NULL { f64::NAN } else { last as f64 };
        }
    }
    if let slope @ Some(_) = comparison.slope(last) {
        for position in open.positions.into_iter().map(|position| position as usize) {
            if !degrees[position].is_nan() {
                degrees[position] = degree_at(last, slope, &values, position);
            }
        }
    }
    Ok(degrees)
}
