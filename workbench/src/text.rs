//! Numbers, values and columns for people to read.

use itertools::Itertools;

/// A table of more columns than this is not shown in its own order.
pub(crate) const WIDE: usize = 12;

/// `12,345`.
pub fn number(number: impl Into<u128>) -> String {
    let mut digits = number.into().to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// `1 row`, or `12,345 rows`.
pub fn count(count: usize, one: &str, many: &str) -> String {
    format!("{} {}", number(count as u64), if count == 1 { one } else { many })
}

/// Short, but never so rounded that a doubt looks like a certainty.
pub fn score(score: f64) -> String {
    match score {
        _ if score > 0.9999 && score < 1.0 => "over 0.9999".to_owned(),
        _ if score > 0.0 && score < 0.0001 => "under 0.0001".to_owned(),
        _ => ((score * 1e4).round() / 1e4).to_string(),
    }
}

/// On one line of `most` characters at most. A control character must not drive a terminal.
pub fn clipped(text: &str, most: usize) -> String {
    let is_long = text.chars().nth(most).is_some();
    let kept =
        text.chars().take(most - usize::from(is_long)).map(|letter| if letter.is_control() { ' ' } else { letter });
    kept.chain(is_long.then_some('…')).collect()
}

/// Values to be read side by side. Where any is longer than `most`, what they share is left out around what differs.
pub fn contrasted(values: &[&str], most: usize) -> Vec<String> {
    const CONTEXT: usize = 10;
    const MOST_DIFFERING: usize = 300;
    if values.iter().all_equal() || values.iter().all(|value| value.chars().nth(most).is_none()) {
        return values.iter().map(|value| clipped(value, most)).collect();
    }
    let letters = values.iter().map(|value| value.chars().collect_vec()).collect_vec();
    let shortest = letters.iter().map(Vec::len).min().unwrap_or(0);
    let start = (0..shortest).take_while(|&place| letters.iter().map(|text| text[place]).all_equal()).count();
    let end = (1..=shortest - start)
        .take_while(|&back| letters.iter().map(|text| text[text.len() - back]).all_equal())
        .count();
    let shortened = |own: &Vec<char>| {
        // The first and the last difference, and between those each word that another value lacks.
        let mut differences = vec![start..start, own.len() - end..own.len() - end];
        let mut next = 0;
        for word in own.split(|letter| letter.is_whitespace()) {
            let (place, text) = (next.max(start)..(next + word.len()).min(own.len() - end), String::from_iter(word));
            differences
                .extend((!place.is_empty() && values.iter().any(|value| !value.contains(&text))).then_some(place));
            next += word.len() + 1;
        }
        let mut is_kept = vec![false; own.len()];
        for place in differences {
            is_kept[place.start.saturating_sub(CONTEXT)..own.len().min(place.end + CONTEXT)].fill(true);
        }
        let shown = own.iter().zip(is_kept).map(|(&letter, is_kept)| if is_kept { letter } else { '…' });
        clipped(&shown.dedup_by(|a, b| *a == '…' && *b == '…').collect::<String>(), MOST_DIFFERING)
    };
    letters.iter().map(shortened).collect()
}

/// In a wide table, moves the columns that tell few records apart, such as flags, to the end. `counts` gives how many
/// values a column has, and how many distinct ones.
pub fn distinctive_first<T>(columns: &mut [T], counts: impl Fn(&T) -> (usize, usize)) {
    const FEW_VALUES: usize = 12;
    if columns.len() > WIDE {
        columns.sort_by_cached_key(|column| {
            let (filled, distinct) = counts(column);
            (distinct <= FEW_VALUES && 2 * distinct <= filled).then_some(std::cmp::Reverse(distinct))
        });
    }
}

/// A record's values, as much of them as fits a line.
pub fn gist<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    clipped(&values.into_iter().take(40).join(" | "), 100)
}

/// Lines whose cells are padded to the width of their columns.
pub fn aligned(indent: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = rows.into_iter().collect_vec();
    // A last cell pushes nothing aside.
    let width = |column: usize| {
        rows.iter().filter(|row| column + 1 < row.len()).map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let widths = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect_vec();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).filter(|(cell, width)| !cell.is_empty() || **width > 0);
        let cells = cells.map(|(cell, width)| format!("{cell:width$}")).join("  ").replace(char::is_control, " ");
        format!("{:indent$}{}\n", "", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
