//! Pig's `datetime`: an instant, and the offset from UTC that it is seen at.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone, Weekday};
use chrono_tz::Tz;

use crate::java::cursor::Cursor;

/// About 250,000 years, which keeps every local time within what `chrono` holds.
const MAX_MILLIS: u64 = 7_900_000_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    millis: i64,
    /// In seconds.
    offset: i32,
    /// Where the offset comes from, if it changes with the seasons.
    place: Option<Tz>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Fixed(i32),
    Named(Tz),
}

impl Default for Zone {
    fn default() -> Self {
        Self::Fixed(0)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut cursor = Cursor(name);
        let fixed = cursor.offset().filter(|_| cursor.0.is_empty()).map(Self::Fixed);
        let zone = fixed.or_else(|| name.parse().ok().map(Self::Named));
        zone.ok_or_else(|| format!("'{name}' is not a time zone, such as 'Europe/Oslo' or '+01:00'"))
    }
}

impl Zone {
    fn place(self) -> Option<Tz> {
        if let Self::Named(place) = self { Some(place) } else { None }
    }

    pub fn at(self, millis: i64) -> Option<Moment> {
        let offset = match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => zone
                .offset_from_utc_datetime(&DateTime::from_timestamp_millis(millis)?.naive_utc())
                .fix()
                .local_minus_utc(),
        };
        Moment::new(millis, offset).map(|moment| Moment { place: self.place(), ..moment })
    }

    /// `None` for a time that the clocks skip.
    pub fn local(self, time: NaiveDateTime) -> Option<Moment> {
        let offset = match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => zone.offset_from_local_datetime(&time).earliest()?.fix().local_minus_utc(),
        };
        self.at(time.and_utc().timestamp_millis() - 1000 * i64::from(offset))
    }
}

impl Moment {
    pub fn new(millis: i64, offset: i32) -> Option<Self> {
        (millis.unsigned_abs() <= MAX_MILLIS && offset.unsigned_abs() < 86_400).then_some(Self {
            millis,
            offset,
            place: None,
        })
    }

    pub fn millis(self) -> i64 {
        self.millis
    }

    pub fn offset(self) -> i32 {
        self.offset
    }

    pub(crate) fn zone(self) -> Zone {
        self.place.map_or(Zone::Fixed(self.offset), Zone::Named)
    }

    /// Such as `Europe/Oslo`, and `CET`.
    pub(crate) fn zone_names(self) -> Option<(&'static str, String)> {
        let offset = self.place?.offset_from_utc_datetime(&self.in_utc().local());
        Some((self.place?.name(), offset.to_string()))
    }

    pub(crate) fn in_utc(self) -> Self {
        Self { offset: 0, place: None, ..self }
    }

    pub(crate) fn local(self) -> NaiveDateTime {
        DateTime::from_timestamp_millis(self.millis + 1000 * i64::from(self.offset)).unwrap_or_default().naive_utc()
    }

    /// ISO 8601, where all but the year may be left out, and a space may stand for the `T`.
    pub fn parse(text: &str, zone: Zone) -> Option<Self> {
        let mut cursor = Cursor(text);
        let date = iso_date(&mut cursor)?;
        let has_time = cursor.eat("T") || text.len() - cursor.0.len() == 10 && cursor.eat(" ");
        let time = if has_time { iso_time(&mut cursor)? } else { NaiveTime::MIN };
        let zone = if has_time && !cursor.0.is_empty() { Zone::Fixed(cursor.offset()?) } else { zone };
        zone.local(date.and_time(time)).filter(|_| cursor.0.is_empty())
    }

    fn plus_months(self, months: i64) -> Option<Self> {
        let count = Months::new(u32::try_from(months.unsigned_abs()).ok()?);
        let moved =
            if months < 0 { self.local().checked_sub_months(count) } else { self.local().checked_add_months(count) };
        self.on_the_clock(moved?)
    }

    /// A time that the clocks skip is taken at its own offset.
    pub(crate) fn on_the_clock(self, time: NaiveDateTime) -> Option<Self> {
        if time == self.local() {
            return Some(self);
        }
        self.zone().local(time).or_else(|| self.zone().at(Zone::Fixed(self.offset).local(time)?.millis))
    }

    /// Moved by `sign` times an ISO 8601 period, such as `P1Y2M3DT4H`.
    pub(crate) fn plus(self, period: &str, sign: i64) -> Option<Self> {
        let (mut cursor, mut moment) = (Cursor(period), self);
        cursor.eat("P").then_some(())?;
        let amount = |cursor: &mut Cursor, unit: &str| {
            let mut ahead = *cursor;
            let is_negative = ahead.0.starts_with('-');
            let whole = i64::from(ahead.signed(9)?).abs();
            let amount = if unit == "S" { 1000 * whole + ahead.fraction(1000).unwrap_or(0) } else { whole };
            ahead.eat(unit).then(|| *cursor = ahead)?;
            Some(if is_negative { -sign * amount } else { sign * amount })
        };
        for (unit, months) in [("Y", 12), ("M", 1)] {
            moment = moment.plus_months(months * amount(&mut cursor, unit).unwrap_or(0))?;
        }
        for (unit, days) in [("W", 7), ("D", 1)] {
            let days = TimeDelta::try_days(days * amount(&mut cursor, unit).unwrap_or(0))?;
            moment = moment.on_the_clock(moment.local().checked_add_signed(days)?)?;
        }
        let mut millis = 0;
        for (unit, length) in [("T", 0), ("H", 3_600_000), ("M", 60_000), ("S", 1)] {
            if unit == "T" && !cursor.eat(unit) {
                break;
            }
            millis += length * amount(&mut cursor, unit).unwrap_or(0);
        }
        self.zone().at(moment.millis + millis).filter(|_| cursor.0.is_empty())
    }

    pub(crate) fn millis_since(self, start: Self) -> i64 {
        self.millis - start.millis
    }

    /// The whole months from `start` to this, by the calendar in `start`'s zone.
    pub(crate) fn months_since(self, start: Self) -> i64 {
        let end = start.zone().at(self.millis).unwrap_or(self);
        if end.millis < start.millis {
            return -start.months_since(end);
        }
        let number = |moment: Self| i64::from(moment.local().year()) * 12 + i64::from(moment.local().month());
        let months = number(end) - number(start);
        months - i64::from(start.plus_months(months).is_none_or(|reached| reached.millis > end.millis))
    }

    /// Such as `+0530`, with `separator` in the middle.
    pub(crate) fn offset_text(self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

fn iso_date(cursor: &mut Cursor) -> Option<NaiveDate> {
    let year = cursor.signed(9)?;
    let next = |cursor: &mut Cursor, digits| if cursor.eat("-") { cursor.digits(digits) } else { Some(1) };
    if cursor.eat("-W") {
        let (week, day) = (cursor.digits(2)?, next(cursor, 1)?);
        NaiveDate::from_isoywd_opt(year, week, Weekday::try_from(day.checked_sub(1)? as u8).ok()?)
    } else if cursor.0.bytes().skip(1).take_while(u8::is_ascii_digit).count() == 3 {
        NaiveDate::from_yo_opt(year, next(cursor, 3)?)
    } else {
        NaiveDate::from_ymd_opt(year, next(cursor, 2)?, next(cursor, 2)?)
    }
}

/// Its last part may have a fraction.
fn iso_time(cursor: &mut Cursor) -> Option<NaiveTime> {
    let mut millis = 0;
    for (separator, limit, unit) in [("", 24, 3_600_000), (":", 60, 60_000), (":", 60, 1000)] {
        let Some(number) = cursor.attempt(|cursor| cursor.eat(separator).then(|| cursor.digits(2))?) else { break };
        millis += unit * i64::from(Some(number).filter(|&number| number < limit)?);
        if let Some(fraction) = cursor.fraction(unit) {
            millis += fraction;
            break;
        }
    }
    Some(NaiveTime::MIN + TimeDelta::milliseconds(millis))
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (local, offset) = (self.local(), if self.offset == 0 { "Z".to_owned() } else { self.offset_text(":") });
        let sign = if local.year() < 0 { "-" } else { "" };
        write!(f, "{sign}{:04}-{}{offset}", local.year().abs(), local.format("%m-%dT%H:%M:%S%.3f"))
    }
}
