//! Piggybank's functions of dates, which take and give them as text.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Weekday};

use super::{Builtin, Context, builtin};
use crate::java::cursor::Cursor;
use crate::{Moment, Result, Value, Zone};

/// The first argument is the later one. Both are seen from the default zone.
macro_rules! between {
    ($name:literal, $measure:expr, $unit:expr) => {
        builtin(&[$name], &["chararray, chararray -> long"], |context, arguments| {
            let zone = context.caster.zone;
            let (end, start) = (in_zone(&arguments[0], zone)?, in_zone(&arguments[1], zone)?);
            Ok(Value::Long($measure(end, start) / $unit))
        })
    };
}

macro_rules! truncation {
    ($name:literal, $start:expr) => {
        builtin(&[$name], &["chararray -> chararray"], |context, arguments| {
            truncated(&arguments[0], context.caster.zone, $start)
        })
    };
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["CustomFormatToISO"], &["chararray, chararray -> chararray"], custom_format_to_iso),
    builtin(&["ISOToUnix"], &["chararray -> long"], |context, arguments| {
        Ok(parse_iso(&arguments[0], context.caster.zone)?.millis().into())
    }),
    builtin(&["UnixToISO"], &["long -> chararray"], |context, arguments| {
        let moment = context.caster.zone.at(arguments[0].long());
        let moment = moment.ok_or_else(|| format!("{} milliseconds are too many for a date", arguments[0]))?;
        Ok(moment.to_string().into())
    }),
    between!("ISOYearsBetween", Moment::months_since, 12),
    between!("ISOMonthsBetween", Moment::months_since, 1),
    between!("ISODaysBetween", millis_on_the_clock, 86_400_000),
    between!("ISOHoursBetween", Moment::millis_since, 3_600_000),
    between!("ISOMinutesBetween", Moment::millis_since, 60_000),
    between!("ISOSecondsBetween", Moment::millis_since, 1000),
    truncation!("ISOToYear", |time| time.date().with_ordinal(1).map(midnight)),
    truncation!("ISOToMonth", |time| time.date().with_day(1).map(midnight)),
    truncation!("ISOToWeek", |time| time.date().week(Weekday::Mon).checked_first_day().map(midnight)),
    truncation!("ISOToDay", |time| Some(midnight(time.date()))),
    truncation!("ISOToHour", |time| time.date().and_hms_opt(time.hour(), 0, 0)),
    truncation!("ISOToMinute", |time| time.date().and_hms_opt(time.hour(), time.minute(), 0)),
    truncation!("ISOToSecond", |time| time.with_nanosecond(0)),
    builtin(&["DiffDate"], &["chararray, chararray -> int"], |context, arguments| {
        Ok(match (day_number(arguments[0].text()), day_number(arguments[1].text())) {
            (Some(end), Some(start)) => Value::Int((end - start) as i32),
            (None, _) => context.caster.discard(&arguments[0]),
            (_, None) => context.caster.discard(&arguments[1]),
        })
    }),
];

/// Unlike `ToDate`, these take a time with no date, and no space in place of the `T`.
fn parse_iso(value: &Value, zone: Zone) -> Result<Moment> {
    let text = value.text();
    let moment = if text.contains(' ') {
        None
    } else if text.starts_with(['T', 't']) {
        Moment::parse(&format!("1970-01-01{text}"), zone)
    } else {
        Moment::parse(text, zone)
    };
    moment.ok_or_else(|| format!("'{text}' is not a date as ISO 8601 writes them, such as '2021-03-04T05:06:07Z'"))
}

fn in_zone(value: &Value, zone: Zone) -> Result<Moment> {
    zone.at(parse_iso(value, zone)?.millis()).ok_or_else(|| format!("'{value}' is too far off for a date"))
}

/// A day on which the clocks change is still one day.
fn millis_on_the_clock(end: Moment, start: Moment) -> i64 {
    (end.local() - start.local()).num_milliseconds()
}

fn midnight(date: NaiveDate) -> NaiveDateTime {
    date.and_time(NaiveTime::MIN)
}

/// It keeps the offset that the text has.
fn truncated(value: &Value, zone: Zone, start: fn(NaiveDateTime) -> Option<NaiveDateTime>) -> Result<Value> {
    let moment = parse_iso(value, zone)?;
    let start = start(moment.local()).and_then(|time| moment.on_the_clock(time));
    Ok(start.ok_or_else(|| format!("'{value}' is too far off for a date"))?.to_string().into())
}

fn custom_format_to_iso(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let mut cursor = Cursor(arguments[0].text());
    let pattern = context.date_pattern(arguments[1].text())?;
    Ok(match pattern.read_keeping_offset(&mut cursor, context.caster.zone) {
        Some(moment) if cursor.0.is_empty() => moment.to_string().into(),
        _ => context.caster.discard(&arguments[0]),
    })
}

/// The Julian day of `yyyyMMdd`, as Java's lenient `SimpleDateFormat` reads that: a month or a day out of range
/// carries over, and text after the day is ignored.
fn day_number(text: &str) -> Option<i64> {
    /// 15 October 1582. Before it, Java's calendar is the Julian one.
    const FIRST_GREGORIAN_DAY: i64 = 2_299_161;
    let mut rest = text;
    let year = leading_number(&mut rest, Some(4))?;
    let month = leading_number(&mut rest, Some(2))?;
    let day = leading_number(&mut rest, None)?;
    // Years that start in March have their leap day last.
    let months = 12 * year + month - 3;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let julian = 1_721_117 + 365 * year + year.div_euclid(4) + (153 * month + 2) / 5 + day;
    let gregorian = julian + 2 - year.div_euclid(100) + year.div_euclid(400);
    Some(if gregorian >= FIRST_GREGORIAN_DAY { gregorian } else { julian })
}

/// Takes a number from within the first `width` bytes, after any blanks.
fn leading_number(text: &mut &str, width: Option<usize>) -> Option<i64> {
    let whole = *text;
    let field = whole.get(..width.unwrap_or(whole.len()))?;
    let mut cursor = Cursor(field.trim_start_matches([' ', '\t']));
    let sign = if cursor.eat("-") { -1 } else { 1 };
    let number = i64::from(cursor.digits(usize::MAX)?);
    *text = &whole[field.len() - cursor.0.len()..];
    Some(sign * number)
}
