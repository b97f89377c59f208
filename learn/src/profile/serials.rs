//! Dates that a spreadsheet has left as counts of days.

use std::sync::Arc;

use arrow::array::{AsArray, StringViewArray};
use hil_columns::Chunk;
use hil_transform::{from_serial, read_date};

use super::hints::{Hint, words};
use crate::cells::Cells;

const DATE_WORDS: &str = "date dates dt datum fecha дата 日期 since joined at on seen";
const OTHER_WORDS: &str =
    "zip postcode postal code id no nr number weight amount count days year years month day place";

/// Nothing but its name tells such a column from one of postcodes or amounts.
pub(super) fn holds_serials(name: &str, sample: &StringViewArray) -> bool {
    let words = words(name);
    let has = |known: &str| words.iter().any(|word| known.split(' ').any(|known| known == word));
    if !(matches!(Hint::of(name), Some(Hint::Birth | Hint::Change)) || has(DATE_WORDS)) || has(OTHER_WORDS) {
        return false;
    }
    // Those from 1927 on have five digits, which no age, year or part of a date has.
    let is_serial =
        |text: &&str| from_serial(text).is_some() && text.trim().bytes().take_while(u8::is_ascii_digit).count() == 5;
    let cells = || sample.iter().flatten();
    let serials = cells().filter(is_serial).count();
    serials > 0 && 10 * (serials + cells().filter(|text| read_date(text).is_some()).count()) >= 7 * cells().count()
}

/// As `from_excel_date` gives them.
pub(super) fn as_dates(cells: &Cells) -> Cells {
    let date = |text: &str| from_serial(text).unwrap_or_else(|| text.to_owned());
    let dates = |chunk: Chunk| {
        Chunk::deferred(chunk.rows(), move || {
            Ok(Arc::new(chunk.load()?.as_string_view().iter().map(|text| text.map(date)).collect::<StringViewArray>()))
        })
    };
    Cells { chunks: cells.chunks.iter().cloned().map(dates).collect() }
}
