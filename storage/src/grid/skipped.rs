//! The rows below the header that are no records: the header again on each page, and totals.

use arrow::array::BooleanArray;
use arrow::compute::filter;
use hil_columns::{Batch, Memory, batch_len, load_all};
use itertools::Itertools;

use super::SampleRow;
use super::shape::Shape;
use super::totals::Candidate;
use crate::{Error, Result};

/// A warning names this many places, and counts the rest.
const MOST_NAMED: usize = 100;

/// Tells such rows from records.
pub(super) struct Sorter {
    /// The header's rows and the titles above them, trimmed, and up to their last filled cell.
    headings: Vec<Vec<String>>,
    shapes: Vec<Shape>,
    looks_for_totals: bool,
}

/// What a run of rows held besides records, each with its place in the file.
#[derive(Default)]
pub(crate) struct Oddities {
    /// How many were admitted.
    rows: usize,
    headings: Vec<usize>,
    /// The header's names in another order, below which the cells would be misread.
    reordered: Vec<usize>,
    /// Each has its place, and its number among the admitted rows. It is judged once the whole file is read.
    totals: Vec<(usize, usize, Candidate)>,
}

impl Oddities {
    /// Adds those of the rows that follow. `lines` turns some of their places, in order, into numbers for people.
    pub fn append(&mut self, later: Self, lines: impl Fn(&[usize]) -> Vec<usize>) {
        self.headings.extend(lines(&later.headings));
        self.reordered.extend(lines(&later.reordered));
        let places = lines(&later.totals.iter().map(|(place, ..)| *place).collect_vec());
        let totals = later.totals.into_iter().zip(places);
        self.totals.extend(totals.map(|((_, row, candidate), place)| (place, self.rows + row, candidate)));
        self.rows += later.rows;
    }
}

/// A file that was joined from several has a byte-order mark before each header.
fn trimmed(cell: &str) -> &str {
    match cell.strip_prefix('\u{feff}') {
        Some(cell) => cell.trim_matches('"'),
        None => cell,
    }
    .trim()
}

/// A title may count the pages.
fn is_same_title(a: &str, b: &str) -> bool {
    let letters = |text| str::bytes(text).filter(|byte| !byte.is_ascii_digit());
    letters(a).next().is_some() && letters(a).eq(letters(b))
}

/// A row with only `Page 2` or `Page 2 of 9`.
#[inline]
fn is_page_number<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let mut filled = cells.map(str::trim).filter(|cell| !cell.is_empty());
    let is_count = |word: &str| word == "of" || word.parse::<u32>().is_ok();
    filled.next().and_then(|cell| cell.strip_prefix("Page ")).is_some_and(|rest| rest.split(' ').all(is_count))
        && filled.next().is_none()
}

impl Sorter {
    /// Takes the sample's rows up to the first record, and from it on.
    pub fn new((head, records): (&[SampleRow], &[SampleRow]), width: usize, keeps_totals: bool) -> Self {
        // In a list of one column, nothing tells either kind from a record.
        let head = if width > 1 { head } else { &[] };
        let headings = head.iter().map(|row| (0..row.reach()).map(|column| row.cell(column).to_owned()).collect());
        let mut sorter =
            Self { headings: headings.collect(), shapes: Vec::new(), looks_for_totals: width > 1 && !keeps_totals };
        let is_record = |row: &&SampleRow| {
            let cells = row.cells.iter().map(String::as_str);
            !sorter.is_heading(cells.clone()) && Candidate::of(cells).is_none_or(|candidate| !candidate.has_label())
        };
        let records = records.iter().filter(is_record).collect_vec();
        sorter.shapes = (0..width).map(|column| Shape::of(records.iter().copied(), column)).collect();
        sorter
    }

    #[inline]
    fn is_heading<'a>(&self, cells: impl Iterator<Item = &'a str> + Clone) -> bool {
        self.headings.iter().enumerate().any(|(place, heading)| {
            let (mut cells, is_title) = (cells.clone().map(trimmed), place + 1 < self.headings.len());
            // Under the names `A` and `B`, the cells `a` and `b` are a record.
            let is_recased = |title: &str, cell: &str| title.len() > 1 && title.eq_ignore_ascii_case(cell);
            let is_same = |title: &str, cell: &str| {
                title == cell || is_recased(title, cell) || is_title && is_same_title(title, cell)
            };
            heading.iter().all(|title| cells.next().is_some_and(|cell| is_same(title, cell)))
                && cells.all(str::is_empty)
        })
    }

    #[inline]
    fn is_reordered_header<'a>(&self, cells: impl Iterator<Item = &'a str> + Clone) -> bool {
        let (Some(names), cells) = (self.headings.last(), cells.map(trimmed)) else { return false };
        cells.clone().all(|cell| names.iter().any(|name| name == cell)) && cells.sorted().eq(names.iter().sorted())
    }

    #[inline]
    pub fn admits<'a>(&self, place: usize, cells: impl Iterator<Item = &'a str> + Clone, seen: &mut Oddities) -> bool {
        if self.is_heading(cells.clone()) || !self.headings.is_empty() && is_page_number(cells.clone()) {
            seen.headings.push(place);
            return false;
        } else if self.is_reordered_header(cells.clone()) {
            seen.reordered.push(place);
        } else if self.looks_for_totals
            && let Some(candidate) = Candidate::of(cells)
        {
            seen.totals.push((place, seen.rows, candidate));
        }
        seen.rows += 1;
        true
    }

    /// Takes the totals out of `batches`, and gives the warnings.
    pub fn finish(&self, batches: &mut Vec<Batch>, seen: Oddities, unit: &str, memory: &Memory) -> Result<Vec<Error>> {
        /// A table may end in a few rows of totals, such as those before and after tax.
        const MOST_AT_END: usize = 3;
        if let Some(place) = seen.reordered.first() {
            let error =
                Error::new("this is the header again, with its columns in another order").at(format!("{unit} {place}"));
            return Err(error.hint("save each part as a file of its own; their columns are then matched by name"));
        }
        let (mut places, mut rows, mut group_start) = (Vec::new(), Vec::new(), 0);
        for ((place, row, candidate), left) in seen.totals.iter().zip((1..=seen.totals.len()).rev()) {
            let is_at_end = left <= MOST_AT_END && row + left == seen.rows;
            let group = std::mem::replace(&mut group_start, row + 1)..row + 1;
            if candidate.is_total(&self.shapes, batches, group, is_at_end)? {
                places.push(*place);
                rows.push(*row);
            }
        }
        remove_rows(batches, &rows, memory)?;
        let headings = warning(&seen.headings, unit, "the header, or a title, again");
        let totals = warning(&places, unit, "totals").map(|note| note.hint("`keep_totals: true` reads such rows"));
        Ok(headings.into_iter().chain(totals).collect())
    }
}

/// `rows` are in order.
fn remove_rows(batches: &mut Vec<Batch>, rows: &[usize], memory: &Memory) -> Result<()> {
    let mut start = 0;
    for batch in batches.iter_mut() {
        let range = start..start + batch_len(batch);
        start = range.end;
        if rows.get(rows.partition_point(|&row| row < range.start)).is_some_and(|row| range.contains(row)) {
            let is_kept: BooleanArray = range.map(|row| Some(rows.binary_search(&row).is_err())).collect();
            let columns: Vec<_> = load_all(batch)?.iter().map(|column| filter(column, &is_kept)).try_collect()?;
            *batch = memory.keep_all(columns)?;
        }
    }
    batches.retain(|batch| batch_len(batch) > 0);
    Ok(())
}

fn warning(places: &[usize], unit: &str, what: &str) -> Option<Error> {
    let named = places.iter().take(MOST_NAMED).join(", ");
    Some(Error::new(match places.len() {
        0 => return None,
        1 => format!("{unit} {named} is skipped, since it has {what}"),
        count @ ..=MOST_NAMED => format!("{count} {unit}s are skipped, since they have {what}: {unit}s {named}"),
        count => format!("{count} {unit}s are skipped, since they have {what}: {unit}s {named} and so on"),
    }))
}
