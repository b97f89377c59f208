//! Functions of dates and times.

use chrono::{Datelike, Timelike};

use super::{Builtin, Context, builtin};
use crate::java::cursor::Cursor;
use crate::{Moment, Result, Value, Zone};

macro_rules! part {
    ($name:literal, $of:expr) => {
        builtin(&[$name], &["datetime -> int"], |_, arguments| {
            let of: fn(chrono::NaiveDateTime) -> i32 = $of;
            Ok(of(arguments[0].moment().local()).into())
        })
    };
}

/// The first argument is the later one.
macro_rules! between {
    ($name:literal, $measure:expr, $unit:expr) => {
        builtin(&[$name], &["datetime, datetime -> long"], |_, arguments| {
            Ok(($measure(arguments[0].moment(), arguments[1].moment()) / $unit).into())
        })
    };
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    part!("GetYear", |time| time.year()),
    part!("GetMonth", |time| time.month() as i32),
    part!("GetDay", |time| time.day() as i32),
    part!("GetHour", |time| time.hour() as i32),
    part!("GetMinute", |time| time.minute() as i32),
    part!("GetSecond", |time| time.second() as i32),
    part!("GetMilliSecond", |time| time.nanosecond() as i32 / 1_000_000),
    part!("GetWeek", |time| time.iso_week().week() as i32),
    part!("GetWeekYear", |time| time.iso_week().year()),
    between!("YearsBetween", Moment::months_since, 12),
    between!("MonthsBetween", Moment::months_since, 1),
    between!("WeeksBetween", Moment::millis_since, 604_800_000),
    between!("DaysBetween", Moment::millis_since, 86_400_000),
    between!("HoursBetween", Moment::millis_since, 3_600_000),
    between!("MinutesBetween", Moment::millis_since, 60_000),
    between!("SecondsBetween", Moment::millis_since, 1000),
    between!("MilliSecondsBetween", Moment::millis_since, 1),
    builtin(&["CurrentTime"], &["-> datetime"], |context, _| Ok(context.now().into())),
    builtin(&["ToMilliSeconds"], &["datetime -> long"], |_, arguments| Ok(arguments[0].moment().millis().into())),
    builtin(&["ToUnixTime"], &["datetime -> long"], |_, arguments| Ok((arguments[0].moment().millis() / 1000).into())),
    builtin(&["AddDuration"], &["datetime, chararray -> datetime"], |_, arguments| moved(arguments, 1)),
    builtin(&["SubtractDuration"], &["datetime, chararray -> datetime"], |_, arguments| moved(arguments, -1)),
    builtin(&["ToString"], &["datetime -> chararray", "datetime, chararray -> chararray"], |context, arguments| {
        let Some(pattern) = arguments.get(1) else { return Ok(arguments[0].to_string().into()) };
        Ok(context.date_pattern(pattern.text())?.format(arguments[0].moment()).into())
    }),
    builtin(
        &["ToDate", "ToDateISO", "ToDate2ARGS", "ToDate3ARGS"],
        &[
            "chararray -> datetime",
            "long -> datetime",
            "chararray, chararray -> datetime",
            "chararray, chararray, chararray -> datetime",
        ],
        to_date,
    ),
    builtin(&["DateExtractor"], &["chararray -> chararray"], extract_date).with_options(3),
];

fn moved(arguments: &[Value], sign: i64) -> Result<Value> {
    let moved = arguments[0].moment().plus(arguments[1].text(), sign).map(Value::from);
    moved.ok_or_else(|| format!("'{}' is not a duration within reach, such as 'P1Y2M3DT4H'", arguments[1]))
}

fn to_date(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let zone = arguments.get(2).map_or(Ok(context.caster.zone), |name| name.text().parse())?;
    let moment = match arguments {
        [Value::Text(text)] => {
            Moment::parse(text, zone).ok_or_else(|| format!("'{text}' is not a date as ISO 8601 writes them"))
        }
        [text, pattern, ..] => {
            let mut cursor = Cursor(text.text());
            let moment = context.date_pattern(pattern.text())?.read(&mut cursor, zone).filter(|_| cursor.0.is_empty());
            // A zone that is an argument gives only its offset.
            let moment = match arguments.get(2) {
                Some(_) => moment.and_then(|moment| Moment::new(moment.millis(), zone.at(moment.millis())?.offset())),
                None => moment,
            };
            moment.ok_or_else(|| format!("'{text}' is not a date of the pattern '{pattern}'"))
        }
        _ => {
            zone.at(arguments[0].long()).ok_or_else(|| format!("{} milliseconds are too many for a date", arguments[0]))
        }
    };
    moment.map(Value::from)
}

/// Its options are the pattern to write; or the pattern to read, that to write, and perhaps a time zone.
fn extract_date(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    const OF_LOGS: &str = "dd/MMM/yyyy:HH:mm:ss Z";
    const JAVA_ZONES: [(&str, &str); 5] = [
        ("PST", "America/Los_Angeles"),
        ("CST", "America/Chicago"),
        ("IST", "Asia/Kolkata"),
        ("JST", "Asia/Tokyo"),
        ("AET", "Australia/Sydney"),
    ];
    let (read, written, zone) = match &context.call.options[..] {
        [] => (OF_LOGS, "yyyy-MM-dd", None),
        [written] => (OF_LOGS, &written[..], None),
        [read, written, zone @ ..] => (&read[..], &written[..], zone.first()),
    };
    let zone = zone.map_or(Ok(Zone::default()), |name| {
        let name = JAVA_ZONES.iter().find(|(short, _)| short == name).map_or(&name[..], |(_, long)| long);
        name.strip_prefix("GMT").filter(|rest| !rest.is_empty()).unwrap_or(name).parse()
    })?;
    match context
        .date_pattern(read)?
        .read(&mut Cursor(arguments[0].text()), zone)
        .and_then(|moment| zone.at(moment.millis()))
    {
        Some(moment) => Ok(context.date_pattern(written)?.format(moment).into()),
        None => Ok(context.caster.discard(&arguments[0])),
    }
}
