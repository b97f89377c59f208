//! The one definition of every similarity and distance.

mod alignment;
mod corpus;
pub(crate) mod dictionary;
mod edit;
mod jaro;
pub mod minhash;
mod numeric;
mod set;
mod text;
pub(crate) mod word_index;
pub(crate) mod wording;
mod words;

pub use corpus::Corpus;
pub use numeric::{NumericMeasure, km_apart};
pub use set::SetMeasure;
pub(crate) use set::{SetContext, Term};
pub(crate) use text::Outline;
pub use text::{Text, TextMeasure};
pub use word_index::{WordIndex, WordMeasure, WordSets};
pub use wording::Vocabulary;
