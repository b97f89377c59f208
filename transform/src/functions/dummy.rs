//! What people type to get past a form.

use hil_matcher::text::normalize;
use itertools::Itertools;

use super::Shape::{Bool, Text};
use super::{Builtin, builtin};

pub(super) const FUNCTIONS: &[Builtin] = &[builtin(&["is_dummy"], &[Text], Bool, |args| {
    let (text, mut words) = (args.text(0), String::new());
    Ok(args.truths(|row| text(row).map(|text| is_dummy(text, &mut words))))
})];

const KEYBOARD: [&str; 5] = ["qwertyuiop", "qwertzuiop", "azertyuiop", "asdfghjkl", "zxcvbnm"];

fn is_dummy_word(word: &str) -> bool {
    let is_typed = |keys: &str| {
        let has_them = |row: &&str| {
            row.as_bytes().windows(keys.len()).any(|run| run[0] == keys.as_bytes()[0] && run == keys.as_bytes())
        };
        keys.len() >= 4 && KEYBOARD.iter().any(has_them)
    };
    match word {
        "test" | "testing" | "dummy" | "fake" | "unknown" | "tbd" | "tba" | "tbc" | "undefined" | "blah" | "x"
        | "xx" | "asd" | "sdf" | "qwe" => true,
        _ if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) => false,
        _ => {
            word != "iii" && word.bytes().all_equal()
                || is_typed(word)
                || word.starts_with("asdf")
                || word.starts_with("qwerty")
        }
    }
}

/// One digit over and over, or counting.
fn is_dummy_number(digits: &[u8]) -> bool {
    let counts_by = |step: u8| digits.iter().tuple_windows().all(|(a, b)| (a - b'0' + step) % 10 == b - b'0');
    digits.len() >= 4 && digits.iter().rev().take(7).all_equal() || digits.len() >= 5 && (counts_by(1) || counts_by(9))
}

fn is_dummy_email(mailbox: &str, domain: &str) -> bool {
    let says_none = |part: &str| {
        let mut part = part.to_lowercase();
        part.retain(|character| !matches!(character, '.' | '-' | '_'));
        matches!(
            &*part,
            "none" | "no" | "na" | "null" | "noemail" | "nomail" | "noone" | "nobody" | "nothing" | "nowhere"
        ) || is_dummy_word(&part)
    };
    let name = domain.split('.').next().unwrap_or_default();
    // The domains that are kept for tests and examples are in real use as such.
    says_none(mailbox)
        || says_none(name) && (name.len() > 4 || name.eq_ignore_ascii_case("none"))
        || mailbox.len() == 1 && name.len() == 1
}

/// `words` is scratch space. "None" is not one, since it can be a real answer.
pub fn is_dummy(text: &str, words: &mut String) -> bool {
    if let Some((mailbox, domain)) = text.trim().split_once('@') {
        return is_dummy_email(mailbox, domain);
    }
    words.clear();
    normalize(text, words);
    if words.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ') {
        words.retain(|character| character != ' ');
        return words.is_empty() || is_dummy_number(words.as_bytes());
    }
    let is_filler = |word: &str| {
        matches!(word, "st" | "street" | "rd" | "road" | "name" | "user")
            || word.bytes().all(|byte| byte.is_ascii_digit())
    };
    matches!(
        words.as_str(),
        "n a"
            | "no address"
            | "no email"
            | "no phone"
            | "no name"
            | "not known"
            | "not given"
            | "not provided"
            | "do not use"
            | "returned mail"
            | "return to sender"
            | "gone away"
            | "address unknown"
    ) || words.split_ascii_whitespace().all(|word| is_dummy_word(word) || is_filler(word))
        && words.split_ascii_whitespace().any(is_dummy_word)
}

#[cfg(test)]
mod tests {
    use super::is_dummy;

    #[test]
    fn dummies_are_told_from_odd_but_real_values() {
        for text in [
            "asdf",
            "ASDFASDF",
            ".",
            "xxx",
            "Test Test",
            "123 Fake St",
            "none@none.com",
            "no.email@acme.com",
            "a@b.co",
            "555-555-5555",
            "+1 (202) 000-0000",
            "1234567890",
            "N/A",
        ] {
            assert!(is_dummy(text, &mut String::new()), "{text}");
        }
        for text in [
            "none",
            "Testa",
            "12 Test Valley Road",
            "Li",
            "Malcolm X",
            "Ada Quill III",
            "ada@example.com",
            "202-555-0143",
            "1",
            "10000",
        ] {
            assert!(!is_dummy(text, &mut String::new()), "{text}");
        }
    }
}
