//! Functions that make keys to block and compare on. The matcher defines them.

use arrow::array::ArrayRef;
use foldhash::HashMap;
use hil_lang::Diagnostic;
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
];

/// Names repeat, and encoding one costs more than looking it up.
fn phonetic(args: &Arguments, phonetic: Phonetic) -> Result<ArrayRef> {
    let (name, mut codes) = (args.text(0), HashMap::default());
    Ok(args.texts(|row, out| {
        name(row).map(|name| out.push_str(codes.entry(name).or_insert_with(|| phonetic.encode(name))))
    }))
}
