//! Truth discovery: a vote in which each source counts by its accuracy, and a copier counts less.
//!
//! After Dong, Berti-Équille and Srivastava (2009). The chance of each value and the accuracy of each source are
//! estimated from one another in turn.

mod copying;
mod item;
mod spelling;

use std::collections::BTreeMap;

use copying::Copying;
use item::Item;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spelling::Speller;

use crate::cells::Cells;
use crate::groups::Groups;

/// Learning stops when no accuracy moves by this much, or after so many rounds.
const SETTLED: f64 = 1e-4;
const MAX_ROUNDS: usize = 30;

/// What is assumed of a source before its claims are seen, and how many claims that assumption is worth.
const PRIOR_ACCURACY: f64 = 0.8;
const PRIOR_CLAIMS: f64 = 2.0;

/// How many claims in one column a source's accuracy in all columns is worth. With fewer, sources that share a
/// mistake in that column confirm each other.
const OVERALL_CLAIMS: f64 = 100.0;

/// How many wrong values a mistaken source is taken to choose among.
const WRONG_VALUES: f64 = 10.0;

/// One column to be resolved by trust.
pub(crate) struct Claims<'a> {
    pub resolution: usize,
    pub values: &'a Cells,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceAccuracy {
    pub resolution: usize,
    pub source: String,
    pub accuracy: f64,
    pub claims: u64,
}

/// All that is learned from a whole relation, so that one group can be fused as it would be there. A store keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reputation {
    sources: Vec<String>,
    /// For each column, how it is read, and the accuracy of each source.
    spellers: Vec<Speller>,
    accuracies: Vec<Vec<f64>>,
    /// Two sources, and the chance that one copies the other.
    copying: Vec<(usize, usize, f64)>,
}

impl Reputation {
    /// By the `numbers` of the sources at hand. One that is new has the accuracy that is assumed of all at first.
    fn among(&self, numbers: &BTreeMap<&str, usize>) -> (Accuracies, Copying) {
        let number = |source: usize| numbers.get(self.sources.get(source)?.as_str()).copied();
        let mut accuracies = Accuracies::assumed(self.spellers.len(), numbers.len());
        for (own, known) in accuracies.by_column.iter_mut().zip(&self.accuracies) {
            let known = known.iter().enumerate().filter_map(|(source, &accuracy)| Some((number(source)?, accuracy)));
            known.for_each(|(source, accuracy)| own[source] = accuracy);
        }
        let dependence = self.copying.iter().filter_map(|&(a, b, chance)| Some(((number(a)?, number(b)?), chance)));
        (accuracies, Copying { dependence: dependence.collect() })
    }
}

#[derive(Default)]
pub(crate) struct Trust {
    /// For each resolution and row, the support for its value and then for its spelling of that value.
    support: BTreeMap<usize, Vec<Option<(i64, i64)>>>,
    pub accuracies: Vec<SourceAccuracy>,
    pub reputation: Reputation,
}

fn learn(items: &mut [Item], columns: usize, sources: usize) -> (Accuracies, Copying) {
    let (mut accuracies, mut moved, mut round) = (Accuracies::assumed(columns, sources), f64::INFINITY, 0);
    loop {
        // Copiers are sought before the first vote, or they would win it and look accurate ever after.
        let copying = Copying::detect(items, &accuracies);
        if moved < SETTLED || round == MAX_ROUNDS {
            return (accuracies, copying);
        }
        items.par_iter_mut().for_each(|item| item.vote(&accuracies, &copying));
        let before = std::mem::replace(&mut accuracies, Accuracies::measured(items, columns, sources));
        moved = before.overall.iter().zip(&accuracies.overall).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        round += 1;
    }
}

impl Trust {
    /// Learns the sources' reputation from these groups, unless it is `known`.
    pub fn new(columns: &[Claims], sources: &Cells, groups: &Groups, known: Option<&Reputation>) -> Self {
        if columns.is_empty() {
            return Self::default();
        }
        let known = known.filter(|known| known.spellers.len() == columns.len());
        let name = |row: u32| sources.text(row).unwrap_or_default();
        let mut numbers: BTreeMap<&str, usize> = groups.iter().flatten().map(|&row| (name(row), 0)).collect();
        numbers.values_mut().zip(0..).for_each(|(number, place)| *number = place);
        let (mut items, mut spellers): (Vec<Item>, _) = (Vec::new(), Vec::new());
        for (column, claims) in columns.iter().enumerate() {
            let values = groups.iter().flatten().filter_map(|&row| claims.values.text(row));
            let speller = known.map_or_else(|| Speller::for_column(values), |known| known.spellers[column]);
            let item = |group| Item::new(column, groups.get(group), claims.values, speller, |row| numbers[name(row)]);
            items.par_extend((0..groups.len()).into_par_iter().filter_map(item));
            spellers.push(speller);
        }
        let (accuracies, copying) =
            known.map_or_else(|| learn(&mut items, columns.len(), numbers.len()), |known| known.among(&numbers));
        items.par_iter_mut().for_each(|item| item.vote(&accuracies, &copying));
        let mut copying: Vec<_> = copying.dependence.into_iter().map(|((a, b), chance)| (a, b, chance)).collect();
        copying.sort_by_key(|&(a, b, _)| (a, b));
        let sources = numbers.keys().map(|&name| name.to_owned()).collect();
        let reputation = Reputation { sources, spellers, accuracies: accuracies.by_column.clone(), copying };

        let rows = groups.iter().map(<[u32]>::len).sum();
        let mut support: Vec<_> = columns.iter().map(|_| vec![None; rows]).collect();
        for item in &items {
            item.report(columns[item.column].values, &accuracies, &mut support[item.column]);
        }
        let by_column = columns.iter().zip(&accuracies.by_column).zip(&accuracies.claims);
        let accuracies = by_column.flat_map(|((column, accuracies), claims)| {
            numbers.iter().filter(|&(_, &source)| claims[source] > 0).map(|(name, &source)| SourceAccuracy {
                resolution: column.resolution,
                source: (*name).to_owned(),
                accuracy: accuracies[source],
                claims: claims[source],
            })
        });
        Self {
            reputation,
            accuracies: accuracies.collect(),
            support: columns.iter().map(|column| column.resolution).zip(support).collect(),
        }
    }

    pub fn support(&self, resolution: usize, row: u32) -> Option<(i64, i64)> {
        self.support.get(&resolution)?[row as usize]
    }
}

/// Sums are kept in fixed point, so that the order of the rows cannot show in their rounding.
fn fixed(value: f64) -> i64 {
    (value * FIXED_ONE).round() as i64
}

const FIXED_ONE: f64 = (1 << 24) as f64;

struct Accuracies {
    by_column: Vec<Vec<f64>>,
    overall: Vec<f64>,
    /// By column and source.
    claims: Vec<Vec<u64>>,
}

impl Accuracies {
    fn assumed(columns: usize, sources: usize) -> Self {
        let overall = vec![PRIOR_ACCURACY; sources];
        Self { by_column: vec![overall.clone(); columns], overall, claims: vec![vec![0; sources]; columns] }
    }

    /// A source's accuracy in one column leans on its accuracy in all of them.
    fn measured(items: &[Item], columns: usize, sources: usize) -> Self {
        let mut accuracies = Self::assumed(columns, sources);
        let mut right = vec![vec![0; sources]; columns];
        let mut tested = vec![vec![0_u64; sources]; columns];
        for item in items {
            for (source, chance) in item.chances() {
                accuracies.claims[item.column][source] += 1;
                // A claim that no other source speaks to says nothing about its maker.
                if item.is_witnessed() {
                    right[item.column][source] += fixed(chance);
                    tested[item.column][source] += 1;
                }
            }
        }
        let estimate = |right: i64, tested: u64, prior: f64, worth: f64| {
            (right as f64 / FIXED_ONE + prior * worth) / (tested as f64 + worth)
        };
        for source in 0..sources {
            let in_all =
                (right.iter().map(|right| right[source]).sum(), tested.iter().map(|tested| tested[source]).sum());
            let overall = estimate(in_all.0, in_all.1, PRIOR_ACCURACY, PRIOR_CLAIMS);
            accuracies.overall[source] = overall;
            for column in 0..columns {
                accuracies.by_column[column][source] =
                    estimate(right[column][source], tested[column][source], overall, OVERALL_CLAIMS);
            }
        }
        accuracies
    }

    /// The weight of a source's vote. The worst source still counts a little for what it says, never against.
    fn weight(&self, column: usize, source: usize) -> f64 {
        let accuracy = self.by_column[column][source].clamp(0.001, 0.99);
        (WRONG_VALUES * accuracy / (1.0 - accuracy)).ln().max(0.1 * accuracy)
    }
}
