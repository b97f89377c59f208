//! Codes that names which sound alike share.

use rphonetic::{Cologne, DoubleMetaphone, Encoder, Metaphone, Nysiis, Soundex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phonetic {
    Soundex,
    Metaphone,
    DoubleMetaphone,
    DoubleMetaphoneAlternate,
    Nysiis,
    Cologne,
}

impl Phonetic {
    /// The code of `text`, which is empty if it has no letter.
    pub fn encode(self, text: &str) -> String {
        // rphonetic panics on anything but ASCII.
        let mut letters = any_ascii::any_ascii(text);
        letters.retain(|c| c.is_ascii_alphabetic() || c == ' ');
        letters.make_ascii_uppercase();
        let letters = letters.trim();
        if letters.is_empty() {
            return String::new();
        }
        match self {
            Self::Soundex => Soundex::default().encode(letters),
            Self::Metaphone => Metaphone::new(None).encode(letters),
            Self::DoubleMetaphone => DoubleMetaphone::new(None).encode(letters),
            Self::DoubleMetaphoneAlternate => DoubleMetaphone::new(None).encode_alternate(letters),
            // The rules for endings can eat a short name whole.
            Self::Nysiis => Some(Nysiis::new(false).encode(letters))
                .filter(|code| !code.is_empty())
                .unwrap_or_else(|| letters[..1].to_owned()),
            Self::Cologne => Cologne.encode(letters),
        }
    }
}
