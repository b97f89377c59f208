//! Functions that make keys to block and compare on. The matcher defines them.

use arrow::array::ArrayRef;
use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_matcher::measure::minhash::{MOST_BANDS, MinHasher};
use hil_matcher::text::{self, Phonetic};

use super::Shape::{Int, Text, Texts};
use super::{Arguments, Builtin, builtin};
use crate::failure::Result;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["normalize", "normalise"], &[Text], Text, |args| Ok(args.map_text(text::normalize))),
    builtin(&["transliterate"], &[Text], Text, |args| Ok(args.map_text(text::transliterate))),
    builtin(&["soundex"], &[Text], Text, |args| phonetic(args, Phonetic::Soundex)),
    builtin(&["metaphone"], &[Text], Text, |args| phonetic(args, Phonetic::Metaphone)),
    builtin(&["double_metaphone"], &[Text], Text, |args| phonetic(args, Phonetic::DoubleMetaphone)),
    builtin(&["double_metaphone_alternate"], &[Text], Text, |args| phonetic(args, Phonetic::DoubleMetaphoneAlternate)),
    builtin(&["nysiis"], &[Text], Text, |args| phonetic(args, Phonetic::Nysiis)),
    builtin(&["cologne"], &[Text], Text, |args| phonetic(args, Phonetic::Cologne)),
    builtin(&["tokens"], &[Text], Texts, |args| {
        let whole = args.text(0);
        Ok(args.text_lists(|row, push| whole(row).map(|whole| text::tokens(whole, push))))
    }),
    builtin(&["ngrams"], &[Text, Int], Texts, |args| {
        let (whole, n) = (args.text(0), args.int(1));
        if (0..args.rows).filter_map(n).any(|n| n < 1) {
            return Err(Diagnostic::error("an n-gram has one character at least").into());
        }
        Ok(args.text_lists(|row, push| whole(row).zip(n(row)).map(|(whole, n)| text::ngrams(whole, n as usize, push))))
    }),
    builtin(&["minhash"], &[Text, Int], Texts, minhash),
];

/// Names repeat, and encoding one costs more than looking it up.
fn phonetic(args: &Arguments, phonetic: Phonetic) -> Result<ArrayRef> {
    let (name, mut codes) = (args.text(0), HashMap::default());
    Ok(args.texts(|row, out| {
        name(row).map(|name| out.push_str(codes.entry(name).or_insert_with(|| phonetic.encode(name))))
    }))
}

fn minhash(args: &Arguments) -> Result<ArrayRef> {
    let (whole, bands) = (args.text(0), args.int(1));
    if (0..args.rows).filter_map(bands).any(|bands| !(1..=MOST_BANDS as i64).contains(&bands)) {
        return Err(Diagnostic::error(format!("`minhash` takes 1 to {MOST_BANDS} bands")).into());
    }
    let (mut hashers, mut normalized) = (HashMap::default(), String::new());
    Ok(args.text_lists(|row, push| {
        let hasher = hashers.entry(bands(row)?).or_insert_with_key(|&bands| MinHasher::new(bands as usize));
        normalized.clear();
        text::normalize(whole(row)?, &mut normalized);
        for band in hasher.bands(&normalized) {
            // Arrow holds up to twelve bytes with no allocation.
            let digits: [u8; 12] =
                std::array::from_fn(|place| b"0123456789abcdef"[(band >> (4 * place)) as usize % 16]);
            push(str::from_utf8(&digits).ok()?);
        }
        Some(())
    }))
}
