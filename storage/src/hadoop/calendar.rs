//! Java counts the days before October 1582 by the Julian calendar, and Arrow by the Gregorian one.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};
use itertools::Itertools;

use super::leaves;
use crate::held::Loaded;
use crate::{Result, Typed};

const DAY_MICROS: i64 = 86_400_000_000;

/// With the dates that Java showed.
pub fn from_julian(rows: Typed) -> Typed {
    let batch = |batch: RecordBatch| -> Result<RecordBatch> {
        let columns = batch.columns().iter().map(|values| leaves::map(values, values.data_type(), &mut shown));
        Ok(RecordBatch::try_new(batch.schema(), columns.try_collect()?)?)
    };
    Typed::new(rows.schema.clone(), rows.map(move |rows| batch(rows?)))
}

fn shown(values: ArrayRef, data_type: &DataType) -> Loaded<ArrayRef> {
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
    const FIRST_GREGORIAN_DAY: i64 = -141_427;
    const MARCH_OF_YEAR_0: i64 = -719_470;
    let year = (4 * (day - MARCH_OF_YEAR_0) + 3).div_euclid(1461);
    if day < FIRST_GREGORIAN_DAY { year.div_euclid(100) - year.div_euclid(400) - 2 } else { 0 }
}
