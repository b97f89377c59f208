//! The fast measures against `strsim`.

use hil_matcher::measure::{Text, TextMeasure};
use hil_matcher::text::Phonetic;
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
    fn phonetic_codes_are_ascii_for_any_text(text in "\\PC{0,8}|[cghjkstwz ]{1,6}") {
        for phonetic in [Phonetic::Soundex, Phonetic::Metaphone, Phonetic::DoubleMetaphone, Phonetic::Nysiis, Phonetic::Cologne] {
            prop_assert!(phonetic.encode(&text).is_ascii());
        }
    }
}
