//! One format for a column of dates, numbers or answers whose sources differ.

use std::time::SystemTime;

use arrow::array::StringViewArray;
use chrono::{DateTime, Datelike, NaiveTime, Utc};
use hil_lang::ast::Expr;
use hil_transform::reading::profile::{Evidence, Verdict};
use hil_transform::{read_date, read_number};
use itertools::Itertools;

use super::Golden;
use crate::profile::hints::Hint;
use crate::profile::{Column, Kind, Table, Value};
use crate::schema::Attribute;
use crate::syntax::{call, case_of, coalesce, field, field_of, formula, int, text};

/// The usual ways to write yes and no. An answer that says more, such as `withdrawn`, stays as it is.
const ANSWERS: [[&str; 2]; 7] =
    [["yes", "no"], ["y", "n"], ["true", "false"], ["t", "f"], ["1", "0"], ["ja", "nein"], ["oui", "non"]];

/// Yes and no as `written` has one of them, if it is either.
fn answers_like(written: &str) -> Option<[String; 2]> {
    let answers = ANSWERS.into_iter().find(|answers| answers.contains(&written.to_lowercase().as_str()))?;
    let capitals = written.chars().take_while(char::is_ascii_uppercase).count();
    Some(answers.map(|answer| match capitals {
        0 => answer.to_owned(),
        _ if capitals == written.len() => answer.to_uppercase(),
        _ => answer[..1].to_uppercase() + &answer[1..],
    }))
}

pub(super) fn is_creation(attribute: &Attribute) -> bool {
    attribute.name.to_lowercase().contains("creat")
}

fn sample(column: &Column) -> StringViewArray {
    StringViewArray::from_iter_values(column.values.distinct.iter().map(|value| &value.written))
}

/// Whether it is the second of two readings, if the column says.
fn settled(evidence: Evidence) -> Option<bool> {
    [Verdict::First, Verdict::Second]
        .into_iter()
        .position(|verdict| verdict == evidence.verdict())
        .map(|place| place == 1)
}

/// `4/7/2020` and `14/11/2020` are both `9/9/Y`.
fn date_shape(text: &str) -> String {
    let runs = text.chars().chunk_by(|character| (character.is_ascii_digit(), character.is_alphabetic()));
    let shape = runs.into_iter().map(|(class, run)| match class {
        (true, _) => (if run.count() > 2 { "Y" } else { "9" }).to_owned(),
        (_, true) => "a".to_owned(),
        _ => run.collect(),
    });
    shape.collect()
}

fn has_time(value: &Value) -> bool {
    read_date(&value.written).is_some_and(|date| date.time() != NaiveTime::MIN)
}

/// Whether its sources write numbers in different ways. Sums in two currencies keep their signs.
pub(crate) fn needs_plain_numbers(attribute: &Attribute, tables: &[Table]) -> bool {
    let columns = || attribute.own_columns(tables).filter(|column| column.values.filled > 0);
    let are_numbers = |column: &Column| column.values.share(|value| read_number(&value.written).is_some()) >= 0.7;
    if !matches!(attribute.kind, Kind::Amount | Kind::Latitude | Kind::Longitude | Kind::PerRecord)
        || columns().count() < 2
        || !columns().all(are_numbers)
    {
        return false;
    }
    let is_mark = |character: char| ".,'’".contains(character) || character.is_whitespace();
    let unit = |value: &Value| {
        value.written.replace(
            |character: char| character.is_ascii_digit() || is_mark(character) || "+-()".contains(character),
            "",
        )
    };
    let numbers = |column: &Column| {
        column
            .values
            .distinct
            .iter()
            .filter(|value| read_number(&value.written).is_some())
            .map(unit)
            .unique()
            .collect_vec()
    };
    let units = columns().flat_map(numbers).unique().collect_vec();
    let is_grouped = |column: &Column| {
        let large = column
            .values
            .distinct
            .iter()
            .find(|value| read_number(&value.written).is_some_and(|number| number.abs() >= 1000.0))?;
        Some(large.written.chars().skip_while(|character| !character.is_ascii_digit()).take(4).any(is_mark))
    };
    let has_comma = |column: &Column| settled(Evidence::of_decimal_mark(&sample(column), true));
    units.iter().filter(|unit| !unit.is_empty()).count() <= 1
        && (units.len() > 1
            || !columns().filter_map(is_grouped).all_equal()
            || !columns().filter_map(has_comma).all_equal())
}

impl Golden<'_> {
    fn dates_differ(&self, place: usize) -> bool {
        let values = self.sources_of(place).flat_map(|column| &column.values.distinct);
        let mut shapes =
            values.filter(|value| read_date(&value.written).is_some()).map(|value| date_shape(&value.written));
        let is_month_first = |source: usize| {
            let evidence = Evidence::of_day_order(&sample(self.column_in(place, source)?));
            let given = self.design.sources[source].options.iter().rfind(|(option, _)| option == "dates");
            settled(evidence).or(given.filter(|_| evidence.verdict() != Verdict::Moot).map(|(_, order)| order == "mdy"))
        };
        !shapes.all_equal() || !(0..self.design.sources.len()).filter_map(is_month_first).all_equal()
    }

    /// Also finds when each record was changed.
    pub(super) fn unify_dates(&mut self) {
        let (design, mapped) = (self.design, |name| field_of(field("e", "mapped"), name));
        let this_year = DateTime::<Utc>::from(SystemTime::now()).year();
        for place in
            [Kind::BirthDate, Kind::Date, Kind::Timestamp].into_iter().flat_map(|kind| self.of_kind(kind)).sorted()
        {
            if self.dates_differ(place) {
                let value = mapped(self.name(place));
                let is_future = |value: &Value| read_date(&value.written).is_some_and(|date| date.year() > this_year);
                let standard = if self.kind(place) == Kind::BirthDate && self.has_value(place, is_future) {
                    call("past_date", [value.clone(), int(this_year as usize)])
                } else {
                    formula(
                        if self.has_value(place, has_time) { "text(timestamp($x))" } else { "text(date($x))" },
                        &value,
                    )
                };
                self.rewrite(place, coalesce([standard, value]));
            }
        }

        let timestamps = design.attributes.iter().positions(|attribute| attribute.kind == Kind::Timestamp);
        let rank =
            |&place: &usize| (is_creation(&design.attributes[place]), Hint::of(self.name(place)) != Some(Hint::Change));
        let timestamps = timestamps.sorted_by_key(rank).collect_vec();
        let Some(&first) = timestamps.first() else { return };
        let has_dates = |place: &usize| self.has_value(*place, |value| read_date(&value.written).is_some());
        let dates = timestamps.iter().copied().filter(has_dates).collect_vec();
        let function = if dates.iter().any(|&place| self.has_value(place, has_time)) { "timestamp" } else { "date" };
        let times: Vec<Expr> = dates.iter().map(|&place| call(function, [mapped(self.name(place))])).collect();
        self.time = Some(if times.is_empty() {
            self.name(first).to_owned()
        } else {
            self.add_helper("last_seen", coalesce(times))
        });
    }

    /// A filter on consent must not have to know each source's word for no. The first source's words are taken.
    pub(super) fn unify_answers(&mut self) {
        let tables = &self.design.tables;
        for (attribute, resolution) in self.design.attributes.iter().zip(&mut self.resolutions) {
            let is_flag = attribute.opt_out(tables).is_some_and(|opt_out| opt_out.is_flag());
            let values = attribute.own_columns(tables).filter(|_| is_flag).flat_map(|column| &column.values.distinct);
            let spellings = values.filter_map(|value| answers_like(&value.written)).unique().collect_vec();
            if let [usual, _, ..] = &spellings[..]
                && attribute.own_columns(tables).count() > 1
            {
                let words = spellings.iter().flatten().map(|word| word.to_lowercase()).collect_vec();
                let branches = words.iter().zip(usual.iter().cycle()).map(|(word, usual)| (word.as_str(), text(usual)));
                let (word, written) = (formula("lower(trim($x))", &resolution.value), resolution.value.clone());
                resolution.value = case_of(word, branches.unique_by(|branch| branch.0).collect(), Some(written));
            }
        }
    }

    /// The members keep their sources' spelling, since a later `number` reads each by its source's convention.
    pub(super) fn unify_numbers(&mut self) {
        for (attribute, resolution) in self.design.attributes.iter().zip(&mut self.resolutions) {
            if needs_plain_numbers(attribute, &self.design.tables) {
                resolution.value = formula("coalesce(text(number($x)), $x)", &resolution.value);
            }
        }
    }
}
