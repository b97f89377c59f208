//! Telling a row of totals from a record, such as that of a firm called Total.

use std::ops::Range;

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use hil_columns::Batch;

use super::shape::Shape;
use crate::Result;

/// What no record is called.
const SURE_LABELS: [&str; 11] = [
    "grand total",
    "subtotal",
    "sub total",
    "sub-total",
    "page total",
    "gesamtergebnis",
    "gesamtsumme",
    "zwischensumme",
    "total général",
    "total general",
    "sous-total",
];
const LABELS: [&str; 11] =
    ["totals", "total", "sum", "summe", "gesamt", "totale", "totaal", "итого", "всего", "合计", "合計"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Sure,
    Plain,
    /// It may well be a name: `Sum`, or `Total customers`.
    Doubtful,
    /// As in `York Total`, under a group of rows.
    OfGroup,
    /// The row starts with an empty cell, and has only numbers.
    Missing,
}

/// A row that has such a label and, besides that, only numbers.
pub(crate) struct Candidate {
    label: Label,
    column: usize,
    /// With their columns.
    numbers: Vec<(usize, String)>,
}

fn label(cell: &str) -> Option<Label> {
    let starts = |label: &&str| cell.get(..3).zip(label.get(..3)).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
    if cell.len() > 6 && cell.get(cell.len() - 6..).is_some_and(|end| end.eq_ignore_ascii_case(" total")) {
        let is_sure = SURE_LABELS.iter().any(|label| label.eq_ignore_ascii_case(cell));
        return Some(if is_sure { Label::Sure } else { Label::OfGroup });
    } else if cell.len() > 40 || cell.is_ascii() && !SURE_LABELS.iter().chain(&LABELS).any(starts) {
        return None;
    }
    let cell = cell.to_lowercase();
    let rest = |label: &&str| cell.strip_prefix(label).filter(|rest| !rest.starts_with(char::is_alphanumeric));
    if SURE_LABELS.iter().any(|label| rest(label).is_some()) {
        return Some(Label::Sure);
    }
    Some(match LABELS.iter().find_map(rest)?.trim_start() {
        "" if cell != "sum" => Label::Plain,
        rest if rest.split_once(':').is_some_and(|(_, after)| !after.contains(char::is_alphabetic)) => Label::Sure,
        _ => Label::Doubtful,
    })
}

/// With either decimal mark.
fn readings(cell: &str) -> [Option<f64>; 2] {
    let cell = cell.trim_matches(|c: char| c.is_ascii_uppercase());
    let bare = cell.replace(|c: char| c.is_whitespace() || "$€£¥₹%'’".contains(c), "");
    [bare.replace(',', ""), bare.replace('.', "").replace(',', ".")].map(|number| number.parse().ok())
}

/// As in `1,250.50`, `USD 18` or `150 records`.
fn is_figure(cell: &str) -> bool {
    let number = cell.rsplit_once(' ').filter(|(_, word)| word.chars().all(char::is_alphabetic)).unzip().0;
    cell.contains(|c: char| c.is_ascii_digit()) && readings(number.unwrap_or(cell)) != [None; 2]
}

impl Candidate {
    #[inline]
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut filled = cells.map(str::trim).enumerate().filter(|(_, cell)| !["", "-", "–"].contains(cell)).peekable();
        let &(column, first) = filled.peek()?;
        let label = match label(first) {
            Some(label) => filled.next().map(|_| label)?,
            None => (column > 0).then_some(Label::Missing)?,
        };
        let numbers = filled.map(|(column, cell)| is_figure(cell).then(|| (column, cell.to_owned())));
        Some(Self { label, column, numbers: numbers.collect::<Option<_>>()? })
    }

    pub(super) fn has_label(&self) -> bool {
        self.label != Label::Missing
    }

    /// It is the last of the rows `group`, which start after the candidate before it. `is_at_end` is true among the
    /// last few of the table.
    pub(super) fn is_total(
        &self,
        shapes: &[Shape],
        batches: &[Batch],
        group: Range<usize>,
        is_at_end: bool,
    ) -> Result<bool> {
        let shape = |column: usize| shapes.get(column).copied().unwrap_or_default();
        let is_misfit =
            shape(self.column).holds_values || self.numbers.iter().any(|&(column, _)| shape(column).holds_words);
        let is_filled =
            |column: usize| column == self.column || self.numbers.iter().any(|(numbered, _)| *numbered == column);
        let has_gaps = (0..shapes.len()).any(|column| shapes[column].is_dense && !is_filled(column));
        let all = 0..usize::MAX;
        Ok(match self.label {
            Label::Sure => true,
            Label::Missing => is_at_end && has_gaps && self.adds_up(batches, all, 2)?,
            Label::OfGroup => has_gaps && self.adds_up(batches, group, 1)?,
            _ if is_misfit && has_gaps => true,
            label => is_at_end && (is_misfit || has_gaps && label == Label::Plain || self.adds_up(batches, all, 2)?),
        })
    }

    /// Whether one of its numbers is the sum of the others in its column among `rows`, of which there are `fewest`.
    fn adds_up(&self, batches: &[Batch], rows: Range<usize>, fewest: usize) -> Result<bool> {
        for (column, own) in &self.numbers {
            let (mut sums, mut count, mut start) = ([0.0; 2], 0, 0);
            for chunk in batches.iter().filter_map(|batch| batch.get(*column)) {
                let own = rows.start.max(start) - start..rows.end.min(start + chunk.rows()).saturating_sub(start);
                start += chunk.rows();
                if own.is_empty() {
                    continue;
                }
                let cells = cast(&chunk.load()?.slice(own.start, own.len()), &DataType::Utf8View)?;
                for cell in cells.as_string_view().iter().flatten() {
                    sums.iter_mut().zip(readings(cell)).for_each(|(sum, number)| *sum += number.unwrap_or(0.0));
                    count += 1;
                }
            }
            // The sums include the row itself, and its parts may have been rounded.
            let fits = |(total, sum): (Option<f64>, f64)| {
                total.is_some_and(|total| total != 0.0 && (sum - 2.0 * total).abs() <= 1e-3 * total.abs())
            };
            if count > fewest && readings(own).into_iter().zip(sums).any(fits) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
