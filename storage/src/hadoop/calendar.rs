//! Java counts the days before October 1582 by the Julian calendar, and Arrow by the Gregorian one.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};
use hil_columns::Loaded;

use super::leaves;
use crate::Typed;

pub const DAY_MICROS: i64 = 86_400_000_000;

/// 15 October 1582, in days since 1970.
pub const FIRST_GREGORIAN_DAY: i64 = -141_427;

/// With the dates that Java showed.
pub fn from_julian(rows: Typed) -> Typed {
    leaves::map_rows(rows, shown)
}

/// As [`from_julian`], for an array that holds no others.
pub fn shown(values: ArrayRef, data_type: &DataType) -> Loaded<ArrayRef> {
    Ok(match data_type {
        DataType::Date32 => {
            let day = |day: i32| day.saturating_sub(julian_lead(day.into()) as i32);
            Arc::new(values.as_primitive::<Date32Type>().unary::<_, Date32Type>(day))
        }
        DataType::Timestamp(TimeUnit::Microsecond, zone) => {
            let time = |micros: i64| micros.saturating_sub(julian_lead(micros.div_euclid(DAY_MICROS)) * DAY_MICROS);
            let times = values.as_primitive::<TimestampMicrosecondType>().unary::<_, TimestampMicrosecondType>(time);
            Arc::new(times.with_timezone_opt(zone.clone()))
        }
        _ => values,
    })
}

/// By how many days the Gregorian date of a day is ahead of its Julian one, until the change of October 1582.
fn julian_lead(day: i64) -> i64 {
    const MARCH_OF_YEAR_0: i64 = -719_470;
    if day < FIRST_GREGORIAN_DAY { lead_in((4 * (day - MARCH_OF_YEAR_0) + 3).div_euclid(1461)) } else { 0 }
}

/// In the twelve months from March of `year`.
fn lead_in(year: i64) -> i64 {
    year.div_euclid(100) - year.div_euclid(400) - 2
}

/// The day that Java shows with the Gregorian date of `day`. `None` for the ten dates that the change skipped.
pub fn to_julian(day: i64) -> Option<i64> {
    use chrono::{Datelike, NaiveDate};

    if day >= FIRST_GREGORIAN_DAY {
        return Some(day);
    }
    let date = NaiveDate::from_epoch_days(i32::try_from(day).ok()?)?;
    let julian = day + lead_in(i64::from(date.year()) - i64::from(date.month() < 3));
    (julian < FIRST_GREGORIAN_DAY).then_some(julian)
}
