//! Folding away what does not tell two names apart.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Appends `text` in lower case, without accents, and with single spaces in place of punctuation.
///
/// Apostrophes vanish, so that `O'Dowd` is `ODowd`. Every script is kept.
pub fn normalize(text: &str, out: &mut String) {
    if text.is_ascii() {
        return push_ascii_words(text, out);
    }
    let mut folded = String::with_capacity(text.len());
    // The acute accent, typed as an apostrophe, would otherwise decompose into a space.
    for character in text.chars().filter(|&c| c != '´').nfkd().flat_map(char::to_lowercase) {
        match character {
            'ß' | 'æ' | 'œ' | 'ø' | 'đ' | 'ð' | 'þ' | 'ł' | 'ħ' | 'ı' => {
                folded.push_str(any_ascii::any_ascii_char(character));
            }
            'ς' => folded.push('σ'),
            _ if is_accent(character) => {}
            _ => folded.push(character),
        }
    }
    push_words(folded.nfc(), out);
}

/// Marks that writers leave out at will, and invisible characters. The marks of Indic scripts, Thai and kana
/// change the word, and stay.
fn is_accent(character: char) -> bool {
    matches!(character,
        '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' | '\u{640}'
        | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

/// As [`push_words`], by a table and with few branches.
fn push_ascii_words(text: &str, out: &mut String) {
    const DROPPED: u8 = 0;
    const FOLDED: [u8; 128] = {
        let (mut table, mut byte) = ([b' '; 128], 0_u8);
        while byte < 128 {
            if byte.is_ascii_alphanumeric() {
                table[byte as usize] = byte.to_ascii_lowercase();
            }
            byte += 1;
        }
        (table[b'\'' as usize], table[b'`' as usize]) = (DROPPED, DROPPED);
        table
    };
    let (start, mut last) = (out.len(), b' ');
    out.reserve(text.len());
    for folded in text.bytes().map(|byte| FOLDED[usize::from(byte & 0x7f)]) {
        if folded != DROPPED && (folded != b' ' || last != b' ') {
            out.push(char::from(folded & 0x7f));
            last = folded;
        }
    }
    if last == b' ' && out.len() > start {
        out.pop();
    }
}

fn push_words(characters: impl Iterator<Item = char>, out: &mut String) {
    let start = out.len();
    let mut gap = false;
    for character in characters {
        if matches!(character, '\'' | '’' | '‘' | 'ʼ' | '`') {
            continue;
        }
        if character.is_alphanumeric() || !character.is_ascii() && is_combining_mark(character) {
            if gap && out.len() > start {
                out.push(' ');
            }
            out.push(character);
            gap = false;
        } else {
            gap = true;
        }
    }
}

/// Appends the nearest ASCII spelling of `text`.
pub fn transliterate(text: &str, out: &mut String) {
    out.extend(text.chars().map(any_ascii::any_ascii_char));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn ascii_is_folded_as_any_text_is(text in "([ '`aZ1]|[\\x00-\\x7f]){0,12}", before in "[a ]?") {
            let (mut quick, mut general) = (before.clone(), before);
            push_ascii_words(&text, &mut quick);
            push_words(text.to_lowercase().chars(), &mut general);
            prop_assert_eq!(quick, general);
        }
    }

    #[test]
    fn folds_case_accents_and_punctuation_but_keeps_scripts() {
        for (text, expected) in [
            ("  José-María  NÚÑEZ. ", "jose maria nunez"),
            ("O’Dowd", "odowd"),
            ("O´Dowd", "odowd"),
            ("Weiß\u{a0}Søn", "weiss son"),
            ("김민준.", "김민준"),
            ("ＡＢＣ", "abc"),
            ("ガス", "ガス"),
            ("हिन्दी", "हिन्दी"),
            ("---", ""),
        ] {
            let mut out = String::new();
            normalize(text, &mut out);
            assert_eq!(out, expected);
        }
    }
}
