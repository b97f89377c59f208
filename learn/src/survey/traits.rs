//! What the plausible pairs say about the data: households, and sources that hold no duplicates.

use hil_columns::Loaded;
use hil_matcher::measure::{Text, TextMeasure};
use hil_model::LOPSIDED;
use itertools::Itertools;

use super::{ANCHORS, ENOUGH, Neighbour, Survey};
use crate::cells::{Cells, cell};

/// Conflicts in a column are taken for errors if the other columns have so many, and at most this many times fewer.
const FEWEST_ERRORS: usize = 3;
const ERROR_RATES_APART: usize = 10;

/// The shares of the close pairs that differ in both given name and birth date, where there are some households and
/// where the records are mostly of households.
const SOME_HOUSEMATES: f64 = 0.02;
const MANY_HOUSEMATES: f64 = 0.15;

/// Namesakes are common where chance gives a record so many.
const MANY_NAMESAKES: f64 = 0.5;

/// Which conflicts between close records mark relatives, and not errors.
#[derive(Clone, Copy)]
pub(crate) struct Relatives {
    pub by_given_name: bool,
    pub by_birth_date: bool,
    pub by_both: bool,
}

impl Relatives {
    /// Where the data cannot tell.
    pub const ASSUMED: Self = Self { by_given_name: true, by_birth_date: true, by_both: true };
}

impl Survey<'_> {
    /// Gross errors strike all columns alike, whereas twins differ in the given name only.
    pub fn relatives(&self, given: usize, family: usize, birth: usize) -> Relatives {
        let differ = |feature: usize, neighbour: &Neighbour| {
            let cells = &self.cells[feature];
            let [a, b] = [cell(cells, neighbour.rows.0)?, cell(cells, neighbour.rows.1)?].map(Text::new);
            Some(match feature == birth {
                true => TextMeasure::DamerauLevenshtein.between(a, b) > 2.0,
                false => TextMeasure::JaroWinkler.between(a, b) < 0.8,
            })
        };
        let conflicts = self.neighbours.iter().filter_map(|neighbour| {
            let conflicts = [differ(given, neighbour)?, differ(family, neighbour)?, differ(birth, neighbour)?];
            let against: f32 = [given, family, birth].map(|feature| neighbour.bits[feature].min(0.0)).iter().sum();
            (neighbour.total() - f64::from(against) >= self.plausible + 6.0).then_some(conflicts)
        });
        let counts = conflicts.counts();
        let count = |conflicts: [bool; 3]| counts.get(&conflicts).copied().unwrap_or(0);
        let [givens, families, births] = [[true, false, false], [false, true, false], [false, false, true]].map(count);
        let housemates = count([true, false, true]) as f64 / counts.values().sum::<usize>().max(1) as f64;
        // Across two tables of like size, each relative has a better partner.
        let rows = self.rows;
        let are_alike = |first: usize| first.max(rows - first) as f64 <= LOPSIDED * first.min(rows - first) as f64;
        let may_be_errors = housemates <= MANY_HOUSEMATES || self.cleaned.split.is_some_and(are_alike);
        let are_errors =
            |count, others| may_be_errors && others >= FEWEST_ERRORS && count <= ERROR_RATES_APART * others;
        Relatives {
            by_given_name: !are_errors(givens, families.min(births)),
            by_birth_date: !are_errors(births, families),
            by_both: housemates > SOME_HOUSEMATES,
        }
    }

    /// Whether strangers often share a whole name. Where a few people fill a small table, their names only look common.
    pub fn has_namesakes(&self, given: usize, family: usize) -> bool {
        self.rows > ANCHORS && self.rows as f64 * self.agreements[given] * self.agreements[family] >= MANY_NAMESAKES
    }

    /// Whether the surest matches almost never agree on `column`, though chance would often have them do.
    pub fn keeps_apart(&self, column: &Cells) -> Loaded<bool> {
        let pick = |rows: &[u32]| column.pick(rows, &self.cleaned.scanner);
        let (cells, of_anchors) = (pick(&self.picked)?, pick(&self.anchors)?);
        let conflicts = |neighbour: &Neighbour| neighbour.bits.iter().filter(|&&bits| bits < 0.0).count();
        let agreements = |neighbour: &Neighbour| neighbour.bits.iter().filter(|&&bits| bits > 0.0).count();
        let sure = self.neighbours.iter().filter(|neighbour| {
            neighbour.total() >= self.plausible + 3.0 && conflicts(neighbour) <= agreements(neighbour)
        });
        let agree =
            sure.filter_map(|pair| Some(cell(&cells, pair.rows.0)? == cell(&cells, pair.rows.1)?)).collect_vec();
        let counts = of_anchors.iter().flatten().counts();
        let total: usize = counts.values().sum();
        let chance = counts.values().map(|count| count * count).sum::<usize>() as f64 / (total * total).max(1) as f64;
        let expected = chance * agree.len() as f64;
        Ok(expected >= ENOUGH as f64 && (agree.iter().filter(|&&agree| agree).count() as f64) < expected / 4.0)
    }
}
