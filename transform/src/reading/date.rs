//! Dates and times as people write them.

use chrono::format::{Parsed, StrftimeItems};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DayOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub local: NaiveDateTime,
    offset_seconds: i64,
    pub two_digit_year: bool,
}

impl Moment {
    /// In UTC, if the text gave an offset.
    pub fn instant(self) -> NaiveDateTime {
        self.local.checked_sub_signed(TimeDelta::seconds(self.offset_seconds)).unwrap_or(self.local)
    }
}

/// English, German, French and Spanish. Three letters or more of a name will do.
const MONTHS: [&[&str]; 12] = [
    &["january", "januar", "jänner", "janvier", "enero"],
    &["february", "februar", "février", "febrero"],
    &["march", "märz", "mrz", "mars", "marzo"],
    &["april", "avril", "abril"],
    &["may", "mai", "mayo"],
    &["june", "juni", "juin", "junio"],
    &["july", "juli", "juillet", "julio"],
    &["august", "août", "agosto"],
    &["september", "septembre", "septiembre"],
    &["october", "oktober", "octobre", "octubre"],
    &["november", "novembre", "noviembre"],
    &["december", "dezember", "décembre", "diciembre"],
];

const WEEKDAYS: &[&str] = &["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy)]
enum Piece {
    /// With its count of digits.
    Number(u32, usize),
    Month(u32),
}

/// A two-digit year falls in the hundred years from `years_from`.
pub fn parse(text: &str, order: DayOrder, years_from: i32) -> Option<Moment> {
    let (pieces, rest) = iso_pieces(text).or_else(|| date_pieces(text.trim()))?;
    let (year, digits, month, day) = match pieces {
        [Piece::Number(year, 4), Piece::Number(month, 1..=2) | Piece::Month(month), Piece::Number(day, 1..=2)] => {
            (year, 4, month, day)
        }
        [Piece::Month(month), Piece::Number(day, 1..=2), Piece::Number(year, digits)] => (year, digits, month, day),
        [Piece::Number(year, 2), Piece::Number(month, 1..=2) | Piece::Month(month), Piece::Number(day, 1..=2)]
            if order == DayOrder::Ymd =>
        {
            (year, 2, month, day)
        }
        [Piece::Number(month, 1..=2), Piece::Number(day, 1..=2), Piece::Number(year, digits)]
            if order == DayOrder::Mdy =>
        {
            (year, digits, month, day)
        }
        [Piece::Number(day, 1..=2), Piece::Number(month, 1..=2) | Piece::Month(month), Piece::Number(year, digits)] => {
            (year, digits, month, day)
        }
        _ => return None,
    };
    let year = match digits {
        2 => full_year(year as i32, years_from),
        4 => year as i32,
        _ => return None,
    };
    let (time, offset_seconds) = if rest.is_empty() { (NaiveTime::MIN, 0) } else { time(rest)? };
    Some(Moment {
        local: NaiveDate::from_ymd_opt(year, month, day)?.and_time(time),
        offset_seconds,
        two_digit_year: digits == 2,
    })
}

/// By a `strftime` format. A month or day that it leaves out is the first.
pub fn parse_as(text: &str, format: &str, years_from: i32) -> Option<Moment> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text.trim(), StrftimeItems::new(format)).ok()?;
    if let Some(seconds) = parsed.timestamp() {
        return Some(Moment {
            local: chrono::DateTime::from_timestamp(seconds, 0)?.naive_utc(),
            offset_seconds: 0,
            two_digit_year: false,
        });
    }
    let short_year = parsed.year_mod_100().filter(|_| parsed.year().is_none());
    if let Some(year) = short_year {
        parsed.set_year(full_year(year, years_from).into()).ok()?;
    }
    if parsed.minute().is_none() {
        parsed.set_minute(0).ok()?;
    }
    let first_day =
        || NaiveDate::from_ymd_opt(parsed.year()?, parsed.month().unwrap_or(1), 1).filter(|_| parsed.day().is_none());
    let date = parsed.to_naive_date().ok().or_else(first_day)?;
    let local = date.and_time(parsed.to_naive_time().unwrap_or(NaiveTime::MIN));
    Some(Moment { local, offset_seconds: parsed.offset().unwrap_or(0).into(), two_digit_year: short_year.is_some() })
}

/// A spreadsheet's count of days, up to the year 2099, in ISO 8601. A number that could be a year is none.
pub fn from_serial(text: &str) -> Option<String> {
    let days: f64 = text.trim().replace(',', ".").parse().ok().filter(|days| (-40_000.0..73_051.0).contains(days))?;
    if days.fract() == 0.0 && (1800.0..2100.0).contains(&days) {
        return None;
    }
    // Excel counts a 29 February 1900, which never was.
    let start = NaiveDate::from_ymd_opt(1899, 12, if (1.0..60.0).contains(&days) { 31 } else { 30 })?;
    let moment = start.and_time(NaiveTime::MIN) + TimeDelta::seconds((days * 86_400.0).round() as i64);
    Some(if moment.time() == NaiveTime::MIN { moment.date().to_string() } else { format!("{moment:?}") })
}

fn full_year(last_digits: i32, years_from: i32) -> i32 {
    years_from + (last_digits - years_from).rem_euclid(100)
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

/// As [`date_pieces`], but quickly, for the form that most dates have.
fn iso_pieces(text: &str) -> Option<([Piece; 3], &str)> {
    let [year @ .., b'-', m1, m2, b'-', d1, d2] = <[u8; 10]>::try_from(text.as_bytes()).ok()? else { return None };
    let number = |digits: &[u8]| {
        let value = digits.iter().try_fold(0, |value, &digit| Some(value * 10 + char::from(digit).to_digit(10)?));
        Some(Piece::Number(value?, digits.len()))
    };
    Some(([number(&year)?, number(&[m1, m2])?, number(&[d1, d2])?], ""))
}

/// The three parts of the date that `text` starts with, and what follows them.
fn date_pieces(mut text: &str) -> Option<([Piece; 3], &str)> {
    let mut pieces = [Piece::Month(0); 3];
    let mut found = 0;
    while found < 3 {
        if found > 0 {
            text = text
                .trim_start_matches(|c: char| matches!(c, '-' | '/' | '.' | ',' | '年' | '月') || c.is_whitespace());
        }
        let (digits, rest) = split_while(text, |c| c.is_ascii_digit());
        if digits.len() == 8 && found == 0 {
            let number =
                |range: std::ops::Range<usize>| Some(Piece::Number(digits[range.clone()].parse().ok()?, range.len()));
            return Some(([number(0..4)?, number(4..6)?, number(6..8)?], rest));
        } else if !digits.is_empty() {
            pieces[found] = Piece::Number(digits.parse().ok()?, digits.len());
            (found, text) = (found + 1, rest);
            continue;
        }
        let (word, rest) = split_while(text, char::is_alphabetic);
        if word.len() < 2 {
            return None;
        }
        let word = word.to_lowercase();
        let is_among = |names: &[&str]| word.len() >= 3 && names.iter().any(|name| name.starts_with(&word));
        text = rest;
        if let Ok(month) = itertools::Itertools::exactly_one((0..MONTHS.len()).filter(|&month| is_among(MONTHS[month])))
        {
            pieces[found] = Piece::Month(month as u32 + 1);
            found += 1;
        } else if found == 0 && is_among(WEEKDAYS) {
            text = text.trim_start_matches([',', '.', ' ']);
        } else if found == 0 || !["st", "nd", "rd", "th", "of", "de", "er"].contains(&word.as_str()) {
            return None;
        }
    }
    Some((pieces, text.trim_start_matches('日')))
}

/// A time of day with its offset from UTC in seconds.
fn time(text: &str) -> Option<(NaiveTime, i64)> {
    let text = text.trim_start_matches(|c: char| c == 'T' || c == ',' || c.is_whitespace());
    let (clock, rest) = split_while(text, |c| c.is_ascii_digit() || c == ':');
    let mut parts = clock.split(':').map(str::parse::<u32>);
    let (hour, minute, second) = (parts.next()?.ok()?, parts.next()?.ok()?, parts.next().unwrap_or(Ok(0)).ok()?);
    let (fraction, rest) =
        rest.strip_prefix(['.', ',']).map_or(("", rest), |rest| split_while(rest, |c| c.is_ascii_digit()));
    let micros =
        fraction.bytes().chain([b'0'; 6]).take(6).fold(0, |micros, digit| micros * 10 + u32::from(digit - b'0'));
    let rest = rest.to_ascii_lowercase().replace(['.', ' ', ':', '\u{202f}'], "");
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, rest.as_str()),
    };
    let offset = match ["z", "utc", "gmt"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone) {
        "" => 0,
        offset if offset.starts_with(['+', '-']) && offset.len() <= 5 => {
            let hours_minutes = offset.parse::<i64>().ok()? * if offset.len() <= 3 { 100 } else { 1 };
            hours_minutes / 100 * 3600 + hours_minutes % 100 * 60
        }
        _ => return None,
    };
    Some((NaiveTime::from_hms_micro_opt(hour, minute, second, micros)?, offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, order: DayOrder) -> Option<String> {
        parse(text, order, 1950).map(|moment| moment.instant().to_string())
    }

    #[test]
    fn spellings_that_need_no_order() {
        for text in [
            "2021-03-05",
            "2021/3/5",
            "20210305",
            "5 March 2021",
            "Mar 5th, 2021",
            "05-MAR-21",
            "Fri, 5. März 2021",
            "2021年3月5日",
        ] {
            for order in [DayOrder::Dmy, DayOrder::Mdy] {
                assert_eq!(read(text, order).as_deref(), Some("2021-03-05 00:00:00"), "{text}");
            }
        }
    }

    #[test]
    fn order_and_century() {
        assert_eq!(read("03/04/49", DayOrder::Dmy).as_deref(), Some("2049-04-03 00:00:00"));
        assert_eq!(read("03/04/50", DayOrder::Mdy).as_deref(), Some("1950-03-04 00:00:00"));
        assert_eq!(read("27.08.1990", DayOrder::Mdy), None);
    }

    #[test]
    fn times_and_offsets() {
        assert_eq!(read("2021-03-05T23:30:15.5-01:30", DayOrder::Dmy).as_deref(), Some("2021-03-06 01:00:15.500"));
        assert_eq!(read("3/5/2021 12:10 a.m.", DayOrder::Mdy).as_deref(), Some("2021-03-05 00:10:00"));
    }

    #[test]
    fn what_is_no_date() {
        for text in ["2021-02-30", "1.2.3", "2021", "soon", "2021-03-05 later", "555-0101", "99999999999-1-1", ""] {
            assert_eq!(read(text, DayOrder::Dmy), None, "{text}");
        }
    }
}
