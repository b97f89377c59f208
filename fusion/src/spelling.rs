//! How two spellings of a value relate, and which is better written.

use itertools::Itertools;

/// Longer texts are not compared letter by letter.
const MOST_BYTES: usize = 200;

/// One slip of the hand; in a long text two, if its digits agree. Texts of one or two characters are all different.
pub(crate) fn is_typo(a: &str, b: &str) -> bool {
    let shorter = a.chars().count().min(b.chars().count());
    let digits = |text| str::chars(text).filter(char::is_ascii_digit);
    let most = if shorter >= 12 && digits(a).eq(digits(b)) { 2 } else { 1 };
    if shorter < 3 || a.len().max(b.len()) > MOST_BYTES {
        return false;
    }
    let (left, right) = differing(a, b);
    left.chars().count().abs_diff(right.chars().count()) <= most
        && strsim::osa_distance(left, right) <= most
        && marks(a) == marks(b)
}

/// Without their common start and end, which no edit needs to touch.
fn differing<'a>(a: &'a str, b: &'a str) -> (&'a str, &'a str) {
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(x, y)| x == y).map(|(x, _)| x.len_utf8()).sum()
    };
    let start = common(&mut a.chars().zip(b.chars()));
    let (a, b) = (&a[start..], &b[start..]);
    let end = common(&mut a.chars().rev().zip(b.chars().rev()));
    (&a[..a.len() - end], &b[..b.len() - end])
}

/// The characters, sorted, of the short numbers and letters among several words, as in "Apt 9" or "Grade II".
fn marks(text: &str) -> Vec<char> {
    let is_mark = |word: &&str| {
        let is_numeral = word.chars().all(|letter| "ivx".contains(letter))
            || word.contains(|character: char| character.is_ascii_digit());
        word.len() < text.len() && (word.len() == 1 || word.len() <= 4 && is_numeral)
    };
    text.split(' ').filter(is_mark).flat_map(str::chars).sorted_unstable().collect()
}

/// Whether the words of `short` are among those of `long`, in order, each whole or abbreviated.
pub(crate) fn is_short_for(short: &str, long: &str) -> bool {
    let mut words = long.split(' ');
    short.len() < long.len()
        && long.len() <= MOST_BYTES
        && short.split(' ').all(|word| words.any(|full| word == full || abbreviates(word, full)))
}

/// As `j` does `john`, and `wm` does `william`. A number is never short for another.
fn abbreviates(word: &str, full: &str) -> bool {
    let mut letters = full.chars();
    let is_contraction = word.len() <= 4
        && 2 * word.len() <= full.len() + 1
        && word.chars().next() == full.chars().next()
        && !word.chars().skip(1).any(|letter| "aeiou".contains(letter))
        && word.chars().all(|letter| letters.contains(&letter));
    full.chars().all(char::is_alphabetic) && (full.starts_with(word) || is_contraction)
}

/// Greater is better: ordinary case, then accents, then in full, then with its spaces and punctuation.
pub(crate) fn quality(text: &str) -> impl Ord + use<> {
    let count = |holds: fn(char) -> bool| text.chars().filter(|&character| holds(character)).count();
    let (capitals, small) = (count(char::is_uppercase), count(char::is_lowercase));
    let is_shouted = |word: &&str| word.chars().count() >= 4 && word.chars().all(char::is_uppercase);
    let has_words = text.split(' ').any(|word| word.len() >= 2 && word.chars().all(char::is_alphabetic));
    let case = match (capitals, small) {
        (0, _) if text.contains('@') || text.contains("://") || text.starts_with("www.") => 4,
        (0, _) => 0,
        (_, 0) if has_words || text.contains('@') => 1,
        _ if text.split(' ').any(|word| is_shouted(&word)) => 2,
        _ => 3,
    };
    let is_tidy = text == text.trim() && !text.contains("  ");
    let accents = count(|character| character.is_alphabetic() && !character.is_ascii());
    (case, accents, count(char::is_alphanumeric), is_tidy, text.len(), capitals)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_is_one_slip_or_two_in_a_long_text() {
        assert!(
            is_typo("susan", "suasn")
                && is_typo("2025550143", "2025550148")
                && is_typo("51 larch rd brayfield", "51 lrach rd brayfeld")
        );
        assert!(
            !is_typo("al", "ed") && !is_typo("smith", "smythe") && !is_typo("12 orchard close", "34 orchard close")
        );
    }

    #[test]
    fn another_number_is_no_typo_unless_its_digits_are_swapped() {
        assert!(
            !is_typo("12 main st", "14 main st")
                && !is_typo("engineer i", "engineer ii")
                && is_typo("12 main st", "21 main st")
        );
    }

    #[test]
    fn short_forms_keep_their_numbers() {
        assert!(
            is_short_for("j smith", "john a smith")
                && is_short_for("wm", "william")
                && is_short_for("12 elm st", "12 elm st unit 4")
        );
        assert!(!is_short_for("1 elm st", "12 elm st") && !is_short_for("mia", "maria") && !is_short_for("ann", "ann"));
    }

    #[test]
    fn spellings_from_the_worst_to_the_best() {
        for spellings in [
            &["jose garcia", "JOSE GARCIA", "Jose GARCIA", "Jose  Garcia", "Jose Garcia", "José García"][..],
            &["Mcdonald", "McDonald"],
            &["7 Mill St", "7 Mill Street"],
            &["ls14ab", "LS14AB", "LS1 4AB"],
            &["ADA@EXAMPLE.ORG", "Ada@example.org", "ada@example.org"],
        ] {
            assert!(
                spellings.iter().tuple_windows().all(|(worse, better)| quality(worse) < quality(better)),
                "{spellings:?}"
            );
        }
    }
}
