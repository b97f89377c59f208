//! Numbers, values and columns for people to read.

use itertools::Itertools;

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
    let kept = text.chars().take(most - usize::from(is_long)).map(|own| if own.is_control() { ' ' } else { own });
    kept.chain(is_long.then_some('…')).collect()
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
