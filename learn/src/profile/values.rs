//! The distinct values of a column's sample, without the placeholders among them.

use std::cmp::Reverse;

use chrono::Datelike;
use hil_matcher::text::normalize;
use hil_transform::read_date;
use itertools::Itertools;

/// Normalized. The short ones are also somebody's name or code, and count only in a column that is not of those.
const NO_VALUE: &str = "n a,unknown,not known,not available,not applicable,not given,not provided,not specified,\
                        not stated,not supplied,not set,unspecified,missing,undefined,no data,no name,no email,no phone,\
                        tbd,tba,unbekannt,keine angabe,inconnu,non renseigne,desconocido,null,none,nan";
/// What systems put for a date that they lack. The second of January is the first, counted as spreadsheets do.
const DUMMY_DATES: [&str; 11] = [
    "19000101", "01011900", "19000102", "18991230", "30121899", "00010101", "99991231", "31129999", "00011900",
    "01001900", "19000100",
];

pub(crate) struct Value {
    pub written: String,
    pub normalized: String,
    pub count: usize,
}

pub(crate) struct Values {
    /// The commonest first.
    pub distinct: Vec<Value>,
    /// In lower case and trimmed.
    pub placeholders: Vec<String>,
    pub filled: usize,
}

impl Values {
    /// Where values are `names`, a rare `Null` or `Nan` is one.
    pub fn new<'a>(cells: impl Iterator<Item = &'a str>, names: bool) -> Self {
        let counts =
            cells.map(str::trim).counts().into_iter().sorted_unstable_by_key(|&(text, count)| (Reverse(count), text));
        let distinct = counts.map(|(written, count)| Value::new(written, count)).collect_vec();
        let filled: usize = distinct.iter().map(|value| value.count).sum();
        // Among codes of two letters, NA is Namibia or North America.
        let has_codes = distinct.iter().all(|value| value.written.len() <= 2);
        let is_placeholder = |value: &&Value| {
            let is_short_word = value.normalized.len() <= 4 && !value.normalized.contains(' ');
            let says_none = value.says_none() || value.written == "NA" && !has_codes;
            says_none && !(names && is_short_word && value.count * 100 < filled.max(200)) || value.is_filler()
        };
        let placeholders =
            distinct.iter().filter(is_placeholder).map(|value| value.written.to_lowercase()).unique().collect_vec();
        let mut distinct = distinct;
        distinct.retain(|value| placeholders.is_empty() || !placeholders.contains(&value.written.to_lowercase()));
        Self { filled: distinct.iter().map(|value| value.count).sum(), distinct, placeholders }
    }

    pub fn mean(&self, of: impl Fn(&Value) -> f64) -> f64 {
        self.distinct.iter().map(|value| of(value) * value.count as f64).sum::<f64>() / self.filled.max(1) as f64
    }

    pub fn share(&self, holds: impl Fn(&Value) -> bool) -> f64 {
        self.mean(|value| f64::from(holds(value)))
    }

    /// A mean that the odd cell with a whole document in it does not move.
    fn usual(&self, size: impl Fn(&Value) -> usize) -> f64 {
        let sizes = self.distinct.iter().flat_map(|value| std::iter::repeat_n(size(value), value.count));
        let sizes = sizes.sorted_unstable().collect_vec();
        let most = sizes.get(self.filled.saturating_sub(1) * 19 / 20).map_or(0, |large| 5 * large);
        sizes.iter().map(|&size| size.min(most)).sum::<usize>() as f64 / self.filled.max(1) as f64
    }

    pub fn words(&self) -> f64 {
        self.usual(|value| value.words().count())
    }

    pub fn length(&self) -> f64 {
        self.usual(|value| value.normalized.len())
    }

    /// The chance that two different cells hold the same value.
    pub fn agreement(&self) -> f64 {
        let pairs = |count: usize| (count * count.saturating_sub(1)) as f64;
        self.distinct.iter().map(|value| pairs(value.count)).sum::<f64>() / pairs(self.filled).max(1.0)
    }
}

pub(crate) fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

impl Value {
    fn new(written: &str, count: usize) -> Self {
        let mut normalized = String::new();
        // A date that went through a type with a time, as in pandas, is still that date.
        let date = ["T00:00:00", " 00:00:00"].into_iter().find_map(|midnight| written.strip_suffix(midnight));
        normalize(date.unwrap_or(written), &mut normalized);
        Self { written: written.to_owned(), normalized, count }
    }

    fn says_none(&self) -> bool {
        NO_VALUE.split(',').contains(&self.normalized.as_str())
    }

    fn is_filler(&self) -> bool {
        let bare = self.normalized.replace(' ', "");
        let is_all = |filler: char| bare.chars().all(|character| character == filler);
        bare.is_empty()
            || bare.len() >= 6 && ['0', '9', 'x'].into_iter().any(is_all)
            || DUMMY_DATES.contains(&bare.as_str())
            || self.written == "1/0/1900"
            || self.is_dummy_date()
    }

    /// In any spelling.
    fn is_dummy_date(&self) -> bool {
        let date = ["1900", "1899", "0001", "9999"]
            .iter()
            .any(|year| self.written.contains(year))
            .then(|| read_date(&self.written));
        date.flatten().is_some_and(|date| {
            DUMMY_DATES.contains(&format!("{:04}{:02}{:02}", date.year(), date.month(), date.day()).as_str())
        })
    }

    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.normalized.split(' ')
    }

    pub fn digits(&self) -> usize {
        count_digits(&self.written)
    }

    /// Whether its letters are Latin, if it has any.
    pub fn is_latin(&self) -> Option<bool> {
        self.normalized.chars().find(|c| c.is_alphabetic()).map(|letter| letter <= '\u{24f}')
    }

    pub fn letters(&self) -> usize {
        self.normalized.chars().filter(|c| c.is_alphabetic()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_known_words_and_never_merely_common() {
        let phones = (0..100).map(|number| format!("555-01{number:02}")).collect_vec();
        let cells = phones.iter().map(String::as_str).chain(["555-1234"; 25]).chain(["N/A", "000-000-0000", "?"]);
        assert_eq!(Values::new(cells, false).placeholders, ["000-000-0000", "?", "n/a"]);
        assert_eq!(Values::new(["1900-01-01T00:00:00"].into_iter(), false).placeholders.len(), 1);
        assert_eq!(Values::new(["[not provided]", "(Not Set)", "Quill"].into_iter(), true).filled, 1);
        assert!(Values::new(["Null", "Quill", "Ostrow"].into_iter(), true).placeholders.is_empty());
        assert!(Values::new(["Leeds"; 50].into_iter().chain(["York"]), false).placeholders.is_empty());
        assert!(Values::new(["NA", "ZA"].into_iter(), false).placeholders.is_empty());
    }

    #[test]
    fn one_huge_cell_does_not_change_the_usual_size() {
        let document = "word ".repeat(10_000);
        let values = Values::new(["Quill"; 99].into_iter().chain([document.as_str()]), true);
        assert_eq!((values.words(), values.length()), (1.04, 5.2));
    }
}
