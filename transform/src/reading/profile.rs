//! What a whole column says about how to read it.

use std::ops::Add;

use arrow::array::StringViewArray;
use serde::{Deserialize, Serialize};

use super::date::{self, DayOrder};
use super::number::{self, DecimalMark};

/// One of two readings settles a column if it explains this share of the cells that tell them apart.
const SETTLING_SHARE: f64 = 0.9;

/// How many cells have only the first reading, only the second, and both with different results.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    first: usize,
    second: usize,
    ambiguous: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    First,
    Second,
    /// The cells could go either way, or contradict each other.
    Unsettled,
    /// No cell depends on it.
    Moot,
}

impl Add for Evidence {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            first: self.first + other.first,
            second: self.second + other.second,
            ambiguous: self.ambiguous + other.ambiguous,
        }
    }
}

impl Evidence {
    /// Day first, or month first.
    pub fn of_day_order(texts: &StringViewArray) -> Self {
        Self::gather(texts, |text| {
            // Most dates start with their year.
            if matches!(text.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', _, _, b'-', _, _]) {
                return Self::default();
            }
            // A rule may cut the date out of a longer cell.
            let is_numeric_date = |word: &&str| word.bytes().filter(|byte| b"./-".contains(byte)).count() == 2;
            let word =
                text.split(|c: char| !(c.is_ascii_digit() || "./-".contains(c))).find(is_numeric_date).unwrap_or(text);
            if word.bytes().take_while(u8::is_ascii_digit).count() > 2 {
                return Self::default();
            }
            let parse = |order| date::parse(word, order, 1950);
            Self::of_cell(parse(DayOrder::Dmy), parse(DayOrder::Mdy))
        })
    }

    /// A decimal point, or a comma. Unless `points_may_group`, `1.250` alone is no reason to doubt the point.
    pub fn of_decimal_mark(texts: &StringViewArray, points_may_group: bool) -> Self {
        Self::gather(texts, |text| {
            if !text.contains(['.', ',']) {
                return Self::default();
            }
            let digits = text.trim_matches(|c: char| !c.is_ascii_digit());
            let digits = if number::parse(text, DecimalMark::Point).is_some() { text } else { digits };
            let cell =
                Self::of_cell(number::parse(digits, DecimalMark::Point), number::parse(digits, DecimalMark::Comma));
            Self { ambiguous: cell.ambiguous * usize::from(points_may_group || digits.contains(',')), ..cell }
        })
    }

    fn of_cell<T: PartialEq>(first: Option<T>, second: Option<T>) -> Self {
        Self {
            first: usize::from(first.is_some() && second.is_none()),
            second: usize::from(first.is_none() && second.is_some()),
            ambiguous: usize::from(first.is_some() && second.is_some() && first != second),
        }
    }

    fn gather(texts: &StringViewArray, of_cell: impl Fn(&str) -> Self) -> Self {
        texts.iter().flatten().map(of_cell).fold(Self::default(), Self::add)
    }

    pub fn verdict(self) -> Verdict {
        let needed = SETTLING_SHARE * (self.first + self.second) as f64;
        match (self.first + self.second, self.ambiguous) {
            (0, 0) => Verdict::Moot,
            (1.., _) if self.first as f64 >= needed => Verdict::First,
            (1.., _) if self.second as f64 >= needed => Verdict::Second,
            _ => Verdict::Unsettled,
        }
    }
}

/// With either decimal mark.
pub fn read_number(text: &str) -> Option<f64> {
    [DecimalMark::Point, DecimalMark::Comma].into_iter().find_map(|mark| number::parse(text, mark))
}

/// With either the day or the month first.
pub fn read_date(text: &str) -> Option<chrono::NaiveDateTime> {
    [DayOrder::Dmy, DayOrder::Mdy]
        .into_iter()
        .find_map(|order| date::parse(text, order, 1950))
        .map(|moment| moment.local)
}

/// What a column of text mostly holds, which decides how it is ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Numbers,
    /// Some too long for a floating-point number to tell apart.
    LongIntegers,
    Dates,
    Text,
}

/// The filled cells, and among them the numbers, the long integers and the dates.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct KindCounts([usize; 4]);

impl Add for KindCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| self.0[place] + other.0[place]))
    }
}

impl KindCounts {
    pub fn of(texts: &StringViewArray) -> Self {
        const EXACT_DIGITS: usize = 15;
        let count = |(text, times): (&str, usize)| {
            let is_long = text.len() > EXACT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
            let is_date = read_date(text).is_some();
            // Most dates are written so, and no number is.
            let is_iso = is_date && text.len() == 10 && text.as_bytes()[4] == b'-';
            Self(
                [true, !is_iso && read_number(text).is_some(), is_long, is_date]
                    .map(|holds| times * usize::from(holds)),
            )
        };
        hil_matcher::text::counts(texts.iter().flatten()).into_iter().map(count).fold(Self::default(), Self::add)
    }

    /// Whether some value is neither a number nor a date.
    pub fn has_text(self) -> bool {
        let [filled, numbers, _, dates] = self.0;
        numbers + dates < filled
    }

    /// `None` if there are no values. Unless `most_will_do`, all must be of one kind.
    pub fn kind(self, most_will_do: bool) -> Option<Kind> {
        let [filled, numbers, long, dates] = self.0;
        let suffices = |count: usize| count == filled || most_will_do && 2 * count > filled;
        match filled {
            0 => None,
            _ if suffices(numbers) => Some(if long > 0 { Kind::LongIntegers } else { Kind::Numbers }),
            _ if suffices(dates) => Some(Kind::Dates),
            _ => Some(Kind::Text),
        }
    }
}
