//! What the plausible pairs say about the data: households, and sources that hold no duplicates.

use hil_matcher::measure::{Text, TextMeasure};
use hil_storage::held::Loaded;
use itertools::Itertools;

use super::{ENOUGH, Neighbour, Survey};
use crate::cells::{Cells, cell};

/// How far different people share a family name, an address or a phone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Households {
    Absent,
    /// Enough that two records which differ in both given name and birth date are two people.
    Few,
    /// So many that differing in either is enough.
    Many,
    /// The data cannot tell, so it is taken to have many.
    Assumed,
}

impl Survey<'_> {
    /// A slip in a given name and one in a birth date seldom come together; housemates differ in both.
    pub fn households(&self, given: usize, birth: usize) -> Households {
        let differ = |feature: usize, neighbour: &Neighbour, are_apart: fn(&str, &str) -> bool| {
            let cells = &self.cells[feature];
            Some(are_apart(cell(cells, neighbour.rows.0)?, cell(cells, neighbour.rows.1)?))
        };
        let mut counts = [[0_usize; 2]; 2];
        for neighbour in &self.neighbours {
            let rest = neighbour.total() - f64::from(neighbour.bits[given] + neighbour.bits[birth]);
            let names =
                differ(given, neighbour, |a, b| TextMeasure::JaroWinkler.between(Text::new(a), Text::new(b)) < 0.8);
            let dates = differ(birth, neighbour, |a, b| {
                TextMeasure::DamerauLevenshtein.between(Text::new(a), Text::new(b)) > 2.0
            });
            if let Some((names, dates)) = names.zip(dates).filter(|_| rest >= self.plausible + 3.0) {
                counts[usize::from(names)][usize::from(dates)] += 1;
            }
        }
        let [[neither, dates], [names, both]] = counts;
        let total = neither + dates + names + both;
        match both {
            _ if total < ENOUGH => Households::Assumed,
            _ if both * 2 > total => Households::Many,
            _ if both * (neither + 1) <= 4 * names * dates || both * 50 < total => Households::Absent,
            _ if both * 100 < total * 15 => Households::Few,
            _ => Households::Many,
        }
    }

    /// Whether the surest matches almost never agree on `column`, though chance would often have them do.
    pub fn keeps_apart(&self, column: &Cells) -> Loaded<bool> {
        let (cells, of_anchors) = (column.pick(&self.picked)?, column.pick(&self.anchors)?);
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
