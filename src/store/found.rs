//! What a search of a store gives back.

use super::Match;
use crate::Message;

/// What a search has found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// Best first.
    pub matches: Vec<Match>,
    /// Why there could be none, such as that the values make no blocking key.
    pub warnings: Vec<Message>,
}
