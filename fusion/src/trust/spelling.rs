//! Reading a claim for what it says, so that `7:10 p.m.` and `19:10` are one.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a tested constant")
}

static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[^0-9:])([0-9]{1,2}):([0-5][0-9])(:[0-5][0-9])?\s*(?:([ap])(?:\.?\s?m|\b))?"));

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let (sign, currency) = (r"([-+−]?)\s*", r"(?:[$€£¥]\s*)?");
    let digits = r"([1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]{0,14}|0|)(\.[0-9]+)?";
    pattern(&format!(r"^{currency}{sign}{currency}{digits}\s*(k|m|mil|million|b|bn|bil|billion)?\s*[%$€£¥]?$"))
});

static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern("[a-z]+|[0-9]+"));

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Speller {
    /// Whether the column holds times of day, so that a date beside one is only decoration.
    times_of_day: bool,
}

impl Speller {
    pub fn for_column<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let (mut all, mut bare_times) = (0, 0);
        for value in values {
            all += 1;
            let clock = if value.contains(':') { CLOCK.find(value) } else { None };
            let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
            bare_times +=
                usize::from(clock.is_some_and(|clock| clock.start() == 0 && !has_digit(&value[clock.end()..])));
        }
        Self { times_of_day: bare_times * 10 >= all }
    }

    /// A text that is equal for two spellings of one value.
    pub fn meaning(self, text: &str) -> String {
        let text = text.trim().to_lowercase();
        let time = || self.times_of_day.then(|| time_of_day(&text)).flatten();
        time().or_else(|| amount(&text)).or_else(|| words(&text)).unwrap_or(text)
    }
}

fn time_of_day(text: &str) -> Option<String> {
    let parts = CLOCK.captures(text)?;
    let hour: u32 = parts[1].parse().ok()?;
    let hour = match parts.get(4).map(|half| half.as_str()) {
        Some("a") if hour <= 12 => hour % 12,
        Some("p") => hour % 12 + 12,
        _ => hour,
    };
    let seconds = parts.get(3).map(|seconds| seconds.as_str()).filter(|&seconds| seconds != ":00");
    Some(format!("{hour}:{}{}", &parts[2], seconds.unwrap_or_default()))
}

fn amount(text: &str) -> Option<String> {
    let parts = AMOUNT.captures(text)?;
    let part = |group| parts.get(group).map_or("", |part| part.as_str());
    let sign = if matches!(part(1), "" | "+") { "" } else { "-" };
    let exponent = ["k", "m", "b"].iter().position(|scale| part(4).starts_with(scale)).map_or(0, |place| 3 * place + 3);
    let amount: f64 = format!("{sign}{}{}e{exponent}", part(2).replace(',', ""), part(3)).parse().ok()?;
    Some(format!("={}", amount + 0.0))
}

/// Words in any order, and numbers in theirs. Beside two words or more, a single letter is an initial, and goes.
fn words(text: &str) -> Option<String> {
    let text = any_ascii::any_ascii(text).to_ascii_lowercase().replace('\'', "");
    let pieces = PIECE.find_iter(&text).map(|piece| piece.as_str());
    let (numbers, mut words): (Vec<_>, Vec<_>) =
        pieces.partition(|piece| piece.starts_with(|c: char| c.is_ascii_digit()));
    if numbers.is_empty() && words.iter().filter(|word| word.len() > 1).count() >= 2 {
        words.retain(|&word| word.len() > 1 && word != "and");
    }
    let meaning = words.into_iter().sorted_unstable().dedup().chain(numbers).join(" ");
    (!meaning.is_empty()).then_some(meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(column: &[&str]) -> bool {
        let speller = Speller::for_column(column.iter().copied());
        column.iter().map(|text| speller.meaning(text)).all_equal()
    }

    #[test]
    fn spellings_of_one_value_are_one() {
        assert!(same(&["7:10 p.m.", "19:10", "7:10PM Dec 02", "12/02/2011 7:10 pm", "19:10:00"]));
        assert!(same(&["1,500,000", "$1.5M", "1500000.00", "+1.5 million"]));
        assert!(same(&["Quill, Ada J.; Ostrow, Ben", "BEN OSTROW and Ada Quill"]));
        assert!(same(&["B12", "b-12"]));
    }

    #[test]
    fn different_values_stay_apart() {
        for pair in [
            ["7:10 a.m.", "7:10 p.m."],
            ["-5", "5"],
            ["007", "7"],
            ["1/2", "2/1"],
            ["12 A Mill Lane", "12 B Mill Lane"],
        ] {
            assert!(!same(&pair), "{pair:?}");
        }
        assert!(!same(&["2020-01-01 10:00", "2020-01-02 10:00"]));
    }
}
