//! Functions on dates and timestamps.

use std::fmt::Write;

use arrow::array::ArrayRef;
use chrono::format::{Item, StrftimeItems};
use chrono::{Datelike, NaiveDateTime, Timelike};
use hil_lang::Diagnostic;

use super::Shape::{Bool, Int, Text, Timestamp};
use super::{Arguments, Builtin, builtin};
use crate::failure::Result;
use crate::reading::date::from_serial;
use crate::reading::profile::read_date;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["year"], &[Timestamp], Int, |args| part(args, |moment| moment.year().into())),
    builtin(&["month"], &[Timestamp], Int, |args| part(args, |moment| moment.month().into())),
    builtin(&["day"], &[Timestamp], Int, |args| part(args, |moment| moment.day().into())),
    builtin(&["weekday"], &[Timestamp], Int, |args| part(args, |moment| moment.weekday().number_from_monday().into())),
    builtin(&["hour"], &[Timestamp], Int, |args| part(args, |moment| moment.hour().into())),
    builtin(&["minute"], &[Timestamp], Int, |args| part(args, |moment| moment.minute().into())),
    builtin(&["years_apart"], &[Timestamp, Timestamp], Int, |args| {
        let (a, b) = (args.moment(0), args.moment(1));
        Ok(args.ints(|row| {
            a(row).zip(b(row)).and_then(|(a, b)| a.max(b).date().years_since(a.min(b).date())).map(i64::from)
        }))
    }),
    builtin(&["is_date"], &[Text], Bool, |args| {
        let text = args.text(0);
        Ok(args.truths(|row| Some(read_date(text(row)?).is_some())))
    }),
    builtin(&["is_estimated_date"], &[Text], Bool, |args| {
        let text = args.text(0);
        Ok(args.truths(|row| Some(read_date(text(row)?).is_some_and(|date| date.ordinal() == 1))))
    }),
    builtin(&["from_excel_date"], &[Text], Text, |args| {
        Ok(args.map_text(|text, out| out.push_str(from_serial(text).as_deref().unwrap_or(text))))
    }),
    builtin(&["format_date", "strftime"], &[Timestamp, Text], Text, |args| {
        let (moment, format) = (args.moment(0), args.text(1));
        (0..args.arrays[1].len()).filter_map(format).try_for_each(check_format)?;
        Ok(args.texts(|row, out| write!(out, "{}", moment(row)?.and_utc().format(format(row)?)).ok()))
    }),
];

fn part(args: &Arguments, of: fn(NaiveDateTime) -> i64) -> Result<ArrayRef> {
    let moment = args.moment(0);
    Ok(args.ints(|row| moment(row).map(of)))
}

pub fn check_format(format: &str) -> Result<()> {
    if !format.contains('%') || StrftimeItems::new(format).any(|item| item == Item::Error) {
        return Err(Diagnostic::error(format!("'{format}' is not a date format"))
            .hint("one looks like '%d/%m/%Y' or '%Y-%m-%d %H:%M'")
            .into());
    }
    Ok(())
}
