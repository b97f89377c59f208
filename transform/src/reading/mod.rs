//! Reading text as a number, a date or a truth value, by the conventions of the column that it came from.

pub mod date;
pub mod number;
pub mod profile;
mod tally;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Date32Array, Float64Array, Int64Array, StringViewArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{Date32Type, Int64Type};
use date::{DayOrder, Moment};
use hil_lang::Diagnostic;
use itertools::Itertools;
use number::DecimalMark;
use serde::{Deserialize, Serialize};
pub use tally::{Counted, Remark, Tally};

use crate::NodeId;
use crate::failure::{Result, overflow};
use crate::types::Type;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Bool,
    Int,
    Number,
    /// A number as text in one spelling, which is exact for any integer.
    Digits,
    /// Each with a `strftime` format, if one is given.
    Date(Option<String>),
    Timestamp(Option<String>),
}

impl Target {
    pub fn description(&self) -> String {
        match self {
            Self::Int => "an integer".to_owned(),
            Self::Digits => Type::Number.to_string(),
            _ => self.ty().to_string(),
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::Number => Type::Number,
            Self::Digits => Type::text(),
            Self::Date(_) => Type::Date,
            Self::Timestamp(_) => Type::Timestamp,
        }
    }
}

/// `None` is not known: a cell is then read if it has only one reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Convention {
    pub decimal: Option<DecimalMark>,
    pub order: Option<DayOrder>,
    pub years_from: Option<i32>,
}

impl Convention {
    fn first_year(self) -> i32 {
        self.years_from.unwrap_or(1950)
    }
}

/// How one column is read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub source: String,
    /// As messages name it.
    pub label: String,
    pub convention: Convention,
    /// The node that settles what the options of its source leave open.
    pub pending: Option<NodeId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub target: Target,
    /// Those that the text may come from, in the order of their sources.
    columns: Vec<Column>,
    /// What those of each source have in common, if a row's source says which applies.
    by_source: Option<Vec<Column>>,
    /// For any other row.
    otherwise: Column,
    #[serde(skip, default = "Tally::ambient")]
    tally: Tally,
}

/// What several columns have in common.
fn agreed(columns: &[Column]) -> Column {
    let conventions = || columns.iter().map(|column| column.convention);
    let convention = Convention {
        decimal: conventions().filter_map(|convention| convention.decimal).all_equal_value().ok(),
        order: conventions().filter_map(|convention| convention.order).all_equal_value().ok(),
        years_from: conventions().next().unwrap_or_default().years_from,
    };
    let label = columns.iter().map(|column| &column.label).join(" or ");
    let source = columns.first().map(|column| column.source.clone()).unwrap_or_default();
    Column {
        source,
        label: if columns.is_empty() { "an expression".to_owned() } else { label },
        convention,
        pending: None,
    }
}

impl Reading {
    pub fn new(target: Target, columns: Vec<Column>, goes_by_source: bool, tally: Tally) -> Self {
        let by_source = goes_by_source.then(|| columns.chunk_by(|a, b| a.source == b.source).map(agreed).collect());
        Self { target, by_source, otherwise: agreed(&columns), columns, tally }
    }

    /// For a text whose cells draw no warnings.
    pub fn quiet(self) -> Self {
        Self { tally: Tally::default(), ..self }
    }

    pub fn pending(&self) -> impl Iterator<Item = &NodeId> {
        self.columns.iter().filter_map(|column| column.pending.as_ref())
    }

    /// `is_first` says whether the first of a column's two readings holds: the day first, or a decimal point.
    pub fn resolved(&self, is_first: impl Fn(&NodeId) -> Result<Option<bool>>) -> Result<Self> {
        let mut columns = self.columns.clone();
        for Column { convention, pending, .. } in &mut columns {
            let Some(answer) = pending.take().map(|id| is_first(&id)).transpose()?.flatten() else { continue };
            if self.target.ty().is_temporal() {
                convention.order = Some(if answer { DayOrder::Dmy } else { DayOrder::Mdy });
            } else {
                convention.decimal = Some(if answer { DecimalMark::Point } else { DecimalMark::Comma });
            }
        }
        Ok(Self::new(self.target.clone(), columns, self.by_source.is_some(), self.tally.clone()))
    }

    /// Takes the texts and, if they are known, the sources and numbers of their rows.
    pub fn read(&self, arguments: &[ArrayRef]) -> Result<ArrayRef> {
        let days = |moment: Moment| Date32Type::from_naive_date(moment.local.date());
        let micros = |moment: Moment| moment.instant().and_utc().timestamp_micros();
        Ok(match &self.target {
            Target::Bool => Arc::new(BooleanArray::from(
                self.cells(arguments, |text, _| Ok(truth(text).map(|truth| (truth, false))))?,
            )),
            Target::Int => Arc::new(Int64Array::from(self.cells(arguments, |text, column| column.int(text))?)),
            Target::Number => {
                Arc::new(Float64Array::from(self.cells(arguments, |text, column| column.number(text, number::parse))?))
            }
            Target::Digits => Arc::new(StringViewArray::from_iter(
                self.cells(arguments, |text, column| column.number(text, number::digits))?,
            )),
            Target::Date(format) => {
                Arc::new(Date32Array::from(self.cells(arguments, |text, column| column.moment(text, format, days))?))
            }
            Target::Timestamp(format) => Arc::new(TimestampMicrosecondArray::from(
                self.cells(arguments, |text, column| column.moment(text, format, micros))?,
            )),
        })
    }

    /// `parse` gives a value with whether it had a two-digit year.
    fn cells<T>(
        &self,
        arguments: &[ArrayRef],
        parse: impl Fn(&str, &Column) -> Result<Option<(T, bool)>>,
    ) -> Result<Vec<Option<T>>> {
        let sources = arguments.get(1).map(|sources| sources.as_string_view());
        let rows = arguments.get(2).map(|rows| rows.as_primitive::<Int64Type>());
        let cell = |(place, text): (usize, Option<&str>)| {
            let Some(text) = text.filter(|text| !hil_storage::is_blank(text)) else { return Ok(None) };
            let source = sources.map(|sources| sources.value(place));
            let of_source = self.by_source.iter().flatten().find(|column| Some(column.source.as_str()) == source);
            let column = of_source.unwrap_or(&self.otherwise);
            let note = |remark| {
                let row = source.zip(rows.filter(|rows| rows.is_valid(place)).map(|rows| rows.value(place)));
                self.tally.note(&column.label, remark, row, text);
            };
            let value = parse(text, column)?;
            match value {
                None => note(Remark::Unreadable(self.target.description())),
                Some((_, true)) if column.convention.years_from.is_none() => {
                    note(Remark::TwoDigitYear(column.convention.first_year()))
                }
                Some(_) => {}
            }
            Ok(value.map(|(value, _)| value))
        };
        arguments[0].as_string_view().iter().enumerate().map(cell).collect()
    }
}

impl Column {
    fn int(&self, text: &str) -> Result<Option<(i64, bool)>> {
        let int = self.number(text, number::parse_int)?;
        if int.is_none() && self.number(text, number::parse)?.is_some() {
            return Err(overflow(format!("'{text}' in {}", self.label)));
        }
        Ok(int)
    }

    fn number<T: PartialEq>(
        &self,
        text: &str,
        parse: impl Fn(&str, DecimalMark) -> Option<T>,
    ) -> Result<Option<(T, bool)>> {
        let value = match self.convention.decimal {
            Some(mark) => parse(text, mark),
            None if !text.contains(',') => parse(text, DecimalMark::Point),
            None => {
                self.either(text, parse(text, DecimalMark::Point), parse(text, DecimalMark::Comma), "decimal: ','")?
            }
        };
        Ok(value.map(|value| (value, false)))
    }

    fn moment<T>(
        &self,
        text: &str,
        format: &Option<String>,
        convert: impl Fn(Moment) -> T,
    ) -> Result<Option<(T, bool)>> {
        let parse = |order| date::parse(text, order, self.convention.first_year());
        let moment = match (format, self.convention.order) {
            (Some(format), _) => date::parse_as(text, format, self.convention.first_year()),
            (None, Some(order)) => parse(order),
            (None, None)
                if text.as_bytes().get(4) == Some(&b'-') && text.as_bytes()[..4].iter().all(u8::is_ascii_digit) =>
            {
                parse(DayOrder::Dmy)
            }
            (None, None) => self.either(text, parse(DayOrder::Dmy), parse(DayOrder::Mdy), "dates: 'dmy'")?,
        };
        Ok(moment.map(|moment| (convert(moment), moment.two_digit_year)))
    }

    fn either<T: PartialEq>(&self, text: &str, one: Option<T>, other: Option<T>, option: &str) -> Result<Option<T>> {
        if one.is_some() && other.is_some() && one != other {
            let error = Diagnostic::error(format!("'{text}' in {} can be read in two ways", self.label));
            return Err(error
                .hint("in a rule, write a date as '2021-03-05' or give `date` a format, and write a number without quotes")
                .hint("where sources differ, convert each one's values with `date` or `number` before they are joined or fused")
                .hint(format!("where a source leaves it open, say so on its `load`, as in `with ({option})`"))
                .into());
        }
        Ok(one.or(other))
    }
}

pub fn truth(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    if is_among(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else {
        is_among(["false", "f", "no", "n", "0"]).then_some(false)
    }
}
