//! Keys and clean forms of one text.

mod normalize;
mod phonetic;
mod tokens;

pub use normalize::{normalize, transliterate};
pub use phonetic::Phonetic;
pub use tokens::{counts, ngrams, tokens};
