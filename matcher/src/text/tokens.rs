//! Words and character n-grams.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Calls `each` with every lower-cased run of letters and digits.
pub fn tokens(text: &str, mut each: impl FnMut(&str)) {
    // What has been normalized is the usual case.
    if text.bytes().all(|byte| byte == b' ' || byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return text.split_ascii_whitespace().for_each(each);
    }
    let lower = if text.is_ascii() { text.to_ascii_lowercase() } else { text.to_lowercase().nfc().collect() };
    // Indic vowel signs and viramas are marks, and belong to their word.
    let breaks = |c: char| !(c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c));
    lower.split(breaks).filter(|token| !token.is_empty()).for_each(&mut each);
}

/// How often each text occurs.
pub fn counts<'a>(texts: impl Iterator<Item = &'a str>) -> foldhash::HashMap<&'a str, usize> {
    let mut counts = foldhash::HashMap::default();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts
}

/// Calls `each` with every run of `n` characters; a shorter text is its own only n-gram.
#[inline]
pub fn ngrams(text: &str, n: usize, mut each: impl FnMut(&str)) {
    if text.is_ascii() && (1..=text.len()).contains(&n) {
        return (0..=text.len() - n).for_each(|start| each(&text[start..start + n]));
    }
    let starts = || text.char_indices().map(|(start, _)| start);
    let ends = starts().skip(n).chain([text.len()]);
    starts().zip(ends).for_each(|(start, end)| each(&text[start..end]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_runs_of_letters_and_digits_in_any_script() {
        let mut found = Vec::new();
        tokens("Unit 7-B, ИВАН हिन्दी Jose\u{301}", |token| found.push(token.to_owned()));
        assert_eq!(found, ["unit", "7", "b", "иван", "हिन्दी", "josé"]);
    }

    #[test]
    fn ngrams_count_characters() {
        let grams = |text, n| {
            let mut found = Vec::new();
            ngrams(text, n, |gram| found.push(gram.to_owned()));
            found
        };
        assert_eq!(grams("müll", 2), ["mü", "ül", "ll"]);
        assert_eq!(grams("ab", 3), ["ab"]);
        assert!(grams("", 3).is_empty());
    }
}
