//! The fast measures against `strsim`.

use hil_matcher::measure::{Text, TextMeasure};
use hil_matcher::text::{Phonetic, normalize};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TEXT: &str = "[abc1]{0,8}|[a-d]{58,70}|[abé𠮷]{0,8}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn measures_equal_strsim_wherever_they_meet_the_cutoff(a in TEXT, b in TEXT, edits in 0..4, percent in 0..=100) {
        for (measure, expected) in [
            (TextMeasure::Levenshtein, strsim::levenshtein(&a, &b) as f64),
            (TextMeasure::DamerauLevenshtein, strsim::damerau_levenshtein(&a, &b) as f64),
            (TextMeasure::LevenshteinSimilarity, strsim::normalized_levenshtein(&a, &b)),
            (TextMeasure::Jaro, strsim::jaro(&a, &b)),
            (TextMeasure::JaroWinkler, strsim::jaro_winkler(&a, &b)),
        ] {
            let (a, b) = (Text::new(&a), Text::new(&b));
            prop_assert_eq!(measure.between(a, b), expected, "{:?}", measure);
            prop_assert_eq!(measure.between(b, a), expected, "{:?} is not symmetric", measure);
            let cutoff = if measure.is_distance() { f64::from(edits) } else { f64::from(percent) / 100.0 };
            let meets = |value: f64| if measure.is_distance() { value <= cutoff } else { value >= cutoff };
            let found = measure.within(a, b, cutoff);
            prop_assert!(if meets(expected) { found == expected } else { !meets(found) }, "{:?} gives {}", measure, found);
        }
    }

    #[test]
    fn edit_distances_equal_strsim_on_mistyped_copies(
        text in "[a-f]{2,20}|[a-f]{60,66}",
        slips in prop::collection::vec((0..3_usize, any::<prop::sample::Index>(), prop::char::range('a', 'g')), 0..6),
    ) {
        let mut letters: Vec<char> = text.chars().collect();
        for (kind, place, letter) in slips {
            let place = place.index(letters.len() - 1);
            match kind {
                0 => letters.swap(place, place + 1),
                1 => letters.insert(place + 1, letter),
                _ => letters[place] = letter,
            }
        }
        let copy = String::from_iter(letters);
        let (a, b) = (Text::new(&text), Text::new(&copy));
        prop_assert_eq!(TextMeasure::Levenshtein.between(a, b), strsim::levenshtein(&text, &copy) as f64);
        let expected = strsim::damerau_levenshtein(&text, &copy) as f64;
        for cutoff in (0..6).map(f64::from) {
            let found = TextMeasure::DamerauLevenshtein.within(a, b, cutoff);
            prop_assert!(if expected <= cutoff { found == expected } else { found > cutoff }, "{} for {}", found, expected);
        }
    }

    #[test]
    fn ascii_is_normalized_as_other_text_is(text in "[ -~]{0,12}|[aB1'` .]{0,8}") {
        let [mut ascii, mut other] = [String::new(), String::new()];
        normalize(&text, &mut ascii);
        // A soft hyphen vanishes, and takes the text down the general path.
        normalize(&format!("{text}\u{ad}"), &mut other);
        prop_assert_eq!(ascii, other);
    }

    #[test]
    fn phonetic_codes_are_ascii_for_any_text(text in "\\PC{0,8}|[cghjkstwz ]{1,6}") {
        for phonetic in [Phonetic::Soundex, Phonetic::Metaphone, Phonetic::DoubleMetaphone, Phonetic::Nysiis, Phonetic::Cologne] {
            prop_assert!(phonetic.encode(&text).is_ascii());
        }
    }
}

#[test]
fn very_long_texts_are_compared_in_pieces() {
    let text: String =
        (0..20_000_u32).map(|place| char::from(b'a' + (place.wrapping_mul(2_654_435_761) >> 28) as u8)).collect();
    let between = |measure: TextMeasure, other: &str| measure.between(Text::new(&text), Text::new(other));
    let (longer, unlike) = (format!("{}x{}", &text[..9_000], &text[9_000..]), text.to_uppercase());
    assert_eq!([&text, &longer, &unlike].map(|other| between(TextMeasure::Levenshtein, other)), [0.0, 1.0, 20_000.0]);
    assert_eq!([&text, &unlike].map(|other| between(TextMeasure::JaroWinkler, other)), [1.0, 0.0]);
}
